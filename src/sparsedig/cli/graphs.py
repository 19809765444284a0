"""`sparsedig full` and `sparsedig score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sparsedig.cli.command import SOURCE, FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.flags import ESTIMATING, Flags, keywords_from, with_flags
from sparsedig.cli.knowledge import COVARIATES, KNOWLEDGE
from sparsedig.cli.reading import read_from, reading_options
from sparsedig.cli.remarks import print_remarks
from sparsedig.cli.show import emit, format_option, output_options
from sparsedig.errors import collected_warnings

TESTING: Flags = {
    "--alpha": {"type": float, "help": "The chance of any false edge (default 0.05)."}
}
_TITLES = {
    "k": "Edges",
    "information": "Information, bits per step",
    "true_information": "Information of the true graph",
    "ratio": "Ratio",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


@click.command(cls=FileCommand)
@with_flags(TESTING, ESTIMATING, KNOWLEDGE)
@output_options
@reading_options
def full(output_format: str, outputs: tuple[Path, ...], **flags: Any) -> None:
    """Test every edge given all other series.

    This is the whole directed information graph. It needs many more rows than `sparsedig fit`.
    """
    from sparsedig.analyses.full_graph import full_graph

    announce_compiling()
    with collected_warnings():
        network = full_graph(read_from(flags), **keywords_from(flags))
    emit(network, output_format, outputs)


@click.command(cls=FileCommand)
@click.option(
    "--graph",
    required=True,
    type=SOURCE,
    metavar="FILE",
    help="An edge list, or the .json of a fit, which brings its own estimator and lags.",
)
@click.option(
    "--truth",
    type=SOURCE,
    metavar="FILE",
    help="The true graph, for the ratio, precision and recall.",
)
@format_option
@with_flags(ESTIMATING, COVARIATES)
@reading_options
def score(graph: Path, truth: Path | None, output_format: str, **flags: Any) -> None:
    """Measure a given graph on a recording.

    FILE may be held-out data, to see how much of a fit's information lasts.
    """
    from sparsedig.analyses.graph_score import score_graph
    from sparsedig.results.document import json_value

    announce_compiling()
    with collected_warnings() as warnings:
        recording = read_from(flags)
        result = asdict(score_graph(recording, graph, truth, **keywords_from(flags)))
    print_remarks(recording.notes, warnings)
    measures = {name: result[name] for name in _TITLES if result[name] is not None}
    if output_format == "json":
        click.echo(json.dumps(json_value(result), indent=1))
    elif output_format == "csv":
        click.echo(f"{','.join(measures)}\n{','.join(map(str, measures.values()))}")
    else:
        for name, value in measures.items():
            click.echo(f"{_TITLES[name]}: {value:{',' if name == 'k' else '.4g'}}")
