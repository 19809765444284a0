"""A good parent set for each target, by stepwise selection."""

import math
from contextlib import suppress

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import TIE, Scorer
from sparsedig.execution import Grace, Stopped
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.statistics.multiple_testing import searched_pairs
from sparsedig.statistics.timed_tests import TimedTests
from sparsedig.structures.penalty import L0Penalty


def stepwise_selection(table: ParentTable, search: Search, alpha: float) -> list[Parents]:
    """Each row's parents, of which all but the required pass a test that is a little lenient.

    The start is each row's best set under an L0 penalty, which has parents that tell nothing alone.
    """
    scorer, runner, pairs = table.scorer, search.runner, searched_pairs(table.choices)
    goal = L0Penalty(table, alpha / pairs)
    search.fill(table, goal)
    # This is the level of a false-discovery rate with two edges a target.
    lenient = math.log(min(2 * max(int(np.count_nonzero(table.most)), 1) / pairs, 1) * alpha)
    grace = Grace(runner.deadline)
    tasks = [
        (
            (choices, start, lenient, grace),
            scorer.tests.work * (len(start) + scorer.tests.shortlist),
        )
        for choices, start in zip(table.choices, goal.best_sets(table), strict=True)
    ]
    runner.progress.stage("Testing edges", sum(cost for _, cost in tasks))
    # A target that there is no time to test keeps only the parents that it must have.
    found, settled = [each.required for each in table.choices], 0
    with suppress(Stopped):
        for row, (_, (parents, is_settled)) in enumerate(runner.map(_stepwise, scorer, tasks)):
            found[row], settled = parents, settled + is_settled
            if grace.is_over():
                break
    search.stopped |= settled < len(found)
    return found


def _stepwise(scorer: Scorer, task: tuple[Choices, Parents, float, Grace]) -> tuple[Parents, bool]:
    """Drop the parents that fail, add any that pass, and say whether there was time for all."""
    choices, parents, level, grace = task
    tests, seen = TimedTests(scorer, choices, grace), set()
    allowed = min(len(choices.required) + choices.most, scorer.capacity)
    while True:
        parents = tests.eliminate(parents, tests.single, level)
        if parents not in seen and len(parents) < allowed and not grace.deadline.passed:
            seen.add(parents)
            options = _promising(scorer, choices, parents, level)
            tried = [(tests.single(each).log_p[each.index(new)], each) for new, each in options]
            if tried and min(tried)[0] <= level:
                parents = min(tried)[1]
                continue
        kept = tests.eliminate(parents, tests.final, level)
        if kept == parents:
            return parents, parents in seen or len(parents) >= allowed
        # What failed the stricter tests is not offered again, but others may now pass.
        choices, parents = choices.without(*set(parents) - set(kept)), kept


def _promising(
    scorer: Scorer, choices: Choices, parents: Parents, level: float
) -> list[tuple[int, Parents]]:
    """The best few sets with one more parent, each with that parent."""
    if not len(candidates := choices.beside(parents)):
        return []
    values = scorer.extensions(choices.target, parents, candidates)
    best = np.argsort(-np.round(values / (100 * TIE)), kind="stable")[: scorer.tests.shortlist]
    gains = values[best] + scorer.penalty(
        choices.target, scorer.width(parents) + scorer.widths[candidates[best]]
    )
    gains -= scorer.raw(choices.target, parents) if parents else 0.0
    # No test makes much more of a parent than its likelihood ratio.
    return [
        (new, tuple(sorted((*parents, new))))
        for new in candidates[best[gains * math.log(2) * scorer.rows > -level / 2]].tolist()
    ]
