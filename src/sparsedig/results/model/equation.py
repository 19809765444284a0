"""One target's fitted equation, and what it predicts."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from sparsedig.results.budget import Family
from sparsedig.results.model.scales import Scale, no_numbers

Term = tuple[int, int]
Reader = Callable[[int, int], np.ndarray]  # the scores of a node, some steps ago
NO_LAG = -1


class Key(NamedTuple):
    """A family in the model's numbering, with the `lag` of each edge."""

    target: int
    parents: tuple[int, ...] = ()
    lags: tuple[int, ...] = ()

    @classmethod
    def of(cls, family: Family, places: Mapping[int, int]) -> "Key":
        lags = family.columns.get("lag") or (NO_LAG,) * len(family.parents)
        return cls(
            places[family.target],
            tuple(places[each] for each in family.parents),
            tuple(NO_LAG if math.isnan(each) else int(each) for each in lags),
        )


class Counts(NamedTuple):
    """`(cells, states of the target)`, with a cell for each combination of some terms' states."""

    terms: tuple[Term, ...]
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Equation:
    """A regression of a standard score, or of the indicator of each state.

    Hidden factors are numbered after the nodes, and enter at lag 0.

    Attributes:
        slopes: `(columns, responses)`.
        errors: The standard errors of a number's slopes,
        overlaps: and the lower triangle of their correlations, which a large file leaves out.
        noise: The standard deviation of a number's residuals.
        gain, later_noise: Past the recording's end a bending trend is unknown. Earlier errors then
            correct the intercept, by exponential smoothing with this gain, which leaves this noise.
        contexts: Numbers for the combinations of all terms' states that recur,
        counts: and how often each state followed them. The regression is their Dirichlet prior,
        prior_rows: which counts as this many rows.
        tables: What each edge does, where no slope shows it.
    """

    key: Key
    terms: tuple[Term, ...] = ()
    curved: bool = False
    products: tuple[tuple[Term, Term], ...] = ()
    intercept: np.ndarray = field(default_factory=no_numbers)
    slopes: np.ndarray = field(default_factory=no_numbers)
    errors: np.ndarray = field(default_factory=no_numbers)
    overlaps: np.ndarray = field(default_factory=no_numbers)
    rows: int = 0
    residual_df: int = 1
    noise: float = math.nan
    gain: float = 0.0
    later_noise: float = math.nan
    contexts: np.ndarray = field(default_factory=no_numbers)
    counts: np.ndarray = field(default_factory=no_numbers)
    prior_rows: float = 0.0
    tables: tuple[Counts, ...] = ()
    checks: Mapping[str, float] = field(default_factory=dict)

    @property
    def depth(self) -> int:
        return max((lag for _, lag in self.terms), default=0)

    def covariance(self) -> np.ndarray | None:
        """Of the slopes."""
        size = len(self.errors)
        if len(self.overlaps) != size * (size - 1) // 2:
            return None
        lower = np.zeros((size, size))
        lower[np.tril_indices(size, -1)] = self.overlaps
        return (lower + lower.T + np.eye(size)) * self.errors * self.errors[:, None]

    def columns(self, scales: Sequence[Scale], read: Reader, rows: int) -> np.ndarray:
        """The regressors, as `(columns, rows)`."""
        found = [
            column
            for node, lag in self.terms
            for column in scales[node].columns(read(node, lag), self.curved)
        ]
        for pair in self.products:
            first, second = (scales[node].linear(read(node, lag)) for node, lag in pair)
            found.append(first * second)
        return np.array(found, float).reshape(len(found), rows)

    def column_terms(self, scales: Sequence[Scale]) -> list[Term]:
        """The term of each column but the products."""
        return [
            (node, lag)
            for node, lag in self.terms
            for _ in scales[node].columns(no_numbers(), self.curved)
        ]

    def predict(self, scales: Sequence[Scale], read: Reader, rows: int) -> np.ndarray:
        """`(rows, 1)` means of a number, or `(rows, states)` probabilities."""
        fitted = self.intercept + self.columns(scales, read, rows).T @ self.slopes
        if not scales[self.key.target].has_states:
            return fitted
        chances = np.maximum(fitted, 1 / (self.rows + 1))
        chances /= chances.sum(axis=1, keepdims=True)
        if not len(self.contexts):
            return chances
        cells = cells_of(self.terms, scales, read, rows)
        places = np.searchsorted(self.contexts, cells).clip(0, len(self.contexts) - 1)
        counts = self.counts[places] * (self.contexts[places] == cells)[:, None]
        counts = counts + self.prior_rows * chances
        return counts / counts.sum(axis=1, keepdims=True)


# The quartiles of a standard score, at which a table cuts a number.
CUTS = np.array([-0.6745, 0.0, 0.6745])


def levels_of(scale: Scale) -> int:
    return len(scale.states) or len(CUTS) + 1


def cells_of(terms: Iterable[Term], scales: Sequence[Scale], read: Reader, rows: int) -> np.ndarray:
    """Number the combinations of some terms' states. NaN where one is missing or unseen."""
    cells = np.zeros(rows)
    for node, lag in terms:
        scores = read(node, lag)
        if not scales[node].has_states:
            scores = np.searchsorted(CUTS, scores) + 0 * scores
        cells = cells * levels_of(scales[node]) + np.where(scores >= 0, scores, np.nan)
    return cells


def in_causal_order(equations: Sequence[Equation]) -> list[Equation]:
    """Each equation after those whose present it reads."""
    by_target = {each.key.target: each for each in equations}
    needs = {
        target: [node for node, lag in each.terms if not lag and node in by_target]
        for target, each in by_target.items()
    }
    return [by_target[target] for target in TopologicalSorter(needs).static_order()]
