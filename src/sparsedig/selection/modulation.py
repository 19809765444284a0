"""Whether a season or a response changes in size or timing from one repeat to the next."""

import math
from dataclasses import replace

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.deterministic import DeterministicTerm, Response, Season, Timeline, in_blocks
from sparsedig.selection.panel import Panel

MIN_BLOCK, MIN_BLOCKS = 40, 4
MAX_SERIES = 16  # those with the largest course
CLEAR = 2.0  # the mean F ratio. Ordinary autocorrelation gives a little over 1.


def with_modulation(
    term: DeterministicTerm, values: np.ndarray, time: Timeline, panel: Panel
) -> DeterministicTerm:
    """`values` still hold the term, but no other."""
    varied: DeterministicTerm
    if isinstance(term, Season):
        varied = replace(term, block=round(term.period * math.ceil(MIN_BLOCK / term.period)))
        starts = varied.blocks(time)
    else:
        varied, starts = Response(varies=True), np.flatnonzero(Response.places(time) == 0)
    lengths = np.diff(starts, append=len(values))
    if len(starts) < MIN_BLOCKS or np.median(lengths) < max(MIN_BLOCK, lengths.max() / 3):
        return term
    values = values - values.mean(axis=0)
    course = term.fitted(values, time)
    watched = np.argsort(-course.var(axis=0) / (values.var(axis=0) + 1e-300))[:MAX_SERIES]
    left, *terms = in_blocks(values[:, watched], course[:, watched], starts)
    # The noise is whitened by its last step, as that is once the modulation is out.
    rest = regress_each(left, terms).residuals.reshape(len(watched), -1)
    slopes = regress_each(rest[:, 1:], [rest[:, :-1]]).slopes.repeat(len(starts), axis=0)
    left, *terms = (each[:, 1:] - slopes * each[:, :-1] for each in (left, *terms))
    before, after = (
        regress_each(left, each).squares.reshape(len(watched), -1).sum(axis=1)
        for each in ([], terms)
    )
    count, residual_df = 2 * len(starts), len(values) - 4 * len(starts)
    ratios = (before - after) / count / np.maximum(after / residual_df, 1e-300)
    seen = Panel(panel.series, min(panel.independent, len(watched)))
    return (
        varied
        if ratios.max() > CLEAR and seen.log_odds(ratios, count, residual_df, CLEAR) < 0
        else term
    )
