"""How far back to look: each target's own history, the shared window, and each link's."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sparsedig.design import gram
from sparsedig.design.delays import Delays
from sparsedig.design.design import Design, Parents
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import whole_rows
from sparsedig.errors import counted
from sparsedig.estimators import Estimator
from sparsedig.estimators.base import Lags
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Grace, Runner, Stopped
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.selection.changes import offer_changes
from sparsedig.selection.delays import OWN_ALPHA, DelaySearch, Model
from sparsedig.selection.distributed_lags import akaike_order
from sparsedig.selection.windows import overlapping, paying, windows_of
from sparsedig.statistics.timed_tests import TimedTests
from sparsedig.structures.penalty import MAX_PROPOSED, L0Penalty

MAX_LAG, MAX_LAG_FOR_STATES = 10, 5  # of own histories, the shared window and the pilot
MAX_DELAY, MAX_CORRELATIONS = 300, 3 * 10**8  # unless `max_lag` says otherwise
ROWS_PER_LAG, ROWS_PER_DELAY = 20, 10
# Short trials lose rows to a long window. These shares are kept in testing one link's delay, in the
# pilot, and where only some target's own history would be longer.
KEPT_FOR_DELAY, KEPT_SHARE, KEPT_FOR_OWN = 0.5, 0.75, 0.88
MAX_COLUMNS, MAX_CELLS = 4000, 4 * 10**8
MAX_PILOT_PARENTS = 8
# With fewer rows, a link seldom shows in one correlation or pays for a window of its own. A pilot
# over all short lags then sets the shared window, so that this share of its links lie within it.
AMPLE_ROWS, SHORT_SHARE = 500, 0.75
PILOT_SHARE = 0.5  # of a search's budget
DELAY_ALPHA = 0.005  # the chance of a false delay, over the whole pilot


def lag_keeping(
    history: np.ndarray, share: float, most: int = MAX_LAG, worths: np.ndarray | None = None
) -> int:
    """The longest lag, up to `most`, that keeps this share of the rows that a lag of 1 has."""
    rows = np.bincount(np.clip(history, 0, min(most, len(history))), worths)[:0:-1].cumsum()
    return int(np.count_nonzero(rows >= share * rows[-1]))


def _spared_lag(design: Design) -> int:
    """The longest lag whose loss short trials can bear, where a row counts as its squared change.

    A trial that starts far from rest, or with a stimulus, shows most in its opening rows.
    """
    if (by_count := lag_keeping(design.history, KEPT_FOR_OWN)) == 1 or (
        lag_keeping(design.history, 1 - (1 - KEPT_FOR_OWN) / 10) == MAX_LAG
    ):
        return by_count
    values = design.recording.values
    changes = np.square(np.diff(values.astype(float), axis=0, prepend=0))
    changes[~(design.history > 0)] = 0
    worths = changes @ reciprocal(changes.sum(axis=0))
    return min(by_count, lag_keeping(design.history, KEPT_FOR_OWN, worths=worths))


def furthest_delay(design: Design, max_lag: int | None) -> int:
    """How far delays are sought: as asked or as is affordable, within what the trials allow."""
    affordable = min(MAX_DELAY, max(MAX_CORRELATIONS // design.nodes**2, MAX_LAG))
    by_rows = int(np.count_nonzero(design.history > 0)) // ROWS_PER_DELAY
    return lag_keeping(design.history, KEPT_FOR_DELAY, max_lag or max(min(affordable, by_rows), 1))


def longest_lag(history: np.ndarray, nodes: int, takes_states: bool) -> int:
    """The longest lag that the rows, the trials and the size of the job leave room to try."""
    longest = min(
        MAX_LAG_FOR_STATES if takes_states else MAX_LAG,
        lag_keeping(history, KEPT_SHARE),
        int(np.count_nonzero(history > 0)) // ROWS_PER_LAG,
        max(MAX_COLUMNS // nodes, 2),
        MAX_LAG if takes_states else gram.MAX_COLUMNS // nodes,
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
    reach = furthest_delay(design, options.max_lag) if options.lag == "auto" else 0
    if longest == 1 and (options.max_lag is None or reach == 1):
        short = "The rows or the trials are too short to try lags above 1."
        return Lags(lag, own_lags, (short,) * (options.max_lag != 1), Delays({}, min(reach, 1)))
    spared = _spared_lag(design)
    if not reach:
        models = _pilot(
            design.with_lags(longest, own_lags), estimator.pilot(), choices, True, runner
        )
        note = f"Own histories up to {longest} were tried."
        return Lags(lag, _own_lags(models, max(lag, spared)), (note,))
    scorer, is_short = None, len(design.history) < AMPLE_ROWS
    if estimator.is_linear and not is_short:
        start = design.with_lags(1, own_lags)
        scorer = estimator.scorer(start, options.correction, runner)
        greedy = greedy_parents(scorer, choices, runner)
        models = [Model(own_lags.item(0), start.parent_terms(each)) for each in greedy]
    else:
        start = design.with_lags(longest, own_lags)
        models = _pilot(start, estimator.pilot(), choices, own_too, runner)
    is_shared = is_short and not estimator.takes_states
    lasts = [lag for model in models for lag in dict(model.terms).values()]
    least = int(np.quantile(lasts, SHORT_SHARE, method="higher")) if is_shared and lasts else 1
    least = min(least, spared)
    if not runner.deadline.passed:
        first = design.with_lags(1, own_lags.clip(0, 1))
        search = DelaySearch(first, estimator, choices, start.lag, reach, longest * own_too, runner)
        models = search.refined(models)
    lag, delays = windows_of(models, design, estimator.takes_states, least, longest, reach)
    own_lags = _own_lags(models, max(lag, spared)) if own_too else own_lags
    if lag > 1 or delays.windows or not np.array_equal(own_lags, start.own_lags):
        scorer, design = None, design.with_lags(lag, own_lags, delays)
    if overlapping(design) and not runner.deadline.passed:
        scorer = estimator.pilot().scorer(design, options.correction, runner)
        delays = paying(design, scorer, models, choices, runner)
        scorer = scorer if delays == design.delays and estimator.pilot() is estimator else None
    stopped = f"The search for delays up to {reach:,} was stopped early."
    note = stopped if runner.deadline.passed else _searched(lag, delays)
    return Lags(lag, own_lags, (note,), delays, scorer)


def _own_lags(models: list[Model], most: int) -> np.ndarray:
    """The models' own histories, as far as short trials can spare the rows."""
    return np.minimum([model.own_lag for model in models], most)


def _searched(lag: int, delays: Delays) -> str:
    note = f"Delays up to {delays.max_lag:,} were searched."
    if count := len(delays.windows):
        note += (
            f" Own delays, up to {delays.longest:,}, were chosen for {counted(count, 'pair')}, "
            "and the tests pay for that search."
        )
    if max(lag, delays.longest) == delays.max_lag:
        note += f" The longest was needed, so a larger {option('max_lag')} may find more."
    return note


def greedy_parents(scorer: Scorer, choices: list[Choices], runner: Runner) -> list[Parents]:
    """Each target's parents by forward selection, with no tests."""
    table = ParentTable(scorer, choices, MAX_PROPOSED)
    goal = L0Penalty(table, 0.05 / len(choices) ** 2)
    Search(runner, "greedy").grow(table, goal)
    return goal.best_sets(table)


def _pilot(
    design: Design, estimator: Estimator, choices: list[Choices], own_too: bool, runner: Runner
) -> list[Model]:
    """Each target's own history and short delays, from a fit in which every lag is a source.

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
    search = Search(runner, "auto", asked=False)
    if estimator.takes_states and scorer.hides_parents:  # as a gate's inputs can
        search.spent = (1 - PILOT_SHARE) * search.budget(table)
        search.fill(table, goal)
    else:
        search.grow(table, goal)
        if len(design.history) < AMPLE_ROWS:
            offer_changes(table, design, level, runner)
    grace = Grace(runner.deadline)
    pilots = [
        ((each, sets[size], own_level, math.log(level), grace), cost * (size + 1))
        for each, sets, size in zip(rows, table.sets, goal.sizes(table).tolist(), strict=True)
    ]
    models = [Model(own_lag, []) for own_lag in design.own_lags.tolist()]
    with suppress(Stopped):
        for (each, *_), parents in runner.map(_confirm, scorer, pilots):
            terms = design.parent_terms(parents)
            own = [lag for node, lag in terms if node == each.target]
            models[each.target] = Model(
                max([models[each.target].own_lag, *own]),
                sorted(term for term in terms if term[0] != each.target),
            )
            if grace.is_over():
                break
    return models


def _own_history(scorer: Scorer, task: tuple[int, Parents, Parents, float]) -> Parents:
    """The target's further lags that are worth having beside some sources."""
    target, lags, sources, level = task
    lags = lags[: int(min(len(lags), scorer.capacity // 2))]
    sets = [(*sources, *lags[:length]) for length in range(len(lags) + 1)]
    degrees = scorer.degrees(target, np.array([scorer.width(each) for each in sets]))
    values = np.array([scorer.information(target, each) for each in sets])
    rows = scorer.rows_of(target)
    added, excess = degrees - degrees[0], 2 * math.log(2) * rows * (values - values[0])
    return lags[: akaike_order(excess + added, added, level)]


def _confirm(scorer: Scorer, task: tuple[Choices, Parents, float, float, Grace]) -> Parents:
    """Drop the sources that the rest make needless, weakest first, and then such own lags."""
    choices, parents, own_level, level, grace = task
    tests = TimedTests(scorer, choices, grace)
    parents = tests.eliminate(parents, tests.single, level)
    sources = tuple(each for each in parents if each not in choices.required)
    return sources + _own_history(scorer, (choices.target, choices.required, sources, own_level))
