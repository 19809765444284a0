"""Find the nodes that are copies of each other."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

FIRST_LOOK = 256  # entries. Most series differ within these.
SAME = 1e-9


def duplicate_groups(count: int, canonical: Callable[[int, slice], np.ndarray]) -> list[list[int]]:
    """The groups of two or more among `count` nodes whose canonical forms agree.

    `canonical(node, part)` gives a part of a node's series, in a form that is free of whatever an
    estimator ignores, such as units or the labels of states.

    >>> series = np.array([[1, 2, 3], [3, 2, 1], [1, 2, 3]])
    >>> duplicate_groups(3, lambda node, part: series[node, part])
    [[0, 2]]
    """
    groups = [list(range(count))]
    for part in (slice(FIRST_LOOK), slice(None)):
        groups = [
            alike
            for group in groups
            for alike in _alike(group, [_sketch(canonical(node, part)) for node in group])
        ]
    return sorted(groups)


def _sketch(series: np.ndarray) -> float:
    """One number that two different series all but never share."""
    return float(np.sin(np.arange(1.0, len(series) + 1) ** 1.5) @ series) + len(series)


def _alike(nodes: list[int], sketches: list[float]) -> list[list[int]]:
    order = np.argsort(sketches)
    labels = np.empty(len(nodes), np.int64)
    labels[order] = (np.diff(np.take(sketches, order), prepend=-np.inf) > SAME).cumsum()
    pairs = sorted(zip(labels.tolist(), nodes, strict=True))
    groups = ([node for _, node in group] for _, group in groupby(pairs, lambda pair: pair[0]))
    return [group for group in groups if len(group) > 1]
