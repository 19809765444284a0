"""Results that hold several networks: of two conditions, or over time."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError
from sparsedig.results.network import Network, Positions
from sparsedig.results.tables import _labelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Changes:
    """Networks on the same nodes, under one model, and a table of how their edges differ."""

    networks: tuple[Network, ...]
    columns: Mapping[str, np.ndarray]
    settings: Mapping[str, Any]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def nodes(self) -> tuple[Hashable, ...]:
        """Every node's label."""
        return self.networks[0].nodes

    @property
    def edges(self) -> pd.DataFrame:
        """The table of edges, whose columns the class describes."""
        ends = {name: self.columns[name].tolist() for name in ("source", "target")}
        return pd.DataFrame({**self.columns, **_labelled(self.networks[0], **ends)})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file, which replaces an older one only once it is whole.

        Parameters
        ----------
        path : str or path-like
            Its suffix picks the format: .json for the whole result, .csv for `edges`, .html for a
            report, and .png, .svg or .pdf for `plot`.

        See Also
        --------
        load : Reads the JSON back.
        """
        from sparsedig.output.changes import save

        save(self, path)

    def __eq__(self, other: object) -> bool:
        from sparsedig.results.changes_document import to_json

        return isinstance(other, Changes) and to_json(self) == to_json(other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        from sparsedig.output.preview import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from sparsedig.output.preview import as_html

        return as_html(self)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Changes):
    """How the edges of two conditions differ. `compare` and `load` return one.

    Attributes
    ----------
    edges : pandas.DataFrame
        The edges of either network and any others that differ, the clearest difference first:
        `source`, `target`, `strength_a`, `strength_b`, their `difference` (b less a) with its
        `std_error`, a `p_value` that is adjusted for all pairs, `significant`, and the kind of
        `change`: "appears", "vanishes", "reverses", "stronger" or "weaker".
    networks : tuple of Network
        Those of the first condition and of the second.
    conditions : tuple
        Their labels.

    Examples
    --------
    >>> import sparsedig as sd
    >>> a, b = np.random.default_rng(0).standard_normal((2, 500, 3))
    >>> b[1:, 2] += 0.5 * b[:-1, 0]
    >>> found = sd.compare([a, b], by=["rest", "task"])
    >>> found.conditions, [net.k for net in found.networks]
    (('rest', 'task'), [0, 1])
    """

    conditions: tuple[Hashable, Hashable]

    def plot(self, ax: "Axes | None" = None, *, positions: Positions | None = None) -> "Axes":
        """Draw the difference graph: colour for its direction, grey for edges that do not differ.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of a suitable size.
        positions : mapping, optional
            An (x, y) for every node, as from `Network.positions`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from sparsedig.output.figures.changes import plot_difference

        return plot_difference(self, ax, positions)


@dataclass(frozen=True, repr=False, eq=False)
class Timeline(Changes):
    """The networks of windows or of segments. `rolling`, `segment` and `load` return one.

    Attributes
    ----------
    networks : tuple of Network
        One for each window or segment, in order.
    starts, stops : pandas.Index
        When each begins, and the first time after it. Without a clock, these are row numbers.

    Examples
    --------
    >>> import sparsedig as sd
    >>> x = np.random.default_rng(0).standard_normal((900, 3))
    >>> x[600:, 2] += x[599:-1, 0]
    >>> sd.rolling(x, window=300, step=300).strengths[0, 2].round().abs().to_dict()
    {0: 0.0, 300: 0.0, 600: 1.0}
    """

    starts: pd.Index
    stops: pd.Index
    with_model: Callable[[int, Network], Network] | None = None

    @property
    def is_segmented(self) -> bool:
        """Whether the parts are segments, and not windows."""
        return self.settings.get("analysis") == "segment"

    @property
    def breaks(self) -> list[Any]:
        """The first time of each new segment. Windows have none."""
        return self.starts[1:].tolist() if self.is_segmented else []

    @property
    def edges(self) -> pd.DataFrame:
        """`start`, `stop`, `source`, `target`, `strength`, `std_error`, `bits`, `p_value` and
        `significant`.

        Each window has a row for every edge of any window, and each segment for its own edges.
        `p_value` is missing where the edge is not in that window's network.
        """
        table = super().edges
        count = len(table) // len(self.networks)
        table.insert(0, "start", self.starts.repeat(count))
        table.insert(1, "stop", self.stops.repeat(count))
        return table.dropna(subset="p_value", ignore_index=True) if self.is_segmented else table

    @property
    def strengths(self) -> pd.DataFrame:
        """Each edge's strength, with a row for each `start` and a column for each edge."""
        values = self.by_part("strength")
        pairs = {name: self.by_part(name)[0].tolist() for name in ("source", "target")}
        edges = pd.MultiIndex.from_frame(pd.DataFrame(_labelled(self.networks[0], **pairs)))
        return pd.DataFrame(values, self.starts.rename("start"), edges)

    def connectedness(self, horizon: int = 10, *, orthogonal: bool = False) -> pd.DataFrame:
        """Diebold and Yilmaz's indices in each window or segment, from its own fitted model.

        Parameters
        ----------
        horizon, orthogonal
            As in `net.model.connectedness`.

        Returns
        -------
        pandas.DataFrame
            A row for each `start`, in percent. `["total"]` is the total index, and `["to"]`,
            `["from"]` and `["net"]` have a column for each node. A part with too few rows has NaN.

        Examples
        --------
        >>> import sparsedig as sd
        >>> x = np.random.default_rng(0).standard_normal((900, 3))
        >>> x[600:, 2] += x[599:-1, 0]
        >>> (sd.rolling(x, window=300, step=300).connectedness()["total"] > 10).tolist()
        [False, False, True]
        """
        if self.with_model is None:
            raise InputError(
                "Connectedness needs a linear estimator, and the recording, which a saved result "
                "does not hold. Ask for it straight after the analysis."
            )
        rows = {}
        for place, network in enumerate(self.networks):
            if network.settings.get("rows", 0) >= self.settings["min_rows"]:
                model = self.with_model(place, network).model
                assert model is not None
                found = model.connectedness(horizon, orthogonal=orthogonal)
                rows[place] = {("total", ""): found.total, **found.indices.unstack()}
        table = pd.DataFrame(list(rows.values()), list(rows)).reindex(range(len(self.networks)))
        table.columns = pd.MultiIndex.from_tuples(table.columns, names=["index", "node"])
        return table.set_axis(self.starts.rename("start"))

    def by_part(self, column: str) -> np.ndarray:
        """A column as `(networks, edges)`. Nodes are given by their positions."""
        return self.columns[column].reshape(len(self.networks), -1)

    def plot(
        self, ax: "Axes | None" = None, *, edges: Iterable[tuple[Hashable, Hashable]] | None = None
    ) -> "Axes":
        """Draw the edges over time: colour for strength, with a line where an edge is significant.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of a suitable size.
        edges : iterable of (source, target), optional
            By default, the 30 whose strength varies most.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from sparsedig.output.figures.changes import plot_timeline

        return plot_timeline(self, ax, edges)
