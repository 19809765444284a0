"""The plug-in estimator, for series with a finite set of states."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparsedig.design.design import Design
from sparsedig.errors import InputError
from sparsedig.estimators.base import Estimator, check_whole
from sparsedig.estimators.encoding import frequency_ranks
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.keywords import option
from sparsedig.recording import Recording
from sparsedig.recording.transforms import bin_values

if TYPE_CHECKING:
    from sparsedig.estimators.counting.engine import CountingScorer

MAX_STATES = 65_536
SCREENED_STATES = 2
MAX_PATTERN = 8  # 40,320 orders
BLOCK, TILE = 64, 512  # columns and rows turned over at a time, which stay in the cache


@dataclass(frozen=True)
class Discrete(Estimator):
    """Counts how often each combination of states occurs.

    Args:
        bins: Cut each numeric series into this many bins first.
        binning: `"quantile"` or `"width"`.
        ordinal: Instead, replace each value by the order of the last this many values.
        additive: The names, as text, of targets that get the model of `Additive` instead.
    """

    name = "discrete"
    takes_states = True
    bins: int | None = None
    binning: str = "quantile"
    ordinal: int | None = None
    additive: Collection[str] = field(default=(), repr=False)  # so checkpoints go by `settings`

    def __post_init__(self) -> None:
        if self.bins is not None and self.ordinal is not None:
            raise InputError("Give bins or ordinal, not both: each turns numbers into states.")
        if self.ordinal is not None and self.additive:
            raise InputError("Give ordinal or additive, not both: orders are not quantities.")
        if self.ordinal is not None:
            check_whole("ordinal", self.ordinal, 2, MAX_PATTERN)
        if self.bins is not None:
            check_whole("bins", self.bins, 2, MAX_STATES)
        if self.binning not in ("quantile", "width"):
            raise InputError(f"binning must be 'quantile' or 'width', not {self.binning!r}.")

    def encoded(self, recording: Recording) -> Recording:
        if self.bins is None:
            return recording
        codes = bin_values(recording.values, self.bins, self.binning)
        codes[:, list(recording.categories)] = recording.values[:, list(recording.categories)]
        return replace(recording, values=codes)

    def canonical(self, recording: Recording, node: int, part: slice) -> np.ndarray:
        if self.ordinal:
            return super().canonical(recording, node, part)
        return pd.factorize(recording.values[part, node])[0]

    def design(self, recording: Recording) -> Design:
        return replace(super().design(recording), reach=self.ordinal - 1 if self.ordinal else 0)

    def screened_features(self, design: Design) -> tuple[np.ndarray, int]:
        """The states as numbers, and indicators of the commonest beside those."""
        values = design.recording.values
        if self.ordinal or np.nanmax(values) - np.nanmin(values).astype(float) <= 1:
            return values[:, None], 1
        ranks = np.column_stack([frequency_ranks(column.astype(float)) for column in values.T])
        marked = np.arange(np.clip(ranks.max() - 1, 0, SCREENED_STATES))[:, None]
        indicators = (ranks[:, None] == marked) & (marked < ranks.max(axis=0) - 1)
        return np.concatenate([values[:, None], indicators], axis=1), 1 + len(marked)

    def pilot(self) -> Estimator:
        return replace(self, additive=()) if self.additive else self

    def scorer(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        names = design.recording.names if self.additive else ()
        if not (chosen := {node for node, name in enumerate(names) if str(name) in self.additive}):
            return super().scorer(design, correction, runner)
        from sparsedig.estimators.additive.choice import ChoiceScorer

        both = (each.scorer(design, correction, runner) for each in (self.pilot(), Additive()))
        return ChoiceScorer(next(both), next(both), chosen, design)

    def engine(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        return self._tables(design, correction, runner)

    def _tables(self, design: Design, correction: bool, runner: Runner) -> "CountingScorer":
        from sparsedig.estimators.counting.engine import CountingScorer

        return CountingScorer(design, self.codes(design.recording, runner), correction)

    def settings(self) -> dict[str, object]:
        found = super().settings() | ({"additive": list(self.additive)} if self.additive else {})
        if self.bins:
            return found | {"bins": int(self.bins), "binning": self.binning}
        return found | ({"ordinal": int(self.ordinal)} if self.ordinal else {})

    def codes(self, recording: Recording, runner: Runner) -> np.ndarray:
        """Each node's states as `(nodes, rows)`, numbered from 0 with the most common first."""
        rows, nodes = recording.values.shape

        def encode(first: int) -> list[np.ndarray]:
            columns = recording.values[:, first : first + BLOCK]
            block = np.empty(columns.T.shape, columns.dtype)
            for start in range(0, rows, TILE):
                block[:, start : start + TILE] = columns[start : start + TILE].copy().T
            return [self._encode(recording, node, each) for node, each in enumerate(block, first)]

        blocks = runner.each(encode, list(range(0, nodes, BLOCK)), 2.0 * rows * min(nodes, BLOCK))
        return np.stack([codes for block in blocks for codes in block])

    def _encode(self, recording: Recording, node: int, values: np.ndarray) -> np.ndarray:
        from sparsedig.estimators.counting.engine import by_frequency

        if self.ordinal is not None and node not in recording.categories:
            values = ordinal_patterns(values, self.ordinal, recording.ages())
        if values.dtype.kind in "iu" and values.min() >= 0 and (top := int(values.max())) < 256:
            return by_frequency(values.astype(np.uint32), top + 1)[0]
        labels, states = pd.factorize(values)
        name = recording.names[node]
        if (fractions := states[states != np.round(states)]).size:
            raise InputError(
                f"{name!r} holds fractions such as {fractions[0]:g}, and the {self.name} estimator "
                f"needs states. {_how_to_bin()}"
            )
        if len(states) > MAX_STATES:
            raise InputError(
                f"{name!r} has {len(states):,} states, and the limit is {MAX_STATES:,}. "
                + _how_to_bin()
            )
        # No window reads a missing value, so any label will do for it.
        return by_frequency(np.maximum(labels, 0).astype(np.uint32), len(states))[0]


@dataclass(frozen=True)
class Additive(Discrete):
    """Regression for states and counts, in which the effects of a target's parents add up.

    Two states get logistic regression, categories the multinomial logit, and whole numbers the
    adjacent-category logit or, with more than 16 values, Poisson regression. A number enters as a
    source with one coefficient for each lag, so far fewer rows suffice than for `Discrete`. But
    parents that matter only together, as in XOR, are missed.

    Examples
    --------
    >>> import sparsedig as sd
    >>> random = np.random.default_rng(0)
    >>> counts = random.poisson(2.0, (300, 3))
    >>> counts[1:, 2] = random.poisson(np.exp(0.3 * counts[:-1, 0]))
    >>> sd.fit(counts, estimator="additive").parents
    {0: (), 1: (), 2: (0,)}
    """

    name = "additive"
    is_linear = True

    def __post_init__(self) -> None:
        if self.ordinal is not None or self.additive:
            raise InputError("The additive estimator has only the settings bins and binning.")
        super().__post_init__()

    def engine(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        from sparsedig.estimators.additive.engine import AdditiveScorer

        return AdditiveScorer(self._tables(design, correction, runner))


def _how_to_bin() -> str:
    return f"Bin them with its {option('bins')}, or use {option('estimator', 'gaussian')}."


def ordinal_patterns(values: np.ndarray, length: int, ages: np.ndarray) -> np.ndarray:
    """Number the order of each run of `length` values. Of equal values, the earlier is the lower.

    The result is NaN where the run has a missing value, or is longer than the row's age allows.

    >>> ordinal_patterns(np.array([1, 2, 3, 3, 0, -1]), 3, np.arange(6)).tolist()
    [nan, nan, 0.0, 0.0, 4.0, 5.0]
    """
    back = [np.roll(values, lag) for lag in range(length)]
    patterns = np.where(ages >= length - 1, 0.0, np.nan)
    for lag, later in enumerate(back):
        patterns = patterns * (length - lag) + sum(each > later for each in back[lag + 1 :])
        patterns[np.isnan(later)] = np.nan
    return patterns
