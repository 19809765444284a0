"""`sparsedig show`, and the output options that it shares with the commands that fit."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsedig.cli.command import DESTINATION, SOURCE, FileCommand
from sparsedig.cli.reading import Command
from sparsedig.cli.remarks import print_remarks
from sparsedig.errors import InputError

if TYPE_CHECKING:
    from sparsedig.results import Network
    from sparsedig.results.changes import Changes


format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="What to print on standard output.",
)


def _checked(
    of_changes: bool, context: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]
) -> tuple[Path, ...]:
    if paths and not context.resilient_parsing:
        from sparsedig.output.changes import FORMATS
        from sparsedig.output.formats import check_destination

        for path in paths:
            check_destination(path, *[FORMATS] * of_changes)
    return paths


def output_options(command: Command, of_changes: bool = False) -> Command:
    """Add `--format` and `-o`. A file that cannot be written is refused before the command runs."""
    graphs = "" if of_changes else ".graphml, .dot, "
    command = click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        type=DESTINATION,
        metavar="FILE",
        callback=partial(_checked, of_changes),
        help=f"Also write a .html report, .json, .csv, {graphs}.png, .svg or .pdf. "
        "Can be repeated.",
    )(command)
    return format_option(command)


def changes_output_options(command: Command) -> Command:
    """Likewise, for a result that holds several networks."""
    return output_options(command, of_changes=True)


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


def emit(result: "Network | Changes", output_format: str, outputs: Iterable[Path]) -> None:
    """Write the files and print the result. Everything else goes to standard error."""
    print_remarks(result.notes, result.warnings)
    deliver(result.save, outputs, partial(_print, result, output_format))


def _print(result: "Network | Changes", output_format: str) -> None:
    from sparsedig.output import changes, formats, terminal
    from sparsedig.results import Network

    writers: dict[str, Any]
    if isinstance(result, Network):
        writers = {**formats.TEXT_FORMATS, "table": terminal.print_graph}
    else:
        writers = {**changes.TEXT_FORMATS, "table": terminal.print_changes}
    if (text := writers[output_format](result)) is not None:
        click.echo(text.encode(), nl=False)


@click.command(cls=FileCommand)
@click.argument("file", type=SOURCE)
@click.option("-k", type=int, help="Show the best graph with this many edges, up to the saved k.")
@click.option(
    "--network",
    "place",
    type=int,
    metavar="N",
    help="Of conditions, windows or segments: show only this one's network, counting from 0.",
)
@output_options
def show(
    file: Path, k: int | None, place: int | None, output_format: str, outputs: tuple[Path, ...]
) -> None:
    """Print or convert a saved result, with no new search.

    FILE is the .json that `sparsedig fit`, `compare`, `rolling` or `segment` wrote with -o.
    """
    from sparsedig.results import Network, load

    result = load(file)
    networks = [result] if isinstance(result, Network) else result.networks
    if place is not None:
        if not 0 <= place < len(networks):
            raise InputError(f"{file} holds networks 0 to {len(networks) - 1}, not {place}.")
        result = networks[place]
    if k is not None and not isinstance(result, Network):
        raise InputError(f"{file} holds several networks. For -k, choose one with --network.")
    emit(result if k is None else result.at(k), output_format, outputs)
