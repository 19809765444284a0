"""Say what a graph cannot show."""

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.design import Design, Parents
from sparsedig.design.rows import thinned
from sparsedig.errors import counted, listed, warn
from sparsedig.execution import Runner
from sparsedig.selection import Selection
from sparsedig.statistics.residual_correlation import residual_correlations

# A series is taken to be filtered if further own lags leave less than this share of what one does.
FILTERED, FILTER_LAGS, FILTER_ROWS = 0.02, 4, 500


def warn_of_graph(
    selection: Selection, parents: list[Parents], is_whole: bool, runner: Runner
) -> None:
    """`is_whole` says that the graph is meant to hold every link, and not just the best few."""
    scorer, same_step = selection.scorer, selection.same_step
    scorer.fits.warn(parents)
    if not scorer.fits.has_residuals:
        return
    _warn_of_filtering(selection.design)
    if same_step is None and not is_whole:
        return
    if is_whole and (same_step is None or same_step.notable.any()):
        same_step = residual_correlations(scorer, parents, runner)
    if same_step is not None and (pairs := int(np.count_nonzero(same_step.notable)) // 2):
        matrix, names = same_step.matrix, selection.design.recording.names
        first, second = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
        warn(
            f"{counted(pairs, 'pair')} of series move together within one step (most of all "
            f"{names[first]!r} and {names[second]!r}, r = {matrix[first, second]:.2f}). A hidden "
            "common cause, sensors that pick up each other's signal, or a link faster than the "
            "sampling does that. Links among such series may be hidden or indirect."
        )


def _warn_of_filtering(design: Design) -> None:
    nodes = np.flatnonzero(design.own_lags >= FILTER_LAGS)
    if not design.adjusted or not len(nodes):
        return
    rows, values = thinned(design.rows, FILTER_ROWS), design.recording.values
    now, *past = (values[rows - lag][:, nodes].T for lag in range(FILTER_LAGS + 1))
    smooth = regress_each(now, past).squares < FILTERED * regress_each(now, past[:1]).squares
    if smooth.any():
        names = listed(design.recording.names[node] for node in nodes[smooth])
        warn(
            f"These series are so smooth that they seem to have been filtered: {names}. A filter "
            "spreads each value over its neighbours, which can hide links or reverse them. Use the "
            "unfiltered series if you have them."
        )
