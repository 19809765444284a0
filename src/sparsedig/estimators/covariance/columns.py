"""A design's columns for the covariance engine: as one whitened Gram matrix, and as samples."""

from functools import cached_property

import numpy as np

from sparsedig.design.autoregression import by_series
from sparsedig.design.design import Design, Parents, Term
from sparsedig.design.gram import design_covariance
from sparsedig.design.least_squares import reciprocal
from sparsedig.errors import InputError
from sparsedig.estimators.covariance.moments import Moments
from sparsedig.estimators.covariance.orthogonal import orthogonalise
from sparsedig.estimators.covariance.whitening import in_basis, whiten
from sparsedig.execution import Mapper

MAX_COLUMNS = 16_000  # about 2 GB for each copy of the matrix
# Where a series' own past leaves less than this share of its variance, a Gram matrix of the raw
# lags would be out by more than a millionth of a bit.
MIN_SHARE = 1e-7


class Columns:
    """Every feature of every lag of every node, numbered `place * stride + source`.

    A source has the first `block` places. With separate lags, a source is one lag of a node.

    Args:
        features: `(rows of the recording, features, nodes)`. A node with fewer features than the
            others has zeros.
        responses: A target's present is its first this many features.
    """

    def __init__(
        self, design: Design, features: np.ndarray, responses: int, mapper: Mapper
    ) -> None:
        self.design, self.features, self.responses = design, features, responses
        depth, (each, nodes) = design.depth, features.shape[1:]
        if (size := depth * each * nodes) > MAX_COLUMNS:
            raise InputError(
                f"{nodes} nodes at {depth} lags make {size:,} columns, and the limit is "
                f"{MAX_COLUMNS:,}. Use fewer nodes or a shorter lag."
            )
        self.block = each * len(design.source_terms(0))
        self.stride = depth * nodes if design.separate_lags else nodes
        self._axes, self._shape = (
            (1, 0, 2) if design.separate_lags else (0, 1, 2),
            (depth, each, nodes),
        )
        self._numbers = np.argsort(self._reordered(np.arange(size)[None])[0]).reshape(self._shape)
        # `[response, place, node]`: what is taken off a present, as a mix of the node's raw lags.
        self._own_fit: np.ndarray | None = None

        present, past = design_covariance(design, features.reshape(len(features), -1), mapper)
        places = np.arange(responses * nodes).reshape(responses, nodes).T
        past = past.reshape(self._shape * 2).transpose(*self._axes, *np.add(self._axes, 3))
        matrix = past.reshape(size, size)
        self.basis, live, shares = whiten(matrix, self.stride)
        variance = present[places[:, :, None], 0, places[:, None, :]]
        cross = self.whitened(present[places.ravel(), 1:]).reshape(nodes, responses, size)
        self._scale = np.ones((nodes, responses))
        if not design.separate_lags and min(shares.min(), _own_share(variance, cross)) < MIN_SHARE:
            del matrix, past
            matrix, live, cross, variance = self._orthogonalised(mapper)

        spread = np.einsum("nrr->nr", variance)
        self.ranks, scale = (spread > 0).sum(axis=1), np.sqrt(reciprocal(spread))
        self._scale *= scale
        variance = np.ascontiguousarray(variance * scale[:, :, None] * scale[:, None, :])
        np.einsum("nrr->nr", variance)[:] = 1.0
        cross = np.ascontiguousarray(cross * scale[:, :, None])
        self.moments = Moments(matrix, cross, variance, live, len(design.rows))

    def _orthogonalised(self, mapper: Mapper) -> tuple[np.ndarray, ...]:
        basis, covariance = orthogonalise(self.design, self.features, self.responses, mapper)
        places, size = len(basis) - self.responses, self._numbers.size
        matrix = covariance[:size, :size].copy()
        polish, live, _ = whiten(matrix, self.stride)
        self.basis = np.einsum("abs,bcs->acs", polish, basis[:places, :places])
        self._own_fit, self._scale = (
            basis[places:, :places],
            np.einsum("rrn->nr", basis[places:, places:]).copy(),
        )
        presents = size + np.arange(self.responses * self.stride).reshape(self.responses, -1).T
        cross = in_basis(covariance[presents.ravel(), :size], polish).reshape(*presents.shape, size)
        return matrix, live, cross, covariance[presents[:, :, None], presents[:, None]]

    @property
    def is_orthogonalised(self) -> bool:
        return self._own_fit is not None

    def whitened(self, rows: np.ndarray) -> np.ndarray:
        """Rows of `(lag, feature, node)` values, as the matrix's columns."""
        return in_basis(self._reordered(rows), self.basis)

    def _reordered(self, rows: np.ndarray) -> np.ndarray:
        by_term = rows.reshape(len(rows), *self._shape)
        return by_term.transpose(0, *np.add(self._axes, 1)).reshape(len(rows), -1)

    def given(self, target: int) -> np.ndarray:
        """The columns that a target is always conditioned on."""
        nodes, lags = np.array(self.design.given_terms(target), np.int64).reshape(-1, 2).T
        given = self._numbers[lags - 1, :, nodes].ravel()
        return given[self.moments.live[given]]

    def of_sources(self, sources: Parents) -> np.ndarray:
        """The columns of each source, as `(sources, block)`."""
        return np.array(sources, np.int64)[:, None] + self.stride * np.arange(self.block)

    @cached_property
    def series(self) -> np.ndarray:
        """The features as `(features, nodes, time)`, since gathering from the table is slow."""
        series = by_series(self.features.reshape(len(self.features), -1))
        series -= series[:, self.design.rows[:1]]
        return series.reshape(*self.features.shape[1:], -1)

    def _raw(self, node: int, lags: range) -> np.ndarray:
        rows = (self.series[:, node, self.design.rows_before(lag)] for lag in lags)
        return np.concatenate([np.empty((0, len(self.design.rows))), *rows])

    def samples(self, groups: list[list[Term]]) -> np.ndarray:
        """The whitened columns of some terms as `(columns, rows)`, less the nuisance columns.

        Each group is one source's terms, or the first lags of one node.
        """
        if self.design.separate_lags:
            groups = [[term] for group in groups for term in group]
        each, groups = self.features.shape[1], [group for group in groups if group]
        samples, start = np.empty((each * sum(map(len, groups)), len(self.design.rows))), 0
        for group in groups:
            (node, first), width = group[0], each * len(group)
            source = self._numbers[first - 1, 0, node] % self.stride
            raw = self._raw(node, range(first, first + len(group)))
            np.dot(self.basis[:width, :width, source], raw, out=samples[start : start + width])
            start += width
        return self.design.partial_out(samples)

    def family_samples(self, target: int, parents: Parents) -> np.ndarray:
        """The parents' blocks, and then the columns that are given."""
        design = self.design
        given = design.given_terms(target)
        groups = [
            [term for term in given if term[0] == node] for node in (target, *design.covariates)
        ]
        return self.samples([*map(design.source_terms, parents), *groups])

    def present_samples(self, target: int) -> np.ndarray:
        """A target's responses as `(responses, rows)`, on the scale of the moments."""
        present = self._raw(target, range(1))[: self.responses] * self._scale[target, :, None]
        if self._own_fit is not None:
            present += self._own_fit[:, :, target] @ self._raw(
                target, range(1, self.design.depth + 1)
            )
        return self.design.partial_out(present)


def _own_share(variance: np.ndarray, cross: np.ndarray) -> float:
    """The least share of any response's variance that its node's own lags leave."""
    nodes, responses, _ = cross.shape
    own = np.einsum("nrpn->nrp", cross.reshape(nodes, responses, -1, nodes))
    return float((1 - np.vecdot(own, own) * reciprocal(np.einsum("nrr->nr", variance))).min())
