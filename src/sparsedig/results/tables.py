"""The edges as tables: an edge list, the adjacency matrix, and ranked pairs."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.results.names import node_names
from sparsedig.results.network import Network

# One missing value would otherwise turn a whole column into floats.
_NULLABLE_TYPES = {"lag": "Int64", "sign": "Int64", "significant": "boolean"}


def edge_table(graph: Network, names: Sequence[Hashable] | None = None) -> pd.DataFrame:
    """`graph.edges` with other names for the nodes: by default, their names as safe text."""
    table = replace(graph, nodes=node_names(graph.nodes) if names is None else tuple(names)).edges
    return table.astype({name: kind for name, kind in _NULLABLE_TYPES.items() if name in table})


def edge_records(graph: Network) -> list[tuple[int, int, dict[str, Any]]]:
    """Each edge, strongest first: source and target positions, and the columns that have values."""
    rows = edge_table(graph, range(len(graph.nodes))).to_dict("records")
    return [
        (
            row.pop("source"),
            row.pop("target"),
            {name: value for name, value in row.items() if not is_missing(value)},
        )
        for row in rows
    ]


def is_missing(value: object) -> bool:
    return pd.isna(value) is True


def adjacency(graph: Network, column: str, fill: float) -> pd.DataFrame:
    """One edge column as a matrix whose rows are sources."""
    table = edge_table(graph, range(len(graph.nodes)))
    matrix = np.full((len(graph.nodes),) * 2, fill, dtype=float)
    if len(table):
        numeric = table.drop(columns=["source", "target"]).select_dtypes(["number", "boolean"])
        if column not in numeric:
            raise InputError(f"There is no numeric edge column {column!r}: use {listed(numeric)}.")
        matrix[table["source"], table["target"]] = numeric[column].to_numpy(float, na_value=np.nan)
    labels = pd.Index(graph.nodes, tupleize_cols=False)
    return pd.DataFrame(matrix, index=labels.rename("source"), columns=labels.rename("target"))


def ranked_pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """A matrix of scores as `source`, `target` and `score`, highest first, without self-pairs.

    >>> ranked_pairs(pd.DataFrame([[0, 1], [2, 0]], ["a", "b"], ["a", "b"])).to_numpy().tolist()
    [['b', 'a', 2], ['a', 'b', 1]]
    """
    names = np.array(node_names(scores.index), dtype=object)
    sources, targets = np.nonzero(~np.eye(len(names), dtype=bool))
    values = scores.to_numpy()[sources, targets]
    table = pd.DataFrame({"source": names[sources], "target": names[targets], "score": values})
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
