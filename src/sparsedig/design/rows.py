"""Which rows have a whole window behind them, and how they are resampled."""

import numpy as np

from sparsedig.errors import InputError
from sparsedig.recording import Recording

MIN_ROWS = 2
MIN_RESAMPLED_TRIALS = 10
BLOCKS, MIN_BLOCK_ROWS = 50, 4


def unbroken_history(recording: Recording) -> np.ndarray:
    """For each row, how many whole rows lead up to it; −1 where it has a missing value itself."""
    ages = recording.ages()
    if not has_missing(recording.values):
        return ages
    rows = np.arange(len(ages))
    missing = np.isnan(recording.values).any(axis=1)
    return np.minimum(ages, rows - np.maximum.accumulate(np.where(missing, rows, -1)) - 1)


def has_missing(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool(np.isnan(values.min(initial=0)))


def whole_rows(history: np.ndarray, depth: int) -> np.ndarray:
    """The rows whose unbroken history is at least `depth` long."""
    rows = np.flatnonzero(history >= depth)
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"Too few rows: {len(rows)} of {len(history)} have the {depth} earlier rows that the "
            "lag needs, in one trial with nothing missing. Use a shorter lag or more data."
        )
    return rows


def thinned(rows: np.ndarray, most: float) -> np.ndarray:
    """Up to `most` rows, spread evenly. The golden ratio keeps them out of step with seasons."""
    if len(rows) <= most:
        return rows
    count = int(most)
    within = np.arange(count) * (5**0.5 - 1) / 2 % 1
    bounds = np.arange(count + 1) * len(rows) // count
    return rows[bounds[:-1] + (within * np.diff(bounds)).astype(np.int64)]


def block_starts(rows: int) -> np.ndarray:
    """Where the blocks of time start that tests take as their independent units."""
    count = max(min(BLOCKS, rows // MIN_BLOCK_ROWS), 2)
    return np.arange(count) * rows // count


def bootstrap_rows(
    rows: np.ndarray, trials: np.ndarray, depths: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw whole trials, or blocks where trials are few (the block bootstrap).

    Each run comes after as many earlier rows as `depths` has for its first row. Returns all those
    rows, where each run starts among them, and which of them were drawn.
    """
    starts = np.flatnonzero(np.diff(trials[rows], prepend=-1))
    if len(starts) < MIN_RESAMPLED_TRIALS:
        length = min(round(2 * len(rows) ** (1 / 3)), len(rows) // MIN_RESAMPLED_TRIALS)
        starts = np.arange(0, len(rows), max(length, 1))
    lengths, picks = np.diff(starts, append=len(rows)), random.integers(0, len(starts), len(starts))
    drawn = rows[ranges(starts[picks], lengths[picks])]
    firsts = np.flatnonzero(np.diff(drawn, prepend=-2) != 1)
    lengths, before = np.diff(firsts, append=len(drawn)), depths[drawn[firsts]]
    sizes = lengths + before
    starts = sizes.cumsum() - sizes
    return ranges(drawn[firsts] - before, sizes), starts, ranges(starts + before, lengths)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that have these starts and lengths, end to end.

    >>> ranges(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def runs(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of true values starts, and where it stops.

    >>> [each.tolist() for each in runs(np.array([True, True, False, True]))]
    [[0, 3], [2, 4]]
    """
    changes = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return changes[::2], changes[1::2]
