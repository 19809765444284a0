"""A covariance engine's matrix, with a further column for each product."""

from copy import copy
from typing import Self

import numpy as np

from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.estimators.covariance.moments import Backward, Moments
from sparsedig.estimators.covariance.sweep_scorer import Conditioning, SweepScorer
from sparsedig.estimators.nonlinear.interactions import Interaction, Pair, product_values

PIECE_ROWS = 2048


class AugmentedScorer(SweepScorer):
    """Only the products that need no source count, unless others are granted."""

    def __init__(
        self, plain: CovarianceScorer, factors: np.ndarray, products: list[list[Interaction]]
    ) -> None:
        super().__init__(plain.widths, plain.block, plain.responses, plain.rows)
        self._plain, self.factors, self.products = plain, factors, products
        pairs = sorted({each.pair for found in products for each in found})
        self._places = {pair: place for place, pair in enumerate(pairs, len(plain.moments.matrix))}
        self.moments = _augmented(plain, factors, pairs)
        self._granted = np.empty(0, np.int64)
        self._targets: dict[int, Conditioning] = {}

    def conditioning(self, target: int) -> Conditioning:
        if target not in self._targets:
            own = [each for each in self.products[target] if not each.sources]
            given = np.r_[self._plain.conditioning(target).given, self._columns(own)]
            self._targets[target] = self.conditioned(self.moments.system(target), given)
        system, given, base = self._targets[target]
        return Conditioning(system, np.concatenate([given, self._granted]), base)

    def backward(self, target: int) -> Backward:
        return self.moments.backward(target)

    def prepare_bounds(self) -> None:
        _ = self.moments.full_regressions

    def penalties(self, target: int) -> np.ndarray:
        return self._plain.penalties(target)

    def granting(self, products: list[Interaction]) -> Self:
        """A view of the engine in which every set has these products as well."""
        view = copy(self)
        view._granted = self._columns(products)
        return view

    def _columns(self, products: list[Interaction]) -> np.ndarray:
        return np.array([self._places[each.pair] for each in products], np.int64)


def _augmented(plain: CovarianceScorer, factors: np.ndarray, pairs: list[Pair]) -> Moments:
    """Add the standardised products' covariances with each other, the past and the responses."""
    rows, features, lags = plain.design.rows, plain.features, range(plain.design.depth + 1)
    pieces = np.array_split(rows, -(-len(rows) // PIECE_ROWS))
    means = sum(product_values(factors, each, pairs).sum(axis=0) for each in pieces) / len(rows)
    among = np.zeros((len(pairs), len(pairs)))
    lagged = np.zeros((len(pairs), len(lags), features[0].size))
    for piece in pieces:
        values = product_values(factors, piece, pairs) - means
        among += values.T @ values
        for lag in lags:
            shifted = features[piece - lag] - features[rows[0] - lag]
            lagged[:, lag] += values.T @ shifted.reshape(len(piece), -1)
    scale = 1 / np.sqrt(among.diagonal())
    lagged *= scale[:, None, None] / len(rows) ** 0.5
    with_past, spread = plain.whitened(lagged[:, 1:]), features[rows, : plain.responses].std(axis=0)
    with_present = lagged[:, 0, : spread.size].reshape(-1, *spread.shape)
    with_present /= np.where(spread, spread, 1)
    before = plain.moments
    return Moments(
        np.block([[before.matrix, with_past.T], [with_past, among * scale * scale[:, None]]]),
        np.ascontiguousarray(np.concatenate([before.cross, with_present.T], axis=2)),
        before.variance,
        np.r_[before.live, np.ones(len(pairs), bool)],
        len(rows),
    )
