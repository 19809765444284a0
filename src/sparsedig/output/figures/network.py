"""Draw the network with Matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, PatchCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text

from sparsedig.output.figures import style
from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.figures.labels import FONT_SIZE
from sparsedig.output.figures.scene import Scene, build_scene
from sparsedig.output.wording import NOT_ORIENTED, NOT_SIGNIFICANT, SAME_STEP
from sparsedig.results import Network
from sparsedig.results.network import Positions
from sparsedig.results.tables import edge_records

# A new figure has 9-point labels, and grows with the graph up to a poster's size.
_INCHES_PER_UNIT = 0.75 / 72
_SMALLEST, _LARGEST = np.array([3.4, 1.6]), 30.0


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


def plot_network(
    graph: Network, ax: Axes | None, positions: Positions | None, legend: bool
) -> Axes:
    scene = build_scene(graph, positions)
    return _draw(graph, scene, new_axes(_figure_size(scene)) if ax is None else ax, legend)


def network_figure(graph: Network) -> Figure:
    """A figure that pyplot does not know of, so it needs no display and is never shown."""
    scene = build_scene(graph)
    figure = Figure(figsize=_figure_size(scene), layout="constrained")
    _draw(graph, scene, figure.add_subplot(), legend=True)
    return figure


def _figure_size(scene: Scene) -> tuple[float, float]:
    inches = np.ptp(scene.bounds(), axis=0) * _INCHES_PER_UNIT
    width, height = np.maximum(inches * min(1, _LARGEST / inches.max()), _SMALLEST)
    return width + 0.1, height + 0.55


def _draw(graph: Network, scene: Scene, ax: Axes, legend: bool) -> Axes:
    had_content = ax.has_data()
    # Weakest first, so that strong edges lie on top.
    edges = edge_records(graph)[::-1]
    styles = style.edge_styles([columns for *_, columns in edges])
    curves = [*scene.lines.values(), *(scene.routes[source, target] for source, target, _ in edges)]
    if curves:
        looks = [style.PAIR] * len(scene.lines) + styles
        for artist in _arrows(np.array(curves), looks, scene.unit):
            ax.add_collection(artist, autolim=False)
    _draw_nodes(ax, scene, linked={node for ends in (*scene.routes, *scene.lines) for node in ends})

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
    if legend and curves:
        strongest = max((style.strength(columns) for *_, columns in edges), default=0.0)
        _draw_legend(ax, styles, strongest, bool(scene.lines))
    return ax


def _arrows(curves: np.ndarray, styles: list[style.EdgeStyle], unit: float) -> list[Collection]:
    starts, controls, tips = curves.transpose(1, 0, 2)
    lengths = np.maximum(np.linalg.norm(tips - controls, axis=1, keepdims=True), 1e-9)
    back = (controls - tips) / lengths * np.array([[each.head] for each in styles])
    side = 0.4 * back[:, ::-1] * [-1, 1]
    colours = [each.colour for each in styles]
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
        linestyles=[(0, (4, 3)) if each.dashed else "solid" for each in styles],
        zorder=2.1,
    )
    shafts.unit, shafts.widths = unit, np.array([each.width for each in styles])
    return [shafts, heads]


def _draw_nodes(ax: Axes, scene: Scene, linked: set[int]) -> None:
    centres, half_sizes = scene.centres * scene.unit, scene.half_sizes * scene.unit
    rounding = f"round,pad=0,rounding_size={5 * scene.unit}"
    boxes = PatchCollection(
        [
            FancyBboxPatch(corner, width, height, boxstyle=rounding)
            for corner, (width, height) in zip(centres - half_sizes, 2 * half_sizes, strict=True)
        ],
        facecolors=[style.NODE_FILL if node in linked else "white" for node in range(len(centres))],
        edgecolors=style.NODE_BORDER,
        linewidths=0.5,
        zorder=2.3,
    )
    ax.add_collection(boxes, autolim=False)
    properties = plain_text(line for lines in scene.labels for line in lines)
    for node, ((x, y), lines) in enumerate(zip(centres, scene.labels, strict=True)):
        colour = style.INK if node in linked else style.ISOLATED_INK
        label = _Label(x, y, "\n".join(lines), color=colour, ha="center", va="center", **properties)
        label.unit = scene.unit
        label.set(in_layout=False, clip_on=True)
        ax.add_artist(label)


def _draw_legend(
    ax: Axes, styles: list[style.EdgeStyle], strongest: float, has_pairs: bool
) -> None:
    def key(label: str, colour: str = style.UNSIGNED, **line: Any) -> Line2D:
        return Line2D([], [], label=label, color=colour, solid_capstyle="butt", **line)

    colours = {each.colour for each in styles}
    keys = [key(f"widest: {strongest:.2g} bits", linewidth=3)] if styles else []
    if colours - {style.UNSIGNED}:
        keys += [
            key(name, colour) for colour, name in style.SIGN_NAMES.items() if colour in colours
        ]
    if any(each.dashed for each in styles):
        keys.append(key(NOT_SIGNIFICANT, linestyle="--", linewidth=1))
    if not all(each.oriented for each in styles):
        keys.append(key(NOT_ORIENTED, linewidth=0))
    if has_pairs:
        keys.append(key(SAME_STEP, style.PAIR.colour, linewidth=style.PAIR.width))
    inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    ax.legend(
        handles=keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=max(1, int(inches / 1.05)),
        frameon=False,
        fontsize=8,
        handlelength=1.5,
        columnspacing=1.2,
    )
