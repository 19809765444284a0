"""Lay subjects or conditions end to end, on one scale, so that one specification suits them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sparsedig.analyses.parts import Study, study_of
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.screening import within_range
from sparsedig.design.sums import Span, Sums
from sparsedig.errors import InputError, listed, warn
from sparsedig.estimators import BY_NAME
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.readers.groups import Key, read_groups
from sparsedig.recording import Recording
from sparsedig.recording.joining import check_steps, join
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.statistics.strengths import MIN_OBSERVED

CLIPPED_SHARE = 0.01


class Groups(NamedTuple):
    """A study, with each group's rows and what each of its nodes was divided by."""

    study: Study
    spans: list[Span]
    scales: np.ndarray

    def slope_units(self, sums: Sums) -> np.ndarray:
        """`(groups, edges)`: what puts slopes back in the units that the series came in."""
        ends = self.study.ends(sums)
        return self.scales[:, ends["target"]] / self.scales[:, ends["source"]]


def grouped(
    data: Any, by: Mapping[str, Any], options: Options, reading: Mapping[str, Any]
) -> dict[Key, Recording]:
    reading = {name: value for name, value in reading.items() if value is not None}
    named = options.estimator
    estimator = BY_NAME.get(named) if isinstance(named, str) else named
    is_events = getattr(estimator, "takes_spikes", False)
    return read_groups(data, by, reading | ({"spikes": True} if is_events else {}))


@contextmanager
def study_of_groups(
    parts: Sequence[Recording], names: Sequence[str], options: Options
) -> Iterator[Groups]:
    """`names` are for messages, such as "subject 'a'"."""
    for part, name in zip(parts, names, strict=True):
        unshared = set(part.names) ^ set(parts[0].names)
        # A list of spikes cannot name a unit that is silent in it. Joining warns of those.
        if len(unshared) > (len(part.names) / 2 if isinstance(part, SpikeRecording) else 0):
            raise InputError(
                f"The nodes differ: only one of {names[0]} and {name} has "
                f"{listed(sorted(unshared, key=str))}. Read the shared ones with "
                f"{option('columns')}."
            )
    check_steps(parts)
    whole = join(parts)
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    whole = replace(whole, notes=notes[:12])
    if isinstance(whole, SpikeRecording):
        trials = [len(part.spans) for part in parts]  # type: ignore[attr-defined]
    else:
        trials = [len(part.trial_starts) for part in parts]
    whole, scales = on_one_scale(whole, np.cumsum([len(part.values) for part in parts[:-1]]))
    with study_of(whole, options) as study:
        spans = list(pairwise(study.trial_bounds[np.cumsum([0, *trials])].tolist()))
        study.check_rows(spans, names)
        for span, name in zip(spans, names, strict=True):
            if len(scarce := np.flatnonzero(study.every_pair.observed(span) < MIN_OBSERVED)):
                nodes = listed(whole.names[node] for node in study.selection.positions[scarce])
                warn(f"Too many values are missing in {name} to measure the edges of {nodes}.")
        yield Groups(study, spans, scales)


def on_one_scale(whole: Recording, ends: np.ndarray) -> tuple[Recording, np.ndarray]:
    """Centre each group's series, and divide them by the spread of their own innovations.

    Groups end at the rows `ends`. States and spikes stay as they are. Also returns the divisors.
    """
    nodes = np.setdiff1d(np.arange(len(whole.names)), nodes_with_states(whole))
    scales = np.ones((len(ends) + 1, len(whole.names)))
    if isinstance(whole, SpikeRecording) or not len(nodes):
        return whole, scales
    whole = replace(
        within_range(whole), gaps=np.union1d(whole.gaps, np.setdiff1d(ends, whole.trial_starts))
    )
    values = whole.values.astype(float)
    for part, ages, scale in zip(
        np.split(values, ends), np.split(whole.ages(), ends), scales, strict=True
    ):
        series, later = part[:, nodes], np.flatnonzero(ages)
        known = np.count_nonzero(~np.isnan(series), axis=0)
        places = np.outer([CLIPPED_SHARE, 0.5, 1 - CLIPPED_SHARE], known).astype(np.int64)
        low, centre, high = np.take_along_axis(np.sort(series, axis=0), places, axis=0)
        clipped = series.clip(low, high) - centre
        clipped -= np.nansum(clipped, axis=0) * reciprocal(known)
        is_whole = ~np.isnan(clipped[later] + clipped[later - 1])
        now, past = (np.where(is_whole, clipped[rows], 0) for rows in (later, later - 1))
        left = now - past * (now * past).sum(axis=0) * reciprocal((past**2).sum(axis=0))
        spread = np.sqrt((left**2).sum(axis=0) * reciprocal(is_whole.sum(axis=0)))
        scale[nodes] = np.where(spread > 0, spread, 1.0)
        part[:, nodes] = (series - centre) / scale[nodes]
    return replace(whole, values=values), scales
