"""What `rolling` and `segment` share: lengths and times on the clock, and edges over time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparsedig.analyses.models import PartModels
from sparsedig.analyses.parts import Study, marked
from sparsedig.design.sums import Span, Sums
from sparsedig.errors import InputError
from sparsedig.keywords import option
from sparsedig.options import is_whole
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.results import Network
from sparsedig.results.changes import Timeline
from sparsedig.results.model.estimation import Estimation
from sparsedig.statistics.strengths import (
    Directions,
    Measured,
    added_bits,
    directions,
    measure,
    strengths,
)


class OverTime(NamedTuple):
    """Every edge of any part's graph, in every part. The arrays are `(parts, edges)`."""

    sums: Sums
    chosen: np.ndarray
    found: Measured
    along: Directions
    columns: dict[str, np.ndarray]


def over_time(study: Study, spans: Sequence[Span], graphs: Sequence[np.ndarray]) -> OverTime:
    """Each edge is measured given the other parents that its target has in that part."""
    sums = study.sums(graphs)
    chosen = np.array([marked(sums, edges) for edges in graphs])
    found = measure(sums, spans, study.runner, chosen)
    along = directions(sums, found)
    strength, std_error, _ = strengths(sums, found, along)
    bits = added_bits(sums, found, study.options.correction)
    columns = {"strength": strength, "std_error": std_error, "bits": bits}
    for each in columns.values():
        each[[sums.rows(span) < study.min_rows for span in spans]] = np.nan
    return OverTime(sums, chosen, found, along, columns)


def timeline_of(
    study: Study,
    spans: Sequence[Span],
    networks: Sequence[Network],
    edges: OverTime,
    settings: dict[str, Any],
    note: str,
) -> Timeline:
    ends, p_values = study.ends(edges.sums), np.full(edges.chosen.shape, np.nan)
    places = {
        pair: at
        for at, pair in enumerate(zip(*(each.tolist() for each in ends.values()), strict=True))
    }
    for row, network in zip(p_values, networks, strict=True):
        own = [places[parent, each.target] for each in network.families for parent in each.parents]
        row[own] = [value for each in network.families for value in each.columns["p_value"]]
    columns = edges.columns | {"p_value": p_values, "significant": p_values <= study.options.alpha}
    table = {name: np.tile(each, len(spans)) for name, each in ends.items()}
    starts, stops = (times_of(study, rows) for rows in np.array(spans).T)
    return Timeline(
        tuple(networks),
        table | {name: each.ravel() for name, each in columns.items()},
        study.settings | settings | {"min_rows": study.min_rows},
        (*study.selection.notes, note),
        tuple(study.warnings),
        starts=starts,
        stops=stops,
        with_model=_models(study, spans),
    )


def _models(study: Study, spans: Sequence[Span]) -> PartModels | None:
    model, design = study.selection.specification, study.selection.design
    if not study.is_linear or model.estimator.takes_spikes:
        return None
    whole = Estimation(study.recording, model, design, {}, (), study.settings)
    return PartModels(whole, design.rows, spans)


def times_of(study: Study, rows: np.ndarray) -> pd.Index:
    """When some rows begin. Without a clock that runs on through all trials, their numbers."""
    recording, bounds = study.recording, study.trial_bounds
    if isinstance(recording, SpikeRecording):
        step, origins = study.settings["step_seconds"], recording.spans[:, 0]
        if (origins[1:] < recording.spans[:-1, 1]).any():
            origins = bounds[:-1] * step
        trials = np.searchsorted(bounds[1:-1], rows, "right")
        return pd.Index((origins[trials] + (rows - bounds[trials]) * step).round(9))
    clock = recording.clock
    if not (clock and clock.step and clock.stamps.is_monotonic_increasing):
        return pd.Index(rows)
    end = clock.stamps[-1:] + clock.step
    if end.dtype.kind == "f" and end[0].is_integer():
        end = end.astype(clock.stamps.dtype)
    return clock.stamps.append(end)[rows].rename(None)


def in_rows(study: Study, name: str, length: Any) -> int:
    """A whole number is rows, and a duration is on the clock. For spikes, a number is seconds."""
    is_spikes, clock = isinstance(study.recording, SpikeRecording), study.recording.clock
    step: Any = study.settings["step_seconds"] if is_spikes else clock and clock.step
    rows = math.nan
    if not isinstance(length, Real):
        with suppress(ValueError, TypeError, OverflowError):
            rows = pd.Timedelta(length) / (pd.Timedelta(seconds=step) if is_spikes else step)
    elif not isinstance(length, bool):
        rows = float(length) / step if is_spikes else float(length) if is_whole(length) else rows
    if not (isinstance(rows, float) and 0.5 < rows < math.inf):
        kind = "a whole number of rows"
        kind += ", or a duration such as '90min'" * isinstance(step, pd.Timedelta)
        kind = "a number of seconds" if is_spikes else kind
        raise InputError(f"{option(name)} takes {kind}, not {length!r}.")
    return round(rows)
