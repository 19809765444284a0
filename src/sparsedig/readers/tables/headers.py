"""Where the data begins in the first rows of a text file or a sheet, and what names it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate

import pandas as pd

from sparsedig.errors import InputError
from sparsedig.keywords import either
from sparsedig.readers.names import MAYBE_TIME, SPIKE_TIME, TIME, YEAR, plain
from sparsedig.readers.options import ReadOptions
from sparsedig.readers.tables.cells import MISSING_NUMBER, Table, is_number, missing_marks, number
from sparsedig.readers.tables.dates import is_date

Rows = list[list[str]]
# Enough columns to tell a header from data, however wide the table is.
COLUMNS_JUDGED = 60
MAX_HEADER_ROWS = 10
_UNIT = re.compile(
    r"[(\[].*|.*[/°%^µ²³].*|-|[mckMn]?([msgVWJ]|Pa|Hz)|h|hPa|min|sec|[Kk]?Wh|deg ?[CF]?|dB|ppm|bpm"
    r"|a\.u\.|USD|EUR|counts?|units?"
)
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    """The first row of data, the header's cells if there is one, and what was passed over."""

    start: int
    names: list[str] | None
    notes: list[str]


def usual_width(rows: Rows) -> int:
    """The commonest number of cells in the rows of data."""
    return Counter(len(rows[at]) for at in _later(rows)).most_common(1)[0][0]


def _later(rows: Rows) -> list[int]:
    """The later rows, which are past any title, without the lone cells of footnotes."""
    filled = [at for at, row in enumerate(rows) if any(row[1:])]
    body = filled if 3 * len(filled) > len(rows) else list(range(len(rows)))
    return body[len(body) // 2 :]


def find_heading(rows: Rows, options: ReadOptions) -> Heading:
    """Tell titles, the header and a row of units from the data, by the kinds of their cells."""
    missing = missing_marks(options) | MISSING_NUMBER
    width = usual_width(rows)
    kinds = [
        "".join(
            " " if cell in missing else "v" if is_number(cell) or is_date(cell) else "w"
            for cell in row[:COLUMNS_JUDGED]
        ).ljust(COLUMNS_JUDGED)
        for row in rows
    ]
    for at in range(min(len(rows) - 1, MAX_HEADER_ROWS)):
        kinds[at] = kinds[at].replace("v", "w") if _numbers_names(rows, kinds, at) else kinds[at]
    later = ["".join(column) for column in zip(*(kinds[at] for at in _later(rows)), strict=True)]
    valued = [at for at, column in enumerate(later) if column.count("v") > column.count("w")]
    used = sum(not column.isspace() for column in later)
    values = [sum(kind[at] == "v" for at in valued) for kind in kinds]
    words = [sum(kind[at] == "w" for at in valued) for kind in kinds]
    # A header may leave the corner above the row labels empty; a title fills fewer cells.
    full = [
        at
        for at, row in enumerate(rows)
        if sum(map(bool, row[:COLUMNS_JUDGED])) >= max(used / 2, min(used, 2) - (not row[0]))
    ]
    clean = [at for at in full if not words[at] and 2 * values[at] >= len(valued)]
    start = clean[0] if clean else len(rows)
    lead = [at for at in full if at < start]
    # Below the top, a row with a label that the data repeats is data, whatever else it holds.
    start = next((at for at in lead[1:] if _repeats_a_label(rows, at, later)), start)
    lead = [at for at in lead if at < start]
    header = None
    if options.header is not False:
        if labels := [at for at in lead if not values[at]]:
            header = _best_header(rows, labels)
        elif mixed := [at for at in lead if options.header or _names_with_numbers(rows[at])]:
            header = _best_header(rows, mixed)
        elif clean and (options.header or _is_header(rows[start], rows[start + 1 :], valued)):
            header = start
    if header is None:
        # Rows with numbers but too few of them are data, to be reported rather than passed over.
        first = min([start, *lead, *(at for at in range(start) if values[at] and not words[at])])
        used_rows: list[int] = []
        names, notes = None, ["No header: columns are numbered from 0."]
    else:
        first = header + 1
        while first < start and words[first] and (not values[first] or _holds_codes(rows, first)):
            first += 1
        names, used_rows = _names(rows, header, [at for at in range(first) if not values[at]])
        below = [rows[at] for at in range(header, first) if at not in used_rows]
        notes = [f"Passed over below the header: {_shown(row)}." for row in below]
    if first == len(rows):
        raise InputError("The table has a header, but no rows of data.")
    if titles := [row for row in rows[: min(used_rows, default=first)] if any(row)]:
        notes.append(f"Title rows passed over: {len(titles)}, from {_shown(titles[0])}.")
    # R leaves the column of row names out of the header.
    if names is not None and len(names) == width - 1 and any(row[-1] for row in rows[first:]):
        names = ["", *names]
    return Heading(first, names, notes)


def headed(table: Table, names: list[str] | None) -> Table:
    """Name the columns, and drop the margins: unnamed empty columns, a total, footnotes."""
    frame = table.frame
    cells = (names or []) + [""] * frame.shape[1]
    kept = [at for at in frame.columns if cells[at] or frame[at].first_valid_index() is not None]
    if names is None:
        # With no header, an empty column inside the table still has its number.
        kept = list(range(min(kept), max(kept) + 1)) if kept else []
    if len(kept) < frame.shape[1]:
        frame = frame[kept]
    # A frame that was saved with its index twice already has a column "Unnamed: 0".
    blanks = [f"Unnamed: {at}" for at in range(len(kept))]
    blanks = [f"{name}.1" if name in cells[:3] else name for name in blanks]
    labels = [cells[at] or blank for at, blank in zip(kept, blanks, strict=True)]
    frame.columns = pd.RangeIndex(len(kept)) if names is None else pd.Index(labels)
    end = len(frame)
    while end and is_footer([str(cell).strip() for cell in frame.iloc[end - 1].dropna()], frame):
        if (last := frame.iloc[end - 1].dropna()).size:
            table.notes.append(f"Passed over at the end: {_shown(list(map(str, last)))}.")
        end -= 1
    return replace(table, frame=frame.iloc[:end], labelled=names is not None)


def is_footer(cells: list[str], frame: pd.DataFrame) -> bool:
    """Whether the filled cells of a last row are nothing, a total, or a lone remark."""
    if not cells:
        return True
    if _SUMMARY.fullmatch(cells[0]):
        return bool((frame.iloc[-200:, 0] == cells[0]).sum() <= 1)
    is_remark = " " in cells[0] and not is_number(cells[0]) and not is_date(cells[0])
    return len(cells) == 1 and frame.shape[1] > 1 and is_remark


def _shown(row: list[str]) -> str:
    return repr(" ".join(filter(None, row))[:40])


def _repeats_a_label(rows: Rows, at: int, kinds: list[str]) -> bool:
    """Whether a row's word recurs below it, in a column that holds only words."""
    return any(
        cell and "v" not in kinds[column] and below[column : column + 1] == [cell]
        for below in rows[at + 1 :]
        if below != rows[at]
        for column, cell in enumerate(rows[at][:COLUMNS_JUDGED])
    )


def _best_header(rows: Rows, candidates: list[int]) -> int:
    """Of several rows of words, pick the names: not the groups above them, nor the units below."""

    def merit(at: int) -> tuple[bool, int, bool, int]:
        cells = [cell for cell in rows[at] if cell]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        is_units = at != candidates[0] and 2 * units >= len(cells)
        names_time = any(
            each.fullmatch(plain(cell)) for cell in cells for each in (TIME, SPIKE_TIME)
        )
        return not is_units, len(set(cells)), names_time, at

    return max(candidates, key=merit)


def _names(rows: Rows, header: int, wordy: list[int]) -> tuple[list[str] | None, list[int]]:
    """Name the columns, by several rows if one repeats its names. Also say which rows are used."""
    names, used = list(rows[header]), [header]
    for at in sorted(set(wordy) - {header}, key=lambda at: abs(at - header)):
        filled, named = sum(map(bool, rows[at])), list(filter(None, names))
        if len(set(named)) < len(named) and len(rows[at]) == len(names) and filled > 1:
            used = sorted([*used, at])
            levels = zip(*(_spread(rows[each]) for each in used[:-1]), rows[used[-1]], strict=True)
            names = ["_".join(filter(None, parts)) for parts in levels]
    # Below several rows of names, pandas gives the name of the index a row of its own.
    last = rows[wordy[-1]] if wordy[-1:] > [header] and len(wordy) > 2 else [""]
    if last[0] and not any(last[1:]):
        return [last[0], *names[1:]], [*used, wordy[-1]]
    return names, used


def _spread(row: list[str]) -> list[str]:
    """A merged cell stands for the empty ones to its right."""
    return list(accumulate(row, lambda left, cell: str(cell or left)))


def _numbers_names(rows: Rows, kinds: list[str], at: int) -> bool:
    """Whether a row's whole numbers tell apart the repeated names above or below it."""
    numbers = _spread(rows[at][1:])
    if not all(map(str.isdigit, numbers)) or len(set(numbers)) == len(numbers):
        return False
    # Below the names, they could as well be the first row of a table of counts.
    for other in [at + 1] + [at - 1] * (at > 0 and not all(map(str.isdigit, rows[-1][1:]))):
        names = _spread(rows[other][1:])
        is_wordy = "v" not in kinds[other] and len(set(names)) < len(names) == len(numbers)
        if is_wordy and len(set(zip(names, numbers, strict=True))) == len(names):
            return True
    return False


def _holds_codes(rows: Rows, at: int) -> bool:
    """Whether a row has a word in place of its date, and a code for each series."""
    label, *cells = rows[at]
    last, *values = rows[-1] if rows[-1][0] else rows[-2]
    code = r"\d?\d?" if all(map(str.isdigit, values)) else r"\d*"
    is_coded = label.endswith(":") or all(re.fullmatch(code, cell) for cell in cells)
    return is_coded and bool(is_date(last) or YEAR.fullmatch(last)) and not re.search(r"\d", label)


def _names_with_numbers(row: list[str]) -> bool:
    """Whether a first row of words and numbers is a header, not data with a stray word."""
    numbers = [cell for cell in row if is_number(cell) or is_date(cell)]
    first = plain(row[0])
    if TIME.fullmatch(first) or MAYBE_TIME.fullmatch(first):
        return True
    is_label = all(cell.removesuffix(".0").isdigit() or is_date(cell) for cell in numbers)
    return is_label and len(set(numbers)) == len(numbers)


def _is_header(row: list[str], below: Rows, valued: list[int]) -> bool:
    """Whether a first row that looks like the data is a header all the same."""
    judged = range(len(row))[:COLUMNS_JUDGED]
    columns = {at: [cells[at] for cells in below if len(cells) > at] for at in judged}
    if not below:
        return not valued
    if not valued:
        return all(row[at] not in column for at, column in columns.items())
    named = [at for at in valued if at < len(row) and row[at]]
    stamps = [at for at in named if is_date(row[at]) or YEAR.fullmatch(row[at])]
    if len({row[at] for at in stamps}) >= max(len(named), 2):
        # A row of dates or years is a header, unless the values below it look the same.
        cells = [cell for at in named for cell in columns[at]]
        if sum(bool(is_date(cell) or YEAR.fullmatch(cell)) for cell in cells) < len(cells) / 2:
            return True
    times = pd.Series([number(row[at], ".") for at in named], dtype=float)
    steps = times.diff().iloc[1:]
    if 0 not in valued and len(steps) > 2 and (steps > 0).all() and (times % 1).any():
        return times[0] == 0 or steps.max() < 1.05 * steps.min()  # times, beside a word
    names = row if row[0] and 0 in valued else row[max(valued[0], 1) :]
    names = names[:-1] if names and not names[-1] else names
    if len(set(names)) < len(names) or not names or not all(name.isdigit() for name in names):
        return False
    if not row[0] and all(cell.isdigit() or not is_number(cell) for cell in columns[0]):
        return len(set(columns[0])) > len(below) / 2
    if len(row) == usual_width(below) - 1:
        return True
    cells = [cell for at in named for cell in columns[at] if cell]
    fractional = sum(not cell.lstrip("-").isdigit() for cell in cells) > 0.9 * len(cells)
    unseen = [row[at] not in columns[at] for at in named]
    counts_up = [int(name) - int(names[0]) for name in names] == list(range(len(names)))
    if counts_up and int(names[0]) <= 1:
        # A frame saved with its default labels. Among a few whole numbers, chance does the same.
        return fractional or len(names) > 4 or (len(below) >= 20 and any(unseen))
    if fractional and len(names) > 4:
        return True
    few_states = len(below) >= 20 and len(set(cells)) <= len(below) / 4
    if fractional or (few_states and all(unseen)):
        raise InputError(
            f"The first row ({_shown(row)}) could be names or data. "
            f"Say which with {either('header')}."
        )
    return False
