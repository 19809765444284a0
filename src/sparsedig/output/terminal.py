"""Print tables and lines in which users' text stays text: no markup, no control characters."""

import sys

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sparsedig.network import FittedGraph
from sparsedig.output.names import visible
from sparsedig.output.tables import edge_table
from sparsedig.output.wording import closing_lines, readable

# A pipe has no width, and whatever reads it wants each row on one line.
_PIPE_WIDTH = 100_000


def print_line(text: str, *, stderr: bool = False) -> None:
    """Print one line exactly as it is, but for its control characters."""
    console = _console(stderr)
    console.print(_text(visible(text), console), soft_wrap=True)


def print_table(table: pd.DataFrame, *, stderr: bool = False) -> None:
    """Print a DataFrame's columns. Rows whose `significant` is false are dimmed."""
    console = _console(stderr)
    cells = readable(table)
    # Names may fold, but a folded number would be misread: better to overrun a narrow terminal.
    console.width = max(console.width, sum(max(8, len(each) + 2) for each in cells.columns) + 6)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, kind in zip(cells.columns, table.dtypes, strict=True):
        numeric = pd.api.types.is_numeric_dtype(kind)
        shown.add_column(
            _text(heading, console),
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=numeric,
        )
    for row in cells.to_dict("records"):
        style = "dim" if row.get("significant") == "no" else None
        shown.add_row(*(_text(cell, console) for cell in row.values()), style=style)
    console.print(shown)


def print_graph(graph: FittedGraph) -> None:
    """Print every edge, then the totals and the certificate."""
    if graph.k:
        print_table(edge_table(graph))
        print_line("")
    for line in closing_lines(graph):
        print_line(line)


def _console(stderr: bool) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(file=stream, width=None if stream.isatty() else _PIPE_WIDTH, highlight=False)


def _text(text: str, console: Console) -> Text:
    return Text(text.encode(console.encoding, "backslashreplace").decode(console.encoding))
