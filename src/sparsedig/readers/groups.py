"""Read data that falls into groups, such as subjects or conditions, as one recording for each."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from sparsedig.errors import InputError
from sparsedig.keywords import option
from sparsedig.readers.options import ReadOptions
from sparsedig.readers.sources import _is_trial, _read_any, read
from sparsedig.readers.tables.groups import Grouped
from sparsedig.recording import Recording
from sparsedig.recording.joining import join
from sparsedig.recording.spikes import SpikeRecording

Key = tuple[Hashable, ...]
# What `read` does to a recording once it has one.
LATER = ("trial_length", "start", "stop", "resample", "bin_width", "transform", "ignore_gaps")


def read_groups(
    data: Any, by: Mapping[str, Any], reading: Mapping[str, Any]
) -> dict[Key, Recording]:
    """A recording for each combination of labels, in order of appearance.

    Each value of `by` is a column, a label for each trial, or `True` where each trial is a group
    of its own. Of a list of inputs, each counts as one trial here.
    """
    columns = {name: value for name, value in by.items() if not _is_per_trial(value)}
    is_list = isinstance(data, list | tuple) and len(data) > 1 and _is_trial(data[0])
    items = list(data) if is_list else [data]
    found = [_by_columns(item, columns, reading) for item in items]
    if len(columns) < len(by) and not is_list:
        found = [{key: trial} for key, each in found[0].items() for trial in _trials(each)]
    labels = {
        name: _labels(name, value, items if is_list else found)
        for name, value in by.items()
        if name not in columns
    }
    groups: dict[Key, list[Recording]] = {}
    for place, parts in enumerate(found):
        for key, part in parts.items():
            named = dict(zip(columns, key, strict=True))
            named |= {name: each[place] for name, each in labels.items()}
            groups.setdefault(tuple(named[name] for name in by), []).append(part)
    return {key: join(parts) for key, parts in groups.items()}


def _is_per_trial(value: Any) -> bool:
    return value is True or np.ndim(value) > 0


def _labels(name: str, value: Any, items: Sequence[Any]) -> list[Hashable]:
    if value is True:
        paths = [os.fspath(each) for each in items if isinstance(each, str | os.PathLike)]
        return list(paths if len(set(paths)) == len(items) else range(len(items)))
    if np.ndim(value) > 1 or len(value) != len(items):
        raise InputError(
            f"{option(name)} has {np.size(value):,} labels, for {len(items):,} trials. "
            "Give one label for each trial, or the name of a column."
        )
    return [each.item() if isinstance(each, np.generic) else each for each in value]


def _by_columns(
    data: Any, columns: Mapping[str, Hashable], reading: Mapping[str, Any]
) -> dict[Key, Recording]:
    if isinstance(data, Recording):
        reading = {name: value for name, value in reading.items() if name != "spikes"}
    if not columns:
        return {(): read(data, **reading)}
    first: dict[str, Any] = {each.name: reading.get(each.name) for each in fields(ReadOptions)}
    found = _read_any(data, replace(ReadOptions(**first), groups=tuple(columns.values())))
    if not isinstance(found, Grouped):
        name, column = next(iter(columns.items()))
        raise InputError(
            f"{option(name, str(column))} names a column, and this data is not one table. Give a "
            "table or its file, or else a list of inputs or a label for each trial."
        )
    later = {name: reading[name] for name in LATER if name in reading}
    return {
        key: read(part, **{name: later[name] for name in later if _applies(name, part, later)})
        for key, part in found.parts.items()
    }


def _applies(name: str, part: Recording, later: Mapping[str, Any]) -> bool:
    """The readers have already applied a range to spikes, and dealt with the gaps of a clock."""
    if name == "ignore_gaps":
        return "resample" in later
    return name not in ("start", "stop") or not isinstance(part, SpikeRecording)


def _trials(recording: Recording) -> list[Recording]:
    if isinstance(recording, SpikeRecording):
        ends = np.searchsorted(recording.trials, np.arange(len(recording.spans) + 1))
        return [
            replace(
                recording,
                times=recording.times[start:stop],
                units=recording.units[start:stop],
                trials=0 * recording.trials[start:stop],
                spans=span[None],
            )
            for start, stop, span in zip(ends, ends[1:], recording.spans, strict=False)
        ]
    ends, gaps = np.r_[recording.trial_starts, len(recording.values)], recording.gaps
    return [
        Recording(
            recording.values[start:stop],
            recording.names,
            gaps=gaps[(gaps > start) & (gaps < stop)] - start,
            categories=recording.categories,
            notes=recording.notes,
            clock=recording.clock and recording.clock.take(slice(start, stop)),
        )
        for start, stop in pairwise(ends)
    ]
