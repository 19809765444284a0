"""Tests of parent sets that end soon after a time limit or Ctrl-C."""

from collections import defaultdict
from contextlib import suppress

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer
from sparsedig.estimators.tests import Evidence
from sparsedig.execution import Grace, Runner, Stopped
from sparsedig.search import Choices
from sparsedig.statistics.family_tests import FamilyTests

Tested = dict[tuple[int, Parents], Evidence]


class TimedTests(FamilyTests):
    """Raises `Stopped` once the grace is over, even in the middle of a backward elimination."""

    def __init__(self, scorer: Scorer, choices: Choices, grace: Grace) -> None:
        super().__init__(scorer, choices)
        self._grace = grace

    def single(self, parents: Parents) -> Evidence:
        if self._grace.is_over():
            raise Stopped
        return super().single(parents)


def evidence_in_time(
    scorer: Scorer,
    choices: list[Choices],
    families: list[tuple[int, Parents]],
    grace: Grace,
    runner: Runner,
) -> Tested:
    """The final evidence of as many `(target, parents)` as the grace allows."""
    wanted: dict[int, list[Parents]] = defaultdict(list)
    for target, parents in families:
        wanted[target].append(parents)
    tasks = [
        ((choices[target], sets, grace), scorer.tests.work * sum(map(len, sets)))
        for target, sets in wanted.items()
    ]
    tested: Tested = {}
    if not tasks or grace.is_over():
        return tested
    runner.progress.stage("Testing edges", sum(cost for _, cost in tasks))
    for _, found in runner.map(_of_target, scorer, tasks):
        tested |= found
        if grace.is_over():
            break
    return tested


def _of_target(scorer: Scorer, task: tuple[Choices, list[Parents], Grace]) -> Tested:
    choices, sets, grace = task
    tests, tested = TimedTests(scorer, choices, grace), {}
    with suppress(Stopped):
        for parents in sets:
            tested[choices.target, parents] = tests.final(parents)
    return tested
