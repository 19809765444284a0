"""The odds that each pair is an edge, averaged over the target's likely parent sets.

With few rows many small sets are about as likely, and the average is steadier than any one of
them. With many rows one set wins, and a pair is judged given the target's other parents.
"""

import math

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import Scorer, without
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.execution import Runner
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.penalty import L0Penalty

BEAM, MAX_PARENTS, MAX_WORK = 10, 12, 1e10
# No model of real data is right, so its likelihood counts for this much.
TEMPER = 0.5
UNLIKELY = 8.0  # sets this far below the best, in log odds, are not grown
HUB_ROUNDS = 3


def log_odds(scorer: Scorer, choices: list[Choices], runner: Runner) -> np.ndarray:
    """As `(sources, targets)`, with −∞ for a pair that cannot be an edge."""
    nodes = len(choices)
    table = ParentTable(scorer, choices, MAX_PARENTS)
    goal = L0Penalty(table, 1 / nodes**2)
    Search(runner, "auto" if scorer.hides_parents else "greedy").fill(table, goal)
    targets = [pair for pair in zip(choices, goal.best_sets(table), strict=True) if pair[0].most]
    each_pass = sum(scorer.cost(each.branch(1)) for each, _ in targets)
    beam = int(np.clip(MAX_WORK / max(5 * each_pass, 1), 1, BEAM))
    prior = -math.log(nodes) - 1
    tasks = [((*target, prior, beam), 5 * beam * each_pass / len(targets)) for target in targets]
    runner.progress.stage("Weighing parent sets", 5 * beam * each_pass)
    weighed = [(task[0], result) for task, result in runner.map(_weigh_sets, scorer, tasks)]

    odds, hub_priors = np.full((nodes, nodes), -np.inf), np.zeros(nodes)
    for _ in range(HUB_ROUNDS + 1):
        for each, (members, alone, extended) in weighed:
            bonus = (members @ hub_priors[each.candidates])[:, None]
            with_source = np.where(members, -np.inf, extended + bonus)
            without_it = np.where(members, -np.inf, alone[:, None] + bonus)
            ratio = np.logaddexp.reduce(with_source) - np.logaddexp.reduce(without_it)
            odds[each.candidates, each.target] = ratio + hub_priors[each.candidates]
        hub_priors = _hub_priors(odds)
    for each, _ in targets:  # a window that was picked from many had a small prior
        costs = scorer.tests.search_costs(each.target, tuple(each.candidates.tolist()))
        odds[each.candidates, each.target] -= TEMPER * costs
    for each, _ in targets if scorer.tests.must_show_alone else ():
        degrees = np.maximum(scorer.degrees(each.target, scorer.widths[each.candidates]), 1)
        excess = 2 * math.log(2) * scorer.rows * scorer.extensions(each.target, (), each.candidates)
        floors = np.array(list(map(chi_square_log_p, degrees + excess, degrees)))
        cells = each.candidates, each.target
        odds[cells] = np.minimum(odds[cells], prior - TEMPER * floors)
    return odds


def _weigh_sets(
    scorer: Scorer, task: tuple[Choices, Parents, float, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For some likely sets: members, log weights, and log weights with each candidate added."""
    (target, _, candidates, _), best, prior, beam = task
    evidence = TEMPER * math.log(2) * scorer.rows
    # Each parent of the best set is weighed against that set without it.
    seeds = {best, *(without(best, parent) for parent in best)}
    weights = {
        each: evidence * scorer.information(target, each) + prior * len(each) for each in seeds
    }
    level: list[Parents] = [()]
    weights[()], sets, members, extended = 0.0, [], [], []
    for size in range(MAX_PARENTS + 1):
        larger = {}
        for parents in sorted({*level, *(each for each in seeds if len(each) == size)}):
            member, row = np.isin(candidates, parents), np.full(len(candidates), -np.inf)
            if size < min(len(candidates), scorer.capacity):
                row[~member] = evidence * scorer.extensions(target, parents, candidates[~member])
                row += prior * (size + 1)
            sets.append(weights[parents])
            members.append(member)
            extended.append(row)
            for place in np.argsort(-row, kind="stable")[:beam].tolist():
                larger[tuple(sorted((*parents, candidates.item(place))))] = row.item(place)
        least = max(weights.values()) - UNLIKELY
        level = [
            each for each in sorted(larger, key=larger.__getitem__)[-beam:] if larger[each] > least
        ]
        weights.update((each, larger[each]) for each in level)
    return np.array(members), np.array(sets), np.array(extended)


def _hub_priors(odds: np.ndarray) -> np.ndarray:
    """Each source's log prior odds over the average, as far as out-degrees beat chance."""
    degrees = np.exp(-np.logaddexp(0, -odds)).sum(axis=1) + 1e-12
    chance = degrees.mean() * (1 - degrees.mean() / len(odds))
    trust = np.clip(1 - chance / (degrees.var() + 1e-12), 0, 0.9)
    return np.log(1 - trust + trust * degrees / degrees.mean())
