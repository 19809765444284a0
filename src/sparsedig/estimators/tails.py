"""Logs of tail probabilities, which stay ordered far below the smallest float."""

import math

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, ndtri_exp, stdtr

TINY = 1e-280


def chi_square_log_p(statistic: float, degrees: float) -> float:
    if degrees <= 0 or statistic <= 0:
        return 0.0
    if (tail := chdtrc(degrees, statistic)) > TINY:
        return math.log(tail)
    half = degrees / 2
    return (half - 1) * math.log(statistic / 2) - statistic / 2 - math.lgamma(half)


def chi_square_of(log_p: float) -> float:
    """The chi-square of one degree that has this log p-value."""
    return float(ndtri_exp(max(log_p, -1e15) - math.log(2))) ** 2


def _deviate(squares: np.ndarray, degrees: np.ndarray | float) -> np.ndarray:
    """Wallace's normal deviate of a chi-square."""
    excess = squares - degrees
    root = np.sqrt(np.maximum(excess - degrees * np.log(squares / degrees), 0.0))
    return np.copysign(root, excess) + np.sqrt(2 / degrees) / 3


_SQUARES = np.geomspace(1e-6, 1e12, 600)
_DEVIATES = _deviate(_SQUARES, 1.0)


def with_one_degree(squares: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The chi-squares of one degree that have nearly the same p-values as some others.

    >>> with_one_degree(np.array([3.84, 18.31]), np.array([1, 10])).round().tolist()
    [4.0, 4.0]
    """
    if degrees.max() <= 1:
        return squares
    deviates = _deviate(np.maximum(squares, _SQUARES[0]), np.maximum(degrees, 1.0))
    return np.interp(deviates, _DEVIATES, _SQUARES)


def f_log_p(statistic: float, degrees: float, residual_df: float) -> float:
    """For a Wald statistic (F times `degrees`) whose noise was estimated with `residual_df`."""
    if degrees <= 0 or residual_df <= 0 or statistic <= 0:
        return 0.0
    if (tail := fdtrc(degrees, residual_df, statistic / degrees)) > TINY:
        return math.log(tail)
    return min(
        chi_square_log_p(residual_df * math.log1p(statistic / residual_df), degrees), math.log(TINY)
    )


def t_as_chi_square(t: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The chi-squares of one degree that have the same p-values as some t statistics."""
    degrees = np.maximum(degrees, 1e-3)
    tails = stdtr(degrees, -t)
    far = degrees * np.log1p(t**2 / degrees)
    return np.where(tails > TINY, ndtri(np.maximum(tails, TINY)) ** 2, far)
