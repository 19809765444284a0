"""Draw an edge column as a matrix."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize

from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.figures.labels import abridged
from sparsedig.results import Network
from sparsedig.results.names import node_names, visible
from sparsedig.results.tables import adjacency


def plot_matrix(graph: Network, ax: Axes | None, column: str) -> Axes:
    matrix = adjacency(graph, column, fill=np.nan).to_numpy()
    names = abridged(node_names(graph.nodes), 28)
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
