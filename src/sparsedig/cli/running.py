"""Flags for how a search runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from sparsedig.cli.command import DESTINATION
from sparsedig.cli.flags import Flags
from sparsedig.errors import import_extra

RUNNING: Flags = {
    "--time-limit": {
        "type": float,
        "metavar": "SECONDS",
        "help": "Return the best graph so far after this long, as Ctrl-C does.",
    },
    "--checkpoint": {
        "type": DESTINATION,
        "metavar": "FILE",
        "help": "Keep finished work in this file, and resume from it if it exists.",
    },
    "--scheduler": {"metavar": "ADDRESS", "help": "Spread the work over this Dask cluster."},
    "--device": {
        "type": click.Choice(["cpu", "cuda"]),
        "help": "Where the discrete estimator's exhaustive search runs (default cpu).",
    },
}


@contextmanager
def running(flags: dict[str, Any]) -> Iterator[None]:
    """Turn flags into the options they stand for, for the length of a command."""
    if (address := flags.pop("scheduler", None)) is None:
        yield
        return
    import_extra("distributed", "dask")
    from sparsedig.execution.cluster import connect

    with connect(address) as flags["client"]:
        yield
