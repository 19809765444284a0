"""Rows of a table of edges as one network, to be laid out and drawn like any other."""

import math
from collections.abc import Hashable, Mapping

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
