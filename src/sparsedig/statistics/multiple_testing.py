"""Adjust the p-values of single pairs for having tested them all."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsedig.estimators.tests import Evidence
from sparsedig.search import Choices

CREDIBLE = math.log(4)  # in log odds: a local false-discovery rate of 0.2, as Efron advises


def searched_pairs(choices: list[Choices]) -> int:
    """How many tests the search counts as."""
    return max(sum(len(each.candidates) for each in choices if each.most), 1)


class Adjustment:
    """Turns one pair's p-value into the false-discovery rate at which it would be accepted.

    This is Benjamini and Hochberg's adaptive procedure (2000): of the p-values in rising order,
    accept up to the last one with `p ≤ alpha × rank / absent`. Among clear edges that would let in
    noise until its share is `alpha`, so an edge whose own odds do not make it credible must pass
    Bonferroni's `p ≤ alpha / pairs` instead.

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
        self._scaled, self._rates = scaled.tolist(), [*rates.tolist(), 1.0]
        # The largest log p-value of a credible edge that is accepted. The margin is for rounding.
        self.level = math.log(alpha * max(int((rates <= alpha).sum()), 1) / self._absent) - 1e-12

    def level_of(self, is_credible: bool) -> float:
        return self.level if is_credible else math.log(self.alpha / self.pairs) - 1e-12

    def p_value(self, log_p: float, is_credible: bool) -> float:
        p_value = max(math.exp(log_p), 1e-300)
        if not is_credible:
            return min(p_value * self.pairs, 1.0)
        rank = bisect_left(self._scaled, math.exp(log_p) * self._absent * (1 - 1e-9))
        return min(p_value * self._absent / (rank + 1), max(self._rates[rank], 1e-300), 1.0)

    def columns(self, evidence: Evidence, credible: Iterable[bool]) -> dict[str, Any]:
        p_values = list(map(self.p_value, evidence.log_p, credible))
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
