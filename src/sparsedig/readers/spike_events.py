"""Put spikes from any source in order, in seconds and within their trials."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from sparsedig.errors import InputError, listed, warn
from sparsedig.readers.arrays import selected
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions, check_distinct, option
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording


@dataclass(frozen=True)
class Found:
    """Spikes as a source holds them, in any order. A time of NaN is padding.

    Attributes:
        units: Positions in `names`.
        rate: The times' ticks in a second, where the source says.
        spans: When each trial starts and stops, in seconds, where the source says.
        trials: Each spike's trial. Without it, a spike belongs to the span that holds it.
    """

    names: Sequence[Hashable]
    times: np.ndarray
    units: np.ndarray
    rate: float | None = None
    spans: np.ndarray | None = None
    trials: np.ndarray | None = None
    notes: Sequence[str] = ()


def from_trains(names: Sequence[Hashable], trains: Sequence[object]) -> Found:
    """One sequence of times for each unit."""
    arrays = [as_times(train, name) for name, train in zip(names, trains, strict=True)]
    if not arrays:
        raise InputError("There are no units.")
    units = np.repeat(np.arange(len(arrays)), [len(each) for each in arrays])
    return Found(names, np.concatenate(arrays), units)


def as_times(values: object, name: Hashable) -> np.ndarray:
    """A vector of times as doubles, with NaN where it is masked."""
    array = np.asanyarray(values)
    if array.dtype.kind not in "iuf" or sum(size > 1 for size in array.shape) > 1:
        raise InputError(
            f"The times of {name!r} must be a list of numbers, not {array.dtype} values of shape "
            f"{array.shape}."
        )
    if array.dtype.kind == "f" and array.itemsize < 8:
        # Widened directly, 0.007 would become 0.00699999975 and fall in the bin before.
        array = array.astype(str)
    return np.ma.filled(array.astype(float), np.nan).ravel()


def assemble(found: Found, options: ReadOptions) -> SpikeRecording:
    """Apply the options. Whatever is left out is counted in a note or a warning."""
    check_distinct(found.names)
    if found.rate is not None and options.sample_rate is not None:
        raise InputError(f"{option('sample_rate')} does not apply: these times state their unit.")
    times, units, trials = found.times, found.units, found.trials
    if (endless := np.isinf(times)).any():
        raise InputError(f"Unit {found.names[units[endless.argmax()]]!r} has an infinite time.")
    notes, kept = list(found.notes), ~np.isnan(times)
    if not kept.any():
        raise InputError("There are no spikes.")
    if not kept.all():
        notes.append(f"Missing times, read as padding: {np.count_nonzero(~kept):,}.")
    times, units = times[kept] / (options.sample_rate or found.rate or 1), units[kept]
    if found.spans is not None and trials is None:
        trials = np.searchsorted(found.spans[1:, 0], times, side="right")
    else:
        trials = np.zeros(len(times), np.int32) if trials is None else trials[kept]
    spans = _spans(times, trials, found.spans, options)
    inside = (times >= spans[trials, 0]) & (times <= spans[trials, 1])
    if not inside.any():
        raise InputError(f"No spike lies between {spans.min():g} and {spans.max():g} s.")
    if outside := np.count_nonzero(~inside):
        message = f"Spikes left out, as they are outside the observed time: {outside:,}."
        (warn if options.start is None and options.stop is None else notes.append)(message)
    order = np.lexsort((times, trials))
    order, live = order[inside[order]], spans[:, 1] >= spans[:, 0]
    recording = SpikeRecording(
        names=tuple(found.names),
        times=times[order],
        units=units[order].astype(np.int32),
        trials=(live.cumsum(dtype=np.int32) - 1)[trials[order]],
        spans=spans[live],
        open_ended=found.spans is None and options.stop is None,
        notes=(f"Spikes: {len(order):,} in {np.diff(spans[live]).sum():,.6g} s.", *notes),
    )
    return selected(recording, options)


def _spans(
    times: np.ndarray, trials: np.ndarray, stated: np.ndarray | None, options: ReadOptions
) -> np.ndarray:
    """With no stated start, time runs from 0, unless most of it would then be empty."""
    if stated is not None:
        low = -math.inf if options.start is None else options.start
        high = math.inf if options.stop is None else options.stop
        return np.column_stack([np.maximum(stated[:, 0], low), np.minimum(stated[:, 1], high)])
    first, last = np.full(trials.max() + 1, np.inf), np.full(trials.max() + 1, -np.inf)
    np.minimum.at(first, trials, times)
    np.maximum.at(last, trials, times)
    spans = np.column_stack([np.where((first >= 0) & (2 * first <= last), 0, first // 1), last])
    for side, given in enumerate((options.start, options.stop)):
        if given is not None:
            spans[np.isfinite(first), side] = given
    return spans


def join_spikes(parts: Sequence[Recording], sources: Sequence[str]) -> SpikeRecording:
    """Recordings as trials. A unit that one of them lacks was silent there."""
    trains = [part for part in parts if isinstance(part, SpikeRecording)]
    if len(trains) < len(parts):
        tables = [name for name, part in zip(sources, parts, strict=True) if part not in trains]
        raise InputError(f"Some trials are spike times, but not {listed(tables)}.")
    names = list(dict.fromkeys(name for part in trains for name in part.names))
    if partial := [name for name in names if any(name not in part.names for part in trains)]:
        warn(f"Absent from some trials, and taken to be silent there: {listed(partial)}.")
    firsts = np.cumsum([0, *(len(part.spans) for part in trains)], dtype=np.int32)
    places = [np.array([names.index(name) for name in part.names], np.int32) for part in trains]
    return SpikeRecording(
        names=tuple(names),
        times=np.concatenate([part.times for part in trains]),
        units=np.concatenate([at[part.units] for at, part in zip(places, trains, strict=True)]),
        trials=np.concatenate([part.trials + at for at, part in zip(firsts, trains, strict=False)]),
        spans=np.concatenate([part.spans for part in trains]),
        open_ended=any(part.open_ended for part in trains),
        notes=(f"Trials: {len(parts):,} inputs, matched by unit.", *trains[0].notes[1:]),
    )


def in_bins(recording: Recording, width: float | None) -> Recording:
    """Bin spikes, if a width is given."""
    if width is None:
        return recording
    if not isinstance(recording, SpikeRecording):
        raise InputError(f"{option('bin_width')} applies only to spike times.")
    if isinstance(width, bool) or not (isinstance(width, int | float | np.number) and width > 0):
        raise InputError(f"{option('bin_width')} takes a positive number of seconds.")
    rows = min(recording.seconds / width, 1e18)
    check_size(int(rows), len(recording.names), 1)
    if not recording.bin_counts(width).any():
        raise InputError(f"No trial is as long as one bin of {width:g} s.")
    return recording.binned(width)
