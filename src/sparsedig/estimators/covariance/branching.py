"""Branch and bound over parent sets.

Two bounds end a branch. No subset explains more than all the sources that are still allowed,
which a backward sweep tracks. And a few sources explain no more than the sum of their squared
covariances with the residual, over the least eigenvalue of all columns.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.estimators.covariance.sweeps import (
    REDUNDANT,
    UNEXPLAINED,
    State,
    System,
    block_determinants,
    conditioned,
    descend,
    determinant,
    start,
    sweep,
    sweep_source,
)
from sparsedig.jit import kernel, step

# A backward sweep costs more with every column taken out. Leaving more in only loosens the bound.
MAX_EXCLUDED = 48
BETTER = 1 - 1e-12


class Problem(NamedTuple):
    forward: System
    backward: System
    given: np.ndarray
    removable: np.ndarray  # the columns whose exclusion the backward sweep can follow
    width: int
    widths: np.ndarray  # each source's rank
    inflation: np.ndarray  # the penalty for each total rank, as a factor
    least_eigenvalue: float


class Frontier(NamedTuple):
    """The open candidates at each level: `order[level, position[level] :]`."""

    order: np.ndarray
    position: np.ndarray
    ranked: np.ndarray  # up to where `order` is sorted by strength
    strengths: np.ndarray  # (levels, sources)
    losses: np.ndarray  # the residual determinant at each level


@step
def _measure(state: State, level: int, scratch: np.ndarray, strengths: np.ndarray) -> float:
    """Each source's squared covariance with the whitened residual. Returns its determinant."""
    width, sources = state.blocks.shape[2:]
    cross, variance, product = state.cross[level], state.variance[level], 1.0
    columns = width * sources
    for source in range(sources):
        strengths[source] = 0.0
    # Each row of `scratch`: a response's covariances less the earlier ones', then its variances.
    for first in range(len(cross)):
        row, own = scratch[first], cross[first]
        for column in range(columns):
            row[column] = own[column]
        for second in range(first, len(cross)):
            row[columns + second] = variance[second, first]
        for earlier in range(first):
            if scratch[earlier, columns + earlier] > REDUNDANT:
                share = scratch[earlier, columns + first] / scratch[earlier, columns + earlier]
                for column in range(len(row)):
                    row[column] -= share * scratch[earlier, column]
        left = max(row[columns + first], UNEXPLAINED)
        product, scale = product * left, 1 / left
        for place in range(width):
            part = row[place * sources :]
            for source in range(sources):
                strengths[source] += part[source] * part[source] * scale
    return product


@step
def _rank(frontier: Frontier, level: int, stop: int) -> None:
    """Sort the strongest candidates to the front, only as far as they are needed."""
    order, strengths = frontier.order[level], frontier.strengths[level]
    for place in range(frontier.ranked[level], stop):
        top, strongest = place, strengths[order[place]]
        for other in range(place + 1, len(order)):
            if strengths[order[other]] * BETTER > strongest:
                top, strongest = other, strengths[order[other]]
        # Shifting rather than swapping leaves equal candidates in node order.
        source = order[top]
        for other in range(top, place, -1):
            order[other] = order[other - 1]
        order[place] = source
    frontier.ranked[level] = max(frontier.ranked[level], stop)


@step
def _exclude(problem: Problem, backward: State, level: int, source: int) -> None:
    for place in range(problem.width):
        column = place * len(problem.widths) + source
        if problem.removable[column] and backward.swept[level] < MAX_EXCLUDED:
            sweep(problem.backward.matrix, backward, level, column, 1.0)


@step
def _inflation(problem: Problem, width: int) -> float:
    return problem.inflation[min(width, len(problem.inflation) - 1)]


@kernel
def root_strengths(problem: Problem, chosen: np.ndarray) -> tuple[float, np.ndarray]:
    """The residual determinant after `chosen`, and each source's strength against it."""
    sources, responses = len(problem.widths), len(problem.forward.cross)
    state = conditioned(problem.forward, problem.given, chosen, np.int64(1), problem.width, sources)
    scratch = np.zeros((responses, problem.width * sources + responses))
    strengths = np.empty(sources)
    return _measure(state, np.int64(0), scratch, strengths), strengths


@kernel
def best_set(
    problem: Problem,
    chosen: np.ndarray,
    candidates: np.ndarray,
    excluded: np.ndarray,
    slots: int,
    leading: int,
    least: float,
    allowance: float,
) -> tuple[float, np.ndarray, float, Frontier, int]:
    """Look for `slots` candidates, two or more, that leave a loss below `least`.

    Returns the least loss and its candidates (−1 if there were none), the work done, and the
    frontier with its deepest open level: −1 unless the allowance ran out.
    """
    sources, count, width = len(problem.widths), len(candidates), problem.width
    responses, columns = problem.forward.cross.shape
    matrix, top = problem.forward.matrix, np.int64(0)
    forward = conditioned(problem.forward, problem.given, chosen, slots, width, sources)
    backward = start(problem.backward, slots, np.int64(MAX_EXCLUDED), top, top)
    for source in excluded:
        _exclude(problem, backward, top, source)
    frontier = Frontier(
        np.empty((slots, count), np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        np.empty((slots, sources)),
        np.empty(slots),
    )
    order, position = frontier.order, frontier.position
    scratch, results = np.zeros((responses, width * sources + responses)), np.empty(sources)
    stack = np.empty((width + responses, width + responses, sources))
    corner, single = np.empty((responses, responses, 1)), np.empty(1)
    best, spent, narrowest = np.full(slots, -1), np.zeros(slots, np.int64), 1 << 40
    for parent in chosen:
        spent[0] += problem.widths[parent]
    for place, source in enumerate(candidates):
        order[0, place], narrowest = source, min(narrowest, problem.widths[source])
    frontier.losses[0] = _measure(forward, top, scratch, frontier.strengths[0])
    # With only some candidates allowed to lead, the top level keeps its order, and so no ranks.
    in_order = leading < count

    level, work = top, 0.0
    while level >= 0:
        here, left = position[level], slots - level
        reach = least * BETTER / _inflation(problem, spent[level] + left * narrowest)
        hopeless = here + left > count or (level == 0 and here >= leading)
        hopeless = hopeless or determinant(backward.variance[level], corner, single) >= reach
        if not hopeless and not (in_order and level == 0):
            _rank(frontier, level, here + left)
            explained = 0.0
            for place in range(here, here + left):
                explained += frontier.strengths[level, order[level, place]]
            unexplained = problem.least_eigenvalue - explained * (1 + 1e-9)
            hopeless = frontier.losses[level] * unexplained > reach * problem.least_eigenvalue
        if hopeless:
            level -= 1
            if level >= 0:
                _exclude(problem, backward, level, order[level, position[level] - 1])
                work += 0.15 * columns * width * (backward.swept[level] + 4)
            continue
        if work > allowance:
            break

        source = order[level, here]
        position[level] += 1
        descend(forward, level)
        sweep_source(matrix, forward, level + 1, source)
        spent[level + 1] = spent[level] + problem.widths[source]
        work += 100 + 2 * count + 0.15 * columns * width * (forward.swept[level] + 4 * len(stack))
        if left > 2:
            descend(backward, level)
            level += 1
            for place in range(here + 1, count):
                order[level, place] = order[level - 1, place]
            position[level] = frontier.ranked[level] = here + 1
            frontier.losses[level] = _measure(forward, level, scratch, frontier.strengths[level])
            continue
        block_determinants(forward, level + 1, stack, results)
        for last in order[level, here + 1 :]:
            if results[last] < reach:
                loss = results[last] * _inflation(problem, spent[level + 1] + problem.widths[last])
                if loss < least * BETTER:
                    least, best[-1] = loss, last
                    for earlier in range(level + 1):
                        best[earlier] = order[earlier, position[earlier] - 1]
        if backward.swept[level] < 12:
            _exclude(problem, backward, level, source)
    return least, best, work, frontier, int(level)
