"""Score every pair by the odds that it is an edge, averaged over the target's likely parent sets.

With few rows many small sets are about as likely, and the average is steadier than any one of
them. With many rows one set wins, and a pair is judged given the target's other parents.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sparsedig.design.design import Design
from sparsedig.estimators import Gaussian, Nonlinear
from sparsedig.estimators.scorer import Parents, Scorer, without
from sparsedig.execution import Runner
from sparsedig.inference.diagnosis import same_step_correlations
from sparsedig.inference.preparing import prepare
from sparsedig.inference.stand_ins import stand_in_evidence
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.selection.deterministic import left_by_last_step
from sparsedig.statistics.stepwise import L0Penalty

BEAM, MAX_PARENTS, MAX_WORK = 10, 12, 1e10
# No model of real data is right, so its likelihood counts for this much.
TEMPER = 0.5
UNLIKELY = 8.0  # sets this far below the best, in log odds, are not grown
HUB_ROUNDS = 3
FEW_ROWS = 1000
CLEAR_BASELINE = 3.0


def rank_edges(recording: Recording, options: Options, runner: Runner) -> np.ndarray:
    """Scores as `(sources, targets)`: 0 for a pair that cannot be an edge, and more for others."""
    study = prepare(recording, options, runner)
    views = [_view(recording, study, options, runner)]
    if study.design is not None and study.scorer.rows < FEW_ROWS:
        # Few rows cannot settle the model either, so the automatic choices are hedged as well.
        short: dict[str, Any] = {"lag": study.design.lag, "target_lag": options.target_lag}
        if options.target_lag == "auto" or (options.lag, options.target_lag) == ("auto", None):
            short["target_lag"] = 1
            if study.design.own_lags.max() > 1:
                views.append(_other_view(recording, replace(options, **short), runner))
        if options.estimator == "auto" and type(study.estimator) is Gaussian:
            views.append(
                _other_view(recording, replace(options, **short, estimator="nonlinear"), runner)
            )
    scores = np.zeros((len(recording.names),) * 2)
    scores[np.ix_(study.usable, study.usable)] = np.logaddexp(0, np.mean(views, axis=0)) / math.log(
        2
    )
    return scores


def _other_view(recording: Recording, options: Options, runner: Runner) -> np.ndarray:
    return _view(recording, prepare(recording, options, runner), options, runner)


def _view(recording: Recording, study: Study, options: Options, runner: Runner) -> np.ndarray:
    odds = _log_odds(study, runner)
    if options.adjust is None and study.design is not None and study.design.fitted_terms:
        # Only a target's own baseline makes false edges. Without one, its sources' are signal.
        plain = prepare(recording, replace(options, adjust=False), runner)
        free = _baseline_ratios(plain.design or study.design, study.design) < CLEAR_BASELINE
        if free.any():
            odds[:, free] = _log_odds(plain, runner)[:, free]
    return odds


def _log_odds(study: Study, runner: Runner) -> np.ndarray:
    scorer, nodes = study.scorer, len(study.choices)
    table = ParentTable(scorer, study.choices, MAX_PARENTS)
    goal = L0Penalty(table, 1 / nodes**2)
    # Counts and products can hide parents that tell nothing alone, which greedy growth misses.
    linear = scorer.prunes and not isinstance(study.estimator, Nonlinear)
    Search(runner, "greedy" if linear else "auto").fill(table, goal)
    targets = [
        (each, sets[size])
        for each, sets, size in zip(
            study.choices, table.sets, goal.sizes(table).tolist(), strict=True
        )
        if each.most
    ]
    each_pass = sum(scorer.cost(each.branch(1)) for each, _ in targets)
    beam = int(np.clip(MAX_WORK / max(5 * each_pass, 1), 1, BEAM))
    prior = -math.log(nodes) - 1
    tasks = [((*target, prior, beam), 5 * beam * each_pass / len(targets)) for target in targets]
    runner.progress.stage("Weighing parent sets", 5 * beam * each_pass)
    weighed = [(task[0], result) for task, result in runner.map(_weigh_sets, scorer, tasks)]

    odds, favour = np.full((nodes, nodes), -np.inf), np.zeros(nodes)
    for _ in range(HUB_ROUNDS + 1):
        for choices, (members, alone, extended) in weighed:
            bonus = (members @ favour[choices.candidates])[:, None]
            with_source = np.where(members, -np.inf, extended + bonus)
            without = np.where(members, -np.inf, alone[:, None] + bonus)
            ratio = np.logaddexp.reduce(with_source) - np.logaddexp.reduce(without)
            odds[choices.candidates, choices.target] = ratio + favour[choices.candidates]
        favour = _hub_favour(odds)
    if study.design is not None and study.estimator is not None:
        correlations = same_step_correlations(
            study.design, [()] * nodes, study.estimator.takes_states
        )
        if (found := stand_in_evidence(study, correlations, runner)) is not None:
            odds = np.minimum(odds, prior - TEMPER * found.log_p)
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


def _hub_favour(odds: np.ndarray) -> np.ndarray:
    """Each source's log prior odds over the average, as far as out-degrees beat chance."""
    degrees = np.exp(-np.logaddexp(0, -odds)).sum(axis=1) + 1e-12
    chance = degrees.mean() * (1 - degrees.mean() / len(odds))
    trust = np.clip(1 - chance / (degrees.var() + 1e-12), 0, 0.9)
    return np.log(1 - trust + trust * degrees / degrees.mean())


def _baseline_ratios(plain: Design, adjusted: Design) -> np.ndarray:
    """For each node, the F ratio of its baseline, given its own last step."""
    rows, terms = adjusted.rows, adjusted.fitted_terms
    before, after = (
        left_by_last_step(
            values[rows] - values[rows].mean(axis=0),
            values[rows - 1] - values[rows - 1].mean(axis=0),
        )
        for values in (plain.recording.values, adjusted.recording.values)
    )
    return (before - after) / terms / np.maximum(after / max(len(rows) - terms, 1), 1e-300)
