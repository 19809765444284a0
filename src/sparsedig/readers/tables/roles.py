"""Which columns of a table are its clock, its trials and its series' names, and so not nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.readers.clock import typical
from sparsedig.readers.names import ENTITY, ROW_INDEX, SERIES, TIME, TRIAL, plain
from sparsedig.readers.options import ReadOptions, matching, option
from sparsedig.readers.tables.cells import Table, fewest, group_codes, is_number, is_numeric
from sparsedig.readers.tables.dates import holds_dates
from sparsedig.readers.tables.stamps import (
    calendar_parts,
    find_time,
    read_stamps,
    runs_like_a_clock,
)
from sparsedig.recording.clock import elapsed


@dataclass
class Roles:
    """Columns by position, and the time stamps that the `time` columns spell."""

    time: list[int]
    trial: list[int]
    long_names: list[int]
    long_values: list[int]
    aside: dict[int, str]
    stamps: pd.Index | None = None

    def taken(self) -> set[int]:
        """The columns that cannot be nodes."""
        return {*self.time, *self.trial, *self.long_names, *self.long_values, *self.aside}

    def trial_codes(self, table: Table) -> np.ndarray:
        """Number each row's trial, and note the columns that say it."""
        table.check_filled(self.trial)
        table.notes.extend([f"Trials: {table.named(self.trial)}."] * bool(self.trial))
        return _codes(table, self.trial)


def find_roles(table: Table, options: ReadOptions, only_keys: bool = False) -> Roles:
    """Give each column the role that the options name, or that the data makes plain.

    With `only_keys`, the series are held elsewhere, so the table cannot be a long one.
    """
    labels = list(table.frame.columns)
    names = [plain(label) for label in labels]
    given = (options.time, options.trial, options.long_names, options.long_values)
    time, trial, long_names, long_values = (matching(labels, each) for each in given)
    roles = Roles(time, trial, long_names, long_values, {})
    free = {at: names[at] for at in sorted(set(range(len(names))) - roles.taken())}
    dtypes = list(table.frame.dtypes)
    texts = [at for at in free if dtypes[at].kind not in "biufc"]
    dates = [at for at in texts if holds_dates(table.frame.iloc[:, at])]
    index = [at for at in free if at < table.index_columns or _is_row_index(table, at, names[at])]
    if options.time is None:
        roles.time = find_time(table, free, dates, index)
    if roles.time:
        roles.stamps = read_stamps(table, roles.time, options)
    calendar = calendar_parts(table, free) if dates or "year" in names else []
    for at in set(free) - roles.taken():
        if at in dates or at in calendar:
            roles.aside[at] = "dates"
        elif roles.time and TIME.fullmatch(names[at]):
            roles.aside[at] = "a second clock"
    keys = _find_keys(table, names, [] if only_keys else texts, index, roles, options)
    if not only_keys:
        _assign_keys(table, names, keys, index, roles, options)
    roles.aside.update(dict.fromkeys(set(index) - roles.taken(), "row index"))
    if roles.long_names or roles.long_values:
        _complete_long(table, names, roles)
    return roles


def _codes(table: Table, columns: Sequence[int]) -> np.ndarray:
    return group_codes((table.frame.iloc[:, at] for at in columns), len(table.frame))


def _is_row_index(table: Table, at: int, name: str) -> bool:
    if not ROW_INDEX.fullmatch(name):
        return False
    column = table.frame.iloc[:, at]
    is_whole = column.dtype.kind != "f" or bool((column.dropna() % 1 == 0).all())
    if name.startswith(("unnamed", "level")):
        return at == 0 or (is_whole and at < 3)
    # "Index" also names a stock index, which does not hold distinct whole numbers.
    return is_whole and (column.is_unique or runs_like_a_clock(column))


def _find_keys(
    table: Table,
    names: list[str],
    texts: list[int],
    index: list[int],
    roles: Roles,
    options: ReadOptions,
) -> list[int]:
    """Take the columns named like trials, and return the other labels that could be keys."""
    rows, taken = len(table.frame), roles.taken()
    free = [at for at in range(len(names)) if at not in taken]
    named = [at for at in free if TRIAL.fullmatch(names[at])] if options.trial is None else []
    entities = [at for at in free if ENTITY.fullmatch(names[at]) or at in index]
    series = [at for at in free if SERIES.fullmatch(names[at])]
    words = [at for at in texts if at in free and not is_number(str(table.frame.iloc[0, at]))]
    keys = [at for at in dict.fromkeys(series + entities + words) if at not in named][:8]

    def in_blocks(columns: Sequence[int]) -> bool:
        codes = _codes(table, columns)
        return bool((np.diff(codes) >= 0).all() and codes[-1] < rows / 2)

    if roles.stamps is None and options.trial is None:
        named += [at for at in entities if at not in named and in_blocks([at])]
    for columns in [named, *([at] for at in named)] if named else []:
        if in_blocks(columns):
            roles.trial, named = columns, [at for at in named if at not in columns]
            break
    if roles.stamps is None:
        if not roles.long_names and "value" in names:
            roles.long_names = [at for at in series if at in words]
        return []
    if (
        named
        and _repeats(table, roles, named) < _repeats(table, roles, []) > 0.2 * rows
    ):
        roles.trial = roles.trial + named
    return [at for at in keys if _codes(table, [at]).max() < rows / 2]


def _repeats(table: Table, roles: Roles, columns: Sequence[int]) -> int:
    """Count the rows that the clock, the known keys and these columns do not tell apart."""
    codes, rows = _codes(table, [*roles.trial, *roles.long_names, *columns]), len(table.frame)
    return rows - len(pd.unique(codes * rows + pd.factorize(roles.stamps)[0]))


def _unevenness(table: Table, roles: Roles, columns: Sequence[int]) -> float:
    """The share of odd steps in the clocks of the groups that these columns make."""
    codes, ticks = _codes(table, [*roles.trial, *columns]), elapsed(roles.stamps)
    order = np.lexsort((ticks, codes))
    steps = np.diff(ticks[order])[np.diff(codes[order]) == 0]
    return np.count_nonzero(np.abs(steps - typical(steps)) >= 0.2 * typical(steps)) / len(ticks)


def _assign_keys(
    table: Table,
    names: list[str],
    keys: list[int],
    index: list[int],
    roles: Roles,
    options: ReadOptions,
) -> None:
    """Beside one column of values, labels name series. Beside several, they name trials."""
    if not keys or roles.stamps is None:
        return
    rows, others = len(table.frame), set(range(len(names))) - roles.taken() - set(index)
    # A few repeated rows are a flaw in the table, not another layout.
    flaws, unresolved, found = max(rows // 500, rows >= 50), _repeats(table, roles, []), []
    if unresolved > flaws >= _repeats(table, roles, keys):
        found = fewest(keys, lambda some: bool(some) and _repeats(table, roles, some) <= flaws)
    values = _value_columns(table, names, others - set(found or keys[:1]))
    says_series = any(SERIES.fullmatch(names[at]) for at in found or keys[:1])
    numeric = [names[at] for at in others - {*keys} if is_numeric(table.frame.iloc[:, at])]
    says_value = bool(roles.long_values) or numeric == ["value"]
    alone = len(others - set(found or keys[:1])) == 1
    is_long = roles.long_values or alone or (len(values) == 1 and (says_series or says_value))
    if unresolved <= 0.2 * rows:
        # Series that are sampled in turn repeat no stamp. Two signs of three make a long table.
        signs = says_series + says_value
        if (
            not is_long
            or roles.long_names
            or not signs
            or (signs == 1 and not found and _unevenness(table, roles, []) < 0.3)
        ):
            return
        found = found or keys[:1]
    if found and is_long and not roles.long_names:
        for at in keys:  # such a label can also part series that another does not
            if at not in found and (
                SERIES.fullmatch(names[at])
                or _unevenness(table, roles, [*found, at]) < _unevenness(table, roles, found) - 0.1
            ):
                found.append(at)
        # On a clock that counts from 0, the other labels are repeats of an experiment.
        counts_from_zero = (
            roles.stamps.dtype.kind != "M" and 4 * roles.stamps.min() <= roles.stamps.max()
        )
        series = [at for at in found if SERIES.fullmatch(names[at])] or found[-1:]
        roles.long_names = sorted(series if counts_from_zero and options.trial is None else found)
    if options.trial is not False:
        roles.trial = roles.trial + [at for at in found if at not in roles.long_names]


def _value_columns(table: Table, names: list[str], free: set[int]) -> list[int]:
    """The columns that could hold a long table's values."""
    named = [at for at in free if names[at] == "value"]
    return sorted(named or [at for at in free if is_numeric(table.frame.iloc[:, at])] or free)


def _complete_long(table: Table, names: list[str], roles: Roles) -> None:
    if not roles.long_names:
        raise InputError(f"Name the column that names the series with {option('long_names')}.")
    table.check_filled(roles.long_names if len(roles.long_names) == 1 else [])
    free = set(range(len(names))) - roles.taken()
    roles.long_values = roles.long_values or _value_columns(table, names, free)
    if len(roles.long_values) != 1:
        raise InputError(
            f"A long table has one column of values, but this has {len(roles.long_values)}: "
            f"{listed(table.frame.columns[roles.long_values])}. Name it with {option('long_values')}."
        )
    roles.aside.update(dict.fromkeys(free - roles.taken(), "not the values"))
