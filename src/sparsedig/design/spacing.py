"""Uneven steps, as the exact discretisation of a series that relaxes towards its inputs.

If dx = (input − a x) dt + dW, and the input is held over a step of length Δ, then x changes by
φ(Δ) (input − a x), where φ(Δ) = (1 − exp(−aΔ)) / a. So a change times φ(1) / φ(Δ) is the one that a
usual step would have brought. With a = 0 this is Euler's scheme, or gradient matching. With an
infinite a, every row is one step.
"""

import numpy as np
from scipy.special import exprel

from sparsedig.recording import Recording
from sparsedig.recording.clock import elapsed, typical


def step_lengths(recording: Recording) -> np.ndarray | None:
    """The time since the row before, in usual steps, or `None` on an even clock."""
    if recording.clock is None or not recording.clock.is_uneven:
        return None
    steps = np.diff(elapsed(recording.clock.stamps), prepend=np.nan)
    moves = (steps > 0) & (recording.ages() > 0)
    return np.where(moves, steps / (typical(steps[moves]) or 1), 1.0)


def gains_and_weights(lengths: np.ndarray, memory: float) -> tuple[np.ndarray, np.ndarray]:
    """What each change is multiplied by, and one over the variance of its noise after that.

    `memory` is exp(−a), the share of a deviation that outlasts one usual step.

    >>> [each.tolist() for each in gains_and_weights(np.array([1.0, 4.0]), 1.0)]
    [[1.0, 0.25], [1.0, 4.0]]
    """
    if not memory:
        return np.ones(len(lengths)), np.ones(len(lengths))
    moved, noise = (
        lengths * exprel(rate * lengths) / exprel(rate) for rate in np.log([memory, memory**2])
    )
    return 1 / moved, moved**2 / noise
