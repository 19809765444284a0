"""How edges and the curve look in every drawing. Lengths are in the layout's units."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparsedig.results import Network
from sparsedig.results.names import visible
from sparsedig.results.tables import is_missing, is_oriented

# Okabe and Ito's vermilion and blue stay distinct under each kind of colour blindness.
POSITIVE, NEGATIVE, UNSIGNED = "#d55e00", "#0072b2", "#59636e"
SIGN_COLOURS = (POSITIVE, NEGATIVE, UNSIGNED)
INK, NODE_FILL, NODE_BORDER, ISOLATED_INK = "#1f2328", "#f3f5f7", "#8c959f", "#6e7781"
PAPER = "#ffffff"
THINNEST, THICKEST = 0.8, 4.0
NOISE_OPACITY = 0.5


class EdgeStyle(NamedTuple):
    colour: str
    width: float
    dashed: bool
    oriented: bool = True

    @property
    def head(self) -> float:
        """The length of the arrowhead, whose base is 0.8 of that wide, or 0 for none."""
        return round(7.5 + 1.8 * self.width, 1) * self.oriented


# A pair that moves together within a step. It is no edge, so it is paler than any.
PAIR = EdgeStyle("#b6bec7", 1.4, dashed=False, oriented=False)


# What the report shows in the place of each colour in dark mode. Saved images stay light.
DARK = {
    POSITIVE: "#f58a3c",
    NEGATIVE: "#56b4e9",
    UNSIGNED: "#9da7b3",
    INK: "#e6edf3",
    ISOLATED_INK: "#9198a1",
    NODE_FILL: "#262c36",
    PAPER: "#0d1117",
    PAIR.colour: "#4b5561",
}


def covariates(graph: Network) -> set[int]:
    """The positions of the nodes that every target was conditioned on."""
    given = graph.settings.get("covariates")
    # The settings hold labels in JSON's types.
    names = {visible(tuple(each) if isinstance(each, list) else each) for each in given or ()}
    return {node for node, name in enumerate(graph.nodes) if names and visible(name) in names}


def edge_styles(edges: Sequence[Mapping[str, Any]]) -> list[EdgeStyle]:
    """Width for bits, relative to the strongest edge; colour for sign; dashes for noise."""
    strongest = max(map(strength, edges), default=0.0) or 1.0
    return [
        EdgeStyle(
            _colour(edge.get("sign")),
            round(THINNEST + (THICKEST - THINNEST) * strength(edge) / strongest, 2),
            not is_missing(edge.get("significant")) and not edge["significant"],
            is_oriented(edge),
        )
        for edge in edges
    ]


def strength(edge: Mapping[str, Any]) -> float:
    """An edge's bits as a size: corrected values can be negative, and any can be missing."""
    bits = edge.get("bits")
    return max(float(bits), 0.0) if bits is not None and math.isfinite(bits) else 0.0


def curve_range(graph: Network) -> tuple[float, float]:
    """The span of the curve's axis. It cuts off a distant bound, which would flatten the curve."""
    values = np.array([(each.information, each.certificate.upper_bound) for each in graph.budgets])
    information, bounds = (np.append(each[np.isfinite(each)], 0) for each in values.T)
    low, high = information.min(), information.max()
    high = np.clip(bounds.max(), high, high + 0.5 * (high - low))
    return float(low), float(high if high > low else low + 1)


def _colour(sign: Any) -> str:
    if is_missing(sign) or sign == 0:
        return UNSIGNED
    return POSITIVE if sign > 0 else NEGATIVE
