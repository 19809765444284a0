"""Draw the information curve and the adjacency matrix, and what all figures share."""

from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator

from sparsedig.output import style
from sparsedig.results import Network
from sparsedig.results.names import node_names, shortened, visible
from sparsedig.results.tables import adjacency

# Matplotlib's own font has no Chinese, Japanese or Korean.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
)


def new_axes(size: tuple[float, float]) -> Axes:
    # Importing pyplot picks a display, which saving a file must not depend on.
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain_text(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which these names are drawn as they are, never as mathematics."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if not all(text.isascii() for text in texts):
        installed = set(fontManager.get_font_names())
        fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
        properties["fontfamily"] = [*matplotlib.rcParams["font.family"], *fallbacks]
    return properties


def save_figure(figure: Figure, file: Any, kind: str, dpi: float = 300) -> None:
    """Write a figure whose text stays editable, with the same bytes each time."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "pdf.fonttype": 42}):
        figure.savefig(
            file,
            format=kind,
            dpi=min(dpi, 5000 / figure.get_size_inches().max()),
            metadata=undated.get(kind),
        )


def plot_curve(graph: Network, ax: Axes | None) -> Axes:
    ax = new_axes((4.6, 3.2)) if ax is None else ax
    curve = graph.curve
    marker = "." if len(curve) <= 40 else None
    ax.plot(curve["k"], curve["information"], color=style.NEGATIVE, marker=marker, label="found")
    low, high = style.curve_range(graph)
    if not all(budget.certificate.optimal for budget in graph.budgets):
        bounds = np.array([budget.certificate.upper_bound for budget in graph.budgets])
        label = "upper bound" + (" (leaves the chart)" if (bounds > high).any() else "")
        single = "_" if len(curve) == 1 else None
        ax.plot(
            curve["k"], bounds, "--", color=style.UNSIGNED, marker=single, zorder=1, label=label
        )
    ax.plot(graph.k, graph.information, "o", color=style.POSITIVE, label=f"k = {graph.k:,}")
    margin = 0.05 * (high - low)
    ax.set(
        xlabel="Edges, k", ylabel="Information (bits per step)", ylim=(low - margin, high + margin)
    )
    if len(curve) == 1:
        ax.set_xticks([graph.k])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_matrix(graph: Network, ax: Axes | None, column: str) -> Axes:
    matrix = adjacency(graph, column, fill=np.nan).to_numpy()
    names = [shortened(name, 28) for name in node_names(graph.nodes)]
    if ax is None:
        side = float(np.clip(0.16 * len(names), 2.5, 9)) + 0.06 * max(map(len, names))
        ax = new_axes((side + 1.5, side + 0.5))
    values = np.append(matrix[np.isfinite(matrix)], 0)
    # Viridis, darkest for the largest values, without the yellows that white would swallow.
    colours = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.85, 0, 256)))
    scale = Normalize(values.min(), values.max() if np.ptp(values) else 1)
    image = ax.imshow(matrix, cmap=colours, norm=scale, interpolation="none")
    # Cells smaller than a pixel would vanish, so each edge also has a dot.
    sources, targets = np.nonzero(np.isfinite(matrix))
    ax.scatter(targets, sources, s=4, c=colours(scale(matrix[sources, targets])), marker="s", lw=0)
    if graph.k:
        bar = ax.figure.colorbar(image, ax=ax, shrink=0.7)
        bar.set_label(visible(column), **plain_text([column]))

    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    points = min(box.width, box.height) * 72 / ax.figure.dpi
    step = int(np.ceil(len(names) * 8 / points))
    ticks, properties = range(0, len(names), step), plain_text(names)
    ax.set_xticks(ticks, names[::step], rotation=90, fontsize=7, **properties)
    ax.set_yticks(ticks, names[::step], fontsize=7, **properties)
    thinned = f" (one in {step} named)" if step > 1 else ""
    ax.set(xlabel=f"Target{thinned}", ylabel=f"Source{thinned}")
    return ax
