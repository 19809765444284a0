"""Regress each series on its own past."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.least_squares import NEGLIGIBLE, reciprocal
from sparsedig.execution import Mapper

BLOCK_CELLS = 1 << 17  # worked on at a time, which stay in the cache


class Autoregression(NamedTuple):
    """Ordinary least squares with a constant, for each series."""

    slopes: np.ndarray  # (series, terms)
    residuals: np.ndarray  # (series, rows), 0 where a value was missing

    @property
    def squares(self) -> np.ndarray:
        return np.vecdot(self.residuals, self.residuals)


def autoregression(series: np.ndarray, rows: np.ndarray, order: int = 1) -> Autoregression:
    """Fit `(series, time)` at some rows, each of which has `order` rows of its trial before it."""
    if rows[-1] - rows[0] == len(rows) - 1:
        lags = [series[:, rows[0] - lag : rows[-1] + 1 - lag] for lag in range(order + 1)]
    else:
        lags = [series.take(rows - lag, axis=1) for lag in range(order + 1)]
    return regress_each(lags[0], lags[1:])


def regress_each(present: np.ndarray, terms: Sequence[np.ndarray]) -> Autoregression:
    """Fit each row of `present` to the same row of the terms, by Gram–Schmidt."""
    *columns, residuals = stack = np.array([*terms, present], np.float64)
    means = stack.mean(axis=2, keepdims=True)
    if np.isnan(means).any():
        known = ~np.isnan(stack).any(axis=0)
        stack[:, ~known] = 0.0
        stack -= stack.sum(axis=2, keepdims=True) / np.maximum(known.sum(axis=1), 1)[:, None]
        stack *= known
    else:
        stack -= means
    sizes = np.vecdot(stack[:-1], stack[:-1])
    shares = np.zeros((len(columns), len(stack), len(present)))
    for place, column in enumerate(columns):
        size = np.vecdot(column, column) if place else sizes[0]
        scale = reciprocal(size * (size > NEGLIGIBLE * sizes[place]))
        shares[place, place + 1 :] = np.vecdot(stack[place + 1 :], column) * scale
        stack[place + 1 :] -= shares[place, place + 1 :, :, None] * column
    slopes = shares[:, -1]
    for place in range(len(columns) - 1, 0, -1):
        slopes[:place] -= shares[:place, place] * slopes[place]
    return Autoregression(slopes.T, residuals)


def by_series(values: np.ndarray) -> np.ndarray:
    """`(time, series)` turned over, as a new array of floats."""
    series = np.empty(values.shape[::-1])
    step = max(BLOCK_CELLS // 16 // max(len(series), 1), 64)
    for start in range(0, len(values), step):
        series[:, start : start + step] = values[start : start + step].T
    return series


def by_blocks(
    work: Callable[[slice], Any], count: int, rows: int, mapper: Mapper | None = None
) -> list[Any]:
    """Apply `work` to a few of `count` series at a time."""
    width = max(BLOCK_CELLS // rows, 2)
    blocks = [slice(start, start + width) for start in range(0, count, width)]
    return list(
        mapper(work, blocks, 10.0 * min(width, count) * rows) if mapper else map(work, blocks)
    )
