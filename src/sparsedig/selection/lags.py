"""Choose how far back to look: each target's own history, and the sources' lag."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.design.rows import thinned, whole_rows
from sparsedig.estimators import Estimator, Gaussian
from sparsedig.estimators.base import Lags
from sparsedig.estimators.covariance.diagnostics import SLOW
from sparsedig.estimators.scorer import Outcome, Scorer
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.execution import Grace, Runner, Stopped
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.statistics.timed_tests import TimedTests
from sparsedig.structures.penalty import L0Penalty

MAX_LAG, MAX_LAG_FOR_STATES = 10, 5
ROWS_PER_LAG = 20
# Short trials lose rows to a long window. These shares are kept in seeking a delay, and where only
# some target's own history would be longer.
KEPT_SHARE, KEPT_FOR_OWN = 0.75, 0.88
MAX_COLUMNS, MAX_CELLS = 4000, 4 * 10**8
MAX_PILOT_PARENTS = 8
PILOT_SHARE = 0.5  # of a search's budget
# The chances, over the whole pilot, of a needless own lag and of a false delay. The second would
# lengthen every source.
OWN_ALPHA, DELAY_ALPHA = 0.05, 0.005


def lag_keeping(history: np.ndarray, share: float) -> int:
    """The longest lag that keeps this share of the rows that a lag of 1 has."""
    rows = np.bincount(np.clip(history, 0, MAX_LAG))[:0:-1].cumsum()
    return int(np.count_nonzero(rows >= share * rows[-1]))


def longest_lag(history: np.ndarray, nodes: int, takes_states: bool) -> int:
    """The longest lag that the rows, the trials and the size of the job leave room to try."""
    longest = min(
        MAX_LAG_FOR_STATES if takes_states else MAX_LAG,
        lag_keeping(history, KEPT_SHARE),
        int(np.count_nonzero(history > 0)) // ROWS_PER_LAG,
        max(MAX_COLUMNS // nodes, 2),
        MAX_CELLS // (nodes * len(history)),
    )
    return max(int(longest), 1)


def settle_lags(
    design: Design, estimator: Estimator, choices: list[Choices], options: Options, runner: Runner
) -> Lags:
    """The lags that the options give, and the others as the data calls for them."""
    if (own_rule := estimator.lags(design, options)) is not None:
        return own_rule
    lag, own_too = 1 if options.lag == "auto" else int(options.lag), options.own_lag == "auto"
    own_lags = np.full(design.nodes, 1 if own_too else int(options.own_lag))
    whole_rows(design.history, max(lag, own_lags.item(0)))
    if (options.lag != "auto" and not own_too) or runner.deadline.passed:
        return Lags(lag, own_lags)
    longest = longest_lag(design.history, design.nodes, estimator.takes_states)
    longest = min(longest, options.max_lag or longest)
    if longest == 1:
        return Lags(lag, own_lags, ("The rows or the trials are too short to try lags above 1.",))
    widest = design.with_lags(longest, own_lags)
    delay, own_lags = _pilot_lags(widest, estimator.pilot(), choices, own_too, runner)
    if own_too:
        own_lags = np.minimum(own_lags, max(lag, delay, lag_keeping(design.history, KEPT_FOR_OWN)))
    note = f"Lags up to {longest} were tried."
    if options.lag == "auto" and delay == longest:
        note += f" The longest was needed, so a longer {option('lag')} may find more."
    return Lags(delay if options.lag == "auto" else lag, own_lags, (note,))


def _pilot_lags(
    design: Design, estimator: Estimator, choices: list[Choices], own_too: bool, runner: Runner
) -> tuple[int, np.ndarray]:
    """The sources' lag and each target's own, from a pilot fit in which every lag is a source.

    `design` has the longest lag to try and, with `own_too`, the shortest own histories.
    """
    design = replace(design, separate_lags=True)
    scorer = estimator.scorer(design, True, runner)
    offsets = np.arange(design.lag) * design.nodes
    cost, grace = scorer.tests.work, Grace(runner.deadline)
    own_level = math.log(OWN_ALPHA / design.nodes)
    histories: list[Parents] = [()] * len(choices)
    if own_too:
        tasks = [
            ((each.target, tuple((offsets[1:] + each.target).tolist()), (), own_level), cost)
            for each in choices
        ]
        for row, (_, found) in enumerate(runner.map(_own_history, scorer, tasks)):
            histories[row] = found
            if grace.is_over():
                break
    rows = []
    for each, history in zip(choices, histories, strict=True):
        sources = (
            offsets[:, None] + np.union1d(each.candidates, each.required).astype(np.int64)
        ).ravel()
        if own_too and estimator.takes_states:
            # An own lag can be an input of a gate too, and tell nothing alone.
            sources = np.union1d(sources, np.setdiff1d(offsets[1:] + each.target, history)).astype(
                np.int64
            )
        most = min(len(sources), MAX_PILOT_PARENTS) * bool(each.most or each.required)
        rows.append(Choices(each.target, history, sources, most))
    level = DELAY_ALPHA / max(sum(len(each.candidates) for each in rows if each.most), 1)
    table = ParentTable(scorer, rows, MAX_PILOT_PARENTS)
    goal = L0Penalty(table, level)
    search = Search(runner, "auto")
    if estimator.takes_states:  # a gate's inputs can tell nothing one at a time
        search.spent = (1 - PILOT_SHARE) * search.budget(table)
        search.fill(table, goal)
    else:
        search.grow(table, goal)
        _offer_changes(table, design, level, runner)
    grace = Grace(runner.deadline)
    pilots = [
        ((each, sets[size], own_level, math.log(level), grace), cost * (size + 1))
        for each, sets, size in zip(rows, table.sets, goal.sizes(table).tolist(), strict=True)
    ]
    lag, own_lags = 1, design.own_lags.copy()
    with suppress(Stopped):
        for (each, *_), parents in runner.map(_confirm, scorer, pilots):
            for node, delay in design.parent_terms(parents):
                if node == each.target:
                    own_lags[node] = max(own_lags[node], delay)
                else:
                    lag = max(lag, delay)
            if grace.is_over():
                break
    return lag, own_lags


def _offer_changes(table: ParentTable, design: Design, level: float, runner: Runner) -> None:
    """Propose links between the changes of slow series, as pairs of neighbouring lags.

    Where one price follows the moves of another, no single lag of the level tells anything. Only
    a straight line in the changes is one in the levels too, so the proposals are linear.
    """
    values, sample = design.recording.values, thinned(design.rows, 500)
    now, before = (values[sample - lag].astype(float) for lag in (0, 1))
    if not ((now - before).var(axis=0) < 2 * (1 - SLOW) * now.var(axis=0)).any():
        return
    steps = np.diff(values.astype(float), axis=0, prepend=0.0)
    steps[:, list(design.recording.categories)] = values[:, list(design.recording.categories)]
    lag, nodes = design.lag - 1, design.nodes
    changes = replace(
        design,
        recording=replace(design.recording, values=steps),
        lag=lag,
        own_lags=design.own_lags.clip(0, 1),
    )
    rows = []
    for each in table.choices:
        sources = each.candidates[each.candidates < lag * nodes]
        rows.append(Choices(each.target, (), sources, min(each.most // 2, len(sources))))
    proposals = ParentTable(Gaussian().scorer(changes, True, runner), rows, MAX_PILOT_PARENTS)
    goal = L0Penalty(proposals, level)
    Search(runner, "greedy").grow(proposals, goal)
    for row, size in enumerate(goal.sizes(proposals).tolist()):
        found, (target, history, *_) = proposals.sets[row][size], table.choices[row]
        parents = tuple(sorted({*history, *found, *(source + nodes for source in found)}))
        table.offer(row, Outcome(table.scorer.information(target, parents), parents))


def _own_history(scorer: Scorer, task: tuple[int, Parents, Parents, float]) -> Parents:
    """The target's further lags that are worth having beside some sources.

    If any are significant, Akaike's criterion says how many. It errs on the long side, which is
    the safe one.
    """
    target, lags, sources, level = task
    lags = lags[: int(min(len(lags), scorer.capacity // 2))]
    sets = [(*sources, *lags[:length]) for length in range(len(lags) + 1)]
    degrees = scorer.degrees(target, np.array([scorer.width(each) for each in sets]))
    values = np.array([scorer.information(target, each) for each in sets])
    added, excess = degrees - degrees[0], 2 * math.log(2) * scorer.rows * (values - values[0])
    if min(map(chi_square_log_p, excess + added, added)) > level:
        return ()
    return lags[: int(np.argmax(excess - added))]


def _confirm(scorer: Scorer, task: tuple[Choices, Parents, float, float, Grace]) -> Parents:
    """Drop the sources that the rest make needless, weakest first, and then such own lags."""
    choices, parents, own_level, level, grace = task
    tests = TimedTests(scorer, choices, grace)
    parents = tests.eliminate(parents, tests.single, level)
    sources = tuple(each for each in parents if each not in choices.required)
    return sources + _own_history(scorer, (choices.target, choices.required, sources, own_level))
