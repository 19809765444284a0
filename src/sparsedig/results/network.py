"""The result of a fit: a graph, the best graphs for smaller budgets, and what is proved of each."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from sparsedig.errors import InputError
from sparsedig.results.budget import Budget, Certificate, Family, Pair

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sparsedig.results.model.model import Model
    from sparsedig.results.model.storage import Source

Positions = Mapping[Hashable, ArrayLike]


@dataclass(frozen=True, repr=False)
class Network:
    """The best graph with `k` edges, and the best graph for every smaller budget.

    `fit`, `full_graph`, `optimal_edges` and `load` return one.

    Attributes
    ----------
    nodes : tuple
        Every node's label, also those without edges.
    budgets : tuple of Budget
        One for each k from 0, or from the number of required edges. The last is the network's own
        graph. A structure other than an edge budget has only that one.
    settings : mapping
        Each option as it was used, automatic choices included, in JSON's types.
    notes : tuple of str
        How the data was read and what was chosen, a line each.
    warnings : tuple of str
        What to know about the data when reading the graph.
    edge_columns : tuple of str
        The columns of `edges` after `source` and `target`. By default, those of the families.
    specification : mapping
        The model that was applied to the data, in JSON's types.
    profiles : mapping
        What `delay_profiles` is made of: for the positions of a source and a target, their
        correlation at each lag from 1.
    pairs : tuple of Pair
        What `same_step` is made of.
    left_out : tuple of Family
        What `candidates` is made of, with one parent in each.
    model_source : object or None
        What `model` is made of.
    by_subject : mapping
        What `subjects` is made of, in JSON's types.

    Examples
    --------
    >>> import sparsedig as sd
    >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
    >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
    >>> net.edges
      source target  bits
    0      a      b  0.50
    1      b      c  0.25
    >>> net.parents
    {'a': (), 'b': ('a',), 'c': ('b',)}
    >>> net.curve["information"].tolist()
    [0.0, 0.5, 0.75]
    """

    nodes: tuple[Hashable, ...]
    budgets: tuple[Budget, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    edge_columns: tuple[str, ...] = ()
    specification: Mapping[str, Any] = field(default_factory=dict)
    profiles: Mapping[tuple[int, int], tuple[float, ...]] = field(default_factory=dict)
    pairs: tuple[Pair, ...] = ()
    left_out: tuple[Family, ...] = ()
    model_source: "Source | None" = field(default=None, compare=False, kw_only=True)
    by_subject: Mapping[str, Any] = field(default_factory=dict)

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
        """What the search proved about this graph."""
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
        """One row for each edge, strongest first: `source`, `target` and the `edge_columns`.

        `bits` is what the source adds to the target's other parents. With no edges, the table has
        the same columns and types. Where the clock has dates or durations, `delay` is a duration.
        """
        from sparsedig.results.tables import in_clock, stored_edges

        return in_clock(self, stored_edges(self))

    @property
    def candidates(self) -> pd.DataFrame:
        """The likeliest pairs that are no edges, likeliest first, with the columns of `edges`.

        Each is described as if it alone were added to the graph. There are five, or up to 100 if
        more have a chance of one in eight. After `at`, the larger graph's edges are among them.
        """
        from sparsedig.results.tables import candidate_table, in_clock

        return in_clock(self, candidate_table(self))

    @property
    def delay_profiles(self) -> pd.DataFrame:
        """Each edge over a range of delays: `source`, `target`, `lag`, `delay` and `correlation`.

        The correlation is between the two series once each is freed of its own last steps. It
        shows a link that is a rise or a fall, and not one such as XOR. Spikes have no profiles.
        """
        from sparsedig.results.tables import in_clock, profile_table

        return in_clock(self, profile_table(self))

    @property
    def same_step(self) -> pd.DataFrame:
        """The pairs that still move together within a step, given the fit, strongest first.

        `first` and `second` have no direction. `correlation` is that of their residuals beyond any
        common factor, and `p_value` is adjusted for all pairs. `at` keeps the table as it is.
        """
        from sparsedig.results.tables import pair_table

        return pair_table(self)

    @property
    def subjects(self) -> pd.DataFrame:
        """With `subject=`: each subject's `strength`, `std_error` and `p_value` of each edge."""
        from sparsedig.results.subjects import subject_table

        return subject_table(self)

    @property
    def curve(self) -> pd.DataFrame:
        """The information of the best graph for each budget."""
        points = [(budget.k, budget.information) for budget in self.budgets]
        return pd.DataFrame(points, columns=["k", "information"])

    @property
    def model(self) -> "Model | None":
        """The fitted process behind the edges, which is estimated on first use.

        It is `None` for `optimal_edges`, for subjects, conditions, windows and segments, and for a
        file that was saved without one.
        """
        from sparsedig.results.model.model import Model

        return None if self.model_source is None else Model(self, self.model_source)

    def methods(self) -> str:
        """A paragraph for a paper: what was done to this data, with references.

        Examples
        --------
        >>> import sparsedig as sd
        >>> "Benjamini" in sd.fit(sd.simulate.var(4, seed=0).recording).methods()
        True
        """
        from sparsedig.output.methods import methods

        return methods(self)

    def at(self, k: int) -> Self:
        """The best graph with `k` edges, with no new search.

        Parameters
        ----------
        k : int
            One of the budgets in `curve`.

        Returns
        -------
        Network
            After an automatic k, the best `k` of this network's edges. Otherwise the best of all
            allowed graphs, whose edges need not all be in this one.

        Examples
        --------
        >>> import sparsedig as sd
        >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
        >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
        >>> net.at(1).parents
        {'a': (), 'b': ('a',), 'c': ()}
        """
        fewest = self.budgets[0].k
        if not isinstance(k, Integral) or not fewest <= k <= self.k:
            held = f"{fewest} to {self.k}" if fewest < self.k else f"only {self.k}"
            raise InputError(f"This result holds graphs with {held} edges, not {k!r}.")
        smaller = replace(self, budgets=self.budgets[: k - fewest + 1])
        if "probability" not in self.edge_columns:
            return smaller
        kept = {(parent, each.target) for each in smaller.families for parent in each.parents}
        others = (
            each.of(parent)
            for each in (*self.left_out, *self.families)
            for parent in each.parents
            if (parent, each.target) not in kept
        )
        return replace(smaller, left_out=tuple(others))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file, which replaces an older one only once it is whole.

        Parameters
        ----------
        path : str or path-like
            Its suffix picks the format: .json, .csv, .graphml, .dot, .html, .png, .svg or .pdf.
            Only JSON holds the whole result.

        Raises
        ------
        InputError
            If the suffix is unknown, or the file cannot be written.

        See Also
        --------
        load : Reads the JSON back, with an example of both.
        """
        from sparsedig.output.formats import save

        save(self, path)

    def to_networkx(self) -> Any:
        """The graph for networkx, which is an optional dependency.

        Returns
        -------
        networkx.DiGraph
            Every node, and the edges with their columns as attributes. An edge that is not
            `oriented` is there in both directions.

        Examples
        --------
        >>> import sparsedig as sd
        >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
        >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
        >>> net.to_networkx().edges["a", "b"]
        {'bits': 0.5}
        """
        from sparsedig.output.exports.digraph import to_networkx

        return to_networkx(self, self.nodes)

    def adjacency(self, column: str = "bits", *, fill: float = 0.0) -> pd.DataFrame:
        """An edge column as a matrix.

        Parameters
        ----------
        column : str, default "bits"
            Any numeric column of `edges`.
        fill : float, default 0
            The value where there is no edge.

        Returns
        -------
        pandas.DataFrame
            A row for each source and a column for each target. An edge that is not `oriented`
            fills both cells.

        Examples
        --------
        >>> import sparsedig as sd
        >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
        >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
        >>> net.adjacency().loc["a"].tolist()
        [0.0, 0.5, 0.0]
        """
        from sparsedig.results.tables import adjacency

        return adjacency(self, column, fill)

    def positions(self) -> dict[Hashable, tuple[float, float]]:
        """Where `plot` and the report put each node, to draw other graphs in the same places.

        Returns
        -------
        dict
            An (x, y) for every node.

        See Also
        --------
        plot : Takes these positions, with an example of both.
        """
        from sparsedig.output.figures.scene import build_scene

        return dict(zip(self.nodes, map(tuple, build_scene(self).centres.tolist()), strict=True))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        positions: Positions | None = None,
        legend: bool = True,
        delays: bool = False,
        groups: Mapping[Hashable, Hashable] | None = None,
        colours: Mapping[Hashable, Any] | None = None,
        isolated: bool = True,
    ) -> "Axes":
        """Draw the network: width for bits, colour for sign, dashes where noise explains an edge.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of a suitable size.
        positions : mapping, optional
            An (x, y) for every node, in the data coordinates of `ax`.
        legend : bool, default True
            Whether to explain the widths and colours below the drawing.
        delays : bool, default False
            Whether to write each edge's delay on it, in the unit that the legend names.
        groups : mapping, optional
            The group of some or all nodes, such as their brain region. Each group has a colour.
        colours : mapping, optional
            A Matplotlib colour for some or all groups. Up to eight others get a pale one.
        isolated : bool, default True
            Whether to draw the nodes that have neither an edge nor a pair in `same_step`.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import sparsedig as sd
        >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
        >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
        >>> from matplotlib.figure import Figure
        >>> left, right = Figure().subplots(1, 2)
        >>> ax = net.plot(left)
        >>> ax = net.at(1).plot(right, positions=net.positions(), legend=False)
        >>> groups = {"a": "input", "b": "output"}
        >>> ax = net.at(1).plot(Figure().subplots(), groups=groups, isolated=False)
        >>> [each.get_text() for each in ax.texts]
        ['a', 'b']
        """
        from sparsedig.output.figures.network import Drawing, plot_network

        return plot_network(self, ax, Drawing(positions, legend, delays, groups, colours, isolated))

    def plot_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the information of each budget, and its upper bound where it is not proved.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of a suitable size.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import sparsedig as sd
        >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
        >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
        >>> from matplotlib.figure import Figure
        >>> net.plot_curve(Figure().subplots()).get_xlabel()
        'Edges, k'
        """
        from sparsedig.output.figures.curve import plot_curve

        return plot_curve(self, ax)

    def plot_delays(
        self, ax: "Axes | None" = None, *, edges: Iterable[tuple[Hashable, Hashable]] | None = None
    ) -> "Axes":
        """Draw the `delay_profiles` of some edges, with a dot at each edge's own delay.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of a suitable size.
        edges : iterable of (source, target), optional
            By default, the six strongest.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import sparsedig as sd
        >>> from matplotlib.figure import Figure
        >>> net = sd.fit(sd.simulate.var(4, seed=0).recording)
        >>> net.plot_delays(Figure().subplots()).get_xlabel()
        'Delay (steps)'
        """
        from sparsedig.output.figures.delays import plot_delays

        return plot_delays(self, edges, ax)

    def plot_matrix(self, ax: "Axes | None" = None, *, column: str = "bits") -> "Axes":
        """Draw an edge column as a matrix. Rows are sources, and absent edges are white.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of a suitable size.
        column : str, default "bits"
            Any numeric column of `edges`.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import sparsedig as sd
        >>> worth = {("b", ("a",)): 0.5, ("c", ("b",)): 0.25}
        >>> net = sd.optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
        >>> from matplotlib.figure import Figure
        >>> net.plot_matrix(Figure().subplots()).get_ylabel()
        'Source'
        """
        from sparsedig.output.figures.matrix import plot_matrix

        return plot_matrix(self, ax, column)

    def __repr__(self) -> str:
        from sparsedig.output.preview import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from sparsedig.output.preview import as_html

        return as_html(self)
