"""Sparse regressions of many targets at once, from covariances: forward–backward selection."""

from typing import NamedTuple

import numpy as np

MAX_TERMS, SHORTLIST = 40, 4
RIDGE = 1e-9


class Covariances(NamedTuple):
    """Of columns and targets that have variances near 1."""

    matrix: np.ndarray  # (columns, columns)
    cross: np.ndarray  # (targets, columns)
    variances: np.ndarray
    rows: int


class SparseFit(NamedTuple):
    support: np.ndarray  # (targets, columns)
    slopes: np.ndarray  # (targets, columns)
    variances: np.ndarray  # of the residuals
    criterion: float  # −2 log likelihood, plus the penalties


def sparse_regressions(
    moments: Covariances, support: np.ndarray, penalties: np.ndarray, moves: int
) -> SparseFit:
    """From `support`, drop or add a column of each target up to `moves` times.

    A column stays if it lowers −2 log likelihood by more than its penalty, or if it has none.
    """
    matrix, cross, rows = moments.matrix, moments.cross, moments.rows
    support, targets = support | (penalties <= 0), np.arange(len(cross))[:, None]
    for move in range(moves + 1):
        sizes = support.sum(axis=1)
        chosen = np.argsort(~support, axis=1, kind="stable")[:, : max(sizes.max(), 1)]
        used = support[targets, chosen]
        corner = matrix[chosen[:, :, None], chosen[:, None]] * used[:, :, None] * used[:, None]
        precision = np.linalg.inv(corner + np.eye(used.shape[1]) * (~used + RIDGE)[:, None])
        own = (precision @ (cross[targets, chosen] * used)[:, :, None])[:, :, 0]
        slopes = np.zeros(cross.shape)
        slopes[targets, chosen] = own
        variances = np.maximum(moments.variances - np.vecdot(slopes, cross), RIDGE)
        if move == moves:
            break
        # Beside a copy, rounding can leave a column's precision below 0.
        losses = rows * np.log1p(
            own**2 / np.abs(np.einsum("tcc->tc", precision)) / variances[:, None]
        )
        margins = np.where(
            used & (penalties[targets, chosen] > 0), losses - penalties[targets, chosen], np.inf
        )
        left = cross - slopes @ matrix
        promise = np.where(
            support, -np.inf, left**2 / np.maximum(matrix.diagonal() * penalties, RIDGE)
        )
        tried = np.argsort(-promise, axis=1)[:, :SHORTLIST]
        overlap = matrix[tried[:, :, None], chosen[:, None]] * used[:, None]
        fresh = np.maximum(matrix.diagonal()[tried] - np.vecdot(overlap @ precision, overlap), 1e-6)
        shares = np.minimum(left[targets, tried] ** 2 / fresh / variances[:, None], 1 - RIDGE)
        gains = np.where(
            support[targets, tried], 0, -rows * np.log1p(-shares) - penalties[targets, tried]
        )
        drops = margins.min(axis=1) < 0
        adds = ~drops & (gains.max(axis=1) > 0) & (sizes < min(MAX_TERMS, rows // 4))
        if not (drops | adds).any():
            break
        support[drops, chosen[drops, margins[drops].argmin(axis=1)]] = False
        support[adds, tried[adds, gains[adds].argmax(axis=1)]] = True
    criterion = rows * np.log(variances).sum() + penalties[support].sum()
    return SparseFit(support, slopes, variances, float(criterion))
