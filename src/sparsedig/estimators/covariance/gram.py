"""The covariance of every lag of every feature with every other."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

# Maps a function over pieces of work, in order and possibly on threads.
Mapper = Callable[[Callable[[Any], Any], list[Any], float], Iterable[Any]]

PIECE_ROWS = 4096
PIECE_CELLS = 1 << 20


def lagged_covariance(
    features: np.ndarray, rows: np.ndarray, depth: int, mapper: Mapper
) -> np.ndarray:
    """The covariance over `rows` of `features[row - a]` and `features[row - b]`, as `[a, :, b, :]`.

    Only the products with the present are multiplied out. Shifting both lags by one changes a
    product just at the ends of each run of rows, so the rest follow from those ends.
    """
    width = features.shape[1]
    centre = features[rows[:: max(len(rows) // 256, 1)]].mean(axis=0, dtype=np.float64)
    used = np.zeros(len(features), bool)
    used[rows] = True

    def multiply(piece: slice) -> tuple[np.ndarray, np.ndarray]:
        slab = np.subtract(features[piece.start - depth : piece.stop], centre, dtype=np.float64)
        present = slab[depth:]
        if not used[piece].all():
            slab[np.isnan(slab)] = 0.0
            present = present * used[piece, None]
        products = np.empty((depth + 1, width, width))
        np.matmul(present.T, present, out=products[0])
        for lag in range(1, depth + 1):
            np.matmul(present.T, slab[depth - lag : -lag], out=products[lag])
        return products, np.ones(len(present)) @ present

    length, stop = max(PIECE_ROWS, PIECE_CELLS // width), rows[-1] + 1
    pieces = [slice(start, min(start + length, stop)) for start in range(rows[0], stop, length)]
    gram, sums = np.zeros((depth + 1, width, depth + 1, width)), np.zeros((depth + 1, width))
    for products, total in mapper(multiply, pieces, length * width**2 * (depth + 1) * 0.03):
        gram[0] += products.transpose(1, 0, 2)
        sums[0] += total

    breaks = np.flatnonzero(np.diff(rows) > 1)
    entering, leaving = rows[np.r_[0, breaks + 1]] - 1, rows[np.r_[breaks, -1]]
    length = max(PIECE_CELLS // (width * depth), 1)
    for start in range(0, len(entering), length):
        ends = np.r_[entering[start : start + length], leaving[start : start + length]]
        history = (features[ends[:, None] - np.arange(depth)] - centre).reshape(len(ends), -1)
        signed = history * np.repeat([1.0, -1.0], len(ends) // 2)[:, None]
        gram[1:, :, 1:] += (signed.T @ history).reshape(depth, width, depth, width)
        sums[1:] += signed.sum(axis=0).reshape(depth, width)
    for lag in range(1, depth + 1):
        gram[lag, :, 0] = gram[0, :, lag].T
        gram[lag, :, 1:] += gram[lag - 1, :, :-1]
        sums[lag] += sums[lag - 1]
    for lag in range(depth + 1):
        gram[lag] -= np.multiply.outer(sums[lag] / len(rows), sums)
    gram /= len(rows)
    return gram
