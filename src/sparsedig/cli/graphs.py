"""`sparsedig full`, `sparsedig score` and `sparsedig test`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sparsedig.cli.command import SOURCE, FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.flags import ESTIMATING, Flags, keywords_from, with_flags
from sparsedig.cli.knowledge import COVARIATES, INTERVENTIONS, KNOWLEDGE
from sparsedig.cli.reading import read_from, reading_options
from sparsedig.cli.remarks import print_remarks
from sparsedig.cli.show import emit, format_option, output_options
from sparsedig.errors import collected_warnings

TESTING: Flags = {
    "--alpha": {"type": float, "help": "The chance of any false edge (default 0.05)."},
    "--all-pairs": {
        "is_flag": True,
        "help": "List every pair's test, and not only those that pass.",
    },
}
_NAMES = COVARIATES["--covariates"]
HYPOTHESIS: Flags = {
    "--source sources": _NAMES | {"required": True, "help": "One or more, tested together."},
    "--target": {"required": True, "metavar": "NAME", "help": "The series that they may predict."},
    "--given": _NAMES | {"help": "Series whose past is conditioned on."},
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
@with_flags(ESTIMATING, COVARIATES, INTERVENTIONS)
@reading_options
def score(graph: Path, truth: Path | None, output_format: str, **flags: Any) -> None:
    """Measure a given graph on a recording.

    FILE may be held-out data, to see how much of a fit's information lasts.
    """
    from sparsedig.analyses.graph_score import score_graph

    announce_compiling()
    with collected_warnings() as warnings:
        recording = read_from(flags)
        result = asdict(score_graph(recording, graph, truth, **keywords_from(flags)))
    print_remarks(recording.notes, warnings)
    _print_measures(result, _TITLES, output_format)


@click.command("test", cls=FileCommand)
@with_flags(HYPOTHESIS)
@format_option
@with_flags(ESTIMATING)
@reading_options
def edge_test(
    sources: tuple[str, ...], target: str, given: tuple[str, ...], output_format: str, **flags: Any
) -> None:
    """Test one link that was named in advance.

    Only the named series take part. The p-value pays for no search over pairs.
    """
    from sparsedig.analyses.edge_test import edge_test

    announce_compiling()
    with collected_warnings() as warnings:
        found = edge_test(
            read_from(flags), list(sources), target, list(given), **keywords_from(flags)
        )
    print_remarks(found.notes, warnings)
    titles = {"bits": "Bits per step", "p_value": "P-value", "test": "Test"}
    _print_measures(asdict(found), titles, output_format)


def _print_measures(result: dict[str, Any], titles: dict[str, str], output_format: str) -> None:
    import pandas as pd

    from sparsedig.output.exports.csv_table import csv_text
    from sparsedig.results.document import json_value

    measures = {name: result[name] for name in titles if result[name] is not None}
    if output_format == "json":
        click.echo(json.dumps(json_value(result), indent=1))
    elif output_format == "csv":
        click.echo(csv_text(pd.DataFrame([measures]).astype(str)), nl=False)
    else:
        for name, value in measures.items():
            style = {"k": ",", "test": ""}.get(name, ".4g")
            click.echo(f"{titles[name]}: {value:{style}}")
