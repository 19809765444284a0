"""Tables whose series were saved as rows."""

import re

import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.readers.arrays import check_orientation
from sparsedig.readers.cells import Table, is_number, is_numeric
from sparsedig.readers.dates import holds_dates, is_date
from sparsedig.readers.limits import check_size
from sparsedig.readers.names import TIME, plain
from sparsedig.readers.options import ReadOptions, either


def upright(table: Table, options: ReadOptions) -> Table:
    """Return the table with a column for each series, or ask where that is in doubt."""
    if options.transpose is None:
        _check_series_are_columns(table, options)
    return _transposed(table) if options.transpose else table


def _is_stamp(label: str) -> bool:
    return is_date(label) or is_number(label) or bool(re.fullmatch(r"[tT]_?\d+", label))


def _starts_with_names(frame: pd.DataFrame) -> bool:
    """Whether the first column holds a distinct word for each row."""
    first = frame.iloc[:, 0]
    return (
        not is_numeric(first)
        and not holds_dates(first)
        and not any(is_number(str(cell)) for cell in first.iloc[:20])
        and first.is_unique
    )


def _check_series_are_columns(table: Table, options: ReadOptions) -> None:
    frame = table.frame
    rows, columns = frame.shape
    if not _starts_with_names(frame) or options.time is not None:
        if not table.labelled:
            check_orientation(rows, columns, options)
        return
    timed_header = table.labelled and all(_is_stamp(str(label)) for label in frame.columns[1:])
    if columns > 2 and (columns > rows or timed_header):
        raise InputError(
            f"The rows start with names ({listed(frame.iloc[:3, 0])}), so each series may be a "
            f"row. Say whether it is with {either('transpose')}."
        )


def _transposed(table: Table) -> Table:
    """Turn series that were saved as rows into columns, and their header into a clock."""
    frame = table.frame.dropna(how="all")
    check_size(frame.shape[1], frame.shape[0], 8)
    has_names = _starts_with_names(frame)
    body = frame.iloc[:, 1:] if has_names else frame
    names = [str(name).strip() for name in frame.iloc[:, 0]] if has_names else range(len(frame))
    turned = pd.DataFrame(body.to_numpy().T, columns=names)
    stamps = [str(label) for label in body.columns]
    has_clock = any(TIME.fullmatch(plain(name)) for name in names)
    if table.labelled and not has_clock and all(is_date(at) or is_number(at) for at in stamps):
        turned.insert(0, "time", stamps)
    return Table(turned, [*table.notes, "Each row is read as a series."], table.decimal)
