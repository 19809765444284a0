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
    writer = networkx.GraphMLWriter(result, named_key_ids=True)
    # networkx writes Python's True and False, which XML's boolean type does not allow.
    booleans = {key.get("id") for key in writer.xml.iterfind("key[@attr.type='boolean']")}
    for data in writer.xml.iter("data"):
        if data.get("key") in booleans:
            data.text = data.text.lower()
    # The text is ASCII, with entities for the rest, so it needs no XML declaration.
    return str(writer).rstrip() + "\n"
