"""A scorer for a caller's own information function."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.samples import finite
from sparsedig.estimators.scorer import Scorer

Information = Callable[[Hashable, tuple[Hashable, ...]], float]


class OracleScorer(Scorer):
    """Assumes nothing of the function, not even that more parents tell more."""

    def __init__(self, information: Information, nodes: Sequence[Hashable]) -> None:
        super().__init__(np.ones(len(nodes), np.int64))
        self._information, self._nodes = information, nodes
        self._known: dict[tuple[int, Parents], float] = {}

    def raw(self, target: int, parents: Parents) -> float:
        if (value := self._known.get((target, parents))) is None:
            names = tuple(self._nodes[parent] for parent in parents)
            value = finite(self._information(self._nodes[target], names))
            if len(self._known) < 1_000_000:
                self._known[target, parents] = value
        return value
