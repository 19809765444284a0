"""What the report shows of one edge beside its row: its delay profile and its effect."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import DataWarning, InputError
from sparsedig.output import wording
from sparsedig.results import Network
from sparsedig.results.tables import edge_records

# An effect costs its target's regression, so a large graph gets only its strongest edges'.
MAX_EFFECTS = 100
_MAX_ROWS = 16


def evidence(graph: Network) -> dict[str, Any]:
    """Profiles and effects are keyed by "source,target", as positions."""
    step, title = wording.delay_unit(graph)
    effects, absent = _effects(graph)
    return {
        "step": step,
        "delayTitle": title,
        "profiles": {
            f"{source},{target}": _rounded(profile)
            for (source, target), profile in graph.profiles.items()
        },
        "effects": effects,
        "noEffect": absent,
    }


def _effects(graph: Network) -> tuple[dict[str, Any], str]:
    """The effects in the last graph, and what to say of an edge that has none here."""
    if not graph.k or graph.model_source is None:
        return {}, ""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        try:
            model, is_line = graph.model, graph.model_source.preprocessing.form == "line"
            assert model is not None
            effects = {
                f"{source},{target}": _described(
                    model.effect(graph.nodes[source], graph.nodes[target]), row.get("lag"), is_line
                )
                for source, target, row in edge_records(graph)[:MAX_EFFECTS]
            }
        except InputError as error:
            return {}, f"No effect is shown. {error}"
    which = f"the {MAX_EFFECTS} strongest edges" if graph.k > MAX_EFFECTS else "the edges"
    return effects, f"This page holds the effects of {which} of the graph with k = {graph.k:,}."


def _described(table: pd.DataFrame, lag: Any, is_line: bool) -> dict[str, Any]:
    """A `text`, with a `chart` or with `rows` where the effect is more than a slope."""
    if "mean_rate" in table:
        chart = _chart(table, 1000 * table["delay"], "rate", "Time after a spike (ms)")
        return {
            "text": "The target's spikes a second after a spike of the source, with a 95% band. "
            "The dashed line is its mean rate.",
            "chart": chart | {"level": table["mean_rate"].iloc[0]},
        }
    if "probability" in table:
        text = "The chance of each state of the target, given its parents, with a 95% interval."
        return _listed(table, text)
    if not pd.api.types.is_float_dtype(table["value"]):
        text = "The target's change for each state of the source, with a 95% interval."
        return _listed(table, text)
    lags = table["lag"].to_numpy()
    lag = lag if lag in lags else lags[0]
    rows = np.flatnonzero(lags == lag)
    if not is_line:
        table = table.iloc[rows]
        text = f"The target's change at lag {lag} for each value of the source, with a 95% band."
        return {"text": text, "chart": _chart(table, table["value"], "effect", "Source")}
    # The curve passes through 0 at the source's typical value, in its middle.
    around = rows[len(rows) // 2] + np.array([-1, 1])
    value, effect, lower, upper = (
        table[name].to_numpy()[around] for name in ("value", "effect", "lower", "upper")
    )
    rises = np.array([effect[1] - effect[0], lower[1] - upper[0], upper[1] - lower[0]])
    slope, low, high = rises / (value[1] - value[0])
    interval = f" (95% interval {low:.3g} to {high:.3g})" if np.isfinite(low) else ""
    return {
        "text": f"Near its typical value, one unit more of the source changes the target by "
        f"{slope:+.3g}{interval} at lag {lag}, in the data's units."
    }


def _chart(table: pd.DataFrame, x: pd.Series, y: str, title: str) -> dict[str, Any]:
    columns = {"y": table[y], "lower": table["lower"], "upper": table["upper"]}
    return {"title": title, "x": x.tolist()} | {n: _rounded(each) for n, each in columns.items()}


def _listed(table: pd.DataFrame, text: str) -> dict[str, Any]:
    cells = wording.readable(table.head(_MAX_ROWS))
    if len(table) > _MAX_ROWS:
        text += f" These are the first {_MAX_ROWS} of {len(table):,} rows."
    return {"text": text, "rows": [list(cells.columns), *cells.to_numpy().tolist()]}


def _rounded(values: Any) -> list[float]:
    return [float(f"{each:.3g}") for each in values]
