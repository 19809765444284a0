"""History windows: the rows that can be predicted, and how far back each predictor looks."""

from dataclasses import dataclass, field

import numpy as np

from sparsedig.errors import InputError
from sparsedig.recording.recording import Recording

MIN_ROWS = 2


@dataclass(frozen=True, eq=False)
class Design:
    """The same rows for every target and parent set, so that their values can be compared.

    Attributes:
        rows: The rows with a whole window behind them: one trial, no gap, nothing missing.
        lag: Sources enter with lags 1 to `lag`.
        own_lags: The length of each target's own history.
        covariates: Nodes whose past, to `lag`, every target is conditioned on.
        separate_lags: Make each lag of a node a source of its own, numbered
            `(lag - 1) * nodes + node`. Delays are found this way.
        strata: For some targets, a label for each row of the recording to condition on as well.
        fitted_terms: How many numbers were fitted to each series to take out its baseline,
        slow_terms: and how many of those were levels and trends.
    """

    recording: Recording
    rows: np.ndarray
    lag: int
    own_lags: np.ndarray
    covariates: tuple[int, ...] = ()
    separate_lags: bool = False
    strata: dict[int, np.ndarray] = field(default_factory=dict)
    fitted_terms: int = 0
    slow_terms: int = 0

    @property
    def nodes(self) -> int:
        return len(self.own_lags)

    @property
    def depth(self) -> int:
        """How far back the window reaches."""
        return max(self.lag, int(self.own_lags.max()))

    @property
    def sources(self) -> int:
        return self.nodes * self.lag if self.separate_lags else self.nodes

    def identity(self) -> list[object]:
        """What tells apart the designs of one recording. Checkpoints depend on the order."""
        return [self.rows, self.lag, self.own_lags, self.covariates, self.separate_lags]

    def source_terms(self, source: int) -> list[tuple[int, int]]:
        """The `(node, lag)` samples that stand for a source."""
        if self.separate_lags:
            return [(source % self.nodes, source // self.nodes + 1)]
        return [(source, lag) for lag in range(1, self.lag + 1)]

    def given_terms(self, target: int) -> list[tuple[int, int]]:
        """The `(node, lag)` samples that a target is always conditioned on."""
        own = [(target, lag) for lag in range(1, self.own_lags[target] + 1)]
        return own + [(node, lag) for node in self.covariates for lag in range(1, self.lag + 1)]

    def rows_before(self, lag: int) -> slice | np.ndarray:
        """The rows `lag` steps before each window's present: a slice, if none is left out."""
        rows = self.rows
        if rows[-1] - rows[0] == len(rows) - 1:
            return slice(rows[0] - lag, rows[-1] + 1 - lag)
        return rows - lag

    def samples(self, terms: list[tuple[int, int]]) -> np.ndarray:
        """The values of `(node, lag)` terms, as `(rows, terms)`. Lag 0 is the present."""
        nodes, lags = np.array(terms, np.int64).reshape(-1, 2).T
        return self.recording.values[self.rows[:, None] - lags, nodes]


def unbroken_history(recording: Recording) -> np.ndarray:
    """For each row, how many whole rows lead up to it; −1 where it has a missing value itself."""
    ages = recording.ages()
    if recording.values.dtype.kind != "f":
        return ages
    rows = np.arange(len(ages))
    missing = np.isnan(recording.values).any(axis=1)
    return np.minimum(ages, rows - np.maximum.accumulate(np.where(missing, rows, -1)) - 1)


def whole_rows(history: np.ndarray, depth: int) -> np.ndarray:
    """The rows whose unbroken history is at least `depth` long."""
    rows = np.flatnonzero(history >= depth)
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"Too few rows: {len(rows)} of {len(history)} have the {depth} earlier rows that the "
            "lag needs, in one trial with nothing missing. Use a shorter lag or more data."
        )
    return rows
