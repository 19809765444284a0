"""The heaviest spanning arborescence of a dense graph, over all roots, in O(m²)."""

from typing import NamedTuple

import numpy as np


class Arborescence(NamedTuple):
    """Each node's parent, which is −1 for the root, and the sum of the edges' weights."""

    parents: np.ndarray
    weight: float


class _Groups(NamedTuple):
    """Nodes, then the cycles that were contracted, in that order."""

    above: list[int]  # the cycle that each went into, or −1
    edges: dict[int, tuple[int, int]]  # the best edge into each, if it has any
    gains: dict[int, float]  # that edge's weight, less those of the inner edges that it replaces


def best_arborescence(weights: np.ndarray, may_be_root: np.ndarray) -> Arborescence | None:
    """`weights[target, source]` is −∞ where there is no edge. `None` if no root reaches all.

    Edmonds' algorithm, with no root fixed in advance. The best tree from a root weighs the sum of
    the gains of the groups that do not hold that root, so one contraction prices every root.

    >>> weights = np.array([[0, 5, 1], [4, 0, 1], [3, 1, 0]], float)
    >>> best_arborescence(weights, np.ones(3, bool)).parents.tolist()
    [1, -1, 0]
    """
    nodes, (above, edges, gains) = len(weights), _contract(weights)
    unentered = [group for group in range(len(above)) if group not in edges]
    if len(unentered) > 1:
        return None
    lost = np.full(len(above), np.inf)
    lost[unentered] = 0.0
    for group in reversed(range(len(above))):
        if above[group] >= 0:
            lost[group] = lost[above[group]] + gains[group]
    lost = np.where(may_be_root, lost[:nodes], np.inf)
    if np.isinf(lost.min()):
        return None

    parents, entered = np.full(nodes, -1), [False] * len(above)

    def enter(group: int) -> None:
        while group >= 0 and not entered[group]:
            entered[group], group = True, above[group]

    enter(int(lost.argmin()))
    for group in reversed(range(len(above))):
        if not entered[group]:
            source, target = edges[group]
            parents[target] = source
            enter(target)
    children = np.flatnonzero(parents >= 0)
    return Arborescence(parents, float(weights[children, parents[children]].sum()))


def _contract(weights: np.ndarray) -> _Groups:
    """Walk back along best edges, and merge each cycle's rows into one as it closes."""
    nodes = len(weights)
    groups = _Groups([-1] * nodes, {}, {})
    # For each open group and each source: the best edge's weight, and the member that it enters.
    incoming = dict(enumerate(np.where(np.eye(nodes, dtype=bool), -np.inf, weights)))
    entries = {node: np.broadcast_to(node, nodes) for node in range(nodes)}
    members = {node: np.array([node]) for node in range(nodes)}
    group_of = np.arange(nodes)
    finished: set[int] = set()
    for start in range(nodes):
        path: dict[int, None] = {}
        group = group_of.item(start)
        while group not in finished:
            if group in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != group:
                    cycle.append(path.popitem()[0])
                group = len(groups.above)
                groups.above.append(-1)
                best, entry = np.full(nodes, -np.inf), np.zeros(nodes, np.int64)
                for inner in sorted(cycle):
                    groups.above[inner] = group
                    gained = incoming.pop(inner) - groups.gains[inner]
                    np.copyto(entry, entries.pop(inner), where=gained > best)
                    np.maximum(best, gained, out=best)
                members[group] = inside = np.concatenate([members.pop(each) for each in cycle])
                best[inside], group_of[inside] = -np.inf, group
                incoming[group], entries[group] = best, entry
            path[group] = None
            source = int(incoming[group].argmax())
            if (gain := incoming[group].item(source)) == -np.inf:
                break
            groups.edges[group], groups.gains[group] = (source, entries[group].item(source)), gain
            group = group_of.item(source)
        finished.update(path)
    return groups
