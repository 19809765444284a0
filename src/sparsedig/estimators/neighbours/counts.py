"""Count each sample's neighbours in the maximum norm.

Every count that the estimate needs involves the history. So with the samples in the order of one
history column, a sample's neighbours all lie in a strip around it, which is scanned in blocks.
"""

import numpy as np

from sparsedig.jit import inlined, kernel

BLOCK = 64
# Distances this close are equal. Values on a grid then tie whatever their units.
ROUNDING = 1e-9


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


@kernel
def neighbour_counts(
    present: np.ndarray, history: np.ndarray, sources: np.ndarray, neighbours: int
) -> np.ndarray:
    """How many samples are closer to each than its k-th neighbour in the joint space, with itself.

    The arguments are `(columns, samples)`, in ascending order of `history[0]`. The result's rows
    count in all columns, the history, the history and present, and the history and sources. Where
    several samples tie with that neighbour, all but one of them count too.
    """
    key, count = history[0], history.shape[1]
    counts, nearest = np.empty((4, count), np.int64), np.empty(neighbours + 1)
    by_present, by_history, by_sources = np.empty(count), np.empty(count), np.empty(count)
    for sample in range(count):
        for slot in range(len(nearest)):
            nearest[slot] = np.inf
        low = high = sample
        while True:
            below = key[sample] - key[low - 1] if low > 0 else np.inf
            above = key[high] - key[sample] if high < count else np.inf
            if min(below, above) >= nearest[neighbours] + ROUNDING:
                break
            if below < above:
                start, stop = max(low - BLOCK, 0), low
                low = start
            else:
                start, stop = high, min(high + BLOCK, count)
                high = stop
            _distances(present, sample, start, by_present[start:stop])
            _distances(history, sample, start, by_history[start:stop])
            _distances(sources, sample, start, by_sources[start:stop])
            _keep_nearest(
                by_present[start:stop], by_history[start:stop], by_sources[start:stop], nearest
            )
        strip = by_present[low:high], by_history[low:high], by_sources[low:high]
        inside = _count(*strip, nearest[neighbours] - ROUNDING)
        touching = _count(*strip, nearest[neighbours] + ROUNDING)
        # A value is one sample's present and the next one's history, so two on a boundary is no
        # sign of a grid, unless both are on that of the joint space.
        tied = touching[0] > inside[0] + 1
        for space in range(1, 4):
            tied |= touching[space] > inside[space] + 2
        for space in range(4):
            counts[space, sample] = max(inside[space], tied * (touching[space] - 1))
    return counts
