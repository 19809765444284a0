"""Logs of tail probabilities, which stay ordered far below the smallest float."""

import math

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtr

TINY = 1e-280


def chi_square_log_p(statistic: float, degrees: float) -> float:
    if degrees <= 0 or statistic <= 0:
        return 0.0
    if (tail := chdtrc(degrees, statistic)) > TINY:
        return math.log(tail)
    half = degrees / 2
    return (half - 1) * math.log(statistic / 2) - statistic / 2 - math.lgamma(half)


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
