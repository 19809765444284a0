"""From the links' delays: the window that all pairs share, and the pairs that get their own."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from sparsedig.design.delays import Delays, Window
from sparsedig.design.design import Design
from sparsedig.errors import warn
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Grace, Runner, Stopped
from sparsedig.search import Choices
from sparsedig.selection.delays import WINDOW_ALPHA, Model
from sparsedig.statistics.multiple_testing import searched_pairs
from sparsedig.statistics.timed_tests import TimedTests

# The shared window covers this share of the links, and stretches to any that are a little longer.
# Some links of lag 1 are counted in, so that one or two others do not widen every pair.
SHARED_SHARE, STRETCH, PRIOR_LINKS = 0.75, 1.5, 4
MAX_COLUMNS = 12_000  # sources times their lags


def windows_of(
    models: list[Model], design: Design, takes_states: bool, least: int, longest: int, reach: int
) -> tuple[int, Delays]:
    """The length of the shared window, from `least` to `longest`, and the windows beside it.

    Short delays that are common get into the shared window, where a link that is too weak to show
    its own delay can still be found. Where many delays are too long for it, it is lag 1.
    """
    found: dict[tuple[int, int], Window] = defaultdict(tuple)
    for target, model in enumerate(models):
        for node, lag in sorted(model.terms):
            found[node, target] += (lag,)
    # A link that starts within `longest` falls back on the shared window if its own does not pay.
    ends = [min(lags[-1], max(lags[0], longest)) for lags in found.values()]
    extents = sorted([1] * PRIOR_LINKS + ends)
    usual = extents[math.ceil(SHARED_SHARE * (len(extents) - 1))]
    lag = max(each for each in extents if each <= min(STRETCH * usual, longest))
    lag = max(lag if usual <= longest else 1, least)
    shared, windows = tuple(range(1, lag + 1)), {}
    for pair, lags in found.items():
        if pair[0] in design.covariates:
            lags = tuple(sorted({*shared, *lags}))
        # A needless lag costs a regression one column, but multiplies a table of counts.
        if lags != shared and (takes_states or lags[-1] > lag):
            windows[pair] = lags
    places = max(lag, Delays(windows).widest) + max(*(each.own_lag for each in models), lag) - lag
    return lag, _within(Delays(windows, reach), max(MAX_COLUMNS // places - design.nodes, 0))


def _within(delays: Delays, most: int) -> Delays:
    if len(delays.sources) <= most:
        return delays
    warn(
        f"Only the {most:,} shortest of {len(delays.windows):,} delays fit in memory, so links at "
        "longer ones may be missing. Use fewer nodes."
    )
    by_length = sorted(delays.windows.items(), key=lambda each: each[1][-1])
    return replace(delays, windows=dict(by_length[:most]))


def overlapping(design: Design) -> list[tuple[int, int]]:
    """The edges whose own window starts within the shared one."""
    return [
        pair
        for pair, lags in design.delays.windows.items()
        if lags[0] <= design.lag and pair[0] not in design.covariates
    ]


def paying(
    design: Design, scorer: Scorer, models: list[Model], choices: list[Choices], runner: Runner
) -> Delays:
    """Without the overlapping windows whose edge fails the tests that pay for them.

    The shared window costs nothing, so such an edge may still pass there.
    """
    doubted, grace, tasks = overlapping(design), Grace(runner.deadline), []
    for target in sorted({target for _, target in doubted}):
        nodes = {node for node, _ in models[target].terms}.difference(design.covariates)
        if len(nodes) <= scorer.capacity:
            task = choices[target], tuple(sorted(nodes)), grace
            tasks.append((task, scorer.tests.work * len(nodes)))
    level, windows = math.log(WINDOW_ALPHA / searched_pairs(choices)), dict(design.delays.windows)
    with suppress(Stopped):
        for (each, parents, _), log_p in runner.map(_final_log_p, scorer, tasks):
            for parent, value in zip(parents, log_p, strict=True):
                if value > level and (parent, each.target) in doubted:
                    del windows[parent, each.target]
    return replace(design.delays, windows=windows)


def _final_log_p(scorer: Scorer, task: tuple[Choices, tuple[int, ...], Grace]) -> list[float]:
    choices, parents, grace = task
    return TimedTests(scorer, choices._replace(required=()), grace).final(parents).log_p
