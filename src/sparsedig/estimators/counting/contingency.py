"""Statistics for one source within strata, from the occupied cells of a joint table."""

import math

import numpy as np

from sparsedig.estimators.counting.refinement import sorted_by
from sparsedig.estimators.counting.tables import Sources, Target, contexts_of, join, tally
from sparsedig.jit import kernel, step, subroutine

MAX_POOLED_CELLS = 1024
# What `parent_statistics` gives for each parent and each view of it.
G, MEAN, DEGREES, POOLED, POOLED_TESTS, COVARIANCE = range(6)


@kernel
def occupied_cells(
    sources: Sources, target: Target, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One row from each occupied cell of a family's table, and the cell's count."""
    labels, count = contexts_of(sources, target, parents)
    counts = tally(labels, join(labels, count, target.present, target.outcomes))
    occupied = 0
    for each in counts:
        occupied += each > 0
    rows, sizes = np.empty(occupied, np.int64), np.empty(occupied, np.int64)
    for row, label in enumerate(labels):
        if counts[label]:
            occupied -= 1
            rows[occupied], sizes[occupied], counts[label] = row, counts[label], 0
            if not occupied:
                break
    return rows, sizes


@step
def _weight(count: float) -> float:
    return count * math.log(count) if count > 0 else 0.0


@step
def _expected_weight(total: int, first: int, second: int) -> float:
    """E[c ln c] for the overlap c of two random subsets of these sizes."""
    mean = first * second / total
    if mean > 12:
        variance = mean * (1 - first / total) * (total - second) / (total - 1)
        return _weight(mean) + variance / (2 * mean) * (1 + 1 / (6 * mean))
    # Chances relative to the smallest overlap's, which need no factorials.
    count, chance, chances, weights = max(first + second - total, 0), 1.0, 0.0, 0.0
    while chance > 1e-9 * chances:
        chances, weights = chances + chance, weights + chance * _weight(count)
        count += 1
        chance *= (
            (first - count + 1) * (second - count + 1) / count / (total - first - second + count)
        )
    return weights / chances


@step
def _note(states: np.ndarray, seen: int, counts: np.ndarray, state: int, size: int) -> int:
    """Add to a state's count, listing it if it is new. Returns how many are listed."""
    counts[state] += size
    states[seen] = state
    return seen + (counts[state] == size)


@subroutine
def _statistics(
    strata: np.ndarray,
    count: int,
    symbols: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    result: np.ndarray,
) -> None:
    """`symbols` and `values` hold the source in their first row and the outcome in their second."""
    states = outcomes = 1
    cells, joint = np.empty(len(sizes), np.uint32), np.empty(len(sizes), np.uint32)
    for place in range(len(sizes)):
        states, outcomes = max(states, symbols[0, place] + 1), max(outcomes, symbols[1, place] + 1)
        cells[place], joint[place] = place, strata[place]
    merged = np.zeros(join(joint, join(joint, count, symbols[0], states), symbols[1], outcomes))
    pools = states * outcomes <= MAX_POOLED_CELLS
    # For each pair of states: its excess over chance, and that excess's variance and 4th cumulant.
    pooled = np.zeros((states if pools else 0, outcomes, 3))
    for cell in cells:
        merged[joint[cell]] += sizes[cell]
        if pools:
            pooled[symbols[0, cell], symbols[1, cell], 0] += sizes[cell]
    for size in merged:
        result[G] += 2 * _weight(size)

    order, start = sorted_by(strata, count, cells), 0
    lefts, rights = np.zeros(states, np.int64), np.zeros(outcomes, np.int64)
    left_states, right_states = np.empty(states + 1, np.int64), np.empty(outcomes + 1, np.int64)
    while start < len(order):
        stratum, total, across, down = strata[order[start]], 0, 0, 0
        left_sum = right_sum = 0.0
        while start < len(order) and strata[order[start]] == stratum:
            cell = order[start]
            across = _note(left_states, across, lefts, symbols[0, cell], sizes[cell])
            down = _note(right_states, down, rights, symbols[1, cell], sizes[cell])
            left_sum += sizes[cell] * values[0, cell]
            right_sum += sizes[cell] * values[1, cell]
            result[COVARIANCE] += sizes[cell] * values[0, cell] * values[1, cell]
            total, start = total + sizes[cell], start + 1
        result[COVARIANCE] -= left_sum * right_sum / total
        margins, expected = -_weight(total), 0.0
        for right in right_states[:down]:
            margins += _weight(rights[right])
        for left in left_states[:across]:
            margins += _weight(lefts[left])
            for right in right_states[:down]:
                if min(across, down) > 1:
                    expected += _expected_weight(total, lefts[left], rights[right])
                if pools:
                    first, second = lefts[left] / total, rights[right] / total
                    pooled[left, right, 0] -= total * first * second
                    first, second = first * (1 - first), second * (1 - second)
                    variance = first * second * total * total / max(total - 1, 1)
                    pooled[left, right, 1] += variance
                    pooled[left, right, 2] += variance * (
                        1 - 3 * first - 3 * second + 6 * first * second
                    )
            lefts[left] = 0
        for right in right_states[:down]:
            rights[right] = 0
        result[G] -= 2 * margins
        if min(across, down) > 1:
            result[MEAN] += max(2 * (expected - margins), (across - 1) * (down - 1))
            result[DEGREES] += (across - 1) * (down - 1)

    result[POOLED_TESTS] = (states if states > 2 else 1) * (outcomes if outcomes > 2 else 1)
    for left in range(len(pooled)):
        for right in range(outcomes):
            excess, variance = abs(pooled[left, right, 0]), pooled[left, right, 1]
            if variance > 1e-9:
                # Rare coincidences have a Poisson tail, which the fourth cumulant gives away.
                jump = math.sqrt(max(pooled[left, right, 2] / variance, 1e-6))
                ratio = jump * excess / variance
                deviance = 2 * variance / jump**2 * ((1 + ratio) * math.log1p(ratio) - ratio)
                result[POOLED] = max(result[POOLED], deviance)


@kernel
def parent_statistics(
    history: np.ndarray,
    histories: int,
    views: np.ndarray,
    states: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """For each parent and view: G, its null mean and degrees of freedom, and the pooled test.

    `views` is `(parents, views, 2, cells)`: the parent's symbols, and the outcome's. The first view
    is the whole parent, and any others are its single lags. `values` has the same shape.
    """
    result, strata = np.zeros((len(views), views.shape[1], 6)), np.empty_like(history)
    for parent in range(len(views)):
        count = histories
        for cell in range(len(strata)):
            strata[cell] = history[cell]
        count = join(strata, count, np.zeros_like(strata), np.int64(1))
        for other in range(len(views)):
            if other != parent:
                count = join(strata, count, views[other, 0, 0], states[other])
        for view in range(views.shape[1]):
            _statistics(
                strata,
                count,
                views[parent, view],
                values[parent, view],
                sizes,
                result[parent, view],
            )
    return result
