"""Draw the difference graph of two conditions, and edges over time."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.dates import ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sparsedig.design.rows import runs
from sparsedig.errors import InputError
from sparsedig.output.changes_wording import NO_DIFFERENCE
from sparsedig.output.figures import style
from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.figures.combined import difference_graph
from sparsedig.output.figures.labels import abridged
from sparsedig.output.figures.network import Drawing, network_figure, plot_network
from sparsedig.results.changes import Changes, Comparison, Timeline
from sparsedig.results.names import node_names, shortened, visible
from sparsedig.results.network import Positions

MAX_DRAWN = 30
_STRENGTHS = LinearSegmentedColormap.from_list(
    "strength", [style.NEGATIVE, "white", style.POSITIVE]
)


def changes_figure(result: Changes) -> Figure:
    """A figure that pyplot does not know of."""
    if isinstance(result, Comparison):
        figure = network_figure(difference_graph(result))
        _explain_difference(figure.axes[0], result)
        return figure
    assert isinstance(result, Timeline)
    figure = Figure(figsize=_size(len(_drawn(result, None))), layout="constrained")
    plot_timeline(result, figure.add_subplot(), None)
    return figure


def plot_difference(result: Comparison, ax: Axes | None, positions: Positions | None) -> Axes:
    ax = plot_network(difference_graph(result), ax, Drawing(positions, legend=False))
    _explain_difference(ax, result)
    return ax


def _explain_difference(ax: Axes, result: Comparison) -> None:
    second = shortened(visible(result.conditions[1]), 20)
    labels = [f"higher in {second}", f"lower in {second}", NO_DIFFERENCE]
    keys = [
        Line2D([], [], color=style.POSITIVE, linewidth=2),
        Line2D([], [], color=style.NEGATIVE, linewidth=2),
        Line2D([], [], color=style.UNSIGNED, linewidth=1, linestyle="--"),
    ]
    legend = ax.legend(
        keys,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize=8,
    )
    for text in legend.get_texts():
        text.set(**plain_text(labels))


def _size(edges: int) -> tuple[float, float]:
    return 7.5, 1.3 + 0.19 * max(edges, 4)


def _drawn(result: Timeline, edges: Iterable[tuple[Hashable, Hashable]] | None) -> list[int]:
    if edges is None:
        strengths = pd.DataFrame(result.by_part("strength"))
        spread = strengths.std(ddof=0) if len(strengths) > 1 else strengths.abs().max()
        return np.argsort(-spread.to_numpy(), kind="stable")[:MAX_DRAWN].tolist()
    ends = zip(result.by_part("source")[0], result.by_part("target")[0], strict=True)
    places = {
        (result.nodes[source], result.nodes[target]): at for at, (source, target) in enumerate(ends)
    }
    pairs = [(each[0], each[1]) for each in edges]
    if absent := [each for each in pairs if each not in places]:
        raise InputError(
            f"{absent[0]!r} is an edge of none of these networks, as (source, target)."
        )
    return [places[each] for each in pairs]


def plot_timeline(
    result: Timeline, ax: Axes | None, edges: Iterable[tuple[Hashable, Hashable]] | None
) -> Axes:
    drawn, names = _drawn(result, edges), abridged(node_names(result.nodes), 20)
    ax, bounds = new_axes(_size(len(drawn))) if ax is None else ax, _cell_bounds(result)
    strengths = result.by_part("strength")[:, drawn].T
    if drawn:
        scale = CenteredNorm(halfrange=np.nan_to_num(np.abs(strengths)).max() or 1)
        rows = np.arange(len(drawn) + 1) - 0.5
        colours = _STRENGTHS.with_extremes(bad=style.NODE_BORDER)
        mesh = ax.pcolormesh(bounds, rows, strengths, cmap=colours, norm=scale, rasterized=True)
        ax.figure.colorbar(mesh, ax=ax, label="Strength", aspect=4 + len(drawn))
    for row, significant in enumerate(result.by_part("significant")[:, drawn].T):
        starts, stops = runs(significant)
        ax.hlines([row] * len(starts), bounds[starts], bounds[stops], style.INK, linewidth=0.8)
    for moment in bounds[1:-1] if result.is_segmented else ():
        ax.axvline(moment, color=style.INK, linewidth=1, linestyle=":")
    ends = zip(result.by_part("source")[0, drawn], result.by_part("target")[0, drawn], strict=True)
    labels = [f"{names[source]} → {names[target]}" for source, target in ends]
    ax.set_yticks(range(len(labels)), labels, fontsize=8, **plain_text(labels))
    title = "Time (s)" if result.starts.dtype.kind == "m" else "Time"
    ax.set(xlim=bounds[[0, -1]], ylim=(max(len(drawn), 1) - 0.5, -0.5))
    ax.set_xlabel(title if result.is_segmented else f"{title}, at the middle of the window")
    total = result.by_part("source").shape[1]
    some = f" The {len(drawn)} of {total:,} that vary most." * (
        edges is None and len(drawn) < total
    )
    caption = (
        f"A line marks where an edge is significant.{some}" if drawn else "There are no edges."
    )
    ax.set_title(caption, loc="left", fontsize=8)
    if result.starts.dtype.kind == "M":
        zone = result.starts.tz
        ax.xaxis_date(zone)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator(), zone))
    return ax


def _cell_bounds(result: Timeline) -> np.ndarray:
    """Windows may overlap, so each is drawn up to halfway to the next one's middle."""
    starts, stops = (
        date2num(each.to_pydatetime())
        if each.dtype.kind == "M"
        else np.asarray(each.total_seconds() if each.dtype.kind == "m" else each, float)
        for each in (result.starts, result.stops)
    )
    if result.is_segmented or len(starts) == 1:
        return np.r_[starts, stops[-1]]
    middles = (starts + stops) / 2
    between = (middles[1:] + middles[:-1]) / 2
    return np.r_[2 * middles[0] - between[0], between, 2 * middles[-1] - between[-1]]
