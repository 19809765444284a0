"""Rows of a table of edges as one network, to be laid out and drawn like any other."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from sparsedig.results import Budget, Certificate, Family, Network
from sparsedig.results.changes import Changes, Comparison, Timeline


def network_of(nodes: tuple[Hashable, ...], table: Mapping[str, np.ndarray]) -> Network:
    """`source` and `target` are positions. `bits` sets an edge's width, and `sign` its colour."""
    families = []
    for target in np.unique(table["target"]).tolist():
        rows = np.flatnonzero(table["target"] == target)
        columns = {
            name: tuple(each[rows].tolist()) for name, each in table.items() if name != "target"
        }
        families.append(Family(target, columns.pop("source"), 0.0, columns))
    budget = Budget(len(table["target"]), 0.0, Certificate(False, math.inf, 0), tuple(families))
    return Network(nodes, (budget,))


def without_isolated(graph: Network) -> Network:
    """The last graph among the nodes that have an edge or a pair, if any has."""
    linked = {node for each in graph.families for node in (each.target, *each.parents)}
    linked |= {node for pair in graph.pairs for node in pair[:2]}
    if not linked:
        return graph
    new = {node: place for place, node in enumerate(sorted(linked))}
    families = tuple(
        replace(each, target=new[each.target], parents=tuple(new[node] for node in each.parents))
        for each in graph.families
    )
    return Network(
        tuple(graph.nodes[node] for node in new),
        (replace(graph.budgets[-1], changes=families),),
        graph.settings,
        edge_columns=graph.edge_columns,
        pairs=tuple(p._replace(first=new[p.first], second=new[p.second]) for p in graph.pairs),
    )


def difference_graph(result: Comparison) -> Network:
    """An edge that is not shown to differ is thin, grey and dashed."""
    difference, differs = result.columns["difference"], result.columns["significant"]
    look = {
        "bits": np.abs(difference) * differs,
        "sign": np.sign(np.nan_to_num(difference)) * differs,
    }
    return network_of(result.nodes, {**result.columns, **look})


def layout_graph(result: Changes) -> Network:
    """The edges that place the nodes. Those of only a few windows would tangle the rest."""
    if isinstance(result, Comparison):
        return difference_graph(result)
    assert isinstance(result, Timeline)
    shares = (~np.isnan(result.by_part("p_value"))).mean(axis=0)
    kept = np.argsort(-shares, kind="stable")[: max(each.k for each in result.networks)]
    ends = {name: result.by_part(name)[0, kept] for name in ("source", "target")}
    return network_of(result.nodes, ends | {"bits": shares[kept]})
