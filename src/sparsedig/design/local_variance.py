"""Weigh each row by the target's own local variance: adaptive least squares.

The variance is a moving average of the squared residuals of the target's autoregression, shrunk
towards their mean (Xu and Phillips, "Adaptive estimation of autoregressive models with time-varying
variances").
"""

from typing import NamedTuple

import numpy as np

from sparsedig.design.autoregression import autoregression

ORDER = 3


class LocalVariance(NamedTuple):
    """The average covers `reach` rows on either side, and `floor` is the mean's share."""

    nodes: tuple[int, ...]
    reach: int
    floor: float

    def weights(self, series: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """They are 0 where the present or the last few steps are missing."""
        squares = squared_innovations(series, ages)
        known = ~np.isnan(squares) | (ages < ORDER)
        return known / shrunk(moving_mean(squares, self.reach), self.floor)


def squared_innovations(series: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """With a mean of 1, and NaN where they are unknown."""
    series, rows, squares = series.astype(float), np.flatnonzero(ages >= ORDER), ages * np.nan
    rows = rows[~np.isnan(sum(series[rows - lag] for lag in range(ORDER + 1)))]
    if len(rows) > 2 * ORDER and (left := autoregression(series[None], rows, ORDER)).squares:
        squares[rows] = left.residuals[0] ** 2 * (len(rows) / left.squares)
    return squares


def moving_mean(squares: np.ndarray, reach: int, hole: int | None = None) -> np.ndarray:
    """Of the known values within `reach` rows, but for those within `hole`. It is 1 if none is.

    >>> moving_mean(np.array([4.0, np.nan, 2.0, 0.0]), 1).tolist()
    [4.0, 3.0, 1.0, 1.0]
    """
    totals = np.cumsum([np.nan_to_num(squares), ~np.isnan(squares)], axis=1)

    def within(reach: int) -> np.ndarray:
        padded = np.pad(np.pad(totals, [(0, 0), (reach + 1, 0)]), [(0, 0), (0, reach)], "edge")
        return padded[:, 2 * reach + 1 :] - padded[:, : len(squares)]

    sums, counts = within(reach) if hole is None else within(reach) - within(hole)
    return np.divide(sums.clip(0), counts, out=np.ones(len(sums)), where=counts > 0)


def shrunk(variances: np.ndarray, floor: np.ndarray | float) -> np.ndarray:
    return floor + (1 - floor) * variances
