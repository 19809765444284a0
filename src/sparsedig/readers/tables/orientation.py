"""Tables with a row for each node."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.keywords import either
from sparsedig.readers.names import ENTITY, MAYBE_TIME, ROW_INDEX, SERIES, TIME, YEAR, plain
from sparsedig.readers.options import ReadOptions, several
from sparsedig.readers.signals.arrays import check_orientation
from sparsedig.readers.tables.cells import (
    Table,
    combined,
    holds_words,
    is_number,
    is_numeric,
    label_codes,
    series_names,
)
from sparsedig.readers.tables.dates import holds_dates, is_date
from sparsedig.readers.tables.stamps import runs_like_a_clock

# A time within a sample's name, as in "2 h" or "t4_rep1".
_TIME_POINT = re.compile(
    r"(?<![a-z\d.])(?:(\d+\.?\d* ?(?:ms|s|sec|min|h|hrs?|hours?|d|days?|weeks?))"
    r"|(?:t|time|d|day|week)[ _]?(\d+\.?\d*)|((?:19|20)\d\d)$)(?![a-z\d])",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?")
_CLOCK = re.compile(f"{TIME.pattern}|{MAYBE_TIME.pattern}")
_CODE = re.compile(r"(.*[\W_])?(id|code)", re.IGNORECASE)
MIN_TIMES = 10
_NAMING = re.compile(f".*name|{SERIES.pattern}|{ENTITY.pattern}")
_NUMBERED = r"^[A-Za-z_ ]*([0-9]{1,9}(?:\.[0-9]+)?) ?[A-Za-z]*$"


def upright(table: Table, options: ReadOptions) -> Table:
    """Return the table with a column for each series, or ask where that is in doubt."""
    is_open = options.transpose is None and not several(options.time)
    if is_open and _has_a_row_for_each_node(table, may_ask=options.time is None):
        return _transposed(table, options)
    if not table.labelled:
        check_orientation(len(table.frame), table.frame.shape[1], options)
    return _transposed(table, options) if options.transpose else table


def _stamp(label: Hashable) -> tuple[str, str, bool]:
    """The time in a column's name if any, the rest of the name, and whether it is surely a time."""
    text = str(label).strip()
    if year := YEAR.fullmatch(text):
        return year[1], "", True
    if compact := _COMPACT_DATE.fullmatch(text):
        return "-".join(filter(None, compact.groups())), "", True
    # R puts an X before a name that starts with a digit, and header rows are joined by "_".
    if is_date(date := re.sub(r"^X(?=\d)|(?<=^\d{4})_", " ", text).strip()):
        return date, "", True
    if is_number(text):
        return text, "", False
    if point := _TIME_POINT.search(text):
        return point[1] or point[2] or point[3], text.replace(point[0], ""), point[1] == text
    return "", "", False


def _is_clock(column: pd.Series) -> bool:
    name = plain(column.name)
    if TIME.fullmatch(name) and not holds_words(column):
        return True
    return bool(MAYBE_TIME.fullmatch(name) and is_numeric(column)) or holds_dates(column)


def _has_a_row_for_each_node(table: Table, may_ask: bool) -> bool:
    """A header of times says so. Names in place of a clock only suggest it."""
    frame, first = table.frame, table.column(0)
    (rows, columns), corner = frame.shape, plain(first.name)
    is_text = [dtype.kind not in "biuf" for dtype in frame.dtypes]
    if not any(is_text) and not any(_stamp(frame.columns[at])[2] for at in (columns // 2, -1)):
        return False
    stamps = [_stamp(label if table.labelled else "") for label in frame.columns]
    sure = [surely or TIME.fullmatch(corner) for time, _, surely in stamps if time]
    timed = len(sure) >= max(columns / 3, 2)
    if not (timed or columns > rows or holds_words(first)):
        return False
    others = [
        table.column(at)
        for at, label in enumerate(frame.columns)
        if at == 0 or (not stamps[at][0] and (is_text[at] or _CLOCK.fullmatch(plain(label))))
    ]
    clocks, is_dated = list(filter(_is_clock, others)), timed and all(sure)
    labels = [each for each in others if holds_words(each) and not _is_clock(each)]
    are_names = 0 < len(labels) < columns / 2 and (is_dated or not clocks)
    are_names = are_names and combined(map(label_codes, labels), rows).max() == rows - 1
    if clocks:  # beside names, a date that repeats is only a remark
        return bool(are_names and not any(clock.is_unique for clock in clocks))
    if is_dated and (labels or is_date(stamps[-1][0])):
        return True
    if not may_ask:
        return False
    is_suspect = is_dated or (are_names and (columns > rows or len(sure) >= MIN_TIMES))
    if holds_words(first) and first.is_unique:
        if TIME.fullmatch(plain(first.iloc[0])):
            return True
        # Rows that are merely numbered, as s1 or 10ms, are samples unless their column says not.
        numbers = first.astype(str).str.extract(_NUMBERED)[0].astype(float)
        is_index = not table.labelled or ROW_INDEX.fullmatch(corner) or MAYBE_TIME.fullmatch(corner)
        is_suspect = timed or columns > rows or not (is_index and runs_like_a_clock(numbers))
    if is_suspect and columns > 2:
        sign = f"rows are named {listed(labels[0].iloc[:3])}" if labels else "header holds times"
        raise InputError(
            f"The {sign} and no column is a time, so each series may be a row. Say whether it is "
            f"with {either('transpose')}."
        )
    return False


def _transposed(table: Table, options: ReadOptions) -> Table:
    """Turn rows into columns, named by their labels, and the header into the clock."""
    frame = table.frame.dropna(how="all")
    if frame.empty:
        raise InputError("The table has no rows of data.")
    stamps = [_stamp(label if table.labelled else "") for label in frame.columns]
    is_body = np.array([bool(time) for time, _, _ in stamps])
    if not (timed := is_body.sum() >= max(len(stamps) / 3, 2)):
        is_body = np.array([not holds_words(column) for _, column in frame.items()])
        is_body &= [not _CODE.fullmatch(str(label)) for label in frame.columns]
        is_body[: table.index_columns] = False
    notes = [*table.notes, "Each row is read as a series."]
    top = frame.iloc[0, is_body].dropna()
    is_unnamed = not is_body.all() and frame.iloc[0, ~is_body].isna().all()
    if holds_words(top) and (is_unnamed or top.nunique() == 1):  # as a row of units does
        frame, notes = frame.iloc[1:], [*notes, f"Passed over below the header: {top.iloc[0]!r}."]
    labels, body = frame.loc[:, ~is_body], frame.loc[:, is_body]
    if body.empty:
        raise InputError("The table has no column of numbers, so its rows cannot be series.")
    notes += [f"Labels, not samples: {listed(labels.columns)}."] * (labels.shape[1] > 1)
    parts = [part for _, column in labels.items() for part in _parts(column)]
    parts = list(filter(holds_words, parts)) or parts
    # Of labels that do equally well, names come before codes, wherever their columns are.
    parts.sort(key=lambda part: not _NAMING.fullmatch(plain(part.name)))
    names = series_names(pd.concat(parts, axis=1)) if parts else range(len(frame))
    turned = pd.DataFrame(body.to_numpy().T, columns=names)
    if timed and not any(TIME.fullmatch(plain(name)) for name in names):
        times, rests, _ = zip(*(stamp for stamp in stamps if stamp[0]), strict=True)
        if 1 < len(set(rests)) <= len(rests) / 2:
            turned.insert(0, "trial", rests, allow_duplicates=True)
        if options.time is not False:
            turned.insert(0, "time", times)
    return Table(turned, notes, table.decimal, place=lambda row: f"column {body.columns[row]!r}")


def _parts(column: pd.Series) -> list[pd.Series]:
    """Split a column that holds several labels in each cell, as one named "unit,place" does."""
    parts = column.astype(str).str.split(",", expand=True)
    fits = 1 < parts.shape[1] == str(column.name).count(",") + 1
    return [part for _, part in parts.items()] if fits else [column]
