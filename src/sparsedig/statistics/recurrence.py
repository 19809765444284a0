"""An edge has to recur: it cannot rest on one episode, or on one trial of many."""

import numpy as np
from scipy.special import chdtri

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import block_starts
from sparsedig.estimators.robust import jackknife_statistics
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.estimators.tests import Scores

# The test by blocks costs power, so it is spared where the blocks agree, at this level, and where
# the information is spread over at least this many of them in effect.
HETEROGENEITY, MIN_EFFECTIVE_BLOCKS = 0.01, 4


def recurrence_log_p(scores: Scores, search_costs: np.ndarray | float = 0.0) -> np.ndarray:
    """For each parent, the log p-value with blocks of time as the units, or −∞ if that is spared.

    Agreement is judged by Cochran's Q. The test is the cluster jackknife.
    """
    products, information, *_ = scores
    starts = block_starts(products.shape[1])
    sums, sizes = (np.add.reduceat(each, starts, axis=1) for each in (products, information))
    scale = reciprocal(sizes.sum(axis=1, keepdims=True))
    slopes, shares = sums.sum(axis=1, keepdims=True) * scale, sizes * scale
    by_row, by_block = products - slopes * information, sums - slopes * sizes
    effective = reciprocal(np.vecdot(shares, shares))
    spread = np.vecdot(by_block, by_block) * reciprocal(np.vecdot(by_row, by_row))
    agree = spread * effective < chdtri(np.maximum(effective - 1, 1), HETEROGENEITY)
    spared = agree & (effective >= min(MIN_EFFECTIVE_BLOCKS, len(starts) / 5))
    if spared.all():
        return np.full(len(sums), -np.inf)
    statistics = jackknife_statistics(sums, sizes)
    log_p = np.array([chi_square_log_p(each, 1) for each in statistics]) + search_costs
    return np.where(spared, -np.inf, np.minimum(log_p, 0.0))
