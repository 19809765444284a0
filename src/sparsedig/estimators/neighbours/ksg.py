"""The KSG estimate of conditional information."""

import math

import numpy as np
from scipy.special import digamma

# A slab is this share of a typical neighbourhood wide, and holds no fewer samples than this.
SLAB_SHARE, MIN_SLAB = 0.7, 256
TWO_PASSES_FROM = 5000  # rows


def ksg(*blocks: np.ndarray, neighbours: int) -> float:
    """I(sources; present | history) in bits, for blocks `present, history, sources` as they are."""
    inside, touching = _counts(*blocks, neighbours=neighbours)
    # Where several samples tie with the k-th neighbour, all but one of them count too. A value is
    # one sample's present and the next one's history, so two on a boundary is no sign of a grid,
    # unless both are on that of the joint space.
    tied = (touching > inside + np.array([[1], [2], [2], [2]])).any(axis=0)
    counts = np.maximum(inside, tied * (touching - 1))
    terms = digamma(np.arange(1, counts.max() + 1)).take(counts - 1)
    return float((terms[0] - terms[2] + (terms[1] - terms[3])).mean()) / math.log(2)


def _counts(*blocks: np.ndarray, neighbours: int) -> np.ndarray:
    """All of `neighbour_counts`, with the samples in the order of the first history column."""
    from sparsedig.estimators.neighbours.counts import ROUNDING, Slabs, neighbour_counts

    present, history, sources = blocks
    rows, history = len(present), history if history.shape[1] else np.zeros((len(present), 1))
    by_key = np.argsort(history[:, 0])
    present, history, sources = (
        each.T.take(by_key, axis=1) for each in (present, history, sources)
    )
    key, columns = history[0], len(present) + len(history) + len(sources)
    size = max(int(SLAB_SHARE * rows * (neighbours / rows) ** (1 / columns)), MIN_SLAB)
    starts, radii = np.arange(0, rows, size), np.full(rows, np.nan)
    bounds = key[starts], key[np.minimum(starts + size, rows) - 1]

    def counts_along(second: np.ndarray) -> np.ndarray:
        order = np.concatenate([np.argsort(second[at : at + size]) + at for at in starts])
        now, past, causes, second = (
            each.take(order, axis=-1) for each in (present, history, sources, second)
        )
        slabs = Slabs(now, past, causes, second, size, *bounds)
        found = neighbour_counts(slabs, neighbours, own := radii[order])
        radii[order], places = own, np.empty_like(order)
        places[order] = np.arange(rows)
        return found.take(places, axis=-1)

    if len(history) > 1 or rows < TWO_PASSES_FROM:
        return counts_along(history[-1])
    # No second column is in all the spaces, so each takes its own. The history alone is a line.
    counts = counts_along(present[0])
    counts[:, 3] = counts_along(sources[0])[:, 3]
    for side, reach in enumerate((radii - ROUNDING, radii + ROUNDING)):
        within = np.searchsorted(key, key + reach) - np.searchsorted(key, key - reach, "right")
        counts[side, 1] = np.maximum(within, 0)
    return counts
