"""One specification for all parts of a recording: its subjects, conditions, windows or segments."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsedig.analyses.calls import ESTIMATING
from sparsedig.analyses.delays import with_delays
from sparsedig.analyses.fit import fit_recording
from sparsedig.design.design import Parents
from sparsedig.design.screening import within_range
from sparsedig.design.sums import SeriesSums, Span, Sums
from sparsedig.errors import DataWarning, InputError, collected_warnings, counted, listed, warn
from sparsedig.estimators.spikes.sums import SpikeSums
from sparsedig.execution import Runner
from sparsedig.execution.setup import runner_for
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.results import Budget, Certificate, Family, Network
from sparsedig.results.document import json_value
from sparsedig.selection import Selection, select
from sparsedig.statistics.part_products import needed_products
from sparsedig.statistics.part_selection import Stepwise, pair_count, stepwise_parents
from sparsedig.statistics.strengths import batches

ALLOWED = (
    *ESTIMATING,
    *("k", "in_degree", "connected", "alpha", "search", "max_parents", "targets", "require"),
    *("forbid", "sources", "covariates", "client", "seed"),
)
SPARE_ROWS = 10  # beyond those that a target with one parent takes
FIT_WORK = 2e4  # for each pair of nodes
MAX_PRODUCT_PARTS = 8


def split_options(function: str, given: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """The checked options, and those for the reader."""
    reading = {name: given[name] for name in ("time", "trial") if name in given}
    if unknown := [name for name in given if name not in (*ALLOWED, *reading)]:
        raise InputError(f"{function} takes no {listed(unknown)}. It takes {listed(ALLOWED, 30)}.")
    return Options(**{name: given[name] for name in given.keys() - reading}), reading


@contextmanager
def study_of(recording: Recording, options: Options) -> Iterator["Study"]:
    with collected_warnings() as cautions, runner_for(options, recording) as runner:
        selection = select(within_range(recording), options, runner)
        yield Study(recording, selection, options, runner, cautions)


@dataclass(frozen=True, eq=False)
class Study:
    """A recording with every automatic choice made. Edges are rows of a source and a target."""

    recording: Recording
    selection: Selection
    options: Options
    runner: Runner
    warnings: list[str]

    @cached_property
    def trial_bounds(self) -> np.ndarray:
        """The first row of each trial, and the end. For spikes, a row is a step."""
        if isinstance(self.recording, SpikeRecording):
            return np.r_[0, self.selection.design.lengths.cumsum()]  # type: ignore[attr-defined]
        return np.r_[self.recording.trial_starts, len(self.recording.values)]

    @property
    def whole(self) -> Span:
        return 0, self.trial_bounds.item(-1)

    @cached_property
    def pairs(self) -> int:
        return pair_count(self.selection.choices)

    @cached_property
    def every_pair(self) -> Sums:
        return self._sums(
            [each.sources if each.most else each.required for each in self.selection.choices]
        )

    @cached_property
    def min_rows(self) -> int:
        """The fewest rows in which a part can be fitted."""
        sums = self.every_pair
        return 2 * int(sums.given.sum(axis=1).max() + sums.blocks.shape[2]) + SPARE_ROWS

    @property
    def is_linear(self) -> bool:
        """Whether the regressions are the estimator's own model."""
        return self.selection.specification.estimator.is_linear

    def _sums(self, sources: Sequence[Parents]) -> Sums:
        design, estimator = self.selection.design, self.selection.specification.estimator
        if isinstance(self.recording, SpikeRecording):
            return SpikeSums(design, sources)
        return SeriesSums(design, *estimator.pilot().features(design), sources)

    def sums(self, graphs: Iterable[np.ndarray], spans: Sequence[Span] = ()) -> Sums:
        """The regressions on all edges of some graphs, with the products that any part needs."""
        present = np.zeros((self.selection.design.nodes,) * 2, bool)
        for edges in graphs:
            present[edges[:, 1], edges[:, 0]] = True
        sums = self._sums([tuple(np.flatnonzero(row).tolist()) for row in present])
        if isinstance(sums, SeriesSums) and not self.is_linear:
            sums.add_products(
                needed_products(sums, spans or sums.cut(self.whole, MAX_PRODUCT_PARTS))
            )
        return sums

    def check_rows(self, spans: Sequence[Span], names: Sequence[str]) -> None:
        for span, name in zip(spans, names, strict=True):
            if (rows := self.every_pair.rows(span)) < self.min_rows:
                raise InputError(
                    f"Too few rows: {name} has {rows:,} that can be used, and the model needs "
                    f"{self.min_rows:,}. Use a shorter lag, or leave it out."
                )

    def pooled_edges(self, k: int | str = "auto") -> np.ndarray:
        """The graph of all parts together. Its warnings are the study's."""
        options = replace(self.options, k=k, in_degree=None, connected=False)
        return self.edges_of(fit_recording(self.recording, options, self.selection))

    def edges_of(self, network: Network) -> np.ndarray:
        pairs = [(parent, each.target) for each in network.families for parent in each.parents]
        return np.searchsorted(self.selection.positions, pairs).reshape(-1, 2)

    def supported_edges(
        self, spans: Sequence[Span], options: Options | None = None
    ) -> list[np.ndarray]:
        """The edges that each part supports, from its sums where those are the whole model."""
        options = replace(options or self.options, k="auto", in_degree=None, connected=False)
        if not self.is_linear:
            return [*map(self.edges_of, self.fits(spans, options))]
        plan = Stepwise.of(self.every_pair, self.selection.choices, options.alpha)
        tasks = [(spans[run], 3 * work) for run, work in batches(plan.sums, spans)]
        self.runner.progress.stage("Choosing edges", sum(work for _, work in tasks))
        return [each for _, some in self.runner.map(stepwise_parents, plan, tasks) for each in some]

    def fits(self, spans: Sequence[Span], options: Options | None = None) -> list[Network]:
        """The network of each part, as `fit` finds it. One with too few rows has no edges."""
        sums, empty = self.every_pair, self.network([], ("bits",), "empty")
        options = replace(options or self.options, workers=1, client=None, progress=False)
        # The pilot and the scorer belong to the whole recording, and need not travel.
        selection = replace(self.selection, same_step=None, scorer=None)  # type: ignore[arg-type]
        tasks = [
            (span, FIT_WORK * self.pairs + sums.work(span))
            for span in spans
            if sums.rows(span) >= self.min_rows
        ]
        self.runner.progress.stage("Fitting parts", sum(work for _, work in tasks))
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            found = dict(self.runner.map(_fit, (self.recording, selection, options, sums), tasks))
        return [found.get(span, empty) for span in spans]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.selection.settings | {"k": self.options.k, "alpha": float(self.options.alpha)}

    def network(
        self, families: Sequence[Family], columns: Sequence[str], structure: str
    ) -> Network:
        """A graph whose edges were tested one by one. Nothing bounds other graphs."""
        edges = sum(len(each.parents) for each in families)
        information = float(sum(each.information for each in families))
        return Network(
            self.recording.names,
            (Budget(edges, information, Certificate(False, math.inf, 0), tuple(families)),),
            self.settings | {"structure": structure},
            self.selection.notes,
            edge_columns=tuple(columns),
            specification=self._specification,
        )

    @cached_property
    def _specification(self) -> dict[str, Any]:
        return json_value(self.selection.specification.as_json())

    def families(
        self, sums: Sums, kept: np.ndarray, bits: np.ndarray, columns: Mapping[str, np.ndarray]
    ) -> list[Family]:
        """Some edges, with their columns. `bits` has what each target's parents tell together."""
        targets, positions = sums.edges[0][kept], self.selection.positions
        parents = tuple(positions[sums.sources[sums.edges][kept]].tolist())
        values = {name: tuple(each[kept].tolist()) for name, each in columns.items()}
        starts = np.flatnonzero(np.diff(targets, prepend=-1))
        stops, targets = [*starts[1:].tolist(), len(targets)], targets[starts]
        return [
            Family(target, parents[own], information, {name: values[name][own] for name in values})
            for target, information, own in zip(
                positions[targets].tolist(),
                bits[targets].tolist(),
                map(slice, starts.tolist(), stops),
                strict=True,
            )
        ]

    def ends(self, sums: Sums) -> dict[str, np.ndarray]:
        """The recording's positions of each edge's nodes."""
        positions = self.selection.positions
        return {"source": positions[sums.sources[sums.edges]], "target": positions[sums.edges[0]]}

    def timed(self, network: Network) -> Network:
        return with_delays(network, self.selection, self.recording)


def marked(sums: Sums, edges: np.ndarray) -> np.ndarray:
    """Which of the regressions' edges are among some others."""
    present = np.zeros((len(sums.sources),) * 2, bool)
    present[edges[:, 0], edges[:, 1]] = True
    return present[sums.sources[sums.edges], sums.edges[0]]


def pass_on_warnings(networks: Sequence[Network], noun: str) -> None:
    """One warning for those of all parts, which keep their own."""
    if warned := [each for each in networks if each.warnings]:
        warn(f"In {counted(len(warned), noun)} of {len(networks):,}: {warned[0].warnings[0]}")


def _fit(shared: tuple[Recording, Selection, Options, Sums], span: Span) -> Network:
    recording, selection, options, sums = shared

    def fit() -> Network:
        design, model = sums.part(span), selection.specification
        with Runner(1) as runner:
            scorer = model.estimator.scorer(design, model.correction, runner)
        return fit_recording(recording, options, replace(selection, design=design, scorer=scorer))

    # In a context of its own, a part has the same warnings on any thread or machine.
    return Context().run(fit)
