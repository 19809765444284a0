"""Which columns of a table are its clock, its trials and its series' names, and so not nodes."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.readers.cells import Table, is_number, series, spellings
from sparsedig.readers.clock import typical
from sparsedig.readers.dates import dates_from_numbers, holds_dates, parse_dates
from sparsedig.readers.options import Options, find, matching, option

# Names are matched in lower case, without units in brackets, spaces or punctuation.
_UNIT = "(s|secs?|seconds?|ms|us|ns|mins?|minutes?|h|hrs?|hours?|days?|utc)"
_COUNTER = "(id|no|nr|num|number|index|idx)?"
TIME = re.compile(f"(time|timestamp|timepoint|timestep|datetime|date|unixtime){_UNIT}?")
# These may as well name a series (T, a temperature), so the values must also run like a clock.
MAYBE_TIME = re.compile(
    f"(t|t?times?|ts|step|sample|frame|tick|round|period|iteration|week|month|epoch|trial|zeit"
    f"|datum|tiempo|fecha|temps){_COUNTER}|(t|elapsed|elapsedtime)[ ]?{_UNIT}?|secs?|seconds|ms"
    "|minutes?|hours?|days?|years?"
)
ROW_INDEX = re.compile(r"unnamed\d+|index|level0|row(id|names?|number)?")
TRIAL = re.compile(
    "(trial|subject|subj|participant|patient|session|run|epoch|episode|replicate|replication|rep"
    f"|repetition|experiment|game|block){_COUNTER}"
)
SERIES = re.compile(
    f"(name|node|variable|series|channel|sensor|signal|metric|gene|symbol|ticker){_COUNTER}"
)
ENTITY = re.compile(f".*id|(firm|entity|unit|station|site|country|group|person){_COUNTER}")
CALENDAR = ("year", "quarter", "month", "day", "hour", "minute", "second")


@dataclass
class Roles:
    """Columns by position, and the time stamps that the `time` columns spell."""

    time: list[int] = field(default_factory=list)
    stamps: np.ndarray | None = None
    trial: list[int] = field(default_factory=list)
    long_names: int | None = None
    long_values: int | None = None
    aside: dict[int, str] = field(default_factory=dict)

    def taken(self) -> set[int | None]:
        """The columns that cannot be nodes."""
        return {*self.time, *self.trial, self.long_names, self.long_values, *self.aside}


def plain(name: Hashable) -> str:
    """Reduce a column's name to what matters for its role.

    >>> plain("Time (ms)"), plain("Subject_ID")
    ('time', 'subjectid')
    """
    return re.sub(r"[(\[].*[)\]]|[\W_]", "", str(name).lower())


def find_roles(table: Table, options: Options) -> Roles:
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

    texts = [at for at, dtype in enumerate(table.frame.dtypes) if dtype.kind not in "biufc"]
    dates = [at for at in texts if holds_dates(table.frame.iloc[:, at])]
    if options.time is None:
        roles.time = _find_time(table, names, dates, roles, options)
    if roles.time:
        roles.stamps = _stamps(table, roles.time, options)
    dated = bool(dates) or any(names[at] == "year" for at in roles.time)
    for at in set(range(len(names))) - roles.taken():
        if at in dates or names[at] == "year" or (dated and names[at] in CALENDAR):
            roles.aside[at] = "dates"
        elif ROW_INDEX.fullmatch(names[at]) and _is_row_index(table, at, names[at]):
            roles.aside[at] = "row index"
        elif roles.time and TIME.fullmatch(names[at]):
            roles.aside[at] = "a second clock"
    _find_keys(table, names, texts, roles, options)
    return roles


def group_codes(table: Table, columns: Sequence[int], options: Options) -> np.ndarray:
    """Number the distinct combinations of some columns, in order of appearance."""
    codes = np.zeros(len(table.frame), np.int64)
    for count, at in enumerate(columns):
        column = table.frame.iloc[:, at]
        more = pd.factorize(column)[0] if column.dtype.kind in "biufM" else None
        more = spellings(column, options)[0] if more is None else more
        codes = pd.factorize(codes * (more.max() + 2) + more + 1)[0] if count else more
    return codes


def runs_like_a_clock(column: pd.Series, rising: bool = False) -> bool:
    """Whether numbers advance steadily, apart from going back to where they began."""
    if column.dtype.kind not in "iuf" or len(column) < 3 or column.hasnans:
        return False
    values = column.to_numpy(dtype=float)
    for ticks in (values,) if rising else (values, values[::-1]):
        steps = np.diff(ticks)
        if (steps > 0).all():
            return True
        if (forward := steps[steps > 0]).size:
            even = np.isclose(steps, typical(forward), rtol=0.05, atol=0)
            restarts = (steps < 0) & (ticks[1:] == ticks[0])
            # A long table holds each stamp for as many rows as it has series.
            holds = np.diff(np.flatnonzero(steps))
            held = (steps == 0) & (len(holds) > 2 and np.mean(holds == holds[0]) > 0.8)
            if np.mean(even | restarts | held) >= 0.9 and even.sum() >= restarts.sum():
                return True
    return False


def _is_row_index(table: Table, at: int, name: str) -> bool:
    column = table.frame.iloc[:, at]
    if name.startswith(("unnamed", "level")):
        return at == 0 or column.dtype.kind != "f"
    # "Index" also names a stock index, which does not hold distinct whole numbers.
    return column.dtype.kind != "f" and (column.is_unique or runs_like_a_clock(column))


def _find_time(
    table: Table, names: list[str], dates: list[int], roles: Roles, options: Options
) -> list[int]:
    frame, taken = table.frame, roles.taken()
    free = [at for at in range(len(names)) if at not in taken]
    if dates := [at for at in dates if at not in taken]:
        # A column of one date (the day of the recording) orders nothing.
        moving = [at for at in dates if (frame.iloc[:, at] != frame.iloc[0, at]).any()]
        moving.sort(key=lambda at: not TIME.fullmatch(names[at]))
        kinds = {parse_kind(frame.iloc[:, at]): at for at in reversed(moving)}
        if "time" in kinds and "day" in kinds:
            return [kinds["day"], kinds["time"]]
        if moving:
            hours = [at for at in free if names[at] in CALENDAR[4:]]
            return moving[:1] + (hours if kinds.get("day") == moving[0] else [])
    if named := [at for at in free if TIME.fullmatch(names[at]) and at not in dates]:
        return named[:1]
    if "year" in (names[at] for at in free):
        return [at for at in free if names[at] in CALENDAR]
    for at in free:
        if MAYBE_TIME.fullmatch(names[at]) and runs_like_a_clock(frame.iloc[:, at]):
            if not TRIAL.fullmatch(names[at]) or frame.iloc[:, at].is_unique:
                return [at]
    if 0 in free and len(names) > 1:
        first = frame.iloc[:, 0]
        if ROW_INDEX.fullmatch(names[0]) and runs_like_a_clock(first, rising=True):
            return [0]
        if _is_ramp(first):
            if not table.labelled:
                return [0]
            warn(
                f"Column {first.name!r} rises evenly, and is read as a node. "
                f"If it is the clock, name it with {option('time')}."
            )
    return []


def parse_kind(column: pd.Series) -> str:
    """Whether a column of dates holds whole days, times of day, or both in one stamp."""
    cells = [str(cell).strip() for cell in column.dropna().iloc[:20]]
    if column.dtype.kind == "m" or re.match(r"\d+:\d\d", cells[0]):
        return "time"
    return "day" if all(":" not in cell or cell.endswith("00:00:00") for cell in cells) else "both"


def _is_ramp(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or len(column) < 10:
        return False
    steps = np.diff(column.iloc[:1000].to_numpy(dtype=float, na_value=np.nan))
    return bool(steps[0] > 0 and np.mean(np.abs(steps - steps[0]) < 0.01 * steps[0]) >= 0.9)


def _stamps(table: Table, columns: list[int], options: Options) -> np.ndarray:
    """Turn one column, or the parts of a date, into time stamps."""
    labels = [table.frame.columns[at] for at in columns]
    parts = {}
    for at, label in zip(columns, labels, strict=True):
        part = _clock_column(table, at, options)
        if (unknown := ~np.isfinite(part)).any():
            raise InputError(
                f"The time column {label!r} has no usable time in "
                f"{table.where(int(unknown.argmax()))}. Correct it, or read the rows in their "
                f"order with {option('time', False)}."
            )
        parts[{"M": "date", "m": "time"}.get(part.dtype.kind, plain(label))] = part
    if len(columns) == 1:
        return part if part.dtype.kind in "Mm" else dates_from_numbers(part, plain(label))
    if len(parts) < len(columns) or not set(parts) <= {"date", "time", *CALENDAR}:
        raise InputError(
            f"{listed(labels)} do not make one clock. {option('time')} takes one column, a date "
            f"and a time of day, or columns named {', '.join(CALENDAR)}."
        )
    if "year" in parts:
        month = parts.get("month", 3 * parts.get("quarter", np.ones(1)) - 2)
        parts["date"] = ((parts["year"] - 1970.0) * 12 + month - 1).astype(int).astype("M8[M]")
        parts["day"] = parts.get("day", np.ones(1)) - 1
    lengths = {"day": 86_400e3, "hour": 3600e3, "minute": 60e3, "second": 1e3}
    within = sum(parts[name] * length for name, length in lengths.items() if name in parts)
    stamps = np.rint(within).astype("m8[ms]") + parts.get("time", 0)
    return parts["date"] + stamps if "date" in parts else stamps


def _clock_column(table: Table, at: int, options: Options) -> np.ndarray:
    column = table.frame.iloc[:, at]
    if column.dtype.kind not in "biuf":
        if holds_dates(column):
            return parse_dates(table, at, options)
        codes, texts = spellings(column, options)
        months = pd.to_datetime([text[:3] for text in texts], format="%b", errors="coerce")
        if plain(column.name) == "month" and not months.hasnans:
            return np.append(months.month, np.nan)[codes]
        # Labels such as Q1 or t12 count by their digits.
        counts = [re.fullmatch(r"[A-Za-z]+[ _]?(\d+)", text) for text in texts]
        if all(counts):
            return np.array([float(count[1]) for count in counts if count] + [np.nan])[codes]
    numbers = series(table, at, options)
    if numbers is None or numbers[1] is not None:
        raise InputError(
            f"The time column {column.name!r} holds {column.iloc[0]!r}, which is not a number or "
            f"a date in a known spelling. Name another with {option('time')}, or read the rows "
            f"in their order with {option('time', False)}."
        )
    values = numbers[0]
    return values if values.dtype in (np.int64, np.float64) else values.astype(float)


def _find_keys(
    table: Table, names: list[str], texts: list[int], roles: Roles, options: Options
) -> None:
    """Find the columns that tell trials apart, and the one that names series in a long table."""
    rows, taken = len(table.frame), roles.taken()
    free = [at for at in range(len(names)) if at not in taken]
    named = [at for at in free if TRIAL.fullmatch(names[at])] if options.trial is None else []
    keys = [
        at
        for at in free
        if at not in named
        and (
            SERIES.fullmatch(names[at])
            or ENTITY.fullmatch(names[at])
            or (at in texts and not is_number(str(table.frame.iloc[0, at])))
        )
    ]

    def repeats(columns: Sequence[int]) -> int:
        """Count the rows that the clock, the known keys and these columns do not tell apart."""
        known = roles.trial + ([] if roles.long_names is None else [roles.long_names])
        codes = group_codes(table, [*known, *columns], options)
        return rows - len(pd.unique(codes * rows + moments))

    def in_blocks(columns: Sequence[int]) -> bool:
        codes = group_codes(table, columns, options)
        return bool((np.diff(codes) >= 0).all() and codes[-1] < rows / 2)

    for columns in [named, *([at] for at in named)] if named else []:
        if in_blocks(columns):
            roles.trial, named = columns, [at for at in named if at not in columns]
            break
    if roles.stamps is not None and (named or keys):
        moments = pd.factorize(roles.stamps)[0]
        if repeats([]) > 0.2 * rows:
            if named and repeats(named) < repeats([]):
                roles.trial = roles.trial + named
            sets = [list(some) for size in (0, 1, 2) for some in combinations(keys[:6], size)]
            found = next((some for some in sets if repeats(some) <= 0.002 * rows + 1), [])
            if found and group_codes(table, found, options).max() < rows / 2:
                _assign_keys(table, names, found, roles, options)
    if roles.long_names is not None or roles.long_values is not None:
        _complete_long(table, names, roles)


def _assign_keys(
    table: Table, names: list[str], keys: list[int], roles: Roles, options: Options
) -> None:
    """Beside one column of values, a key names series. Beside several, it names trials."""
    others = [names[at] for at in set(range(len(names))) - roles.taken() - set(keys)]
    keys.sort(key=lambda at: bool(SERIES.fullmatch(names[at])))
    says_long = "value" in others and SERIES.fullmatch(names[keys[-1]])
    is_long = len(others) == 1 or says_long or roles.long_values is not None
    if is_long and roles.long_names is None:
        roles.long_names = keys.pop()
    if options.trial is not False:
        roles.trial = roles.trial + keys


def _complete_long(table: Table, names: list[str], roles: Roles) -> None:
    if roles.long_names is None:
        raise InputError(f"Name the column that names the series with {option('long_names')}.")
    if roles.long_values is None:
        others = sorted(set(range(len(names))) - roles.taken())
        values = [at for at in others if names[at] == "value"] or others
        if len(values) != 1:
            raise InputError(
                f"A long table has one column of values, but this has {len(values)}: "
                f"{listed(table.frame.columns[values])}. Name it with {option('long_values')}."
            )
        roles.long_values = values[0]
    for at in set(range(len(names))) - roles.taken():
        roles.aside[at] = "not the values"
