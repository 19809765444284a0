"""Count each sample's neighbours in the maximum norm.

The samples lie in slabs of one column, each in the order of a second. A sample's neighbours are
then all in a box: a few slabs, and a short stretch of each.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import inlined, kernel

BLOCK = 64
# Distances this close are equal. Values on a grid then tie whatever their units.
ROUNDING = 1e-9
# A box is first tried at this many times the last sample's radius, and grows by as much.
GUESS, MIN_GROWTH = 1.4, 0.01


class Slabs(NamedTuple):
    """Samples as `(columns, samples)`, in slabs of `size` by `history[0]`."""

    present: np.ndarray
    history: np.ndarray
    sources: np.ndarray
    second: np.ndarray  # one of those columns, which ascends within each slab
    size: int
    lowest: np.ndarray  # of `history[0]` in each slab
    highest: np.ndarray


@inlined
def _first_from(values: np.ndarray, start: int, stop: int, least: float) -> int:
    """The first place, in an ascending stretch, whose value is not below `least`."""
    count = stop - start
    while count > 1:
        half = count >> 1
        start, count = start + half * (values[np.uint64(start + half - 1)] < least), count - half
    return start + (count > 0 and values[start] < least)


@inlined
def _distances(columns: np.ndarray, sample: int, start: int, out: np.ndarray) -> None:
    for place in range(len(out)):
        out[place] = 0.0
    for column in range(len(columns)):
        centre, values = columns[column, sample], columns[column][start:]
        for place in range(len(out)):
            out[place] = max(out[place], abs(values[place] - centre))


@inlined
def _keep_nearest(
    by_present: np.ndarray, by_history: np.ndarray, by_sources: np.ndarray, nearest: np.ndarray
) -> None:
    """Merge a block into the ascending list of the least distances in the joint space."""
    last = len(nearest) - 1
    radius, closer = nearest[last], 0
    for place in range(len(by_history)):
        closer += (
            (by_present[place] < radius)
            & (by_history[place] < radius)
            & (by_sources[place] < radius)
        )
    if closer == 0:
        return
    for place in range(len(by_history)):
        distance = max(by_present[place], by_history[place], by_sources[place])
        if distance < nearest[last]:
            slot = last
            while slot > 0 and nearest[slot - 1] > distance:
                nearest[slot] = nearest[slot - 1]
                slot -= 1
            nearest[slot] = distance


@inlined
def _count(
    by_present: np.ndarray, by_history: np.ndarray, by_sources: np.ndarray, radius: float
) -> tuple[int, int, int, int]:
    joint = alone = with_present = with_sources = 0
    for place in range(len(by_history)):
        near = by_history[place] < radius
        now, source = near & (by_present[place] < radius), near & (by_sources[place] < radius)
        joint += now & source
        alone += near
        with_present += now
        with_sources += source
    return joint, alone, with_present, with_sources


@inlined
def _gather(slabs: Slabs, sample: int, reach: float, distances: np.ndarray) -> int:
    """Fill in the three distances of the samples in a box, and return how many it holds."""
    first, second, used = slabs.history[0, sample], slabs.second[sample], 0
    slab = _first_from(slabs.highest, np.int64(0), len(slabs.highest), first - reach)
    while slab < len(slabs.lowest) and slabs.lowest[slab] <= first + reach:
        end = min((slab + 1) * slabs.size, len(slabs.second))
        start = _first_from(slabs.second, slab * slabs.size, end, second - reach)
        count = _first_from(slabs.second, start, end, second + reach) - start
        _distances(slabs.present, sample, start, distances[0][used : used + count])
        _distances(slabs.history, sample, start, distances[1][used : used + count])
        _distances(slabs.sources, sample, start, distances[2][used : used + count])
        slab, used = slab + 1, used + count
    return used


@kernel
def neighbour_counts(slabs: Slabs, neighbours: int, radii: np.ndarray) -> np.ndarray:
    """How many samples lie within each one's radius, itself included, as `(2, 4, samples)`.

    The radius is the distance to the k-th neighbour in the joint space. It is filled in where
    `radii` has NaN. The first counts leave out the boundary, and the others take it in. The four
    spaces are all columns, the history, the history and present, and the history and sources. A
    count is complete only for a space that has the slabs' second column.
    """
    count, radius = len(radii), 0.1
    counts, nearest = np.empty((2, 4, count), np.int64), np.empty(neighbours + 1)
    distances = np.empty((3, count))
    by_present, by_history, by_sources = distances[0], distances[1], distances[2]
    for sample in range(count):
        known = not np.isnan(radii[sample])
        reach = (radii[sample] if known else GUESS * radius) + 3 * ROUNDING
        while True:
            used = _gather(slabs, sample, reach, distances)
            if known:
                break
            for slot in range(len(nearest)):
                nearest[slot] = reach
            for start in range(0, used, BLOCK):
                block = slice(start, min(start + BLOCK, used))
                _keep_nearest(by_present[block], by_history[block], by_sources[block], nearest)
            radii[sample] = nearest[neighbours]
            if radii[sample] + 2 * ROUNDING < reach or reach == np.inf:
                break
            reach = GUESS * reach + MIN_GROWTH
        radius, box = radii[sample], (by_present[:used], by_history[:used], by_sources[:used])
        for side in range(2):
            found = _count(*box, radius + (2 * side - 1) * ROUNDING)
            for space in range(4):
                counts[side, space, sample] = found[space]
    return counts
