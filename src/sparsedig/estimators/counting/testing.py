"""P-values, delays and signs for the parents of a target, from counts.

Each parent gets a G-test of its whole table, against the exact mean of G under permutation within
strata. That test is weak when the table is large and the link is a plain rise or fall, so a test
pooled over the strata runs beside it, as do both tests on each single lag. The best of them counts,
and pays for the others.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.counting.contingency import occupied_cells, parent_statistics
from sparsedig.estimators.counting.tables import (
    Sources,
    Target,
    contexts_of,
    entropy_of,
    join,
    tally,
)
from sparsedig.estimators.surrogates import shifted_log_p, shifts
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.estimators.tests import Evidence, Scores, Tests, TooFewRows

if TYPE_CHECKING:
    from sparsedig.estimators.counting.engine import CountingScorer

# With fewer rows than this for each combination of states that occurs, few can be compared.
ROWS_PER_CONTEXT = 5
# A source is slow if this much of its agreement with itself, beyond chance, lasts so many steps.
SLOW_AGREEMENT, SLOW_STEPS = 0.25, 6


class CountingTests(Tests):
    columns = ("lag", "sign")
    # Tests that look for a plain rise or fall can rank a source above its whole table's value.
    shortlist = 4

    def __init__(self, scorer: "CountingScorer") -> None:
        self._scorer, self.must_recur = scorer, scorer.design.adjusted

    def evidence(self, target: int, parents: Parents) -> Evidence:
        return _evidence(self._scorer, target, parents)

    def given_all(self, target: int, sources: Parents) -> list[float]:
        scorer = self._scorer
        labels, _ = contexts_of(scorer.sources, scorer.target(target), np.array(sources, np.int64))
        if (contexts := np.count_nonzero(np.bincount(labels))) * ROWS_PER_CONTEXT > scorer.rows:
            raise TooFewRows(
                f"{scorer.rows:,} rows fall into {contexts:,} combinations of past states, and a "
                f"test needs {ROWS_PER_CONTEXT} rows for each"
            )
        return self.evidence(target, sources).log_p

    def scores(self, target: int, parents: Parents) -> Scores:
        """A row's score is the ratio of its outcome's chances with and without a parent, less 1.

        The scores add up to Pearson's chi-square.
        """
        sources, side = self._scorer.sources, self._scorer.target(target)
        cells, count = contexts_of(sources, side, np.array(parents, np.int64))
        count = join(cells, count, side.present, side.outcomes)
        # From here on, one row stands for each occupied cell.
        sizes, rows = tally(cells, count), np.zeros(count, np.int64)
        rows[cells] = np.arange(len(cells))
        occupied = np.flatnonzero(sizes)
        sizes, rows = sizes[occupied], rows[occupied]
        few = sources._replace(
            symbols=sources.symbols[np.array(parents)[:, None], rows],
            states=sources.states[list(parents)],
        )
        side, members = (
            side._replace(history=side.history[rows], present=side.present[rows]),
            np.arange(len(parents)),
        )

        def chances(kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
            """Given some parents: each cell's chance and context, and the degrees of freedom."""
            contexts, count = contexts_of(few, side, kept)
            joint = contexts.copy()
            join(joint, count, side.present, side.outcomes)
            totals, together = np.bincount(contexts, sizes), np.bincount(joint, sizes)
            free = np.count_nonzero(together) - np.count_nonzero(totals)
            return together[joint] / totals[contexts], contexts, int(free)

        (full, contexts, free), by_cell = chances(members), np.zeros((2, len(parents), count))
        degrees = np.empty(len(parents))
        for place in members:
            null, _, fewer = chances(np.delete(members, place))
            ratios = full / null - 1
            by_cell[:, place, occupied] = ratios, np.bincount(contexts, full * ratios)[contexts]
            degrees[place] = max(free - fewer, 1)
        products, information = by_cell.take(cells, axis=2)
        return Scores(products, information, degrees, np.full(len(parents), -np.inf))


def _evidence(counts: "CountingScorer", target: int, parents: Parents) -> Evidence:
    design, side, sources = counts.design, counts.target(target), np.array(parents, np.int64)
    cells, sizes = occupied_cells(counts.sources, side, sources)
    windows = [design.source_terms(parent) for parent in parents]
    lags = max(map(len, windows))
    # A narrower window repeats its last term.
    terms = np.array([each + each[-1:] * (lags - len(each)) for each in windows])
    nodes, rows = terms[:, :, :1], design.rows[cells]
    earlier = design.earlier(rows, terms[:, :, 1:])
    shape = len(parents), lags + (lags > 1), 2, len(cells)
    views, values = np.empty(shape, np.uint32), np.zeros(shape)
    views[:, -lags:, 0] = counts.codes[nodes, earlier]
    views[:, 0, 0], views[:, :, 1] = (
        counts.sources.symbols[sources[:, None], cells],
        side.present[cells],
    )
    values[:, -lags:, 0] = design.recording.values[earlier, nodes]
    values[:, :, 1] = design.recording.values[rows, target]
    values -= values[..., :1]
    statistics = parent_statistics(
        side.history[cells], side.histories, views, counts.sources.states[sources], values, sizes
    )

    result, categories = Evidence([], {"lag": [], "sign": []}), design.recording.categories
    for parent, tests, window in zip(parents, statistics.tolist(), windows, strict=True):
        singles = [_best_log_p(*test) for test in tests[-lags:]]
        place = singles.index(log_p := min(singles))
        node, lag = window[place]
        if len(window) > 1:
            log_p = min(log_p + math.log(len(window)), _table_log_p(*tests[0][:3])) + math.log(2)
        if log_p < -3 and is_slow(counts.sources.symbols[parent]):
            log_p = max(log_p, _shifted_log_p(counts, side, sources, parent, tests[0][1]))
        g, _, _, pooled, _, covariance = tests[place - lags]
        has_sign = (pooled > min(9, g / 2)) and not {node, target} & categories.keys()
        result.log_p.append(min(log_p, 0.0))
        result.columns["lag"].append(lag)
        result.columns["sign"].append(has_sign * ((covariance > 0) - (covariance < 0)))
    return result


def _table_log_p(g: float, mean: float, degrees: float) -> float:
    # In small tables G is close to a stretched chi-square. In tiny ones it hardly varies.
    stretch = min(mean / degrees, 1.25) if degrees else 1.0
    return chi_square_log_p(g / stretch, mean / stretch)


def _best_log_p(
    g: float, mean: float, degrees: float, pooled: float, tests: float, _: float
) -> float:
    pooled_log_p = chi_square_log_p(pooled, 1) + math.log(tests)
    return min(_table_log_p(g, mean, degrees), pooled_log_p) + math.log(2)


def is_slow(symbols: np.ndarray) -> bool:
    def agreement(steps: int) -> float:
        return np.count_nonzero(symbols[steps:] == symbols[:-steps]) / (len(symbols) - steps)

    if len(symbols) < 4 * SLOW_STEPS:
        return False
    chance = min(agreement(len(symbols) // 2), agreement(len(symbols) // 3))
    return agreement(SLOW_STEPS) - chance > SLOW_AGREEMENT * (1 - chance)


def _shifted_log_p(
    counts: "CountingScorer", side: Target, parents: np.ndarray, source: int, mean: float
) -> float:
    labels, count = contexts_of(counts.sources, side, parents[parents != source])
    given, only = side._replace(history=labels, histories=count), np.zeros(1, np.int64)
    symbols, states, widths = (each[source : source + 1] for each in counts.sources)
    before = entropy_of(counts.sources, given, only[:0])

    def g_after(shift: int) -> float:
        after = entropy_of(Sources(np.roll(symbols, shift, axis=1), states, widths), given, only)
        return 2 * math.log(2) * (before - after) / counts.unit

    return shifted_log_p(g_after, shifts(counts.design), mean)
