"""An edge between series that move together within a step must show which of them leads.

Sensors that mix their sources, and hidden causes that reach series at once, make each series
predict the others. But they do so just as well with time reversed, and a link does not. This is
time-reversed Granger causality (Haufe, Nikulin, Müller and Nolte, 2013).
"""

import numpy as np
from scipy.special import chdtri

from sparsedig.design.design import Design, Parents
from sparsedig.design.least_squares import Regressors, centred, reciprocal
from sparsedig.design.rows import thinned
from sparsedig.estimators import robust
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.statistics.recurrence import block_starts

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
    if not doubted.any():
        return result
    forward = _columns(design, target, parents)
    model = Regressors(forward[1:])
    mixes = (model.precision @ (model.columns @ forward[0]))[: len(parents) * design.lag]
    mixes = mixes.reshape(len(parents), design.lag)
    ahead = _slopes(forward, mixes)
    lead = ahead - _slopes(_columns(design, target, parents, reverse=True), mixes)
    for place in np.flatnonzero(doubted & (_chi_squares(ahead) > claimed / 2)):
        opposite = _slopes(_columns(design, parents[place], (target,)), mixes[[place]])
        if _chi_squares(opposite).item() < max(chdtri(1, SAME_STEP), claimed[place] / 4):
            result[place] = chi_square_log_p(_chi_squares(lead)[place], design.lag)
    return result


def _columns(design: Design, target: int, parents: Parents, reverse: bool = False) -> np.ndarray:
    """The target's present, its parents' terms and its given terms, as `(columns, rows)`."""
    terms = [(target, 0), *design.parent_terms(parents), *design.given_terms(target)]
    if reverse:
        terms = [(node, design.depth - lag) for node, lag in terms]
    return centred(design.samples(terms)).T * design.root_weights


def _slopes(columns: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """For a mix of each parent's lags: its slope, and each block of time's part in its error."""
    lags = columns[1 : 1 + mixes.size].reshape(*mixes.shape, -1)
    model = Regressors(np.vstack([np.einsum("pl,plr->pr", mixes, lags), columns[1 + mixes.size :]]))
    weights = model.precision[: len(mixes)] @ model.columns
    errors = weights * model.residuals(columns[:1].T).T
    by_block = np.add.reduceat(errors, block_starts(columns.shape[1]), axis=1)
    return np.column_stack([weights @ columns[0], by_block])


def _chi_squares(slopes: np.ndarray) -> np.ndarray:
    """Of the slopes that are positive."""
    return np.maximum(slopes[:, 0], 0) ** 2 * reciprocal(np.vecdot(slopes[:, 1:], slopes[:, 1:]))
