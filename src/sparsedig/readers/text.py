"""Delimited text. We work out the dialect from the first lines, and pandas parses the rest."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from sparsedig.errors import InputError
from sparsedig.readers.cells import Table, decimal_mark, is_number, is_numeric, missing_marks
from sparsedig.readers.dates import is_date
from sparsedig.readers.headers import Heading, find_heading, headed, is_footer, usual_width
from sparsedig.readers.lines import DataLines, TextFile, check_length, split
from sparsedig.readers.options import ReadOptions, option
from sparsedig.readers.tables import from_table
from sparsedig.recording import Recording

SAMPLE_LINES = 100
# Older pandas takes three times as long to get the last digit or two of a float right.
PANDAS_ROUNDS_EXACTLY = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
EXACT_UP_TO_BYTES = 20_000_000
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TextTable(Table):
    """A table that can name the line of the file that a row came from."""

    file: TextFile | None = None

    def where(self, row: int) -> str:
        assert self.file is not None
        row = self.frame.index[row]
        number, _ = next(islice(self.file.lines(), row, None), ("?", ""))
        return f"row {row + 1} (line {number})"


def read_text(path: Path, options: ReadOptions) -> Recording:
    """Read a table with any usual separator, decimal mark and heading."""
    file = TextFile(path, options.encoding or "utf-8-sig", options.skip_rows or 0)
    try:
        return from_table(_parse(file, options), options)
    except UnicodeError as error:
        raise InputError(
            f"The file is not {options.encoding or 'UTF-8'} text. Name its encoding, such as "
            f"cp1252 or utf-16, with {option('encoding')}."
        ) from error


def _parse(file: TextFile, options: ReadOptions) -> Table:
    sample = list(islice(file.lines(), SAMPLE_LINES))
    separator = _SPELLED.get(options.separator or "", options.separator)
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?', sample[0][1])):
        separator, sample = separator or declared[1], sample[1:]
    if not sample:
        raise InputError("The file has no rows of data.")
    separator = separator or _separator([line for _, line in sample])
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{option('separator')} takes one character, 'tab' or 'space'.")
    rows = [split(line, separator) for _, line in sample]
    width = usual_width(rows)
    check_length(file, width)
    heading = find_heading(rows, options)
    if heading.start == len(rows):
        raise InputError("The file has a header, but no rows of data.")
    first_line, first_row = sample[heading.start][0], rows[heading.start]
    if len(first_row) < width and any(row[-1] for row in rows if len(row) == width):
        raise _ragged(width, first_line, len(first_row))
    # Where tabs separate cells, a line of them is a row of empty cells.
    file = replace(file, skip=first_line - 1, blank=file.blank.replace(separator.strip(" "), ""))
    if heading.names is None and options.header is not False:
        heading = _commented_header(file, separator, width) or heading
    cells = [cell for row in rows[heading.start :] for cell in row[:200]]
    doubted = {",": "", ";": ".,"}.get(separator, ",")
    decimal = options.decimal or decimal_mark(cells, doubted) or ("." if not doubted else None)
    padded = any(f"{separator} " in f"{separator}{line}" for _, line in sample)
    frame = _frame(file, separator, decimal, padded, options)
    _check_rows_are_whole(file, separator, frame, heading.names)
    if decimal == ",":
        heading.notes.append("Numbers are read with a decimal comma.")
    return headed(TextTable(frame, heading.notes, decimal, file=file), heading.names)


def _separator(lines: list[str]) -> str:
    """Pick the separator that most lines hold. Commas come late, as numbers hold them too."""
    later = lines[len(lines) // 2 :][:20]
    for separator in "\t;|":
        if sum(len(split(line, separator)) > 1 for line in later) > len(later) / 2:
            return separator
    spaced = [split(line, " ") for line in later]
    if all(len(row) > 1 for row in spaced) and all(
        not cell.endswith(",") and (is_number(cell) or ("," not in cell and is_date(cell)))
        for row in spaced
        for cell in row[:200]
    ):
        return " "
    return "," if sum("," in line for line in later) > len(later) / 2 else " "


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
    file: TextFile, separator: str, decimal: str | None, padded: bool, options: ReadOptions
) -> pd.DataFrame:
    settings = {
        "sep": r"\s+" if separator == " " else separator,
        "header": None,
        "decimal": decimal or ".",
        "skipinitialspace": padded,
        "na_values": list(missing_marks(options)),
        "keep_default_na": False,
    }
    if not PANDAS_ROUNDS_EXACTLY and file.path.stat().st_size <= EXACT_UP_TO_BYTES:
        settings["float_precision"] = "round_trip"
    with file.open() as stream, warnings.catch_warnings():
        # A column of mixed types is looked at cell by cell later.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        if (frame := _from_path(file, settings)) is not None:
            return frame
        try:
            return pd.read_csv(DataLines(stream, file.skip), **settings)
        except pd.errors.ParserError as error:
            if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
                raise _ragged(*map(int, found.groups())) from error
            raise InputError(f"The file is not a table: {str(error).strip()}") from error


def _from_path(file: TextFile, settings: dict[str, Any]) -> pd.DataFrame | None:
    """Let pandas open the file, which is twice as fast. None if its lines need filtering."""
    with file.open() as stream:
        # pandas skips rows, not lines, so an open quote in a title would swallow data.
        open_quote = any(line.count('"') % 2 for line in islice(stream, file.skip))
        if open_quote or stream.newlines not in (None, "\n", "\r\n"):
            return None
    try:
        frame = pd.read_csv(file.path, skiprows=file.skip, encoding=file.encoding, **settings)
    except pd.errors.ParserError:
        return None
    first = frame[0]
    has_comments = not is_numeric(first) and first.astype(str).str.match("#|%|//").any()
    return None if has_comments else frame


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
