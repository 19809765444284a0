"""Flags for how a search runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sparsedig.cli.flags import Flags

RUNNING: Flags = {
    "--time-limit": {
        "type": float,
        "metavar": "SECONDS",
        "help": "Return the best graph so far after this long, as Ctrl-C does.",
    },
}


@contextmanager
def running(flags: dict[str, Any]) -> Iterator[None]:
    """Turn flags into the options they stand for, for the length of a command."""
    yield
