"""Whether the series are far noisier at some times than at others, and how fast that changes."""

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.local_variance import (
    ORDER,
    LocalVariance,
    moving_mean,
    shrunk,
    squared_innovations,
)
from sparsedig.design.rows import thinned

REACHES, FLOORS = (12, 25, 50, 100, 200), (0.01, 0.03, 0.1, 0.3)
# Each series then costs a Gram matrix of its own. So the log-likelihood of a value has to gain this
# much, which is as if its variance fell by a quarter, and series³ × rows has a limit.
MIN_GAIN, MAX_WORK = 0.15, 2e9
MIN_ROWS, MAX_ROWS, BLOCKS, BLOCK_ROWS = 500, 20_000, 40, 16


def may_vary(values: np.ndarray, ages: np.ndarray) -> bool:
    """A cheap first look: whether the variances differ among a few short blocks."""
    rows = np.flatnonzero(ages >= ORDER)
    if len(rows) < MIN_ROWS or values.size * values.shape[1] ** 2 > MAX_WORK:
        return False
    blocks = rows[thinned(np.arange(len(rows) - BLOCK_ROWS), BLOCKS)[:, None] + range(BLOCK_ROWS)]
    now, before = (values[blocks.ravel() - lag].T for lag in (0, 1))
    left = regress_each(now, [before]).residuals.reshape(-1, *blocks.shape)
    variances = np.vecdot(left, left)
    variances /= variances.mean(axis=1, keepdims=True) + 1e-300
    return bool(-np.log(shrunk(variances, FLOORS[0])).mean() / 2 > MIN_GAIN / 2)


def local_variance(
    values: np.ndarray, ages: np.ndarray, nodes: list[int], weights: np.ndarray | None
) -> LocalVariance | None:
    """The average with the best cross-validated likelihood, if it clearly beats shared `weights`.

    One choice serves all the nodes, so that their evidence stays comparable. A row is judged
    without its neighbours, whose residuals one outlier would raise with its own.
    """
    gains, floors = {}, np.array(FLOORS)[:, None]
    shared = np.ones(len(ages)) if weights is None else 1 / weights
    for node in nodes:
        squares = squared_innovations(values[:, node], ages)
        if len(rows := thinned(np.flatnonzero(~np.isnan(squares)), MAX_ROWS)) >= MIN_ROWS:
            means = np.array([moving_mean(squares, reach, ORDER)[rows] for reach in REACHES])
            local = _loss(squares[rows], shrunk(means[:, None], floors))
            gains[node] = _loss(squares[rows], shared[rows]) - local
    if not gains or (gain := np.mean([*gains.values()], axis=0)).max() < MIN_GAIN:
        return None
    reach, floor = divmod(int(gain.argmax()), len(FLOORS))
    return LocalVariance(tuple(gains), REACHES[reach], FLOORS[floor])


def _loss(squares: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Minus the Gaussian log-likelihood of a row, with the variances at their best scale."""
    return (
        np.log((squares / variances).mean(axis=-1) + 1e-300) + np.log(variances).mean(axis=-1)
    ) / 2
