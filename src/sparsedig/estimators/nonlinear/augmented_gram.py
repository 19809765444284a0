"""A covariance engine's matrix, with a further column for each product."""

from copy import copy
from typing import Self

import numpy as np

from sparsedig.design.least_squares import reciprocal
from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.estimators.covariance.moments import Backward, Moments
from sparsedig.estimators.covariance.sweep_scorer import Conditioning, SweepScorer
from sparsedig.estimators.nonlinear.interactions import Interaction, Pair, product_values
from sparsedig.execution import Mapper


class AugmentedScorer(SweepScorer):
    """Only the products that need no source count, unless others are granted."""

    def __init__(
        self,
        plain: CovarianceScorer,
        factors: np.ndarray,
        products: list[list[Interaction]],
        mapper: Mapper,
    ) -> None:
        super().__init__(plain.widths, plain.block, plain.responses, plain.rows)
        self.plain, self.factors, self.products = plain, factors, products
        pairs = sorted({each.pair for found in products for each in found})
        self._places = {pair: place for place, pair in enumerate(pairs, len(plain.moments.matrix))}
        self.moments = _augmented(plain, factors, pairs, mapper)
        self._granted = np.empty(0, np.int64)
        self._targets: dict[int, Conditioning] = {}

    def conditioning(self, target: int) -> Conditioning:
        if target not in self._targets:
            own = [each for each in self.products[target] if not each.sources]
            given = np.r_[self.plain.conditioning(target).given, self._columns(own)]
            self._targets[target] = self.conditioned(self.moments.system(target), given)
        system, given, base = self._targets[target]
        return Conditioning(system, np.concatenate([given, self._granted]), base)

    def backward(self, target: int) -> Backward:
        return self.moments.backward(target)

    def prepare_bounds(self) -> None:
        _ = self.moments.full_regressions

    def penalties(self, target: int) -> np.ndarray:
        return self.plain.penalties(target)

    def granting(self, products: list[Interaction]) -> Self:
        """A view of the engine in which every set has these products as well."""
        view = copy(self)
        view._granted = self._columns(products)
        return view

    def _columns(self, products: list[Interaction]) -> np.ndarray:
        return np.array([self._places[each.pair] for each in products], np.int64)


def _augmented(
    plain: CovarianceScorer, factors: np.ndarray, pairs: list[Pair], mapper: Mapper
) -> Moments:
    """Add the standardised products' covariances with each other, the past and the responses."""
    design, columns = plain.design, plain.columns
    values = design.partial_out(product_values(design, factors, design.rows, pairs).T.copy())
    values *= np.sqrt(reciprocal(np.vecdot(values, values) * plain.rows))[:, None]
    with_past = plain.rows * columns.covariance_with(values, mapper)
    with_present = np.array(
        [columns.present_samples(node) @ values.T for node in range(design.nodes)]
    )
    before = plain.moments
    return Moments(
        np.block([[before.matrix, with_past.T], [with_past, plain.rows * values @ values.T]]),
        np.ascontiguousarray(np.concatenate([before.cross, with_present], axis=2)),
        before.variance,
        np.r_[before.live, np.ones(len(pairs), bool)],
        plain.rows,
    )
