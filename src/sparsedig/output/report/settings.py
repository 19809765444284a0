"""A result's settings as a person reads them."""

from collections.abc import Mapping
from typing import Any

from sparsedig.output.model_sentences import in_words
from sparsedig.output.wording import percent
from sparsedig.results.names import visible

_MAX_NAMED = 30
_FOR_EACH_NODE = ("lag", "target_lag", "in_degree", "max_parents")
_WORDS = {"auto": "automatic", "likely": "all that are more likely than not"}
_TITLES = {
    "data": "Data",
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
    "search": "Search",
    "seed": "Random seed",
}


def setting_rows(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A title and a value for each option that was in force."""
    return [
        (_TITLES.get(name, visible(name).replace("_", " ").capitalize()), _setting(name, value))
        for name, value in settings.items()
        if value is not None and name != "adjusted_for" and not name.startswith("clock_")
    ]


def allowed_for(settings: Mapping[str, Any]) -> str:
    """One sentence on what every model was conditioned on, beside the edges."""
    found = settings.get("adjusted_for")
    parts = list(map(visible, found)) if isinstance(found, list | tuple) else []
    if covariates := settings.get("covariates"):
        parts.append(f"the past of {_value(covariates)}")
    if settings.get("adjust") and "step_seconds" in settings:
        parts.append("changes of rate that the units share")
    if parts:
        return f"The fit allowed for {in_words(parts, _MAX_NAMED)}."
    if "adjust" not in settings:
        return ""
    sought = "outliers, trends, seasons or hidden factors"
    return f"The fit {'found no' if settings['adjust'] else 'did not look for'} {sought}."


def _setting(name: str, value: Any) -> str:
    is_list = isinstance(value, list | tuple) and len(value) > 0
    if name in _FOR_EACH_NODE and is_list and all(type(each) is int for each in value):
        low, high = min(value), max(value)
        return f"{low} to {high}, by node" if low < high else str(low)
    if name in ("require", "forbid") and is_list:
        return _value([" → ".join(map(visible, e)) if isinstance(e, list) else e for e in value])
    if name == "alpha" and isinstance(value, float):
        return percent(value)
    if name == "rows" and isinstance(value, int):
        return f"{value:,}"
    return _WORDS[value] if isinstance(value, str) and value in _WORDS else _value(value)


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return "; ".join(f"{visible(name)}: {_value(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return in_words(map(_value, value), _MAX_NAMED) or "none"
    return f"{value:.6g}" if isinstance(value, float) else visible(value)
