"""Hand the graph to other tools: networkx, GraphML and Graphviz."""

from collections.abc import Hashable, Sequence
from typing import Any

from sparsedig.errors import import_extra
from sparsedig.output.style import edge_styles
from sparsedig.results import Network
from sparsedig.results.names import node_names, visible
from sparsedig.results.tables import edge_records


def to_networkx(graph: Network, names: Sequence[Hashable]) -> Any:
    networkx = import_extra("networkx", "networkx")
    result = networkx.DiGraph(
        information=float(graph.information),
        optimal=bool(graph.certificate.optimal),
    )
    result.add_nodes_from(names)
    result.add_edges_from(
        (names[source], names[target], columns) for source, target, columns in edge_records(graph)
    )
    return result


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


def to_dot(graph: Network) -> str:
    names = node_names(graph.nodes)
    lines = ["digraph sparsedig {", '  node [shape=box, style=rounded, fontname="Helvetica"];']
    # Graphviz expands entities in a label, though not in a node's name.
    lines += [f"  {_quoted(name)} [label={_quoted(name.replace('&', '&amp;'))}];" for name in names]
    edges = edge_records(graph)
    styles = edge_styles([columns for *_, columns in edges])
    for (source, target, columns), style in zip(edges, styles, strict=True):
        attributes = columns | {
            "color": style.colour,
            "penwidth": style.width,
            "style": "dashed" if style.dashed else "solid",
        }
        listing = ", ".join(f"{_quoted(key)}={_quoted(each)}" for key, each in attributes.items())
        lines.append(f"  {_quoted(names[source])} -> {_quoted(names[target])} [{listing}];")
    return "\n".join([*lines, "}", ""])


def _quoted(value: object) -> str:
    return '"' + visible(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
