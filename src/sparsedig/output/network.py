"""The result as users meet it: a fitted graph that can show, store and export itself."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from sparsedig.output import formats, graph_files, preview, tables
from sparsedig.output.loading import read_graph
from sparsedig.results.network import FittedGraph

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sparsedig.output.scene import Positions


@dataclass(frozen=True, repr=False)
class Network(FittedGraph):
    """The best graph with `k` edges, and the best graph for every smaller budget."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .json, .csv, .graphml, .dot, .html, .png, .svg or .pdf file.

        Only JSON holds the whole result; `load` reads it back.
        """
        formats.save(self, path)

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` of every node, with the edge columns as attributes."""
        return graph_files.to_networkx(self, self.nodes)

    def adjacency(self, column: str = "bits", *, fill: float = 0.0) -> pd.DataFrame:
        """An edge column as a matrix. Rows are sources, and `fill` stands where no edge is."""
        return tables.adjacency(self, column, fill)

    def positions(self) -> dict[Hashable, tuple[float, float]]:
        """Where `plot` and the report put each node, to draw other graphs in the same places."""
        from sparsedig.output.scene import build_scene

        return dict(zip(self.nodes, map(tuple, build_scene(self).centres.tolist()), strict=True))

    def plot(
        self, ax: "Axes | None" = None, *, positions: "Positions | None" = None, legend: bool = True
    ) -> "Axes":
        """Draw the network: width for bits, colour for sign, dashes where noise explains an edge.

        Args:
            ax: Where to draw. By default, a new figure of a size that suits the graph.
            positions: An (x, y) for every node, in the data coordinates of `ax`.
            legend: Whether to explain the widths and colours below the drawing.
        """
        from sparsedig.output.network_figure import plot_network

        return plot_network(self, ax, positions, legend)

    def plot_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the information of each budget, and its upper bound where it is not proved."""
        from sparsedig.output.figures import plot_curve

        return plot_curve(self, ax)

    def plot_matrix(self, ax: "Axes | None" = None, *, column: str = "bits") -> "Axes":
        """Draw an edge column as a matrix. Rows are sources, and absent edges are white."""
        from sparsedig.output.figures import plot_matrix

        return plot_matrix(self, ax, column)

    def __repr__(self) -> str:
        return preview.as_text(self)

    def _repr_html_(self) -> str:
        return preview.as_html(self)


def load(path: str | os.PathLike[str]) -> Network:
    """Read a result that `Network.save` or `sparsedig fit -o` wrote as JSON."""
    graph = read_graph(path)
    return Network(**{field.name: getattr(graph, field.name) for field in fields(graph)})
