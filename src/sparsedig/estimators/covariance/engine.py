"""The covariance scorer: one whitened Gram matrix, shared by every target."""

import math
from functools import cached_property

import numpy as np
from scipy.special import digamma

from sparsedig.design.design import Design
from sparsedig.errors import InputError
from sparsedig.estimators.covariance import sweeps, testing
from sparsedig.estimators.covariance.diagnostics import Noise
from sparsedig.estimators.covariance.full_model import Regression
from sparsedig.estimators.covariance.gram import lagged_covariance
from sparsedig.estimators.covariance.inverse import Inverse, dependent_columns, invert
from sparsedig.estimators.covariance.moments import Backward, Moments
from sparsedig.estimators.covariance.sweep_scorer import Conditioning, SweepScorer
from sparsedig.estimators.covariance.sweeps import REDUNDANT
from sparsedig.estimators.covariance.whitening import in_basis, whiten
from sparsedig.estimators.scorer import Evidence, Parents
from sparsedig.execution import Mapper

MAX_COLUMNS = 16_000  # about 2 GB for each copy of the matrix


class CovarianceScorer(SweepScorer):
    """Gaussian information between blocks of features.

    Args:
        features: `(rows of the recording, features, nodes)`. A node with fewer features than the
            others has zeros.
        responses: A target's present is its first this many features.
    """

    stored_as = "CovarianceScorer"

    def __init__(
        self,
        design: Design,
        features: np.ndarray,
        responses: int,
        correction: bool,
        mapper: Mapper,
    ) -> None:
        self.design, self.features, self.correction = design, features, correction
        rows, depth, (each, nodes) = len(design.rows), design.depth, features.shape[1:]
        if (size := depth * each * nodes) > MAX_COLUMNS:
            raise InputError(
                f"{nodes} nodes at {depth} lags make {size:,} columns, and the limit is "
                f"{MAX_COLUMNS:,}. Use fewer nodes or a shorter lag."
            )
        flat = features.reshape(len(features), -1)
        present, past = lagged_covariance(flat, design.rows, depth, mapper)
        # A source's columns lie a stride apart. With separate lags, a source is a lag of a node.
        self._axes = (1, 0, 2) if design.separate_lags else (0, 1, 2)
        block = each * len(design.source_terms(0))
        stride = depth * nodes if design.separate_lags else nodes
        self._shape = depth, each, nodes
        self._columns = np.argsort(self._reordered(np.arange(size)[None])[0]).reshape(self._shape)
        past = past.reshape(self._shape * 2).transpose(*self._axes, *np.add(self._axes, 3))
        matrix = past.reshape(size, size)
        self.basis, live = whiten(matrix, stride)
        super().__init__(live.reshape(-1, stride)[:block].sum(axis=0), block, responses, rows)

        places = np.arange(responses * nodes).reshape(responses, nodes).T
        variance = present[places[:, :, None], 0, places[:, None, :]]
        spread = np.einsum("nrr->nr", variance)
        self._ranks = (spread > 0).sum(axis=1)
        scale = (spread > 0) / np.sqrt(np.where(spread > 0, spread, 1))
        variance = np.ascontiguousarray(variance * scale[:, :, None] * scale[:, None, :])
        np.einsum("nrr->nr", variance)[:] = 1.0
        cross = self.whitened(present[places.ravel(), 1:]).reshape(nodes, responses, size)
        cross *= scale[:, :, None]
        self.moments = Moments(matrix, cross, variance, live, rows)
        self.same_step = present[:nodes, 0, :nodes] * scale[:, 0] * scale[:, :1]

        self._targets: dict[int, Conditioning] = {}
        self._penalties: dict[tuple[int, int], np.ndarray] = {}
        fixed = 1 + (int(design.own_lags.max()) + design.lag * len(design.covariates)) * each
        self.capacity = max(rows - fixed - responses, 0) // block

    def identity(self) -> str:
        return self._identity(self.design.identity())

    def whitened(self, rows: np.ndarray) -> np.ndarray:
        """Rows of `(lag, feature, node)` values, as the matrix's columns."""
        return in_basis(self._reordered(rows), self.basis)

    def _reordered(self, rows: np.ndarray) -> np.ndarray:
        by_term = rows.reshape(len(rows), *self._shape)
        return by_term.transpose(0, *np.add(self._axes, 1)).reshape(len(rows), -1)

    def conditioning(self, target: int) -> Conditioning:
        if target not in self._targets:
            nodes, lags = np.array(self.design.given_terms(target), np.int64).reshape(-1, 2).T
            given = self._columns[lags - 1, :, nodes].ravel()
            given = given[self.moments.live[given]]
            self._targets[target] = self.conditioned(self.moments.system(target), given)
        return self._targets[target]

    def backward(self, target: int) -> Backward:
        return self.moments.backward(target)

    def prepare_bounds(self) -> None:
        _ = self.moments.full_regressions

    def penalties(self, target: int) -> np.ndarray:
        if not self.correction:
            return super().penalties(target)
        key = self._residual_df(len(self.conditioning(target).given)), self._ranks.item(target)
        if key not in self._penalties:
            self._penalties[key] = noise_information(*key, self.block * self.stride)
        return self._penalties[key]

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return width * self._ranks[target]

    def evidence(self, target: int, parents: Parents) -> Evidence:
        (system, given, _), sources = self.conditioning(target), np.array(parents, np.int64)
        partial = sweeps.partial_covariances(system, given, sources, self.block, self.stride)
        basis = self.basis[: self.block, : self.block, sources].transpose(2, 0, 1)
        residual_df = self._residual_df(len(given) + self.width(parents))
        family = testing.Family(
            target, parents, partial, basis, self._ranks.item(target), residual_df
        )
        return testing.evidence(self._noise, family)

    def _residual_df(self, columns: int) -> int:
        return self.rows - 1 - self.design.fitted_terms - columns

    @cached_property
    def _noise(self) -> Noise:
        return Noise(self.design, self.features, self.responses)

    def evidence_given_all(self, target: int, sources: Parents) -> list[float] | None:
        (system, given, _), live = self.conditioning(target), self.moments.live
        blocks = np.array(sources, np.int64)[:, None] + self.stride * np.arange(self.block)
        kept = np.union1d(given, blocks[live[blocks]])
        if (residual_df := self._residual_df(len(kept))) < max(len(kept) // 4, 5):
            return None
        if len(kept) == live.sum():
            regression = self._whole
        else:
            inverse = invert(self.moments.matrix[np.ix_(kept, kept)], self.rows)
            regression = self._regression(kept, inverse)
        return regression.log_p(target, system, sources, blocks, residual_df)

    @cached_property
    def _whole(self) -> Regression:
        return self._regression(np.arange(len(self.moments.live)), self.moments.inverse)

    def _regression(self, kept: np.ndarray, inverse: Inverse) -> Regression:
        return Regression(kept, self.moments.live[kept], inverse, self._noise, self._samples)

    def _samples(self, rows: np.ndarray) -> np.ndarray:
        """The values of the matrix's columns at some rows, less their means."""
        samples = self.features[rows[:, None] - np.arange(1, self.design.depth + 1)]
        return self.whitened(samples - samples.mean(axis=0, dtype=float))

    def dependent_nodes(self) -> np.ndarray:
        """The nodes whose first feature is a linear mix of other nodes'."""
        first = self.moments.matrix[: self.design.nodes, : self.design.nodes]
        if len(first) >= self.rows - 1:  # then all are, so only copies are worth naming
            return np.flatnonzero((np.abs(first) > 1 - REDUNDANT).sum(axis=1) > 1)
        return dependent_columns(first)


def noise_information(residual_df: int, responses: int, widest: int) -> np.ndarray:
    """The bits per row expected of 0 to `widest` columns of Gaussian noise.

    Past half the degrees of freedom a search can fit anything, so each further column costs a bit.
    """
    widths = np.arange(widest + 1)
    sound = np.minimum(widths, max(residual_df - responses + 1, 0) // 2)
    left = np.maximum(residual_df - np.arange(responses)[:, None], 1)
    nats = (digamma(left / 2) - digamma((left - sound) / 2)).sum(axis=0) / 2
    return np.minimum(nats / math.log(2) + (widths - sound), 400)
