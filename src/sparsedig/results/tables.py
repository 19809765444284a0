"""The edges as tables: an edge list, the adjacency matrix, and ranked pairs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.results.budget import Family
from sparsedig.results.names import node_names
from sparsedig.results.network import Network

# The types of the edge columns that do not hold real numbers, for a table with no rows.
_COLUMN_TYPES = {"significant": bool, "lag": "int64", "sign": "int64", "oriented": bool}
# One missing value would otherwise turn a whole column into floats.
_NULLABLE_TYPES = {"lag": "Int64", "sign": "Int64", "significant": "boolean", "oriented": "boolean"}


def stored_edges(graph: Network) -> pd.DataFrame:
    """One row for each edge, strongest first. A `delay` on a clock of dates is in seconds."""
    return _table(graph, graph.families, "bits")


def candidate_table(graph: Network) -> pd.DataFrame:
    return _table(graph, graph.left_out, "probability" if graph.left_out else "bits")


def _table(graph: Network, families: Sequence[Family], order: str) -> pd.DataFrame:
    sources = [parent for family in families for parent in family.parents]
    targets = [family.target for family in families for _ in family.parents]
    columns = _labelled(graph, source=sources, target=targets)
    for name in graph.edge_columns:
        values = [value for family in families for value in family.columns[name]]
        kind = None if values else _COLUMN_TYPES.get(name, float)
        columns[name] = pd.Series(values, dtype=kind)
    table = pd.DataFrame(columns).astype({"bits": float})
    return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)


def pair_table(graph: Network) -> pd.DataFrame:
    first, second, *numbers = np.array(graph.pairs, float).reshape(-1, 4).T
    ends = _labelled(graph, first=first.astype(int).tolist(), second=second.astype(int).tolist())
    return pd.DataFrame(ends | dict(zip(("correlation", "p_value"), numbers, strict=True)))


def _labelled(graph: Network, **positions: list[int]) -> dict[str, pd.Series]:
    # All the labels set the type of a column, whichever of them it holds.
    mixed = len(set(map(type, graph.nodes))) > 1
    labels = pd.Series(graph.nodes, dtype=object if mixed else None)
    return {name: labels.iloc[each].reset_index(drop=True) for name, each in positions.items()}


def in_clock(graph: Network, table: pd.DataFrame) -> pd.DataFrame:
    """The table with `delay` as a duration, where the clock has dates or durations."""
    if "delay" not in table or graph.settings.get("clock_unit") != "duration":
        return table
    return table.assign(delay=pd.to_timedelta(table["delay"], "s").astype("m8[ns]"))


def edge_table(graph: Network, names: Sequence[Hashable] | None = None) -> pd.DataFrame:
    """`stored_edges` with other names for the nodes: by default, their names as safe text."""
    table = stored_edges(
        replace(graph, nodes=node_names(graph.nodes) if names is None else tuple(names))
    )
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


def is_oriented(columns: Mapping[str, Any]) -> bool:
    return is_missing(columns.get("oriented")) or bool(columns["oriented"])


def arcs(graph: Network) -> list[tuple[int, int, dict[str, Any]]]:
    """`edge_records` for a form that has only arrows: an edge with no direction goes both ways."""
    records = edge_records(graph)
    taken = {(source, target) for source, target, _ in records}
    return records + [
        (target, source, columns | {"direction": 1 - columns.get("direction", 0.5)})
        for source, target, columns in records
        if not is_oriented(columns) and (target, source) not in taken
    ]


def profile_table(graph: Network) -> pd.DataFrame:
    """The profile of each edge that has one, strongest edge first, with a row for each lag."""
    profiles = [
        graph.profiles.get((source, target), ()) for source, target, _ in edge_records(graph)
    ]
    pairs = stored_edges(graph)[["source", "target"]]
    table = pairs.loc[pairs.index.repeat([len(each) for each in profiles])].reset_index(drop=True)
    lags = np.array([lag for each in profiles for lag in range(1, len(each) + 1)], np.int64)
    return table.assign(
        lag=lags,
        delay=lags * float(graph.settings.get("clock_step", 1)),
        correlation=np.array([value for each in profiles for value in each], float),
    )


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
        for source, target, columns in arcs(graph):
            matrix[source, target] = columns.get(column, np.nan)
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
