"""P-values, delays and signs for the parents of a target, from covariances.

A parent is tested as a whole block and, if it has several lags, at its best single lag. The F test
stands alone where the noise looks Gaussian. Elsewhere a parent must also pass a score test that
estimates its own variance and clips outliers, which heavy tails and changing variance do not fool.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsedig.estimators.covariance.diagnostics import Noise
from sparsedig.estimators.covariance.inverse import pseudo_inverse
from sparsedig.estimators.covariance.robust import score_tests
from sparsedig.estimators.covariance.sweeps import UNEXPLAINED
from sparsedig.estimators.scorer import Evidence, Parents
from sparsedig.estimators.tails import chi_square_log_p, f_log_p

BEYOND_DOUBT = (
    300  # a statistic that no residual autocorrelation explains, after one step of history
)


class Family(NamedTuple):
    target: int
    parents: Parents
    partial: np.ndarray  # see `sweeps.partial_covariances`
    basis: np.ndarray  # (parents, width, width): whitened columns from the original ones
    responses: int
    residual_df: int


class Tests(NamedTuple):
    """Statistics and their degrees of freedom, for each parent: the block, then any single lags."""

    statistics: np.ndarray
    degrees: np.ndarray


def evidence(noise: Noise, family: Family) -> Evidence:
    terms = np.array([noise.design.source_terms(parent) for parent in family.parents])
    nodes, lags, width = terms[:, 0, 0], terms.shape[1], family.basis.shape[1]
    own, cross = family.partial[:, :width, :width], family.partial[:, :width, width:]
    variance = family.partial[:, width:, width:]
    shares, ranks = _explained(own, cross, variance)
    shares, ranks = shares[:, None], ranks[:, None]
    place, slopes = np.zeros(len(nodes), np.int64), cross[:, 0, 0]
    if lags > 1:
        original = np.linalg.pinv(family.basis, 1e-12)
        original /= np.maximum(np.linalg.norm(original, axis=2, keepdims=True), 1e-300)
        by_lag = original.reshape(len(nodes), lags, -1, width)
        lag_cross = by_lag @ cross[:, None]
        singles = _explained(by_lag @ own[:, None] @ by_lag.mT, lag_cross, variance[:, None])
        shares, ranks = np.hstack([shares, singles[0]]), np.hstack([ranks, singles[1]])
        place = singles[0].argmax(axis=1)
        slopes = lag_cross[np.arange(len(nodes)), place, 0, 0]

    # A single lag leaves the other lags' degrees of freedom to the noise.
    residual_df = np.maximum(family.residual_df + ranks[:, :1] - ranks, 0)
    wald = residual_df * shares / np.maximum(1 - shares / family.responses, UNEXPLAINED)
    tests = Tests(noise.discount(family.target, nodes, wald), ranks * family.responses)
    doubtful = wald[:, 0].min() < BEYOND_DOUBT or not noise.design.own_lags[family.target]
    gaussian, serial, robust = noise.gaussian[family.target], np.ones(len(nodes)), []
    if not gaussian or (doubtful and noise.may_be_serial(family.target, nodes)):
        scores, serial = score_tests(noise, family.target, family.parents)
        scores = noise.discount(family.target, nodes, scores)
        robust = [] if gaussian else _log_p(Tests(scores, tests.degrees), serial, math.inf)
    log_p = _log_p(tests, serial, family.residual_df * family.responses)

    signs = np.sign(slopes).astype(np.int64) * (shares[:, 0] > 1e-13)
    if noise.features.shape[1] > 1:  # the link need not be a rise or a fall at all
        signs *= slopes**2 / np.maximum(variance[:, 0, 0], UNEXPLAINED) * family.residual_df > 9
    if categories := noise.design.recording.categories:
        signs *= ~np.isin(nodes, list(categories)) & (family.target not in categories)
    columns = {"lag": terms[np.arange(len(nodes)), place, 1].tolist(), "sign": signs.tolist()}
    return Evidence(list(map(max, log_p, robust or log_p)), columns)


def _explained(
    own: np.ndarray, cross: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For stacks of blocks: the sum of squared canonical correlations, and each block's rank."""
    inverse, ranks = pseudo_inverse(own)
    explained = (inverse @ cross) * (cross @ pseudo_inverse(variance)[0])
    return explained.sum(axis=(-2, -1)), ranks


def _log_p(tests: Tests, stretch: np.ndarray, residual_df: float) -> list[float]:
    result = []
    for statistics, degrees in zip(
        (tests.statistics / stretch[:, None]).tolist(), tests.degrees.tolist(), strict=True
    ):
        block, *singles = (
            chi_square_log_p(*test) if residual_df == math.inf else f_log_p(*test, residual_df)
            for test in zip(statistics, degrees, strict=True)
        )
        if singles:
            block = min(block, min(singles) + math.log(len(singles))) + math.log(2)
        result.append(min(block, 0.0))
    return result
