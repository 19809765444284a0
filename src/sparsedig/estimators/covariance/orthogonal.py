"""Covariances of series that their own past all but determines, such as band-passed ones.

A Gram matrix squares the condition number, so what is new in such a series' next lag is lost to
rounding. Here each series' lags are first made orthonormal by a QR decomposition of the samples,
and only then multiplied.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Design
from sparsedig.design.gram import PIECE_CELLS
from sparsedig.execution import Mapper

# What is left of a column is rounding if it is less than this share of the column's length.
ROUNDING = 1e-11


class Orthogonal(NamedTuple):
    """Each node's lags and present in a better basis, and their covariances.

    Attributes:
        basis: `[new, old, node]`. Old columns are the features at each lag, and then the responses.
            The new responses are what the node's own history leaves of them.
        covariance: Of all the new columns, numbered `place * nodes + node`.
    """

    basis: np.ndarray
    covariance: np.ndarray


def orthogonalise(
    design: Design,
    features: np.ndarray,
    responses: int,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray],
    mapper: Mapper,
) -> Orthogonal:
    """`layout` has each source's node, its lags by place, and the places of its own history."""
    (series, lags, own), each, rows = layout, features.shape[1], design.rows
    size, nodes, given = len(lags) * each + responses, len(series), design.nuisance_basis
    centre = features[rows[0]][:, series].astype(float)
    length = max(PIECE_CELLS // (size * nodes), 4 * size)
    pieces = [slice(start, start + length) for start in range(0, len(rows), length)]

    def samples(piece: slice) -> np.ndarray:
        """As `(nodes, rows, columns)`."""
        past = features[design.earlier(rows[piece, None, None], lags), :, series].swapaxes(2, 3)
        past = (past - centre) * (lags > 0)[:, None]
        present = (design.present(features, rows[piece], slice(None))[..., series] - centre)[
            :, :responses
        ]
        columns = np.concatenate([past.reshape(len(past), -1, nodes), present], axis=1)
        return columns.transpose(2, 0, 1) * design.root_weights[piece, None]

    def triangles(piece: slice) -> np.ndarray:
        nuisance = np.broadcast_to(given[:, piece].T, (nodes, *given[:, piece].T.shape))
        return _triangles(np.concatenate([nuisance, samples(piece)], axis=2))

    factors = np.empty((nodes, 0, len(given) + size))
    for found in mapper(triangles, pieces, 2.0 * length * nodes * size**2):
        factors = _triangles(np.concatenate([factors, found], axis=1))
    lengths = np.linalg.norm(factors[:, :, len(given) :], axis=1)
    factors = factors[:, len(given) :, len(given) :] / len(rows) ** 0.5
    basis = _gram_schmidt(factors, lengths / len(rows) ** 0.5, responses, own * each)
    # The nuisance columns' part can be far larger than what is left, so it goes before multiplying.
    shared = sum(given[:, piece] @ (samples(piece) @ basis.mT) for piece in pieces)

    def multiply(piece: slice) -> np.ndarray:
        columns = samples(piece) @ basis.mT - given[:, piece].T @ shared
        flat = columns.transpose(1, 2, 0).reshape(columns.shape[1], -1)
        return flat.T @ flat / len(rows)

    covariance = sum(mapper(multiply, pieces, 0.03 * length * (nodes * size) ** 2))
    return Orthogonal(basis.transpose(1, 2, 0), np.asarray(covariance))


def _triangles(matrices: np.ndarray) -> np.ndarray:
    """R of each QR decomposition, made square."""
    triangles = np.asarray(np.linalg.qr(matrices, "r"))
    return np.pad(triangles, [(0, 0), (0, triangles.shape[2] - triangles.shape[1]), (0, 0)])


def _gram_schmidt(
    factors: np.ndarray, lengths: np.ndarray, responses: int, own: np.ndarray
) -> np.ndarray:
    """`[node, new, old]` from the triangles. Responses lose only the `own` first columns."""
    nodes, _, size = factors.shape
    basis, columns = np.tile(np.eye(size), (nodes, 1, 1)), factors.mT.copy()
    for place in range(size):
        earlier = np.arange(size) < (place if place < size - responses else own[:, None])
        for _ in range(2):  # one pass leaves too much behind
            shares = (np.vecdot(columns, columns[:, place, None]) * earlier)[:, None]
            columns[:, place] -= (shares @ columns)[:, 0]
            basis[:, place] -= (shares @ basis)[:, 0]
        left = np.linalg.norm(columns[:, place], axis=1)
        scale = (left > ROUNDING * lengths[:, place]) / np.maximum(left, 1e-300)
        columns[:, place] *= scale[:, None]
        basis[:, place] *= scale[:, None]
    return basis
