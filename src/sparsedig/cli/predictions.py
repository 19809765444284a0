"""`sparsedig forecast` and `sparsedig surprise`, which apply a model to a recording."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsedig.cli.command import SOURCE, FileCommand
from sparsedig.cli.compiling import announce_compiling
from sparsedig.cli.fit import SAME_STEP
from sparsedig.cli.flags import ESTIMATING, Flags, automatic, keywords_from, with_flags
from sparsedig.cli.knowledge import KNOWLEDGE
from sparsedig.cli.model import model_of, saved_network
from sparsedig.cli.reading import read_from, reading_options
from sparsedig.cli.remarks import print_remarks
from sparsedig.cli.tables import emit_table, table_options
from sparsedig.errors import InputError, collected_warnings

if TYPE_CHECKING:
    from sparsedig.recording import Recording
    from sparsedig.results import Network

MODEL: Flags = {
    "--model saved": {
        "type": SOURCE,
        "metavar": "FILE",
        "help": "The .json of an earlier fit, to use in place of a new one.",
    },
    "-k --edges k": automatic("The number of edges. By default, those that the data supports."),
}
MIN_EARLIER_ROWS = 30


def _network(recording: "Recording", saved: Path | None, flags: dict[str, Any]) -> "Network":
    from sparsedig.analyses.fit import fit_recording
    from sparsedig.options import Options

    given = keywords_from(flags)
    if saved is None:
        announce_compiling()
        return fit_recording(recording, Options(**given))
    if extra := [name for name in given if name != "k"]:
        raise InputError(
            f"--model brings its own settings, so leave out --{extra[0].replace('_', '-')}."
        )
    return saved_network(saved, None if given.get("k") == "auto" else given.get("k"))


@click.command(cls=FileCommand)
@click.option("--steps", type=int, default=10, show_default=True, help="How far to look ahead.")
@click.option("--level", type=float, default=0.95, show_default=True, help="Of the intervals.")
@with_flags(MODEL, SAME_STEP, ESTIMATING, KNOWLEDGE)
@table_options
@reading_options
def forecast(
    steps: int,
    level: float,
    saved: Path | None,
    output_format: str,
    outputs: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Forecast every series from the end of a recording.

    A figure shows the first series, or those of --targets.
    """
    with collected_warnings() as warnings:
        recording = read_from(flags)
        network = _network(recording, saved, flags)
        model = model_of(network)
        table = model.forecast(steps, recording if saved else None, level=level)

    def draw(ax: Any) -> None:
        from sparsedig.output.figures.model import plot_forecast

        plot_forecast(table, network.settings.get("targets", []), ax)

    print_remarks((*(recording if saved else network).notes, *model.notes[1:]), warnings)
    emit_table(table, draw, output_format, outputs)


@click.command(cls=FileCommand)
@click.option(
    "--window",
    nargs=2,
    required=True,
    metavar="FIRST LAST",
    help="The incident's first and last time, or row numbers from 0 where there is no clock.",
)
@with_flags(MODEL, SAME_STEP, ESTIMATING, KNOWLEDGE)
@table_options
@reading_options
def surprise(
    window: tuple[str, str],
    saved: Path | None,
    output_format: str,
    outputs: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Rank the likely causes of an incident.

    A model is fitted to the rows before the window. The series that departs most from what its
    parents predict comes first, ahead of those that only followed it.
    """
    import numpy as np

    from sparsedig.recording.transforms import keep_rows
    from sparsedig.results.model.tables import window_rows

    with collected_warnings() as warnings:
        recording = read_from(flags)
        rows, inside = np.arange(len(recording.values)), window_rows(recording, *window)
        if not saved and inside[0] < MIN_EARLIER_ROWS:
            raise InputError(
                f"Only {inside[0]} rows come before the window, which is too few to fit a model. "
                "Give a file that starts earlier, or a fit of calm data in --model."
            )
        calm = recording if saved else keep_rows(recording, rows < inside[0])
        network = _network(calm, saved, flags)
        model = model_of(network)
        table = model.rank_causes(recording, *window)

    def draw(ax: Any) -> None:
        from sparsedig.output.figures.model import plot_surprise

        bits = model.surprise(recording)
        plot_surprise(bits.iloc[max(inside[0] - len(inside), 0) : inside[-1] + 1], ax)

    print_remarks((recording if saved else network).notes, warnings)
    closing = "While all is well, a series of numbers has about 0.7 bits."
    emit_table(table, draw, output_format, outputs, closing)
