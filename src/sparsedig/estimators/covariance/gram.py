"""The covariance of every lag of every feature with every other."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from sparsedig.execution import Mapper

PIECE_ROWS = 4096
PIECE_CELLS = 1 << 20
WORTH_SHARING = 1e8  # multiplications


class Lagged(NamedTuple):
    """The covariances of `features[row - a]` and `features[row - b]`."""

    present: np.ndarray  # `[:, b, :]`, for `a` of 0
    past: np.ndarray  # `[a - 1, :, b - 1, :]`


def lagged_covariance(features: np.ndarray, rows: np.ndarray, depth: int, mapper: Mapper) -> Lagged:
    """The covariances over `rows`, at lags from 0 to `depth`.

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

    span = rows[-1] + 1 - rows[0]
    count = -(-span // max(PIECE_ROWS, PIECE_CELLS // width))
    # An even number of equal pieces keeps two threads busy to the end.
    count += count % 2 * (span * width**2 > WORTH_SHARING)
    pieces = list(starmap(slice, pairwise(rows[0] + span * np.arange(count + 1) // count)))
    present, sums = np.zeros((width, depth + 1, width)), np.zeros((depth + 1, width))
    for products, total in mapper(multiply, pieces, span / count * width**2 * (depth + 1) * 0.03):
        present += products.transpose(1, 0, 2)
        sums[0] += total

    past = _from_ends(features, centre, rows, sums[1:])
    past[0] += present[:, :-1]
    for lag in range(1, depth):
        past[lag, :, 0] += present[:, lag].T
        past[lag, :, 1:] += past[lag - 1, :, :-1]
    means = sums.cumsum(axis=0) / len(rows)
    for block, mean in zip((present, *past), means, strict=True):
        block /= len(rows)
        block -= np.multiply.outer(mean, means[-block.shape[1] :])
    return Lagged(present, past)


def _from_ends(
    features: np.ndarray, centre: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """What a shift by one lag adds to the products of the past. `sums` gets the same."""
    (depth, width), breaks = sums.shape, np.flatnonzero(np.diff(rows) > 1)
    entering, leaving = rows[np.r_[0, breaks + 1]] - 1, rows[np.r_[breaks, -1]]
    length = max(PIECE_CELLS // (width * depth), 1)
    for start in range(0, len(entering), length):
        ends = np.r_[entering[start : start + length], leaving[start : start + length]]
        history = (features[ends[:, None] - np.arange(depth)] - centre).reshape(len(ends), -1)
        signed = history * np.repeat([1.0, -1.0], len(ends) // 2)[:, None]
        if start == 0:
            products = signed.T @ history
        else:
            products += signed.T @ history
        sums += signed.sum(axis=0).reshape(depth, width)
    return products.reshape(depth, width, depth, width)
