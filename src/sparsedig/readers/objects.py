"""The containers of other libraries, recognised by their methods so that none is imported."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.readers.arrays import from_array, oriented, selected
from sparsedig.readers.cells import Table
from sparsedig.readers.clock import by_clock
from sparsedig.readers.limits import check_shape
from sparsedig.readers.names import MAYBE_TIME, TIME, TRIAL, plain
from sparsedig.readers.options import (
    ARRAY,
    CLOCK,
    SELECTION,
    SPIKES,
    TABLE,
    ReadOptions,
    find,
    option,
)
from sparsedig.readers.spikes import from_spike_object
from sparsedig.readers.tables import arranged, from_frame, from_table
from sparsedig.recording import Recording


def from_object(data: Any, options: ReadOptions) -> Recording:
    """Read one thing that is in memory."""
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, Recording):
        options.allow(SELECTION, "a Recording, which is already read")
        return selected(data, options)
    if library == "xarray":
        return _from_xarray(data, options)
    if hasattr(data, "ch_names") and hasattr(data, "get_data"):
        return _from_mne(data, options)
    if library == "polars":
        data = data.collect() if hasattr(data, "collect") else data
        columns = data.get_columns() if hasattr(data, "get_columns") else [data]
        data = {column.name: column.to_numpy() for column in columns}
    elif library == "pyarrow":
        data = data.to_pandas()
    elif hasattr(data, "toarray"):
        check_shape(data.shape, data.dtype.itemsize)
        data = data.toarray()
    try:
        is_frame = isinstance(data, pd.DataFrame | pd.Series | Mapping)
        data = pd.DataFrame(data) if is_frame else np.asanyarray(data)
    except ValueError as error:
        raise InputError(
            f"The data's rows or series must all have one length ({error}). For spike times, use "
            "sparsedig.from_spikes."
        ) from error
    if is_frame:
        options.allow(TABLE | SPIKES, "a frame")
        return from_frame(data, options)
    if data.ndim == 0:
        raise InputError(
            f"Cannot read {type(data.item()).__name__}. "
            "The data must be a path, an array, a frame, or a list of these."
        )
    return from_numpy(data, options)


def from_numpy(array: np.ndarray, options: ReadOptions) -> Recording:
    """Read an array. One with text, named fields or a column in a role is read as a table."""
    if array.dtype.names:
        options.allow(TABLE | SPIKES, "an array")
        return from_frame(pd.DataFrame(array), options)
    if options.spikes and array.shape[1:] == (2,):
        return from_table(Table(pd.DataFrame(array), labelled=False), options)
    if options.spikes:
        return from_spike_object(array, options)
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    roles = [getattr(options, name) for name in TABLE - ARRAY]
    if array.dtype.kind in "biufcmM" and all(role is None for role in roles):
        options.allow(ARRAY, "an array")
        return from_array(array, options)
    options.allow(TABLE | ARRAY, "an array")
    trials = oriented(array, options)
    frame = pd.DataFrame(trials.reshape(-1, trials.shape[2]))
    time = False if options.time is None else options.time
    options = replace(options, transpose=False, axes=None, time=time)
    if len(trials) > 1:
        options.allow(TABLE - {"trial"}, "an array of trials")
        frame["trial"] = np.repeat(np.arange(len(trials)), trials.shape[1])
        options = replace(options, trial="trial")
    return from_table(Table(frame), options)


def _from_mne(data: Any, options: ReadOptions) -> Recording:
    options.allow(SELECTION, "MNE data")
    bad = [] if options.columns is not None else data.info["bads"]
    good = [at for at, name in enumerate(data.ch_names) if name not in bad]
    array = data.get_data(picks=good).swapaxes(-1, -2)
    recording = from_array(array, options, [data.ch_names[at] for at in good])
    notes = [f"Time: step {1 / data.info['sfreq']:.6g} s."]
    if bad:
        notes.append(f"Set aside: {listed(bad)} (marked bad).")
    return replace(recording, notes=tuple(notes))


def _from_xarray(data: Any, options: ReadOptions) -> Recording:
    """Find the axes by their names, and take the nodes' names and the clock from coordinates."""
    options.allow(CLOCK, "xarray data")
    if hasattr(data, "data_vars"):
        arrays = list(data.data_vars.values())
        data = arrays[0] if len(arrays) == 1 else data.to_array("variable")
    dimensions = list(data.dims)

    def dimension(given: Any, *patterns: Any) -> Any:
        if given is not None and given is not False:
            return dimensions.pop(find(dimensions, given, "dimension"))
        for pattern in patterns:
            for name in dimensions:
                if pattern.fullmatch(plain(name)) or pattern.fullmatch(plain(name).rstrip("s")):
                    return dimensions.pop(dimensions.index(name))
        return None

    trial = dimension(options.trial, TRIAL) if data.ndim > 2 or options.trial else None
    time = dimension(options.time, TIME, MAYBE_TIME)
    if time is None or len(dimensions) != 1:
        raise InputError(
            f"The dimensions are {listed(data.dims)}. One must hold the nodes; name the others "
            f"with {option('time')} and {option('trial')}."
        )
    node = dimensions[0]
    array = data.transpose(*([] if trial is None else [trial]), time, node).to_numpy()
    recording = from_array(array, options, data[node].to_numpy().tolist())
    stamps = data[time].to_numpy()
    if options.time is False or stamps.dtype.kind not in "iufMm":
        return recording
    timeline = by_clock(
        np.tile(stamps, len(recording.trial_starts)),
        recording.trial_of_rows(),
        f"dimension {time!r}",
        options,
        lambda row: f"position {row % len(stamps)}",
    )
    return arranged(recording, timeline)
