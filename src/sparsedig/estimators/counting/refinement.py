"""Score parent sets with one pass over sorted rows each. Any alphabet, any number of parents."""

import numpy as np

from sparsedig.estimators.counting.tables import (
    NO_LOSS,
    Sources,
    Target,
    advance,
    contexts_of,
    tally,
    with_penalty,
)
from sparsedig.jit import kernel, subroutine


@subroutine
def sorted_by(labels: np.ndarray, count: int, order: np.ndarray) -> np.ndarray:
    """A stable counting sort of the rows in `order`."""
    places, total = tally(labels, count), 0
    for label in range(count):
        places[label], total = total, total + places[label]
    result = np.empty_like(order)
    for row in order:
        result[places[labels[row]]] = row
        places[labels[row]] += 1
    return result


@kernel
def rows_by_outcome(target: Target) -> np.ndarray:
    rows, present = np.empty(len(target.present), np.uint32), np.empty_like(target.history)
    for row in range(len(rows)):
        rows[row], present[row] = row, target.present[row]
    return sorted_by(present, target.outcomes, rows)


@kernel
def extension_entropies(
    sources: Sources,
    target: Target,
    by_outcome: np.ndarray,
    chosen: np.ndarray,
    candidates: np.ndarray,
) -> np.ndarray:
    """The entropy of the target given `chosen` and each candidate in turn."""
    labels, count = contexts_of(sources, target, chosen)
    order = sorted_by(labels, count, by_outcome)
    # For each row: where its context starts, and where its outcome within that context starts.
    context_starts, cell_starts = np.empty_like(order), np.empty_like(order)
    kept = start = 0
    while start < len(order):
        stop = start + 1
        while stop < len(order) and labels[order[stop]] == labels[order[start]]:
            stop += 1
        # A context with one outcome has no entropy, however it is split.
        if target.present[order[start]] != target.present[order[stop - 1]]:
            first = cell = kept
            for place in range(start, stop):
                if target.present[order[place]] != target.present[order[cell]] and kept > first:
                    cell = kept
                order[kept], context_starts[kept], cell_starts[kept] = order[place], first, cell
                kept += 1
        start = stop

    entropies, weights, one = np.empty(len(candidates), np.int64), target.weights, np.uint64(1)
    for place, candidate in enumerate(candidates):
        symbols = sources.symbols[candidate]
        in_context = np.zeros(sources.states[candidate], np.uint64)
        in_cell = np.zeros(sources.states[candidate], np.uint64)
        entropy = 0
        for row in range(kept):
            # Counters are offset by the group's start, so stale ones read as 0 with no clearing.
            symbol = symbols[order[row]]
            context, cell_start = np.uint64(context_starts[row]), np.uint64(cell_starts[row])
            outer = max(in_context[symbol], context)
            inner = max(in_cell[symbol], cell_start)
            in_context[symbol], in_cell[symbol] = outer + one, inner + one
            entropy += weights[outer - context + one] - weights[outer - context]
            entropy -= weights[inner - cell_start + one] - weights[inner - cell_start]
        entropies[place] = entropy
    return entropies


@kernel
def best_set(
    sources: Sources,
    target: Target,
    chosen: np.ndarray,
    candidates: np.ndarray,
    slots: int,
    leading: int,
) -> tuple[int, np.ndarray]:
    """The least loss in a branch of two or more slots, and the parents that have it."""
    by_outcome = rows_by_outcome(target)
    picks, prefix = np.arange(slots - 1), np.empty(len(chosen) + slots - 1, np.int64)
    least, best = NO_LOSS, np.empty(len(prefix) + 1, np.int64)
    while picks[0] < leading:
        width = 0
        for place in range(len(prefix)):
            extra = place - len(chosen)
            prefix[place] = chosen[place] if extra < 0 else candidates[picks[extra]]
            width += sources.widths[prefix[place]]
        last = candidates[picks[-1] + 1 :]
        for index, entropy in enumerate(
            extension_entropies(sources, target, by_outcome, prefix, last)
        ):
            loss = with_penalty(entropy, target.penalties, width + sources.widths[last[index]])
            if loss < least:
                least, best[-1] = loss, last[index]
                for place in range(len(prefix)):
                    best[place] = prefix[place]
        if not advance(picks, len(candidates) - 1):
            break
    return least, best
