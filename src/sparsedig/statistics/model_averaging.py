"""Bayesian model averaging over one target's parent sets.

With few rows many sets are about as likely, and their average is steadier than any one of them.
With many rows one set wins, and a source is judged given the target's other parents. Only the sets
near the best are visited, as in Madigan and Raftery's Occam's window. They are weighed by Bayes
factors that are made from likelihood ratios (Johnson, 2008), so any estimator will do.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer, without
from sparsedig.estimators.tails import with_one_degree
from sparsedig.execution import Grace
from sparsedig.search import Choices

G = 8.0  # of Zellner's g-prior: how much a typical edge adds to its chi-square
SHRINKAGE, OCCAM_FACTOR = G / (1 + G), math.log1p(G) / 2
# In log odds below the best set: the sets that are visited, and those that have no say at all.
WINDOW, NEGLIGIBLE = 2.0, 25.0
EXPECTED_PARENTS, OFFERED = 2, 4


class Context(NamedTuple):
    """A source, a set of parents that has it, and what it adds to the rest of those."""

    source: int
    parents: Parents
    statistic: float


class LikelySets(NamedTuple):
    """Some parent sets of one target. Every statistic is a chi-square of one degree of freedom.

    Attributes:
        totals: Of each set, from an arbitrary origin.
        additions: `(sets, nodes)`, what a node would add to a set, or NaN.
    """

    sets: list[Parents]
    totals: np.ndarray
    additions: np.ndarray

    def averaged(self, prior: np.ndarray, inflation: float) -> tuple[np.ndarray, np.ndarray]:
        """Each node's statistic over the sets that lack it, and the set that has most say in it.

        `prior` has each node's log odds. The statistic is the one with the average Bayes factor.
        """
        if len(self.sets) == 1:
            return self.additions[0], np.zeros(len(prior), np.int64)
        slope, lacking = SHRINKAGE / 2 / inflation, np.isnan(self.additions)
        costs = [sum(prior.item(parent) - OCCAM_FACTOR for parent in each) for each in self.sets]
        alone = np.where(lacking, -1e300, (slope * self.totals + costs)[:, None])
        joined = alone + slope * np.where(lacking, 0.0, self.additions)
        statistics = np.maximum(_log_sum(joined) - _log_sum(alone), 0.0) / slope
        return np.where(lacking.all(axis=0), np.nan, statistics), joined.argmax(axis=0)

    def context(self, source: int, row: int) -> Context:
        return Context(
            source, tuple(sorted((*self.sets[row], source))), self.additions.item(row, source)
        )


def log_weight(scorer: Scorer, choices: Choices, parents: Parents) -> float:
    """The log odds of a set against no parents, which can be compared between two estimators."""
    degrees = scorer.degrees(choices.target, np.array([scorer.width(parents)]))
    excess = 2 * math.log(2) * scorer.rows_of(choices.target)
    squares = excess * scorer.information(choices.target, parents)
    squares += degrees * bool(scorer.penalties(choices.target)[-1])  # put back what was taken off
    # With many parameters to a parent, the same effect is spread thinly over them.
    g = np.maximum(squares / np.maximum(degrees, 1) - 1, 0)
    return (g / (1 + g) * squares - degrees * np.log1p(g)).item() / 2 - len(parents) * _rarity(
        choices
    )


def worth_keeping(scorer: Scorer, choices: Choices, parents: Parents) -> Parents:
    """Without the parents that only fill a budget. Each would cost a walk several passes."""
    scorer, free = scorer.of_target(choices.target), set(parents).difference(choices.required)
    whole = log_weight(scorer, choices, parents)
    return tuple(
        each
        for each in parents
        if each not in free or log_weight(scorer, choices, without(parents, each)) < whole
    )


def _rarity(choices: Choices) -> float:
    return math.log(max(len(choices.candidates) / EXPECTED_PARENTS, 2))


def _log_sum(logs: np.ndarray) -> np.ndarray:
    top = logs.max(axis=0)
    return top + np.log(np.exp(np.maximum(logs - top, -50.0)).sum(axis=0))


def likely_sets(scorer: Scorer, task: tuple[Choices, Parents, int, int, Grace]) -> LikelySets:
    """Visit up to some number of sets, from a start, among some number of nodes."""
    choices, start, most, nodes, grace = task
    walk = _Walk(scorer.of_target(choices.target), choices, nodes, start)
    while len(walk.visited) < most and (parents := walk.next()) is not None:
        walk.visit(parents)
        if grace.is_over():
            break
    rows = dict(walk.visited)
    for parent in set(walk.best).difference(choices.required):
        if (smaller := without(walk.best, parent)) not in rows:  # the work ran out
            rows[smaller] = np.full(nodes, np.nan, np.float32)
            rows[smaller][parent] = walk.totals[walk.best] - walk.totals[smaller]
    totals = np.array([walk.totals[each] for each in rows])
    return LikelySets(list(rows), totals, np.array(list(rows.values())))


class _Walk:
    """A best-first search that adds or drops one parent at a time."""

    def __init__(self, scorer: Scorer, choices: Choices, nodes: int, start: Parents) -> None:
        self.scorer, self.choices, self.nodes = scorer, choices, nodes
        target = choices.target
        self.scale = 2 * math.log(2) * scorer.rows_of(target)
        self.is_corrected = bool(scorer.penalties(target)[-1])
        self.price = OCCAM_FACTOR + _rarity(choices)
        self.costs = np.zeros(nodes)  # a window that was picked from many had a small prior
        sources = tuple(choices.candidates.tolist())
        self.costs[choices.candidates] = 2 * scorer.tests.search_costs(target, sources)
        self.visited: dict[Parents, np.ndarray] = {}
        self.totals: dict[Parents, float] = {}
        self.values: dict[Parents, float] = {}
        self.waiting: list[tuple[float, Parents]] = []
        self.best, self.top = start, -math.inf
        self._offer(start, scorer.information(target, start), 0.0)

    def _offer(self, parents: Parents, value: float, total: float) -> None:
        if parents not in self.totals:
            self.values[parents], self.totals[parents] = value, total
            heapq.heappush(self.waiting, (-self._weight(parents), parents))

    def _weight(self, parents: Parents) -> float:
        return SHRINKAGE * self.totals[parents] / 2 - self.price * len(parents)

    def _statistics(self, gains: np.ndarray, degrees: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        squares = self.scale * gains + self.is_corrected * degrees
        return np.maximum(with_one_degree(squares, degrees) - self.costs[nodes], 0.0)

    def visit(self, parents: Parents) -> None:
        scorer, target, row = self.scorer, self.choices.target, np.full(self.nodes, np.nan, "f4")
        value, total, width = self.values[parents], self.totals[parents], scorer.width(parents)
        self.visited[parents], degrees = row, scorer.degrees(target, np.array(width))
        if (weight := self._weight(parents)) > self.top:
            self.best, self.top = parents, weight
        if len(others := self.choices.beside(parents)) and len(parents) < scorer.capacity:
            values = scorer.extensions(target, parents, others)
            added = scorer.degrees(target, width + scorer.widths[others]) - degrees
            row[others] = statistics = self._statistics(values - value, added, others)
            few = np.flatnonzero(statistics * SHRINKAGE / 2 > self.price - WINDOW)
            for place in few[np.argsort(-statistics[few], kind="stable")[:OFFERED]].tolist():
                larger = tuple(sorted((*parents, others.item(place))))
                self._offer(larger, values.item(place), total + statistics.item(place))
        free = [
            each
            for each in parents
            if each not in self.choices.required and without(parents, each) not in self.totals
        ]
        if free and (weight > self.top - NEGLIGIBLE):
            smaller, nodes = [without(parents, each) for each in free], np.array(free)
            values = scorer.removals(target, parents, tuple(free))
            dropped = degrees - scorer.degrees(target, width - scorer.widths[nodes])
            losses = self._statistics(value - values, dropped, nodes)
            for each, left, loss in zip(smaller, values.tolist(), losses.tolist(), strict=True):
                self._offer(each, left, total - loss)

    def next(self) -> Parents | None:
        """The likeliest set within the window, or else one that lacks some parent of the best."""
        while self.waiting and self.waiting[0][1] in self.visited:
            heapq.heappop(self.waiting)
        if self.waiting and -self.waiting[0][0] > self.top - WINDOW:
            return self.waiting[0][1]
        smaller = (without(self.best, each) for each in self.best)
        for parents in smaller:
            if parents in self.totals and parents not in self.visited:
                return parents
        rivals = [
            each
            for each in sorted(self.totals, key=self._weight, reverse=True)
            if self._weight(each) > self.top - NEGLIGIBLE
        ]
        for parent in self.best:
            rival = next((each for each in rivals if parent not in each), self.best)
            if rival not in self.visited:
                return rival
        return None
