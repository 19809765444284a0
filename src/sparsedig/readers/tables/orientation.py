"""Tables with a row for each node."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.readers.limits import check_size
from sparsedig.readers.names import MAYBE_TIME, ROW_INDEX, TIME, YEAR, plain
from sparsedig.readers.options import ReadOptions, either
from sparsedig.readers.signals.arrays import check_orientation
from sparsedig.readers.tables.cells import Table, combined_names, holds_words, is_number
from sparsedig.readers.tables.dates import holds_dates, is_date
from sparsedig.readers.tables.stamps import runs_like_a_clock

# A time within a sample's name, as in "2 h" or "t4_rep1".
_TIME_POINT = re.compile(
    r"(?<![a-z\d.])(?:(\d+\.?\d* ?(?:ms|s|sec|min|h|hrs?|hours?|d|days?|weeks?))"
    r"|(?:t|time|d|day|week)[ _]?(\d+\.?\d*))(?![a-z\d])",
    re.IGNORECASE,
)


def upright(table: Table, options: ReadOptions) -> Table:
    """Return the table with a column for each series, or ask where that is in doubt."""
    transpose = options.transpose
    if transpose is None:
        transpose = options.time is None and _has_a_row_for_each_node(table, options)
    return _transposed(table) if transpose else table


def _stamp(label: Hashable) -> tuple[str | None, str, bool]:
    """The time in a column's name, the rest of the name, and whether it is surely a time."""
    text = str(label).strip()
    if year := YEAR.fullmatch(text):
        return year[1], "", True
    if is_date(text) or is_number(text):
        return text, "", is_date(text)
    if point := _TIME_POINT.search(text):
        return point[1] or point[2], text.replace(point[0], ""), point[1] == text
    return None, "", False


def _has_a_row_for_each_node(table: Table, options: ReadOptions) -> bool:
    frame = table.frame
    (rows, columns), first = frame.shape, frame.iloc[:, 0]
    named = holds_words(first) and not holds_dates(first) and first.is_unique
    stamps = [_stamp(label) for label in frame.columns[-9:]] if table.labelled else []
    timed = [surely for stamp, _, surely in stamps if stamp is not None]
    if not (named or 2 * len(timed) > len(stamps)):
        if not table.labelled:
            check_orientation(rows, columns, options)
        return False
    for at, label in enumerate(frame.columns):
        column = frame.iloc[:, at] if _stamp(label)[0] is None else first
        is_time = TIME.fullmatch(plain(label)) or MAYBE_TIME.fullmatch(plain(label))
        if (is_time and not holds_words(column)) or (
            column.dtype.kind not in "biuf" and holds_dates(column)
        ):
            return False
    corner = plain(frame.columns[0])
    if sum(timed) >= 3 and (columns > rows or not runs_like_a_clock(first)):
        return True
    if named and TIME.fullmatch(corner) and len(timed) >= 2:
        return True
    # Rows that are merely numbered, as s1, s2 and so on, are samples unless their column says not.
    numbers = pd.to_numeric(first.astype(str).str.extract(r"^\D+(\d+)$")[0]) if named else first
    is_numbered = runs_like_a_clock(numbers) and (
        not table.labelled or ROW_INDEX.fullmatch(corner) or MAYBE_TIME.fullmatch(corner)
    )
    if (
        named
        and columns > 2
        and (columns > rows or len(timed) >= min(columns, 10) - 1 or not is_numbered)
    ):
        raise InputError(
            f"The rows start with names ({listed(first.iloc[:3])}) and no column is a time, so "
            f"each series may be a row. Say whether it is with {either('transpose')}."
        )
    return False


def _transposed(table: Table) -> Table:
    """Turn rows into columns, named by the labels that tell them apart, and the header into time."""
    frame = table.frame.dropna(how="all")
    check_size(frame.shape[1], frame.shape[0], 8)
    stamps = [_stamp(label if table.labelled else "") for label in frame.columns]
    is_body = np.array([stamp is not None for stamp, _, _ in stamps])
    if not (timed := 2 * is_body.sum() >= len(stamps)):
        is_body = np.array([not holds_words(column) for _, column in frame.items()])
        is_body[: table.index_columns] = False
    labels, body = frame.loc[:, ~is_body], frame.loc[:, is_body]
    if body.empty:
        raise InputError("The table has no column of numbers, so its rows cannot be series.")
    parts = [part for _, column in labels.items() for part in _parts(column)]
    parts = [part for part in parts if holds_words(part)] or parts
    codes, names = combined_names(parts) if parts else (np.arange(len(frame)), range(len(frame)))
    turned = pd.DataFrame(body.to_numpy().T, columns=[names[code] for code in codes])
    if timed and not any(TIME.fullmatch(plain(name)) for name in names):
        times, rests, _ = zip(*(stamp for stamp in stamps if stamp[0] is not None), strict=True)
        if 1 < len(set(rests)) <= len(rests) / 2:
            turned.insert(0, "trial", rests, allow_duplicates=True)
        turned.insert(0, "time", times)
    notes = [*table.notes, "Each row is read as a series."]
    return Table(turned, notes, table.decimal, place=lambda row: f"column {body.columns[row]!r}")


def _parts(column: pd.Series) -> list[pd.Series]:
    """Split a column that holds several labels in each cell, as "unit,place" does."""
    commas = str(column.name).count(",")
    if not commas or (column.astype(str).str.count(",") != commas).any():
        return [column]
    return [part for _, part in column.str.split(",", expand=True).items()]
