"""The times at which a network changes, and the graph in between."""

import math
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from sparsedig.analyses.calls import read_for
from sparsedig.analyses.groups import Groups, on_one_scale
from sparsedig.analyses.parts import Study, marked, pass_on_warnings, split_options, study_of
from sparsedig.analyses.timeline import in_rows, over_time, timeline_of
from sparsedig.design.sums import Span
from sparsedig.errors import InputError, collected_warnings
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.results.changes import Timeline
from sparsedig.statistics.change_points import (
    FINE_STEPS,
    block_grid,
    confirmed_breaks,
    optimal_breaks,
    refined,
)

MIN_SEGMENT_BLOCKS, MIN_SEGMENT_ROWS = 2, 50
# An edge is a candidate if the whole recording supports it, or one of so many equal parts does.
PARTS = (3, 8)
MIN_PART_ROWS = 100
REACH = 3  # blocks by which a cut may move


def segment(data: Any, *, min_length: Any = None, **options: Any) -> Timeline:
    """Find the times at which the network changes, and the graph in between.

    The number of breaks is automatic. A shift of level, variance or own dynamics alone is not one,
    and the chance of any break in a recording with no change is at most `alpha`.

    Parameters
    ----------
    data
        As in `fit`. Trials lie end to end.
    min_length
        The shortest segment, given like the window of `rolling`. By default 2% of the recording,
        and at least 50 rows.
    **options
        Those of `fit`, except `subject`, `same_step`, `interventions`, `bootstrap`,
        `checkpoint`, `time_limit` and `device`. `k` is the number of edges in each segment.

    Returns
    -------
    Timeline

    Examples
    --------
    >>> x = np.random.default_rng(0).standard_normal((900, 3))
    >>> x[600:, 2] += x[599:-1, 0]
    >>> found = segment(x)
    >>> [abs(row - 600) < 18 for row in found.breaks], [net.k for net in found.networks]
    ([True], [0, 1])
    """
    checked, reading = split_options("segment", options)
    with collected_warnings():
        return segment_recording(read_for(data, checked, **reading), min_length, checked)


def segment_recording(recording: Recording, min_length: Any, options: Options) -> Timeline:
    with ExitStack() as studies:
        study, breaks = studies.enter_context(study_of(recording, options)), {}
        blocks = block_grid(study.every_pair, study.whole)
        graphs = _candidates(study, _equal_parts(study))
        if cuts := _best_cuts(study, graphs, blocks, min_length):
            # A shift of level or gain at a cut may have misled the automatic choices.
            even, scales = on_one_scale(recording, np.array(cuts))
            pieces = list(pairwise([0, *cuts, study.whole[1]]))
            if even is not recording:
                study.runner.progress.close()
                study = studies.enter_context(study_of(even, options))
                graphs = _candidates(study, pieces)
            sums, tests = study.sums(graphs, pieces), (study.pairs, len(blocks))
            units, pooled = Groups(study, pieces, scales).slope_units(sums), marked(sums, graphs[0])
            breaks = confirmed_breaks(
                sums, pieces, units, pooled, tests, options.alpha, study.runner
            )
        spans = list(pairwise([0, *breaks, study.whole[1]]))
        networks = study.fits(spans)
        pass_on_warnings(networks, "segment")
        edges = over_time(study, spans, [*map(study.edges_of, networks)])
    note = (
        "Kept the breaks of the best partition across which some edge differs, at an error rate "
        f"of {options.alpha:.3g}."
    )
    settings = {"analysis": "segment", "break_p_values": list(breaks.values())}
    return timeline_of(study, spans, networks, edges, settings, note)


def _equal_parts(study: Study) -> list[Span]:
    plain, whole = study.every_pair, study.whole
    most = plain.rows(whole) // max(MIN_PART_ROWS, study.min_rows)
    counts = sorted({min(count, most) for count in PARTS} - {0, 1})
    return [each for count in counts for each in plain.cut(whole, count)]


def _candidates(study: Study, parts: list[Span]) -> list[np.ndarray]:
    """The edges of the whole recording, and then those of each part.

    An edge that shows in one part by chance is just what a cut would gain from, so the parts are
    held to a level at which false edges stay rare however many true ones there are.
    """
    [pooled] = study.supported_edges([study.whole])
    strict = replace(study.options, alpha=study.options.alpha / max(len(pooled), 1))
    return [pooled, *study.supported_edges(parts, strict)]


def _best_cuts(
    study: Study, graphs: list[np.ndarray], blocks: list[Span], min_length: Any
) -> list[int]:
    """The cuts of the best partition of the blocks, each moved to its likeliest row nearby."""
    whole, runner, rows = study.whole, study.runner, study.every_pair.rows(study.whole)
    shortest = MIN_SEGMENT_ROWS if min_length is None else in_rows(study, "min_length", min_length)
    shortest = max(shortest, study.min_rows)
    least = max(math.ceil(shortest * len(blocks) / rows), MIN_SEGMENT_BLOCKS)
    if len(blocks) < 2 * least:
        raise InputError(
            f"Too few rows: {rows:,} can be used, which is too few for two segments of "
            f"{least * rows // len(blocks):,}. Use a shorter {option('lag')} or "
            f"{option('min_length')}, or more data."
        )
    if not any(map(len, graphs)):
        return []
    sums = study.sums(graphs)
    bounds = [0, *optimal_breaks(sums, blocks, least, runner), whole[1]]
    work = sums.work(whole) + FINE_STEPS * sums.work((0, 0))
    tasks = [(bounds[at : at + 3], work) for at in range(len(bounds) - 2)]
    runner.progress.stage("Placing breaks", work * len(tasks))
    return [
        row
        for _, row in runner.map(refined, (sums, REACH * whole[1] // len(blocks), shortest), tasks)
    ]
