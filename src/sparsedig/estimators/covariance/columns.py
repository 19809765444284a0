"""A design's columns for the covariance engine: as one whitened Gram matrix, and as samples."""

from functools import cached_property

import numpy as np

from sparsedig.design.autoregression import by_series
from sparsedig.design.design import Design, Parents
from sparsedig.design.gram import check_columns, covariance_with_lags, design_covariance
from sparsedig.design.least_squares import reciprocal
from sparsedig.estimators.covariance.moments import Moments
from sparsedig.estimators.covariance.orthogonal import orthogonalise
from sparsedig.estimators.covariance.whitening import in_basis, whiten
from sparsedig.execution import Mapper

# Where a series' own past leaves less than this share of its variance, a Gram matrix of the raw
# lags would be out by more than a millionth of a bit.
MIN_SHARE = 1e-7


class Columns:
    """Every feature of every term, numbered `place * stride + source`.

    A source has the first `block` places, and those that its window does not fill are void. The
    lags that only own histories have come after them. With separate lags, a source is one lag of
    a node.

    Args:
        features: `(rows of the recording, features, nodes)`. A node with fewer features than the
            others has zeros.
        responses: A target's present is its first this many features.
    """

    def __init__(
        self, design: Design, features: np.ndarray, responses: int, mapper: Mapper
    ) -> None:
        self.design, self.features, self.responses = design, features, responses
        each, nodes = features.shape[1:]
        self.nodes, self.lags = _layout(design)
        self.block, self.stride = each * design.width, len(self.nodes)
        check_columns(size := self.lags.size * each, nodes, max(design.depth, design.width))
        self._order = self._raw_numbers()
        # `[response, place, node]`: what is taken off a present, as a mix of the node's raw lags.
        self._own_fit: np.ndarray | None = None

        matrix, cross, variance = self._covariances(mapper)
        self.basis, live, shares = whiten(matrix, self.stride)
        cross = in_basis(cross, self.basis).reshape(nodes, responses, size)
        self._scale = np.ones((nodes, responses))
        if (
            not design.separate_lags
            and min(shares.min(), _own_share(variance, cross, self.stride)) < MIN_SHARE
        ):
            del matrix
            matrix, live, cross, variance = self._orthogonalised(mapper)

        spread = np.einsum("nrr->nr", variance)
        self.ranks, scale = (spread > 0).sum(axis=1), np.sqrt(reciprocal(spread))
        self._scale *= scale
        variance = np.ascontiguousarray(variance * scale[:, :, None] * scale[:, None, :])
        np.einsum("nrr->nr", variance)[:] = 1.0
        cross = np.ascontiguousarray(cross * scale[:, :, None])
        self.moments = Moments(matrix, cross, variance, live, len(design.rows))

    def _raw_numbers(self) -> np.ndarray:
        """Each column's place among those of `(lag, feature, node)`, then of `(far term, feature)`.

        A void column has −1.
        """
        design, (each, nodes) = self.design, self.features.shape[1:]
        lags, features = self.lags[:, None], np.arange(each)[:, None]
        numbers = ((lags - 1) * each + features) * nodes + self.nodes
        far = {term: design.depth * nodes + place for place, term in enumerate(design.far_terms)}
        for place, source in np.argwhere(self.lags > design.depth).tolist():
            first = far[self.nodes.item(source), self.lags.item(place, source)] * each
            numbers[place, :, source] = first + np.arange(each)
        return np.where(lags > 0, numbers, -1).ravel()

    def _covariances(self, mapper: Mapper) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Among the raw columns, of the responses with those, and among each node's responses."""
        design, flat = self.design, self.features.reshape(len(self.features), -1)
        present, past = design_covariance(design, flat, mapper)
        places = np.arange(self.responses * design.nodes).reshape(self.responses, -1).T
        variance = present[places[:, :, None], 0, places[:, None, :]]
        matrix = past.reshape(design.depth * flat.shape[1], -1)
        cross = present[places.ravel(), 1:].reshape(places.size, -1)
        if design.far_terms:  # only these are multiplied out, and not the lags between them
            far = self._far_samples()
            lagged = covariance_with_lags(design, flat, far, range(design.depth + 1), mapper)
            near = lagged[:, 1:].reshape(len(far), -1)
            matrix = np.block([[matrix, near.T], [near, far @ far.T / len(design.rows)]])
            cross = np.hstack([cross, lagged[:, 0, places.ravel()].T])
        if design.gains is not None:  # the presents are then no shift of the past
            presents = design.present(self.features[:, : self.responses], design.rows, slice(None))
            presents = design.partial_out(presents.T.reshape(places.size, -1))
            cross = self._raw_covariance(presents, mapper)
            presents = presents.reshape(*places.shape, -1)
            variance = presents @ presents.mT / len(design.rows)
        if not np.array_equal(self._order, np.arange(len(matrix))):
            matrix = self._reordered(matrix[self._order])
            matrix[self._order < 0] = 0.0
        return matrix, self._reordered(cross), variance

    def _far_samples(self) -> np.ndarray:
        far = [self._raw(node, [lag]) for node, lag in self.design.far_terms]
        return self.design.partial_out(np.concatenate(far))

    def _orthogonalised(self, mapper: Mapper) -> tuple[np.ndarray, ...]:
        design, size = self.design, len(self._order)
        own = np.zeros(self.stride, np.int64)
        own[: design.nodes] = [self._own_places(node) for node in range(design.nodes)]
        basis, covariance = orthogonalise(
            design, self.features, self.responses, (self.nodes, self.lags, own), mapper
        )
        places = len(basis) - self.responses
        matrix = covariance[:size, :size].copy()
        polish, live, _ = whiten(matrix, self.stride)
        self.basis = np.einsum("abs,bcs->acs", polish, basis[:places, :places])
        self._own_fit, self._scale = (
            basis[places:, :places],
            np.einsum("rrn->nr", basis[places:, places:, : design.nodes]).copy(),
        )
        presents = size + np.arange(self.responses * self.stride).reshape(self.responses, -1).T
        presents = presents[: design.nodes]
        cross = in_basis(covariance[presents.ravel(), :size], polish).reshape(*presents.shape, size)
        return matrix, live, cross, covariance[presents[:, :, None], presents[:, None]]

    @property
    def is_orthogonalised(self) -> bool:
        return self._own_fit is not None

    def whitened_at(self, rows: np.ndarray) -> np.ndarray:
        """All of the matrix's columns at some rows of the recording."""
        design, centre = self.design, self.features[rows[0]].astype(float)
        near = self.features[rows[:, None] - np.arange(1, design.depth + 1)] - centre
        far = design.term_values(self.features, rows, design.far_terms)
        far = far - centre.T[[node for node, _ in design.far_terms]]
        raw = np.hstack([each.reshape(len(rows), -1) for each in (near, far)])
        return in_basis(self._reordered(raw), self.basis)

    def covariance_with(self, samples: np.ndarray, mapper: Mapper) -> np.ndarray:
        """Of `(samples, rows)` that `partial_out` has been through, with the matrix's columns."""
        return in_basis(self._reordered(self._raw_covariance(samples, mapper)), self.basis)

    def _raw_covariance(self, samples: np.ndarray, mapper: Mapper) -> np.ndarray:
        design, flat = self.design, self.features.reshape(len(self.features), -1)
        near = covariance_with_lags(design, flat, samples, range(1, design.depth + 1), mapper)
        raw = near.reshape(len(samples), -1)
        if design.far_terms:
            raw = np.hstack([raw, samples @ self._far_samples().T / len(design.rows)])
        return raw

    def _reordered(self, raw: np.ndarray) -> np.ndarray:
        columns = raw.take(self._order, axis=1)
        columns[:, self._order < 0] = 0.0
        return columns

    def _own_places(self, node: int) -> int:
        """How many of a node's first places it takes to hold its own history."""
        design, own = self.design, self.design.own_lags.item(node)
        return own + (design.width - design.lag) * (own > design.lag)

    def _given_groups(self, target: int) -> list[tuple[int, int]]:
        """What a target is always conditioned on, as sources and how many of their first places."""
        design = self.design
        if design.separate_lags:
            return [
                ((lag - 1) * design.nodes + node, 1) for node, lag in design.given_terms(target)
            ]
        covariates = design.sources_of(target, design.covariates)
        return [(target, self._own_places(target)), *((each, design.width) for each in covariates)]

    def given(self, target: int) -> np.ndarray:
        """The columns that a target is always conditioned on."""
        each = self.features.shape[1]
        given = np.array(
            [
                place * self.stride + source
                for source, count in self._given_groups(target)
                for place in range(count * each)
            ],
            np.int64,
        )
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

    def _series_of(self, node: int) -> np.ndarray:
        if not self.design.targets:
            return self.series[:, node]
        # A copy of all the series for each group of targets would be too much.
        series = by_series(self.features[:, :, node])
        return series - series[:, self.design.rows[:1]]

    def _raw(self, node: int, lags: list[int]) -> np.ndarray:
        series = self._series_of(node)
        return np.concatenate([series[:, self.design.rows_before(lag)] for lag in lags])

    def family_samples(self, target: int, parents: Parents) -> np.ndarray:
        """The whitened columns of the parents' blocks and then of what is given.

        They come as `(columns, rows)`, less the nuisance columns.
        """
        design, each, start = self.design, self.features.shape[1], 0
        groups = [*((parent, design.width) for parent in parents), *self._given_groups(target)]
        samples = np.empty((each * sum(count for _, count in groups), len(design.rows)))
        for source, count in groups:
            if width := each * count:
                # The basis takes nothing from a void place.
                raw = self._raw(self.nodes.item(source), self.lags[:count, source].tolist())
                np.dot(self.basis[:width, :width, source], raw, out=samples[start : start + width])
            start += width
        return design.partial_out(samples)

    def compact_samples(self, target: int, parents: Parents) -> tuple[np.ndarray, np.ndarray]:
        """`family_samples` with few void rows, and the rows of each parent as `(parents, block)`.

        All the parents that are void at a place share one row of zeros for it.
        """
        design, live = self.design, self.moments.live[self.of_sources(parents)]
        if live.all():
            return self.family_samples(target, parents), np.arange(live.size).reshape(live.shape)
        voids, count = ~live.all(axis=0), int(live.sum())
        blocks = np.where(live, live.cumsum().reshape(live.shape), count + voids.cumsum()) - 1
        given, start = self.family_samples(target, ()), count + int(voids.sum())
        samples, each = np.zeros((start + len(given), len(design.rows))), self.features.shape[1]
        for source, kept, rows in zip(parents, live, blocks, strict=True):
            if len(places := np.flatnonzero(kept)):
                lags = self.lags[: places[-1] // each + 1, source].tolist()
                raw = self._raw(self.nodes.item(source), lags)
                out = samples[rows[places[0]] : rows[places[-1]] + 1]
                np.dot(self.basis[places, : len(raw), source], raw, out=out)
        design.partial_out(samples[:count])
        samples[start:] = given
        return samples, blocks

    def present_samples(self, target: int) -> np.ndarray:
        """A target's responses as `(responses, rows)`, on the scale of the moments."""
        series = self._series_of(target)[: self.responses]
        present = self.design.present(series.T, self.design.rows_before(0), target).T
        present = np.multiply(present, self._scale[target, :, None], order="C")
        if self._own_fit is not None:
            present += self._own_fit[:, :, target] @ self._raw(
                target, self.lags[:, target].tolist()
            )
        return self.design.partial_out(present)


def _layout(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """The node of each source, and the lag at each `[place, source]`, which is 0 where void."""
    nodes, lag, depth = design.nodes, design.lag, design.depth
    if design.separate_lags:
        return np.tile(np.arange(nodes), depth), np.repeat(np.arange(1, depth + 1), nodes)[None]
    shared = np.r_[1 : lag + 1, np.zeros(design.width - lag, np.int64), lag + 1 : depth + 1]
    lags = np.zeros((len(shared), design.sources), np.int64)
    lags[:, :nodes] = shared[:, None]
    for source, (_, window) in enumerate(design.delays.sources, nodes):
        lags[: len(window), source] = window
    return design.source_nodes, lags


def _own_share(variance: np.ndarray, cross: np.ndarray, stride: int) -> float:
    """The least share of any response's variance that its node's own lags leave."""
    nodes, responses, _ = cross.shape
    own = np.einsum("nrpn->nrp", cross.reshape(nodes, responses, -1, stride)[..., :nodes])
    return float((1 - np.vecdot(own, own) * reciprocal(np.einsum("nrr->nr", variance))).min())
