"""Delimited text. We work out the dialect from the first lines, and pandas parses the rest."""

import re
import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from sparsedig.errors import InputError
from sparsedig.keywords import option
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions
from sparsedig.readers.tables.cells import Table, decimal_mark, is_number, missing_marks
from sparsedig.readers.tables.frames import from_table
from sparsedig.readers.tables.headers import Heading, find_heading, headed, is_footer, usual_width
from sparsedig.readers.tables.lines import TextFile, guess_separator, split
from sparsedig.recording import Recording

SAMPLE_LINES = 100
# Older pandas takes three times as long to get the last digit or two of a float right.
PANDAS_ROUNDS_EXACTLY = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
EXACT_UP_TO_BYTES = 20_000_000
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


def read_text(path: Path, options: ReadOptions) -> Recording:
    """Read a table with any usual separator, decimal mark and heading."""
    advice = f"Name its encoding, such as cp1252 or utf-16, with {option('encoding')}."
    file = TextFile(path, options.encoding, options.skip_rows or 0, advice=advice)
    sample = list(islice(file.lines(), SAMPLE_LINES))
    separator = _SPELLED.get(options.separator or "", options.separator)
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?', sample[0][1])):
        separator, sample = separator or declared[1], sample[1:]
    if not sample:
        raise InputError("The file has no rows of data.")
    separator = separator or guess_separator([line for _, line in sample])
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{option('separator')} takes one character, 'tab' or 'space'.")
    rows = [split(line, separator) for _, line in sample]
    width = usual_width(rows)
    check_size(1, width, any_width=options.any_width)
    heading = find_heading(rows, options)
    first_line, first_row = sample[heading.start][0], rows[heading.start]
    is_whole = sample[heading.start][1].count('"') % 2 == 0  # or a quoted cell runs on
    if is_whole and len(first_row) < width and any(row[-1] for row in rows if len(row) == width):
        raise _ragged(width, first_line, len(first_row))
    # Where tabs separate cells, a line of them is a row of empty cells.
    file = replace(file, skip=first_line - 1, blank=file.blank.replace(separator.strip(" "), ""))
    if heading.names is None and options.header is not False:
        heading = _commented_header(file, separator, width) or heading
    cells = [cell for row in rows[heading.start :] for cell in row[:200]]
    doubted = {",": "", ";": ".,"}.get(separator, ",")
    decimal = options.decimal or decimal_mark(cells, doubted) or ("." if not doubted else None)
    padded = any(f"{separator} " in f"{separator}{line}" for _, line in sample)
    frame = _frame(file, separator, width, options, decimal=decimal or ".", skipinitialspace=padded)
    _check_rows_are_whole(file, separator, frame, heading.names)
    if decimal == ",":
        heading.notes.append("Numbers are read with a decimal comma.")

    def place(row: int) -> str:
        return f"row {row + 1} (line {next(islice(file.lines(), row, None), '?')[0]})"

    table = Table(frame, heading.notes, decimal, place=place)
    return from_table(headed(table, heading.names), options)


def _commented_header(file: TextFile, separator: str, width: int) -> Heading | None:
    """Find names in the comment just above the data, where `numpy.savetxt` puts them."""
    for number, line in replace(file, skip=max(file.skip - 1, 0)).lines(comments=True):
        names = split(line.lstrip("# ").removeprefix("% ") or "#", separator)
        # Between spaces, a remark of the right length would pass for names too easily.
        marks = "#" if separator == " " else "#%"
        is_header = number == file.skip and line[0] in marks and len(set(names)) == width
        if is_header and len(names) == width and not any(map(is_number, names)):
            return Heading(0, names, [f"Names are taken from the comment on line {number}."])
        break
    return None


def _frame(
    file: TextFile, separator: str, width: int, options: ReadOptions, **dialect: Any
) -> pd.DataFrame:
    # A column of mixed types is looked at cell by cell later.
    mixed = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
    with file.plain(width) as path, mixed:
        if not PANDAS_ROUNDS_EXACTLY and path.stat().st_size <= EXACT_UP_TO_BYTES:
            dialect["float_precision"] = "round_trip"
        try:
            return pd.read_csv(
                path,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                skiprows=file.skip,
                na_values=list(missing_marks(options)),
                keep_default_na=False,
                compression=None,
                **dialect,
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError) as error:
            if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
                raise _ragged(*map(int, found.groups())) from error
            raise InputError(f"The file is not a table: {str(error).strip()}") from error


def _check_rows_are_whole(
    file: TextFile, separator: str, frame: pd.DataFrame, names: list[str] | None
) -> None:
    """pandas pads a short row with missing values, but we cannot know which cell it lacks."""
    width = frame.shape[1]
    # A separator at the end of every line makes one empty column more.
    if frame[width - 1].first_valid_index() is None and len(names or []) < width:
        width -= 1
    if names is not None and not (len(names) >= width and not any(names[frame.shape[1] :])):
        raise _ragged(len(names), file.skip + 1, frame.shape[1])
    if width > 1 and frame[width - 1].hasnans:
        for number, line in file.lines():
            if separator != " " and line.count(separator) >= width - 1:
                continue
            cells = split(line, separator)
            whole = line.count('"') % 2 == 0
            if whole and len(cells) < width and not is_footer(list(filter(None, cells)), frame):
                raise _ragged(width, number, len(cells))


def _ragged(expected: int, line: int, found: int) -> InputError:
    return InputError(
        f"The row on line {line} has {found} cells where {expected} were expected. Correct it, "
        f"or pass {option('separator')} or {option('skip_rows')} if the table was cut wrongly."
    )
