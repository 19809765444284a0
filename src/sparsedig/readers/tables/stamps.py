"""Finding a table's clock, and reading it as time stamps."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.readers.names import CALENDAR, MAYBE_TIME, PSEUDOTIME, TIME, TRIAL, plain
from sparsedig.readers.options import ReadOptions
from sparsedig.readers.tables.cells import Table, series, spellings
from sparsedig.readers.tables.dates import dates_from_numbers, holds_dates, parse_dates
from sparsedig.recording.clock import known, typical


def find_time(table: Table, free: dict[int, str], dates: list[int], index: list[int]) -> list[int]:
    """Pick the clock among the free columns, given by position and plain name.

    Pseudotime comes first, then dates, a telling name, the parts of a date, and the row index.
    """
    if pseudotimes := [at for at in free if PSEUDOTIME.search(free[at])]:
        return pseudotimes[:1]
    frame = table.frame
    parts = calendar_parts(table, free)
    # A column of one date (the day of the recording) orders nothing.
    if moving := [at for at in dates if (frame.iloc[:, at] != frame.iloc[0, at]).any()]:
        moving.sort(key=lambda at: not TIME.fullmatch(free[at]))
        kinds = {_date_kind(frame.iloc[:, at]): at for at in reversed(moving)}
        if "time" in kinds and "day" in kinds:
            return [kinds["day"], kinds["time"]]
        if frame.iloc[:100, moving[0]].nunique() <= min(len(frame), 100) / 2:
            # The date is that of the session, if another clock runs within it.
            timed = [at for at in free if TIME.fullmatch(free[at]) or free[at] == "t"]
            for at in timed:
                if runs_like_a_clock(frame.iloc[:, at], as_index=True):
                    return [at]
        hours = [at for at in parts if free[at] in ("hour", "minute", "second")]
        return moving[:1] + (hours if kinds.get("day") == moving[0] else [])
    if named := [at for at in free if TIME.fullmatch(free[at]) and at not in dates]:
        return named[:1]
    if "year" in (free[at] for at in parts) and (frame.iloc[:, parts].nunique() > 1).any():
        return parts
    for at in (at for at in free if MAYBE_TIME.fullmatch(free[at])):
        column = frame.iloc[:, at]
        if runs_like_a_clock(column) and (not TRIAL.fullmatch(free[at]) or column.is_unique):
            return [at]
    for at in reversed(index):
        if runs_like_a_clock(frame.iloc[:, at], as_index=True):
            return [at]
    if 0 in free and 0 not in index and len(free) > 1 and _is_ramp(frame.iloc[:, 0]):
        if not table.labelled:
            return [0]
        warn(
            f"Column {frame.columns[0]!r} rises evenly, and is read as a node. "
            f"If it is the clock, name it with {option('time')}."
        )
    return []


def calendar_parts(table: Table, free: dict[int, str]) -> list[int]:
    """Find the columns that are a year, a month and so on, and not series with such a name."""
    found = {name: at for at, name in free.items() if name in CALENDAR}
    for part, above in (("minute", "hour"), ("second", "minute")):
        if above not in found:
            found.pop(part, None)
    return [
        at
        for name, at in found.items()
        if name in ("year", "second")
        or table.frame.dtypes.iloc[at].kind != "f"
        or (table.column(at).dropna() % 1 == 0).all()
    ]


def runs_like_a_clock(column: pd.Series, as_index: bool = False) -> bool:
    """Whether numbers advance steadily, apart from going back to where they began.

    A row index must rise: one that falls may belong to a frame that was reversed on purpose.
    """
    if column.dtype.kind not in "iuf" or len(column) < 3 or column.hasnans:
        return False
    values = column.to_numpy(dtype=float).clip(-1e300, 1e300)
    for ticks in (values,) if as_index else (values, values[::-1]):
        steps = np.diff(ticks)
        if (steps > 0).all():
            return True
        if (forward := steps[steps > 0]).size:
            even = np.isclose(steps, typical(forward), rtol=0.05, atol=0)
            restarts = (steps < 0) & (ticks[1:] == ticks[0])
            is_repeated = not as_index and len(np.unique(ticks)) <= len(ticks) / 2
            if is_repeated and (restarts | (steps > 0)).all() and restarts.mean() < 1 / 3:
                return True  # a schedule, whose steps may be uneven
            # A long table holds each stamp for as many rows as it has series.
            holds = np.diff(np.flatnonzero(steps))
            is_long = not as_index and len(holds) > 2 and np.mean(holds == holds[0]) > 0.8
            held = (steps == 0) & is_long
            if np.mean(even | restarts | held) >= 0.9 and even.sum() >= restarts.sum():
                return True
    return False


def read_stamps(table: Table, columns: list[int], options: ReadOptions) -> pd.Index:
    """Turn one column, or the parts of a date, into time stamps."""
    labels = [table.frame.columns[at] for at in columns]
    parts = {}
    for at, label in zip(columns, labels, strict=True):
        part = pd.Index(_clock_column(table, at, options))
        unknown = ~known(part)
        if unknown.any() and (unknown.all() or not PSEUDOTIME.search(str(label))):
            raise InputError(
                f"The time column {label!r} has no usable time in "
                f"{table.where(int(unknown.argmax()))}. Correct it, or read the rows in their "
                f"order with {option('time', False)}."
            )
        parts[{"M": "date", "m": "time"}.get(part.dtype.kind, plain(label))] = np.asarray(
            part.tz_localize(None) if part.dtype.kind == "M" else part
        )
    if len(columns) == 1:
        is_dated = part.dtype.kind in "Mm"
        return part if is_dated else pd.Index(dates_from_numbers(part.to_numpy(), plain(label)))
    if len(parts) < len(columns) or not set(parts) <= {"date", "time", *CALENDAR}:
        raise InputError(
            f"{listed(labels)} do not make one clock. {option('time')} takes one column, a date "
            f"and a time of day, or columns named {', '.join(CALENDAR)}."
        )
    if "year" in parts:
        month = parts.get("month", 3 * parts.get("quarter", np.ones(1)) - 2)
        parts["date"] = ((parts["year"] - 1970.0) * 12 + month - 1).astype(int).astype("M8[M]")
        weeks = np.ones(1) if "month" in parts else parts.get("week", np.ones(1))
        parts["day"] = parts.get("day", 7 * weeks - 6) - 1
    lengths = {"day": 86_400e3, "hour": 3600e3, "minute": 60e3, "second": 1e3}
    within = sum(parts[name] * length for name, length in lengths.items() if name in parts)
    stamps = np.rint(within).astype("m8[ms]") + parts.get("time", 0)
    return pd.Index(parts["date"] + stamps if "date" in parts else stamps)


def _date_kind(column: pd.Series) -> str:
    """Whether a column of dates holds whole days, times of day, or both in one stamp."""
    cells = [str(cell).strip() for cell in column.dropna().iloc[:20]]
    if column.dtype.kind == "m" or re.match(r"\d+:\d\d", cells[0]):
        return "time"
    return "day" if all(":" not in cell or cell.endswith("00:00:00") for cell in cells) else "both"


def _is_ramp(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or len(column) < 10:
        return False
    steps = column.iloc[:1000].astype(float).diff().iloc[1:].clip(-1e300, 1e300).to_numpy()
    return bool(steps[0] > 0 and np.mean(np.abs(steps - steps[0]) < 0.01 * steps[0]) >= 0.9)


def _clock_column(table: Table, at: int, options: ReadOptions) -> np.ndarray | pd.Index:
    column = table.column(at)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
        table, at = replace(table, frame=column.to_frame()), 0
    if column.dtype.kind not in "biuf":
        if holds_dates(column):
            return parse_dates(table, at, options)
        codes, texts = spellings(column)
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
