"""One budget of a result: the parent sets that changed, and what is proved of its graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Certificate:
    """What the search proved about one graph.

    Attributes
    ----------
    optimal : bool
        No graph that meets the user's own constraints has more information.
    upper_bound : float
        No such graph has more information than this, in bits per step.
    exact_parents : int
        The in-degree up to which the search was complete.
    best_of_supported : bool
        The graph is proved to be the best of its size among the edges that passed the test of an
        automatic k. `optimal` and `upper_bound` are about all allowed edges.

    Examples
    --------
    >>> import sparsedig as sd
    >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
    >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
    >>> net.certificate.optimal, net.certificate.upper_bound
    (True, 0.75)
    """

    optimal: bool
    upper_bound: float
    exact_parents: int
    best_of_supported: bool = False


@dataclass(frozen=True)
class Family:
    """One target with one set of parents.

    Attributes
    ----------
    target : int
        Its position in the network's nodes.
    parents : tuple of int
        Their positions.
    information : float
        From all the parents to the target, in bits per step.
    columns : mapping
        For each of the network's `edge_columns`, one value for each parent. It may be empty where
        there are no parents.
    """

    target: int
    parents: tuple[int, ...]
    information: float
    columns: Mapping[str, tuple[Any, ...]]

    def of(self, parent: int) -> "Family":
        """The edge from one of the parents alone. Its information is what it adds to the rest."""
        place = self.parents.index(parent)
        columns = {name: values[place : place + 1] for name, values in self.columns.items()}
        return Family(self.target, (parent,), columns["bits"][0], columns)


class Pair(NamedTuple):
    """Two nodes, by their positions, that move together within a step. See `Network.same_step`."""

    first: int
    second: int
    correlation: float
    p_value: float


@dataclass(frozen=True)
class Budget:
    """The best graph with `k` edges, stored as its difference from the budget before it.

    Attributes
    ----------
    k : int
        The number of edges.
    information : float
        The sum over targets, in bits per step.
    certificate : Certificate
        What was proved of this graph.
    changes : tuple of Family
        The targets whose parents differ. A family with no parents clears its target.
    """

    k: int
    information: float
    certificate: Certificate
    changes: tuple[Family, ...]
