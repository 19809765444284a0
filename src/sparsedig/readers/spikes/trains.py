"""Spike trains in memory. Other libraries' are recognised by their attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError
from sparsedig.readers.names import library
from sparsedig.readers.options import SPIKES, ReadOptions
from sparsedig.readers.spikes.events import Found, assemble, from_trains, in_bins
from sparsedig.readers.spikes.tables import from_columns, from_spike_table
from sparsedig.readers.tables.cells import Table
from sparsedig.recording import Recording
from sparsedig.recording.joining import join


def from_spikes(
    trains: Any,
    units: Any = None,
    *,
    start: float | None = None,
    stop: float | None = None,
    sample_rate: float | None = None,
    bin_width: float | None = None,
) -> Recording:
    """Make a recording of event times, which `fit` takes with no binning.

    Parameters
    ----------
    trains : mapping, list, array or frame
        Times in seconds, in any order: those of each unit, an array with a NaN-padded row for each
        unit, a frame of units and times, a pynapple `TsGroup`, or neo spike trains, a `Segment` or
        a `Block`. A list of dicts is a list of trials.
    units : array, optional
        If `trains` is one vector of all times, the unit of each.
    start, stop : float, optional
        When observation began and ended, in seconds. By default it ends with the last spike.
    sample_rate : float, optional
        If times are sample numbers, how many samples make a second.
    bin_width : float, optional
        Count the spikes in bins of this many seconds, for the other estimators.

    Returns
    -------
    Recording

    Examples
    --------
    >>> from_spikes({"a": [0.3, 0.1], "b": [0.25]}, stop=0.3, bin_width=0.1).values.tolist()
    [[0, 0], [1, 0], [1, 1]]
    """
    options = ReadOptions(start=start, stop=stop, sample_rate=sample_rate)
    if units is not None:
        return in_bins(assemble(from_columns(trains, units), options), bin_width)
    return in_bins(from_spike_object(trains, options), bin_width)


def is_spike_object(data: Any) -> bool:
    """Whether this is a container of spike trains."""
    if isinstance(data, Mapping) and not hasattr(data, "time_support"):
        return any(map(_is_neo_train, data.values()))
    if isinstance(data, list | tuple):
        return bool(data) and _is_neo_train(data[0])
    if library(data) == "neo" and hasattr(data, "spiketrains"):
        return len(data.spiketrains) > 0
    return type(data).__name__ in ("TsGroup", "SpikeTrainList")


def from_spike_object(data: Any, options: ReadOptions) -> Recording:
    """Read something in memory that is known to hold spikes."""
    if isinstance(data, pd.DataFrame):
        return from_spike_table(Table(data), options)
    options.allow(SPIKES, "spike trains")
    trials = getattr(data, "segments", data)
    if isinstance(trials, Sequence) or trials is not data:
        parts = list(trials)
        if parts and all(
            isinstance(part, Mapping) or is_spike_object(part) or hasattr(part, "spiketrains")
            for part in parts
        ):
            return join([from_spike_object(part, options) for part in parts])
    return assemble(_found(getattr(data, "spiketrains", data)), options)


def _found(data: Any) -> Found:
    if isinstance(data, str | bytes) or not hasattr(data, "__iter__"):
        raise InputError(
            f"Cannot read spikes from {type(data).__name__}. Give each unit's times in a dict or a "
            "list, or open a file with sparsedig.read."
        )
    labelled = isinstance(data, Mapping | pd.Series)
    trains = [train for _, train in data.items()] if labelled else list(data)
    if not labelled and trains and all(np.ndim(train) == 0 for train in trains):
        raise InputError("These are the times of one unit. Give each time's unit with units=.")
    if isinstance(data, np.ndarray) and data.ndim == 2 and len(data) > 10 * data.shape[1]:
        raise InputError(
            f"An array of shape {data.shape} has too many rows to have one for each unit. For "
            "columns of times and units, use from_spikes(times, units)."
        )
    names = list(data.keys()) if labelled else _own_names(trains)
    if any(map(_is_neo_train, trains)):
        return _from_neo(names, trains)
    # A pynapple series keeps its times in `t`.
    found = from_trains(names, [getattr(train, "t", train) for train in trains])
    if not hasattr(data, "time_support"):
        return found
    return replace(found, observed=[np.array(data.time_support.values, float)] * len(names))


def _own_names(trains: list[Any]) -> list[Any]:
    names = [getattr(train, "name", None) for train in trains]
    return names if None not in names and len(set(names)) == len(names) else [*range(len(names))]


def _is_neo_train(train: Any) -> bool:
    return type(train).__name__ == "SpikeTrain" and hasattr(train, "t_stop")


def _from_neo(names: list[Any], trains: list[Any]) -> Found:
    if not all(map(_is_neo_train, trains)):
        raise InputError("Some of these trains are neo's and some are not, so their units differ.")
    found = from_trains(names, [in_seconds(train) for train in trains])
    spans = [np.array([[in_seconds(each.t_start), in_seconds(each.t_stop)]]) for each in trains]
    return replace(found, rate=1.0, observed=spans)


def in_seconds(quantity: Any) -> np.ndarray:
    """Take the unit off one of neo's times."""
    return np.asarray(quantity.magnitude, float) * float(quantity.units.rescale("s"))
