"""What series still share within one step, given their past and their parents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsedig.design.design import Parents
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import thinned
from sparsedig.design.same_step import FALSE_ALARMS, chance_correlation, chance_eigenvalue
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner

MIN_ROWS, MAX_CELLS = 1500, 200_000
NOTABLE = 0.2
MARGIN = 1.2  # over chance, for series that share their changes of variance


class ResidualCorrelations(NamedTuple):
    matrix: np.ndarray  # with a diagonal of 0
    rows: int
    effective_rows: float  # fewer, where series share their changes of variance

    @property
    def notable(self) -> np.ndarray:
        """The pairs whose correlation is neither weak nor within reach of chance."""
        return np.abs(self.matrix) > max(self._chance, NOTABLE)

    @property
    def _chance(self) -> float:
        return MARGIN * chance_correlation(len(self.matrix), self.rows)

    def beat_chance(self, edges: set[tuple[int, int]]) -> bool:
        """Whether one pair shares something, or the pairs of `edges` do, or many a little."""
        linked = np.array([self.matrix[pair] for pair in {tuple(sorted(each)) for each in edges}])
        if edges and self.rows * linked @ linked > MARGIN * chdtri(len(linked), FALSE_ALARMS):
            return True
        if np.abs(self.matrix).max() > self._chance:
            return True
        vector = self.matrix[np.abs(self.matrix).sum(axis=1).argmax()]
        for _ in range(20):  # power iteration
            vector = vector + self.matrix @ vector
            vector *= reciprocal(np.linalg.norm(vector))
        excess = chance_eigenvalue(len(self.matrix), self.rows) - 1
        return bool(vector @ self.matrix @ vector > excess)


def residual_correlations(
    scorer: Scorer, parents: Sequence[Parents], runner: Runner
) -> ResidualCorrelations:
    nodes, fits = len(parents), scorer.fits
    # A factor too faint to show in these rows is too faint to make an edge in all of them.
    places = thinned(
        np.arange(scorer.rows), max(MIN_ROWS, MAX_CELLS / nodes, 3 * scorer.rows / nodes)
    )

    def of_target(target: int) -> np.ndarray:
        return fits.residuals(target, parents[target], places)

    found = list(runner.each(of_target, list(range(nodes)), 5e4 + 20 * len(places)))
    return correlations_of(np.array(found))


def correlations_of(residuals: np.ndarray) -> ResidualCorrelations:
    """Of `(nodes, rows)`."""
    # Clipping keeps one shared outlier from passing for a correlation.
    limits = 3 * np.abs(residuals).mean(axis=1, keepdims=True)
    residuals = np.clip(residuals, -limits, limits)
    residuals -= residuals.mean(axis=1, keepdims=True)
    residuals *= reciprocal(np.linalg.norm(residuals, axis=1, keepdims=True))
    residuals = residuals.astype(np.float32)
    matrix = residuals @ residuals.T
    np.fill_diagonal(matrix, 0)
    # The variance of a correlation between unrelated series is the sum of their squares' products.
    squares, (nodes, rows) = np.square(residuals, out=residuals), residuals.shape
    totals = squares.sum(axis=0)
    variance = float(totals @ totals - np.vdot(squares, squares)) / max(nodes * (nodes - 1), 1)
    variance -= 2 * float(np.vdot(matrix, matrix)) / rows / max(nodes * (nodes - 1), 1)
    return ResidualCorrelations(matrix, rows, 1 / max(variance, 1 / rows))
