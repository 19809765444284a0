"""Share a budget of edges among targets (the paper's Algorithm 2)."""

import numpy as np

from sparsedig.estimators.scorer import TIE
from sparsedig.jit import kernel


@kernel
def allocate(values: np.ndarray, depths: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The best total for every budget up to `k`, and each row's share as `(rows, budgets)`.

    Row `i` offers `values[i, size]` for sizes up to `depths[i]`. A budget that cannot be spent
    gets −∞. Ties go to the earlier rows.
    """
    sizes = np.zeros((len(values), k + 1), np.int16)
    best, before = np.full(k + 1, -np.inf), np.empty(k + 1)
    best[0] = 0.0
    for row in range(len(values)):
        best, before = before, best
        for budget in range(k + 1):
            best[budget] = before[budget] + values[row, 0]
        for size in range(1, min(depths[row], k) + 1):
            totals, shares, value = best[size:], sizes[row, size:], values[row, size]
            for rest in range(len(totals)):
                better = before[rest] + value > totals[rest] + TIE
                totals[rest] = before[rest] + value if better else totals[rest]
                shares[rest] = size if better else shares[rest]
    left, choices = np.arange(k + 1), np.empty(k + 1, np.int16)
    for row in range(len(values) - 1, -1, -1):
        for budget in range(k + 1):
            choices[budget] = sizes[row, budget]
        for budget in range(k + 1):
            sizes[row, budget] = choices[left[budget]]
            left[budget] -= sizes[row, budget]
    return best, sizes


@kernel
def least_gains(best: np.ndarray, most: int) -> np.ndarray:
    """For each number of extra edges, the least that they add anywhere along the curve."""
    gains = np.zeros(most + 1)
    for extra in range(1, most + 1):
        least = np.inf
        for budget in range(len(best) - extra):
            least = min(least, best[budget + extra] - best[budget])
        gains[extra] = least
    return gains


@kernel
def floors_from(lower: np.ndarray, depths: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """For each cell, the best of a known smaller set plus `gains` for the parents it lacks."""
    floors = lower.copy()
    for row in range(len(lower)):
        for size in range(depths[row] + 1):
            larger, value = floors[row, size:], lower[row, size]
            for extra in range(len(larger)):
                larger[extra] = max(larger[extra], value + gains[extra])
    return floors
