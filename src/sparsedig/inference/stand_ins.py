"""Tell links from series that only stand in for a hidden common factor.

A factor shows in the noise that series share within a step. Any series that carries some of its
past then helps to predict all of them, each in proportion to its loading. A true link moves one
target out of that proportion. So each source's effects on all targets are fitted, robustly, as a
mix of the loadings, and only what stands out of that fit counts.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sparsedig.estimators import Copula, Discrete, Gaussian, Mixed
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.execution import Runner
from sparsedig.inference.study import Study

if TYPE_CHECKING:
    from sparsedig.estimators.covariance.engine import CovarianceScorer

MIN_SERIES = 4  # that a factor must reach, in effect
HUB = 30  # times the usual source's effect along the loadings
FAINT = 20  # on its own a link needs a p-value of alpha over this, whatever the number of pairs
MEDIAN_SQUARE = 0.455  # of a standard normal


class Screen(NamedTuple):
    log_p: np.ndarray  # (sources, targets); only a link makes it small
    factors: int
    decides: bool  # the estimator is linear too, so this test is the better one for its edges


def stand_in_evidence(study: Study, correlations: np.ndarray, runner: Runner) -> Screen | None:
    """`None` where the same-step `correlations` show no factor, or it has no stand-ins."""
    if study.design is None or np.count_nonzero(correlations, axis=0).max() < MIN_SERIES:
        return None
    # To straight lines, the children of one curved link look like a factor.
    if type(study.estimator) not in (Gaussian, Mixed, Copula, Discrete):
        return None
    from sparsedig.estimators.covariance.engine import CovarianceScorer

    design, nodes = study.design, study.design.nodes
    rows = len(design.rows) - design.fitted_terms - 1
    # A factor lengthens own histories, and here all nodes get the longest, if the rows allow.
    depth = max(min(design.depth, rows // (2 * nodes)), design.lag)
    if (residual_df := rows - depth * nodes) < max(depth, 2) * nodes:
        return None
    design = replace(design, own_lags=np.minimum(design.own_lags, depth))
    engine = CovarianceScorer(design, design.recording.values[:, None], 1, False, runner.each)
    if (found := _apart_from_factors(engine, residual_df)) is None:
        return None
    linear = type(study.estimator) is Gaussian and not design.recording.categories
    if not linear:
        # This test has no say over a link that an estimator sees without any slope.
        for target in range(nodes):
            alone = engine.extensions(target, (), np.arange(nodes)) * 2 * math.log(2) * residual_df
            found[0][alone < 2 * design.lag + 4, target] = -np.inf
    return Screen(*found, linear)


def _apart_from_factors(
    engine: "CovarianceScorer", residual_df: int
) -> tuple[np.ndarray, int] | None:
    nodes, lag = engine.design.nodes, engine.design.lag
    matrix, cross = engine.moments.matrix, engine.moments.cross[:, 0]
    precision = np.linalg.inv(matrix + 1e-8 * np.eye(len(matrix)))
    coefficients = cross @ precision
    loadings, spreads = _factors(engine.same_step - coefficients @ cross.T, residual_df)
    if not loadings.size:
        return None
    # Each source's coefficients, as independent draws in units of each target's own noise.
    blocks = np.arange(lag * nodes).reshape(lag, nodes).T
    roots = np.linalg.cholesky(precision[blocks[:, :, None], blocks[:, None, :]])
    scale = math.sqrt(residual_df) / spreads
    scores = np.linalg.solve(roots, coefficients.T[blocks]) * scale
    left = _outstanding(scores, loadings)
    # A factor that the past does not predict has no stand-ins.
    along = (roots @ (scores - left)).transpose(1, 0, 2).reshape(lag * nodes, nodes)
    strengths = (loadings**2).sum(axis=0)
    along = along @ (loadings / np.sqrt(strengths * (1 + strengths)))
    predicted = (along * (matrix[: len(along), : len(along)] @ along)).sum(axis=0)
    if chi_square_log_p(predicted.max() / 1.3, len(along)) > math.log(0.01):
        return None
    squares = left**2
    # Few pairs are linked, so the typical square shows how far the noise is from the model's.
    typical = np.median(squares, axis=(0, 1)) / MEDIAN_SQUARE
    given_all = squares.sum(axis=1) / np.sqrt(np.maximum(typical, 1) * max(typical.mean(), 1))
    # A series can also stand in for the factor's part in a true parent, and help only by cancelling
    # it. That needs the parent beside it, so a link must show on its own as well, if only faintly.
    alone = (_outstanding(cross.T[blocks] * scale, loadings) ** 2).sum(axis=1)
    log_p = np.vectorize(chi_square_log_p)
    faint = log_p(alone, lag) - max(2 * math.log(nodes) - math.log(FAINT), 0)
    return np.maximum(log_p(given_all, lag), faint), loadings.shape[1]


def _outstanding(scores: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """What is left of `(source, lag, target)` effects beside their part along the loadings."""
    nodes, lag, _ = scores.shape
    others = np.repeat(1 - np.eye(nodes), lag, axis=0)
    shared = _robust_fit(scores.reshape(-1, nodes), others, loadings).reshape(scores.shape)
    # Many series stand in for a factor. One source that alone moves them all is a real driver.
    strengths = (shared**2).sum(axis=(1, 2))
    shared[strengths > HUB * np.median(strengths)] = 0
    return scores - shared


def _factors(covariance: np.ndarray, residual_df: int) -> tuple[np.ndarray, np.ndarray]:
    """Factor analysis: the loadings of the widespread factors, in units of each series' own noise,
    and that noise's standard deviation."""
    nodes, variances = len(covariance), np.maximum(covariance.diagonal(), 1e-12)
    own = 1 / np.linalg.inv(covariance + np.diag(0.01 * variances)).diagonal()
    chance = (1 + math.sqrt(nodes / residual_df)) ** 2
    for _ in range(4):
        spreads = np.sqrt(own)
        values, vectors = np.linalg.eigh(covariance / spreads / spreads[:, None])
        real = (values > 2 * chance) & (1 / (vectors**4).sum(axis=0) >= MIN_SERIES)
        real[: nodes - max(nodes // 4, 1)] = False
        loadings = vectors[:, real] * np.sqrt(values[real] - 1)
        own = np.maximum(variances - own * (loadings**2).sum(axis=1), 0.01 * variances)
    return loadings, spreads


def _robust_fit(rows: np.ndarray, allowed: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Each row's best mix of the loadings, by least absolute errors and then ignoring outliers."""
    count, weights = loadings.shape[1], allowed
    products = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(loadings), -1)
    for attempt in range(16):
        grams = (weights @ products).reshape(-1, count, count) + 1e-9 * np.eye(count)
        fitted = (
            np.linalg.solve(grams, ((weights * rows) @ loadings)[:, :, None])[:, :, 0] @ loadings.T
        )
        errors = np.abs(rows - fitted)
        weights = allowed / (np.maximum(errors, 1) if attempt < 12 else 1 + (errors / 3) ** 4)
    return fitted
