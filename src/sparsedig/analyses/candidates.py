"""The likeliest pairs that a graph leaves out."""

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer
from sparsedig.structures.graph import Pick

# So many are listed, and between these numbers all with log odds above -2, or one chance in eight.
MIN_LISTED, MAX_LISTED, WORTH_LISTING = 5, 100, -2.0


def likeliest_pairs(odds: np.ndarray) -> list[tuple[int, int]]:
    """The `(source, target)` pairs to list, likeliest first, among log odds that are above −∞."""
    flat = np.fmax(odds, -np.inf, order="C").ravel()  # NaN counts as −∞
    places = np.flatnonzero(flat > WORTH_LISTING)
    if len(places) < MIN_LISTED < len(flat):
        places = np.flatnonzero(flat >= np.partition(flat, -MIN_LISTED)[-MIN_LISTED])
    elif len(places) < MIN_LISTED:
        places = np.arange(len(flat))
    places = places[np.argsort(-flat[places], kind="stable")[:MAX_LISTED]]
    return [divmod(place, len(odds)) for place in places[flat[places] > -np.inf].tolist()]


def likeliest_left_out(
    scorer: Scorer, graph: list[Parents], odds: np.ndarray
) -> list[tuple[int, Pick]]:
    """Each such source, and its target's family with it added."""
    odds, found = odds.copy("K"), []
    for target, parents in enumerate(graph):
        odds[list(parents) if len(parents) < scorer.capacity else slice(None), target] = -np.inf
    for source, target in likeliest_pairs(odds):
        parents = tuple(sorted((*graph[target], source)))
        found.append((source, Pick(target, parents, scorer.information(target, parents))))
    return found
