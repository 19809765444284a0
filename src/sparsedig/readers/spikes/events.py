"""Put spikes from any source in order, in seconds and within their trials."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions, check_distinct, chosen_or_usable, number_above
from sparsedig.recording import Recording
from sparsedig.recording.double_counts import without_double_counts
from sparsedig.recording.spikes import SpikeRecording


@dataclass(frozen=True)
class Found:
    """Spikes as a source holds them, in any order. A time of NaN is padding.

    `units` are positions in `names`. `rate` is the times' ticks in a second, if the source says.
    `observed` holds each unit's intervals of observation, in ticks: each stretch that they share is
    a trial. `aside` gives reasons to leave out some units.
    """

    names: Sequence[Hashable]
    times: np.ndarray
    units: np.ndarray
    rate: float | None = None
    observed: Sequence[np.ndarray] = ()
    aside: Mapping[str, Sequence[Hashable]] = field(default_factory=dict)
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
    if options.repeats != "keep":
        options.refuse({"repeats"}, "spike times, unless it is 'keep'")
    start = number_above(options.start, -math.inf, "start")
    stop = number_above(options.stop, -math.inf if start is None else start, "stop")
    times, units, rate = found.times, found.units, options.sample_rate or found.rate or 1
    nodes, notes = chosen_or_usable(found.names, found.aside, options)
    stated = None
    if found.observed:
        nodes, stated = _shared_time(found, nodes, options.columns is not None)
    if (endless := np.isinf(times)).any():
        raise InputError(f"Unit {found.names[units[endless.argmax()]]!r} has an infinite time.")
    notes, kept = [*found.notes, *notes], ~np.isnan(times)
    if not kept.any():
        raise InputError("There are no spikes.")
    if not kept.all():
        notes.append(f"Missing times, read as padding: {np.count_nonzero(~kept):,}.")
    times, units = times[kept] / rate, units[kept]
    if stated is not None:
        spans = stated / rate
        trials = np.searchsorted(spans[1:, 0], times, side="right")
        spans = np.column_stack([spans[:, 0].clip(start, np.inf), spans[:, 1].clip(-np.inf, stop)])
    else:
        trials = np.zeros(len(times), np.int32) if found.trials is None else found.trials[kept]
        spans = _spans(times, trials, start, stop)
    inside = (times >= spans[trials, 0]) & (times <= spans[trials, 1])
    if not inside.any():
        raise InputError(f"No spike lies between {spans.min():g} and {spans.max():g} s.")
    if outside := np.count_nonzero(~inside):
        message = f"Spikes left out, as they are outside the observed time: {outside:,}."
        (warn if start is None and stop is None else notes.append)(message)
    order = np.lexsort((times, trials))
    order, live = order[inside[order]], spans[:, 1] >= spans[:, 0]
    recording = SpikeRecording(
        names=tuple(found.names),
        times=times[order],
        units=units[order].astype(np.int32),
        trials=(live.cumsum(dtype=np.int32) - 1)[trials[order]],
        spans=spans[live],
        open_ended=stated is None and stop is None,
        notes=(f"Spikes: {len(order):,} in {np.diff(spans[live]).sum():,.6g} s.", *notes),
    ).select(np.array(nodes))
    return recording if options.repeats else without_double_counts(recording)


def _shared_time(found: Found, nodes: list[int], keep_all: bool) -> tuple[list[int], np.ndarray]:
    """The units that together have the most observed time, and the stretches that they share."""
    edges = np.unique(np.concatenate([found.observed[node] for node in nodes]))
    middles, lengths = edges[:-1] + np.diff(edges) / 2, np.diff(edges)
    check_size(len(edges), len(nodes), 2)

    def within(intervals: np.ndarray) -> np.ndarray:
        begun, ended = (np.searchsorted(np.sort(side), middles) for side in intervals.T)
        return begun > ended

    seen = np.array([within(found.observed[node]) for node in nodes])
    order = np.argsort(-(seen @ lengths), kind="stable")
    shared = np.logical_and.accumulate(seen[order])
    worth = (shared @ lengths) * np.arange(1, len(nodes) + 1)
    worth[0] = -1  # one unit alone has no links
    count = len(nodes) - (0 if keep_all else int(worth[::-1].argmax()))
    if not shared[count - 1].any():
        raise InputError(
            f"The units were never all observed at once. Choose some with {option('columns')}. "
            "Trials go in a list of lists of trains."
        )
    if brief := [found.names[nodes[at]] for at in sorted(order[count:])]:
        warn(
            f"Left out, as they were observed too briefly: units {listed(brief)}. To use them, in "
            f"the time that they share with the others, name all with {option('columns')}."
        )
    changes = np.flatnonzero(np.diff(shared[count - 1], prepend=False, append=False))
    return [nodes[at] for at in sorted(order[:count])], edges[changes].reshape(-1, 2)


def _spans(times: np.ndarray, trials: np.ndarray, *bounds: float | None) -> np.ndarray:
    """With no stated start, time runs from 0, unless most of it would then be empty."""
    first, last = np.full(trials.max() + 1, np.inf), np.full(trials.max() + 1, -np.inf)
    np.minimum.at(first, trials, times)
    np.maximum.at(last, trials, times)
    spans = np.column_stack([np.where((first >= 0) & (2 * first <= last), 0, first // 1), last])
    for side, given in enumerate(bounds):
        if given is not None:
            spans[np.isfinite(first), side] = given
    return spans


def in_bins(recording: Recording, width: float | None) -> Recording:
    """Bin spikes, if a width is given."""
    if width is None:
        return recording
    if not isinstance(recording, SpikeRecording):
        raise InputError(f"{option('bin_width')} applies only to spike times.")
    width = number_above(width, 0, "bin_width") or 0
    rows = min(recording.seconds / width, 1e18)
    check_size(int(rows), len(recording.names), 1)
    if not recording.bin_counts(width).any():
        raise InputError(f"No trial is as long as one bin of {width:g} s.")
    return recording.binned(width)
