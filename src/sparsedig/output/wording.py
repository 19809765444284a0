"""Say in plain words what a result is, what was proved of it, and how it was made."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from sparsedig.errors import counted
from sparsedig.results import Budget, Family, Network
from sparsedig.results.names import node_names, visible
from sparsedig.results.tables import is_missing

NOT_SIGNIFICANT = "does not beat noise"
NOT_ORIENTED, SAME_STEP = "no arrow: unoriented", "move together"

_NUMBER_FORMATS: dict[object, str] = {
    "p_value": ".2g",
    "holm_p_value": ".2g",
    "raw_p_value": ".2g",
    "probability": ".2f",
    "stability": ".2f",
    "direction": ".3f",
    "prevalence": ".2f",
    **dict.fromkeys(("strength", "strength_a", "strength_b", "difference", "std_error"), ".3f"),
    **dict.fromkeys(("lowest", "median", "highest", "value"), ".3f"),
    "correlation": ".2f",
    "lag": ".0f",
    "delay": ".6g",
    "mean": ".1f",
    "std": ".1f",
}
_PAIRS_NAMED, _CANDIDATES_NAMED = 3, 3
_DURATIONS = {"days": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "µs": 1e-6}
_SETTING_TITLES = {
    "k": "Edges asked for",
    "in_degree": "Parents for each node",
    "connected": "One root reaches every node",
    "same_step": "Edges of lag 0 allowed",
    "estimator": "Estimator",
    "lag": "Steps of each source's past",
    "max_lag": "Longest delay sought, in steps",
    "target_lag": "Steps of each target's own past",
    "correction": "Corrected for small-sample bias",
    "max_parents": "Most parents allowed",
    "alpha": "False-discovery rate",
    "additive": "Targets whose parents add up",
    "adjust": "Looked for outliers, trends, seasons and hidden factors",
    "adjusted_for": "Allowed for",
    "rows": "Rows used",
    "structure": "Kind of graph",
    "targets": "The only nodes with parents",
    "sources": "The only nodes that may be parents",
    "interventions": "Set from outside, by trial",
    "require": "Required edges",
    "forbid": "Forbidden edges",
    "covariates": "Given for every target",
    "bins": "Bins for each series",
    "binning": "Bins cut by",
    "ordinal": "Values in each ordinal pattern",
    "knots": "Knots in each curve",
    "products": "Products of two series allowed",
    "neighbours": "Nearest neighbours",
    "step_seconds": "Seconds in one step",
    "bootstrap": "Resamples for stability",
    "seed": "Random seed",
}


def summary(budget: Budget, node_count: int) -> str:
    return (
        f"{counted(budget.k, 'edge')} among {counted(node_count, 'node')}, "
        f"{budget.information:.4g} bits per step."
    )


def certificate_line(budget: Budget) -> str:
    """What the search proved. The word "optimal" appears only where it is true."""
    certificate = budget.certificate
    if certificate.optimal:
        return (
            f"Proved optimal: no allowed graph with {counted(budget.k, 'edge')} "
            "has more information."
        )
    if certificate.best_of_supported:
        return f"Proved to be the best {budget.k:,} of the edges that passed the test."
    searched = "Best found:"
    if certificate.exact_parents:
        searched += f" the search was complete up to in-degree {certificate.exact_parents};"
    gap = certificate.upper_bound - budget.information
    if not math.isfinite(gap):
        return f"{searched} how far this is from the best is not known."
    return f"{searched} this is at most {_rounded_up(gap):.3g} bits per step from the best."


def is_full(graph: Network) -> bool:
    """Whether the edges were tested one by one, with no search."""
    return graph.settings.get("structure") == "full"


def method_line(graph: Network, budget: Budget) -> str:
    """How far one of a result's graphs can be trusted: its certificate, if it had a search."""
    if is_full(graph):
        return "Each edge was tested given all other nodes; nothing was maximised."
    if graph.settings.get("structure") == "population":
        return "Each edge was tested across the subjects; nothing was maximised."
    if graph.settings.get("structure") == "window":
        return "The edges were chosen by stepwise tests within this window; nothing was maximised."
    line = certificate_line(budget)
    if reach := graph.settings.get("max_lag"):
        line += f" This is for the chosen delays, sought up to lag {visible(reach)}."
    return line


def _rounded_up(gap: float) -> float:
    """Three digits of a bound, which must stay a bound."""
    if gap < 1e-300:
        return 0.0
    last_digit = 10.0 ** (math.floor(math.log10(gap)) - 2)
    return math.ceil(round(gap / last_digit, 9)) * last_digit


def setting_rows(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A title and a value for each option that was in force."""
    return [
        (_SETTING_TITLES.get(name, visible(name).replace("_", " ").capitalize()), _setting(value))
        for name, value in settings.items()
        if value is not None and not name.startswith("clock_")
    ]


def _setting(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return ", ".join(f"{visible(name)}: {_setting(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        if len(value) > 12 and all(type(each) is int for each in value):
            return f"{min(value)} to {max(value)}"
        return ", ".join(map(visible, value)) or "none"
    return "automatic" if value == "auto" else visible(value)


def cell_text(column: object, value: Any) -> str:
    """One value of a table, as a person reads it."""
    if is_missing(value):
        return ""
    if column == "sign":
        return "+" if value > 0 else "-" if value < 0 else ""
    if column in ("significant", "oriented"):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format(value, _NUMBER_FORMATS.get(str(column).split(" (")[0], "#.4g")).removesuffix(
            "."
        )
    return visible(value)


def duration_unit(seconds: float) -> tuple[float, str]:
    """The seconds in the largest unit that a duration fills, and that unit.

    >>> duration_unit(900), duration_unit(0.004)
    ((60.0, 'min'), (0.001, 'ms'))
    """
    unit = next((name for name, size in _DURATIONS.items() if seconds >= size), "µs")
    return _DURATIONS[unit], unit


def shown(graph: Network) -> Network:
    """The network for a person to read: `delay` in a handy unit, unless it repeats a column."""
    if "delay" not in graph.edge_columns:
        return graph
    unit, size = graph.settings.get("clock_unit"), 1.0
    titles = {each: each for each in graph.edge_columns}
    if unit == "duration":
        size, unit = duration_unit(graph.settings.get("clock_step", 1))
        titles["delay"] = f"delay ({unit})"
    elif unit != "number":
        del titles["delay"]

    def family(old: Family) -> Family:
        delays = tuple(each / size for each in old.columns.get("delay", ()))
        columns = {**old.columns, "delay": delays}
        return replace(old, columns={new: columns.get(each, ()) for each, new in titles.items()})

    budgets = (replace(each, changes=tuple(map(family, each.changes))) for each in graph.budgets)
    return replace(graph, budgets=tuple(budgets), edge_columns=tuple(titles.values()))


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every heading and cell as safe text."""
    rows = table.astype(object).itertuples(index=False, name=None)
    cells = [list(map(cell_text, table.columns, row)) for row in rows]
    return pd.DataFrame(cells, columns=[visible(name) for name in table.columns], dtype=object)


def pairs_line(graph: Network) -> str:
    names, more = node_names(graph.nodes), len(graph.pairs) - _PAIRS_NAMED
    pairs = "; ".join(
        f"{names[each.first]} and {names[each.second]} (r = {each.correlation:.2f})"
        for each in graph.pairs[:_PAIRS_NAMED]
    )
    return f"Moving together within a step: {pairs}{f'; {more:,} more' * (more > 0)}."


def candidates_line(graph: Network) -> str:
    names = node_names(graph.nodes)
    chances = [(each.columns["probability"][0], each) for each in graph.left_out]
    named = "; ".join(
        f"{names[each.parents[0]]} -> {names[each.target]} ({chance:.2f})"
        for chance, each in sorted(chances, key=lambda each: -each[0])[:_CANDIDATES_NAMED]
    )
    return f"The likeliest links that were left out, with their probabilities: {named}."


def closing_lines(graph: Network) -> list[str]:
    """What follows a table of edges. The certificate is last."""
    flags = [flag for each in graph.families for flag in each.columns.get("significant", ())]
    weak = sum(not is_missing(flag) and not flag for flag in flags)
    caution = f"{counted(weak, 'edge')} {'does' if weak == 1 else 'do'} not beat noise"
    open_ended = sum(
        not flag for each in graph.families for flag in each.columns.get("oriented", ())
    )
    either_way = f"The data cannot tell which way {counted(open_ended, 'same-step edge')} run"
    return [
        summary(graph.budgets[-1], len(graph.nodes)),
        *([candidates_line(graph)] if graph.left_out else []),
        *([f"{caution} (significant: no)."] if weak else []),
        *([f"{either_way}{'s' * (open_ended == 1)} (oriented: no)."] if open_ended else []),
        *([pairs_line(graph)] if graph.pairs else []),
        method_line(graph, graph.budgets[-1]),
    ]
