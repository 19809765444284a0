"""The goal of each target's best set under an L0 penalty."""

import math

import numpy as np
from scipy.special import chdtri

from sparsedig.design.design import Parents
from sparsedig.search import ParentTable

# Larger sets grow by tests alone. Unlike the penalty, those allow for heavy tails.
MAX_PROPOSED = 8
MAX_LEVEL = 0.15


class L0Penalty:
    """Every parent must add more than noise does with a chance of `level`."""

    def __init__(self, table: ParentTable, level: float) -> None:
        scorer, sizes = table.scorer, np.arange(table.lower.shape[1])
        widths = np.empty(table.lower.shape, np.int64)
        degrees, biases = np.empty(widths.shape), np.empty(widths.shape)
        typical = max(int(np.median(scorer.widths)), 1)
        for row, choices in enumerate(table.choices):
            widths[row] = scorer.width(choices.required) + typical * sizes
            degrees[row] = scorer.degrees(choices.target, widths[row])
            biases[row] = scorer.penalty(choices.target, widths[row])
        added = np.maximum.accumulate(np.maximum(np.diff(degrees), 1), axis=1)
        distinct, places = np.unique(added.round(1), return_inverse=True)
        thresholds = chdtri(distinct, min(level, MAX_LEVEL))[places]
        self.penalties = biases[:, :1] - biases
        rows = np.array([[scorer.rows_of(each.target)] for each in table.choices])
        self.penalties[:, 1:] += thresholds.cumsum(axis=1) / (2 * math.log(2) * rows)
        self.penalties[:, 1:] = np.maximum(self.penalties[:, 1:], 1e-9 * sizes[1:])
        self.penalties[:, sizes > min(scorer.capacity, MAX_PROPOSED)] = 1e9

    def sizes(self, table: ParentTable) -> np.ndarray:
        return (table.lower - self.penalties).argmax(axis=1)

    def best_sets(self, table: ParentTable) -> list[Parents]:
        return [
            sets[size] for sets, size in zip(table.sets, self.sizes(table).tolist(), strict=True)
        ]

    def floors(self, table: ParentTable) -> np.ndarray:
        return (table.lower - self.penalties).max(axis=1, keepdims=True) + self.penalties

    def depths(self, table: ParentTable) -> np.ndarray:
        return self.sizes(table) + 1

    def has_answer(self, table: ParentTable) -> bool:
        return True
