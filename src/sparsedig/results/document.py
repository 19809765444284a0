"""Write the JSON format, which docs/output.md specifies. `loading.py` reads it."""

import json
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from sparsedig.results.model.storage import model_document
from sparsedig.results.names import node_names
from sparsedig.results.network import Network
from sparsedig.results.tables import edge_table, is_missing

FORMAT = "sparsedig"
# Raise this only when an older reader would misread a file. New keys need no new version.
FORMAT_VERSION = 1


def to_json(graph: Network) -> str:
    """The whole result as strict JSON, in ASCII."""
    nodes = _stored_labels(graph.nodes)
    edges = edge_table(graph, range(len(nodes))).to_dict("records")
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "k": graph.k,
        "information": graph.information,
        "certificate": asdict(graph.certificate),
        "settings": graph.settings,
        "notes": graph.notes,
        "warnings": graph.warnings,
        "specification": graph.specification,
        "nodes": nodes,
        "edge_columns": graph.edge_columns,
        "edges": [
            edge | {"source": nodes[edge["source"]], "target": nodes[edge["target"]]}
            for edge in edges
        ],
        "curve": [
            {"k": each.k, "information": each.information, "certificate": asdict(each.certificate)}
            for each in graph.budgets
        ],
        "families": [
            {"k": budget.k} | vars(family) for budget in graph.budgets for family in budget.changes
        ],
        "candidates": list(map(vars, graph.left_out)),
        "same_step": [pair._asdict() for pair in graph.pairs],
        "profiles": [
            {"source": source, "target": target, "correlations": values}
            for (source, target), values in graph.profiles.items()
        ],
        **({"by_subject": graph.by_subject} if graph.by_subject else {}),
        **model_document(graph.model_source, graph.budgets),
    }
    entries = (f' "{key}": {_lines(value)}' for key, value in json_value(document).items())
    return "{\n" + ",\n".join(entries) + "\n}\n"


def json_value(value: Any) -> Any:
    """The nearest value that strict JSON can hold.

    >>> json_value({"a": (np.int64(1), float("nan"), np.datetime64("2020-01-02"))})
    {'a': [1, None, '2020-01-02']}
    """
    if isinstance(value, float | np.floating):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return [json_value(each) for each in value]
    if isinstance(value, Mapping):
        return {str(key): json_value(each) for key, each in value.items()}
    if isinstance(value, np.bool_ | np.integer) and not isinstance(value, np.timedelta64):
        return value.item()
    return None if is_missing(value) else str(value)


def label_from_json(value: Any) -> Hashable:
    return tuple(map(label_from_json, value)) if isinstance(value, list) else value


def _stored_labels(nodes: Sequence[Hashable]) -> Sequence[Any]:
    labels = json_value(nodes)
    # A timestamp and its own text, say, would come back as one node.
    return labels if len(set(map(label_from_json, labels))) == len(nodes) else node_names(nodes)


def _lines(value: Any) -> str:
    """A record a line: compact, yet fit for a diff or a pager."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
    return json.dumps(value)
