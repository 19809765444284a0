"""Adjust the p-values of single pairs for having tested them all."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsedig.estimators.tests import Evidence
from sparsedig.search import Choices

# The rest of the error rate is left for the choice of lags, nuisance terms and estimator.
SHARE_OF_PAIRS = 0.75
CERTAIN = 0.01  # times alpha


def searched_pairs(choices: list[Choices]) -> float:
    """How many tests the search counts as."""
    return max(sum(len(each.candidates) for each in choices if each.most), 1) / SHARE_OF_PAIRS


class Adjustment:
    """Turns one pair's p-value into the error rate at which it would be accepted among all pairs.

    This is Benjamini and Hochberg's rule, except that edges beyond doubt earn the others no
    leniency. So when every true edge is clear, or there is none, the chance of any false edge is
    `alpha`. When many are borderline, it is the expected share of false edges that is `alpha`.
    """

    def __init__(self, pairs: float, log_p: Iterable[float], alpha: float) -> None:
        self.pairs, self.alpha = pairs, alpha
        scaled = np.sort(np.exp(np.fromiter(log_p, float))) * self.pairs
        doubtful = scaled[scaled > CERTAIN * alpha]
        rates = np.minimum.accumulate((doubtful / np.arange(1, len(doubtful) + 1))[::-1])[::-1]
        # The largest log p-value that is accepted. The margin is for rounding.
        self.level = math.log(alpha * max(int((rates <= alpha).sum()), 1) / pairs) - 1e-12
        self._doubtful, self._rates = doubtful.tolist(), [*rates.tolist(), 1.0]

    def p_value(self, log_p: float) -> float:
        scaled = max(math.exp(log_p), 1e-300) * self.pairs
        rank = bisect_left(self._doubtful, scaled * (1 - 1e-9))
        return min(scaled / (rank + 1), self._rates[rank], 1.0)

    def columns(self, evidence: Evidence) -> dict[str, list[Any]]:
        p_values = [self.p_value(each) for each in evidence.log_p]
        significant = [each <= self.alpha for each in p_values]
        return {"p_value": p_values, "significant": significant, **evidence.columns}


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, which bound the chance of any false edge under any dependence.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
