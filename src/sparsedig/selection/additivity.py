"""Which targets of states are better served by a regression than by a full table.

A table spends a parameter on every combination of states, and a regression only one on each
parent. Where rows are scarce for a target's table, it gets the regression unless the marginal
likelihood strongly favours the table's best set, and the regression does not find that and more.
"""

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators import Additive, Discrete
from sparsedig.estimators.encoding import frequency_ranks
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.selection.lags import greedy_parents
from sparsedig.statistics.model_averaging import log_weight
from sparsedig.statistics.multiple_testing import searched_pairs
from sparsedig.structures.penalty import MAX_PROPOSED, L0Penalty

AMPLE_ROWS = 200  # for each parameter that one more parent adds to a table
MIN_CHANGES = 0.3  # of the changes of state that independent rows would have
STRONG = 3.0  # a log Bayes factor, on Kass and Raftery's scale
MAX_WORK = 1e9  # of one pass over all single parents


def additive_targets(
    design: Design, tables: Scorer, choices: list[Choices], runner: Runner
) -> Discrete:
    """The discrete estimator, with those targets named."""
    if 3 * searched_pairs(choices) * tables.rows > MAX_WORK or runner.deadline.passed:
        return Discrete()
    greedy = greedy_parents(tables, choices, runner)
    scarce = [
        each._replace(
            most=each.most
            * (_is_scarce(tables, each.target, parents) and _mixes(design, each.target))
        )
        for each, parents in zip(choices, greedy, strict=True)
    ]
    if not any(each.most for each in scarce):
        return Discrete()
    additive = Additive().scorer(design, True, runner)
    by_tables, by_lines = (_best(each, scarce, runner) for each in (tables, additive))
    chosen = [
        str(design.recording.names[each.target])
        for each, table, line in zip(scarce, by_tables, by_lines, strict=True)
        if each.most and (line[0] + STRONG > table[0] or set(line[1]) > set(table[1]))
    ]
    return Discrete(additive=tuple(chosen))


def _mixes(design: Design, target: int) -> bool:
    """Whether a target moves among its states often, and follows no course of the clock.

    Otherwise its rows hold few independent changes, and a regression's test is too lenient.
    """
    states = frequency_ranks(design.recording.values[:, target].astype(float))
    by_chance = 1 - np.square(np.bincount(states) / len(states)).sum()
    changes = np.count_nonzero(np.diff(states)) / len(states)
    return target not in design.strata and changes > MIN_CHANGES * by_chance


def _is_scarce(tables: Scorer, target: int, parents: Parents) -> bool:
    widths = tables.width(parents) + np.array([0, int(np.median(tables.widths))])
    return bool(AMPLE_ROWS * np.diff(tables.degrees(target, widths)) > tables.rows_of(target))


def _best(scorer: Scorer, choices: list[Choices], runner: Runner) -> list[tuple[float, Parents]]:
    """Each target's best set over all sizes, after its criterion."""
    table = ParentTable(scorer, choices, MAX_PROPOSED)
    goal = L0Penalty(table, 1 / len(choices) ** 2)
    search = Search(runner, "auto" if scorer.hides_parents else "greedy", asked=False)
    search.fill(table, goal)
    return [
        max((log_weight(scorer, each, parents), parents) for parents in sets.values())
        for each, sets in zip(choices, table.sets, strict=True)
    ]
