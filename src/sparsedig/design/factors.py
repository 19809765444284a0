"""Predict the hidden factors that series share, from earlier rows alone.

A factor with any memory makes every series that carries it a proxy, and so a false parent of the
rest. Here it competes with links in one dynamic factor model:

    x(t) = sparse links and own lags + H [f(t), f(t − 1), …] + independent noise

where f is a vector autoregression. The model is fitted by expectation maximisation, which also
chooses the links at each step (structural EM). The Kalman filter's predictions are then nuisance
columns. They are functions of the past, so to condition on them cannot make a false edge.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsedig.design.autoregression import autoregression
from sparsedig.design.gram import lagged_covariance
from sparsedig.design.kalman import States, StateSpace, estimate_states
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.same_step import MIN_REACH, pervasive_directions, shared_directions
from sparsedig.design.sparse_regression import MAX_TERMS, Covariances, SparseFit, sparse_regressions
from sparsedig.execution import Runner

ROUNDS, MIN_ITERATIONS, MAX_ITERATIONS, MOVES = 3, 8, 30, 2
SLOW = 0.95
STEADY = 1.0  # the fall in each series' criterion at which iterations end
MIN_ORDER, ROWS_PER_TERM = 2, 500  # of the factors' autoregression
SERIES_PER_FACTOR = 3
# No series is taken to be a factor itself, which would make its children the factor's.
MIN_NOISE = 0.05  # of its variance given the past


@dataclass(frozen=True)
class Factors:
    """Up to `most` hidden factors beside links of up to `depth` steps, and how many were found."""

    most: int
    depth: int
    found: int = 0


class Prediction(NamedTuple):
    columns: np.ndarray  # (rows, columns), which span the rest
    slopes: np.ndarray  # (columns, series): what they predict of each series, in its units
    factors: int


def predict_factors(
    values: np.ndarray, history: np.ndarray, factors: Factors, runner: Runner
) -> Prediction | None:
    """`None` if links alone predict the series as well, for the penalty of their terms.

    A factor that dominates many series, or is slow, is taken as it is. Others can also be
    links faster than the sampling, so they are taken only if a few of them account for all that
    the series share within a step.
    """
    model = _Model(values, history, factors.depth, runner)
    nodes, rows = values.shape[1], len(model.rows)
    links = sparse_regressions(model.moments, model.own_lags, model.penalties, 2 * MAX_TERMS)
    unexplained = model.residual_covariance(links.slopes)
    weights = pervasive_directions(unexplained, rows)[:, : factors.most]
    pervasive = bool(weights.size)
    if not pervasive:
        weights = shared_directions(unexplained, np.diag(unexplained.diagonal()), rows)
    # The filter fits about one weight for each state and each series that it may move. Those cost
    # Akaike's penalty, or Schwarz's if nothing that series share within a step calls for a factor.
    penalty = 2.0 if weights.size else math.log(rows)
    if not weights.size:  # many proxies together can predict a smooth factor all but perfectly
        alone = sparse_regressions(model.moments, model.own, model.penalties, 0)
        unexplained = model.residual_covariance(alone.slopes)
        weights = shared_directions(unexplained, np.diag(unexplained.diagonal()), rows)[:, :1]
    scores, best, least = np.empty((len(values), 0)), None, links.criterion
    few = min(factors.most, max(nodes // SERIES_PER_FACTOR, 1))
    for _ in range(ROUNDS):
        room = (factors.most if pervasive else few) - scores.shape[1]
        if not 0 < weights.shape[1] <= room or runner.deadline.passed:
            break
        scores = np.hstack([scores, model.series @ weights])
        fit, states = model.maximise(scores, MIN_NOISE * links.variances, runner)
        scores = states.smoothed[:, : scores.shape[1]]
        unexplained, expected = model.innovations(fit, states)
        weights = shared_directions(unexplained, expected, rows)
        if pervasive or not weights.size or model.persistence(scores) > SLOW:
            found, criterion = model.prediction(fit, states, unexplained.diagonal(), links)
            moved = np.count_nonzero(found.slopes.any(axis=0))
            criterion += penalty * len(found.slopes) * (moved if moved < MIN_REACH else nodes)
            best, least = (found, criterion) if criterion < least else (best, least)
        if not pervasive and model.link_terms(fit) >= model.link_terms(links):
            break
        pervasive = False
    return best


def _principal(states: np.ndarray, loadings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mixes of the states that move the series by more than fitting them would cost."""
    values, vectors = np.linalg.eigh(np.cov(states[rows].T))
    kept = values > 1e-9 * values[-1]
    roots = np.sqrt(values[kept])
    _, sizes, mixes = np.linalg.svd(loadings @ vectors[:, kept] * roots, full_matrices=False)
    return states @ (vectors[:, kept] / roots @ mixes[sizes**2 * len(rows) > 2 * len(loadings)].T)


class _Model:
    """Regressors are numbered: each lag of each series, then the factors at lags from 0."""

    def __init__(self, values: np.ndarray, history: np.ndarray, depth: int, runner: Runner) -> None:
        self.rows, self.ages, self.depth = np.flatnonzero(history >= depth), history.clip(0), depth
        sample, nodes = values[self.rows], values.shape[1]
        self.spread, self.width = sample.std(axis=0, dtype=float), depth * nodes
        self.series = np.nan_to_num((values - sample.mean(axis=0)) * reciprocal(self.spread))
        present, past = lagged_covariance(self.series, self.rows, depth, runner.each)
        self.same_step = present[:, 0]
        matrix, cross = past.reshape(self.width, -1), present[:, 1:].reshape(nodes, -1)
        self.moments = Covariances(matrix, cross, self.same_step.diagonal(), len(self.rows))
        self.own = own = np.tile(np.eye(nodes, dtype=bool), depth)
        self.own_lags = own & (np.arange(self.width) < nodes)
        # The extended BIC: a link also pays for being chosen among all series.
        self.penalties = (math.log(len(self.rows)) + 2 * math.log(nodes) * ~own) * ~self.own_lags

    def lagged(self, columns: np.ndarray, lag: int) -> np.ndarray:
        """A run's first row stands in for the rows before it."""
        return columns[np.arange(len(columns)) - np.minimum(lag, self.ages)]

    def with_columns(self, columns: np.ndarray, variance: np.ndarray | float = 0.0) -> Covariances:
        """The moments with further regressors, known but for an error of some variance."""
        centred = np.zeros((len(columns) + self.depth, columns.shape[1]))
        centred[self.rows] = (columns[self.rows] - columns[self.rows].mean(axis=0)) / len(self.rows)
        present, *past = (
            self.series.T @ centred[lag : lag + len(columns)] for lag in range(self.depth + 1)
        )
        side, own = np.vstack(past), columns.T @ centred[: len(columns)] + variance
        matrix = np.block([[self.moments.matrix, side], [side.T, own]])
        return self.moments._replace(matrix=matrix, cross=np.hstack([self.moments.cross, present]))

    def residual_covariance(
        self, slopes: np.ndarray, moments: Covariances | None = None
    ) -> np.ndarray:
        matrix, cross, *_ = moments or self.moments
        shared = slopes @ cross.T
        covariance = self.same_step - shared - shared.T + slopes @ matrix @ slopes.T
        return covariance + 1e-9 * np.eye(len(slopes))

    def maximise(
        self, scores: np.ndarray, least_noise: np.ndarray, runner: Runner
    ) -> tuple[SparseFit, States]:
        """Fit the model, from a first guess at the factors."""
        (nodes, _), count = self.penalties.shape, scores.shape[1]
        scores = scores * reciprocal(scores[self.rows].std(axis=0))
        smoothed = np.hstack([self.lagged(scores, lag) for lag in range(self.depth + 1)])
        # The guess is made of the series themselves, so part of its every move is their noise.
        moves_squared = autoregression(scores.T, self.rows).squares / len(self.rows)
        variance = np.diag(np.tile(np.minimum(moves_squared / 2, 1 / nodes), self.depth + 1))
        is_older = np.arange(smoothed.shape[1]) >= 2 * count
        penalties = np.hstack(
            [self.penalties, np.tile(is_older * math.log(len(self.rows)), (nodes, 1))]
        )
        support, moves = penalties <= 0, 3 * MOVES
        least = math.inf
        for iteration in range(MAX_ITERATIONS):
            moments = self.with_columns(smoothed, variance)
            fit = sparse_regressions(moments, support, penalties, moves)
            fit = fit._replace(variances=np.maximum(fit.variances, least_noise))
            states = self._states(fit, moments.matrix[self.width :, self.width :], count)
            smoothed, variance = states.smoothed, states.smoothed_variance
            is_steady = (fit.support == support).all() and least - fit.criterion < nodes * STEADY
            support, moves, least = fit.support, MOVES, fit.criterion
            if (is_steady and iteration >= MIN_ITERATIONS) or runner.deadline.passed:
                break
        return fit, states

    def _states(self, fit: SparseFit, covariance: np.ndarray, count: int) -> States:
        """The expectation step. `covariance` is that of the state."""
        links, loadings = fit.slopes[:, : self.width], fit.slopes[:, self.width :]
        weighted = loadings / fit.variances[:, None]
        collapsed = self.series @ weighted
        for lag, slopes in enumerate(np.hsplit(links, self.depth), 1):
            collapsed -= self.lagged(self.series @ (slopes.T @ weighted), lag)
        order = min(max(len(self.rows) // (ROWS_PER_TERM * count), MIN_ORDER), self.depth)
        past = slice(count, count * (order + 1))
        dynamics = np.linalg.lstsq(covariance[past, past], covariance[past, :count])[0].T
        transition, shocks = np.eye(len(covariance), k=-count), np.zeros_like(covariance)
        transition[:count, : dynamics.shape[1]] = dynamics
        shocks[:count, :count] = covariance[:count, :count] - dynamics @ covariance[past, :count]
        model = StateSpace(loadings.T @ weighted, transition, shocks, covariance)
        return estimate_states(model, collapsed, self.ages)

    def prediction(
        self, fit: SparseFit, states: States, noise: np.ndarray, links: SparseFit
    ) -> tuple[Prediction, float]:
        """The nuisance columns, and the criterion of the series' regressions beside them.

        It is infinite unless each factor takes the place of at least two terms of links.
        """
        loadings = fit.slopes[:, self.width :]
        nodes, count = len(loadings), loadings.shape[1] // (self.depth + 1)
        columns = _principal(states.predicted, loadings / np.sqrt(noise)[:, None], self.rows)
        extra = np.full((nodes, columns.shape[1]), True)
        penalties = np.hstack([self.penalties, extra * math.log(len(self.rows))])
        support = np.hstack([fit.support[:, : self.width], extra])
        beside = sparse_regressions(self.with_columns(columns), support, penalties, MAX_TERMS)
        replaced = self.link_terms(links) - self.link_terms(beside)
        criterion = beside.criterion if replaced >= 2 * count else math.inf
        return Prediction(columns, beside.slopes[:, self.width :].T * self.spread, count), criterion

    def link_terms(self, fit: SparseFit) -> int:
        return int(np.count_nonzero(fit.support[:, : self.width] & ~self.own))

    def persistence(self, scores: np.ndarray) -> float:
        """How much of itself the least persistent mode of the factors keeps over one step."""
        now, before = scores[self.rows], scores[self.rows - 1]
        return float(np.abs(np.linalg.eigvals(np.linalg.lstsq(before, now)[0])).min())

    def innovations(self, fit: SparseFit, states: States) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of the errors of prediction, and what the model expects it to be."""
        loadings = fit.slopes[:, self.width :]
        expected = loadings @ states.predicted_variance @ loadings.T + np.diag(fit.variances)
        return self.residual_covariance(fit.slopes, self.with_columns(states.predicted)), expected
