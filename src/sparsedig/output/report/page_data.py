"""The report's data. All wording and geometry is settled here; the scripts only show it."""

from typing import Any

import numpy as np

from sparsedig.output import wording
from sparsedig.output.figures import labels, style
from sparsedig.output.figures.scene import build_scene
from sparsedig.results import Family, Network
from sparsedig.results.names import node_names, visible

_COLUMN_HELP = {
    "bits": "What the source adds to the target's other parents, in bits per step",
    "p_value": "The error rate at which the edge would be accepted among all pairs",
    "holm_p_value": "The error rate at which the edge would be accepted among all pairs",
    "raw_p_value": "The chance that noise alone gives this one pair an edge this strong",
    "significant": "Whether the edge beats noise",
    "lag": "The delay, in steps, at which the source matters most",
    "delay": "The same delay, on the recording's clock",
    "sign": "Whether the source raises (+) or lowers (-) the target",
    "direction": "How sure it is that the edge points this way and not back, from 0.5 to 1",
    "oriented": "Whether the data tells which way the edge points",
    "stability": "The share of resamples in which the edge was chosen",
    "strength": "The target's change for a change of the source, both in units of their own noise",
    "std_error": "The standard error of the strength",
    "prevalence": "The share of subjects in which the edge passes a test of its own",
    "bits_per_second": "What the source adds to the target's other parents, in bits per second",
}
# A full graph that was saved without `raw_p_value` has those values in `p_value`.
_UNADJUSTED_HELP = _COLUMN_HELP | {"p_value": _COLUMN_HELP["raw_p_value"]}


def page_data(graph: Network, layout: Network | None = None) -> dict[str, Any]:
    """The edges of `layout` place the nodes. By default, those of the graph do."""
    graph = wording.shown(graph)
    families = [family for budget in graph.budgets for family in budget.changes]
    columns = list(graph.edge_columns)
    rows = [row for family in families for row in _rows(family)]
    # An edge has one route for all budgets, so it stays put as the nodes do.
    pairs = ((parent, family.target) for family in families for parent in family.parents)
    scene = build_scene(layout or graph, other_edges=pairs)
    route_numbers = {pair: number for number, pair in enumerate(scene.routes)}
    sized = [row | {"bits": row["size"]} if "size" in row else row for row in rows]
    drawn = iter(zip(rows, style.edge_styles(sized), strict=True))

    def family_edges(family: Family) -> list[Any]:
        return [
            [route_numbers[parent, family.target], *_edge(row, look, columns)]
            for parent, (row, look) in zip(family.parents, drawn, strict=False)
        ]

    unadjusted = wording.is_full(graph) and "raw_p_value" not in graph.edge_columns
    helps = _UNADJUSTED_HELP if unadjusted else _COLUMN_HELP
    (left, bottom), (right, top) = scene.bounds()
    return {
        "nodes": [
            {"name": name, "lines": lines, "centre": _on_page(centre), "half": half.round(1)}
            for name, lines, centre, half in zip(
                node_names(graph.nodes), scene.labels, scene.centres, scene.half_sizes, strict=True
            )
        ],
        "routes": [[*pair, *_on_page(curve)] for pair, curve in scene.routes.items()],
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
            {"name": visible(name), "help": helps.get(name.split(" (")[0], "")} for name in columns
        ],
        "budgets": [
            {
                "k": budget.k,
                "information": budget.information,
                "bound": budget.certificate.upper_bound,
                "proved": bool(budget.certificate.optimal),
                "summary": wording.summary(budget, len(graph.nodes)),
                "certificate": wording.method_line(graph, budget),
                "changes": [[family.target, family_edges(family)] for family in budget.changes],
            }
            for budget in graph.budgets
        ],
        "curveRange": style.curve_range(graph),
        "settings": wording.setting_rows(graph.settings),
        "notes": [visible(note) for note in graph.notes],
        "warnings": [visible(warning) for warning in graph.warnings],
        "look": {
            "colours": list(style.SIGN_NAMES.items()),
            "noise": wording.NOT_SIGNIFICANT,
            "unoriented": wording.NOT_ORIENTED,
            "pair": [style.PAIR.colour, style.PAIR.width, wording.SAME_STEP],
            "ink": style.INK,
            "isolatedInk": style.ISOLATED_INK,
            "fill": style.NODE_FILL,
            "border": style.NODE_BORDER,
            "fontSize": labels.FONT_SIZE,
            "lineHeight": labels.LINE_HEIGHT,
        },
    }


def _rows(family: Family) -> list[dict[str, Any]]:
    return [
        {name: values[position] for name, values in family.columns.items()}
        for position in range(len(family.parents))
    ]


def _edge(row: dict[str, Any], look: style.EdgeStyle, columns: list[str]) -> list[Any]:
    """Colour, width, arrowhead, dashes, then the cells. The page sorts cells by their numbers."""
    cells = [wording.cell_text(name, row.get(name)) for name in columns]
    colour = list(style.SIGN_NAMES).index(look.colour)
    return [colour, look.width, look.head, int(look.dashed), cells]


def _on_page(points: np.ndarray) -> list[Any]:
    """The page's y axis points down."""
    return (points * [1, -1]).round(1).tolist()
