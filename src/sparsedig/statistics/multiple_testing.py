"""Adjust the p-values of single pairs for having tested them all."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import log_expit

from sparsedig.estimators.tests import Evidence
from sparsedig.search import Choices

# An edge is credible if its chance of being false is at most this many times `alpha`. At 5%, that
# is the local false-discovery rate of 0.2 which Efron advises.
CREDIBLE = 4.0
# Of Bonferroni's error rate. The rest is left for the choice of lags, nuisance terms and estimator.
SHARE_OF_PAIRS = 0.75


def searched_pairs(choices: list[Choices]) -> int:
    """How many tests the search counts as."""
    return max(sum(len(each.candidates) for each in choices if each.most), 1)


class Adjustment:
    """Turns one pair's p-value into the false-discovery rate at which it would be accepted.

    This is Benjamini and Hochberg's adaptive procedure (2000): of the p-values in rising order,
    accept up to the last one with `p ≤ alpha × rank / absent`. Among clear edges that would let in
    noise until its share is `alpha`, so an edge whose own odds do not make it credible must pass
    Bonferroni's rule instead.

    Args:
        log_p: Those of the graph's edges. All other pairs count as if their p-value were 1.
        absent: How many of the pairs are thought to be no edges. By default, all.
    """

    def __init__(
        self, pairs: float, log_p: Iterable[float], alpha: float, absent: float = math.inf
    ) -> None:
        self.pairs, self.alpha, self._absent = pairs, alpha, min(absent, pairs)
        scaled = np.sort(np.exp(np.fromiter(log_p, float))) * self._absent
        rates = np.minimum.accumulate((scaled / np.arange(1, len(scaled) + 1))[::-1])[::-1]
        self._scaled, self._log_rates = (
            scaled.tolist(),
            [*np.log(rates + 1e-300).tolist(), math.inf],
        )

    def log_p_values(self, evidence: Evidence, odds: Iterable[float]) -> list[float]:
        """For each parent, with its log odds: the log of the lowest `alpha` at which it passes.

        A credible edge need not pay for the search among sets, since its odds have done so.
        """
        found = []
        for log_p, plain, own in zip(evidence.log_p, evidence.plain, odds, strict=True):
            rank = bisect_left(self._scaled, math.exp(plain) * self._absent * (1 - 1e-9))
            by_rank = min(plain + math.log(self._absent / (rank + 1)), self._log_rates[rank])
            # With no odds, as when the time ran out, this is NaN, and Bonferroni's rule decides.
            by_odds = max(float(log_expit(-own)) - math.log(CREDIBLE), by_rank)
            found.append(min(log_p + math.log(self.pairs / SHARE_OF_PAIRS), by_odds))
        return found

    def columns(self, evidence: Evidence, odds: Iterable[float]) -> dict[str, Any]:
        logs = self.log_p_values(evidence, odds)
        p_values = [max(math.exp(min(each, 0.0)), 1e-300) for each in logs]
        significant = [each <= math.log(self.alpha) for each in logs]
        return {"p_value": p_values, "significant": significant, **evidence.columns}


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, which bound the chance of any false edge under any dependence.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def false_discovery_rates(p_values: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values, where those of the other tests are 1.

    >>> false_discovery_rates(np.array([0.03, 0.001, 0.02]), 6).round(3).tolist()
    [0.06, 0.006, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty_like(p_values)
    rates = p_values[order] * tests / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return np.minimum(adjusted, 1.0)
