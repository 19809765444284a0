"""The covariance scorer: one whitened Gram matrix, shared by every target."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import digamma

from sparsedig.errors import InputError
from sparsedig.estimators.covariance import branching, sweeps, testing
from sparsedig.estimators.covariance.gram import Mapper, lagged_covariance
from sparsedig.estimators.covariance.inverse import Inverse, dependent_columns, invert
from sparsedig.estimators.covariance.noise import Noise
from sparsedig.estimators.covariance.regression import Regression
from sparsedig.estimators.covariance.sweeps import REDUNDANT, UNEXPLAINED, System
from sparsedig.estimators.scorer import Branch, Evidence, Outcome, Parents, Scorer
from sparsedig.recording.windows import Windows

MOST_COLUMNS = 16_000  # about 2 GB for each copy of the matrix


class CovarianceScorer(Scorer):
    """Gaussian information between blocks of features.

    Args:
        features: `(rows of the recording, features, nodes)`. A node with fewer features than the
            others has zeros.
        responses: A target's present is its first this many features.
    """

    prunes = True

    def __init__(
        self,
        windows: Windows,
        features: np.ndarray,
        responses: int,
        correction: bool,
        mapper: Mapper,
    ) -> None:
        self.windows, self.features, self.correction = windows, features, correction
        self.rows, depth, (each, nodes) = len(windows.rows), windows.depth, features.shape[1:]
        if (size := depth * each * nodes) > MOST_COLUMNS:
            raise InputError(
                f"{nodes} nodes at {depth} lags make {size:,} columns, and the limit is "
                f"{MOST_COLUMNS:,}. Use fewer nodes or a shorter lag."
            )
        gram = self.covariance(mapper).reshape(size + each * nodes, -1)
        # Where each (lag, feature, node) goes, so that a source's columns are a stride apart.
        self.columns = np.arange(size).reshape(depth, each, nodes)
        past = slice(each * nodes, None)
        self.matrix, self.cross = gram[past, past].copy(), gram[: responses * nodes, past].copy()
        self.block, self.stride = windows.lag * each, nodes
        if windows.separate_lags:
            order = self.columns.transpose(1, 0, 2).ravel()
            self.matrix, self.cross = self.matrix[np.ix_(order, order)], self.cross[:, order]
            self.columns = np.argsort(order).reshape(depth, each, nodes)
            self.block, self.stride = each, depth * nodes
        self.live = self._whiten(size // self.stride)
        super().__init__(self.live.reshape(-1, self.stride)[: self.block].sum(axis=0))
        present = np.arange(responses * nodes).reshape(responses, nodes).T
        self._scale_responses(gram[present[:, :, None], present[:, None, :]])
        spreads = np.sqrt(np.maximum(gram.diagonal()[:nodes], 1e-300))
        self.same_step = gram[:nodes, :nodes] / spreads / spreads[:, None]
        self._targets: dict[int, tuple[System, np.ndarray, float]] = {}
        self._penalties: dict[tuple[int, int], np.ndarray] = {}
        fixed = 1 + (int(windows.own_lags.max()) + windows.lag * len(windows.covariates)) * each
        self.capacity = max(self.rows - fixed - responses, 0) // self.block

    def covariance(self, mapper: Mapper) -> np.ndarray:
        """The covariance of all `(lag, feature, node)` columns, the present (lag 0) first."""
        flat = self.features.reshape(len(self.features), -1)
        return lagged_covariance(flat, self.windows.rows, self.windows.depth, mapper)

    def _whiten(self, places: int) -> np.ndarray:
        """Make each source's columns orthonormal, lag by lag. Returns which of them are not void.

        This changes no value, and raises the least eigenvalue that the bounds depend on.
        """
        stride, size = self.stride, len(self.matrix)
        by_row = self.matrix.reshape(places, stride, size)
        by_column = self.matrix.reshape(size, places, stride)
        cross = self.cross.reshape(-1, places, stride)
        own = np.einsum("asbs->abs", self.matrix.reshape(places, stride, places, stride))
        variances, live = np.einsum("aas->as", own).copy(), np.empty((places, stride), bool)
        # Each new column as a mix of the source's old ones.
        self.basis = np.repeat(np.eye(places)[:, :, None], stride, axis=2)
        for place in range(places):
            for earlier in range(place):
                share = own[place, earlier].copy()
                by_row[place] -= share[:, None] * by_row[earlier]
                by_column[:, place] -= share * by_column[:, earlier]
                cross[:, place] -= share * cross[:, earlier]
                self.basis[place] -= share * self.basis[earlier]
            live[place] = own[place, place] > REDUNDANT * np.maximum(variances[place], 0)
            scale = live[place] / np.sqrt(np.where(live[place], own[place, place], 1))
            by_row[place] *= scale[:, None]
            by_column[:, place] *= scale
            cross[:, place] *= scale
            self.basis[place] *= scale
        np.fill_diagonal(self.matrix, 1.0)
        return live.ravel()

    def _scale_responses(self, variance: np.ndarray) -> None:
        nodes, responses = variance.shape[:2]
        spread = np.einsum("nrr->nr", variance)
        self._ranks = (spread > 0).sum(axis=1)
        scale = (spread > 0) / np.sqrt(np.where(spread > 0, spread, 1))
        self.variance = variance * scale[:, :, None] * scale[:, None, :]
        np.einsum("nrr->nr", self.variance)[:] = 1.0
        cross = self.cross.reshape(responses, nodes, -1).transpose(1, 0, 2)
        self.cross = np.multiply(cross, scale[:, :, None], order="C")

    def _target(self, target: int) -> tuple[System, np.ndarray, float]:
        """A target's system, its given columns, and the log of its determinant given those."""
        if target not in self._targets:
            system = System(self.matrix, self.cross[target], self.variance[target])
            nodes, lags = np.array(self.windows.given_terms(target), np.int64).reshape(-1, 2).T
            given = self.columns[lags - 1, :, nodes].ravel()
            given = given[self.live[given]]
            base = sweeps.set_determinant(system, given, given[:0], self.block, self.stride)
            self._targets[target] = system, given, math.log2(base)
        return self._targets[target]

    def penalties(self, target: int) -> np.ndarray:
        if not self.correction:
            return super().penalties(target)
        key = self._freedom(len(self._target(target)[1])), self._ranks.item(target)
        if key not in self._penalties:
            self._penalties[key] = noise_information(*key, self.block * self.stride)
        return self._penalties[key]

    def raw(self, target: int, parents: Parents) -> float:
        system, given, base = self._target(target)
        sources = np.array(parents, np.int64)
        left = sweeps.set_determinant(system, given, sources, self.block, self.stride)
        return (base - math.log2(left)) / 2

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        system, given, base = self._target(target)
        parents = np.array(chosen, np.int64)
        left = sweeps.extension_determinants(system, given, parents, self.block, self.stride)
        penalties = self.penalty(target, self.width(chosen) + self.widths[candidates])
        return (base - np.log2(left[candidates])) / 2 - penalties

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return width * self._ranks[target]

    def evidence(self, target: int, parents: Parents) -> Evidence:
        (system, given, _), sources = self._target(target), np.array(parents, np.int64)
        partial = sweeps.partial_covariances(system, given, sources, self.block, self.stride)
        basis = self.basis[: self.block, : self.block, sources].transpose(2, 0, 1)
        freedom = self._freedom(len(given) + self.width(parents))
        family = testing.Family(target, parents, partial, basis, self._ranks.item(target), freedom)
        return testing.evidence(self._noise, family)

    def _freedom(self, columns: int) -> int:
        return self.rows - 1 - self.windows.fitted_terms - columns

    @cached_property
    def _noise(self) -> Noise:
        return Noise(self.windows, self.features, self.cross.shape[1])

    def evidence_given_all(self, target: int, sources: Parents) -> list[float] | None:
        system, given, _ = self._target(target)
        blocks = np.array(sources, np.int64)[:, None] + self.stride * np.arange(self.block)
        kept = np.union1d(given, blocks[self.live[blocks]])
        if (freedom := self._freedom(len(kept))) < max(len(kept) // 4, 5):
            return None
        if len(kept) == self.live.sum():
            regression = self._whole
        else:
            regression = self._regression(kept, invert(self.matrix[np.ix_(kept, kept)], self.rows))
        return regression.log_p(self._noise, target, system, sources, blocks, freedom)

    @cached_property
    def _whole(self) -> Regression:
        return self._regression(np.arange(len(self.live)), self.inverse)

    def _regression(self, kept: np.ndarray, inverse: Inverse) -> Regression:
        return Regression(kept, self.live[kept], inverse, self._whitened_samples)

    def _whitened_samples(self, rows: np.ndarray) -> np.ndarray:
        """The values of the matrix's columns at some rows, less their means."""
        samples = np.empty((len(rows), len(self.live)))
        for lag, columns in enumerate(self.columns, 1):
            samples[:, columns] = self.features[rows - lag]
        places = (samples - samples.mean(axis=0)).reshape(len(rows), -1, self.stride)
        return np.einsum("abs,rbs->ras", self.basis, places).reshape(len(rows), -1)

    def dependent_nodes(self) -> np.ndarray:
        """The nodes whose first feature is a linear mix of other nodes'."""
        first = self.matrix[: self.windows.nodes, : self.windows.nodes]
        if len(first) >= self.rows - 1:  # then all are, so only copies are worth naming
            return np.flatnonzero((np.abs(first) > 1 - REDUNDANT).sum(axis=1) > 1)
        return dependent_columns(first)

    @cached_property
    def inverse(self) -> Inverse:
        return invert(self.matrix, self.rows)

    @cached_property
    def _full_regressions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each target's coefficients on all columns, and a floor under its residual covariance."""
        flat = self.cross.reshape(-1, len(self.matrix))
        coefficients = (flat @ self.inverse.matrix).reshape(self.cross.shape)
        residual = self.variance - coefficients @ self.cross.transpose(0, 2, 1)
        if self.inverse.slack >= 1:
            return coefficients, np.zeros_like(residual)
        return coefficients, residual - self.inverse.slack * np.eye(residual.shape[1])

    def prepare_bounds(self) -> None:
        _ = self._full_regressions

    def _problem(self, target: int) -> branching.Problem:
        (system, given, _), inverse = self._target(target), self.inverse
        backward = System(inverse.matrix, *(each[target] for each in self._full_regressions))
        removable = self.live & ~inverse.dependent
        removable[given] = False
        inflation = np.exp2(2 * self.penalties(target))
        least = inverse.least_eigenvalue
        return branching.Problem(
            system, backward, given, removable, self.block, self.widths, inflation, least
        )

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        problem, nothing = self._problem(target), np.empty(0, np.int64)
        full = sweeps.set_determinant(problem.backward, nothing, nothing, self.block, self.stride)
        left = np.full(depth, full)
        if problem.least_eigenvalue:
            start, strengths = branching.root_strengths(problem, np.array(chosen, np.int64))
            explained = np.sort(strengths[candidates])[::-1][:depth].cumsum() * (1 + 1e-9)
            left = np.maximum(left, start * (1 - explained / problem.least_eigenvalue))
        return (self._target(target)[2] - np.log2(left)) / 2

    def cost(self, branch: Branch) -> float:
        size = self.block + self.cross.shape[1]
        swept = self.block * (len(branch.chosen) + branch.slots)
        each = 100 + self.stride * (2 + 0.15 * self.block**2 * (swept + 4 * size))
        return 2e4 + branch.prefixes(1) * each

    def best(self, branch: Branch) -> Outcome:
        if branch.slots == 1:
            return super().best(branch)
        problem, base = self._problem(branch.target), self._target(branch.target)[2]
        chosen = np.array(branch.chosen, np.int64)
        loss, picks, work, frontier, level = branching.best_set(
            problem,
            chosen,
            branch.candidates,
            self._excluded(problem, chosen, branch.candidates),
            branch.slots,
            branch.leading,
            2.0 ** min(base - 2 * branch.floor, 1000),
            float(branch.allowance),
        )
        outcome = Outcome(work=work + 3e4, unexplored=_unexplored(branch, frontier, level))
        if picks[0] < 0:
            return outcome
        parents = tuple(sorted((*branch.chosen, *picks.tolist())))
        return replace(outcome, value=(base - math.log2(loss)) / 2, parents=parents)

    def _excluded(
        self, problem: branching.Problem, chosen: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """The sources outside a branch whose loss lowers its bound the most."""
        outside = np.ones(self.stride, bool)
        outside[chosen] = outside[candidates] = False
        sources = np.flatnonzero(outside)
        if len(sources) * self.block <= branching.MOST_EXCLUDED // 2:
            return sources
        columns = sources + self.stride * np.arange(self.block)[:, None]
        precision = problem.backward.matrix[columns, columns] + UNEXPLAINED
        worth = (problem.backward.cross[:, columns] ** 2 / precision).sum(axis=(0, 1))
        return sources[np.argsort(-worth)[: branching.MOST_EXCLUDED // (2 * self.block) + 1]]


def _unexplored(branch: Branch, frontier: branching.Frontier, deepest: int) -> tuple[Branch, ...]:
    """What is left of a branch whose allowance ran out, as one branch for each open level."""
    rest, chosen = [], branch.chosen
    for level in range(deepest + 1):
        position = frontier.position.item(level)
        candidates, slots = frontier.order[level, position:].copy(), branch.slots - level
        leading = len(candidates) if level else branch.leading - position
        if len(candidates) >= slots and leading > 0:
            rest.append(Branch(branch.target, chosen, candidates, slots, leading))
        chosen = (*chosen, frontier.order.item(level, position - 1))
    return tuple(rest)


def noise_information(freedom: int, responses: int, widest: int) -> np.ndarray:
    """The bits per row expected of 0 to `widest` columns of Gaussian noise.

    Past half the degrees of freedom a search can fit anything, so each further column costs a bit.
    """
    widths = np.arange(widest + 1)
    sound = np.minimum(widths, max(freedom - responses + 1, 0) // 2)
    left = np.maximum(freedom - np.arange(responses)[:, None], 1)
    nats = (digamma(left / 2) - digamma((left - sound) / 2)).sum(axis=0) / 2
    return np.minimum(nats / math.log(2) + (widths - sound), 400)
