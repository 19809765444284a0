"""`sparsedig show`, and the output options that it shares with the commands that fit."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsedig.cli.command import DESTINATION, SOURCE, FileCommand
from sparsedig.cli.reading import Command
from sparsedig.cli.remarks import print_remarks
from sparsedig.errors import InputError, listed

if TYPE_CHECKING:
    from sparsedig.output.figures.network import Drawing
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


def outputs_option(
    text: str, check: Callable[[Path], None] | None = None
) -> Callable[[Command], Command]:
    """`-o`, with this help. `check` refuses a file before the command runs."""

    def checked(
        context: click.Context, _: click.Parameter, paths: tuple[Path, ...]
    ) -> tuple[Path, ...]:
        if check and not context.resilient_parsing:
            for path in paths:
                check(path)
        return paths

    return click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        type=DESTINATION,
        metavar="FILE",
        callback=checked,
        help=text,
    )


def output_options(command: Command, of_changes: bool = False) -> Command:
    """Add `--format` and `-o`. A file that cannot be written is refused before the command runs."""

    def check(path: Path) -> None:
        from sparsedig.output.changes import FORMATS
        from sparsedig.output.formats import check_destination

        check_destination(path, *[FORMATS] * of_changes)

    graphs = "" if of_changes else ".graphml, .dot, "
    text = f"Also write a .html report, .json, .csv, {graphs}.png, .svg or .pdf. Can be repeated."
    return format_option(outputs_option(text, check)(command))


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


def emit(
    result: "Network | Changes",
    output_format: str,
    outputs: Iterable[Path],
    drawing: "Drawing | None" = None,
) -> None:
    """Write the files and print the result. Notes and warnings follow, on standard error."""

    def print_result() -> None:
        try:
            _print(result, output_format)
        finally:
            print_remarks(result.notes, result.warnings)

    deliver(partial(_save, result, drawing), outputs, print_result)


def _save(result: "Network | Changes", drawing: "Drawing | None", path: Path) -> None:
    from sparsedig.files import atomic_path
    from sparsedig.output.formats import FIGURE_FORMATS, kind_of
    from sparsedig.results import Network

    if drawing and isinstance(result, Network) and kind_of(path) in FIGURE_FORMATS:
        from sparsedig.output.figures.canvas import save_figure
        from sparsedig.output.figures.network import network_figure

        with atomic_path(path) as scratch:
            save_figure(network_figure(result, drawing), scratch, kind_of(path))
    elif kind_of(path) == "html":
        replace(result, settings={"data": _data_name(), **result.settings}).save(path)
    else:
        result.save(path)


def _data_name() -> str:
    """The files that the command read, without the folders of the machine that it ran on."""
    from sparsedig.output.model_sentences import in_words

    given = click.get_current_context().params
    files = given.get("files") or [given["file"]]
    return in_words("standard input" if each == "-" else Path(each).name for each in files)


def _groups(network: "Network", rules: Iterable[str]) -> dict[Hashable, Hashable]:
    """A node is in the first group that has a pattern for it."""
    groups: dict[Hashable, Hashable] = {}
    for rule in rules:
        name, _, pattern = rule.partition("=")
        nodes = [n for n in network.nodes if pattern == str(n) or fnmatchcase(str(n), pattern)]
        if not nodes:
            raise InputError(
                f"--group {rule!r} matches no node. Write NAME=PATTERN, such as 'left=L_*'. "
                f"The nodes are {listed(network.nodes)}."
            )
        for node in nodes:
            groups.setdefault(node, name)
    return groups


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
@click.option("--delays", is_flag=True, help="In figures: write each edge's delay on it.")
@click.option("--hide-isolated", is_flag=True, help="In figures: leave out nodes with no link.")
@click.option(
    "--group",
    "rules",
    multiple=True,
    metavar="NAME=PATTERN",
    help="In figures: give the nodes that match, as in 'left=L_*', a colour. Can be repeated.",
)
@output_options
def show(
    file: Path,
    k: int | None,
    place: int | None,
    delays: bool,
    hide_isolated: bool,
    rules: tuple[str, ...],
    output_format: str,
    outputs: tuple[Path, ...],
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
    is_styled = delays or hide_isolated or bool(rules)
    if (k is not None or is_styled) and not isinstance(result, Network):
        wish = "-k" if k is not None else "--delays, --hide-isolated or --group"
        raise InputError(f"{file} holds several networks. For {wish}, choose one with --network.")
    result, drawing = result if k is None else result.at(k), None
    if is_styled:
        from sparsedig.output.figures.network import Drawing
        from sparsedig.output.formats import FIGURE_FORMATS, kind_of

        if not any(kind_of(path) in FIGURE_FORMATS for path in outputs):
            raise InputError(
                "--delays, --hide-isolated and --group change a figure. Name one with -o, as a "
                ".png, .svg or .pdf file."
            )
        drawing = Drawing(delays=delays, groups=_groups(result, rules), isolated=not hide_isolated)
    emit(result, output_format, outputs, drawing)
