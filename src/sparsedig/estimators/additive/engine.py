"""The additive scorer: it lays out the columns, and hands parent sets to the kernel."""

import math
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from sparsedig.design.design import Parents, Term
from sparsedig.design.least_squares import reciprocal
from sparsedig.estimators.additive.newton import Problem, fit_sets
from sparsedig.estimators.additive.testing import AdditiveFits, AdditiveTests
from sparsedig.estimators.counting.engine import CountingScorer
from sparsedig.estimators.covariance.engine import noise_information
from sparsedig.estimators.encoding import MAX_CATEGORIES
from sparsedig.estimators.scorer import TIE, Branch, Outcome, Scorer

MAX_BOUND_COLUMNS, KEPT_TARGET_BYTES = 64, 1 << 28


class AdditiveScorer(Scorer):
    """The likelihood ratio of a regression on the parents' terms, in bits per row.

    Args:
        tables: Of the same design. Its labels tell which rows agree.
    """

    stored_as = "AdditiveScorer"
    hides_parents = False

    def __init__(self, tables: CountingScorer) -> None:
        self.tables, self.design, self.rows = tables, tables.design, tables.rows
        blocks = [self._terms(self.design.source_terms(each)) for each in range(len(tables.widths))]
        super().__init__(np.array([len(each) for each in blocks]))
        self.columns = np.zeros((len(blocks), self.widths.max(), self.rows), np.float32)
        for source, block in enumerate(blocks):
            self.columns[source, : len(block)] = block
        self.capacity = self.rows // (2 * int(self.widths.max()))
        self._symbols = tables.sources.symbols.astype(np.uint32)
        self._targets: dict[int, tuple[Problem, float]] = {}
        self._penalties: dict[int, np.ndarray] = {}

    def identity(self) -> str:
        return self._identity(self.design.identity())

    @cached_property
    def tests(self) -> AdditiveTests:
        return AdditiveTests(self)

    @cached_property
    def fits(self) -> AdditiveFits:
        return AdditiveFits(self)

    def _terms(self, terms: list[Term]) -> np.ndarray:
        """Standardised columns, as rows: a number as it is, and a category as indicators."""
        design, blocks = self.design, [np.empty((0, self.rows))]
        for node, lag in terms:
            if node in design.recording.categories:
                blocks.append(_indicators(self.tables.column(node, lag), self._states(node)))
            else:
                blocks.append(design.recording.values[design.rows_before(lag), node][None])
        columns = np.concatenate(blocks)
        columns -= columns.mean(axis=1, keepdims=True)
        return columns * reciprocal(columns.std(axis=1, keepdims=True))

    def _states(self, node: int) -> int:
        return min(self.tables.alphabets.item(node), MAX_CATEGORIES)

    def responses(self, target: int) -> int:
        """How many coefficients a column has."""
        return max(self._states(target) - 1, 1) if target in self.design.recording.categories else 1

    def problem(self, target: int) -> tuple[Problem, float]:
        """What the kernel needs of a target, and its log-likelihood without parents."""
        if target in self._targets:
            return self._targets[target]
        design, side, places = self.design, self.tables.target(target), np.arange(self.rows)
        if (missing := design.missing) is not None:
            lost = missing[design.rows, target] | missing[design.rows - 1, target]
            places = places if lost.all() else places[~lost]
        given = self._terms(design.given_terms(target))
        if target in design.strata:
            strata = np.unique(design.strata[target][design.rows], return_inverse=True)[1]
            given = np.vstack([given, _indicators(strata, strata.max() + 1)])
        present, statistics = self._outcomes(target, places)
        keys = side.history[places] * (present.max() + 1) + present
        start = np.zeros(max(len(statistics) - 1, 1) + len(given) * statistics.shape[1])
        start[0] = math.log1p(present.mean()) * (len(statistics) == 1)
        problem = Problem(
            places,
            present,
            statistics,
            np.ascontiguousarray(given[:, places]),
            np.unique(keys, return_inverse=True)[1],
            self.columns,
            self.widths,
            self._symbols,
            self.tables.sources.states,
            start,
        )
        found = problem, fit_sets(problem, np.empty((1, 0), np.int64), start[None]).item()
        if len(self._targets) * self.rows * 8 * (3 + len(given)) < KEPT_TARGET_BYTES:
            self._targets[target] = found
        return found

    def _outcomes(self, target: int, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The present and the statistics of a `Problem`."""
        if target in self.design.recording.categories:
            states = max(self._states(target), 2)
            present = np.minimum(self.tables.column(target, 0)[places], np.int64(states - 1))
            return present, np.eye(states)[:, 1:].copy()
        values = self.design.recording.values[self.design.rows[places], target].astype(np.int64)
        distinct, present = np.unique(values, return_inverse=True)
        if len(distinct) > MAX_CATEGORIES:
            return values - min(distinct[0], 0), np.ones((1, 1))
        if len(distinct) <= 2:
            return present, np.array([[0.0], [1.0]])
        return present, ((distinct - distinct[0]) / values.std())[:, None]

    def _raw(self, target: int, sets: np.ndarray) -> np.ndarray:
        problem, base = self.problem(target)
        return (fit_sets(problem, sets, np.empty((0, 0))) - base) / (self.rows * math.log(2))

    def _values(self, target: int, chosen: Parents, further: np.ndarray) -> np.ndarray:
        sets = np.hstack([np.tile(np.array(chosen, np.int64), (len(further), 1)), further])
        return self._raw(target, sets) - self.penalty(target, self.widths[sets].sum(axis=1))

    def raw(self, target: int, parents: Parents) -> float:
        return self._raw(target, np.array([parents], np.int64)).item()

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        return self._values(target, chosen, candidates[:, None])

    def best(self, branch: Branch) -> Outcome:
        sets = islice(combinations(branch.candidates.tolist(), branch.slots), int(branch.sets))
        further = np.fromiter(chain.from_iterable(sets), np.int64).reshape(-1, branch.slots)
        values = self._values(branch.target, branch.chosen, further)
        place = int(np.argmax(values >= values.max() - TIE))
        return Outcome(
            values.item(place), tuple(sorted((*branch.chosen, *further[place].tolist())))
        )

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        # No subset beats the full set.
        everything = (*chosen, *candidates.tolist())
        if self.width(everything) * self.responses(target) > MAX_BOUND_COLUMNS:
            return np.full(depth, np.inf)
        return np.full(depth, self.raw(target, everything) + 1e-9)

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return width * self.responses(target)

    def penalties(self, target: int) -> np.ndarray:
        if not self.tables.correction:
            return super().penalties(target)
        if target not in self._penalties:
            problem, widest = self.problem(target)[0], int(self.widths.sum())
            rows, responses = len(problem.places), self.responses(target)
            noise = noise_information(rows - len(problem.given) - 1, responses, widest)
            self._penalties[target] = noise * rows / self.rows
        return self._penalties[target]

    def cost(self, branch: Branch) -> float:
        size, states = len(branch.chosen) + branch.slots, self.tables.alphabets.item(branch.target)
        given = self.design.own_lags.item(branch.target) + len(self.design.covariates)
        cells = min(states * self._mean_states ** min(size + given, 64), self.rows)
        unknowns = (size * self.columns.shape[1] + given) * self.responses(branch.target) + 1
        passes = states if 2 < states <= MAX_CATEGORIES else 1
        each = 3 * self.rows + 5 * cells * passes * (30 + (unknowns + passes) ** 2 / 2)
        return 4e4 + branch.sets * each

    @cached_property
    def _mean_states(self) -> float:
        return float(self.tables.sources.states.mean())


def _indicators(labels: np.ndarray, count: int) -> np.ndarray:
    """A row for each label but the first. The last stands for all larger ones too."""
    return np.minimum(labels, np.int64(count - 1)) == np.arange(1, max(count, 2))[:, None]
