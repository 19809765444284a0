"""Keep a target that has few states from being worth more than its entropy.

The Gaussian formula has no ceiling: a copied coin would be worth 18 bits, and would outbid every
continuous target for the edges that they share. A value v becomes H (1 − exp(−v / H)), where H is
the target's entropy. That changes nothing to first order, so penalties and tests stay calibrated.
It also keeps the order of a target's sets, so the best set and its proof are the engine's own.
"""

import math
from dataclasses import replace

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.design.least_squares import Regressors, centred, whitened
from sparsedig.estimators.encoding import state_counts
from sparsedig.estimators.scorer import Branch, Outcome, Scorer
from sparsedig.estimators.wrapping import WrappingScorer

MIN_CEILING = 1e-9


def entropy_left(design: Design, features: np.ndarray, responses: int, target: int) -> float:
    """The bits of a target's state that its own past and the covariates leave open."""
    counts = state_counts(design.recording, target)
    entropy = float(-(counts / counts.sum()) @ np.log2(counts / counts.sum()))
    present = whitened(centred(features[design.rows, :responses, target]))
    given = design.term_columns(features, design.rows, design.given_terms(target))
    left = Regressors.of_blocks(len(present), [given]).residuals(present)
    known = -math.log2(max(np.linalg.det(left.T @ left), 1e-300)) / 2
    return max(entropy * math.exp(-known / max(entropy, MIN_CEILING)), MIN_CEILING)


class CeilingScorer(WrappingScorer):
    """Saturates the values of some targets at their `ceilings`, in bits."""

    stored_as = "CeilingScorer"

    def __init__(self, inner: Scorer, ceilings: dict[int, float]) -> None:
        super().__init__(inner)
        self.ceilings = ceilings

    def identity(self) -> str:
        return self._identity([None] * 5, self.inner)

    def _saturated(self, target: int, values: np.ndarray | float) -> np.ndarray:
        if (ceiling := self.ceilings.get(target)) is None:
            return np.asarray(values)
        return np.minimum(values, -ceiling * np.expm1(-np.maximum(values, 0) / ceiling))

    def _unsaturated(self, target: int, value: float) -> float:
        if (ceiling := self.ceilings.get(target)) is None or value <= 0:
            return value
        return -ceiling * math.log1p(-value / ceiling) if value < ceiling else math.inf

    def raw(self, target: int, parents: Parents) -> float:
        value = self._saturated(target, self.inner.information(target, parents))
        return float(value + self.penalty(target, self.width(parents)))

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        return self._saturated(target, self.inner.extensions(target, chosen, candidates))

    def upper_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        return self._saturated(target, self.inner.upper_bounds(target, chosen, candidates, depth))

    def best(self, branch: Branch) -> Outcome:
        floor = self._unsaturated(branch.target, branch.floor)
        if floor == math.inf:
            return Outcome()
        found = self.inner.best(replace(branch, floor=floor))
        return replace(
            found,
            value=float(self._saturated(branch.target, found.value)),
            unexplored=tuple(replace(each, floor=branch.floor) for each in found.unexplored),
        )
