"""What every structure returns."""

from typing import NamedTuple

from sparsedig.design.design import Parents


class Pick(NamedTuple):
    """A target's parents and their value."""

    target: int
    parents: Parents
    value: float


class Graph(NamedTuple):
    """A graph, as the picks that differ from the graph before it, and what is proved of it."""

    edges: int
    information: float
    upper_bound: float
    exact_parents: int
    changes: list[Pick]
    best_of_supported: bool = False


def proved(information: float, upper_bound: float) -> float:
    """The upper bound, set equal to the information where only rounding parts them."""
    return information if upper_bound <= information + 1e-10 else upper_bound
