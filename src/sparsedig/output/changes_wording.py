"""Say in plain words how the networks of two conditions, or of successive times, differ."""

import numpy as np
import pandas as pd

from sparsedig.errors import counted
from sparsedig.recording.clock import spell
from sparsedig.results.changes import Changes, Comparison, Timeline
from sparsedig.results.names import node_names, visible

NO_DIFFERENCE = "no difference shown"


def named_edges(result: Changes) -> pd.DataFrame:
    """`edges`, with nodes as safe text."""
    table, names = result.edges, dict(zip(result.nodes, node_names(result.nodes), strict=True))
    ends = {end: [names[each] for each in table[end]] for end in ("source", "target")}
    return table.assign(**ends)


def overview(result: Changes) -> pd.DataFrame:
    """The table to print: `edges` or, as windows are many, a row for each edge over all of them."""
    if not isinstance(result, Timeline):
        return named_edges(result)
    if result.is_segmented:
        table = named_edges(result).drop(columns=["std_error", "bits"])
        return table.assign(start=table["start"].map(spell), stop=table["stop"].map(spell))
    names, strengths = (
        np.array(node_names(result.nodes), object),
        pd.DataFrame(result.by_part("strength")),
    )
    table = pd.DataFrame(
        {end: names[result.by_part(end)[0]] for end in ("source", "target")}
        | {
            "windows": result.by_part("significant").sum(axis=0),
            "lowest": strengths.min(),
            "median": strengths.median(),
            "highest": strengths.max(),
        }
    )
    return table.sort_values("windows", ascending=False, kind="stable", ignore_index=True)


def span_titles(result: Timeline) -> list[str]:
    return [
        f"{spell(start)} to {spell(stop)}"
        for start, stop in zip(result.starts, result.stops, strict=True)
    ]


def summary_lines(result: Changes) -> list[str]:
    """What follows the table. The first line is the finding."""
    nodes, sizes = counted(len(result.nodes), "node"), [each.k for each in result.networks]
    if isinstance(result, Comparison):
        a, b = map(visible, result.conditions)
        count = int(result.columns["significant"].sum())
        verb = "differs" if count == 1 else "differ"
        return [
            f"{counted(count, 'edge')} {verb} between {a} and {b}, among {nodes}.",
            f"The network of {a} (strength_a) has {counted(sizes[0], 'edge')}, and that of {b} "
            f"(strength_b) has {sizes[1]:,}.",
        ]
    assert isinstance(result, Timeline)
    edges = counted(max(sizes), "edge")
    edges = edges if min(sizes) == max(sizes) else f"{min(sizes):,} to {edges}"
    if not result.is_segmented:
        return [
            f"{counted(len(sizes), 'window')} with {edges} each, among {nodes}.",
            "Listed are each edge's range of strength, and its count of significant windows.",
        ]
    if not result.breaks:
        return [f"No break was found. The one network has {edges} among {nodes}."]
    return [
        f"{counted(len(result.breaks), 'break')}, at {', '.join(map(spell, result.breaks))}.",
        f"The {len(sizes):,} segments have {edges} each, among {nodes}.",
    ]
