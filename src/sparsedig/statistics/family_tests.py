"""Test a target's parent sets, and drop the parents that fail."""

import math
from collections.abc import Callable

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer, without
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.estimators.tests import Evidence
from sparsedig.search import Choices
from sparsedig.statistics.recurrence import recurrence_log_p
from sparsedig.statistics.time_reversal import reversal_log_p

# Each further parent that only tells something beside the others gets this share of the error.
SHARE_OF_LARGER_SETS = 0.3
HOPELESS, OVERWHELMING = -3.0, -25.0  # log p-values


class FamilyTests:
    """Ever stricter tests of each parent in a set. Each set is tested once."""

    def __init__(self, scorer: Scorer, choices: Choices) -> None:
        self.fits, self.tests, self.choices = scorer.fits, scorer.tests, choices
        self._single, self._checked = (
            self.tests.known.setdefault((choices.target, kind), {(): Evidence([], {})})
            for kind in ("single", "checked")
        )
        self._final: dict[Parents, Evidence] = {(): Evidence([], {})}

    def single(self, parents: Parents) -> Evidence:
        """The estimator's own test of each parent, given the others."""
        if parents not in self._single:
            self._single[parents] = self.tests.evidence(self.choices.target, parents)
        return self._single[parents]

    def joint(self, parents: Parents) -> Evidence:
        """Evidence in which each log p-value is on the scale of one pair among all pairs.

        Two parents can look strong only because each is given the other, and there are many more
        pairs of sources than sources. So the weakest two, three and so on must also be significant
        together, by Fisher's method, against the number of such sets.
        """
        evidence, count = self.single(parents), len(self.choices.candidates)
        log_p = dict(zip(parents, evidence.log_p, strict=True))
        free = len(parents) - len(self.choices.required)
        if free < 2 or min(evidence.log_p) > HOPELESS:
            return evidence
        dropped, total, left = [], 0.0, parents
        for size in range(1, free + 1):
            weakest, value = self.weakest(left, self.single(left).log_p)
            dropped.append(weakest)
            total, left = total + value, without(left, weakest)
            sets = math.log(math.comb(count, size) / count) if size < 50 else size * math.log(count)
            joint = chi_square_log_p(-2 * total, 2 * size) + sets
            joint -= (size - 1) * math.log(SHARE_OF_LARGER_SETS)
            for parent in dropped:
                log_p[parent] = min(max(log_p[parent], joint), 0.0) if size > 1 else log_p[parent]
            # The later parents are stronger still, so once one pays its way the rest do.
            pays = value + math.log(count) + 3 < 0 and joint < OVERWHELMING
            if pays or joint + (free - size) * (math.log(count) + 3) < OVERWHELMING:
                break
        return Evidence(list(log_p.values()), evidence.columns)

    def checked(self, parents: Parents) -> Evidence:
        """`single`, and where the model asks for it, each parent must lead, recur and show alone.

        With hidden causes, conditioning on a true parent opens a path through them, and a source
        can then help only by cancelling their part in that parent. So, as in the FCI algorithm, an
        edge must show without the other parents too.
        """
        if parents not in self._checked:
            evidence, target = self.single(parents), self.choices.target
            log_p = np.array(evidence.log_p)
            if self.tests.must_recur and log_p.min() < HOPELESS:
                log_p = np.maximum(log_p, reversal_log_p(self.fits.design, target, parents, log_p))
                if scores := self.tests.scores(target, parents):
                    costs = self.tests.search_costs(target, parents)
                    log_p = np.maximum(log_p, recurrence_log_p(scores, costs))
            if self.tests.must_show_alone and len(parents) > 1:
                log_p = np.maximum(log_p, self._alone(parents, evidence))
            self._checked[parents] = evidence._replace(log_p=log_p.tolist())
        return self._checked[parents]

    def final(self, parents: Parents) -> Evidence:
        """The stricter of `joint` and `checked`."""
        if parents not in self._final:
            # First, while the estimator still has this set at hand and not its subsets.
            checked, joint = self.checked(parents), self.joint(parents)
            log_p = list(map(max, joint.log_p, checked.log_p))
            self._final[parents] = Evidence(log_p, checked.columns, checked.log_p)
        return self._final[parents]

    def _alone(self, parents: Parents, evidence: Evidence) -> list[float]:
        """Each parent's log p-value as the only one, or 0 if its effect then has the other sign."""
        signs = evidence.columns.get("sign", [0] * len(parents))
        alone = (self.single((parent,)) for parent in parents)
        return [
            each.log_p[0] * (sign * each.columns.get("sign", [0])[0] >= 0)
            for sign, each in zip(signs, alone, strict=True)
        ]

    def weakest(self, parents: Parents, log_p: list[float]) -> tuple[int, float]:
        """The least significant parent that is not required. Ties count against the later one."""
        value, parent = max(
            (value, parent)
            for parent, value in zip(parents, log_p, strict=True)
            if parent not in self.choices.required
        )
        return parent, value

    def eliminate(
        self, parents: Parents, test: Callable[[Parents], Evidence], level: float
    ) -> Parents:
        """Backward elimination: drop the weakest parent until all log p-values reach `level`."""
        while len(parents) > len(self.choices.required):
            weakest, log_p = self.weakest(parents, test(parents).log_p)
            if log_p <= level:
                break
            parents = without(parents, weakest)
        return parents
