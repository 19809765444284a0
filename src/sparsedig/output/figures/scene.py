"""The geometry of a drawing, which the figures and the report share. The y axis points up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from sparsedig.errors import InputError, listed
from sparsedig.output.figures.labels import abridged, half_size, wrapped
from sparsedig.output.figures.layout import GAP, place
from sparsedig.output.figures.routes import points_along, route
from sparsedig.results import Network
from sparsedig.results.names import node_names
from sparsedig.results.network import Positions
from sparsedig.results.tables import edge_records

LINES_PER_NODE = 2  # more would bury the edges


@dataclass(frozen=True)
class Scene:
    """Boxes and curves, in units in which the font has size `labels.FONT_SIZE`.

    Attributes:
        routes: For each (source, target), the three points of a quadratic curve.
        lines: Likewise for the strongest pairs that move together within a step.
        unit: The length of one of these units in the user's own coordinates.
    """

    labels: list[list[str]]
    centres: np.ndarray
    half_sizes: np.ndarray
    routes: dict[tuple[int, int], np.ndarray]
    unit: float
    lines: dict[tuple[int, int], np.ndarray]

    def bounds(self) -> np.ndarray:
        """The lower left and upper right corners of everything, with a margin."""
        routes = np.array([*self.routes.values(), *self.lines.values()])
        curves = points_along(routes.reshape(-1, 3, 2), 5)
        corners = [self.centres - self.half_sizes, self.centres + self.half_sizes]
        points = np.concatenate([*corners, curves.reshape(-1, 2)])
        return np.array([points.min(axis=0) - 8, points.max(axis=0) + 8])


def build_scene(
    graph: Network,
    positions: Positions | None = None,
    other_edges: Iterable[tuple[int, int]] = (),
) -> Scene:
    """Lay out the graph, and route its edges and `other_edges`, which do not move the nodes."""
    labels = [wrapped(name) for name in abridged(node_names(graph.nodes))]
    half_sizes = np.array([half_size(lines) for lines in labels])
    own = [(source, target) for source, target, _ in edge_records(graph)]
    together = [pair[:2] for pair in graph.pairs[: LINES_PER_NODE * len(labels)]]
    if positions is None:
        centres, unit = place(half_sizes, _as_array(list(dict.fromkeys(own + together)))), 1.0
    else:
        given = _coordinates(graph, positions)
        unit = _fitting_unit(given, half_sizes)
        centres = given / unit
    pairs = list(dict.fromkeys([*own, *other_edges]))
    curves = route(centres, half_sizes, _as_array(pairs + together))
    routes = dict(zip(pairs, curves[: len(pairs)], strict=True))
    lines = dict(zip(together, curves[len(pairs) :], strict=True))
    return Scene(labels, centres, half_sizes, routes, unit, lines)


def _as_array(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.array(pairs, dtype=int).reshape(-1, 2)


def _coordinates(graph: Network, positions: Positions) -> np.ndarray:
    expected = "positions must map every node to a pair of finite numbers, (x, y)"
    if not isinstance(positions, Mapping):
        raise InputError(f"{expected}.")
    if missing := [node for node in graph.nodes if node not in positions]:
        raise InputError(f"{expected}, but lacks {listed(missing)}.")
    try:
        given = np.array([positions[node] for node in graph.nodes], dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}.") from error
    if given.shape != (len(graph.nodes), 2) or not np.isfinite(given).all():
        raise InputError(f"{expected}.")
    return given


def _fitting_unit(given: np.ndarray, half_sizes: np.ndarray) -> float:
    """The largest size of boxes that keeps them apart, unless a close pair makes all illegible."""
    cell = 2 * half_sizes.mean(axis=0) + GAP
    extent = np.ptp(given, axis=0).max()
    if extent == 0:
        return 1.0
    neighbours = KDTree(given / cell).query(given / cell, k=min(9, len(given)), p=np.inf)[1]
    needed = half_sizes[:, None] + half_sizes[neighbours] + GAP - 1e-6
    fits = np.abs((given[:, None] - given[neighbours]) / needed).max(axis=-1)[:, 1:].min()
    across = max(4 * np.sqrt(len(given)), min(len(given), 40))
    return float(max(fits, extent / (across * cell[0])))
