"""Responses that are spread over many steps, as a smooth source's change over a span of lags.

Neighbouring lags of a smooth series are near copies, so the first few of a long response stand in
for all of it, and understate its delay.
"""

from collections.abc import Callable

import numpy as np

from sparsedig.design.delays import spans_within, window_cost
from sparsedig.design.design import Design, Term
from sparsedig.design.rows import thinned
from sparsedig.selection.distributed_lags import DistributedLags

SHORT, LONG, SAMPLE = 4, 16, 500  # steps, and the rows on which changes over those are compared
MIN_RATIO = 1.3


def smooth_nodes(design: Design) -> set[int]:
    """The series whose changes persist more than a random walk's, by the variance ratio."""
    rows = np.flatnonzero(design.history >= LONG)
    if len(rows) < SAMPLE:
        return set()
    rows, values = thinned(rows, SAMPLE), design.recording.values
    short, long = (
        np.subtract(values[rows], values[rows - steps], dtype=float).var(axis=0) / steps
        for steps in (SHORT, LONG)
    )
    return set(np.flatnonzero(long > MIN_RATIO * short).tolist()) - set(design.recording.categories)


def with_span(
    regression: Callable[[list[Term]], DistributedLags],
    given: list[Term],
    terms: list[Term],
    source: int,
    reach: int,
) -> list[Term]:
    """`terms`, with the source's best span in place of its lags if that tells more for its cost."""
    rest = [term for term in terms if term[0] != source]
    windows = [tuple(lag for node, lag in sorted(terms) if node == source), *spans_within(reach)]
    fit = regression(rest + [(source, lag) for lag in sorted(set().union(*windows))])

    def log_p(lags: tuple[int, ...]) -> float:
        own = [(source, lag) for lag in lags]
        return fit.log_p(own + rest + given, np.arange(len(own))[None])[0] + window_cost(
            lags, reach
        )

    return sorted(rest + [(source, lag) for lag in min(windows, key=log_p)])
