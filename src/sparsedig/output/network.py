"""The result as users meet it: a fitted graph that can show, store and export itself."""

import os
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from sparsedig.network import FittedGraph
from sparsedig.output import formats, graph_files, tables
from sparsedig.output.loading import read_graph
from sparsedig.output.wording import closing_lines, readable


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

    def __repr__(self) -> str:
        table = readable(tables.edge_table(self).head(10))
        return "\n".join([table.to_string(index=False), *closing_lines(self)])


def load(path: str | os.PathLike[str]) -> Network:
    """Read a result that `Network.save` or `sparsedig fit -o` wrote as JSON."""
    graph = read_graph(path)
    return Network(**{field.name: getattr(graph, field.name) for field in fields(graph)})
