"""The largest input that is read. Sizes are checked before memory is spent on them."""

import os
from collections.abc import Sequence
from functools import cache
from math import prod

from sparsedig.errors import InputError
from sparsedig.readers.options import option

MOST_NODES = 50_000
MOST_ROWS = 100_000_000
MOST_CELLS = 4_000_000_000
LONGEST_LINE = 40 * MOST_NODES
# Parsing holds a table twice over, and the fit needs room of its own.
MEMORY_SHARE = 1 / 3


@cache
def memory() -> float:
    """The machine's memory in bytes, where the system tells."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check_size(rows: int, nodes: int, cell_bytes: int = 0) -> None:
    """Refuse a table past the limits. `cell_bytes` is 0 for one that is in memory already."""
    if nodes > MOST_NODES:
        raise InputError(
            f"The data has {nodes:,} columns, and the limit is {MOST_NODES:,} nodes. "
            f"If each series is a row, pass {option('transpose', True)}."
        )
    if rows > MOST_ROWS:
        raise InputError(f"The data has {rows:,} rows or more, and the limit is {MOST_ROWS:,}.")
    check_shape((rows, nodes), cell_bytes)


def check_shape(shape: Sequence[int], cell_bytes: int) -> None:
    """Refuse an array that a file's header announces, whichever of its axes is time."""
    cells = prod(map(int, shape))
    if cells > MOST_CELLS:
        raise InputError(f"The data has {cells:,} cells or more, and the limit is {MOST_CELLS:,}.")
    if cells * cell_bytes > MEMORY_SHARE * memory():
        raise InputError(
            f"The data would take {cells * cell_bytes / 1e9:.1f} GB or more, and the limit is a "
            f"third of this machine's {memory() / 1e9:.1f} GB. Save fewer rows or columns."
        )
