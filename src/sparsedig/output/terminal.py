"""Print tables and lines in which users' text stays text: no markup, no control characters."""

import shutil
import sys
from itertools import zip_longest
from typing import TextIO

import click
import pandas as pd
from rich.cells import cell_len, chop_cells

from sparsedig.output.changes_wording import overview, summary_lines
from sparsedig.output.wording import closing_lines, readable, shown
from sparsedig.results import Network
from sparsedig.results.changes import Changes
from sparsedig.results.names import visible
from sparsedig.results.tables import edge_table

_SPACING = "  "
_NARROWEST_NAME = 8


def print_line(text: str, *, stderr: bool = False) -> None:
    """Print one line exactly as it is, but for its control characters."""
    click.echo(_encodable(visible(text), sys.stderr if stderr else sys.stdout), err=stderr)


def print_table(table: pd.DataFrame) -> None:
    """Print a DataFrame's columns. Rows whose `significant` is false are dimmed."""
    cells = readable(table)
    rows = [
        [_encodable(cell, sys.stdout) for cell in row]
        for row in (cells.columns, *cells.to_numpy().tolist())
    ]
    numeric = list(map(pd.api.types.is_numeric_dtype, table.dtypes))
    widths = _widths(rows, numeric)
    heading, *lines = (_aligned(row, widths, numeric) for row in rows)
    lines = [
        click.style(line, dim=True) if significant == "no" else line
        for line, significant in zip_longest(lines, cells.get("significant", ()))
    ]
    click.echo("\n".join([heading, "-" * _line_width(widths), *lines]))


def print_graph(graph: Network) -> None:
    """Print every edge, then the totals and the certificate."""
    if graph.k:
        print_table(edge_table(shown(graph)))
        print_line("")
    for line in closing_lines(graph):
        print_line(line)


def print_changes(result: Changes) -> None:
    """Print how the edges of several networks differ, then the finding."""
    if len(table := overview(result)):
        print_table(table)
        print_line("")
    for line in summary_lines(result):
        print_line(line)


def _widths(rows: list[list[str]], numeric: list[bool]) -> list[int]:
    """Names fold to fit a terminal. Numbers would be misread, and a pipe wants whole lines."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    names = [column for column, is_numeric in enumerate(numeric) if not is_numeric]
    excess = _line_width(widths) - shutil.get_terminal_size().columns
    for _ in range(excess if names and sys.stdout.isatty() else 0):
        widest = max(names, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST_NAME
    return widths


def _line_width(widths: list[int]) -> int:
    return sum(widths) + len(_SPACING) * (len(widths) - 1)


def _aligned(row: list[str], widths: list[int], numeric: list[bool]) -> str:
    """One row, on as many lines as its longest name needs."""
    columns = [
        chop_cells(cell, width) if cell_len(cell) > width else [cell]
        for cell, width in zip(row, widths, strict=True)
    ]
    return "\n".join(
        _SPACING.join(map(_padded, line, widths, numeric)).rstrip()
        for line in zip_longest(*columns, fillvalue="")
    )


def _padded(cell: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if right else cell + padding


def _encodable(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
