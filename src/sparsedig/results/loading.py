"""Read the JSON format back, checking everything that later code relies on."""

import json
import math
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparsedig.errors import InputError
from sparsedig.results.budget import Budget, Certificate, Family, Pair
from sparsedig.results.document import FORMAT, label_from_json
from sparsedig.results.model.storage import read_model
from sparsedig.results.network import Network

_REAL_COLUMNS = (
    "bits",
    "probability",
    "p_value",
    "stability",
    "bits_per_second",
    "delay",
    "direction",
)
_WHOLE_COLUMNS = ("lag", "sign")


def load(path: str | os.PathLike[str]) -> Any:
    """Read a result that `Network.save` or `sparsedig fit -o` wrote as JSON.

    Parameters
    ----------
    path : str or path-like
        A file of this or any earlier version of sparsedig.

    Returns
    -------
    Network, Comparison or Timeline
        The whole result, as it was saved. A network has every smaller budget.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, or has a newer format.

    Examples
    --------
    >>> import sparsedig as sd
    >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
    >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     net.save(f"{folder}/net.json")
    ...     sd.load(f"{folder}/net.json") == net
    True
    """
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON, or is cut short. Give the .json file that a fit wrote."
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a sparsedig result. Give the .json file that a fit wrote.")
    from sparsedig.results.changes_document import VERSION, from_document

    version = document.get("format_version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this sparsedig reads up to version "
            f"{VERSION}. Upgrade sparsedig to open it."
        )
    try:
        return from_document(document) if version == VERSION else _graph(document)
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def _graph(document: dict[str, Any]) -> Network:
    _require(_field(document, "format_version", int) >= 1, "there is no such format version")
    nodes = tuple(map(label_from_json, _field(document, "nodes", list)))
    try:
        _require(0 < len(set(nodes)) == len(nodes), "it has no nodes, or the same node twice")
    except TypeError:
        raise ValueError("a node's label is an object") from None

    changes: defaultdict[int, list[Family]] = defaultdict(list)
    for record in _field(document, "families", list):
        changes[_field(record, "k", int)].append(_family(record, len(nodes)))
    budgets = tuple(_budget(point, changes) for point in _field(document, "curve", list))
    _check_budgets(budgets)
    _require(len(_field(document, "edges", list)) == budgets[-1].k, "edges and curve disagree")
    network = Network(
        nodes,
        budgets,
        _field(document, "settings", dict),
        tuple(map(str, _field(document, "notes", list))),
        tuple(map(str, _field(document, "warnings", list))),
        tuple(map(str, _field(document, "edge_columns", list, absent=[]))),
        _field(document, "specification", dict, absent={}),
        dict(map(_profile, _field(document, "profiles", list, absent=[]))),
        tuple(_pair(each, len(nodes)) for each in _field(document, "same_step", list, absent=[])),
        tuple(
            _family(each, len(nodes)) for each in _field(document, "candidates", list, absent=[])
        ),
        by_subject=_field(document, "by_subject", dict, absent={}),
    )
    _require(_field(network.settings, "clock_step", int, float, absent=1) > 0, "its step is 0")
    _check_columns(network)
    return replace(network, model_source=read_model(document, budgets, len(nodes)))


def _budget(point: Any, changes: defaultdict[int, list[Family]]) -> Budget:
    proof = _field(point, "certificate", dict)
    certificate = Certificate(
        _field(proof, "optimal", bool),
        _real(proof, "upper_bound", null=math.inf),
        _field(proof, "exact_parents", int),
        _field(proof, "best_of_supported", bool, absent=False),
    )
    k = _field(point, "k", int)
    return Budget(k, _real(point, "information"), certificate, tuple(changes[k]))


def _family(record: Any, node_count: int) -> Family:
    target, parents = _field(record, "target", int), _field(record, "parents", list)
    members = [target, *parents]
    _require(
        all(type(each) is int and 0 <= each < node_count for each in members)
        and len(set(members)) == len(members),
        "a family names a node twice, or one that does not exist",
    )
    stored = _field(record, "columns", dict)
    columns = {
        name: tuple(_cell(name, value) for value in _field(stored, name, list)) for name in stored
    }
    _require(
        all(len(values) == len(parents) for values in columns.values()),
        "a family's columns do not match its parents",
    )
    return Family(target, tuple(parents), _real(record, "information"), columns)


def _profile(record: Any) -> tuple[tuple[int, int], tuple[float, ...]]:
    values = _field(record, "correlations", list)
    _require(all(type(each) in (int, float) for each in values), "a profile holds no numbers")
    return (_field(record, "source", int), _field(record, "target", int)), tuple(map(float, values))


def _pair(record: Any, node_count: int) -> Pair:
    first, second = _field(record, "first", int), _field(record, "second", int)
    _require(0 <= first < second < node_count, "a same-step pair names no two nodes")
    return Pair(first, second, _real(record, "correlation"), _real(record, "p_value"))


def _cell(column: str, value: Any) -> Any:
    if value is None:
        return math.nan
    is_number = type(value) in (int, float)
    if column in _REAL_COLUMNS:
        _require(is_number, f"{column!r} holds something other than numbers")
        return float(value)
    if column in _WHOLE_COLUMNS:
        whole = is_number and abs(value) < 2**53 and value == int(value)
        _require(whole, f"{column!r} holds something other than whole numbers")
        return int(value)
    if column in ("significant", "oriented"):
        _require(value in (True, False), f"{column!r} holds something other than true or false")
        return bool(value)
    return value


def _check_budgets(budgets: tuple[Budget, ...]) -> None:
    _require(bool(budgets), "its curve is empty")
    sizes: dict[int, int] = {}
    edges = 0
    for k, budget in enumerate(budgets, start=budgets[0].k):
        for family in budget.changes:
            edges += len(family.parents) - sizes.get(family.target, 0)
            sizes[family.target] = len(family.parents)
        _require(budget.k == k, f"its curve skips k = {k}")
        _require(edges == k, f"the graph for k = {k} has {edges} edges")


def _check_columns(network: Network) -> None:
    names = set(network.edge_columns)
    _require(
        "bits" in names and not names & {"source", "target"},
        "its edge columns lack 'bits', or repeat 'source' or 'target'",
    )
    families = (each for budget in network.budgets for each in budget.changes if each.parents)
    _require(
        all(each.columns.keys() == names for each in (*families, *network.left_out)),
        "its families have different columns",
    )
    _require("probability" in names or not network.left_out, "its candidates have no probability")


def _field(record: Any, key: str, *kinds: type, absent: Any = None) -> Any:
    """A checked value. `absent` stands for an optional key that the file does not have."""
    present = isinstance(record, dict) and key in record
    if not present and absent is not None:
        return absent
    _require(present and type(record[key]) in kinds, f"{key!r} is missing or of the wrong type")
    return record[key]


def _real(record: Any, key: str, null: float = math.nan) -> float:
    value = _field(record, key, float, int, type(None))
    return null if value is None else float(value)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
