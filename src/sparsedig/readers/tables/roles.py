"""Which columns of a table are its clock, its trials and its series' names, and so not nodes."""

import re
from collections.abc import Hashable, Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option
from sparsedig.readers.names import ENTITY, MACHINE, ROW_INDEX, SERIES, TIME, TRIAL, VALUE, plain
from sparsedig.readers.options import ReadOptions, matching
from sparsedig.readers.tables import stamps
from sparsedig.readers.tables.cells import Table, combined, fewest, is_number, label_codes
from sparsedig.readers.tables.dates import holds_dates
from sparsedig.recording.clock import elapsed, typical

MAX_KEYS = 8
_NAMING = re.compile(f"{SERIES.pattern}|{MACHINE.pattern}")


def _label(cell: Hashable) -> Hashable:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell.strip() if isinstance(cell, str) else cell


class Roles:
    """The role of each column, by position, as the options name it or the data makes plain.

    With `only_keys`, the series are held elsewhere, and the table only labels their rows.
    """

    def __init__(self, table: Table, options: ReadOptions, only_keys: bool = False) -> None:
        self.table, self.options, labels = table, options, list(table.frame.columns)
        self.names, self.rows = [plain(label) for label in labels], len(table.frame)
        self.time, self.trial = matching(labels, options.time), matching(labels, options.trial)
        self.long_names = matching(labels, options.long_names)
        self.long_values = matching(labels, options.long_values)
        self.aside: dict[int, str] = {}
        self.column_codes = cache(lambda at: label_codes(table.column(at)))
        self.texts = [at for at, kind in enumerate(table.frame.dtypes) if kind.kind not in "biufc"]
        self.index = [at for at in self.free() if self._is_row_index(at)]
        self.stamps = self._find_clock()
        self.named_values = [at for at, name in self.free().items() if VALUE.fullmatch(name)]
        keys = self._find_keys()
        if self.stamps is not None and not only_keys:
            self._assign(keys)
        self.aside |= {at: "row index" for at in self.free() if at in self.index}
        if self.long_names or self.long_values:
            self._complete_long()
        table.check_filled(self.trial)

    def free(self) -> dict[int, str]:
        """The plain names of the columns that have no role, and so can be nodes."""
        taken = {*self.time, *self.trial, *self.long_names, *self.long_values, *self.aside}
        return {at: name for at, name in enumerate(self.names) if at not in taken}

    def codes(self, columns: Sequence[int]) -> np.ndarray:
        """Number the distinct combinations of some columns, in order of appearance."""
        return combined(map(self.column_codes, columns), self.rows)

    def trial_labels(self, trials: np.ndarray) -> tuple[Hashable, ...]:
        """What the columns of trials hold for each of the numbers in `trials`."""
        cells = self.table.frame.iloc[np.unique(trials, return_index=True)[1], self.trial]
        columns = [[_label(cell) for cell in column] for _, column in cells.items()]
        return tuple(columns[0] if len(columns) == 1 else zip(*columns, strict=True))

    @cached_property
    def moments(self) -> np.ndarray:
        """The rank of each row's stamp."""
        return pd.factorize(self.stamps, sort=True)[0]

    def notes(self) -> list[str]:
        """Say which columns name trials, and which are set aside."""
        notes = [f"Trials: {self.table.named(self.trial)}."] if self.trial else []
        for reason in sorted(set(self.aside.values())):
            some = sorted(at for at in self.aside if self.aside[at] == reason)
            notes.append(f"Set aside: {listed(self.table.frame.columns[some])} ({reason}).")
        return notes

    def _is_row_index(self, at: int) -> bool:
        if at < self.table.index_columns or not ROW_INDEX.fullmatch(self.names[at]):
            return at < self.table.index_columns
        column = self.table.column(at)
        is_whole = column.dtype.kind != "f" or bool((column.dropna() % 1 == 0).all())
        if self.names[at].startswith(("unnamed", "level")):
            return at == 0 or (is_whole and at < 3)
        # "Index" also names a stock index, which does not hold distinct whole numbers.
        return is_whole and (column.is_unique or stamps.runs_like_a_clock(column))

    def _find_clock(self) -> pd.Index | None:
        table, free = self.table, self.free()
        dates = [at for at in self.texts if at in free and holds_dates(table.column(at))]
        if self.options.time is None:
            self.time = stamps.find_time(table, free, dates, self.index)
        calendar = stamps.calendar_parts(table, free) if dates or "year" in self.names else []
        for at, name in self.free().items():
            if at in dates or at in calendar:
                self.aside[at] = "dates"
            elif self.time and TIME.fullmatch(name):
                self.aside[at] = "a second clock"
        return stamps.read_stamps(table, self.time, self.options) if self.time else None

    def _find_keys(self) -> list[int]:
        """Take the columns that are named like trials, and return the other labels."""
        free, guess = self.free(), self.options.trial is None
        named = [at for at in free if guess and TRIAL.fullmatch(free[at])]
        entities = [at for at in free if ENTITY.fullmatch(free[at]) or at in self.index]
        series = [at for at in free if SERIES.fullmatch(free[at])]
        words = [at for at in self.texts if not is_number(str(self.table.frame.iat[0, at]))]
        keys = [at for at in dict.fromkeys(series + entities + words) if at not in named]
        if self.stamps is None and guess:
            named += [at for at in entities if at not in named and self._in_blocks([at])]
        if named and (found := next(filter(self._in_blocks, [named, *zip(named)]), None)):
            self.trial, named = list(found), [at for at in named if at not in found]
        if self.stamps is None and self.named_values and not self.long_names:
            self.long_names = [at for at in series if at in words]
        elif self.stamps is not None and named and self._repeats([]) > 0.2 * self.rows:
            self.trial += named if self._repeats(named) < self._repeats([]) else []
        return [at for at in keys if at in free]

    def _recurs(self, at: int) -> bool:
        return self.column_codes(at).max() < self.rows / 2

    def _in_blocks(self, columns: Sequence[int]) -> bool:
        codes = self.codes(columns)
        return bool((np.diff(codes) >= 0).all() and codes[-1] < self.rows / 2)

    def _repeats(self, columns: Sequence[int]) -> int:
        """Count the rows that the clock, the known keys and these columns do not tell apart."""
        codes = self.codes([*self.trial, *self.long_names, *columns])
        return self.rows - len(pd.unique(codes * self.rows + self.moments))

    def _unevenness(self, columns: Sequence[int]) -> float:
        """The share of odd steps in the clocks of the groups that these columns make."""
        codes, ticks = self.codes([*self.trial, *columns]), elapsed(self.stamps)
        order = np.lexsort((ticks, codes))
        steps = np.diff(ticks[order])[np.diff(codes[order]) == 0]
        return np.count_nonzero(np.abs(steps - typical(steps)) >= 0.2 * typical(steps)) / self.rows

    def _assign(self, keys: list[int]) -> None:
        """Beside one column of values, labels name series. Beside several, they name trials."""
        values = self.long_values or self.named_values
        rest = [at for at in self.free() if at not in keys and at not in values]
        if len(values) == 1 and all(map(self._recurs, rest)):
            keys = keys + rest  # labels may be numbers too
        keys = sorted(filter(self._recurs, keys), key=lambda at: not self.column_codes(at).any())
        if not (keys := keys[:MAX_KEYS]):
            return
        # A few repeated rows are a flaw in the table, not another layout.
        flaws, repeats, found = max(self.rows // 500, self.rows >= 50), self._repeats([]), []
        if repeats > flaws >= self._repeats(keys):
            found = fewest(keys, lambda some: self._repeats(some) <= flaws)
        labels = found or keys[:1]
        others = self._varying(labels)
        numeric = [at for at in others if at not in self.texts]
        says_series = any(SERIES.fullmatch(self.names[at]) for at in labels)
        says_value = bool(self.long_values) or (len(numeric) == 1 and numeric == self.named_values)
        is_long = says_value or len(others) == 1 or (says_series and len(self._values(others)) == 1)
        if repeats <= 0.2 * self.rows:
            # Series that are sampled in turn seldom share a stamp, so it takes other signs.
            signs, is_sure = says_series + says_value, False
            if is_long and not self.long_names:
                uneven = self._unevenness([])
                is_sure = signs + bool(found or uneven > 0.3) >= 2
                is_sure = is_sure or uneven - self._unevenness(labels) > 0.3
            found = labels if is_sure else []
        if found and is_long and not self.long_names:
            found = self._name_series(found, keys)
        if self.options.trial is not False:
            self.trial += found

    def _varying(self, labels: list[int]) -> list[int]:
        """The columns that change within what the labels tell apart. The rest only describe it."""
        others = [at for at in self.free() if at not in labels and at not in self.index]
        groups = self.codes([*self.trial, *self.long_names, *labels])
        examples = pd.Series(groups).drop_duplicates().index[groups]
        first = np.flatnonzero(groups == 0)[:100]

        def varies(at: int) -> bool:
            # The start of one group settles most columns, with no pass over the whole table.
            if self.table.column(at).iloc[first].nunique() > 1:
                return True
            return bool((self.column_codes(at) != self.column_codes(at)[examples]).any())

        return list(filter(varies, others)) or others

    def _name_series(self, found: list[int], keys: list[int]) -> list[int]:
        """Take the labels of a long table as names, and return those that are trials."""
        for at in (at for at in keys if at not in found and self.column_codes(at).any()):
            # A label is also a name if the clocks are more even for it.
            gain = self._unevenness(found) - self._unevenness([*found, at])
            found += [at] if gain > 0.1 or SERIES.fullmatch(self.names[at]) else []
        last = found[-1:]
        # Names are the same whatever the order of the columns.
        found.sort(key=lambda at: (not SERIES.fullmatch(self.names[at]), self.names[at]))
        self.long_names, clock = found, pd.Index(self.stamps)
        # On a clock that counts from about 0, the other labels are repeats of an experiment.
        is_count = clock.dtype.kind != "M" and clock.min() <= clock.max() / 4
        if is_count and self.options.trial is None:
            self.long_names = [at for at in found if _NAMING.fullmatch(self.names[at])] or last
        self.long_values = self.long_values or self._values(self._varying(found))
        return [at for at in found if at not in self.long_names]

    def _values(self, columns: list[int]) -> list[int]:
        """The columns that could hold a long table's values."""
        named = [at for at in columns if at in self.named_values]
        return named or [at for at in columns if at not in self.texts] or columns

    def _complete_long(self) -> None:
        if not self.long_names:
            raise InputError(f"Name the column that names the series with {option('long_names')}.")
        self.table.check_filled(self.long_names if len(self.long_names) == 1 else [])
        self.long_values = self.long_values or self._values(list(self.free()))
        if len(self.long_values) != 1:
            raise InputError(
                f"A long table has one column of values, not {self.table.named(self.long_values)}. "
                f"Name it with {option('long_values')}."
            )
        self.aside |= dict.fromkeys(self.free(), "not the values")
