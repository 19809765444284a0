"""Route each edge as a quadratic curve from the border of one box to the border of another."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

# Sideways offsets of the control point, as shares of the edge's length. Straighter ones win ties.
_BENDS = np.array([0, 0.16, -0.16, 0.3, -0.3, 0.46, -0.46])
# A bend of a shorter edge is as wide as on this length, or two-way edges would merge.
_MIN_BEND_LENGTH = 75.0
_CLEARANCE = 5.0
_ARROWHEAD_ROOM = 11.0
_LABEL_ROOM = 20.0
# Past this many edges crossings cannot be avoided, and trying would only take time.
_MAX_TO_STEER = 1000


def route(centres: np.ndarray, half_sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Start, control point and end of each edge, with shape (edges, 3, 2).

    An edge bends to miss other boxes and the ends of earlier edges. The two edges of a two-way
    link both bend to their own left, which keeps them apart.
    """
    listed = list(map(tuple, pairs.tolist()))
    present = set(listed)
    options = np.stack([_curves(centres, half_sizes, pairs, bend) for bend in _BENDS], axis=1)
    costs = np.tile(np.abs(_BENDS), (len(pairs), 1))
    two_way = np.array([pair[::-1] in present for pair in listed], dtype=bool)
    costs[np.outer(two_way, _BENDS <= 0)] = np.inf
    if not 0 < len(pairs) <= _MAX_TO_STEER:
        return options[np.arange(len(pairs)), costs.argmin(axis=1)]

    costs += _collisions(options, centres, half_sizes, pairs)
    heads: defaultdict[int, list[np.ndarray]] = defaultdict(list)
    tails: defaultdict[int, list[np.ndarray]] = defaultdict(list)
    chosen = []
    for (source, target), curves, cost in zip(listed, options, costs, strict=True):
        # Tails may share a place. An arrowhead that shares one has no plain owner.
        cost += _crowding(curves[:, 0], heads[source])
        cost += _crowding(curves[:, 2], heads[target] + tails[target])
        best = curves[cost.argmin()]
        tails[source].append(best[0])
        heads[target].append(best[2])
        chosen.append(best)
    return np.array(chosen)


def points_along(curves: np.ndarray, count: int) -> np.ndarray:
    """Sample curves of shape (..., 3, 2) into (..., count, 2)."""
    t = np.linspace(0, 1, count)
    return np.column_stack([(1 - t) ** 2, 2 * t * (1 - t), t**2]) @ curves


def label_places(curves: np.ndarray) -> np.ndarray:
    """A point on each curve for a short label: near its middle, clear of its ends and of others."""
    samples = points_along(curves.reshape(-1, 3, 2), 21)
    options, own = samples[:, 5:15], np.arange(len(samples))
    if not 0 < len(samples) <= _MAX_TO_STEER:
        return samples[:, 9]
    distances, nearest = KDTree(samples.reshape(-1, 2)).query(options, k=16)
    foreign = np.where(nearest // 21 != own[:, None, None], distances, np.inf).min(axis=-1)
    tail, tip = (np.linalg.norm(options - samples[:, [end]], axis=-1) for end in (0, -1))
    room = np.minimum.reduce([foreign, tail, tip - _ARROWHEAD_ROOM]).clip(max=_LABEL_ROOM)
    return options[own, (room - 0.2 * np.abs(np.arange(5, 15) - 9)).argmax(axis=1)]


def _curves(
    centres: np.ndarray, half_sizes: np.ndarray, pairs: np.ndarray, bend: float
) -> np.ndarray:
    def border(nodes: np.ndarray, towards: np.ndarray) -> np.ndarray:
        offsets = towards - centres[nodes]
        reach = np.abs(offsets / (half_sizes[nodes] + 1)).max(axis=1, keepdims=True)
        return centres[nodes] + offsets / np.maximum(reach, 1)

    sources, targets = pairs.T
    start, end = border(sources, centres[targets]), border(targets, centres[sources])
    length = np.maximum(np.linalg.norm(end - start, axis=1, keepdims=True), 1e-9)
    left = (end - start)[:, ::-1] * [-1, 1] / length
    control = (start + end) / 2 + left * bend * np.maximum(length, _MIN_BEND_LENGTH)
    return np.stack([border(sources, control), control, border(targets, control)], axis=1)


def _collisions(
    options: np.ndarray, centres: np.ndarray, half_sizes: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """A cost for each option that grows with its length under boxes other than its own two."""
    samples = points_along(options, 32)
    typical = half_sizes.mean(axis=0)
    nearest = KDTree(centres / typical).query(samples / typical, p=np.inf)[1]
    under = (np.abs(samples - centres[nearest]) < half_sizes[nearest] + _CLEARANCE).all(axis=-1)
    foreign = (nearest != pairs[:, 0, None, None]) & (nearest != pairs[:, 1, None, None])
    return np.sqrt((under & foreign).sum(axis=-1))


def _crowding(points: np.ndarray, taken: list[np.ndarray]) -> np.ndarray:
    if not taken:
        return np.zeros(len(points))
    distances = np.linalg.norm(points[:, None] - np.array(taken), axis=-1).min(axis=1)
    return 0.9 * np.maximum(0, 1 - distances / _ARROWHEAD_ROOM)
