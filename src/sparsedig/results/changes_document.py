"""The JSON of results that hold several networks, which docs/changes.md specifies."""

import json
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.results import document as network_document
from sparsedig.results.changes import Changes, Comparison, Timeline
from sparsedig.results.document import FORMAT, json_value, label_from_json
from sparsedig.results.loading import _field, _graph, _require

# A reader of version 1 knows only single networks, and so refuses these files.
VERSION = 2
_ENDS = {"source": np.int64, "target": np.int64}
_TEST = {"p_value": float, "significant": bool}
_COLUMNS: dict[str, dict[str, Any]] = {
    "comparison": _ENDS
    | dict.fromkeys(("strength_a", "strength_b", "difference", "std_error"), float)
    | _TEST
    | {"change": str},
    "timeline": _ENDS | dict.fromkeys(("strength", "std_error", "bits"), float) | _TEST,
}


def to_json(result: Changes) -> str:
    """Each network after the first has only the keys in which it differs from the first."""
    first, *others = (json.loads(network_document.to_json(each)) for each in result.networks)
    own: dict[str, Any] = {}
    if isinstance(result, Comparison):
        own = {"kind": "comparison", "conditions": result.conditions}
    elif isinstance(result, Timeline):
        own = {"kind": "timeline", "clock": str(result.starts.dtype)}
        own |= {"starts": _stored(result.starts), "stops": _stored(result.stops)}
    document = {"format": FORMAT, "format_version": VERSION} | own
    document |= {name: getattr(result, name) for name in ("settings", "notes", "warnings")}
    document = json_value(
        document | {"edges": {name: each.tolist() for name, each in result.columns.items()}}
    )
    networks = [first, *(_differences(each, first) for each in others)]
    lines = [f' "{key}": {json.dumps(value)}' for key, value in document.items()]
    lines.append(' "networks": [\n  ' + ",\n  ".join(map(json.dumps, networks)) + "\n ]")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _differences(document: dict[str, Any], first: dict[str, Any]) -> dict[str, Any]:
    return {
        key: document.get(key) for key in first | document if document.get(key) != first.get(key)
    }


def _restored(differences: dict[str, Any], first: dict[str, Any]) -> dict[str, Any]:
    """A null stands for a key that only the first network has."""
    document = first | differences
    return {key: each for key, each in document.items() if each is not None or key == "information"}


def _stored(times: pd.Index) -> list[Any]:
    return [each.isoformat() for each in times] if times.dtype.kind in "Mm" else times.tolist()


def from_document(document: dict[str, Any]) -> Changes:
    """Raises `ValueError` for whatever later code could not rely on."""
    kind, stored = _field(document, "kind", str), _field(document, "networks", list)
    _require(kind in _COLUMNS, f"it holds a result of the unknown kind {kind!r}")
    _require(bool(stored) and all(type(each) is dict for each in stored), "it has no networks")
    networks = tuple(_graph(_restored(each, stored[0])) for each in stored)
    _require(all(each.nodes == networks[0].nodes for each in networks), "its nodes differ")
    try:
        table = _field(document, "edges", dict)
        columns = {
            name: np.array(_field(table, name, list), each) for name, each in _COLUMNS[kind].items()
        }
        times = [_times(document, name) for name in ("starts", "stops") if kind == "timeline"]
    except TypeError:
        raise ValueError("its edges or times hold values of the wrong type") from None
    ends, rows = np.r_[columns["source"], columns["target"]], len(columns["source"])
    _require(all(each.shape == (rows,) for each in columns.values()), "its columns are uneven")
    _require(np.isin(ends, range(len(networks[0].nodes))).all().item(), "an edge has no node")
    remarks = [tuple(map(str, _field(document, name, list))) for name in ("notes", "warnings")]
    shared = networks, columns, _field(document, "settings", dict), remarks[0], remarks[1]
    if kind == "comparison":
        labels = [*map(label_from_json, _field(document, "conditions", list))]
        _require(len(labels) == len(networks) == 2, "it does not have two conditions")
        return Comparison(*shared, (labels[0], labels[1]))
    is_even = {*map(len, times)} == {len(networks)} and not rows % len(networks)
    _require(is_even, "its times, edges and networks disagree")
    return Timeline(*shared, *times)


def _times(document: dict[str, Any], name: str) -> pd.Index:
    values, kind = (
        _field(document, name, list),
        pd.api.types.pandas_dtype(_field(document, "clock", str)),
    )
    _require(kind.kind in "iufMm" and None not in values, "its times are no numbers or dates")
    if getattr(kind, "tz", None):
        return pd.to_datetime(values, utc=True, format="ISO8601").astype(kind)
    return pd.Index(values, dtype=kind)
