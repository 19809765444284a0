"""The edges that the data supports, by stepwise selection: `k="auto"`."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import TIE, Scorer
from sparsedig.estimators.tests import Evidence
from sparsedig.execution import Grace, Stopped
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.statistics.multiple_testing import Adjustment, searched_pairs
from sparsedig.statistics.timed_tests import TimedTests
from sparsedig.structures.penalty import L0Penalty


class Selected(NamedTuple):
    parents: Parents
    evidence: Evidence | None
    is_settled: bool = True  # otherwise the time ran out, and further parents went untried


def stepwise_selection(table: ParentTable, search: Search, alpha: float) -> list[Selected]:
    """Each row's parents, of which all but the required are significant at `alpha` over all pairs.

    The start is each row's best set under an L0 penalty, which has parents that tell nothing alone.
    """
    scorer, runner, pairs = table.scorer, search.runner, searched_pairs(table.choices)
    goal = L0Penalty(table, alpha / pairs)
    search.fill(table, goal)
    # No adjustment accepts more than this, unless there are over two borderline edges a target.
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
    found = list(map(_untested, table.choices))
    with suppress(Stopped):
        for row, (_, selected) in enumerate(runner.map(_stepwise, scorer, tasks)):
            found[row] = selected
            if grace.is_over():
                break
    _hold_error_rate(scorer, table.choices, found, alpha, Grace(runner.deadline))
    search.stopped |= not all(each.is_settled for each in found)
    return found


def _untested(choices: Choices) -> Selected:
    """A target that there is no time to test keeps only the parents that it must have."""
    return Selected(choices.required, None, False)


def _stepwise(scorer: Scorer, task: tuple[Choices, Parents, float, Grace]) -> Selected:
    """Drop the parents that fail at a lenient level, and add any that pass."""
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
            return Selected(
                parents, tests.final(parents), parents in seen or len(parents) >= allowed
            )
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


def _hold_error_rate(
    scorer: Scorer, choices: list[Choices], found: list[Selected], alpha: float, grace: Grace
) -> None:
    """Drop the edges that fail the adjustment, which then gets stricter, until none does."""
    while True:
        level, settled = adjustment_for(choices, [each[:2] for each in found], alpha).level, True
        for row, (parents, evidence, is_settled) in enumerate(found):
            tests = TimedTests(scorer, choices[row], grace)
            if (
                evidence is not None
                and len(parents) > len(choices[row].required)
                and tests.weakest(parents, evidence.log_p)[1] > level
            ):
                found[row], settled = _untested(choices[row]), False
                with suppress(Stopped):
                    kept = tests.eliminate(parents, tests.final, level)
                    found[row] = Selected(kept, tests.final(kept), is_settled)
        if settled:
            return


def adjustment_for(
    choices: list[Choices], graph: list[tuple[Parents, Evidence | None]], alpha: float
) -> Adjustment:
    """The adjustment for the edges of a graph that the search chose, as far as they were tested."""
    log_p = [
        value
        for each, (parents, evidence) in zip(choices, graph, strict=True)
        if evidence is not None
        for parent, value in zip(parents, evidence.log_p, strict=True)
        if parent not in each.required
    ]
    return Adjustment(searched_pairs(choices), log_p, alpha)
