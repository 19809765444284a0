"""The covariance of every lag of every feature with every other."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError, counted
from sparsedig.execution import Mapper

MAX_COLUMNS = 16_000  # about 2 GB for each copy of the matrix
PIECE_ROWS = 4096
PIECE_CELLS = 1 << 20
WORTH_SHARING = 1e8  # multiplications


class Lagged(NamedTuple):
    """The covariances of `features[row - a]` and `features[row - b]`."""

    present: np.ndarray  # `[:, b, :]`, for `a` of 0
    past: np.ndarray  # `[a - 1, :, b - 1, :]`


def check_columns(size: int, nodes: int, lags: int) -> None:
    """Refuse a matrix of `size` columns if it is too large to hold."""
    if size > MAX_COLUMNS:
        remedy = "fewer nodes or a shorter lag" if lags > 1 else "fewer nodes"
        raise InputError(
            f"{nodes} nodes at {counted(lags, 'lag')} make {size:,} columns, "
            f"and the limit is {MAX_COLUMNS:,}. Use {remedy}."
        )


def lagged_covariance(
    features: np.ndarray,
    rows: np.ndarray,
    depth: int,
    mapper: Mapper,
    weights: np.ndarray | float = 1.0,
) -> Lagged:
    """The covariances over `rows`, at lags from 0 to `depth`. `weights` have a mean of 1.

    Only the products with the present are multiplied out. Shifting both lags by one changes a
    product just where the weight changes, as at the ends of a run of rows, so the rest follow
    from those places.
    """
    width = features.shape[1]
    centre = features[rows[:: max(len(rows) // 256, 1)]].mean(axis=0, dtype=np.float64)
    used = np.zeros(len(features))
    used[rows] = weights

    def multiply(piece: slice) -> tuple[np.ndarray, np.ndarray]:
        slab = np.subtract(features[piece.start - depth : piece.stop], centre, dtype=np.float64)
        present = slab[depth:]
        if (used[piece] != 1).any():
            slab[np.isnan(slab)] = 0.0
            present = present * used[piece, None]
        products = np.empty((depth + 1, width, width))
        np.matmul(present.T, slab[depth:], out=products[0])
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

    past = _from_ends(features, centre, used, sums[1:])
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
    features: np.ndarray, centre: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """What a shift by one lag adds to the products of the past. `sums` gets the same."""
    (depth, width), changes = sums.shape, np.diff(weights, append=0.0)
    places, length = np.flatnonzero(changes), max(2 * PIECE_CELLS // (width * depth), 2)
    for start in range(0, len(places), length):
        ends = places[start : start + length]
        history = (features[ends[:, None] - np.arange(depth)] - centre).reshape(len(ends), -1)
        signed = history * changes[ends, None]
        if start == 0:
            products = signed.T @ history
        else:
            products += signed.T @ history
        sums += signed.sum(axis=0).reshape(depth, width)
    return products.reshape(depth, width, depth, width)


def design_covariance(design: Design, features: np.ndarray, mapper: Mapper) -> Lagged:
    """The weighted covariances of `(rows, columns)` given the design's nuisance columns."""
    rows, depth = design.rows, design.depth
    found = lagged_covariance(features, rows, depth, mapper, design.root_weights**2)
    if design.nuisance is not None:
        basis = design.nuisance_basis[1:] * design.root_weights / len(rows) ** 0.5
        shared = np.stack(
            [basis @ features[design.rows_before(lag)] for lag in range(depth + 1)], 1
        )
        for lag, block in enumerate((found.present, *found.past)):
            block -= np.tensordot(shared[:, lag], shared[:, -block.shape[1] :], (0, 0))
    return found


def covariance_with_lags(
    design: Design, features: np.ndarray, columns: np.ndarray, lags: range, mapper: Mapper
) -> np.ndarray:
    """Of `columns` that `partial_out` has been through, with `(rows, features)` at some lags.

    The result is `(columns, lags, features)`.
    """
    weighted, centre = columns * (design.root_weights / len(design.rows)), features[design.rows[0]]

    def multiply(lag: int) -> np.ndarray:
        return weighted @ np.subtract(features[design.rows_before(lag)], centre, dtype=np.float64)

    return np.stack(list(mapper(multiply, list(lags), 0.03 * weighted.size * len(centre))), axis=1)
