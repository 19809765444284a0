"""Columns that other columns all but determine, and what that leaves of a proof.

An exact dependency is harmless: the redundant column adds nothing, and the kernels pass over it.
In a near dependency, the little that is left could tell something that a Gram matrix cannot
resolve. No proof is claimed for parent sets that are large enough to hold one.
"""

import math
from functools import cached_property

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.design.least_squares import Regressors
from sparsedig.design.rows import thinned
from sparsedig.estimators.covariance.columns import Columns
from sparsedig.estimators.covariance.inverse import TRUSTED, is_above
from sparsedig.estimators.covariance.orthogonal import ROUNDING
from sparsedig.estimators.covariance.sweeps import REDUNDANT

# Sources that hold less than this share of every near dependency are well-conditioned together.
NEARLY_ALL = 0.99
# With this many more rows than columns, chance alone all but never makes a near dependency.
SPARE_ROWS = 8


class Collinearity:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._matrix = columns, columns.moments.matrix
        # With more columns than rows all are dependent, so only some groups of them are examined.
        self._is_wide = len(self._matrix) >= len(columns.design.rows) - 1

    @cached_property
    def _weak(self) -> tuple[np.ndarray, float]:
        """The eigenvectors whose eigenvalues are too small to trust, and the least other one."""
        moments = self._columns.moments
        proved = "inverse" in vars(moments) and moments.inverse.least_eigenvalue
        if self._is_wide or proved or is_above(self._matrix, TRUSTED):
            return np.empty((len(self._matrix), 0)), 0.0
        values, vectors = np.linalg.eigh(self._matrix)
        return vectors[:, values < TRUSTED], values[values >= TRUSTED].min()

    def mixes(self) -> list[int]:
        """The nodes whose first column is a linear mix of two or more other nodes'."""
        nodes = self._columns.design.nodes
        if not self._weak[0].size:
            return []
        first = self._matrix[:nodes, :nodes]
        originals = np.flatnonzero(~np.tril(np.abs(first) > 1 - REDUNDANT, -1).any(axis=1))
        values, vectors = np.linalg.eigh(first[np.ix_(originals, originals)])
        return originals[(vectors[:, values < REDUNDANT] ** 2).sum(axis=1) > 1e-6].tolist()

    def trusted_parents(self, target: int, best: Parents, unexplained: float) -> float:
        """`unexplained` is the share of the target's variance that its `best` parents leave."""
        if unexplained < TRUSTED and best and not self._is_exact_fit(target, best):
            return len(best) - 1
        if not (shares := self._shares).any():
            return math.inf
        if self._sources_are_sound and self._is_sound(self._columns.given(target)):
            return math.inf
        design = self._columns.design
        given = [target, *design.sources_of(target, design.covariates)]
        held = shares[given].sum() + np.r_[0, np.sort(np.delete(shares, given))[::-1].cumsum()]
        return int(np.count_nonzero(held[1:] < NEARLY_ALL)) if held[-1] >= NEARLY_ALL else math.inf

    @cached_property
    def _sources_are_sound(self) -> bool:
        return self._is_sound(np.empty(0, np.int64))

    def _is_sound(self, given: np.ndarray) -> bool:
        """Whether every dependency needs a column beyond the sources' and the `given` ones.

        The matrix also holds lags that only some target's own history uses. A predicted hidden
        factor is all but a mix of those.
        """
        (vectors, gap), columns = self._weak, self._columns
        outside = np.delete(vectors, np.r_[: columns.block * columns.stride, given], axis=0)
        if not 0 < vectors.shape[1] <= len(outside):
            return False
        return bool(np.linalg.svd(outside, compute_uv=False)[-1] ** 2 * gap > TRUSTED)

    def _is_exact_fit(self, target: int, parents: Parents) -> bool:
        present = self._columns.present_samples(target).T
        model = Regressors(self._columns.family_samples(target, parents))
        left = model.residuals(model.residuals(present))
        # Where a categorical target is copied, some of its responses may still be free.
        sizes = np.linalg.svd(left, compute_uv=False) / len(left) ** 0.5
        return not ((sizes > 10 * ROUNDING) & (sizes**2 < TRUSTED)).any()

    @cached_property
    def _shares(self) -> np.ndarray:
        """For each source, the most of any near dependency that its columns can hold."""
        stride = self._columns.stride
        if self._is_wide and self._columns.is_orthogonalised:
            return np.full(stride, 0.5)
        vectors = (
            np.hstack([self._weak_pairs(), self._weak_first_lags()])
            if self._is_wide
            else self._weak[0]
        )
        if not vectors.shape[1]:
            return np.zeros(stride)
        # Only the samples can tell an exact dependency from a near one.
        design = self._columns.design
        rows = thinned(design.rows, max(4 * vectors.shape[1], 1000))
        left = Regressors.of_blocks(len(rows), [design.nuisance_at(rows)]).residuals(
            self._columns.whitened_at(rows) @ vectors
        )
        _, sizes, mixes = np.linalg.svd(left / len(rows) ** 0.5, full_matrices=False)
        near = vectors @ mixes[sizes > 10 * ROUNDING].T
        if not near.size:
            return np.zeros(stride)
        by_source = np.linalg.qr(near)[0].reshape(-1, stride, near.shape[1]).transpose(1, 0, 2)
        return np.linalg.eigvalsh(by_source @ by_source.mT)[:, -1]

    def _weak_pairs(self) -> np.ndarray:
        """The differences of columns that are all but copies, as vectors."""
        firsts, seconds = np.nonzero(np.triu(np.abs(self._matrix) > 1 - TRUSTED, 1))
        vectors, each = np.zeros((len(self._matrix), len(firsts))), np.arange(len(firsts))
        vectors[firsts, each], vectors[seconds, each] = 1, -np.sign(self._matrix[firsts, seconds])
        return vectors / 2**0.5

    def _weak_first_lags(self) -> np.ndarray:
        """The weak eigenvectors of as many leading columns as the rows leave independent.

        Those are every node's first lag, then its second and so on, so they show near mixes.
        """
        design = self._columns.design
        free = len(design.rows) - len(design.nuisance_basis) - design.fitted_terms
        size = max(free - SPARE_ROWS, 1)
        if is_above(corner := self._matrix[:size, :size], TRUSTED):
            return np.empty((len(self._matrix), 0))
        values, vectors = np.linalg.eigh(corner)
        return np.pad(vectors[:, values < TRUSTED], [(0, len(self._matrix) - size), (0, 0)])
