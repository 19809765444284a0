"""`sparsedig fit` and `sparsedig scores`."""

from pathlib import Path
from typing import Any

import click

from sparsedig.cli.changes import SUBJECTS, subject_from
from sparsedig.cli.command import FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.flags import (
    ESTIMATING,
    Flags,
    automatic,
    keywords_from,
    options_from,
    with_flags,
)
from sparsedig.cli.knowledge import KNOWLEDGE, STRUCTURE
from sparsedig.cli.reading import read_from, reading_from, reading_options
from sparsedig.cli.remarks import print_remarks
from sparsedig.cli.running import RUNNING, running
from sparsedig.cli.show import emit, output_options
from sparsedig.errors import collected_warnings

SEARCHING: Flags = {
    "-k --edges k": automatic(
        "The number of edges. auto (default) keeps those that pass a test, and likely all that are "
        "more likely than not.",
        "likely",
    ),
    "--alpha": {"type": float, "help": "The false-discovery rate of -k auto (default 0.05)."},
    "--search": {
        "type": click.Choice(["auto", "exact", "greedy"]),
        "help": "Prove what a fixed amount of work allows (default), everything, or nothing.",
    },
    "--bootstrap": {"type": int, "metavar": "N", "help": "Resamples for a stability column."},
    "--seed": {"type": int, "help": "The seed of --bootstrap's resamples (default 0)."},
}
SAME_STEP: Flags = {
    "--same-step": {"is_flag": True, "help": "Allow edges of lag 0, with no cycle among them."}
}
# A ranking has no graph for an edge to be required in.
RANKING: Flags = {flag: each for flag, each in KNOWLEDGE.items() if flag != "--require"}


@click.command(cls=FileCommand)
@with_flags(SEARCHING, SAME_STEP, SUBJECTS, STRUCTURE, ESTIMATING, KNOWLEDGE, RUNNING)
@output_options
@reading_options
def fit(output_format: str, outputs: tuple[Path, ...], **flags: Any) -> None:
    """Find the best edges of a recording.

    FILE has a column for each series and a row for each time, or is - for standard input. Several
    files are several trials. An edge source -> target means that the source's past helps to predict
    the target.
    """
    from sparsedig.analyses.fit import fit_recording
    from sparsedig.analyses.population import fit_population

    announce_compiling()
    with collected_warnings(), running(flags):
        if (subject := subject_from(flags)) is None:
            network = fit_recording(read_from(flags), options_from(flags))
        else:
            files, reading = reading_from(flags)
            network = fit_population(files, subject, options_from(flags), reading)
    emit(network, output_format, outputs)


@click.command(cls=FileCommand)
@with_flags(SAME_STEP, ESTIMATING, RANKING)
@reading_options
def scores(**flags: Any) -> None:
    """Rank every pair of series, as CSV, the likeliest edge first."""
    from sparsedig.analyses.edge_scores import edge_scores
    from sparsedig.output.exports.csv_table import csv_text
    from sparsedig.results.tables import ranked_pairs

    announce_compiling()
    with collected_warnings() as warnings:
        recording = read_from(flags)
        matrix = edge_scores(recording, **keywords_from(flags))
    print_remarks(recording.notes, warnings)
    click.echo(csv_text(ranked_pairs(matrix)).encode(), nl=False)
