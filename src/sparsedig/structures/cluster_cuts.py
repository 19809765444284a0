"""Cuts that a mix of parent sets breaks, though no acyclic graph does.

In any cluster of nodes, the first k in the graph's order have fewer than k same-step parents within
the cluster. These are the k-cluster cuts of Cussens (2011). A cut is a row that holds its level k
for each member, and 0 for the other nodes.

A mix is given by each set's `presents[set, source]`, target and share.
"""

import numpy as np

from sparsedig.jit import kernel, step

MAX_CLUSTER, MAX_LEVEL = 10, 4
BROKEN = 1e-3


@kernel
def peeled(
    presents: np.ndarray, targets: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's rank in an order that the mix follows as far as it can, and a cut of level 1.

    The cut is a tail of that order, or all 0. A whole choice with a cycle always gives one.
    """
    sets, nodes = presents.shape
    ranks, counts, inside = np.full(nodes, nodes), np.zeros(sets, np.int64), np.zeros(nodes)
    for at in range(sets):
        for source in range(nodes):
            counts[at] += presents[at, source]
        inside[targets[at]] += shares[at] * (counts[at] > 0)
    tail = nodes
    for rank in range(nodes):
        first, outside = -1, 0.0
        for node in range(nodes):
            if ranks[node] == nodes:
                outside += 1 - inside[node]
                first = node if first < 0 or inside[node] < inside[first] - 1e-9 else first
        ranks[first], tail = rank, rank if outside < 1 - BROKEN else tail
        for at in range(sets):
            if presents[at, first]:
                counts[at] -= 1
                inside[targets[at]] -= shares[at] * (counts[at] == 0)
    cut = np.zeros(nodes, np.int8)
    for node in range(nodes):
        cut[node] = ranks[node] >= tail
    return ranks, cut


@kernel
def grown_cuts(presents: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """From each edge and for each level, add the node that keeps most parents inside, until a cut
    is broken. A cut may be found more than once."""
    sets, nodes = presents.shape
    cuts, found = np.zeros((8 * nodes + 1, nodes), np.int8), 0
    is_tried, counts = np.zeros((nodes, nodes), np.bool_), np.empty(sets, np.int64)
    merits = np.empty(nodes)
    for origin in range(sets):
        for second in range(nodes):
            first = targets[origin]
            if not presents[origin, second] or is_tried[first, second]:
                continue
            is_tried[first, second] = is_tried[second, first] = True
            for level in range(1, MAX_LEVEL + 1):
                cut, added, is_broken = cuts[found], second, False
                cut[first] = level
                for at in range(sets):
                    counts[at] = presents[at, first]
                for size in range(2, min(MAX_CLUSTER, nodes) + 1):
                    cut[added], inside = level, 0.0
                    merits[:] = 0.0
                    for at in range(sets):
                        counts[at] += presents[at, added]
                        lacking = level - counts[at]
                        if not cut[targets[at]]:
                            merits[targets[at]] += shares[at] * _nearness(lacking, level)
                        elif lacking <= 0:
                            inside += shares[at]
                        else:
                            more = _nearness(lacking - 1, level) - _nearness(lacking, level)
                            for source in range(nodes):
                                merits[source] += shares[at] * more * presents[at, source]
                    is_broken = size > level and inside > size - level + BROKEN
                    added = -1
                    for node in range(nodes):
                        if not cut[node] and merits[node] > (merits[added] if added >= 0 else 0):
                            added = node
                    # No node adds more than 1, so a cluster this far short seldom gets there.
                    if is_broken or added < 0 or inside < size - level - 1:
                        break
                if is_broken and found < len(cuts) - 1:
                    found += 1
                else:
                    cut[:] = 0
    return cuts[:found]


@step
def _nearness(lacking: int, level: int) -> float:
    """1 for a set that has enough parents inside, and a little for one that has some."""
    return 1.0 if lacking <= 0 else 0.5 * (level - lacking) / level
