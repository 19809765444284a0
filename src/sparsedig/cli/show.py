"""`sparsedig show`, and the output options that it shares with the commands that fit."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsedig.cli.reading import Command
from sparsedig.errors import InputError

if TYPE_CHECKING:
    from sparsedig.results import Network

DESTINATION = click.Path(path_type=Path, readable=False)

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


def protect_inputs(inputs: Iterable[str | Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over a file that the command reads."""
    existing = [path for path in inputs if Path(path).exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in existing):
            raise InputError(f"Cannot write {output}: it is the input. Choose another name.")


def emit(network: "Network", output_format: str, outputs: Iterable[str | Path]) -> None:
    """Write the files and print the result. Everything else goes to standard error."""
    from sparsedig.output.formats import TEXT_FORMATS
    from sparsedig.output.terminal import print_graph, print_line, print_remarks

    print_remarks(network.notes, network.warnings)
    # Files come first, so that a closed pipe loses none, and a full disk still prints the result.
    written = []
    try:
        for path in outputs:
            network.save(path)
            written.append(path)
    finally:
        if output_format == "table":
            print_graph(network)
        else:
            click.echo(TEXT_FORMATS[output_format](network).encode(), nl=False)
        for path in written:
            print_line(f"Wrote {path}", stderr=True)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("-k", type=int, help="Show the best graph with this many edges, up to the saved k.")
@output_options
def show(file: Path, k: int | None, output_format: str, outputs: tuple[Path, ...]) -> None:
    """Print or convert a saved result, with no new search.

    FILE is the .json that `sparsedig fit -o` wrote.
    """
    from sparsedig.results import load

    protect_inputs([file], outputs)
    network = load(file)
    emit(network if k is None else network.at(k), output_format, outputs)
