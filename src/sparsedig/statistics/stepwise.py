"""The edges that the data supports: `k="auto"`."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from sparsedig.estimators.scorer import TIE, Evidence, Parents, Scorer, without
from sparsedig.execution import Runner
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.statistics.multiple_testing import Adjustment, Tester

# Larger sets grow by tests alone. Unlike the price, those allow for heavy tails.
MAX_PROPOSED = 8


class Support(NamedTuple):
    parents: Parents
    evidence: Evidence
    is_settled: bool = True  # otherwise, further parents went untried


class L0Penalty:
    """The goal of each target's best set, when every parent must pay its way past noise."""

    def __init__(self, table: ParentTable, level: float) -> None:
        scorer, sizes = table.scorer, np.arange(table.lower.shape[1])
        widths = np.empty(table.lower.shape, np.int64)
        degrees, penalties = np.empty(widths.shape), np.empty(widths.shape)
        typical = max(int(np.median(scorer.widths)), 1)
        for row, choices in enumerate(table.choices):
            widths[row] = scorer.width(choices.required) + typical * sizes
            degrees[row] = scorer.degrees(choices.target, widths[row])
            penalties[row] = scorer.penalty(choices.target, widths[row])
        added = np.maximum.accumulate(np.maximum(np.diff(degrees), 1), axis=1)
        # The Cornish–Fisher expansion of a chi-square's upper quantile.
        score = max(-ndtri(level), 1)
        thresholds = added + score * np.sqrt(2 * added) + 2 * (score**2 - 1) / 3
        self.prices = penalties[:, :1] - penalties
        self.prices[:, 1:] += thresholds.cumsum(axis=1) / (2 * math.log(2) * scorer.rows)
        self.prices[:, 1:] = np.maximum(self.prices[:, 1:], 1e-9 * sizes[1:])
        self.prices[:, sizes > min(scorer.capacity, MAX_PROPOSED)] = 1e9

    def sizes(self, table: ParentTable) -> np.ndarray:
        return (table.lower - self.prices).argmax(axis=1)

    def floors(self, table: ParentTable) -> np.ndarray:
        return (table.lower - self.prices).max(axis=1, keepdims=True) + self.prices

    def depths(self, table: ParentTable) -> np.ndarray:
        return self.sizes(table) + 1


def proposed(table: ParentTable, search: Search, alpha: float, pairs: float) -> list[Support]:
    """Each row's best set at a price for each parent, untested.

    This finds parents that tell nothing alone.
    """
    goal = L0Penalty(table, alpha / pairs)
    search.fill(table, goal)
    sizes = zip(table.sets, goal.sizes(table).tolist(), strict=True)
    return [Support(sets[size], Evidence([], {}), is_settled=False) for sets, size in sizes]


def supported(
    table: ParentTable,
    starts: list[Support],
    runner: Runner,
    alpha: float,
    pairs: float,
    most: float = math.inf,
) -> list[Support]:
    """Each row's parents, of which all but the required are significant at `alpha` over all pairs.

    Tests change the `starts` that are not settled, and add no parent to a set that has `most`.
    """
    scorer, found = table.scorer, list(starts)
    # No adjustment accepts more than this, unless there are over two borderline edges a target.
    lenient = math.log(min(2 * max(int(np.count_nonzero(table.most)), 1) / pairs, 1) * alpha)
    tasks = [
        (
            (row, choices, start.parents, lenient, most),
            scorer.evidence_work * (len(start.parents) + scorer.shortlist),
        )
        for row, (choices, start) in enumerate(zip(table.choices, starts, strict=True))
        if not start.is_settled
    ]
    runner.progress.stage("Testing edges", sum(cost for _, cost in tasks))
    for (row, *_), support in runner.map(_refine, scorer, tasks):
        found[row] = support
    return _hold_error_rate(scorer, table.choices, found, alpha, pairs)


def _refine(scorer: Scorer, task: tuple[int, Choices, Parents, float, float]) -> Support:
    """Drop the parents that fail at a lenient level, and add any that pass."""
    _, choices, parents, level, most = task
    tester, seen = Tester(scorer, choices), set()
    allowed = min(len(choices.required) + choices.most, scorer.capacity)
    while True:
        while len(parents) > len(choices.required):
            weakest, log_p = tester.weakest(parents, tester.alone(parents).log_p)
            if (
                log_p <= level
                and tester.weakest(parents, tester.searched(parents).log_p)[1] <= level
            ):
                break
            parents = without(parents, weakest)
        if parents in seen or len(parents) >= min(most, allowed):
            return Support(parents, tester.searched(parents), not most <= len(parents) < allowed)
        seen.add(parents)
        options = _promising(scorer, choices, parents, level)
        tried = [(tester.alone(each).log_p[each.index(new)], each) for new, each in options]
        if tried and min(tried)[0] <= level:
            parents = min(tried)[1]


def _promising(
    scorer: Scorer, choices: Choices, parents: Parents, level: float
) -> list[tuple[int, Parents]]:
    """The best few sets with one more parent, each with that parent."""
    candidates = choices.beside(parents)
    values = scorer.extensions(choices.target, parents, candidates)
    best = np.argsort(-np.round(values / (100 * TIE)), kind="stable")[: scorer.shortlist]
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
    scorer: Scorer, choices: list[Choices], found: list[Support], alpha: float, pairs: float
) -> list[Support]:
    """Drop each target's weakest failing edge, and test again, until none fails."""
    while True:
        adjustment = Adjustment(pairs, searched_log_p(choices, found), alpha)
        settled = True
        for row, (parents, evidence, is_settled) in enumerate(found):
            tester = Tester(scorer, choices[row])
            if len(parents) > len(choices[row].required):
                weakest, log_p = tester.weakest(parents, evidence.log_p)
                if adjustment.p_value(log_p) > alpha:
                    fewer, settled = without(parents, weakest), False
                    found[row] = Support(fewer, tester.searched(fewer), is_settled)
        if settled:
            return found


def searched_log_p(choices: list[Choices], found: list[Support]) -> list[float]:
    """The log p-values of the edges that the search chose."""
    return [
        value
        for each, (parents, evidence, _) in zip(choices, found, strict=True)
        for parent, value in zip(parents, evidence.log_p, strict=True)
        if parent not in each.required
    ]
