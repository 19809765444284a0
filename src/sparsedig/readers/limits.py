"""Guards around a file's parser: sizes are checked before memory is spent on them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import prod
from typing import Any

import numpy as np

from sparsedig.errors import InputError
from sparsedig.keywords import option

MAX_NODES = 50_000
MAX_ROWS = 100_000_000
MAX_CELLS = 4_000_000_000
MAX_LINE_LENGTH = 40 * MAX_NODES
# Parsing holds a table twice over, and the fit needs room of its own.
MEMORY_SHARE = 1 / 3
NOT_READ = (
    "files of its kind are not read. Save it as delimited text, xlsx, Parquet, npy, npz or mat, or "
    "load it in Python and pass the array or frame."
)


@contextmanager
def parsing(errors: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    """Wrap a library's reading of a file. Few parsers' errors share a base class.

    Around any logic of ours, name the `errors`, so that its bugs show as bugs.
    """
    try:
        yield
    except InputError:
        raise
    except errors as error:
        reason = str(error).strip() or type(error).__name__
        raise InputError(f"The file could not be read, and may be damaged: {reason}") from error


@cache
def memory() -> float:
    """The machine's memory in bytes, where the system tells."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check_size(rows: int, nodes: int, cell_bytes: int = 0, any_width: bool = False) -> None:
    """Refuse a table past the limits. `cell_bytes` is 0 for one that is in memory already.

    `any_width` is for a table whose columns are yet to be chosen, or turned into rows.
    """
    if nodes > MAX_NODES and not any_width:
        raise InputError(
            f"The data has {nodes:,} series, and the limit is {MAX_NODES:,} nodes. Choose some "
            f"with {option('columns')}. If they are time steps, set {option('transpose')}."
        )
    if rows > MAX_ROWS:
        raise InputError(f"The data has {rows:,} rows or more, and the limit is {MAX_ROWS:,}.")
    check_shape((rows, nodes), cell_bytes)


def check_shape(shape: Sequence[int], cell_bytes: float) -> None:
    """Refuse an array that a file's header announces, whichever of its axes is time."""
    cells = prod(map(int, shape))
    if cells > MAX_CELLS:
        raise InputError(f"The data has {cells:,} cells or more, and the limit is {MAX_CELLS:,}.")
    if cells * cell_bytes > MEMORY_SHARE * memory():
        raise InputError(
            f"The data would take {cells * cell_bytes / 1e9:.1f} GB or more, and the limit is a "
            f"third of this machine's {memory() / 1e9:.1f} GB. Save fewer rows or columns."
        )


def check_hdf5(node: Any) -> None:
    """Refuse an HDF5 dataset or group that states more bytes than there is room for."""
    parts = [node]
    if hasattr(node, "visititems"):
        node.visititems(lambda _, part: parts.append(part))
    sizes = [(prod(part.shape), part.dtype) for part in parts if getattr(part, "shape", None)]
    cells, size = sum(n for n, _ in sizes), sum(n * dtype.itemsize for n, dtype in sizes)
    check_shape([cells], size / (cells or 1))


def npy_shape(file: Any) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type that an npy file, on disk or in an archive, states."""
    with parsing(), file.open("rb") as stream:
        if np.lib.format.read_magic(stream) == (1, 0):
            return np.lib.format.read_array_header_1_0(stream)[::2]
        return np.lib.format.read_array_header_2_0(stream)[::2]


def load_npy(file: Any) -> np.ndarray:
    """Load an array of plain values, after checking its size."""
    shape, dtype = npy_shape(file)
    if dtype.hasobject:
        raise InputError(
            "The array holds pickled Python objects, which could run code and are never loaded. "
            "Save plain numbers, with one file for each trial if their lengths differ."
        )
    check_shape(shape, dtype.itemsize)
    with parsing(), file.open("rb") as stream:
        return np.lib.format.read_array(stream, allow_pickle=False)
