"""Choose how far back to look: each target's own history, and the sources' lag."""

import math
from dataclasses import replace

import numpy as np

from sparsedig.estimators import Estimator
from sparsedig.estimators.scorer import Parents, Scorer
from sparsedig.execution import Runner
from sparsedig.inference.significance import Tester
from sparsedig.inference.support import Priced
from sparsedig.recording.windows import Windows
from sparsedig.search import Choices, ParentTable, Search

LONGEST, LONGEST_FOR_STATES = 10, 5
ROWS_PER_LAG = 20
KEPT_SHARE = 0.75  # of the rows, which short trials lose to a long window
MOST_COLUMNS, MOST_CELLS = 4000, 4 * 10**8
MOST_PILOT_PARENTS = 8
PILOT_SHARE = 0.5  # of a search's budget
# The chances, over the whole pilot, of a needless own lag and of a false delay. The second would
# lengthen every source.
OWN_ALPHA, DELAY_ALPHA = 0.05, 0.005


def longest_lag(history: np.ndarray, nodes: int, estimator: Estimator) -> int:
    """The longest lag that the rows, the trials and the size of the job leave room to try."""
    available = np.bincount(np.clip(history, 0, LONGEST), minlength=LONGEST + 1)[::-1].cumsum()[
        ::-1
    ]
    longest = min(
        LONGEST_FOR_STATES if estimator.takes_states else LONGEST,
        np.count_nonzero(available[1:] >= KEPT_SHARE * available[1]),
        available[1] // ROWS_PER_LAG,
        max(MOST_COLUMNS // nodes, 2),
        MOST_CELLS // (nodes * len(history)),
    )
    return max(int(longest), 1)


def choose_lags(
    windows: Windows, estimator: Estimator, choices: list[Choices], own_too: bool, runner: Runner
) -> tuple[int, np.ndarray]:
    """The sources' lag and each target's own, from a pilot fit in which every lag is a source.

    `windows` has the longest lag to try and, with `own_too`, the shortest own histories.
    """
    windows = replace(windows, separate_lags=True)
    scorer = estimator.scorer(windows, True, runner)
    offsets = np.arange(windows.lag) * windows.nodes
    cost = scorer.evidence_work
    histories: list[Parents] = [()] * len(choices)
    if own_too:
        tasks = [
            ((each.target, tuple((offsets[1:] + each.target).tolist())), cost) for each in choices
        ]
        histories = [found for _, found in runner.map(_own_history, scorer, tasks)]
    rows = []
    for each, history in zip(choices, histories, strict=True):
        sources = (
            offsets[:, None] + np.union1d(each.candidates, each.required).astype(np.int64)
        ).ravel()
        most = min(len(sources), MOST_PILOT_PARENTS) * bool(each.most or each.required)
        rows.append(Choices(each.target, history, sources, most))
    level = DELAY_ALPHA / max(sum(len(each.candidates) for each in rows if each.most), 1)
    own_level = OWN_ALPHA / (windows.nodes * windows.lag)
    table = ParentTable(scorer, rows, MOST_PILOT_PARENTS)
    goal = Priced(table, level)
    # Correlations need no partner to show, but a gate's inputs can tell nothing one at a time.
    search = Search(runner, "auto" if estimator.takes_states else "greedy")
    search.spent = (1 - PILOT_SHARE) * search.budget(table)
    search.fill(table, goal)
    pilots = [
        ((each, sets[size], math.log(own_level), math.log(level)), cost * (size + 1))
        for each, sets, size in zip(rows, table.sets, goal.sizes(table).tolist(), strict=True)
    ]
    lag, own_lags = 1, windows.own_lags.copy()
    for (each, *_), parents in runner.map(_confirm, scorer, pilots):
        for node, delay in (term for parent in parents for term in windows.source_terms(parent)):
            if node == each.target:
                own_lags[node] = max(own_lags[node], delay)
            else:
                lag = max(lag, delay)
    return lag, own_lags


def _own_history(scorer: Scorer, task: tuple[int, Parents]) -> Parents:
    """The target's further lags that are worth having before any source is known."""
    target, lags = task
    lags = lags[: int(min(len(lags), scorer.capacity // 2))]
    degrees = scorer.degrees(target, np.cumsum(scorer.widths[list(lags)]))
    values = [scorer.information(target, lags[:length]) for length in range(1, len(lags) + 1)]
    margins = 2 * math.log(2) * scorer.rows * np.array(values) - 3 * np.sqrt(2 * degrees) - 3
    return lags[: int(np.argmax([0, *margins]))]


def _confirm(scorer: Scorer, task: tuple[Choices, Parents, float, float]) -> Parents:
    """Drop, weakest first, the sources and the last own lag where the rest make them needless."""
    choices, parents, own_level, level = task
    history, tester = list(choices.required), Tester(scorer, choices)
    while parents:
        shortfalls = [
            (value - (own_level if parent in history else level), parent)
            for parent, value in zip(parents, tester.alone(parents).log_p, strict=True)
            if parent not in history[:-1]
        ]
        shortfall, weakest = max(shortfalls)
        if shortfall <= 0:
            break
        parents = tuple(each for each in parents if each != weakest)
        history = [each for each in history if each != weakest]
    return parents
