"""Say in plain words what a result is, what was proved of it, and how it was made."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from sparsedig.errors import counted
from sparsedig.keywords import option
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
    "delay_ms": ".3g",
    "mean": ".1f",
    "std": ".1f",
}
_PAIRS_NAMED, _CANDIDATES_NAMED = 3, 3
_DURATIONS = {"days": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "µs": 1e-6}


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
    if not budget.k:
        return empty_finding(graph) or "With k = 0, there is no edge to show."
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


def empty_finding(graph: Network) -> str:
    """That nothing was found, unless the graph has edges or is empty because k was set to 0."""
    settings = graph.settings

    def left_out(column: str) -> list[Any]:
        return [value for each in graph.left_out for value in each.columns.get(column, ())]

    if graph.k or not isinstance(settings.get("alpha"), float):
        return ""
    if settings.get("k") == "likely":
        is_cut = any(chance > 0.5 for chance in left_out("probability"))
        return "" if is_cut else "No link is more likely than not."
    # After `at(0)`, the edges that passed are among the candidates, or at least have profiles.
    is_known = "probability" in graph.edge_columns or (graph.specification and not graph.profiles)
    is_tested = (settings.get("k") == "auto" and is_known) or "structure" in settings
    if not is_tested or any(left_out("significant")):
        return ""
    return f"No link passed the test at a {percent(settings['alpha'])} error rate."


def advice(graph: Network) -> list[str]:
    """What to try when no link was found."""
    settings = graph.settings
    lines = ["Record for longer, or add trials: a weak link needs more rows to show."]
    if "structure" not in settings:
        lines.append(
            f"To get leads, set a number of edges with {option('k')}, and test them on new data."
        )
        if "step_seconds" not in settings and not settings.get("same_step"):
            lines.append(f"If links may act within one step, use {option('same_step', True)}.")
    if reach := settings.get("max_lag"):
        lines.append(f"If they may take over {visible(reach)} steps, raise {option('max_lag')}.")
    return lines


def noise_count(family: Family) -> int:
    return sum(not is_missing(each) and not each for each in family.columns.get("significant", ()))


def noise_line(weak: int, k: int) -> str:
    return f"{weak:,} of {counted(k, 'edge')} {'does' if weak == 1 else 'do'} not beat noise"


def _rounded_up(gap: float) -> float:
    """Three digits of a bound, which must stay a bound."""
    if gap < 1e-300:
        return 0.0
    last_digit = 10.0 ** (math.floor(math.log10(gap)) - 2)
    return math.ceil(round(gap / last_digit, 9)) * last_digit


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def sign_names(graph: Network) -> tuple[str, str]:
    is_spikes = "step_seconds" in graph.settings
    return ("excitatory", "inhibitory") if is_spikes else ("positive", "negative")


def column_title(column: str) -> str:
    return "delay (ms)" if column == "delay_ms" else visible(column)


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


def delay_unit(graph: Network) -> tuple[float, str]:
    """The length of a step in a handy unit, and the title of an axis in that unit."""
    step, unit = graph.settings.get("clock_step", 1), graph.settings.get("clock_unit", "steps")
    if unit in ("duration", "seconds"):
        seconds, unit = duration_unit(step)
        step /= seconds
    return step, "Delay" if unit == "number" else f"Delay ({visible(unit)})"


def delay_column(graph: Network) -> str | None:
    """The column of a `shown` network that tells its edges' delays best."""
    in_clock = [each for each in graph.edge_columns if each.split(" (")[0] == "delay"]
    return next(
        (each for each in ("delay_ms", *in_clock, "lag") if each in graph.edge_columns), None
    )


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
    return replace(
        graph,
        budgets=tuple(budgets),
        left_out=tuple(map(family, graph.left_out)),
        edge_columns=tuple(titles.values()),
    )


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
    """What follows a table of edges. The certificate is last, where there is an edge to prove."""
    candidates = [candidates_line(graph)] if graph.left_out else []
    pairs = [pairs_line(graph)] if graph.pairs else []
    if finding := empty_finding(graph):
        return [finding, *candidates, *pairs, "What to try:", *(f"- {n}" for n in advice(graph))]
    weak = sum(map(noise_count, graph.families))
    open_ended = sum(
        not flag for each in graph.families for flag in each.columns.get("oriented", ())
    )
    either_way = f"The data cannot tell which way {counted(open_ended, 'same-step edge')} run"
    return [
        summary(graph.budgets[-1], len(graph.nodes)),
        *candidates,
        *([f"{noise_line(weak, graph.k)} (significant: no)."] if weak else []),
        *([f"{either_way}{'s' * (open_ended == 1)} (oriented: no)."] if open_ended else []),
        *pairs,
        method_line(graph, graph.budgets[-1]),
    ]
