"""A base for scorers that change some of another scorer's answers."""

import numpy as np

from sparsedig.estimators.scorer import Branch, Evidence, Parents, Scorer


class WrappingScorer(Scorer):
    """Passes on what does not depend on the values: sizes, penalties, costs and tests."""

    def __init__(self, inner: Scorer) -> None:
        super().__init__(inner.widths)
        self.inner, self.prunes, self.capacity = inner, inner.prunes, inner.capacity
        self.rows, self.shortlist = inner.rows, inner.shortlist
        self.evidence_work = inner.evidence_work

    def evidence(self, target: int, parents: Parents) -> Evidence | None:
        return self.inner.evidence(target, parents)

    def evidence_given_all(self, target: int, sources: Parents) -> list[float] | None:
        return self.inner.evidence_given_all(target, sources)

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return self.inner.degrees(target, width)

    def penalties(self, target: int) -> np.ndarray:
        return self.inner.penalties(target)

    def prepare_bounds(self) -> None:
        self.inner.prepare_bounds()

    def cost(self, branch: Branch) -> float:
        return self.inner.cost(branch)
