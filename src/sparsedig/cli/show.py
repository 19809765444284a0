"""`sparsedig show`, and the output options that it shares with the commands that fit."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsedig.cli.command import DESTINATION, SOURCE, FileCommand
from sparsedig.cli.reading import Command
from sparsedig.cli.remarks import print_remarks
from sparsedig.errors import InputError

if TYPE_CHECKING:
    from sparsedig.results import Network


format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="What to print on standard output.",
)


def _checked(
    context: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]
) -> tuple[Path, ...]:
    if paths and not context.resilient_parsing:
        from sparsedig.output.formats import check_destination

        for path in paths:
            check_destination(path)
    return paths


def output_options(command: Command) -> Command:
    """Add `--format` and `-o`. A file that cannot be written is refused before the command runs."""
    command = click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        type=DESTINATION,
        metavar="FILE",
        callback=_checked,
        help="Also write a .html report, .json, .csv, .graphml, .dot, .png, .svg or .pdf. "
        "Can be repeated.",
    )(command)
    return format_option(command)


def deliver(
    save: Callable[[Path], None], outputs: Iterable[Path], print_result: Callable[[], None]
) -> None:
    """Write the files, then print. A file that cannot be written costs nothing else."""
    from sparsedig.output.terminal import print_line

    written, failures = [], []
    try:
        for path in outputs:
            try:
                save(path)
                written.append(path)
            except InputError as error:
                failures.append(str(error))
    finally:
        print_result()
        for path in written:
            print_line(f"Wrote {path}", stderr=True)
    if failures:
        raise InputError(" ".join(failures))


def emit(network: "Network", output_format: str, outputs: Iterable[Path]) -> None:
    """Write the files and print the result. Everything else goes to standard error."""
    print_remarks(network.notes, network.warnings)
    deliver(network.save, outputs, partial(_print, network, output_format))


def _print(network: "Network", output_format: str) -> None:
    from sparsedig.output.formats import TEXT_FORMATS
    from sparsedig.output.terminal import print_graph

    if output_format == "table":
        print_graph(network)
    else:
        click.echo(TEXT_FORMATS[output_format](network).encode(), nl=False)


@click.command(cls=FileCommand)
@click.argument("file", type=SOURCE)
@click.option("-k", type=int, help="Show the best graph with this many edges, up to the saved k.")
@output_options
def show(file: Path, k: int | None, output_format: str, outputs: tuple[Path, ...]) -> None:
    """Print or convert a saved result, with no new search.

    FILE is the .json that `sparsedig fit -o` wrote.
    """
    from sparsedig.results import load

    network = load(file)
    emit(network if k is None else network.at(k), output_format, outputs)
