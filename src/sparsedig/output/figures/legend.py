"""What the legend of a network says, in the figures and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

from sparsedig.output import wording
from sparsedig.output.figures import style
from sparsedig.results import Network

NO_SIGN = "no sign"


class Key(NamedTuple):
    """A line, or with a `fill` a node's box. With no width it is words alone."""

    label: str
    colour: str = style.UNSIGNED
    width: float = 0
    dashed: bool = False
    fill: str = ""


def legend_keys(graph: Network, styles: Sequence[style.EdgeStyle], widest: float) -> list[Key]:
    """Only what the drawing uses. `widest` is the bits of the strongest edge."""
    keys = [Key(f"widest: {widest:.2g} bits", width=style.THICKEST)] if styles else []
    colours = {each.colour for each in styles}
    if colours - {style.UNSIGNED}:
        names = zip(style.SIGN_COLOURS, (*wording.sign_names(graph), NO_SIGN), strict=True)
        keys += [Key(name, colour, 2) for colour, name in names if colour in colours]
    if any(each.dashed for each in styles):
        keys.append(Key(wording.NOT_SIGNIFICANT, width=1.4, dashed=True))
    if not all(each.oriented for each in styles):
        keys.append(Key(wording.NOT_ORIENTED))
    if graph.pairs:
        keys.append(Key(wording.SAME_STEP, style.PAIR.colour, style.PAIR.width))
    if style.covariates(graph):
        keys.append(Key("covariate", style.INK, 0.8, dashed=True, fill=style.PAPER))
    return keys


def delay_key(column: str) -> Key:
    return Key(f"numbers: {'delay (steps)' if column == 'lag' else wording.column_title(column)}")
