"""A target's fit to blocks of columns, updated one column at a time without a whole matrix.

A `system` is the covariance of the target and then of each source's block, whose first column is
its present. Eliminating a column takes the Schur complement on it. Only a `band` of the result is
kept: its first row, and then its diagonals as far as a block reaches. Any other row is worked out
when it is needed, from the `factors` of the columns that went before, as in a Cholesky factor.
"""

import numpy as np

from sparsedig.design.structural import BOTH, PAST, PRESENT, RIDGE
from sparsedig.jit import kernel, step


@step
def span(source: int, mode: int, block: int) -> tuple[int, int]:
    """Where the columns start and stop that a source enters with."""
    first = 1 + source * block
    return first + (mode == PAST), first + (block if mode & PAST else mode // PRESENT)


@step
def fill_band(system: np.ndarray, band: np.ndarray) -> None:
    for column in range(len(system)):
        band[0, column] = system[0, column]
        for offset in range(len(band) - 1):
            band[1 + offset, column] = system[column, min(column + offset, len(system) - 1)]


@step
def eliminate(
    system: np.ndarray, factors: np.ndarray, count: int, start: int, stop: int, band: np.ndarray
) -> int:
    """Eliminate some columns after the first `count`, and return how many are then gone.

    A factor's last entry is the reciprocal of its pivot.
    """
    size = len(system)
    for pivot in range(start, stop):
        row, whole = factors[count], system[pivot]
        for column in range(size):
            row[column] = whole[column]
        for earlier in range(count):
            other = factors[earlier]
            share = other[pivot] * other[size]
            for column in range(size):
                row[column] -= share * other[column]
        row[size] = scale = 1 / row[pivot] if abs(row[pivot]) > RIDGE / 2 else 0.0
        first, share = band[0], row[0] * scale
        for column in range(size):
            first[column] -= share * row[column]
        for offset in range(len(band) - 1):
            diagonal, shifted = band[1 + offset], row[offset:]
            for column in range(size - offset):
                diagonal[column] -= scale * row[column] * shifted[column]
        count += 1
    return count


@step
def variance_left(band: np.ndarray, start: int, stop: int, small: np.ndarray) -> float:
    """The target's variance after `eliminate` on columns of one block, which is not carried out."""
    left, width = band[0, 0], stop - start
    for row in range(width):
        small[row, width] = band[0, start + row]
        for column in range(row, width):
            small[row, column] = band[1 + column - row, start + row]
    for pivot in range(width):
        scale = 1 / small[pivot, pivot] if abs(small[pivot, pivot]) > RIDGE / 2 else 0.0
        left -= small[pivot, width] ** 2 * scale
        for row in range(pivot + 1, width):
            for column in range(row, width + 1):
                small[row, column] -= small[pivot, row] * small[pivot, column] * scale
    return max(left, RIDGE)


@step
def _fill_gains(band: np.ndarray, rows: int, small: np.ndarray, gains: np.ndarray) -> None:
    for source in range(len(gains)):
        for mode in range(PAST, BOTH + 1):
            start, stop = span(source, mode, len(band) - 1)
            left = variance_left(band, start, stop, small)
            gains[source, mode] = rows / 2 * np.log(max(band[0, 0], RIDGE) / left)


@kernel
def single_gains(system: np.ndarray, block: int, rows: int) -> np.ndarray:
    """What each `[source, mode]` adds alone."""
    gains = np.zeros(((len(system) - 1) // block, BOTH + 1))
    band = np.empty((block + 1, len(system)))
    fill_band(system, band)
    _fill_gains(band, rows, np.empty((block, block + 1)), gains)
    return gains


@kernel
def forward_path(
    system: np.ndarray, costs: np.ndarray, required: int, most: int, rows: int, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The modes and gains of forward selection, for as long as a step is worth over `floor`."""
    block = (len(system) - 1) // max(len(costs), 1)
    band, factors = np.empty((block + 1, len(system))), np.empty((most * block, len(system) + 1))
    added, small = np.empty((len(costs), BOTH + 1)), np.empty((block, block + 1))
    modes, gains = np.zeros((most + 1, len(costs)), np.int8), np.zeros(most + 1)
    fill_band(system, band)
    size = count = 0
    while size < most:
        _fill_gains(band, rows, small, added)
        best, pick, how = -np.inf, 0, 0
        for source in range(required if size < required else len(costs)):
            for mode in range(PAST, BOTH + 1):
                if not modes[size, source] and added[source, mode] - costs[source, mode] > best:
                    best, pick, how = added[source, mode] - costs[source, mode], source, mode
        if size >= required and best <= floor:
            break
        size += 1
        for later in range(size, most + 1):
            modes[later, pick] = how
        gains[size] = gains[size - 1] + added[pick, how]
        start, stop = span(pick, how, block)
        count = eliminate(system, factors, count, start, stop, band)
    return modes[required : size + 1], gains[required : size + 1]
