"""Draw the network with Matplotlib."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, PatchCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.path import Path
from matplotlib.text import Text

from sparsedig.errors import InputError
from sparsedig.output import wording
from sparsedig.output.figures import style
from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.figures.combined import without_isolated
from sparsedig.output.figures.groups import group_keys, is_dark
from sparsedig.output.figures.labels import DELAY_SCALE, FONT_SIZE
from sparsedig.output.figures.legend import Key, delay_key, legend_keys
from sparsedig.output.figures.routes import label_places
from sparsedig.output.figures.scene import Scene, build_scene
from sparsedig.results import Network
from sparsedig.results.network import Positions
from sparsedig.results.tables import edge_records

# A new figure has 9-point labels, and grows with the graph up to a poster's size.
_INCHES_PER_UNIT = 0.75 / 72
_DASHES = (0, (4, 3))
_SMALLEST, _LARGEST = np.array([3.4, 1.6]), 30.0


class Drawing(NamedTuple):
    """The options of `Network.plot`."""

    positions: Positions | None = None
    legend: bool = True
    delays: bool = False
    groups: Mapping[Hashable, Hashable] | None = None
    colours: Mapping[Hashable, Any] | None = None
    isolated: bool = True


class _Label(Text):
    """Text that keeps its size relative to its box, whatever size the axes end up with."""

    unit = 1.0

    def draw(self, renderer: RendererBase) -> None:
        self.set_fontsize(FONT_SIZE * _points_per_unit(self.axes, self.unit))
        super().draw(renderer)


class _Shafts(PathCollection):
    """Lines whose widths scale in the same way."""

    unit = 1.0
    widths = np.zeros(0)

    def draw(self, renderer: RendererBase) -> None:
        self.set_linewidth((self.widths * _points_per_unit(self.axes, self.unit)).tolist())
        super().draw(renderer)


def _points_per_unit(ax: Any, unit: float) -> float:
    origin, step = ax.transData.transform([(0, 0), (unit, 0)])
    return float(abs(step[0] - origin[0]) * 72 / ax.figure.dpi)


def plot_network(graph: Network, ax: Axes | None, drawing: Drawing) -> Axes:
    return _draw(graph, drawing, new_axes if ax is None else lambda _: ax)


def network_figure(graph: Network, drawing: Drawing | None = None) -> Figure:
    """A figure that pyplot does not know of, so it needs no display and is never shown."""
    figure = Figure(layout="constrained")

    def sized_axes(size: tuple[float, float]) -> Axes:
        figure.set_size_inches(size)
        return figure.add_subplot()

    _draw(graph, drawing or Drawing(), sized_axes)
    return figure


def _figure_size(scene: Scene) -> tuple[float, float]:
    inches = np.ptp(scene.bounds(), axis=0) * _INCHES_PER_UNIT
    width, height = np.maximum(inches * min(1, _LARGEST / inches.max()), _SMALLEST)
    return width + 0.1, height + 0.55


def _draw(graph: Network, drawing: Drawing, axes: Callable[[tuple[float, float]], Axes]) -> Axes:
    groups = group_keys(graph, drawing.groups, drawing.colours)
    graph = graph if drawing.isolated else without_isolated(graph)
    if drawing.delays:
        graph = wording.shown(graph)
    delay = wording.delay_column(graph) if drawing.delays and graph.k else None
    if drawing.delays and graph.k and not delay:
        raise InputError("This result has no delays to label its edges with.")
    scene = build_scene(graph, drawing.positions)
    ax = axes(_figure_size(scene))
    had_content = ax.has_data()
    # Weakest first, so that strong edges lie on top.
    edges = edge_records(graph)[::-1]
    styles = style.edge_styles([columns for *_, columns in edges])
    curves = [*scene.lines.values(), *(scene.routes[source, target] for source, target, _ in edges)]
    if curves:
        looks = [style.PAIR] * len(scene.lines) + styles
        for artist in _arrows(np.array(curves), looks, scene.unit):
            ax.add_collection(artist, autolim=False)
    own_groups = [groups.get(node) for node in graph.nodes]
    _draw_nodes(ax, scene, own_groups, style.covariates(graph))
    if delay:
        places = label_places(np.array(curves))[len(scene.lines) :]
        for place, (*_, columns) in zip(places, edges, strict=True):
            _draw_delay(ax, place, wording.cell_text(delay, columns.get(delay)), scene.unit)

    corners = scene.bounds()
    ax.set_aspect("equal")
    if had_content:
        ax.update_datalim(corners * scene.unit)
        ax.autoscale_view()
    else:
        # Without a least extent, a graph of two nodes would fill the axes with two huge boxes.
        shortfall = np.maximum(_SMALLEST / _INCHES_PER_UNIT - np.ptp(corners, axis=0), 0)
        corners += np.outer([-0.5, 0.5], shortfall)
        ax.set(xlim=corners[:, 0] * scene.unit, ylim=corners[:, 1] * scene.unit)
        ax.set_axis_off()
    strongest = max((style.strength(columns) for *_, columns in edges), default=0.0)
    keys = legend_keys(graph, styles, strongest) + ([delay_key(delay)] if delay else [])
    keys += [each for each in dict.fromkeys(groups.values()) if each in own_groups]
    if drawing.legend and keys:
        _draw_legend(ax, keys)
    return ax


def _arrows(curves: np.ndarray, styles: list[style.EdgeStyle], unit: float) -> list[Collection]:
    starts, controls, tips = curves.transpose(1, 0, 2)
    lengths = np.maximum(np.linalg.norm(tips - controls, axis=1, keepdims=True), 1e-9)
    back = (controls - tips) / lengths * np.array([[each.head] for each in styles])
    side = 0.4 * back[:, ::-1] * [-1, 1]
    colours = [to_rgba(n.colour, style.NOISE_OPACITY if n.dashed else 1) for n in styles]
    heads = PolyCollection(
        list(np.stack([tips, tips + back + side, tips + back - side], axis=1) * unit),
        facecolors=["white" if each.dashed else each.colour for each in styles],
        edgecolors=colours,
        linewidths=[0.5 * each.oriented for each in styles],
        zorder=2.2,
    )
    codes = [Path.MOVETO, Path.CURVE3, Path.CURVE3]
    shafts = _Shafts(
        [Path(each, codes) for each in np.stack([starts, controls, tips + 0.9 * back], 1) * unit],
        facecolors="none",
        edgecolors=colours,
        linestyles=[_DASHES if each.dashed else "solid" for each in styles],
        zorder=2.1,
    )
    shafts.unit, shafts.widths = unit, np.array([each.width for each in styles])
    return [shafts, heads]


def _draw_delay(ax: Axes, place: np.ndarray, text: str, unit: float) -> None:
    paper = {"boxstyle": "round,pad=0.12", "facecolor": style.PAPER, "linewidth": 0}
    x, y = place * unit
    label = _Label(x, y, text, color=style.INK, ha="center", va="center", bbox=paper, zorder=2.25)
    label.unit = unit * DELAY_SCALE
    label.set(in_layout=False, clip_on=True)
    ax.add_artist(label)


def _draw_nodes(ax: Axes, scene: Scene, groups: list[Key | None], covariates: set[int]) -> None:
    linked = {node for ends in (*scene.routes, *scene.lines) for node in ends}
    fills = [
        group.fill if group else style.NODE_FILL if node in linked else style.PAPER
        for node, group in enumerate(groups)
    ]
    is_given = [node in covariates for node in range(len(groups))]
    centres, half_sizes = scene.centres * scene.unit, scene.half_sizes * scene.unit
    rounding = f"round,pad=0,rounding_size={5 * scene.unit}"
    boxes = PatchCollection(
        [
            FancyBboxPatch(corner, width, height, boxstyle=rounding)
            for corner, (width, height) in zip(centres - half_sizes, 2 * half_sizes, strict=True)
        ],
        facecolors=fills,
        edgecolors=[style.INK if each else style.NODE_BORDER for each in is_given],
        linestyles=[_DASHES if each else "solid" for each in is_given],
        linewidths=0.5,
        zorder=2.3,
    )
    ax.add_collection(boxes, autolim=False)
    properties = plain_text(line for lines in scene.labels for line in lines)
    for node, ((x, y), lines) in enumerate(zip(centres, scene.labels, strict=True)):
        colour = style.INK if node in linked or groups[node] else style.ISOLATED_INK
        colour = style.PAPER if is_dark(fills[node]) else colour
        label = _Label(x, y, "\n".join(lines), color=colour, ha="center", va="center", **properties)
        label.unit = scene.unit
        label.set(in_layout=False, clip_on=True)
        ax.add_artist(label)


def _handle(key: Key) -> Patch | Line2D:
    line: dict[str, Any] = {"linewidth": 0.75 * key.width, "linestyle": "--" if key.dashed else "-"}
    if key.fill:
        return Patch(facecolor=key.fill, edgecolor=key.colour, **line)
    return Line2D([], [], color=key.colour, solid_capstyle="butt", **line)


def _draw_legend(ax: Axes, keys: list[Key]) -> None:
    labels = [each.label for each in keys]
    inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    # A label that starts with an underscore would be left out, so they are set afterwards.
    legend = ax.legend(
        list(map(_handle, keys)),
        ["-"] * len(keys),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=max(1, int(inches / (0.35 + 0.055 * max(map(len, labels))))),
        frameon=False,
        fontsize=8,
        handlelength=1.5,
        columnspacing=1.2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **plain_text(labels))
