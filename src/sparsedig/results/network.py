"""The result of a fit: a graph, the best graphs for smaller budgets, and what is proved of each."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from sparsedig.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Positions = Mapping[Hashable, ArrayLike]

# The types of the edge columns that do not hold real numbers, for a table with no rows.
_COLUMN_TYPES = {"significant": bool, "lag": "int64", "sign": "int64"}


@dataclass(frozen=True)
class Certificate:
    """What the search proved about one graph.

    Attributes:
        optimal: No graph that meets the user's own constraints has more information.
        upper_bound: No such graph has more information than this, in bits per step.
        exact_parents: The in-degree up to which the search was complete.
        best_of_supported: The graph is proved to be the best of its size among the edges that
            passed the test of an automatic k. `optimal` and `upper_bound` are about all edges.
    """

    optimal: bool
    upper_bound: float
    exact_parents: int
    best_of_supported: bool = False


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
class Network:
    """The graph of the last of `budgets`.

    A fit with an edge budget has one entry for each k from 0 (or from the number of required
    edges). Other structures have a single entry.

    Attributes:
        nodes: Every node's label, also those without edges.
        settings: Each option as it was used, automatic choices included, in JSON's types.
        notes: How the data was read and what was chosen, a line each.
        warnings: What to know about the data when reading the graph.
        edge_columns: The names of the columns of `edges` after `source` and `target`. By default,
            those that the families have.
        specification: The model that was applied to the data, in JSON's types.
    """

    nodes: tuple[Hashable, ...]
    budgets: tuple[Budget, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    edge_columns: tuple[str, ...] = ()
    specification: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.edge_columns:
            names = (
                name for step in self.budgets for each in step.changes for name in each.columns
            )
            object.__setattr__(self, "edge_columns", tuple(dict.fromkeys(["bits", *names])))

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
        # All the labels set the type of the first two columns, whichever of them have edges.
        mixed = len(set(map(type, self.nodes))) > 1
        labels = pd.Series(self.nodes, dtype=object if mixed else None)
        sources = [parent for family in self.families for parent in family.parents]
        targets = [family.target for family in self.families for _ in family.parents]
        columns = {
            "source": labels.iloc[sources].reset_index(drop=True),
            "target": labels.iloc[targets].reset_index(drop=True),
        }
        for name in self.edge_columns:
            values = [value for family in self.families for value in family.columns[name]]
            kind = None if values else _COLUMN_TYPES.get(name, float)
            columns[name] = pd.Series(values, dtype=kind)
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .json, .csv, .graphml, .dot, .html, .png, .svg or .pdf file.

        Only JSON holds the whole result; `load` reads it back.
        """
        from sparsedig.output.formats import save

        save(self, path)

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` of every node, with the edge columns as attributes."""
        from sparsedig.output.exports.digraph import to_networkx

        return to_networkx(self, self.nodes)

    def adjacency(self, column: str = "bits", *, fill: float = 0.0) -> pd.DataFrame:
        """An edge column as a matrix. Rows are sources, and `fill` stands where no edge is."""
        from sparsedig.results.tables import adjacency

        return adjacency(self, column, fill)

    def positions(self) -> dict[Hashable, tuple[float, float]]:
        """Where `plot` and the report put each node, to draw other graphs in the same places."""
        from sparsedig.output.figures.scene import build_scene

        return dict(zip(self.nodes, map(tuple, build_scene(self).centres.tolist()), strict=True))

    def plot(
        self, ax: "Axes | None" = None, *, positions: Positions | None = None, legend: bool = True
    ) -> "Axes":
        """Draw the network: width for bits, colour for sign, dashes where noise explains an edge.

        Args:
            ax: Where to draw. By default, a new figure of a size that suits the graph.
            positions: An (x, y) for every node, in the data coordinates of `ax`.
            legend: Whether to explain the widths and colours below the drawing.
        """
        from sparsedig.output.figures.network import plot_network

        return plot_network(self, ax, positions, legend)

    def plot_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the information of each budget, and its upper bound where it is not proved."""
        from sparsedig.output.figures.curve import plot_curve

        return plot_curve(self, ax)

    def plot_matrix(self, ax: "Axes | None" = None, *, column: str = "bits") -> "Axes":
        """Draw an edge column as a matrix. Rows are sources, and absent edges are white."""
        from sparsedig.output.figures.matrix import plot_matrix

        return plot_matrix(self, ax, column)

    def __repr__(self) -> str:
        from sparsedig.output.preview import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from sparsedig.output.preview import as_html

        return as_html(self)
