"""Least squares on samples, for the few terms that no Gram matrix holds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsedig.estimators.tails import chi_square_log_p, f_log_p

NEGLIGIBLE = 1e-10
# A row with this much leverage has too much say in a fit to be judged against it.
HIGH_LEVERAGE = 0.05


class Gain(NamedTuple):
    log_p: float
    bits: float


def whitened(columns: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """An orthonormal basis of the columns, without what is negligible beside their `sizes`."""
    gram = columns.T @ columns
    sizes = gram.diagonal() if sizes is None else sizes
    scale = (sizes > 0) / np.sqrt(np.where(sizes > 0, sizes, 1))
    values, vectors = np.linalg.eigh(gram * scale * scale[:, None])
    kept = values > NEGLIGIBLE
    return columns @ (scale[:, None] * vectors[:, kept] / np.sqrt(values[kept]))


def _centred(columns: np.ndarray) -> np.ndarray:
    # Taking a row off first leaves a constant column exactly 0.
    shifted = np.subtract(columns, columns[0], dtype=np.float64)
    shifted -= np.ones(len(shifted)) @ shifted / len(shifted)
    return shifted


def residuals(columns: np.ndarray, given: Sequence[np.ndarray]) -> np.ndarray:
    """What a constant and the `given` blocks of columns leave of `columns`."""
    columns = _centred(columns)
    if not given:
        return columns
    basis = whitened(_centred(np.hstack(given)))
    return columns - basis @ (basis.T @ columns)


def added(present: np.ndarray, given: Sequence[np.ndarray], block: np.ndarray) -> Gain:
    """What `block` adds to the mean of `present`.

    The p-value is the larger of the usual one and one that lets each row have its own variance, so
    that neither heavy tails, changes of variance nor rare events pass for a link.
    """
    both, responses = _centred(np.hstack([present, block])), present.shape[1]
    left, sizes = residuals(both, given), np.einsum("rc,rc->c", both, both)
    errors = whitened(left[:, :responses], sizes[:responses])
    inputs = whitened(left[:, responses:], sizes[responses:])
    freedom = len(present) - 1 - sum(int(each.any(axis=0).sum()) for each in given)
    overlap = inputs.T @ errors
    if not overlap.size or freedom <= sum(overlap.shape):
        return Gain(0.0, 0.0)
    unexplained = np.maximum(1 - np.linalg.svd(overlap, compute_uv=False) ** 2, NEGLIGIBLE)
    rest = freedom - inputs.shape[1]
    usual = f_log_p(rest * float((1 / unexplained - 1).sum()), overlap.size, rest)

    trust = np.maximum(1 - np.einsum("rc,rc->r", inputs, inputs) / HIGH_LEVERAGE, 0)
    noise = errors - trust[:, None] * (inputs @ overlap)
    scores = (inputs[:, :, None] * noise[:, None, :]).reshape(len(noise), -1)
    spread = scores.T @ scores * len(noise) / freedom
    spread.flat[:: len(spread) + 1] += NEGLIGIBLE / len(noise)
    statistic = float(overlap.ravel() @ np.linalg.solve(spread, overlap.ravel()))
    bits = -float(np.log(unexplained).sum()) / (2 * math.log(2))
    return Gain(max(usual, chi_square_log_p(statistic, overlap.size)), bits)
