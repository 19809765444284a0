"""The public face of a fitted model."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from sparsedig.errors import counted
from sparsedig.results.model import effects, prediction, tables
from sparsedig.results.model.caveats import SELECTION, notes_of
from sparsedig.results.model.connectedness import Connectedness
from sparsedig.results.model.graph_model import GraphModel, check_level
from sparsedig.results.model.storage import Source
from sparsedig.results.model.tables import Pairs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sparsedig.results.network import Network


class Model:
    """The process that a network's edges stand for: one fitted equation for each node.

    `Network.model` is one. A node depends on its own past, any covariates and nuisance terms, and
    its parents. Whatever an estimator's model cannot give raises an `InputError` that says so.

    Examples
    --------
    >>> import numpy as np
    >>> import sparsedig as sd
    >>> x = np.random.default_rng(0).standard_normal((2000, 2))
    >>> x[1:, 1] += 0.5 * x[:-1, 0]
    >>> model = sd.fit(x, lag=1).model
    >>> model.coefficients.query("source != target")["estimate"].round(1).tolist()
    [0.5]
    >>> model.impulse_response(2, sources=0).query("target == 1")["estimate"].round(1).tolist()
    [0.0, 0.5, 0.0]
    >>> model.forecast(3).shape, model.predict(x).shape
    ((6, 5), (2000, 2))
    >>> x[-10:, 0] += 5
    >>> x[-9:, 1] += 2.5
    >>> model.rank_causes(x, 1990, 1999)["node"].tolist()
    [0, 1]
    """

    def __init__(self, network: "Network", source: Source) -> None:
        self._graph = GraphModel(network, source)

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know when reading the model, a line each. The first is about its intervals."""
        return tuple(notes_of(self._graph))

    @property
    def coefficients(self) -> pd.DataFrame:
        """`source`, `target`, `lag`, `estimate`, `std_error`, and a 95% `lower` and `upper`.

        An estimate is the target's change for one unit of the source, in the data's units. On a
        log scale it holds at the `centre` in `diagnostics`. A node's own lags are among the rows.
        The intervals do not allow for the selection of edges, as `attrs["intervals"]` says.
        """
        return _with_intervals(tables.coefficient_table(self._graph, 0.95))

    @property
    def intercepts(self) -> pd.Series:
        """The constant of each target's linear equation."""
        return tables.intercepts(self._graph)

    @property
    def diagnostics(self) -> pd.DataFrame:
        """For each target: `rows`, `scale`, `centre`, the residual spread `noise` and `r_squared`.

        Small p-values show autocorrelation (`ljung_box_p`), a variance that clusters
        (`mcleod_li_p`), and residuals that are not normal (`jarque_bera_p`).
        """
        return tables.diagnostic_table(self._graph)

    def effect(self, source: Hashable, target: Hashable, *, level: float = 0.95) -> pd.DataFrame:
        """What one edge does, with a `lower` and an `upper` bound at `level`.

        Returns
        -------
        pandas.DataFrame
            For a target of numbers: the `effect` of each `value` of the source, at each `lag`.
            For one of states: the `probability` of each `state`, given the parents' states.
            For spikes: the target's `rate` at each `delay` after a spike of the source.
        """
        graph, level = self._graph, check_level(level)
        ((cause, node),) = graph.edges([(source, target)])
        equation, scales = graph.source.equation(graph.keys[node]), graph.shared.scales
        table = next((each for each in equation.tables if cause in dict(each.terms)), None)
        if table is None:
            found = effects.curve(equation, scales, cause, level)
        elif scales:
            found = effects.probabilities(table, scales[node], scales, graph.names, level)
        else:
            step = 1 / graph.rate(None)[0]
            found = effects.coupling_filter(table, equation.intercept[0], step, level)
        return _with_intervals(found)

    def predict(self, data: Any) -> pd.DataFrame:
        """Predict each row of some data from the rows before it.

        Parameters
        ----------
        data
            As in `fit`, with the same nodes, and read with the same transforms.

        Returns
        -------
        pandas.DataFrame
            Rows × nodes: a mean, or the likeliest category. It is NaN where a trial is too young
            for the lags. On a log scale or in normal scores it is a median.
        """
        graph, recording = self._graph, self._graph.read(data)
        found = prediction.predictions(graph.shared, graph.equations, graph.prepare(recording))
        return graph.by_rows(found, data, recording)

    def surprise(self, data: Any) -> pd.DataFrame:
        """How far each node departs from what its own past and its parents predict.

        Returns
        -------
        pandas.DataFrame
            Rows × nodes, in bits: log₂ of how much likelier the likeliest value was than the one
            seen. For a number that is z² / (2 ln 2), which is 0.72 on average while all is well.
        """
        graph, recording = self._graph, self._graph.read(data)
        found = prediction.surprises(graph.shared, graph.equations, graph.prepare(recording))
        return graph.by_rows(found.T, data, recording)

    def rank_causes(self, data: Any, start: Any = None, stop: Any = None) -> pd.DataFrame:
        """Rank the nodes by their mean `surprise` over an incident.

        A victim does what its parents predict, so it ranks below the cause. The model should be
        fitted to rows from before the incident.

        Parameters
        ----------
        data
            The incident, with the rows that lead up to it.
        start, stop : date, duration or number
            Its first and last time. Without a clock, they are row numbers from 0.

        Returns
        -------
        pandas.DataFrame
            `node`, its mean `bits`, its `peak_bits`, and when that was, `peak_at`.
        """
        return tables.cause_table(self._graph, data, start, stop)

    def forecast(self, steps: int, data: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Forecast every series of numbers.

        Parameters
        ----------
        steps : int
            How far.
        data : optional
            The rows to go on from. By default those of the fit, which a saved result lacks.
        level : float, default 0.95
            Of the intervals. They allow for future noise, and not for errors in the model.

        Returns
        -------
        pandas.DataFrame
            `target`, `step`, its `time` where there is a clock, `estimate`, `lower` and `upper`.
        """
        self._graph.need("forecast", self._graph.shared.form != "spikes", "Fit binned counts.")
        return _with_intervals(tables.forecast_table(self._graph, steps, data, check_level(level)))

    def impulse_response(
        self,
        steps: int = 20,
        *,
        sources: Any = None,
        orthogonal: bool = False,
        level: float | None = 0.95,
    ) -> pd.DataFrame:
        """How every node of a linear model responds to one shock, through all paths.

        Parameters
        ----------
        steps : int, default 20
            The last step. The shock comes at step 0.
        sources : node or list of nodes, optional
            The nodes to shock. By default, each.
        orthogonal : bool, default False
            Shocks of one standard deviation, made uncorrelated in the order of the nodes
            (Cholesky). Otherwise a shock is one unit of the source alone.
        level : float or None, default 0.95
            Of the pointwise bands, which come from 1,000 draws of the coefficients.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `step`, `estimate`, `lower` and `upper`.
        """
        level = None if level is None else check_level(level)
        return _with_intervals(
            tables.response_table(self._graph, steps, sources, orthogonal, level)
        )

    def connectedness(self, horizon: int = 10, *, orthogonal: bool = False) -> Connectedness:
        """Whose shocks account for whose forecast errors, in a linear model.

        Parameters
        ----------
        horizon : int, default 10
            The steps that the forecast looks ahead.
        orthogonal : bool, default False
            Use Cholesky shocks. The default is the generalised decomposition, which does not
            depend on the order of the nodes.

        Returns
        -------
        Connectedness
            Its `table`, the `indices` to, from and net, and the `total`.

        References
        ----------
        Diebold and Yilmaz (2012), International Journal of Forecasting 28, 57–66.
        """
        return Connectedness(tables.share_table(self._graph, horizon, orthogonal), int(horizon))

    def spectrum(
        self,
        bands: Mapping[str, tuple[float, float]] | None = None,
        *,
        edges: Pairs | None = None,
        sample_rate: float | None = None,
    ) -> pd.DataFrame:
        """Each edge's Granger causality by frequency, given the target's other parents.

        Parameters
        ----------
        bands : mapping, optional
            Names with their lowest and highest frequencies, such as `{"alpha": (8, 12)}`.
        edges : iterable of (source, target), optional
            By default, all.
        sample_rate : float, optional
            Rows in a second. By default the clock's; without one, frequencies are per step.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `frequency` and `bits`, whose mean over frequencies is the edge's
            information under the model. With `bands`, a column for each band's part of that, and
            the `total`. `attrs["unit"]` is the unit of frequency.

        References
        ----------
        Geweke (1984), Journal of the American Statistical Association 79, 907–915.
        """
        return tables.spectrum_table(self._graph, bands, edges, sample_rate)

    def plot_effect(self, source: Hashable, target: Hashable, ax: "Axes | None" = None) -> "Axes":
        """Draw `effect`. Like the other plots, it takes optional axes and returns them."""
        from sparsedig.output.figures.effects import plot_effect

        return plot_effect(self.effect(source, target), source, target, ax)

    def plot_forecast(
        self, steps: int, data: Any = None, ax: "Axes | None" = None, *, targets: Any = None
    ) -> "Axes":
        """Draw the `forecast` of a list of `targets`. By default, the first."""
        from sparsedig.output.figures.model import plot_forecast

        return plot_forecast(self.forecast(steps, data), self._names(targets), ax)

    def plot_impulse_response(
        self, sources: Any = None, steps: int = 20, ax: "Axes | None" = None, **options: Any
    ) -> "Axes":
        """Draw the six largest responses, each in its target's standard deviations."""
        from sparsedig.output.figures.model import plot_responses

        sizes = dict(
            zip(self._graph.names, (each.size for each in self._graph.scales), strict=True)
        )
        return plot_responses(self.impulse_response(steps, sources=sources, **options), sizes, ax)

    def plot_connectedness(
        self, horizon: int = 10, ax: "Axes | None" = None, **options: Any
    ) -> "Axes":
        """Draw what each node gives to the others and takes from them."""
        from sparsedig.output.figures.model import plot_connectedness

        return plot_connectedness(self.connectedness(horizon, **options), ax)

    def plot_spectrum(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the `spectrum` of some `edges`. By default, the six strongest."""
        from sparsedig.output.figures.model import MAX_DRAWN, plot_spectrum

        strongest = self._graph.network.edges[["source", "target"]].head(MAX_DRAWN)
        return plot_spectrum(self.spectrum(**{"edges": strongest.to_numpy()} | options), ax)

    def plot_surprise(self, data: Any, ax: "Axes | None" = None) -> "Axes":
        """Draw `surprise` over time, for the six nodes whose peaks are highest."""
        from sparsedig.output.figures.model import plot_surprise

        return plot_surprise(self.surprise(data), ax)

    def _names(self, nodes: Any) -> list[Hashable]:
        graph = self._graph
        return [] if nodes is None else [graph.names[each] for each in graph.places(nodes)]

    def __repr__(self) -> str:
        graph = self._graph
        title = (
            f"Model of {counted(len(graph.names), 'node')} and {counted(graph.network.k, 'edge')}."
        )
        return "\n".join([title, *self.notes])


def _with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    table.attrs["intervals"] = SELECTION
    return table
