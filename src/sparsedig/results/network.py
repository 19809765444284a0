"""The result of a fit: a graph, the best graphs for smaller budgets, and what is proved of each."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import pandas as pd

from sparsedig.errors import InputError


@dataclass(frozen=True)
class Certificate:
    """What the search proved about one graph.

    Attributes:
        optimal: No graph that meets the user's own constraints has more information.
        upper_bound: No such graph has more information than this, in bits per step.
        exact_parents: The in-degree up to which the search was complete.
    """

    optimal: bool
    upper_bound: float
    exact_parents: int


@dataclass(frozen=True)
class Family:
    """One target with one set of parents, all as positions in the network's nodes.

    `columns` maps each edge column (`bits`, then those of `p_value`, `significant`, `lag`,
    `sign`, `stability` and `bits_per_second` that apply) to one value for each parent.
    """

    target: int
    parents: tuple[int, ...]
    information: float
    columns: Mapping[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Budget:
    """The best graph with `k` edges, as the families that differ from the budget before it."""

    k: int
    information: float
    certificate: Certificate
    changes: tuple[Family, ...]


@dataclass(frozen=True, repr=False)
class FittedGraph:
    """The graph of the last of `budgets`.

    A fit with an edge budget has one entry for each k from 0 (or from the number of required
    edges). Other structures have a single entry.

    Attributes:
        nodes: Every node's label, also those without edges.
        settings: Each option as it was used, automatic choices included, in JSON's types.
        notes: How the data was read and what was chosen, a line each.
        warnings: What to know about the data when reading the graph.
    """

    nodes: tuple[Hashable, ...]
    budgets: tuple[Budget, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def k(self) -> int:
        """The number of edges."""
        return self.budgets[-1].k

    @property
    def information(self) -> float:
        """Directed information from parents to targets, summed over targets, in bits per step."""
        return self.budgets[-1].information

    @property
    def certificate(self) -> Certificate:
        return self.budgets[-1].certificate

    @cached_property
    def families(self) -> tuple[Family, ...]:
        """The family of each target that has parents, in node order."""
        latest = {family.target: family for budget in self.budgets for family in budget.changes}
        return tuple(latest[target] for target in sorted(latest) if latest[target].parents)

    @property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """Every node's parents."""
        parents: dict[Hashable, tuple[Hashable, ...]] = dict.fromkeys(self.nodes, ())
        for family in self.families:
            parents[self.nodes[family.target]] = tuple(self.nodes[each] for each in family.parents)
        return parents

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each edge, strongest first.

        `bits` is what the source adds to the target's other parents.
        """
        columns: dict[str, list[Any]] = {"source": [], "target": [], "bits": []}
        for family in self.families:
            columns["source"] += [self.nodes[parent] for parent in family.parents]
            columns["target"] += [self.nodes[family.target]] * len(family.parents)
            for name, values in family.columns.items():
                columns.setdefault(name, []).extend(values)
        table = pd.DataFrame(columns).astype({"bits": float})
        return table.sort_values("bits", ascending=False, kind="stable", ignore_index=True)

    @property
    def curve(self) -> pd.DataFrame:
        """The information of the best graph for each budget."""
        points = [(budget.k, budget.information) for budget in self.budgets]
        return pd.DataFrame(points, columns=["k", "information"])

    def at(self, k: int) -> Self:
        """The best graph with `k` edges, with no new search."""
        fewest = self.budgets[0].k
        if not isinstance(k, Integral) or not fewest <= k <= self.k:
            held = f"{fewest} to {self.k}" if fewest < self.k else f"only {self.k}"
            raise InputError(f"This result holds graphs with {held} edges, not {k!r}.")
        return replace(self, budgets=self.budgets[: k - fewest + 1])
