"""`sparsedig compare`, `sparsedig rolling` and `sparsedig segment`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from sparsedig.cli.command import SOURCE, FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.flags import ESTIMATING, Flags, automatic, keywords_from, with_flags
from sparsedig.cli.knowledge import INTERVENTIONS, KNOWLEDGE, STRUCTURE
from sparsedig.cli.reading import read_from, reading_from, reading_options
from sparsedig.cli.remarks import print_remarks
from sparsedig.cli.running import RUNNING, running
from sparsedig.cli.show import changes_output_options, deliver, emit
from sparsedig.errors import InputError, collected_warnings

SUBJECTS: Flags = {
    "--subject": {"metavar": "COLUMN", "help": "Test across the subjects that this column names."},
    "--subjects": {"is_flag": True, "help": "Likewise, where each file or trial is a subject."},
}
_SHARED: Flags = {
    "-k --edges k": automatic(
        "The edges of each network. By default, those that it supports.", "likely"
    ),
    "--alpha": {"type": float, "help": "The error rate (default 0.05)."},
    **STRUCTURE,
    **ESTIMATING,
    **{flag: each for flag, each in KNOWLEDGE.items() if flag not in INTERVENTIONS},
    "--scheduler": RUNNING["--scheduler"],
}


def _length(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _length_flag(text: str, **settings: Any) -> dict[str, Any]:
    return {"type": _length, "metavar": "LENGTH", "help": text, **settings}


def subject_from(flags: dict[str, Any]) -> Any:
    """Take `SUBJECTS` out of a command's keywords, as the keyword `subject`."""
    column, each = flags.pop("subject"), flags.pop("subjects")
    if each and column is not None:
        raise click.UsageError("Give --subject or --subjects, not both.")
    return True if each else column


def _options(flags: dict[str, Any]) -> Any:
    from sparsedig.options import Options

    return Options(**keywords_from(flags))


@click.command(cls=FileCommand)
@click.option("--by", metavar="COLUMN", help="The column that names the two conditions.")
@click.option(
    "--versus",
    "--vs",
    multiple=True,
    type=SOURCE,
    metavar="FILE",
    help="A file of the second condition, where FILE... are the first. Repeatable.",
)
@click.option(
    "--paired/--no-paired",
    default=None,
    help="Whether both conditions have the same subjects. By default, as --subject shows.",
)
@with_flags(SUBJECTS, _SHARED)
@changes_output_options
@reading_options
def compare(
    by: str | None,
    versus: tuple[Path, ...],
    paired: bool | None,
    output_format: str,
    outputs: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Find the edges that differ between two conditions.

    Give a FILE for each, or name the column that tells them apart with --by.
    """
    from sparsedig.analyses.compare import compare_data

    (first, reading), second = reading_from(flags), [str(each) for each in versus]
    if by is None and not second and len(first) == 2:
        first, second = first[:1], first[1:]
    if (by is None) != bool(second):
        raise InputError("Give two files, or one of --by and --versus.")
    announce_compiling()
    with collected_warnings(), running(flags):
        subject = subject_from(flags)
        result = compare_data(first, second or None, by, subject, paired, _options(flags), reading)
    emit(result, output_format, outputs)


@click.command(cls=FileCommand)
@click.option(
    "--window",
    **_length_flag("Rows, a duration such as 90D, or for spikes seconds.", required=True),
)
@click.option("--step", **_length_flag("Between windows, likewise (default a quarter of one)."))
@click.option(
    "--connectedness",
    "horizon",
    type=int,
    metavar="STEPS",
    help="Print each window's connectedness at this horizon instead, as CSV.",
)
@with_flags(_SHARED)
@changes_output_options
@reading_options
def rolling(
    window: Any,
    step: Any,
    horizon: int | None,
    output_format: str,
    outputs: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Find a network for each window of a recording.

    The table sums up each edge. CSV has its strength in every window.
    """
    from sparsedig.analyses.rolling import roll_recording

    announce_compiling()
    with collected_warnings(), running(flags):
        result = roll_recording(read_from(flags), window, step, _options(flags))
    if horizon is None:
        emit(result, output_format, outputs)
        return
    from sparsedig.output.exports.csv_table import csv_text

    with collected_warnings() as more:
        table = result.connectedness(horizon)
    table.columns = [f"{index} {node}".strip() for index, node in table.columns]
    print_remarks(result.notes, (*result.warnings, *more))
    text = csv_text(table.reset_index()).encode()
    deliver(result.save, outputs, partial(click.echo, text, nl=False))


@click.command(cls=FileCommand)
@click.option("--min-length", **_length_flag("The shortest segment: rows, or a duration."))
@with_flags(_SHARED)
@changes_output_options
@reading_options
def segment(min_length: Any, output_format: str, outputs: tuple[Path, ...], **flags: Any) -> None:
    """Find when the network changes, and the graph in between."""
    from sparsedig.analyses.segment import segment_recording

    announce_compiling()
    with collected_warnings(), running(flags):
        result = segment_recording(read_from(flags), min_length, _options(flags))
    emit(result, output_format, outputs)
