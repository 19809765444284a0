"""The report's data. All wording and geometry is settled here; the scripts only show it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sparsedig.errors import InputError
from sparsedig.output import wording
from sparsedig.output.figures import labels, style
from sparsedig.output.figures.legend import delay_key, legend_keys
from sparsedig.output.figures.routes import label_places
from sparsedig.output.figures.scene import build_scene
from sparsedig.output.report.evidence import evidence
from sparsedig.output.report.settings import allowed_for, setting_rows
from sparsedig.results import Family, Network
from sparsedig.results.names import node_names, visible

_COLUMN_HELP = {
    "bits": "What the source adds to the target's other parents, in bits per step",
    "probability": "The chance that this is a true edge, given the data",
    "p_value": "The error rate at which the edge would be accepted among all pairs",
    "holm_p_value": "The error rate at which the edge would be accepted among all pairs",
    "raw_p_value": "The chance that noise alone gives this one pair an edge this strong",
    "significant": "Whether the edge beats noise",
    "lag": "The delay, in steps, at which the source matters most",
    "delay": "The delay at which the source matters most, on the recording's clock",
    "delay_ms": "The time from a spike of the source to its effect",
    "sign": "Whether the source raises or lowers the target",
    "direction": "How sure it is that the edge points this way and not back, from 0.5 to 1",
    "oriented": "Whether the data tells which way the edge points",
    "stability": "The share of resamples in which the edge was chosen",
    "strength": "The target's change for a change of the source, both in units of their own noise",
    "std_error": "The standard error of the strength",
    "prevalence": "The share of subjects in which the edge passes a test of its own",
    "bits_per_second": "What the source adds to the target's other parents, in bits per second",
}
# The table leaves these to an edge's evidence, so that the rest fits its width.
_UNLISTED = ("raw_p_value", "holm_p_value", "direction", "bits_per_second")
# A full graph that was saved without `raw_p_value` has those values in `p_value`.
_UNADJUSTED_HELP = _COLUMN_HELP | {"p_value": _COLUMN_HELP["raw_p_value"]}


def page_data(graph: Network, layout: Network | None = None) -> dict[str, Any]:
    """The edges of `layout` place the nodes. By default, those of the graph do."""
    graph = _readable(graph)
    families = [family for budget in graph.budgets for family in budget.changes]
    columns = list(graph.edge_columns)
    rows = [row for family in families for row in _rows(family)]
    # An edge has one route for all budgets, so it stays put as the nodes do.
    pairs = ((parent, family.target) for family in families for parent in family.parents)
    scene = build_scene(layout or graph, other_edges=pairs)
    route_numbers = {pair: number for number, pair in enumerate(scene.routes)}
    sized = [row | {"bits": row["size"]} if "size" in row else row for row in rows]
    styles = style.edge_styles(sized)
    drawn = iter(zip(rows, styles, strict=True))
    delay, covariates = wording.delay_column(graph), style.covariates(graph)
    unlisted = {*_UNLISTED, *["lag"] * (delay != "lag")}
    unlisted |= set() if any(each.dashed for each in styles) else {"significant"}
    finding = wording.empty_finding(graph)

    def family_edges(family: Family) -> list[Any]:
        return [
            [route_numbers[parent, family.target], *_edge(look), _cells(graph, row)]
            for parent, (row, look) in zip(family.parents, drawn, strict=False)
        ]

    unadjusted = wording.is_full(graph) and "raw_p_value" not in graph.edge_columns
    helps = _UNADJUSTED_HELP if unadjusted else _COLUMN_HELP
    (left, bottom), (right, top) = scene.bounds()
    return {
        "nodes": [
            {
                "name": name,
                "lines": scene.labels[node],
                "centre": _on_page(scene.centres[node]),
                "half": scene.half_sizes[node].round(1),
                "covariate": node in covariates,
            }
            for node, name in enumerate(node_names(graph.nodes))
        ],
        "routes": [[*pair, *_on_page(curve)] for pair, curve in scene.routes.items()],
        "labelPlaces": _on_page(label_places(np.array([*scene.routes.values()]))),
        "pairs": [
            {
                "ends": pair[:2],
                "cells": [wording.cell_text(*each) for each in list(pair._asdict().items())[2:]],
                "curve": _on_page(scene.lines[pair[:2]]),
            }
            for pair in graph.pairs[: len(scene.lines)]
        ],
        "unlistedPairs": len(graph.pairs) - len(scene.lines),
        "bounds": {"x": left, "y": -top, "width": right - left, "height": top - bottom},
        "columns": [
            {
                "key": name,
                "name": wording.column_title(name),
                "help": helps.get(name.split(" (")[0], ""),
                "unlisted": name in unlisted,
            }
            for name in columns
        ],
        "delayColumn": delay and columns.index(delay),
        "delayKey": delay and delay_key(delay)._asdict(),
        "legend": [
            key._asdict()
            for key in legend_keys(graph, styles, max(map(style.strength, sized), default=0.0))
        ],
        "budgets": [
            {
                "k": budget.k,
                "information": budget.information,
                "bound": budget.certificate.upper_bound,
                "proved": bool(budget.certificate.optimal),
                "summary": finding or wording.summary(budget, len(graph.nodes)),
                "certificate": "" if finding else wording.method_line(graph, budget),
                "noise": f"{wording.noise_line(weak, budget.k)} (dashed)." if weak else "",
                "changes": [[family.target, family_edges(family)] for family in budget.changes],
            }
            for budget, weak in zip(graph.budgets, _noise_counts(graph), strict=True)
        ],
        "curveRange": style.curve_range(graph),
        "settings": setting_rows(graph.settings),
        "source": visible(graph.settings.get("data", "")),
        "allowedFor": allowed_for(graph.settings),
        "notes": [visible(note) for note in graph.notes],
        "warnings": [visible(warning) for warning in graph.warnings],
        "look": {
            "colours": style.SIGN_COLOURS,
            "noise": wording.NOT_SIGNIFICANT,
            "noiseOpacity": style.NOISE_OPACITY,
            "paper": style.PAPER,
            "delaySize": labels.DELAY_SCALE * labels.FONT_SIZE,
            "pair": [style.PAIR.colour, style.PAIR.width],
            "ink": style.INK,
            "isolatedInk": style.ISOLATED_INK,
            "fill": style.NODE_FILL,
            "border": style.NODE_BORDER,
            "fontSize": labels.FONT_SIZE,
            "lineHeight": labels.LINE_HEIGHT,
        },
    }


def findings(graph: Network) -> dict[str, Any]:
    """What only a single fit has: candidates, advice, evidence and its methods."""
    readable = _readable(graph)
    candidates = [
        (row.get("probability", 0), each.parents[0], each.target, _cells(readable, row))
        for each in readable.left_out
        for row in _rows(each)
    ]
    try:
        methods = graph.methods()
    except InputError:  # the rest of a damaged result can still be shown
        methods = ""
    return {
        "candidates": [
            {"source": source, "target": target, "cells": cells}
            for _, source, target, cells in sorted(candidates, key=lambda each: -each[0])
        ],
        "advice": wording.advice(graph) if wording.empty_finding(graph) else [],
        "evidence": evidence(graph),
        "methods": methods,
    }


def _readable(graph: Network) -> Network:
    """A delay on the clock comes early in the table, where no width can cut it off."""
    graph = wording.shown(graph)
    if (delay := wording.delay_column(graph)) in (None, "lag"):
        return graph
    first, *rest = graph.edge_columns
    places = {delay: 0, "significant": 2}
    return replace(graph, edge_columns=(first, *sorted(rest, key=lambda n: places.get(n, 1))))


def _noise_counts(graph: Network) -> Iterator[int]:
    counts, total = dict[int, int](), 0
    for budget in graph.budgets:
        for family in budget.changes:
            count = wording.noise_count(family)
            total += count - counts.get(family.target, 0)
            counts[family.target] = count
        yield total


def _rows(family: Family) -> list[dict[str, Any]]:
    return [
        {name: values[position] for name, values in family.columns.items() if values}
        for position in range(len(family.parents))
    ]


def _edge(look: style.EdgeStyle) -> list[Any]:
    return [style.SIGN_COLOURS.index(look.colour), look.width, look.head, int(look.dashed)]


def _cells(graph: Network, row: dict[str, Any]) -> list[str]:
    """The page sorts cells by their numbers. It has room to spell a sign out."""
    cells = {name: wording.cell_text(name, row.get(name)) for name in graph.edge_columns}
    if cells.get("sign"):
        cells["sign"] = wording.sign_names(graph)[cells["sign"] == "-"]
    return list(cells.values())


def _on_page(points: np.ndarray) -> list[Any]:
    """The page's y axis points down."""
    return (points * [1, -1]).round(1).tolist()
