"""Give some targets the additive model and the others their full tables."""

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.by_target import TargetScorer
from sparsedig.estimators.scorer import Branch, Scorer
from sparsedig.estimators.wrapping import WrappingScorer


class ChoiceScorer(TargetScorer):
    stored_as = "ChoiceScorer"

    def __init__(self, tables: Scorer, additive: Scorer, chosen: set[int], design: Design) -> None:
        WrappingScorer.__init__(self, tables)
        self.design, self.additive, self.chosen = design, additive, chosen
        self._penalties = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)

    def of_target(self, target: int) -> Scorer:
        return (self.additive if target in self.chosen else self.inner).of_target(target)

    def rows_of(self, target: int) -> int:
        return self.inner.rows_of(target)

    def identity(self) -> str:
        return self._identity([sorted(self.chosen)], self.inner)

    def cost(self, branch: Branch) -> float:
        return self.of_target(branch.target).cost(branch)

    def sweep_cost(self, target: int, chosen: Parents, candidates: np.ndarray) -> float:
        return self.of_target(target).sweep_cost(target, chosen, candidates)
