"""Regress every target in many parts at once, from the parts' sums of products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from sparsedig.design.sums import VOID, Sums

RIDGE, FLOOR = 1e-9, 1e-12  # relative and absolute. They make redundant columns harmless.
PIECE_CELLS = 1 << 18


class Added(NamedTuple):
    """Each source given the target's other chosen ones, with axes of regressions and slots.

    Attributes:
        score: `(width, responses)`, what is left of the products of source and target,
        information: `(width, width)`, and of the source with itself.
        wald: The F statistic times its degrees of freedom, over the residual ones.
    """

    score: np.ndarray
    information: np.ndarray
    wald: np.ndarray


class Regressions:
    """One for each entry of `parts`, `targets` and `chosen`, which marks the target's slots.

    Attributes:
        noise: `(responses, responses)`, the products of what is left of each target.
        fitted: How many columns each has.
    """

    def __init__(
        self,
        sums: Sums,
        grams: np.ndarray,
        parts: np.ndarray,
        targets: np.ndarray,
        chosen: np.ndarray,
    ) -> None:
        self._grams, self._parts, self._targets, self._sums = grams, parts, targets, sums
        self._chosen, self._responses, inside = chosen, sums.responses[targets], sums.given[targets]
        item, slot = np.nonzero(chosen)
        inside[item[:, None], sums.blocks[targets[item], slot]] = True
        inside[:, VOID] = False
        self._places = inside.cumsum(axis=1, dtype=np.int32) - 1
        self.fitted, (item, column) = self._places[:, -1] + 1, np.nonzero(inside)
        self._columns = columns = np.full((len(parts), self.fitted.max()), VOID)
        columns[item, self._places[item, column]] = column
        self._inverse = np.linalg.inv(ridged(self._products(columns, columns)))
        cross = self._products(columns, self._responses)
        self._slopes = self._inverse @ cross
        self.noise = (
            ridged(self._products(self._responses, self._responses)) - cross.mT @ self._slopes
        )

    def _products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        size = self._grams.shape[1]
        rows = (self._parts.reshape(-1, *[1] * (first.ndim - 1)) * size + first) * size
        return self._grams.take(rows[..., None] + second[..., None, :])

    def added(self) -> Added:
        """The slots and the width go only as far as some of these targets need."""
        slots, width = extents(self._sums.blocks[np.unique(self._targets)]).max(axis=0)
        blocks, chosen = self._sums.blocks[self._targets, :slots, :width], self._chosen[:, :slots]

        # For a source that is not chosen, what is left is a Schur complement.
        shared = self._products(self._columns, blocks.reshape(len(blocks), -1))
        split = *shared.shape[:2], slots, width
        information = ridged(self._products(blocks, blocks))
        information -= np.einsum(
            "icsa,icsb->isab", shared.reshape(split), (self._inverse @ shared).reshape(split)
        )
        score = self._products(blocks, self._responses[:, None])
        score -= (shared.mT @ self._slopes).reshape(score.shape)

        # For a chosen one, it is the inverse of its part of the inverse.
        item, slot = np.nonzero(chosen)
        live, at = blocks[item, slot] != VOID, self._places[item[:, None], blocks[item, slot]]
        own = self._inverse[item[:, None, None], at[:, :, None], at[:, None]]
        own = np.linalg.inv(np.where(live[:, :, None] & live[:, None], own, np.eye(width) / FLOOR))
        slopes = self._slopes[item[:, None], at] * live[..., None]
        information[item, slot], score[item, slot] = own, own @ slopes

        whitened = score.reshape(len(score), -1, score.shape[3]) @ inverse_root(self.noise)
        share = _quadratic(information, whitened.reshape(score.shape))
        responses = np.count_nonzero(self._responses, axis=1).clip(1)[:, None]
        wald = np.where(chosen, share, share / np.maximum(1 - share / responses, FLOOR))
        return Added(score, information, wald)


def extents(blocks: np.ndarray) -> np.ndarray:
    """For each target, how many slots it fills and its widest block. Each is at least 1."""
    widths = np.count_nonzero(blocks, axis=2)
    filled = (widths > 0) * np.arange(1, widths.shape[1] + 1)
    return np.column_stack([filled.max(axis=1), widths.max(axis=1)]).clip(1)


def alike(sums: Sums, targets: np.ndarray) -> Iterator[np.ndarray]:
    """Places in `targets`, in groups of like shape that fit the cache. Padding is wasted work."""
    widths, given = extents(sums.blocks)[targets, 1], sums.given.sum(axis=1)[targets]
    order = np.lexsort((given, widths))
    for group in np.split(order, np.flatnonzero(np.diff(widths[order])) + 1):
        width = widths[group[0]]
        cells = len(sums.lags) + sums.blocks.shape[1] * width * (given[group[-1]] + 3 * width)
        yield from np.array_split(group, min(len(group) * cells // PIECE_CELLS + 1, len(group)))


def ridged(matrices: np.ndarray) -> np.ndarray:
    """Raise the diagonals a little, in place."""
    diagonal = np.einsum("...aa->...a", matrices)
    diagonal += RIDGE * np.abs(diagonal) + FLOOR
    return matrices


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    """Columns that whiten each matrix, and are 0 for what is negligible in it."""
    values, vectors = np.linalg.eigh(matrices)
    kept = values > np.maximum(100 * RIDGE * values[..., -1:], 10 * FLOOR)
    return vectors * (kept / np.sqrt(np.where(kept, values, 1)))[..., None, :]


def _quadratic(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The trace of vᵀ M⁻¹ v, by elimination. LAPACK's overhead would dwarf matrices so small."""
    total = np.zeros(matrices.shape[:-2])
    while matrices.shape[-1]:
        pivot = np.maximum(matrices[..., 0, 0], FLOOR)
        total += (vectors[..., 0, :] ** 2).sum(axis=-1) / pivot
        factors = matrices[..., 1:, :1] / pivot[..., None, None]
        vectors = vectors[..., 1:, :] - factors * vectors[..., :1, :]
        matrices = matrices[..., 1:, 1:] - factors * matrices[..., :1, 1:]
    return total


def degrees_of(sums: Sums) -> np.ndarray:
    """How many slopes each source of each target has."""
    return np.count_nonzero(sums.blocks, axis=2) * np.count_nonzero(sums.responses, axis=1)[:, None]


def f_tails(wald: np.ndarray, degrees: np.ndarray, residual_df: np.ndarray) -> np.ndarray:
    """The p-values of `Added.wald`. Those above 0.05 or so are not worth their time."""
    wald, degrees, residual_df = np.broadcast_arrays(wald * residual_df, degrees, residual_df)
    tails, some = np.ones(wald.shape), (wald > degrees + 2) & (degrees > 0) & (residual_df > 0)
    tails[some] = fdtrc(degrees[some], residual_df[some], wald[some] / degrees[some])
    return tails
