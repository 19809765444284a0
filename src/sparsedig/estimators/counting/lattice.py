"""Score every subset of a few candidates from one joint table, reading the rows only once."""

import numpy as np

from sparsedig.estimators.counting.tables import (
    NO_LOSS,
    Sources,
    Target,
    cells_of,
    table_entropy,
    with_penalty,
)
from sparsedig.jit import kernel, step


@step
def _sum_out(table: np.ndarray, states: int, inner: int, result: np.ndarray) -> None:
    """Sum over the middle axis of an `(outer, states, inner)` table."""
    for outer in range(len(result) // inner):
        sums = result[outer * inner : (outer + 1) * inner]
        first, second = table[outer * states * inner :], table[(outer * states + 1) * inner :]
        for cell in range(inner):
            sums[cell] = first[cell] + second[cell] if states > 1 else first[cell]
        for state in range(2, states):
            more = table[(outer * states + state) * inner :]
            for cell in range(inner):
                sums[cell] += more[cell]


@kernel
def best_subsets(
    sources: Sources, target: Target, chosen: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each size, the least loss and its subset. The first candidate is the highest bit."""
    cell_of_row, contexts = cells_of(sources, target, chosen)
    count = len(candidates)
    strides, size, width = np.empty(count, np.int64), contexts * target.outcomes, 0
    for place in range(count - 1, -1, -1):
        strides[place], symbols = size, sources.symbols[candidates[place]]
        for row in range(len(cell_of_row)):
            cell_of_row[row] += symbols[row] * np.uint32(size)
        size *= sources.states[candidates[place]]
        width += sources.widths[candidates[place]]
    for parent in chosen:
        width += sources.widths[parent]

    # Depth first, dropping candidates in ascending order. Each level's table follows its parent's.
    shrinks = 1
    for candidate in candidates:
        shrinks += sources.states[candidate] == 1
    tables = np.zeros(size * (shrinks + 1), np.uint32)
    for cell in cell_of_row:
        tables[cell] += 1
    least, subsets = np.full(count + 1, NO_LOSS), np.zeros(count + 1, np.int64)
    dropped = np.empty(count + 1, np.int64)
    level = start = place = 0
    subset = (1 << count) - 1
    while True:
        entropy = table_entropy(
            tables, start, np.int64(1), size // target.outcomes, target.outcomes, target.weights
        )
        loss, kept = with_penalty(entropy, target.penalties, width), count - level
        if loss < least[kept] or (loss == least[kept] and subset > subsets[kept]):
            least[kept], subsets[kept] = loss, subset
        while place == count:
            if level == 0:
                return least, subsets
            level -= 1
            place = dropped[level]
            size *= sources.states[candidates[place]]
            start -= size
            width += sources.widths[candidates[place]]
            subset |= 1 << (count - 1 - place)
            place += 1
        states = sources.states[candidates[place]]
        following = start + size
        size //= states
        _sum_out(tables[start:], states, strides[place], tables[following : following + size])
        width -= sources.widths[candidates[place]]
        subset ^= 1 << (count - 1 - place)
        dropped[level], start = place, following
        level += 1
        place += 1
