"""Place boxes so that linked ones are near and no two touch. The same graph gives the same places.

Each connected component is laid out by stress majorisation, its boxes are pushed apart, and the
components are packed into a landscape rectangle.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

# Between two boxes: room for the largest arrowhead and a piece of its shaft.
GAP = 30.0
_PACKING_STEP = 8.0
_ASPECT = 1.4
# Stress majorisation takes time and memory in the square of a component's size.
_MAX_FOR_STRESS = 2500


def place(half_sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The centre of each box, given the linked pairs."""
    count = len(half_sizes)
    # Older SciPy takes only 32-bit indices here.
    ends = tuple(pairs.astype(np.int32).T)
    links = coo_array((np.ones(len(pairs)), ends), shape=(count, count)).tocsr()
    component_count, membership = connected_components(links, directed=False)
    components = [np.flatnonzero(membership == each) for each in range(component_count)]
    components.sort(key=len, reverse=True)

    centres = np.zeros((count, 2))
    extents = []
    for members in components:
        sizes, inside = half_sizes[members], np.zeros((1, 2))
        if len(members) > 1:
            inside = _component(links[members][:, members], sizes, starts=8 if count <= 80 else 1)
        margin = GAP / 2 if len(members) > 1 else GAP / 5
        centres[members] = inside - (inside - sizes).min(axis=0) + margin
        extents.append((centres[members] + sizes).max(axis=0) + margin)
    for members, corner in zip(components, _packed(np.array(extents)), strict=True):
        centres[members] += corner
    return centres * [1, -1]


def _component(links: coo_array, half_sizes: np.ndarray, starts: int) -> np.ndarray:
    count = len(half_sizes)
    random = np.random.default_rng(0)
    points = _pivot_scaling(links, random)
    if count <= _MAX_FOR_STRESS:
        hops = shortest_path(links, directed=False, unweighted=True)
        # Without a cap, a long chain would lie straight and make every label tiny.
        hops = np.minimum(hops, max(7, 1.5 * np.sqrt(count)))
        beginnings = [points, *random.normal(size=(starts - 1, count, 2))]
        points = _least_stress(hops, beginnings)
    points = _evened(points - points.mean(axis=0))

    width, height = 2 * half_sizes.mean(axis=0) + GAP
    crowding = max(1.0, links.nnz / count) ** 0.5
    # A disc with this spread holds the boxes loosely; small graphs are set by their edges instead.
    spread = np.sqrt(count / 3.6 / (points**2).sum(axis=1).mean())
    scale = max(1.35 * crowding, spread) * np.array([max(width, 1.15 * height), height])
    return _separated(_turned(points, scale), half_sizes)


def _evened(points: np.ndarray) -> np.ndarray:
    """Move a large component toward an even disc: its core opens and its tails come in."""
    share = np.clip((len(points) - 20) / 100, 0, 0.8 if len(points) <= _MAX_FOR_STRESS else 1)
    radii = np.maximum(np.linalg.norm(points, axis=1), 1e-9)
    even = np.sqrt(radii.argsort().argsort() + 0.5)
    even *= radii.mean() / even.mean()
    return points * (1 - share + share * even / radii)[:, None]


def _turned(points: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Rotate and scale a component so that it fills a landscape frame. The smallest lie flat."""
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    angles = np.linspace(0, np.pi, 12 if len(points) > 8 else 1, endpoint=False)
    turns = [[[np.cos(each), np.sin(each)], [-np.sin(each), np.cos(each)]] for each in angles]
    options = points @ np.array(turns) * scale
    return options[(np.ptp(options, axis=1) / [_ASPECT, 1]).max(axis=1).argmin()]


def _pivot_scaling(links: coo_array, random: np.random.Generator) -> np.ndarray:
    """Classical scaling on the distances to a few nodes, shaken so that no two points coincide."""
    count = links.shape[0]
    pivots = random.permutation(count)[:50]
    squares = shortest_path(links, directed=False, unweighted=True, indices=pivots).T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(squares, full_matrices=False)
    points = vectors[:, :2] * np.sqrt(values[:2])
    return points / points.std() + random.normal(scale=0.05, size=points.shape)


def _least_stress(hops: np.ndarray, beginnings: list[np.ndarray]) -> np.ndarray:
    """Minimise the sum of (distance / hops − 1)², from each beginning, and keep the best."""
    count = len(hops)
    inverse = np.divide(1, hops, out=np.zeros_like(hops), where=hops > 0)
    weights = inverse**2
    solver = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / count)
    rounds = int(np.clip(40_000_000 // count**2, 12, 200))

    def improved(points: np.ndarray) -> np.ndarray:
        for _ in range(rounds):
            pull = cdist(points, points)
            np.divide(inverse, np.maximum(pull, 1e-9, out=pull), out=pull)
            before = points
            points = solver @ (pull.sum(axis=1, keepdims=True) * points - pull @ points)
            if np.abs(points - before).max() < 2e-3:
                break
        return points

    def stress(points: np.ndarray) -> float:
        return float(((cdist(points, points) * inverse - 1) ** 2).sum())

    return min(map(improved, beginnings), key=stress)


def _separated(points: np.ndarray, half_sizes: np.ndarray) -> np.ndarray:
    """Push boxes apart, and let the whole grow where they jam, until each pair is `GAP` apart."""
    reach = 2 * half_sizes.max(axis=0) + GAP
    random = np.random.default_rng(0)
    attempt = 0
    while True:
        points += random.normal(scale=0.01, size=points.shape)
        first, second = KDTree(points / reach).query_pairs(1, p=np.inf, output_type="ndarray").T
        offsets = points[first] - points[second]
        clearance = np.abs(offsets / (half_sizes[first] + half_sizes[second] + GAP)).max(axis=1)
        close = clearance < 1
        if not close.any():
            return points
        push = offsets[close] * 0.4 * (1.08 / clearance[close, None] - 1)
        np.add.at(points, first[close], push)
        np.add.at(points, second[close], -push)
        attempt += 1
        points *= 1 + 0.0001 * max(0, attempt - 40)


def _packed(extents: np.ndarray) -> np.ndarray:
    """A corner for each rectangle: in turn, each goes to the lowest place on the skyline."""
    spans = np.ceil(extents[:, 0] / _PACKING_STEP).astype(int)
    width = np.sqrt(_ASPECT * extents.prod(axis=1).sum()) / _PACKING_STEP
    # A strip beside the widest component, too narrow to use, would only push it off centre.
    skyline = np.zeros(int(width) if width > 1.25 * spans.max() else spans.max())
    corners = []
    for span, height in zip(spans, extents[:, 1], strict=True):
        floors = sliding_window_view(skyline, span).max(axis=1)
        left = int(floors.argmin())
        corners.append((left * _PACKING_STEP, floors[left]))
        skyline[left : left + span] = floors[left] + height
    return np.array(corners)
