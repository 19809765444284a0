"""The equations of one graph, bound to its network's names and clock."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.options import is_whole
from sparsedig.readers import read
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.results.model.equation import Equation
from sparsedig.results.model.preprocessing import Prepared, aligned
from sparsedig.results.model.storage import Source, keys_of
from sparsedig.results.model.var import Var

if TYPE_CHECKING:
    from sparsedig.results.network import Network

MAX_TABLE_ROWS = 5_000_000
TOO_LARGE = (
    "This result was too large to be saved with the correlations of its shocks and estimates, "
    "which this needs. Use the model of the fit itself."
)
STEP_TOLERANCE = 0.15  # months and quarters differ in length


class GraphModel:
    """Nodes are numbered among those that have an equation."""

    def __init__(self, network: "Network", source: Source) -> None:
        self.network, self.source, self.shared = network, source, source.preprocessing
        self.keys = keys_of(network.budgets, self.shared.nodes)
        self.names = [network.nodes[node] for node in self.shared.nodes]
        self.scales = self.shared.scales[: len(self.names)]

    @cached_property
    def equations(self) -> list[Equation]:
        return [self.source.equation(key) for key in self.keys]

    @cached_property
    def labels(self) -> pd.Index:
        return pd.Index(self.names, tupleize_cols=False)

    @property
    def is_linear(self) -> bool:
        return self.shared.form == "line" and not any(each.has_states for each in self.scales)

    def need(self, what: str, holds: bool, way_out: str = "") -> None:
        if not holds:
            estimator = f"The {self.network.settings.get('estimator')} estimator's model"
            with_categories = " of categories" * (self.shared.form == "line")
            way_out = way_out or f"Fit numbers with {option('estimator', 'gaussian')} for that."
            raise InputError(f"{estimator}{with_categories} has no {what}. {way_out}")

    def var(self, what: str) -> Var:
        """The edges alone: hidden factors stay as they are."""
        self.need(what, self.is_linear)
        return Var(self.equations)

    @cached_property
    def correlation(self) -> np.ndarray:
        """Of the shocks."""
        if self.shared.form == "table":
            return np.eye(len(self.keys))
        if (found := self.source.shock_correlation(self.network.k, self.keys)) is None:
            raise InputError(TOO_LARGE)
        return found

    def covariance(self, noise: np.ndarray | None = None) -> np.ndarray:
        spread = np.nan_to_num([each.noise for each in self.equations] if noise is None else noise)
        return self.correlation * spread * spread[:, None]

    @cached_property
    def _finder(self) -> Recording:
        return Recording(np.zeros((0, len(self.names))), tuple(self.names))

    def place(self, name: Hashable) -> int:
        return self._finder.position(name)

    def places(self, nodes: Any) -> list[int]:
        """Of a node, or of a list of them."""
        is_label = isinstance(nodes, str) or (isinstance(nodes, tuple) and nodes in self.names)
        return [
            *map(self.place, nodes if isinstance(nodes, Iterable) and not is_label else [nodes])
        ]

    def edges(self, pairs: Iterable[tuple[Hashable, Hashable]] | None) -> list[tuple[int, int]]:
        """Some `(source, target)`, or all with the strongest first."""
        if pairs is None:
            pairs = self.network.edges[["source", "target"]].itertuples(index=False)
        found = []
        for pair in pairs:
            if isinstance(pair, str) or not isinstance(pair, Iterable) or len([*pair]) != 2:
                raise InputError(f"An edge is a pair (source, target), not {pair!r}.")
            source, target = map(self.place, pair)
            if source not in self.keys[target].parents:
                raise InputError(
                    f"{tuple(pair)!r} is not an edge of this graph, as (source, target)."
                )
            found.append((source, target))
        return found

    def read(self, data: Any) -> Recording:
        """New data with the network's names, once it is known to be comparable."""
        self.need("predictions", self.shared.form != "spikes", _BIN_SPIKES)
        recording, nodes = read(data), self.network.nodes
        if isinstance(recording, SpikeRecording):
            raise InputError(f"The model is of series. Bin the spikes with {option('bin_width')}.")
        if recording.names == tuple(range(len(nodes))) and set(recording.names) != set(nodes):
            recording = replace(recording, names=nodes)
        if absent := {*map(str, self.names)} - {*map(str, recording.names)}:
            raise InputError(f"The data lacks these nodes of the model: {listed(sorted(absent))}.")
        self._check_step(recording)
        fitted, given = (
            [each for each in notes if each.startswith("Transform: ")]
            for notes in (self.network.notes, recording.notes)
        )
        if fitted != given:
            warn(
                f"The fit's data and this data were not read alike ({(fitted or given)[0][:-1]}). "
                f"The model applies no {option('transform')} itself."
            )
        return recording

    def _check_step(self, recording: Recording) -> None:
        settings, step = self.network.settings, recording.clock and recording.clock.step
        is_duration = isinstance(step, pd.Timedelta)
        if step and settings.get("clock_unit") == ("duration" if is_duration else "number"):
            ratio = (step / pd.Timedelta(seconds=1) if is_duration else step) / settings[
                "clock_step"
            ]
            if abs(ratio - 1) > STEP_TOLERANCE and len(recording.values) > 2:
                raise InputError(
                    f"The step of this data is {ratio:.3g} times that of the fit. Read it with "
                    f"{option('resample')}."
                )

    def prepare(self, recording: Recording) -> Prepared:
        return self.shared.prepare(aligned(recording, self.names, self.scales))

    def by_rows(
        self, columns: Iterable[np.ndarray], data: Any, recording: Recording
    ) -> pd.DataFrame:
        """With a column for every node of the network, and the data's clock or index."""
        rows, found = len(recording.values), dict(zip(self.shared.nodes, columns, strict=True))
        index = recording.clock.stamps if recording.clock else pd.RangeIndex(rows)
        if isinstance(data, pd.DataFrame) and not recording.clock and len(data) == rows:
            index = data.index if len(recording.trial_starts) == 1 else index
        nodes = self.network.nodes
        table = pd.DataFrame(
            {n: found.get(n, np.nan) for n in range(len(nodes))}, pd.RangeIndex(rows)
        )
        return table.set_axis(index).set_axis(pd.Index(nodes, tupleize_cols=False), axis=1)

    def rate(self, sample_rate: float | None) -> tuple[float, str]:
        """Steps in a unit of time, and the unit of a frequency."""
        if sample_rate is not None:
            if not (isinstance(sample_rate, Real) and 0 < sample_rate < np.inf):
                raise InputError(f"{option('sample_rate')} must be positive, not {sample_rate!r}.")
            return float(sample_rate), "Hz"
        units = {"duration": "Hz", "number": "cycles per unit of the clock"}
        settings = self.network.settings
        return 1 / settings.get("clock_step", 1), units.get(
            settings.get("clock_unit", ""), "cycles per step"
        )


_BIN_SPIKES = (
    "Its effect(source, target) gives an edge's coupling filter. For more, fit binned counts."
)


def check_steps(name: str, steps: Any, least: int, rows_each: int, advice: str = "") -> int:
    """Each step takes the work of `rows_each` rows of a table."""
    if not is_whole(steps, least):
        raise InputError(f"{option(name)} must be a whole number from {least} up, not {steps!r}.")
    if rows_each > MAX_TABLE_ROWS:
        raise InputError(f"That would take too long for so many nodes.{advice}")
    if steps * rows_each > MAX_TABLE_ROWS:
        raise InputError(
            f"{option(name)} can be at most {MAX_TABLE_ROWS // rows_each:,} for so many nodes, not "
            f"{steps:,}.{advice}"
        )
    return int(steps)


def check_level(level: Any) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"{option('level')} must be between 0 and 1, not {level!r}.")
    return float(level)
