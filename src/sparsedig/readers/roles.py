"""Which columns of a table are its clock, its trials and its series' names, and so not nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.readers.cells import Table, is_number, is_numeric, spellings
from sparsedig.readers.dates import holds_dates
from sparsedig.readers.names import ENTITY, ROW_INDEX, SERIES, TIME, TRIAL, plain
from sparsedig.readers.options import ReadOptions, find, matching, option
from sparsedig.readers.stamps import calendar_parts, find_time, read_stamps, runs_like_a_clock


@dataclass
class Roles:
    """Columns by position, and the time stamps that the `time` columns spell."""

    time: list[int] = field(default_factory=list)
    stamps: np.ndarray | None = None
    trial: list[int] = field(default_factory=list)
    long_names: int | None = None
    long_values: int | None = None
    aside: dict[int, str] = field(default_factory=dict)

    def taken(self) -> set[int]:
        """The columns that cannot be nodes."""
        long = {at for at in (self.long_names, self.long_values) if at is not None}
        return {*self.time, *self.trial, *long, *self.aside}


def find_roles(table: Table, options: ReadOptions) -> Roles:
    """Give each column the role that the options name, or that the data makes plain."""
    labels = list(table.frame.columns)
    names = [plain(label) for label in labels]
    roles = Roles()
    if options.time is not None and options.time is not False:
        roles.time = matching(labels, options.time)
    if options.trial is not None and options.trial is not False:
        roles.trial = matching(labels, options.trial)
    if options.long_names is not None:
        roles.long_names = find(labels, options.long_names)
    if options.long_values is not None:
        roles.long_values = find(labels, options.long_values)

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
    _find_keys(table, names, texts, index, roles, options)
    roles.aside.update(dict.fromkeys(set(index) - roles.taken(), "row index"))
    if roles.long_names is not None or roles.long_values is not None:
        _complete_long(table, names, roles)
    return roles


def group_codes(table: Table, columns: Sequence[int], options: ReadOptions) -> np.ndarray:
    """Number the distinct combinations of some columns, in order of appearance."""
    codes = np.zeros(len(table.frame), np.int64)
    for count, at in enumerate(columns):
        column = table.frame.iloc[:, at]
        more = pd.factorize(column)[0] if column.dtype.kind in "biufM" else None
        more = spellings(column, options)[0] if more is None else more
        codes = pd.factorize(codes * (more.max() + 2) + more + 1)[0] if count else more
    return codes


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
) -> None:
    """Find the columns that tell trials apart, and the one that names series in a long table."""
    rows, taken = len(table.frame), roles.taken()
    free = [at for at in range(len(names)) if at not in taken]
    named = [at for at in free if TRIAL.fullmatch(names[at])] if options.trial is None else []
    entities = [at for at in free if ENTITY.fullmatch(names[at]) or at in index]
    series = [at for at in free if SERIES.fullmatch(names[at])]
    words = [at for at in texts if at in free and not is_number(str(table.frame.iloc[0, at]))]
    keys = [at for at in dict.fromkeys(series + entities + words) if at not in named][:6]

    def in_blocks(columns: Sequence[int]) -> bool:
        codes = group_codes(table, columns, options)
        return bool((np.diff(codes) >= 0).all() and codes[-1] < rows / 2)

    def repeats(columns: Sequence[int]) -> int:
        """Count the rows that the clock, the known keys and these columns do not tell apart."""
        known = roles.trial + ([] if roles.long_names is None else [roles.long_names])
        codes = group_codes(table, [*known, *columns], options)
        return rows - len(pd.unique(codes * rows + moments))

    if roles.stamps is None and options.trial is None:
        named += [at for at in entities if at not in named and in_blocks([at])]
    for columns in [named, *([at] for at in named)] if named else []:
        if in_blocks(columns):
            roles.trial, named = columns, [at for at in named if at not in columns]
            break
    if roles.stamps is None:
        if roles.long_names is None and "value" in names and len(set(series) & set(words)) == 1:
            roles.long_names = min(set(series) & set(words))
    elif named or keys:
        moments = pd.factorize(roles.stamps)[0]
        if (unresolved := repeats([])) > 0.2 * rows:
            if named and repeats(named) < unresolved:
                roles.trial = roles.trial + named
            few = [at for at in keys if group_codes(table, [at], options).max() < rows / 2]
            sets = [list(some) for size in (0, 1, 2) for some in combinations(few, size)]
            # A few repeated rows are a flaw in the table, not another layout.
            flaws = max(rows // 500, rows >= 50)
            if found := next((some for some in sets if repeats(some) <= flaws), []):
                _assign_keys(table, names, found, index, roles, options)


def _assign_keys(
    table: Table,
    names: list[str],
    keys: list[int],
    index: list[int],
    roles: Roles,
    options: ReadOptions,
) -> None:
    """Beside one column of values, a key names series. Beside several, it names trials."""
    others = set(range(len(names))) - roles.taken() - {*keys, *index}
    keys.sort(key=lambda at: bool(SERIES.fullmatch(names[at])))
    says_long = SERIES.fullmatch(names[keys[-1]]) and len(_value_columns(table, names, others)) == 1
    is_long = len(others) == 1 or says_long or roles.long_values is not None
    if is_long and roles.long_names is None:
        roles.long_names = keys.pop()
    if options.trial is not False:
        roles.trial = roles.trial + keys


def _value_columns(table: Table, names: list[str], free: set[int]) -> list[int]:
    """The columns that could hold a long table's values."""
    named = [at for at in free if names[at] == "value"]
    return sorted(named or [at for at in free if is_numeric(table.frame.iloc[:, at])] or free)


def _complete_long(table: Table, names: list[str], roles: Roles) -> None:
    if roles.long_names is None:
        raise InputError(f"Name the column that names the series with {option('long_names')}.")
    if roles.long_values is None:
        values = _value_columns(table, names, set(range(len(names))) - roles.taken())
        if len(values) != 1:
            raise InputError(
                f"A long table has one column of values, but this has {len(values)}: "
                f"{listed(table.frame.columns[values])}. Name it with {option('long_values')}."
            )
        roles.long_values = values[0]
    for at in set(range(len(names))) - roles.taken():
        roles.aside[at] = "not the values"
