"""Notice an effect that is clear in one series, or faint in many."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

ALPHA = 0.005  # the chance of finding each kind of baseline where there is none


class Panel(NamedTuple):
    """How many series there are, and how many independent ones they are worth."""

    series: int
    independent: float

    def log_odds(
        self, ratios: np.ndarray, terms: float, residual_df: float, least: float = 1.5
    ) -> np.ndarray:
        """The log of a p-value over `ALPHA`, for F ratios with a row for each series.

        It is negative where either the largest or the mean ratio is surprising, and the mean
        counts only above `least`.
        """
        ratios = ratios.astype(float)
        mean = ratios.mean(axis=0) * max(residual_df - 2, 1) / residual_df
        pooled = fdtrc(
            terms * self.independent, residual_df * self.independent, np.maximum(mean, 0)
        )
        single = fdtrc(terms, residual_df, np.maximum(ratios.max(axis=0), 0)) * self.series
        chance = np.minimum(np.where(mean > least, pooled, 1), single)
        return np.log(np.maximum(2 * chance, 1e-300) / ALPHA)


def panel_of(values: np.ndarray, pairs: np.ndarray) -> Panel:
    """Judged from the correlations of steps, at rows that have a row before them."""
    rows, nodes = pairs[:: -(-len(pairs) // 1000)], values.shape[1]
    some = slice(None, None, -(-nodes // 64))
    steps = np.subtract(values[:, some][rows], values[:, some][rows - 1], dtype=float)
    steps -= steps.mean(axis=0)
    steps /= np.maximum(np.linalg.norm(steps, axis=0), 1e-300)
    squares, width = (steps.T @ steps) ** 2, steps.shape[1]
    shared = (squares.sum() - squares.trace()) / max(width * (width - 1), 1) - 1 / len(rows)
    return Panel(nodes, nodes / (1 + (nodes - 1) * max(shared, 0)))
