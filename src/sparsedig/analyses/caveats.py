"""Say what a graph cannot show."""

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.design import Design, Parents
from sparsedig.design.rows import thinned
from sparsedig.errors import listed, warn
from sparsedig.execution import Runner
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.results import Pair
from sparsedig.selection import Selection
from sparsedig.statistics.residual_correlation import (
    NOTABLE,
    ResidualCorrelations,
    residual_correlations,
)
from sparsedig.statistics.same_step_pairs import has_pairs, same_step_pairs

# A series is taken to be filtered if further own lags leave less than this share of what one does.
FILTERED, FILTER_LAGS, FILTER_ROWS = 0.02, 4, 500
THIN = 3  # edges for each strong same-step pair


def caveats_of_graph(
    selection: Selection,
    parents: list[Parents],
    options: Options,
    runner: Runner,
    left: ResidualCorrelations | None = None,
) -> tuple[Pair, ...]:
    """Warn of what a graph may hide, and return the pairs that still move together.

    `left` is what the graph leaves, where the scorer cannot tell.
    """
    scorer, pilot = selection.scorer, selection.same_step
    scorer.fits.warn(parents)
    if not scorer.fits.has_residuals:
        return ()
    _warn_of_filtering(selection.design)
    if left is None:
        if pilot is not None and not (has_pairs(pilot, options.alpha) or pilot.notable.any()):
            return ()
        left = residual_correlations(scorer, parents, runner)
    at = selection.positions.tolist()
    pairs = [
        Pair(at[one], at[other], *rest)
        for one, other, *rest in same_step_pairs(left, options.alpha)
    ]
    # The best few edges leave out links, which would pass for something hidden. The pilot has all.
    if (judged := left if options.chooses_k else None if options.same_step else pilot) is not None:
        strong = sum(abs(each.correlation) > NOTABLE for each in pairs)
        is_thin = sum(map(len, parents)) < THIN * strong
        can_add = not selection.design.recording.categories
        _warn_of_pairs(selection, judged, is_thin and can_add and not options.same_step, pairs)
    return tuple(pairs)


def _warn_of_pairs(
    selection: Selection, found: ResidualCorrelations, suggests: bool, pairs: list[Pair]
) -> None:
    matrix, names = found.matrix, selection.design.recording.names
    count = int(np.count_nonzero(found.notable)) // 2 or suggests * len(pairs)
    if not count:
        return
    first, second = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    warn(
        f"{f'{count:,} pairs of' if count > 1 else 'Two'} series move together within one step "
        f"({'most of all ' * (count > 1)}"
        f"{names[first]!r} and {names[second]!r}, r = {matrix[first, second]:.2f}). A hidden "
        "common cause, sensors that pick up each other's signal, or a link faster than the "
        "sampling does that. Links among such series may be hidden or indirect."
        + f" To look for links faster than the sampling, use {option('same_step', True)}."
        * suggests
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
