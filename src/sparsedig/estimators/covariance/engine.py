"""The covariance scorer: one whitened Gram matrix, shared by every target."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import digamma

from sparsedig.design.design import Design, Parents
from sparsedig.errors import listed, warn
from sparsedig.estimators.covariance.collinearity import Collinearity
from sparsedig.estimators.covariance.columns import Columns
from sparsedig.estimators.covariance.moments import Backward
from sparsedig.estimators.covariance.sweep_scorer import Conditioning, SweepScorer
from sparsedig.estimators.covariance.sweeps import UNEXPLAINED, partial_covariances
from sparsedig.estimators.covariance.testing import CovarianceTests
from sparsedig.estimators.fits import LeastSquaresFits
from sparsedig.execution import Mapper

MIN_SHARED_REMOVALS = 4  # fewer are quicker one by one


class CovarianceScorer(SweepScorer):
    """Gaussian information between blocks of features. `Columns` explains the arguments."""

    stored_as = "CovarianceScorer"

    def __init__(
        self, design: Design, features: np.ndarray, responses: int, correction: bool, mapper: Mapper
    ) -> None:
        self.design, self.features, self.correction = design, features, correction
        self.columns = columns = Columns(design, features, responses, mapper)
        self.moments, rows = columns.moments, len(design.rows)
        widths = self.moments.live.reshape(-1, columns.stride)[: columns.block].sum(axis=0)
        super().__init__(widths, columns.block, responses, rows)
        self._targets: dict[int, Conditioning] = {}
        self._penalties: dict[tuple[int, int], np.ndarray] = {}
        own = int(design.own_lags.max()) + max(design.lag, design.width) * len(design.covariates)
        fixed = len(design.nuisance_basis) + own * features.shape[1]
        self.capacity = max(rows - fixed - responses, 0) // columns.block

    def identity(self) -> str:
        # Stored searches of such series rest on values that rounding had spoilt.
        precise = ["orthogonalised"] * self.columns.is_orthogonalised
        return self._identity(self.design.identity() + precise)

    @property
    def bytes_held(self) -> float:
        is_copy = not np.may_share_memory(self.features, self.design.recording.values)
        return 3 * self.moments.matrix.nbytes + is_copy * self.features.nbytes + 50 * self.rows

    @cached_property
    def tests(self) -> CovarianceTests:
        return CovarianceTests(self)

    @cached_property
    def fits(self) -> "CovarianceFits":
        return CovarianceFits(self)

    @cached_property
    def collinearity(self) -> Collinearity:
        return Collinearity(self.columns)

    def conditioning(self, target: int) -> Conditioning:
        if target not in self._targets:
            given = self.columns.given(target)
            self._targets[target] = self.conditioned(self.moments.system(target), given)
        return self._targets[target]

    def removals(self, target: int, parents: Parents, dropped: Parents) -> np.ndarray:
        if len(dropped) < MIN_SHARED_REMOVALS or self.responses > 1:
            return super().removals(target, parents, dropped)
        system, given, base = self.conditioning(target)
        partial = partial_covariances(system, given, np.array(parents), self.block, self.stride)
        left = np.maximum(partial[list(map(parents.index, dropped)), -1, -1], UNEXPLAINED)
        widths = self.width(parents) - self.widths[list(dropped)]
        return (base - np.log2(left)) / 2 - self.penalty(target, widths)

    def backward(self, target: int) -> Backward:
        return self.moments.backward(target)

    def prepare_bounds(self) -> None:
        _ = self.moments.full_regressions

    def trusted_parents(self, target: int, best: Parents) -> float:
        left = self.conditioning(target).base - 2 * (self.raw(target, best) if best else 0.0)
        return self.collinearity.trusted_parents(target, best, 2**left)

    def penalties(self, target: int) -> np.ndarray:
        if not self.correction:
            return super().penalties(target)
        key = (
            self.residual_df(len(self.conditioning(target).given)),
            self.columns.ranks.item(target),
        )
        if key not in self._penalties:
            self._penalties[key] = noise_information(*key, self.block * self.stride)
        return self._penalties[key]

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return width * self.columns.ranks[target]

    def residual_df(self, columns: int) -> int:
        """The degrees of freedom that a regression on this many columns leaves."""
        return self.rows - len(self.design.nuisance_basis) - self.design.fitted_terms - columns


class CovarianceFits(LeastSquaresFits):
    def __init__(self, scorer: CovarianceScorer) -> None:
        super().__init__(scorer.design, scorer.features)
        self._scorer = scorer

    def warn(self, parents: Sequence[Parents]) -> None:
        if mixes := [
            self.design.recording.names[node] for node in self._scorer.collinearity.mixes()
        ]:
            warn(
                "These columns are linear mixes of each other, so some add nothing to the rest "
                f"and the first win ties: {listed(mixes)}."
            )


def noise_information(residual_df: int, responses: int, widest: int) -> np.ndarray:
    """The bits per row expected of 0 to `widest` columns of Gaussian noise.

    Past half the degrees of freedom a search can fit anything, so each further column costs a bit.
    """
    widths = np.arange(widest + 1)
    sound = np.minimum(widths, max(residual_df - responses + 1, 0) // 2)
    left = np.maximum(residual_df - np.arange(responses)[:, None], 1)
    nats = (digamma(left / 2) - digamma((left - sound) / 2)).sum(axis=0) / 2
    return np.minimum(nats / math.log(2) + (widths - sound), 400)
