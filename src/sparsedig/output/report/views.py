"""The report's data for several networks. Each is a view, in the place of a budget."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsedig.output import wording
from sparsedig.output.changes_wording import NO_DIFFERENCE, span_titles, summary_lines
from sparsedig.output.figures import style
from sparsedig.output.figures.combined import difference_graph, layout_graph, network_of
from sparsedig.output.figures.legend import NO_SIGN
from sparsedig.output.report.evidence import evidence
from sparsedig.output.report.page_data import page_data
from sparsedig.recording.clock import spell
from sparsedig.results import Family, Network
from sparsedig.results.changes import Changes, Comparison, Timeline
from sparsedig.results.names import shortened, visible

# Okabe and Ito's colours. The chart follows as many edges.
_TRACES = (style.POSITIVE, style.NEGATIVE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_OF_DIFFERENCES = {
    "p_value": "The error rate at which the difference would be accepted among all pairs",
    "change": "How the edge changes from the first condition to the second, if it is shown to",
    "strength_a": "The strength in the first condition",
    "strength_b": "The strength in the second condition",
    "value": "The strength in the condition on show, or the second's less the first's",
}


def views_data(result: Changes) -> dict[str, Any]:
    columns: tuple[str, ...]
    if isinstance(result, Comparison):
        graphs, columns = (
            _conditions(result),
            ("value", "strength_a", "strength_b", "p_value", "change"),
        )
    else:
        assert isinstance(result, Timeline)
        graphs, columns = _times(result), ("strength", "std_error", "bits", "p_value")
    budgets, before = [], set[int]()
    for at, graph in enumerate(graphs):
        targets = {each.target for each in graph.families}
        cleared = (Family(target, (), 0.0, {}) for target in sorted(before - targets))
        budgets.append(replace(graph.budgets[0], k=at, changes=(*graph.families, *cleared)))
        before = targets
    settings = {name: each for name, each in result.settings.items() if name != "break_p_values"}
    views = Network(result.nodes, tuple(budgets), settings, result.notes, result.warnings, columns)
    data, finding = page_data(views, layout_graph(result)), summary_lines(result)[0]
    summaries = [wording.summary(each.budgets[-1], len(each.nodes)) for each in result.networks]
    if isinstance(result, Comparison):
        titles = [*map(visible, result.conditions), "Difference"]
        summaries.append(f"{titles[1]} less {titles[0]}.")
        data["views"] = {"name": "Show", "titles": titles, "switch": True}
        data["look"]["noise"] = NO_DIFFERENCE
        short = dict(zip(columns[1:3], (shortened(each, 10) for each in titles), strict=False))
        data["columns"] = [
            {"key": each, "name": short.get(each, each), "help": _OF_DIFFERENCES[each]}
            for each in columns
        ]
    else:
        assert isinstance(result, Timeline)
        titles = span_titles(result)
        name = "Segment" if result.is_segmented else "Window"
        data["views"] = {"name": name, "titles": titles} | _traces(result)
    for view, title, summary in zip(data["budgets"], titles, summaries, strict=True):
        view |= {"summary": finding, "certificate": f"{title}: {summary}", "noise": ""}
    keys = [key for key in data["legend"] if key["label"] != NO_SIGN]
    for key in keys:
        if key["width"] == style.THICKEST:  # of strengths, which have no unit
            key["label"] = "wider: larger"
        elif key["label"] == wording.NOT_SIGNIFICANT:
            key["label"] = data["look"]["noise"]
    # The parts' own networks have these, and the whole does not.
    absent = {"candidates": [], "advice": [], "methods": "", "evidence": evidence(views)}
    return data | absent | {"title": finding, "legend": keys}


def _look(strengths: np.ndarray) -> dict[str, np.ndarray]:
    return {"size": np.abs(strengths), "sign": np.sign(np.nan_to_num(strengths))}


def _conditions(result: Comparison) -> list[Network]:
    table, graphs = result.columns, []
    for network, name in zip(result.networks, ("strength_a", "strength_b"), strict=True):
        own = {(parent, each.target) for each in network.families for parent in each.parents}
        kept = np.array(
            [pair in own for pair in zip(table["source"], table["target"], strict=True)], bool
        )
        view = {**table, "value": table[name]} | _look(table[name])
        del view["significant"]
        graphs.append(network_of(result.nodes, {name: each[kept] for name, each in view.items()}))
    return [
        *graphs,
        difference_graph(replace(result, columns={**table, "value": table["difference"]})),
    ]


def _times(result: Timeline) -> list[Network]:
    table = {name: result.by_part(name) for name in result.columns}
    table |= _look(table["strength"])
    return [
        network_of(result.nodes, {name: each[at, kept] for name, each in table.items()})
        for at, kept in enumerate(~np.isnan(table["p_value"]))
    ]


def _traces(result: Timeline) -> dict[str, Any]:
    """Each edge's strength in every view, those that vary most first."""
    strengths = np.nan_to_num(result.by_part("strength"))
    order = np.argsort(-strengths.std(axis=0), kind="stable")
    ends = np.array([result.by_part(name)[0, order] for name in ("source", "target")])
    low, high = strengths.min(initial=0), strengths.max(initial=0)
    return {
        "ticks": [spell(result.starts[0]), spell(result.stops[-1])],
        "stepped": result.is_segmented,
        "range": [low, high if high > low else low + 1],
        "traces": [
            [*pair, values]
            for pair, values in zip(
                ends.T.tolist(), strengths.T[order].round(3).tolist(), strict=True
            )
        ],
        "traceColours": _TRACES,
    }
