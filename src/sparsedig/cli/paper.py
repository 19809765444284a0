"""`sparsedig paper`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsedig.cli.command import FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.flags import with_flags
from sparsedig.cli.show import deliver, format_option, outputs_option
from sparsedig.cli.simulated import SEED
from sparsedig.errors import counted
from sparsedig.files import atomic_path

if TYPE_CHECKING:
    import pandas as pd

TEXT_KINDS = ("csv", "json")


@click.command(cls=FileCommand)
@click.option("--games", default=150, show_default=True, help="The number of games.")
@with_flags(SEED)
@format_option
@outputs_option(
    "Also write Figure 2b as .png, .svg or .pdf, or the table as .csv or .json. Repeatable."
)
def paper(games: int, seed: int, output_format: str, outputs: tuple[Path, ...]) -> None:
    """Repeat the paper's experiment on consensus games.

    It gives the share of the true graph's information that the best k edges keep (ratio 8), beside
    that of the best graphs with one and two parents for each node.
    """
    from sparsedig.output.formats import FIGURE_FORMATS, check_destination
    from sparsedig.output.terminal import print_line
    from sparsedig.simulate.experiment import paper_experiment

    for path in outputs:
        check_destination(path, (*TEXT_KINDS, *FIGURE_FORMATS))
    announce_compiling()
    results = paper_experiment(games, seed)
    deliver(partial(_save, results), outputs, partial(_print, results, games, output_format))
    if output_format == "table" and not outputs:
        print_line("Add -o figure.png to draw Figure 2b.", stderr=True)


def _print(results: "pd.DataFrame", games: int, output_format: str) -> None:
    from sparsedig.output.terminal import print_line, print_table

    if output_format != "table":
        click.echo(_text(results, output_format), nl=False)
        return
    print_table(results)
    print_line("")
    print_line(f"Percent of the true graph's information, over {counted(games, 'game')}.")
    print_line("It passes 100 because the plug-in estimate grows with any parent, true or not.")


def _text(results: "pd.DataFrame", kind: str) -> bytes:
    from sparsedig.output.exports.csv_table import csv_text

    text = csv_text(results) if kind == "csv" else results.to_json(orient="records") + "\n"
    return text.encode()


def _save(results: "pd.DataFrame", path: Path) -> None:
    from sparsedig.output.formats import kind_of

    with atomic_path(path) as scratch:
        if (kind := kind_of(path)) in TEXT_KINDS:
            scratch.write_bytes(_text(results, kind))
        else:
            from sparsedig.output.figures.canvas import save_figure
            from sparsedig.output.figures.experiment import experiment_figure

            save_figure(experiment_figure(results), scratch, kind)
