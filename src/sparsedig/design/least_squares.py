"""Least squares on samples, for what no Gram matrix holds."""

from functools import cached_property

import numpy as np

NEGLIGIBLE, RIDGE = 1e-10, 1e-12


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


def reciprocal(values: np.ndarray | np.floating) -> np.ndarray:
    """1 / values, and 0 for what is not positive."""
    return np.divide(1, values, out=np.zeros(np.shape(values)), where=values > 0)


class Regressors:
    """Centred `(columns, rows)` to be regressed on. They may be redundant."""

    def __init__(self, columns: np.ndarray) -> None:
        self.columns, gram = columns, columns @ columns.T
        self.residual_df = columns.shape[1] - 1 - int(np.count_nonzero(gram.diagonal()))
        scale = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        self._scale = scale * scale[:, None]
        self._gram = gram * self._scale + RIDGE * np.eye(len(gram))

    @classmethod
    def of_blocks(cls, rows: int, blocks: list[np.ndarray]) -> "Regressors":
        """A constant and some blocks of `(rows, columns)`."""
        return cls(centred(np.hstack([np.empty((rows, 0)), *blocks])).T)

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse of the Gram matrix."""
        return np.linalg.inv(self._gram) * self._scale

    @cached_property
    def leverages(self) -> np.ndarray:
        """The share of each row's noise that the fit to these columns takes up."""
        return np.einsum("cr,cr->r", self.precision @ self.columns, self.columns)

    def residuals(self, responses: np.ndarray) -> np.ndarray:
        """What is left of `(rows, responses)`."""
        responses, scale = centred(responses), np.sqrt(self._scale.diagonal())[:, None]
        slopes = scale * np.linalg.solve(self._gram, scale * (self.columns @ responses))
        return responses - self.columns.T @ slopes
