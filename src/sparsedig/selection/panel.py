"""Notice an effect that is clear in one series, or faint in many."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from sparsedig.design.least_squares import centred, reciprocal
from sparsedig.design.rows import thinned

ALPHA = 0.005  # the chance of finding each kind of term where there is none
RECURRING = 0.1  # the share of trials in which one series must show it
MAX_SERIES, MAX_ROWS, LONG_RUN = 64, 1000, 32


class Panel(NamedTuple):
    """How many series there are, and how many independent ones they are worth.

    Where each of several `trials` counts as series of its own, one of them alone shows nothing.
    """

    series: int
    independent: float
    trials: int = 1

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
        largest = np.sort(ratios, axis=0)[-min(math.ceil(RECURRING * self.trials), len(ratios))]
        single = fdtrc(terms, residual_df, np.maximum(largest, 0)) * self.series
        chance = np.minimum(np.where(mean > least, pooled, 1), single)
        return np.log(np.maximum(2 * chance, 1e-300) / ALPHA)


def panel_of(values: np.ndarray, pairs: np.ndarray) -> Panel:
    """Judged from the correlations of changes, at rows that have a row before them.

    Series can move apart from step to step and yet together in the long run, so both are looked at.
    """
    nodes, shared = values.shape[1], 0.0
    values = values[:, :: -(-nodes // MAX_SERIES)]
    for span in (1, min(LONG_RUN, len(values) // LONG_RUN + 1)):
        rows = thinned(pairs[pairs >= span], MAX_ROWS)
        changes = centred(np.subtract(values[rows], values[rows - span], dtype=float))
        changes *= reciprocal(np.linalg.norm(changes, axis=0))
        squares, width = (changes.T @ changes) ** 2, changes.shape[1]
        chance = max(1 / len(rows), span / len(pairs))
        shared = max(shared, (squares.sum() - squares.trace()) / max(width**2 - width, 1) - chance)
    return Panel(nodes, nodes / (1 + (nodes - 1) * shared))
