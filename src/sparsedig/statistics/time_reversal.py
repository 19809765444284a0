"""An edge between series that move together within a step must show which of them leads.

Sensors that mix their sources, and hidden causes that reach series at once, make each series
predict the others. But they do so just as well with time reversed, and a link does not. This is
time-reversed Granger causality (Haufe, Nikulin, Müller and Nolte, 2013).
"""

import math

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.tails import chi_square_log_p

# The test halves the evidence for a true link. So it is spared unless the source's present, as a
# negative control, is correlated with the target's by this chi-square: one pair in 100 by chance.
CLEAR = 6.63


def reversal_log_p(design: Design, target: int, parents: Parents, log_p: np.ndarray) -> np.ndarray:
    """For each parent, the log p-value of its lead over the target, or −∞ if that is spared.

    `log_p` is the evidence so far. A parent is spared unless the same step tells at least half
    as much as that, and a straight line too: the test sees only lines. It cannot see a
    link that acts alike in both directions either, since that is its own mirror image. So such a
    link is spared too, unless the recording as a whole is confounded.
    """
    reversal, claimed, result = design.reversal, -2 * log_p, np.full(len(parents), -np.inf)
    correlations, rows = reversal.same_step(target, parents)
    doubted = correlations**2 > np.maximum(CLEAR / rows, claimed / 2 / len(design.rows))
    # Within a mix, the shares that two series have of different sources can cancel.
    if reversal.is_correlated and reversal.is_reversible:
        doubted[:] = True
    if not doubted.any():
        return result
    mixes, linear, leads = reversal.leads(target, parents)
    for place in np.flatnonzero(doubted & (linear > claimed / 2)):
        opposite = reversal.mirrored(target, parents[place], mixes[place])
        if opposite < max(CLEAR, claimed[place] / 4) or reversal.is_confounded:
            result[place] = chi_square_log_p(leads[place], len(mixes[place]))
            result[place] += design.delays.search_cost(parents[place], target)
    # As in Fisher's protected test: once some series is known to lead, each pair is judged alone.
    if np.isfinite(result).any() and not reversal.is_reversible:
        result -= math.log(math.perm(design.nodes, 2))
    return np.minimum(result, 0.0)
