"""How long each series remembers, which says what a longer or a shorter step does to it."""

import numpy as np

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import thinned
from sparsedig.design.spacing import gains_and_weights, step_lengths
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.recording import Recording

MEMORIES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)  # series that share one share a Gram matrix
MAX_ROWS = 5000


def find_memories(recording: Recording, values: np.ndarray) -> tuple[float, ...]:
    """For each series, the likeliest memory of its own autoregression. None on an even clock."""
    if (lengths := step_lengths(recording)) is None:
        return ()
    rows = thinned(np.flatnonzero(recording.ages()), MAX_ROWS)
    changes, before = values[rows] - values[rows - 1].astype(float), values[rows - 1]
    known, deviances = ~np.isnan(changes), []
    counts = known.sum(axis=0)
    for memory in MEMORIES:
        gains, weights = gains_and_weights(lengths[rows], memory)
        shares = weights[:, None] * known
        x, y = (np.where(known, each, 0.0) for each in (before, gains[:, None] * changes))
        x, y = (each - np.vecdot(each.T, shares.T) * reciprocal(shares.sum(0)) for each in (x, y))
        xx, xy, yy = ((shares * each).sum(axis=0) for each in (x * x, x * y, y * y))
        squares = np.maximum(yy - xy**2 * reciprocal(xx), 1e-300)
        deviances.append(counts * np.log(squares) - np.log(weights * gains**2) @ known)
    best = np.argmin(deviances, axis=0)
    best[nodes_with_states(recording)] = 0
    return tuple(MEMORIES[each] for each in best) if best.any() else ()
