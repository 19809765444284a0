"""`sparsedig simulate`, and what it shares with the other commands that make their own data."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsedig.cli.command import DESTINATION, FileCommand, check_separate
from sparsedig.cli.flags import Flags, with_flags
from sparsedig.errors import InputError, counted
from sparsedig.files import atomic_path

if TYPE_CHECKING:
    from sparsedig.simulate import Simulation

MODELS = (
    "consensus",
    "boolean",
    "var",
    "nonlinear",
    "logistic-maps",
    "lorenz96",
    "mixed",
    "spikes",
    "cortex",
)
SEED: Flags = {
    "--seed": {
        "type": click.IntRange(min=0),
        "default": 0,
        "metavar": "N",
        "help": "The same seed gives the same data (default 0).",
    }
}
# Each is the keyword of that name, in the generators that have it.
SETTINGS: Flags = {
    "--nodes": {"type": int, "help": "The number of series."},
    "--rows": {"type": int, "help": "Their length. Not for consensus, spikes or cortex."},
    "--rounds": {"type": int, "help": "consensus: the number of rounds, each a trial."},
    "--steps": {"type": int, "help": "consensus: the most moves in a round."},
    "--max-parents": {"type": int, "help": "boolean, var: the most parents of a node."},
    "--lag": {"type": int, "help": "var, nonlinear: the longest delay of a link."},
    "--noise": {
        "type": click.FloatRange(min=0),
        "metavar": "FLOAT",
        "help": "boolean: the chance of a flip. logistic-maps, lorenz96: the size of the noise.",
    },
    "--coupling": {
        "help": "nonlinear: square, absolute, cosine or product. logistic-maps: its strength."
    },
    "--seconds": {"type": float, "help": "spikes, cortex: the length of the recording."},
    "--neurons": {"type": int, "help": "cortex: the size of the network that the nodes are in."},
    "--regime": {"help": "cortex: asynchronous, oscillating or bursting."},
}


@click.command(cls=FileCommand)
@click.argument("model", type=click.Choice(MODELS), metavar="MODEL")
@click.option(
    "-o", "--output", required=True, type=DESTINATION, metavar="FILE", help="The .csv to write."
)
@click.option(
    "--truth",
    type=DESTINATION,
    metavar="FILE",
    help="The .csv for the true edges. For data.csv, the default is data_truth.csv.",
)
@with_flags(SETTINGS, SEED)
def simulate(model: str, output: Path, truth: Path | None, **flags: Any) -> None:
    """Write a simulated recording and its true edges.

    MODEL is consensus (the paper's game), boolean, var, nonlinear, logistic-maps, lorenz96, mixed,
    spikes or cortex. `sparsedig fit` reads the file with no flags. `sparsedig score` takes the
    edges.
    """
    import pandas as pd

    from sparsedig.output.formats import check_destination
    from sparsedig.output.terminal import print_line

    check_destination(output, ["csv"])
    if truth is None:
        truth = output.with_stem(f"{output.stem}_truth")
        protect_stranger(truth, b"source,target\n", "--truth")
        check_separate([], [(output, "-o"), (truth, "--truth")])
    check_destination(truth, ["csv"])
    simulation = _run(model, {name: value for name, value in flags.items() if value is not None})
    table, edges = simulation.table(), pd.DataFrame(simulation.edges, columns=["source", "target"])
    # Neither file is replaced until both are whole, so that data never lies beside another's truth.
    with atomic_path(truth) as truth_scratch:
        edges.to_csv(truth_scratch, index=False, lineterminator="\n")
        with atomic_path(output) as scratch:
            table.to_csv(scratch, index=False, lineterminator="\n")
    nodes = counted(len(simulation.parents), "node")
    print_line(f"Wrote {output}: {nodes}, {counted(len(table), 'row')}.", stderr=True)
    print_line(f"Wrote {truth}: {counted(len(edges), 'true edge')}.", stderr=True)


def protect_stranger(path: Path, mark: bytes, flag: str) -> None:
    """Let a default file name replace only an earlier run's file, which has `mark` near its top."""
    try:
        with path.open("rb") as file:
            if mark in file.read(1000):
                return
    except FileNotFoundError:
        return
    except OSError:
        pass  # What cannot be read is not known to be ours.
    raise InputError(f"{path} exists, and this command did not write it. Name a file with {flag}.")


def _run(model: str, settings: dict[str, Any]) -> "Simulation":
    import numpy as np

    import sparsedig.simulate

    generator = getattr(sparsedig.simulate, model.replace("-", "_"))
    keywords = inspect.signature(generator).parameters
    taken = [flag for flag in (*SETTINGS, *SEED) if flag[2:].replace("-", "_") in keywords]
    for name, value in settings.items():
        flag = f"--{name.replace('_', '-')}"
        if name not in keywords:
            raise InputError(f"{flag} does not apply to {model}, which takes {', '.join(taken)}.")
        # A coupling is a name in one model and a number in another.
        if isinstance(keywords[name].default, float):
            try:
                settings[name] = float(value)
            except ValueError:
                raise InputError(f"{flag} must be a number for {model}, not {value!r}.") from None
    with np.errstate(all="ignore"):
        simulation = generator(**settings)
    if not np.isfinite(simulation.recording.values).all():
        raise InputError("The simulated values are not finite. Lower the noise or the coupling.")
    return simulation
