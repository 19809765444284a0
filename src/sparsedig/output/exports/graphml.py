"""The graph as GraphML, for Cytoscape or Gephi."""

from sparsedig.errors import import_extra
from sparsedig.output.exports.digraph import to_networkx
from sparsedig.results import Network
from sparsedig.results.names import node_names, visible


def to_graphml(graph: Network) -> str:
    networkx = import_extra("networkx", "networkx")
    result = to_networkx(graph, node_names(graph.nodes))
    for name, attributes in result.nodes(data=True):
        attributes["label"] = name
    for *_, attributes in result.edges(data=True):
        columns = {
            visible(name): value if isinstance(value, int | float) else visible(value)
            for name, value in attributes.items()
        }
        attributes.clear()
        attributes.update(columns)
    # The lines are ASCII, with entities for the rest, so they need no XML declaration.
    return "\n".join(networkx.generate_graphml(result, named_key_ids=True)) + "\n"
