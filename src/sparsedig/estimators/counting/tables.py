"""Entropy in fixed point, and the labelling of rows that every counting kernel starts from."""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import kernel, step, subroutine

NO_LOSS = np.iinfo(np.int64).max


class Sources(NamedTuple):
    """Every source's symbol at every row, as `(sources, rows)`. 0 is the most common symbol."""

    symbols: np.ndarray
    states: np.ndarray
    widths: np.ndarray


class Target(NamedTuple):
    """A target's symbols at every row, with what turns counts into a loss."""

    history: np.ndarray
    histories: int
    present: np.ndarray
    outcomes: int
    weights: np.ndarray  # c·log2(c) for every count
    penalties: np.ndarray


@kernel
def count_weights(rows: int, unit: float) -> np.ndarray:
    """c·log2(c) for c up to `rows`, in whole multiples of 1/`unit`.

    Only the logarithms of primes are rounded. Entropies that are equal on paper are then equal
    here, whatever the order of the sum and whichever kernel or device does it.
    """
    logs = np.zeros(rows + 1, np.int64)
    for prime in range(2, rows + 1):
        if logs[prime] == 0:
            log = np.int64(np.log2(prime) * unit + 0.5)
            power = prime
            while power <= rows:
                for multiple in range(power, rows + 1, power):
                    logs[multiple] += log
                power *= prime
    for count in range(rows + 1):
        logs[count] *= count
    return logs


@step
def table_entropy(
    cells: np.ndarray, first: int, stride: int, contexts: int, outcomes: int, weights: np.ndarray
) -> int:
    """The entropy of the outcome given the context, from a `(contexts, outcomes)` table."""
    entropy = 0
    for context in range(contexts):
        total = np.int64(0)
        for outcome in range(outcomes):
            count = np.int64(cells[np.uint64(first + (context * outcomes + outcome) * stride)])
            entropy -= weights[np.uint64(count)]
            total += count
        entropy += weights[np.uint64(total)]
    return entropy


@step
def with_penalty(entropy: int, penalties: np.ndarray, width: int) -> int:
    return entropy + penalties[min(width, len(penalties) - 1)]


@step
def advance(picks: np.ndarray, count: int) -> bool:
    """Move to the next ascending choice from `range(count)`. False when there is none."""
    place = len(picks) - 1
    while place >= 0 and picks[place] == count - len(picks) + place:
        place -= 1
    if place < 0:
        return False
    picks[place] += 1
    for later in range(place + 1, len(picks)):
        picks[later] = picks[later - 1] + 1
    return True


@kernel
def join(labels: np.ndarray, count: int, symbols: np.ndarray, states: int) -> int:
    """Split `count` labels by a symbol, in place, and return the new count.

    Labels are mixed-radix numbers while those stay near the number of rows. After that only the
    combinations that occur get one, so memory never follows the number of possible states.
    """
    rows = len(labels)
    if count * states <= 4 * rows + 256:
        for row in range(rows):
            labels[row] = labels[row] * np.uint32(states) + symbols[row]
        return count * states
    bits = 4
    while 1 << bits < 2 * rows:
        bits += 1
    keys, given = np.zeros(1 << bits, np.int64), np.empty(1 << bits, np.uint32)
    count = 0
    for row in range(rows):
        key = np.int64(labels[row]) * states + np.int64(symbols[row]) + 1
        slot = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
        while keys[slot] != 0 and keys[slot] != key:
            slot = (slot + 1) & ((1 << bits) - 1)
        if keys[slot] == 0:
            keys[slot], given[slot] = key, count
            count += 1
        labels[row] = given[slot]
    return count


@kernel
def contexts_of(sources: Sources, target: Target, parents: np.ndarray) -> tuple[np.ndarray, int]:
    """Label each row by the target's history and the parents' symbols."""
    labels, count = np.empty(len(target.history), np.uint32), target.histories
    for row in range(len(labels)):
        labels[row] = target.history[row]
    for parent in parents:
        count = join(labels, count, sources.symbols[parent], sources.states[parent])
    return labels, count


@subroutine
def cells_of(sources: Sources, target: Target, parents: np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's place in a `(contexts, outcomes)` table, and the number of contexts."""
    cells, contexts = contexts_of(sources, target, parents)
    for row in range(len(cells)):
        cells[row] = cells[row] * np.uint32(target.outcomes) + target.present[row]
    return cells, contexts


@kernel
def tally(labels: np.ndarray, count: int) -> np.ndarray:
    # Few labels mean runs of the same one, which would wait on each other's stores.
    copies = 4 if count <= 256 else 1
    counts, last = np.zeros(count * copies, np.uint32), np.uint64(copies - 1)
    for row in range(len(labels)):
        counts[(np.uint64(row) & last) * np.uint64(count) + labels[row]] += 1
    for copy in range(1, copies):
        for label in range(count):
            counts[label] += counts[copy * count + label]
    return counts[:count]


@kernel
def renumber(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    result = np.empty(len(labels), numbers.dtype)
    for row in range(len(labels)):
        result[row] = numbers[labels[row]]
    return result


@kernel
def entropy_of(sources: Sources, target: Target, parents: np.ndarray) -> int:
    """The entropy of the target's present given its history and one set of parents."""
    labels, count = contexts_of(sources, target, parents)
    if count * target.outcomes <= len(labels):
        cells = tally(labels, join(labels, count, target.present, target.outcomes))
        return table_entropy(
            cells, np.int64(0), np.int64(1), count, target.outcomes, target.weights
        )
    entropy = 0
    for total in tally(labels, count):
        entropy += target.weights[total]
    for total in tally(labels, join(labels, count, target.present, target.outcomes)):
        entropy -= target.weights[total]
    return entropy
