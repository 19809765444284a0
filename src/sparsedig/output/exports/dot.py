"""The graph in Graphviz's DOT language, styled like the figure."""

from sparsedig.output.figures.style import edge_styles
from sparsedig.results import Network
from sparsedig.results.names import node_names, visible
from sparsedig.results.tables import edge_records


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
        attributes |= {} if style.head else {"dir": "none"}
        listing = ", ".join(f"{_quoted(key)}={_quoted(each)}" for key, each in attributes.items())
        lines.append(f"  {_quoted(names[source])} -> {_quoted(names[target])} [{listing}];")
    return "\n".join([*lines, "}", ""])


def _quoted(value: object) -> str:
    return '"' + visible(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
