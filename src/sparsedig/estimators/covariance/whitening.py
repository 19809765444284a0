"""Make each source's columns orthonormal, lag by lag.

This changes no value, and raises the least eigenvalue that the bounds depend on.
"""

import numpy as np

from sparsedig.estimators.covariance.sweeps import REDUNDANT


def whiten(matrix: np.ndarray, sources: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Change a covariance in place. Returns the basis, which columns are not void, and the
    share of each column's variance that its source's earlier columns leave.

    `basis[new, old, source]` gives each new column as a mix of the source's old ones.
    """
    size, places = len(matrix), len(matrix) // sources
    by_row, by_column = matrix.reshape(places, sources, size), matrix.reshape(size, places, sources)
    own = np.einsum("asbs->abs", matrix.reshape(places, sources, places, sources))
    variances, live = np.einsum("aas->as", own).copy(), np.empty((places, sources), bool)
    basis = np.repeat(np.eye(places)[:, :, None], sources, axis=2)
    shares = np.ones((places, sources))
    for place in range(places):
        for earlier in range(place):
            share = own[place, earlier].copy()
            by_row[place] -= share[:, None] * by_row[earlier]
            by_column[:, place] -= share * by_column[:, earlier]
            basis[place] -= share * basis[earlier]
        np.divide(own[place, place], variances[place], shares[place], where=variances[place] > 0)
        live[place] = own[place, place] > REDUNDANT * np.maximum(variances[place], 0)
        scale = live[place] / np.sqrt(np.where(live[place], own[place, place], 1))
        by_row[place] *= scale[:, None]
        by_column[:, place] *= scale
        basis[place] *= scale
    np.fill_diagonal(matrix, 1.0)
    return basis, live.ravel(), shares


def in_basis(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Samples of the old columns, or covariances with them, as those of the new ones."""
    places = rows.reshape(len(rows), *basis.shape[1:])
    return np.einsum("abs,rbs->ras", basis, places).reshape(rows.shape)
