"""Choose a coupling for each direction of a pair, under each baseline."""

import numpy as np

from sparsedig.jit import inlined, kernel

# The deviance that a coupling must gain, beyond the price of its shape, to be part of a fit.
ENTRY = 4.0


@inlined
def _best(
    score: np.ndarray,
    gram: np.ndarray,
    diagonal: np.ndarray,
    prices: np.ndarray,
    side: int,
    given: int,
) -> tuple[int, float]:
    """One side's best coupling and its net gain, beside the coupling `given` unless that is −1."""
    count = prices.shape[1]
    weight = 1 / diagonal[given] if given >= 0 else 0.0
    pick, most = side * count, -np.inf
    for shape in range(count):
        at = side * count + shape
        share = gram[given, at] * weight
        left = score[at] - share * score[given]
        gain = left**2 / (diagonal[at] - share * gram[given, at])
        gain -= prices[1, shape] if left < 0 else prices[0, shape]
        if gain > most:
            pick, most = at, gain
    return pick, most - ENTRY


@kernel
def choose_shapes(
    scores: np.ndarray, grams: np.ndarray, prices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take turns at choosing one direction's coupling given the other's, the stronger first.

    Args:
        scores: `(pairs, baselines, 2 × shapes)`, each correlogram times each contrast.
        prices: `(pairs, direction, sign, shapes)`, with excitation first.

    Returns:
        For each pair, baseline and direction, the best coupling. Then the deviance gained less the
        prices, or 0 if that is more: by each direction on its own, and by both.
    """
    pairs, baselines = len(scores), len(grams)
    picks = np.empty((pairs, baselines, 2), np.int64)
    gains = np.empty((pairs, baselines, 3))
    diagonal = np.empty(grams.shape[1])
    for baseline in range(baselines):
        gram = grams[baseline]
        for shape in range(len(diagonal)):
            diagonal[shape] = gram[shape, shape]
        for pair in range(pairs):
            score, pick, gain = scores[pair, baseline], picks[pair, baseline], gains[pair, baseline]
            for side in range(2):
                pick[side], most = _best(score, gram, diagonal, prices[pair, side], side, -1)
                gain[side] = max(most, 0.0)
            side = 0 if gain[0] >= gain[1] else 1
            gain[2] = gain[side]
            for _ in range(3 if gain[2] > 0 else 0):
                given, price = pick[side], prices[pair, side]
                first = score[given] ** 2 / diagonal[given] - ENTRY
                first -= price[int(score[given] < 0), given % price.shape[1]]
                side = 1 - side
                pick[side], most = _best(score, gram, diagonal, prices[pair, side], side, given)
                if most <= 0:
                    break
                gain[2] = max(gain[2], first + most)
    return picks, gains
