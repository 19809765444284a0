"""`sparsedig demo`."""

from pathlib import Path

import click

from sparsedig.cli.command import DESTINATION, FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.flags import with_flags
from sparsedig.cli.simulated import SEED, protect_stranger
from sparsedig.errors import counted

REPORT = Path("sparsedig-demo.html")


@click.command(cls=FileCommand)
@click.option("-k", "--edges", "k", default=20, show_default=True, help="The number of edges.")
@click.option(
    "-o", "--output", type=DESTINATION, metavar="FILE", help=f"The report (default {REPORT})."
)
@with_flags(SEED)
def demo(k: int, output: Path | None, seed: int) -> None:
    """Fit a simulated game, and compare with its true graph."""
    from sparsedig.analyses.fit import fit
    from sparsedig.analyses.graph_score import score_graph
    from sparsedig.output.formats import check_destination
    from sparsedig.output.terminal import print_line, print_table
    from sparsedig.output.wording import closing_lines
    from sparsedig.results.tables import edge_table
    from sparsedig.simulate import consensus

    if output is None:
        protect_stranger(output := REPORT, b"sparsedig</title>", "-o")
    check_destination(output, ["html"])
    announce_compiling()
    game = consensus(seed=seed)
    network = fit(game.recording, k, estimator="discrete", lag=1, correction=False)
    score, truth = score_graph(game.recording, network, truth=game.parents), set(game.edges)
    network.save(output)

    print_line(
        f"The paper's consensus game: {len(game.parents)} players, {len(truth)} true edges, "
        f"{len(game.recording.trial_starts):,} rounds."
    )
    table = edge_table(network)
    table["true"] = [
        "yes" if edge in truth else "no"
        for edge in zip(table["source"], table["target"], strict=True)
    ]
    if k:
        print_line("")
        print_table(table)
    compared = (
        f"Against the truth: {(table['true'] == 'yes').sum()} of {counted(k, 'edge')} true. "
        f"That is {score.recall:.0%} of the true graph's edges, and {score.ratio:.0%} of its "
        "information."
    )
    for line in ("", *closing_lines(network), compared, "", f"Open the report: {output}"):
        print_line(line)
