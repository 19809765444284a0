"""A network for each window of a recording."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparsedig.analyses.calls import read_for
from sparsedig.analyses.parts import Study, pass_on_warnings, split_options, study_of
from sparsedig.analyses.timeline import OverTime, in_rows, over_time, timeline_of
from sparsedig.design.sums import Span
from sparsedig.errors import InputError, collected_warnings, counted, warn
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.results.changes import Timeline
from sparsedig.statistics.multiple_testing import false_discovery_rates
from sparsedig.statistics.part_selection import window_costs
from sparsedig.statistics.strengths import family_bits, own_p_values

STEPS_PER_WINDOW = 4
MAX_FAMILIES = 5_000_000  # windows × nodes, at about a kilobyte each


def rolling(data: Any, window: Any, step: Any = None, **options: Any) -> Timeline:
    """Find a network for each window, and follow each edge's strength through all of them.

    Parameters
    ----------
    data
        As in `fit`. Trials lie end to end.
    window
        A number of rows or, on a clock of dates, a duration such as `"90D"`. For spikes, seconds.
    step
        From the start of one window to the next, likewise. By default, a quarter of the window.
    **options
        Those of `fit`, except `subject`, `same_step`, `interventions`, `bootstrap`,
        `checkpoint`, `time_limit` and `device`. The error rate `alpha` holds in each window.

    Returns
    -------
    Timeline

    Examples
    --------
    >>> x = np.random.default_rng(0).standard_normal((900, 3))
    >>> x[600:, 2] += x[599:-1, 0]
    >>> rolling(x, window=300, step=300).edges[["start", "stop", "source", "target", "significant"]]
       start  stop  source  target  significant
    0      0   300       0       2        False
    1    300   600       0       2        False
    2    600   900       0       2         True
    """
    checked, reading = split_options("rolling", options)
    with collected_warnings():
        return roll_recording(read_for(data, checked, **reading), window, step, checked)


def roll_recording(recording: Recording, window: Any, step: Any, options: Options) -> Timeline:
    with study_of(recording, options) as study:
        length = in_rows(study, "window", window)
        stride = (
            max(length // STEPS_PER_WINDOW, 1) if step is None else in_rows(study, "step", step)
        )
        spans = _windows(study, length, stride)
        if study.is_linear and options.k == "auto" and options.in_degree is None:
            edges = over_time(study, spans, study.supported_edges(spans))
            networks = _networks_from_sums(study, spans, edges)
        else:
            networks = study.fits(spans)
            pass_on_warnings(networks, "window")
            edges = over_time(study, spans, [*map(study.edges_of, networks)])
    note = f"Every window has the same model. The error rate of {options.alpha:.3g} holds in each."
    settings = {"analysis": "rolling", "window": length, "step": stride}
    return timeline_of(study, spans, networks, edges, settings, note)


def _windows(study: Study, length: int, stride: int) -> list[Span]:
    if length > (total := study.whole[1]):
        raise InputError(
            f"A window of {length:,} steps is longer than the recording, which has {total:,}."
        )
    starts = range(0, total - length + 1, stride)
    if len(starts) > (most := MAX_FAMILIES // len(study.recording.names)):
        raise InputError(
            f"That makes {len(starts):,} windows, and the limit for so many nodes is {most:,}. "
            f"Use a longer {option('step')}."
        )
    spans = [(start, start + length) for start in starts]
    rows = np.array([*map(study.every_pair.rows, spans)])
    if rows.max() < study.min_rows:
        raise InputError(
            f"The window is too short for the model: it has at most {rows.max():,} rows that can "
            f"be used, and needs {study.min_rows:,}. Use a longer {option('window')} or a shorter "
            f"{option('lag')}."
        )
    if short := int(np.count_nonzero(rows < study.min_rows)):
        warn(f"Too few rows can be used in {counted(short, 'window')}, so those have no edges.")
    return spans


def _networks_from_sums(study: Study, spans: Sequence[Span], edges: OverTime) -> list[Network]:
    sums, chosen, found, along, measured = edges
    own = own_p_values(sums, found) * window_costs(sums)[sums.edges]
    information = family_bits(sums, found, chosen, study.options.correction)
    signs = np.sign(np.nan_to_num(measured["strength"])).astype(np.int64) * along.is_signed
    clock = study.timed(study.network([], ("bits", "lag"), "window")).settings
    delays = np.array([float(f"{lag * clock['clock_step']:.12g}") for lag in along.lags])
    note = (
        "Within this window, edges were chosen by stepwise F tests, at a false-discovery rate of "
        f"{study.options.alpha:.3g} (Benjamini and Hochberg, 1995)."
    )

    def network(at: int) -> Network:
        """The window's sums are `sums.gram(spans[at])`, and its design `sums.part(spans[at])`."""
        rows, p_values = sums.rows(spans[at]), np.ones(len(delays))
        kept = chosen[at] & (rows >= study.min_rows)
        p_values[kept] = false_discovery_rates(own[at, kept], study.pairs)
        columns = {
            "bits": measured["bits"][at],
            "p_value": p_values,
            "significant": p_values <= study.options.alpha,
            "lag": along.lags,
            "delay": delays,
            "sign": signs[at],
        }
        graph = study.network(
            study.families(sums, kept, information[at], columns), [*columns], "window"
        )
        return replace(graph, settings={**clock, "rows": rows}, notes=(*graph.notes, note))

    return [network(at) for at in range(len(spans))]
