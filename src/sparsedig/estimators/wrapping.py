"""A base for scorers that change some of another scorer's answers."""

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.scorer import Branch, Scorer
from sparsedig.estimators.tests import Tests


class WrappingScorer(Scorer):
    """Passes on what does not depend on the values: sizes, penalties, costs, tests and fits."""

    def __init__(self, inner: Scorer) -> None:
        super().__init__(inner.widths)
        self.inner, self.prunes, self.capacity = inner, inner.prunes, inner.capacity
        self.rows, self.hides_parents = inner.rows, inner.hides_parents

    @property
    def tests(self) -> Tests:
        return self.inner.tests

    @property
    def fits(self) -> Fits:
        return self.inner.fits

    @property
    def bytes_held(self) -> float:
        return self.inner.bytes_held

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return self.inner.degrees(target, width)

    def penalties(self, target: int) -> np.ndarray:
        return self.inner.penalties(target)

    def prepare_bounds(self) -> None:
        self.inner.prepare_bounds()

    def trusted_parents(self, target: int, best: Parents) -> float:
        return self.inner.trusted_parents(target, best)

    def cost(self, branch: Branch) -> float:
        return self.inner.cost(branch)


class WrappingTests(Tests):
    """Takes on what other tests say of themselves."""

    def __init__(self, inner: Tests) -> None:
        self._inner, self.columns, self.work = inner, inner.columns, inner.work
        self.must_recur, self.must_show_alone = inner.must_recur, inner.must_show_alone
        self.shortlist = inner.shortlist
