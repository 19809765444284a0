"""Least squares on samples, for the few terms that no Gram matrix holds."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsedig.estimators.tails import chi_square_log_p, f_log_p

NEGLIGIBLE, RIDGE = 1e-10, 1e-12
# A row with this much leverage has too much say in a fit to be judged against it.
HIGH_LEVERAGE = 0.05
MIN_LEFT = 0.1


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


def centred(columns: np.ndarray) -> np.ndarray:
    # Taking a row off first leaves a constant column exactly 0.
    shifted = np.subtract(columns, columns[0], dtype=np.float64)
    shifted -= np.ones(len(shifted)) @ shifted / len(shifted)
    return shifted


def noise_scales(leverages: np.ndarray) -> np.ndarray:
    """What brings each row's residual back to the size of its noise (MacKinnon and White's HC2).

    The wildest rows are also the ones that a regression fits best, which hides their noise.
    """
    return 1 / np.sqrt(np.maximum(1 - leverages, MIN_LEFT))


class Given:
    """A constant and some blocks of columns, to be regressed on. They may be redundant."""

    def __init__(self, rows: int, blocks: Sequence[np.ndarray]) -> None:
        self._columns = centred(np.hstack([np.empty((rows, 0)), *blocks]))
        gram = self._columns.T @ self._columns
        sizes = gram.diagonal().copy()
        self.residual_df = rows - 1 - int(np.count_nonzero(sizes))
        self._scale = 1 / np.sqrt(np.where(sizes > 0, sizes, 1))[:, None]
        self._gram = gram * self._scale * self._scale.T + RIDGE * np.eye(len(gram))

    def residuals(self, columns: np.ndarray) -> np.ndarray:
        columns = centred(columns)
        weights = np.linalg.solve(self._gram, self._scale * (self._columns.T @ columns))
        return columns - self._columns @ (self._scale * weights)

    @cached_property
    def leverages(self) -> np.ndarray:
        """The share of each row's noise that the fit to these columns takes up."""
        scaled = self._columns * self._scale.T
        return np.vecdot(scaled @ np.linalg.inv(self._gram), scaled) + 1 / len(scaled)

    def added(self, present: np.ndarray, block: np.ndarray, *also: np.ndarray) -> Gain:
        """What `block` adds to the mean of `present`, given these columns and `also` those."""
        parts = [centred(each) for each in (present, block, np.hstack([block[:, :0], *also]))]
        sizes = [np.einsum("rc,rc->c", each, each) for each in parts]
        bounds = np.cumsum([len(each) for each in sizes[:2]])
        errors, inputs, further = np.hsplit(self.residuals(np.hstack(parts)), bounds)
        further = whitened(further, sizes[2])
        errors, inputs = (
            whitened(each - further @ (further.T @ each), size)
            for each, size in zip((errors, inputs), sizes, strict=False)
        )
        leverages = self.leverages + np.vecdot(further, further)
        return _gain(errors, inputs, leverages, self.residual_df - further.shape[1])


def _gain(errors: np.ndarray, inputs: np.ndarray, leverages: np.ndarray, residual_df: int) -> Gain:
    """Test orthonormal `inputs` against orthonormal `errors`.

    The p-value is the larger of the usual one and one that lets each row have its own variance, so
    that neither heavy tails, changes of variance nor rare events pass for a link.
    """
    overlap = inputs.T @ errors
    if not overlap.size or residual_df <= sum(overlap.shape):
        return Gain(0.0, 0.0)
    unexplained = np.maximum(1 - np.linalg.svd(overlap, compute_uv=False) ** 2, NEGLIGIBLE)
    rest = residual_df - inputs.shape[1]
    usual = f_log_p(rest * float((1 / unexplained - 1).sum()), overlap.size, rest)

    trust = np.maximum(1 - np.einsum("rc,rc->r", inputs, inputs) / HIGH_LEVERAGE, 0)
    noise = errors - trust[:, None] * (inputs @ overlap)
    noise *= noise_scales(leverages)[:, None]
    scores = (inputs[:, :, None] * noise[:, None, :]).reshape(len(noise), -1)
    spread = scores.T @ scores
    spread.flat[:: len(spread) + 1] += NEGLIGIBLE / len(noise)
    statistic = float(overlap.ravel() @ np.linalg.solve(spread, overlap.ravel()))
    bits = -float(np.log(unexplained).sum()) / (2 * math.log(2))
    return Gain(max(usual, chi_square_log_p(statistic, overlap.size)), bits)
