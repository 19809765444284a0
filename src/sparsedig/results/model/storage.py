"""A model without its recording: what is kept, and its part of the JSON format."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.deterministic import Season, Trend
from sparsedig.errors import InputError, warn
from sparsedig.results.budget import Budget
from sparsedig.results.model.course import Piece
from sparsedig.results.model.equation import Counts, Equation, Key, in_causal_order, levels_of
from sparsedig.results.model.preprocessing import Origin, Preprocessing
from sparsedig.results.model.scales import Scale, no_numbers

# Correlations grow with the square of the nodes and of the parents. So many are kept.
MAX_STORED, MAX_PICKLED = 250_000, 5_000_000
MAX_LAG = 1_000_000
FORMS = ("line", "curve", "table", "spikes")


class Shocks(NamedTuple):
    """At budget `k`: how the residuals of the changed `targets` correlate with all others."""

    k: int
    targets: tuple[int, ...]
    correlations: np.ndarray


class Source:
    """Where a model's equations come from."""

    @property
    def preprocessing(self) -> Preprocessing:
        raise NotImplementedError

    @property
    def origin(self) -> Origin | None:
        """The end of the recording, if that is at hand."""
        raise NotImplementedError

    def equation(self, key: Key) -> Equation:
        raise NotImplementedError

    def shock_correlation(self, k: int, keys: Sequence[Key]) -> np.ndarray | None:
        """Of the residuals of the graph with `k` edges, which has these equations."""
        raise NotImplementedError

    def residuals(self, key: Key) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Stored(Source):
    shared: Preprocessing
    equations: Mapping[Key, Equation]
    shocks: tuple[Shocks, ...]
    end: Origin | None = None

    @property
    def preprocessing(self) -> Preprocessing:
        return self.shared

    @property
    def origin(self) -> Origin | None:
        return self.end

    def equation(self, key: Key) -> Equation:
        return self.equations[key]

    def shock_correlation(self, k: int, keys: Sequence[Key]) -> np.ndarray | None:
        if all(each.k != k for each in self.shocks):
            return None
        matrix = np.eye(len(keys))
        for _, targets, correlations in (each for each in self.shocks if each.k <= k):
            matrix[list(targets)], matrix[:, list(targets)] = correlations, correlations.T
        np.fill_diagonal(matrix, 1.0)
        return matrix


def changes_of(budgets: Sequence[Budget], nodes: Sequence[int]) -> Iterator[dict[int, Key]]:
    """For each budget, the targets whose equation is new. The first has every node."""
    places = {node: place for place, node in enumerate(nodes)}
    start = {place: Key(place) for place in places.values()}
    for budget in budgets:
        keys = (Key.of(family, places) for family in budget.changes)
        yield start | {key.target: key for key in keys}
        start = {}


def keys_of(budgets: Sequence[Budget], nodes: Sequence[int]) -> list[Key]:
    """The equation of each node in the last graph."""
    return list({n: key for each in changes_of(budgets, nodes) for n, key in each.items()}.values())


def stored(source: Source, budgets: Sequence[Budget], limit: int = MAX_STORED) -> Stored | None:
    """The equations of every budget. Correlations are kept for all, for the last, or for none."""
    try:
        shared = source.preprocessing
    except InputError as error:
        warn(f"The result is saved without its model. {error}")
        return None
    changes, last = list(changes_of(budgets, shared.nodes)), keys_of(budgets, shared.nodes)
    every = [key for each in changes for key in each.values()]
    equations = {key: source.equation(key) for key in every}
    width = len(last) * (shared.form in ("line", "curve"))
    kept = next(
        keys
        for keys in (every, last, [])
        if sum(width + len(equations[key].overlaps) for key in keys) <= limit
    )
    if isinstance(source, Stored):
        shocks = [each for each in source.shocks if each.k <= budgets[-1].k]
    elif not (width and kept):
        shocks = []
    elif kept is every:
        shocks = list(_shocks(source, [each.k for each in budgets], changes))
    else:
        shocks = list(_shocks(source, [budgets[-1].k], [dict(enumerate(last))]))
    for key in equations.keys() - set(kept):
        equations[key] = replace(equations[key], overlaps=no_numbers())
    return Stored(shared, equations, tuple(shocks))


def _shocks(source: Source, ks: list[int], changes: list[dict[int, Key]]) -> Iterator[Shocks]:
    left = np.array([source.residuals(key) for key in changes[0].values()])
    for k, keys in zip(ks, changes, strict=True):
        for target, key in keys.items() if k != ks[0] else ():
            left[target] = source.residuals(key)
        yield Shocks(k, tuple(keys), left[list(keys)] @ left.T)


def model_document(source: Source | None, budgets: Sequence[Budget]) -> dict[str, Any]:
    """The keys that a model adds to a result."""
    if source is None or (found := stored(source, budgets)) is None:
        return {}
    return {
        "model": _record(found.shared),
        "equations": _record(tuple(found.equations.values())),
        "shocks": _record(found.shocks),
    }


def _record(value: Any) -> Any:
    """Fields at their defaults are left out."""
    if is_dataclass(value):
        pairs = ((each, _record(getattr(value, each.name))) for each in fields(value))
        return {
            each.name: found
            for each, found in pairs
            if (each.default is MISSING and each.default_factory is MISSING)
            or found not in (each.default, [], {})
        }
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "_asdict"):
        return {name: _record(each) for name, each in value._asdict().items()}
    return list(map(_record, value)) if isinstance(value, tuple) else value


def read_model(document: Mapping[str, Any], budgets: Sequence[Budget], nodes: int) -> Stored | None:
    """`None` for a file without a model. Raises `ValueError` if it is damaged."""
    if "model" not in document:
        return None
    try:
        shared = _read(Preprocessing, document["model"])
        equations = [_read(Equation, each) for each in document["equations"]]
        shocks = tuple(
            Shocks(
                _whole(each["k"]),
                tuple(map(_whole, each["targets"])),
                _array(each["correlations"]).reshape(len(each["targets"]), len(shared.nodes)),
            )
            for each in document["shocks"]
        )
        # An equation without columns has lost its number of responses.
        shaped = (replace(e, slopes=e.slopes.reshape(-1, len(e.intercept))) for e in equations)
        found = Stored(shared, {each.key: each for each in shaped}, shocks)
        _check(found, budgets, nodes)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError("its model does not fit together") from error
    return found


def _whole(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 2**53:
        raise ValueError(value)
    return value


def _array(value: Any) -> np.ndarray:
    found = np.array(value)
    if found.dtype.kind not in "if" or not found.ndim:
        raise ValueError(value)
    return found


def _real(value: Any) -> float:
    return math.nan if value is None else value + 0.0


def _pairs(value: Any) -> tuple[tuple[int, int], ...]:
    return tuple((_whole(first), _whole(second)) for first, second in value)


def _seasonal(term: Mapping[str, Any]) -> Season | Trend:
    if "period" not in term:
        return Trend(_whole(term.get("degree", 0)))
    _require(term["period"] > 1 and _whole(term["harmonics"]) <= term["period"])
    return Season(term["period"], term["harmonics"])


_BY_TYPE = {np.ndarray: _array, float: _real, int: _whole, bool: bool, str: str}
_BY_NAME = {
    "nodes": lambda value: tuple(map(_whole, value)),
    "marks": lambda value: tuple(map(_whole, value)),
    "labels": lambda value: tuple(str(e) if isinstance(e, list | dict) else e for e in value),
    "scales": lambda value: tuple(_read(Scale, each) for each in value),
    "pieces": lambda value: tuple(_read(Piece, each) for each in value),
    "factors": lambda value: tuple(_read(Equation, each) for each in value),
    "trial_terms": lambda value: tuple(map(_seasonal, value)),
    "held": _pairs,
    "terms": _pairs,
    "products": lambda value: tuple(map(_pairs, value)),
    "key": lambda value: Key(
        _whole(value["target"]), tuple(value["parents"]), tuple(value["lags"])
    ),
    "tables": lambda value: tuple(Counts(_pairs(e["terms"]), _array(e["counts"])) for e in value),
    "checks": lambda value: {str(name): _real(each) for name, each in value.items()},
}


def _read(kind: Any, record: Mapping[str, Any]) -> Any:
    readers: dict[Any, Any] = _BY_TYPE | _BY_NAME
    present = (each for each in fields(kind) if each.name in record)
    return kind(
        **{e.name: (readers.get(e.name) or readers[e.type])(record[e.name]) for e in present}
    )


def _require(holds: object) -> None:
    if not holds:
        raise ValueError


def _check(found: Stored, budgets: Sequence[Budget], node_count: int) -> None:
    """Try every part on one row, so that nothing fails later."""
    shared, count, one = found.shared, len(found.shared.nodes), np.zeros(1)
    _require(shared.form in FORMS and max(shared.nodes) < node_count)
    keys = {key for each in changes_of(budgets, shared.nodes) for key in each.values()}
    _require(keys <= found.equations.keys() and len(set(shared.nodes)) == count)
    _require(all(target < count for each in found.shocks for target in each.targets))
    for equation in found.equations.values():
        shown = [node for table in equation.tables for node, _ in table.terms]
        has_states = shared.form == "spikes" or shared.scales[equation.key.target].has_states
        _require(shown == list(equation.key.parents) * has_states)
    if shared.form == "spikes":
        tables = (table for each in found.equations.values() for table in each.tables)
        _require(all(table.counts.shape == (table.terms[0][1], 2) for table in tables))
        return
    scales = shared.scales
    _require(len(scales) == count + len(shared.factors) and shared.moved.shape == (count,))
    _require([each.key.target for each in shared.factors] == list(range(count, len(scales))))
    _require(all(node < count and period for node, period in shared.held) and shared.ordinal < 9)
    _require(len(shared.ends) in (0, 2) and len(shared.marks) >= 2 * bool(shared.pieces))
    _require(all(each.at(one).shape == (1, count) for each in shared.pieces))
    for scale in scales:
        _require({each.ndim for each in vars(scale).values() if hasattr(each, "ndim")} == {1})
        _require(scale.spread > 0 and scale.unit > 0 and math.isfinite(scale.centre))
        _require(len(scale.encoded) == len(scale.given) + scale.is_binned)
        _require(scale.state_labels() or scale.is_ordered)
    for equation in (*found.equations.values(), *shared.factors):
        states = len(scales[equation.key.target].states)
        _require(equation.depth <= MAX_LAG and equation.residual_df)
        _require(equation.predict(scales, lambda *_: one, 1).shape == (1, states or 1))
        if equation.key.target < count and not states:
            _require(equation.noise > 0 and equation.errors.shape == (len(equation.slopes),))
        for terms, counts in equation.tables:
            cells = math.prod(levels_of(scales[node]) for node, _ in terms)
            _require(counts.shape == (cells, states))
    in_causal_order([found.equations[key] for key in keys_of(budgets, shared.nodes)])
