"""Where planes and jobs lie in the device's memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sparsedig.estimators.counting.tables import Sources

WORD = 64  # rows in a packed word
GROUP = 32  # planes in a word of the row-by-row matrix
BRAID = 4  # groups whose planes alternate, so that neighbouring threads store side by side
BAND = GROUP * BRAID
FULL_PLANE, EMPTY_PLANE = 0, 1  # they have every row and none, and precede the sources' planes
MAX_SEGMENTS = 4096  # a block keeps a counter for each
MAX_JOBS = 32_768  # in one launch

# The columns of a job. The prefix's sources follow them.
SYMBOL, EXTENT, LATER, WHOLE, WIDTH, PREFIX = range(6)
ALL_ROWS = 0  # as a job's symbol: the most common one is never counted by itself


class Batch(NamedTuple):
    """Jobs that are launched together: `parts` for each prefix, then those of all rows."""

    prefixes: int
    stride: int  # the planes that each job has room for
    jobs: np.ndarray


def first_planes(states: np.ndarray) -> np.ndarray:
    """Each source's first plane. The last source comes first.

    The sources after any given one then fill the planes up to its first.
    """
    return EMPTY_PLANE + 1 + np.cumsum(states[::-1] - 1)[::-1] - (states - 1)


def plane_matrix(sources: Sources) -> np.ndarray:
    """The planes of each row as `(rows + 1, groups)`. The last row is empty, for padding."""
    first, rows = first_planes(sources.states), sources.symbols.shape[1]
    bands = -(-(first[0] + sources.states[0] - 1) // BAND)
    matrix = np.zeros((bands * BRAID, rows + 1), np.uint32)
    matrix[FULL_PLANE, :rows] = 1
    for source, symbols in enumerate(sources.symbols):
        for symbol in range(1, sources.states[source]):
            band, place = divmod(int(first[source]) + symbol - 1, BAND)
            bit, group = divmod(place, BRAID)
            matrix[band * BRAID + group, :rows] |= (symbols == symbol) * np.uint32(1 << bit)
    return np.ascontiguousarray(matrix.T)


def prefix_places(candidates: int, slots: int, leading: int) -> np.ndarray:
    """The places of all but the last two parents of a branch's sets, in ascending order.

    >>> prefix_places(5, 4, 1).tolist()
    [[0, 1], [0, 2]]
    """
    places, last = np.empty((1, 0), np.int64), np.full(1, -1)
    for slot in range(slots - 2):
        stop = candidates - slots + slot + 1
        choices = (stop if slot else min(stop, leading)) - 1 - last
        last = np.arange(choices.sum()) - np.repeat(choices.cumsum() - choices - last - 1, choices)
        places = np.column_stack([np.repeat(places, choices, axis=0), last])
    return places


def job_bytes(stride: int, segments: int, rows: int, count_bytes: int) -> int:
    """The scratch memory of one job: its rows, bits, counts and segment starts."""
    words = word_room(segments, rows)
    return words * (4 * WORD + 8 * stride) + segments * (stride**2 * count_bytes + 4) + 4


def word_room(segments: int, rows: int) -> int:
    return rows // WORD + segments


def stride_for(extent: int) -> int:
    return -(-extent // BAND) * BAND


def batches(prefixes: np.ndarray, parts: int, room: Callable[[int], int]) -> Iterator[Batch]:
    """Share out prefixes, given as rows of jobs, with `room(stride)` jobs to a batch."""
    stems = prefixes[:, PREFIX:-1]
    new_stem = np.r_[True, (stems[1:] != stems[:-1]).any(axis=1)]
    jobs_so_far = np.cumsum(new_stem + parts)
    widest = np.maximum.accumulate(prefixes[::-1, EXTENT])[::-1]
    start = 0
    while start < len(prefixes):
        stride = stride_for(int(widest[start]))
        most = jobs_so_far[start] - parts - 1 + min(room(stride), MAX_JOBS)
        stop = int(np.searchsorted(jobs_so_far, most, side="right"))
        # Prefixes with one stem share a job of all rows. The first of them reaches furthest.
        opens = np.r_[True, new_stem[start + 1 : stop]]
        own = prefixes[start:stop].copy()
        own[:, WHOLE] = len(own) * parts + opens.cumsum() - 1
        jobs = np.concatenate([np.repeat(own, parts, axis=0), own[opens]])
        jobs[: len(own) * parts, SYMBOL] = np.tile(np.arange(1, parts + 1), len(own))
        yield Batch(len(own), stride, jobs)
        start = stop
