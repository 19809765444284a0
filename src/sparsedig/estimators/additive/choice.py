"""Give some targets the additive model and the others their full tables."""

from collections.abc import Sequence

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.by_target import RoutingScorer
from sparsedig.estimators.scorer import Branch, Scorer


class ChoiceScorer(RoutingScorer):
    """Widths are those of the tables. For a regression they give a rough number of columns."""

    stored_as = "ChoiceScorer"

    def __init__(self, tables: Scorer, additive: Scorer, chosen: set[int], design: Design) -> None:
        super().__init__(tables, design)
        self.additive, self.chosen = additive, chosen
        self._columns_per_width = additive.widths.sum() / max(tables.widths.sum(), 1)

    def of_target(self, target: int) -> Scorer:
        return (self.additive if target in self.chosen else self.inner).of_target(target)

    def of_inner(self, parents: Sequence[Parents]) -> Sequence[Parents]:
        return [() if target in self.chosen else each for target, each in enumerate(parents)]

    def rows_of(self, target: int) -> int:
        return self.inner.rows_of(target)

    def identity(self) -> str:
        return self._identity([sorted(self.chosen)], self.inner)

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return super().degrees(target, self._own_width(target, width))

    def penalty(self, target: int, width: int | np.ndarray) -> np.ndarray:
        return super().penalty(target, self._own_width(target, np.asarray(width)))

    def _own_width(self, target: int, width: np.ndarray) -> np.ndarray:
        if target not in self.chosen:
            return width
        return np.rint(width * self._columns_per_width).astype(np.int64)

    def cost(self, branch: Branch) -> float:
        return self.of_target(branch.target).cost(branch)
