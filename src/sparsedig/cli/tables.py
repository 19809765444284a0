"""Print a table, and write it or its figure, for the commands whose result is no graph."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsedig.cli.reading import Command
from sparsedig.cli.show import deliver, format_option, outputs_option
from sparsedig.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TEXTS, FIGURES = ("csv", "json"), ("png", "svg", "pdf")
SIZE = (6.4, 4.0)


def _check(path: Path) -> None:
    from sparsedig.output.formats import check_destination

    check_destination(path, TEXTS + FIGURES)


def table_options(command: Command) -> Command:
    text = "Also write the table as .csv or .json, or draw it as .png, .svg or .pdf. Repeatable."
    return format_option(outputs_option(text, _check)(command))


def _text(table: "pd.DataFrame", kind: str) -> bytes:
    from sparsedig.output.exports.csv_table import csv_text
    from sparsedig.results.document import json_value

    if kind == "csv":
        return csv_text(table).encode()
    return json.dumps(json_value(table.to_dict("records")), indent=1).encode() + b"\n"


def emit_table(
    table: "pd.DataFrame",
    draw: Callable[..., object] | None,
    output_format: str,
    outputs: Iterable[Path],
    closing: str = "",
) -> None:
    """`draw` takes axes as `ax`. A `closing` line follows the table that a person reads."""
    from sparsedig.files import atomic_path
    from sparsedig.output.formats import kind_of
    from sparsedig.output.terminal import print_line, print_table

    def save(path: Path) -> None:
        if (kind := kind_of(path)) in TEXTS:
            with atomic_path(path) as scratch:
                scratch.write_bytes(_text(table, kind))
        elif draw is None:
            raise InputError(f"Cannot write {path}: this table has no figure. Use .csv or .json.")
        else:
            _save_figure(draw, path, kind)

    def show() -> None:
        if output_format != "table":
            click.echo(_text(table, output_format), nl=False)
            return
        print_table(_with_short_dates(table))
        if closing:
            print_line(closing)

    deliver(save, outputs, show)


def _with_short_dates(table: "pd.DataFrame") -> "pd.DataFrame":
    dated = table.select_dtypes(["datetime", "datetimetz"])
    return table.assign(**{name: dated[name].astype(str) for name in dated})


def _save_figure(draw: Callable[..., object], path: Path, kind: str) -> None:
    from matplotlib.figure import Figure

    from sparsedig.files import atomic_path
    from sparsedig.output.figures.canvas import save_figure

    figure = Figure(SIZE, layout="constrained")
    draw(ax=figure.subplots())
    with atomic_path(path) as scratch:
        save_figure(figure, scratch, kind)
