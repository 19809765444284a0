"""Choose a coupling for each direction of a pair, under each baseline."""

import numpy as np

from sparsedig.jit import inlined, kernel

# The deviance that a coupling must gain, beyond the penalty of its shape, to be part of a fit.
ENTRY = 4.0


@inlined
def _best(
    score: np.ndarray,
    gram: np.ndarray,
    diagonal: np.ndarray,
    penalties: np.ndarray,
    side: int,
    given: int,
    gains: np.ndarray,
) -> tuple[int, float]:
    """One side's best coupling and its net gain, beside the coupling `given` unless that is −1."""
    count = penalties.shape[1]
    weight = 1 / diagonal[given] if given >= 0 else 0.0
    overlaps, own, sizes = (
        gram[given][side * count :],
        score[side * count :],
        diagonal[side * count :],
    )
    excites, inhibits, beside = penalties[0], penalties[1], score[given]
    # Apart from the search for the best, this loop runs on vectors.
    for shape in range(count):
        share = overlaps[shape] * weight
        left, penalty, other = own[shape] - share * beside, excites[shape], inhibits[shape]
        size = sizes[shape] - share * overlaps[shape]
        gains[shape] = left * left / size - (other if left < 0 else penalty)
    pick, most = 0, -np.inf
    for shape in range(count):
        if gains[shape] > most:
            pick, most = shape, gains[shape]
    return side * count + pick, most - ENTRY


@kernel
def choose_shapes(
    scores: np.ndarray, grams: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take turns at choosing one direction's coupling given the other's, the stronger first.

    Args:
        scores: `(pairs, baselines, 2 × shapes)`, each correlogram times each contrast.
        penalties: `(pairs, direction, sign, shapes)`, with excitation first.

    Returns:
        For each pair, baseline and direction, the best coupling. Then the deviance gained less the
        penalties, or 0 if that is more: by each direction on its own, and by both.
    """
    pairs, baselines = len(scores), len(grams)
    picks = np.empty((pairs, baselines, 2), np.int64)
    gains = np.empty((pairs, baselines, 3))
    diagonal, room = np.empty(grams.shape[1]), np.empty(penalties.shape[3])
    for baseline in range(baselines):
        gram = grams[baseline]
        for shape in range(len(diagonal)):
            diagonal[shape] = gram[shape, shape]
        for pair in range(pairs):
            score, pick, gain = scores[pair, baseline], picks[pair, baseline], gains[pair, baseline]
            for side in range(2):
                pick[side], most = _best(
                    score, gram, diagonal, penalties[pair, side], side, -1, room
                )
                gain[side] = max(most, 0.0)
            side = 0 if gain[0] >= gain[1] else 1
            gain[2] = gain[side]
            for _ in range(3 if gain[2] > 0 else 0):
                given, penalty = pick[side], penalties[pair, side]
                first = score[given] ** 2 / diagonal[given] - ENTRY
                first -= penalty[int(score[given] < 0), given % penalty.shape[1]]
                side = 1 - side
                pick[side], most = _best(
                    score, gram, diagonal, penalties[pair, side], side, given, room
                )
                if most <= 0:
                    break
                gain[2] = max(gain[2], first + most)
    return picks, gains
