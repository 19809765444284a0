"""The odds that each pair is an edge.

Model averaging gives each pair a statistic. The estimator's tests then correct the statistics that
matter for what a likelihood cannot see, such as heavy tails. The two-groups model makes them odds.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer
from sparsedig.estimators.tails import chi_square_of
from sparsedig.execution import Grace, Runner, Stopped
from sparsedig.search import Choices
from sparsedig.statistics.family_tests import HOPELESS
from sparsedig.statistics.model_averaging import Context, LikelySets, likely_sets
from sparsedig.statistics.timed_tests import TimedTests
from sparsedig.statistics.two_groups import fitted_prior, posterior

MAX_SETS, MAX_WORK = 40, 2e9  # for each target, and for all
ROUNDS = 2
WORTH_TESTING, MAX_TESTED = -3.0, 8  # log odds; pairs for each target beyond its start
# The tests lose power where a link shows in few rows. So the likelihood ratios are scaled to agree
# with them as a rule, and any one may then claim up to this many times as much as its test.
MAX_CLAIM = 3.0


class Tested(NamedTuple):
    """One pair's likelihood ratio and its test, both as chi-squares of one degree."""

    source: int
    target: int
    claim: float
    test: float
    sign: int


class Odds(NamedTuple):
    """The log odds of each `[source, target]`, and the logs of some pairs' weights in testing.

    The odds are −∞ where no edge is allowed, ∞ where one is required, and NaN if time ran out.
    """

    matrix: np.ndarray
    weights: dict[tuple[int, int], float]


def edge_odds(
    scorer: Scorer, choices: list[Choices], starts: list[Parents], runner: Runner
) -> Odds:
    """`starts` has a good parent set for each target."""
    weights: dict[tuple[int, int], float] = {}
    open_ended = [each for each in choices if each.most and len(each.candidates)]
    if (known := scorer.tests.log_odds() if open_ended else np.empty(0)) is None:
        known, weights = _learnt(scorer, open_ended, starts, runner)
    odds = np.full((len(choices),) * 2, -np.inf, order="F")  # as it is read target by target
    for each in open_ended:
        odds[each.candidates, each.target] = known[each.candidates, each.target]
    for each in choices:
        odds[list(each.required), each.target] = np.inf
    return Odds(odds, weights)


def _averaged(
    scorer: Scorer, choices: list[Choices], starts: list[Parents], runner: Runner
) -> tuple[np.ndarray, float, dict[int, list[Context]]]:
    """Each pair's statistic, the inflation that was taken out, and what to test of each target.

    The sets that were weighed take much memory, and are let go before the tests begin.
    """
    nodes, weighed = len(starts), _visit(scorer, choices, starts, runner)
    squares = np.full((nodes, nodes), np.nan, "f4", "F")
    signs, contexts = np.zeros_like(squares, np.int8), np.zeros_like(squares, np.int16)
    sources, inflation = np.full(nodes, -math.log(nodes)), 1.0
    for _ in range(ROUNDS):
        for target, sets in weighed.items():
            squares[:, target], contexts[:, target] = sets.averaged(sources, inflation)
        prior = fitted_prior(squares, signs, may_inflate=True)
        inflation = prior.inflation
        squares /= inflation
        odds, sources, _ = posterior(squares, signs, prior)

    wanted = {}
    for target, sets in weighed.items():
        column = odds[:, target]
        few = np.flatnonzero(column > WORTH_TESTING)
        few = few[np.argsort(-column[few], kind="stable")][: len(starts[target]) + MAX_TESTED]
        wanted[target] = [sets.context(node, contexts.item(node, target)) for node in few.tolist()]
    return squares, inflation, wanted


def _learnt(scorer: Scorer, choices: list[Choices], starts: list[Parents], runner: Runner) -> Odds:
    squares, inflation, wanted = _averaged(scorer, choices, starts, runner)
    signs = np.zeros_like(squares, np.int8)
    if tested := _test(scorer, choices, wanted, runner):
        sources, targets, claims, tests, found = map(np.array, zip(*tested, strict=True))
        signs[sources, targets], least = (
            found,
            np.minimum(tests, np.maximum(claims, tests) / inflation),
        )
        claims = np.maximum(claims / inflation, 1e-9)
        # The stricter tests are only run on pairs that pass the plain one.
        ratios = (tests / claims)[claims > chi_square_of(HOPELESS)]
        trust = min(float(np.median(ratios)), 1.0) if len(ratios) else 1.0
        held, averages = (
            np.clip(trust * claims, least, MAX_CLAIM * tests),
            squares[sources, targets],
        )
        # What the tests rule out keeps its order, at a size that is no evidence.
        floors = np.log1p(squares) / 2
        squares *= trust
        squares[sources, targets] = held * np.minimum(averages / claims, 1) + trust * np.maximum(
            averages - claims, 0
        )
        np.maximum(squares, floors, out=squares)
        del floors
    odds, _, weight = posterior(squares, signs, fitted_prior(squares, signs, may_inflate=False))
    odds[:, [each.target for each in choices if each.target not in wanted]] = np.nan
    return Odds(odds, {each[:2]: weight(*each[:2]) for each in tested})


def _visit(
    scorer: Scorer, choices: list[Choices], starts: list[Parents], runner: Runner
) -> dict[int, LikelySets]:
    passes, grace = [scorer.cost(each.branch(1)) for each in choices], Grace(runner.deadline)
    most = int(np.clip(MAX_WORK / sum(passes), 1, MAX_SETS))
    tasks = [
        ((each, starts[each.target], most, len(starts), grace), min(most, 4) * work)
        for each, work in zip(choices, passes, strict=True)
    ]
    runner.progress.stage("Weighing parent sets", sum(cost for _, cost in tasks))
    weighed = {}
    for (each, *_), sets in runner.map(likely_sets, scorer, tasks):
        weighed[each.target] = sets
        if grace.is_over():
            break
    return weighed


def _test(
    scorer: Scorer, choices: list[Choices], wanted: dict[int, list[Context]], runner: Runner
) -> list[Tested]:
    grace = Grace(runner.deadline)
    tasks = [
        ((each, contexts, grace), scorer.tests.work * len(contexts))
        for each in choices
        if (contexts := wanted.get(each.target))
    ]
    runner.progress.stage("Testing likely edges", sum(cost for _, cost in tasks))
    return [each for _, found in runner.map(_tested, scorer, tasks) for each in found]


def _tested(scorer: Scorer, task: tuple[Choices, list[Context], Grace]) -> list[Tested]:
    choices, contexts, grace = task
    tests, found = TimedTests(scorer, choices, grace), []
    with suppress(Stopped):
        for node, parents, claim in contexts:
            evidence, place = tests.checked(parents), parents.index(node)
            sign = evidence.columns["sign"][place] if "sign" in evidence.columns else 0
            square = chi_square_of(evidence.log_p[place])
            found.append(Tested(node, choices.target, claim, square, sign))
    return found
