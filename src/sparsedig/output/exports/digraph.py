"""The graph as a networkx DiGraph."""

from collections.abc import Hashable, Sequence
from typing import Any

from sparsedig.errors import import_extra
from sparsedig.results import Network
from sparsedig.results.tables import arcs


def to_networkx(graph: Network, names: Sequence[Hashable]) -> Any:
    networkx = import_extra("networkx", "networkx")
    result = networkx.DiGraph(
        information=float(graph.information),
        optimal=bool(graph.certificate.optimal),
    )
    result.add_nodes_from(names)
    result.add_edges_from(
        (names[source], names[target], columns) for source, target, columns in arcs(graph)
    )
    return result
