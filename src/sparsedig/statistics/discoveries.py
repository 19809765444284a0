"""The edges that a fit chooses by itself: the likely ones, and those that pass the tests."""

import math
from contextlib import suppress
from operator import sub
from typing import Any

import numpy as np
from scipy.special import expit

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer
from sparsedig.estimators.tests import Evidence
from sparsedig.execution import Grace, Stopped
from sparsedig.search import Choices, Search
from sparsedig.statistics.edge_odds import Odds
from sparsedig.statistics.multiple_testing import Adjustment, searched_pairs
from sparsedig.statistics.timed_tests import Tested, TimedTests, evidence_in_time


def with_likely(scorer: Scorer, choices: Choices, parents: Parents, odds: np.ndarray) -> Parents:
    """Add the sources that are more likely than not, the likeliest first, while there is room."""
    column = odds[:, choices.target]
    likely = [each for each in np.flatnonzero(column > 0).tolist() if each not in parents]
    room = min(len(choices.required) + choices.most, scorer.capacity) - len(parents)
    return tuple(sorted([*parents, *sorted(likely, key=column.item)[::-1][: max(int(room), 0)]]))


class EdgeTests:
    """The false-discovery procedure for one fit, which knows the odds of every pair."""

    def __init__(self, choices: list[Choices], odds: Odds, alpha: float) -> None:
        self.choices, self.alpha, (self.odds, self._weights) = choices, alpha, odds
        self._pairs = searched_pairs(choices)
        # One more is counted, so that the tests still mean something where every pair is an edge.
        self._absent = (
            self._pairs + 1 - expit(self.odds[(self.odds > -10) & (self.odds < math.inf)]).sum()
        )

    def _weighted(self, target: int, parents: Parents, evidence: Evidence) -> Evidence:
        """With each p-value divided by its pair's weight."""
        weights = [self._weights.get((parent, target), 0.0) for parent in parents]
        log_p, plain = (list(map(sub, each, weights)) for each in (evidence.log_p, evidence.plain))
        return Evidence(log_p, evidence.columns, plain)

    def columns(
        self, adjustment: Adjustment, target: int, parents: Parents, evidence: Evidence
    ) -> dict[str, Any]:
        odds = self.odds[list(parents), target].tolist()
        return adjustment.columns(self._weighted(target, parents, evidence), odds)

    def adjustment(self, graph: list[Parents], tested: Tested) -> Adjustment:
        """For the edges of a graph that the search chose, as far as they were tested."""
        log_p = [
            value
            for each, parents in zip(self.choices, graph, strict=True)
            if (evidence := tested.get((each.target, parents))) is not None
            for parent, value in zip(
                parents, self._weighted(each.target, parents, evidence).plain, strict=True
            )
            if parent not in each.required
        ]
        return Adjustment(self._pairs, log_p, self.alpha, self._absent)

    def discoveries(
        self, scorer: Scorer, starts: list[Parents], search: Search
    ) -> tuple[list[Parents], Tested]:
        """Drop the edges that fail the adjustment, which then gets stricter, until none does."""
        graph = [
            with_likely(scorer, *each, self.odds) for each in zip(self.choices, starts, strict=True)
        ]
        grace, families = Grace(search.runner.deadline), list(enumerate(graph))
        tested = evidence_in_time(scorer, self.choices, families, grace, search.runner)
        tests = [TimedTests(scorer, each, grace) for each in self.choices]
        while True:
            adjustment, before = self.adjustment(graph, tested), list(graph)
            for target, parents in enumerate(before):
                # A target that there is no time to test keeps only the parents that it must have.
                graph[target] = self.choices[target].required
                with suppress(Stopped):
                    graph[target] = self._passing(tests[target], parents, adjustment, tested)
                    continue
                search.stopped = True
            if graph == before:
                return graph, tested

    def _passing(
        self, tests: TimedTests, parents: Parents, adjustment: Adjustment, tested: Tested
    ) -> Parents:
        target = tests.choices.target

        def adjusted(parents: Parents) -> Evidence:
            if (target, parents) not in tested:
                tested[target, parents] = tests.final(parents)
            evidence = self._weighted(target, parents, tested[target, parents])
            odds = self.odds[list(parents), target].tolist()
            return Evidence(adjustment.log_p_values(evidence, odds), {})

        return tests.eliminate(parents, adjusted, math.log(self.alpha))
