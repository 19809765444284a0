"""The columns and rows of every target's model.

    present of the target ~ its own past + nuisance terms + the terms of its parents

with a weight for each row.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsedig.design.delays import Delays
from sparsedig.design.least_squares import whitened
from sparsedig.design.reversal import Reversal
from sparsedig.design.rows import MIN_ROWS, bootstrap_rows, unbroken_history, whole_rows
from sparsedig.errors import counted
from sparsedig.execution.fingerprint import digest
from sparsedig.recording import Recording

Parents = tuple[int, ...]
Term = tuple[int, int]  # a node, and how many steps ago. Lag 0 is the present.
# A long delay may cost the rows that it reaches back from, as long as this share is left.
KEPT_FOR_DELAYS = 0.88
MIN_GROUP = 32  # targets


@dataclass(frozen=True, eq=False)
class Design:
    """The same rows for all of a target's parent sets, so that their values can be compared.

    `nuisance`, `weights`, `missing`, `gains` and each of `strata` and `own_weights` have an entry
    for each row of the recording.

    Attributes:
        recording: The series, with their deterministic terms partialled out and gaps filled.
        rows: The rows with a whole window behind them: one trial, no gap, nothing missing.
        lag: Sources enter with the shared window, lags 1 to `lag`, except as `delays` says.
        own_lags: The length of each target's own history.
        covariates: Nodes that every target is conditioned on, as on a parent.
        delays: The pairs that have windows of their own. An engine numbers each such window as a
            further source, after the nodes.
        separate_lags: Make each lag of a node a source of its own, numbered
            `(lag - 1) * nodes + node`. Delays are found this way.
        reach: How many rows before a window's oldest sample the estimator also reads.
        adjusted: Whether nuisance terms were sought. An edge then also has to recur over time.
        nuisance: Columns that every target is conditioned on, each known before its row.
        weights: For weighted least squares.
        own_weights: For some targets, what `weights` are multiplied by. A 0 leaves the row out,
            for every estimator. `for_target` applies them.
        targets: The only targets that the design is meant for, if not all.
        parents_from: The only nodes that may be parents, where those are few. Targets then come in
            groups of half as many, and an engine need hold no other nodes.
        gains: On an uneven clock, what scales each node's change to a usual step. See `present`.
        missing: The cells that were filled in, which say nothing as a target's present.
        strata: For targets of states, which take no columns: the nuisance terms as labels.
        fitted_terms: How many numbers were fitted to each series for its deterministic terms,
        slow_terms: and how many of those were levels and trends.
    """

    recording: Recording
    rows: np.ndarray
    lag: int
    own_lags: np.ndarray
    covariates: tuple[int, ...] = ()
    separate_lags: bool = False
    reach: int = 0
    adjusted: bool = False
    nuisance: np.ndarray | None = None
    weights: np.ndarray | None = None
    missing: np.ndarray | None = None
    strata: dict[int, np.ndarray] = field(default_factory=dict)
    fitted_terms: int = 0
    slow_terms: int = 0
    delays: Delays = field(default_factory=Delays)
    own_weights: Mapping[int, np.ndarray] = field(default_factory=dict)
    targets: tuple[int, ...] = ()
    parents_from: tuple[int, ...] = ()
    gains: np.ndarray | None = None

    @property
    def nodes(self) -> int:
        return len(self.own_lags)

    @property
    def depth(self) -> int:
        """How far back the shared window and the own histories reach."""
        return max(self.lag, int(self.own_lags.max()))

    @property
    def sources(self) -> int:
        if self.separate_lags:
            return self.nodes * self.lag
        return self.nodes + len(self.delays.sources)

    @property
    def width(self) -> int:
        """The most terms that any source has."""
        return 1 if self.separate_lags else max(self.lag, self.delays.widest)

    @cached_property
    def source_numbers(self) -> np.ndarray:
        """`[target, node]`: the source that stands for a node in a target's model."""
        numbers = np.tile(np.arange(self.nodes), (self.nodes, 1))
        for (source, target), lags in self.delays.windows.items():
            numbers[target, source] = self.nodes + self.delays.sources[source, lags]
        return numbers

    @cached_property
    def source_nodes(self) -> np.ndarray:
        return np.array([self.source_terms(source)[0][0] for source in range(self.sources)])

    @cached_property
    def _own_windows(self) -> list[list[Term]]:
        return [[(node, lag) for lag in lags] for node, lags in self.delays.sources]

    @cached_property
    def far_terms(self) -> list[Term]:
        """The terms beyond `depth` that some source has."""
        terms = {term for window in self._own_windows for term in window}
        return sorted(term for term in terms if term[1] > self.depth)

    @cached_property
    def is_padded(self) -> bool:
        """Whether some term reaches back past the start of some row's trial."""
        return bool(self.far_terms) and self.history[self.rows].min() < self.delays.longest

    @cached_property
    def history(self) -> np.ndarray:
        """For each row of the recording, the longest lag that it allows."""
        return unbroken_history(self.recording) - self.reach

    @cached_property
    def reversal(self) -> Reversal:
        return Reversal(self)

    @property
    def is_divided(self) -> bool:
        """Whether groups of targets have designs of their own."""
        return bool(self.own_weights or (self.parents_from and not self.targets))

    @cached_property
    def groups(self) -> list[tuple[int, ...]]:
        """For each target, all the targets that have its rows and weights."""
        size = max(len(self.parents_from) // 2, MIN_GROUP) if self.parents_from else self.nodes
        keys = [digest(self.own_weights.get(node), node // size) for node in range(self.nodes)]
        members: dict[str, tuple[int, ...]] = {}
        for target, key in enumerate(keys):
            members[key] = (*members.get(key, ()), target)
        return [members[key] for key in keys]

    def weighted(self, own_weights: Mapping[int, np.ndarray]) -> Self:
        """The design with some targets' weights multiplied by these."""
        given = self.own_weights
        both = {node: each * given.get(node, True) for node, each in own_weights.items()}
        return replace(self, own_weights={**given, **both})

    def for_target(self, target: int) -> Self:
        """The design of one target's group, with its `own_weights` in `rows` and `weights`.

        A target that would be left without rows keeps them all. It can have no parents.
        """
        if not self.is_divided:
            return self
        rows, weights, targets = self.rows, self.weights, self.groups[target]
        if (own := self.own_weights.get(target)) is not None:
            rows = kept if len(kept := rows[own[rows] > 0]) >= MIN_ROWS else rows
            if own.dtype != bool:
                weights = own if weights is None else own * weights
        windows = {pair: lags for pair, lags in self.delays.windows.items() if pair[1] in targets}
        delays = replace(self.delays, windows=windows)
        design = replace(
            self, rows=rows, weights=weights, delays=delays, own_weights={}, targets=targets
        )
        vars(design)["history"] = self.history
        return design

    def of_nodes(self, nodes: np.ndarray) -> Self:
        """A group's design with only some nodes, which are numbered anew."""
        places = {node: place for place, node in enumerate(nodes.tolist())}
        windows = {(places[s], places[t]): lags for (s, t), lags in self.delays.windows.items()}
        design = replace(
            self,
            recording=self.recording.select(nodes),
            own_lags=self.own_lags[nodes],
            covariates=tuple(places[node] for node in self.covariates),
            missing=None if self.missing is None else self.missing[:, nodes],
            gains=None if self.gains is None else self.gains[:, nodes],
            delays=replace(self.delays, windows=windows),
            targets=tuple(places[node] for node in self.targets),
            parents_from=(),
        )
        vars(design)["history"] = self.history
        return design

    def with_lags(self, lag: int, own_lags: np.ndarray, delays: Delays | None = None) -> Self:
        """The design with these lags, on all the rows that they allow.

        Short trials keep their opening rows however long the `delays` are. See `earlier`.
        """
        rows, delays = whole_rows(self.history, max(lag, int(own_lags.max()))), delays or Delays()
        if delays.windows:
            whole = rows[self.history[rows] >= delays.longest]
            rows = whole if len(whole) >= KEPT_FOR_DELAYS * len(rows) else rows
        design = replace(self, rows=rows, lag=lag, own_lags=own_lags, delays=delays)
        vars(design)["history"] = self.history
        return design

    def identity(self) -> list[object]:
        """What tells apart the designs of one recording. Checkpoints depend on the order."""
        parts = [self.rows, self.lag, self.own_lags, self.covariates, self.separate_lags]
        parts += [sorted(self.delays.windows.items())] * bool(self.delays.windows)
        return parts + [self.own_weights] * bool(self.own_weights)

    def settings(self) -> dict[str, object]:
        """What to record of the design in a result."""
        return {"rows": len(self.rows)}

    def summary(self) -> str:
        """How much data there is, for a note."""
        rows, trials = len(self.recording.values), len(self.recording.trial_starts)
        return f"{rows:,} rows in {counted(trials, 'trial')}; {len(self.rows):,} rows used"

    def sources_of(self, target: int, nodes: Parents) -> Parents:
        """The sources that stand for some nodes in a target's model."""
        if not self.delays.windows:
            return nodes
        return tuple(self.source_numbers[target, list(nodes)].tolist())

    def source_terms(self, source: int) -> list[Term]:
        """The terms that a source enters with."""
        if self.separate_lags:
            return [(source % self.nodes, source // self.nodes + 1)]
        if source >= self.nodes:
            return self._own_windows[source - self.nodes]
        return [(source, lag) for lag in range(1, self.lag + 1)]

    def parent_terms(self, parents: Parents) -> list[Term]:
        """The terms of some sources. For nodes, see `edge_terms`."""
        return [term for parent in parents for term in self.source_terms(parent)]

    def edge_terms(self, target: int, nodes: Parents) -> list[Term]:
        """The terms that some nodes enter a target's model with."""
        return self.parent_terms(self.sources_of(target, nodes))

    def given_terms(self, target: int) -> list[Term]:
        """The terms that a target is always conditioned on."""
        own = [(target, lag) for lag in range(1, self.own_lags[target] + 1)]
        if self.delays.windows:
            return own + self.edge_terms(target, self.covariates)
        return own + [(node, lag) for node in self.covariates for lag in range(1, self.lag + 1)]

    def earlier(self, rows: np.ndarray, lags: np.ndarray | int) -> np.ndarray:
        """The rows `lags` steps before `rows`, or the first of the trial where it is too young."""
        return rows - (np.minimum(lags, self.history[rows]) if self.is_padded else lags)

    def rows_before(self, lag: int) -> slice | np.ndarray:
        """The rows `lag` steps before each window's present: a slice, if none is left out."""
        rows = self.rows
        if rows[-1] - rows[0] == len(rows) - 1 and not self.is_padded:
            return slice(rows[0] - lag, rows[-1] + 1 - lag)
        return self.earlier(rows, lag)

    def term_values(self, values: np.ndarray, rows: np.ndarray, terms: list[Term]) -> np.ndarray:
        """Some terms of `(time, nodes)` or `(time, features, nodes)`, as `(rows, terms, ...)`."""
        nodes, lags = np.array(terms, np.int64).reshape(-1, 2).T
        if self.is_padded or not values.flags.c_contiguous:
            return values[self.earlier(rows[:, None], lags), ..., nodes]
        # One flat index is several times quicker than two.
        cells = np.arange(math.prod(values.shape[1:])).reshape(values.shape[1:])
        return values.take(
            np.add.outer(rows * cells.size, (cells[..., nodes] - lags * cells.size).T)
        )

    def term_columns(self, features: np.ndarray, rows: np.ndarray, terms: list[Term]) -> np.ndarray:
        """The features of some terms side by side, as `(rows, terms × features)`."""
        return self.term_values(features, rows, terms).reshape(len(rows), -1)

    def samples(self, terms: list[Term]) -> np.ndarray:
        """The values of some terms, as `(rows, terms)`."""
        return self.term_values(self.recording.values, self.rows, terms)

    def present(self, values: np.ndarray, rows: np.ndarray | slice, nodes: Any) -> np.ndarray:
        """What a model explains of `(time, ...)`, the values or features of `nodes`, at some rows.

        On an uneven clock, that is where each would be after a step of the usual length.
        """
        if self.gains is None:
            return values[rows]
        rows = np.arange(len(values))[rows]
        gains = self.gains[:, nodes][rows]
        gains = gains if gains.ndim == values.ndim else gains[:, None]
        return values[rows] * gains + values[rows - 1] * (1 - gains)

    def nuisance_at(self, rows: np.ndarray) -> np.ndarray:
        """The nuisance columns at some rows of the recording, as `(rows, columns)`."""
        return np.empty((len(rows), 0)) if self.nuisance is None else self.nuisance[rows]

    @cached_property
    def root_weights(self) -> np.ndarray:
        """The square roots of the weights of `rows`, which have a mean of 1."""
        if self.weights is None:
            return np.ones(len(self.rows))
        return np.sqrt(self.weights[self.rows] / self.weights[self.rows].mean())

    @cached_property
    def nuisance_basis(self) -> np.ndarray:
        """The weighted constant and then the nuisance columns, as orthonormal rows."""
        constant = self.root_weights[:, None] / len(self.rows) ** 0.5
        if self.nuisance is None:
            return constant.T
        columns = self.nuisance[self.rows] * self.root_weights[:, None]
        return np.vstack([constant.T, whitened(columns - constant @ (constant.T @ columns)).T])

    def partial_out(self, columns: np.ndarray) -> np.ndarray:
        """Weigh `(columns, rows)` in place, and take out the constant and the nuisance columns."""
        if self.weights is None and self.nuisance is None:
            columns -= columns.mean(axis=-1, keepdims=True)
            return columns
        columns *= self.root_weights
        columns -= columns @ self.nuisance_basis.T @ self.nuisance_basis
        return columns

    def resampled(self, random: np.random.Generator) -> Self:
        """A bootstrap resample. Runs of windows come with their history, so none spans a seam."""
        recording = self.recording
        depths = np.minimum(max(self.depth, self.delays.longest), self.history) + self.reach
        rows, starts, used = bootstrap_rows(self.rows, recording.trial_of_rows(), depths, random)
        resample = Recording(
            recording.values[rows], recording.names, starts, categories=recording.categories
        )
        nuisance, weights, missing, gains = (
            each if each is None else each[rows]
            for each in (self.nuisance, self.weights, self.missing, self.gains)
        )
        return replace(
            self,
            recording=resample,
            rows=used,
            nuisance=nuisance,
            weights=weights,
            missing=missing,
            gains=gains,
            own_weights={node: each[rows] for node, each in self.own_weights.items()},
            strata={node: labels[rows] for node, labels in self.strata.items()},
        )
