"""P-values that pay for the search, and the threshold that holds the error rate."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsedig.estimators.scorer import Evidence, Parents, Scorer, without
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.search import Choices

# Each further parent that only tells something beside the others gets this share of the error.
SHARE_OF_LARGER_SETS = 0.3
# The rest of the error rate is left for the choice of lags, baselines and estimator.
SHARE_OF_PAIRS = 0.75
HOPELESS, OVERWHELMING = -3.0, -25.0
CERTAIN = 0.01  # times alpha


class Tester:
    """Tests one target's parent sets, each once."""

    def __init__(self, scorer: Scorer, choices: Choices) -> None:
        self.scorer, self.choices = scorer, choices
        self._known: dict[Parents, Evidence] = {(): Evidence([], {})}

    def alone(self, parents: Parents) -> Evidence:
        if parents not in self._known:
            evidence = self.scorer.evidence(self.choices.target, parents)
            self._known[parents] = evidence or Evidence([0.0] * len(parents), {})
        return self._known[parents]

    def searched(self, parents: Parents) -> Evidence:
        """Evidence in which each log p-value is on the scale of one pair among all pairs.

        Two parents can look strong only because each is given the other, and there are many more
        pairs of sources than sources. So the weakest two, three and so on must also be significant
        together, against the number of such sets.
        """
        evidence, count = self.alone(parents), len(self.choices.candidates)
        log_p = dict(zip(parents, evidence.log_p, strict=True))
        free = len(parents) - len(self.choices.required)
        if free < 2 or min(evidence.log_p) > HOPELESS:
            return evidence
        dropped, total, left = [], 0.0, parents
        for size in range(1, free + 1):
            weakest, value = self.weakest(left, self.alone(left).log_p)
            dropped.append(weakest)
            total, left = total + value, without(left, weakest)
            sets = math.log(math.comb(count, size) / count) if size < 50 else size * math.log(count)
            joint = (
                chi_square_log_p(-2 * total, 2 * size)
                + sets
                - (size - 1) * math.log(SHARE_OF_LARGER_SETS)
            )
            for parent in dropped:
                log_p[parent] = min(max(log_p[parent], joint), 0.0) if size > 1 else log_p[parent]
            if joint + (free - size) * (math.log(count) + 3) < OVERWHELMING:
                break
        return Evidence(list(log_p.values()), evidence.columns)

    def weakest(self, parents: Parents, log_p: list[float]) -> tuple[int, float]:
        """The least significant parent that is not required. Ties count against the later one."""
        value, parent = max(
            (value, parent)
            for parent, value in zip(parents, log_p, strict=True)
            if parent not in self.choices.required
        )
        return parent, value


def examine_sets(scorer: Scorer, task: tuple[Choices, list[Parents]]) -> list[Evidence]:
    tester = Tester(scorer, task[0])
    return [tester.searched(parents) for parents in task[1]]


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
        chances = np.sort(np.exp(np.fromiter(log_p, float))) * self.pairs
        doubtful = chances[chances > CERTAIN * alpha]
        rates = np.minimum.accumulate((doubtful / np.arange(1, len(doubtful) + 1))[::-1])[::-1]
        self._doubtful, self._rates = doubtful.tolist(), [*rates.tolist(), 1.0]

    def p_value(self, log_p: float) -> float:
        chance = max(math.exp(log_p), 1e-300) * self.pairs
        rank = bisect_left(self._doubtful, chance * (1 - 1e-9))
        return min(chance / (rank + 1), self._rates[rank], 1.0)

    def columns(self, evidence: Evidence) -> dict[str, list[Any]]:
        p_values = [self.p_value(each) for each in evidence.log_p]
        significant = [each <= self.alpha for each in p_values]
        return {"p_value": p_values, "significant": significant, **evidence.columns}
