"""The best cuts of a run of blocks, and each segment's best parents: an exact optimum of both."""

from typing import NamedTuple

import numpy as np

FLOOR = 1e-9


class BlockSums(NamedTuple):
    """One target's products in each block, as `(blocks, columns, columns)`, in units of deviance.

    The first `kept` columns are always parents, the next `free` may be, and the rest are targets.
    """

    products: np.ndarray
    kept: int
    free: int


def segment_values(sums: BlockSums, price: float) -> np.ndarray:
    """`[start, stop]`: the most that any parents gain in those blocks, less a price for each."""
    blocks = len(sums.products)
    totals = np.concatenate([np.zeros_like(sums.products[:1]), sums.products.cumsum(axis=0)])
    totals, (starts, stops) = totals.transpose(1, 2, 0), np.triu_indices(blocks + 1, 1)
    products, gained = totals[..., stops] - totals[..., starts], 0.0
    for left in range(sums.kept + sums.free, sums.free, -1):
        gain, products = _swept(products, left)
        gained += gain - price
    values = np.zeros((blocks + 1, blocks + 1))
    values[starts, stops] = gained + _best_subset(products, sums.free, price)
    return values


def _swept(products: np.ndarray, sources: int) -> tuple[np.ndarray, np.ndarray]:
    """What the first of some sources gains, and the products of the other columns given it."""
    factors = products[0, 1:] / (np.abs(products[0, 0]) + FLOOR)
    gain = (factors[sources - 1 :] * products[0, sources:]).sum(axis=0)
    return gain, products[1:, 1:] - factors[:, None] * products[0, 1:]


def _best_subset(products: np.ndarray, sources: int, price: float) -> np.ndarray | float:
    if not sources:
        return 0.0
    gain, given = _swept(products, sources)
    return np.maximum(
        _best_subset(products[1:, 1:], sources - 1, price),
        gain - price + _best_subset(given, sources - 1, price),
    )


def best_cuts(values: np.ndarray, price: float, shortest: int) -> list[int]:
    """The cuts that maximise the segments' values less a price for each cut.

    This is optimal partitioning, by dynamic programming. No segment is under `shortest` blocks.

    >>> best_cuts(np.array([[0, 1, 5, 6], [0, 0, 1, 2], [0, 0, 0, 4], [0, 0, 0, 0]]), 1.0, 1)
    [2]
    """
    best, before = np.full(len(values), -np.inf), np.zeros(len(values), np.int64)
    best[0] = 0.0
    for stop in range(shortest, len(values)):
        totals = (best + values[:, stop])[: stop - shortest + 1] - price
        before[stop], best[stop] = totals.argmax(), totals.max()
    cuts = [before.item(-1)]
    while cuts[-1]:
        cuts.append(before.item(cuts[-1]))
    return cuts[-2::-1]
