"""An edge between series that move together within a step must show which of them leads.

Sensors that mix their sources, and hidden causes that reach series at once, make each series
predict the others. But they do so just as well with time reversed, and a link does not. This is
time-reversed Granger causality (Haufe, Nikulin, Müller and Nolte, 2013).
"""

import math

import numpy as np
from scipy.special import chdtri

from sparsedig.design.design import Parents
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import thinned
from sparsedig.estimators import robust
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.tails import chi_square_log_p

# The test halves the evidence for a true link. So it is spared unless the source's present, as a
# negative control, is correlated with what the model leaves of the target, at this level.
SAME_STEP = 0.01
# So many rows are read that the weakest parent has a chi-square of about this in them.
PLAIN, MIN_ROWS = 200.0, 1000


def reversal_log_p(fits: Fits, target: int, parents: Parents, log_p: np.ndarray) -> np.ndarray:
    """For each parent, the log p-value of its lead over the target, or −∞ if that is spared.

    `log_p` is the evidence so far. A parent is spared unless the same step tells at least a quarter
    as much as that, and a straight line half as much: the test sees only lines. It cannot see a
    link that acts alike in both directions either, since that is its own mirror image.
    """
    design = fits.design
    rows, result = len(design.rows), np.full(len(parents), -np.inf)
    share = min(max(PLAIN / max(-2 * log_p.max(), 1), MIN_ROWS / rows), 1)
    places, claimed = thinned(np.arange(rows), share * rows), -2 * log_p
    left = robust.winsorised(fits.residuals(target, parents, places))
    products = left * robust.winsorised(
        np.array([fits.residuals(each, (), places) for each in parents])
    )
    same_step = products.sum(axis=1) ** 2 * reciprocal(np.vecdot(products, products))
    doubted = same_step > np.maximum(chdtri(1, SAME_STEP), share * claimed / 4)
    # Within a mix, the shares that two series have of different sources can cancel.
    reversal = design.reversal
    if claimed.min() < PLAIN and reversal.is_correlated and reversal.is_reversible:
        doubted[:] = True
    if not doubted.any():
        return result
    mixes, linear, leads = reversal.leads(target, parents)
    for place in np.flatnonzero(doubted & (linear > claimed / 2)):
        opposite = reversal.along(parents[place], target, mixes[place])
        if opposite < max(chdtri(1, SAME_STEP), claimed[place] / 4):
            result[place] = chi_square_log_p(leads[place], design.lag)
    # As in Fisher's protected test: once some series is known to lead, each pair is judged alone.
    if np.isfinite(result).any() and not reversal.is_reversible:
        result -= math.log(math.perm(design.nodes, 2))
    return result
