"""Turn the columns of a table, whatever their kinds, into numbers for a regression."""

import numpy as np

from sparsedig.errors import listed, warn
from sparsedig.recording import Recording

MAX_CATEGORIES = 16
# A numeric series with no more distinct values than this can tell, or be told, only so much.
FEW_VALUES = 32


def frequency_ranks(values: np.ndarray) -> np.ndarray:
    """Number the states from 0, the most common first and then as they appear. NaN is state 0."""
    known, ranks = ~np.isnan(values), np.zeros(len(values), np.int64)
    _, firsts, states, counts = np.unique(
        values[known], return_index=True, return_inverse=True, return_counts=True
    )
    ranks[known] = np.argsort(np.lexsort((firsts, -counts)))[states]
    return ranks


def with_indicators(recording: Recording, numbers: np.ndarray) -> np.ndarray:
    """`numbers` as `(rows, features, nodes)`, with indicators in place of categorical nodes."""
    if not recording.categories:
        return numbers[:, None, :]
    states = {node: frequency_ranks(recording.values[:, node]) for node in recording.categories}
    if crowded := [node for node in states if states[node].max() >= MAX_CATEGORIES]:
        warn(
            f"These have more than {MAX_CATEGORIES} categories, so the rarest count as one: "
            f"{listed(recording.names[node] for node in crowded)}."
        )
    width = min(max(1, *(int(each.max()) for each in states.values())), MAX_CATEGORIES - 1)
    features = np.zeros((len(numbers), width, numbers.shape[1]))
    features[:, 0] = numbers
    for node, each in states.items():
        features[:, :, node] = np.minimum(each, width)[:, None] == np.arange(1, width + 1)
    return features


def nodes_with_states(recording: Recording) -> list[int]:
    """The nodes that hold categories, or only a few distinct numbers."""
    # Most continuous columns show what they are within their first rows.
    start = np.sort(recording.values[: 2 * FEW_VALUES], axis=0)
    repeating = np.flatnonzero((start[1:] > start[:-1]).sum(axis=0) < FEW_VALUES).tolist()
    most = min(FEW_VALUES, len(recording.values) // 4)  # states recur
    few = (node for node in repeating if len(state_counts(recording, node)) <= most)
    return sorted({*few, *recording.categories})


def state_counts(recording: Recording, node: int) -> np.ndarray:
    values = recording.values[:, node]
    return np.unique(values[~np.isnan(values)], return_counts=True)[1]
