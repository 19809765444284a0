"""The regression on all columns, and the least eigenvalue: what the bounds are made of."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sparsedig.estimators.covariance.sweeps import REDUNDANT

# Eigenvalues below the first are exact dependencies. Between the two, rounding could pass for
# information, so no bound is drawn from the inverse.
NULL, TRUSTED = 1e-12, 1e-8


class Inverse(NamedTuple):
    """What is known of a covariance's inverse.

    Attributes:
        matrix: The pseudo-inverse, or zeros where it cannot be trusted.
        dependent: Columns that others can stand in for. Taking one out may cost nothing.
        least_eigenvalue: A proved lower bound; 0 for a singular covariance.
        slack: How far rounding may have moved a residual variance. 1 voids every bound.
    """

    matrix: np.ndarray
    dependent: np.ndarray
    least_eigenvalue: float
    slack: float


def invert(covariance: np.ndarray, rows: int) -> Inverse:
    size = len(covariance)
    if size < rows:
        factor, failed = lapack.dpotrf(covariance.T, lower=True)
        if not failed:
            lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
            matrix = np.add(lower, lower.T, order="C")
            matrix.flat[:: size + 1] /= 2
            if least := _least_eigenvalue(covariance, matrix):
                return Inverse(matrix, np.zeros(size, bool), least, 1e-14 / least)
        values, vectors = np.linalg.eigh(covariance)
        null = values < NULL * max(values[-1] / 10, 1)
        if (least := values[~null][0]) > TRUSTED:
            matrix = (vectors[:, ~null] / values[~null]) @ vectors[:, ~null].T
            dependent = (vectors[:, null] ** 2).sum(axis=1) > 1e-20 / least
            return Inverse(matrix, dependent, 0.0, 1e-14 / least)
    return Inverse(np.zeros_like(covariance), np.ones(size, bool), 0.0, 1.0)


def is_above(covariance: np.ndarray, least: float) -> bool:
    """Whether every eigenvalue is above `least`, as a Cholesky factorisation proves."""
    shifted = covariance.copy()
    shifted.flat[:: len(shifted) + 1] -= least
    return not lapack.dpotrf(shifted.T, lower=True, overwrite_a=True, clean=False)[1]


def _least_eigenvalue(covariance: np.ndarray, inverse: np.ndarray) -> float:
    """Estimate by power iteration, then prove a little less by a Cholesky factorisation."""
    vector = np.random.default_rng(0).standard_normal(len(inverse))
    for _ in range(24):
        vector = inverse @ (vector / np.linalg.norm(vector))
    least = 0.92 / float(np.linalg.norm(vector))
    while least > TRUSTED:
        if is_above(covariance, least):
            return least * 0.999
        least *= 0.75
    return 0.0


def pseudo_inverse(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a stack of small covariances: their inverses without what is redundant, and ranks."""
    if matrices.shape[-1] == 1:
        kept = matrices > REDUNDANT
        return kept / np.maximum(matrices, REDUNDANT), kept[..., 0, 0].astype(np.int64)
    values, vectors = np.linalg.eigh(matrices)
    kept = values > REDUNDANT
    scaled = vectors * (kept / np.maximum(values, REDUNDANT))[..., None, :]
    return scaled @ vectors.mT, kept.sum(axis=-1)
