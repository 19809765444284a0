"""The containers of other libraries, recognised by their attributes so that none is imported."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option
from sparsedig.readers.clock import on_clock
from sparsedig.readers.limits import check_shape, check_size, parsing
from sparsedig.readers.names import MAYBE_TIME, TIME, TRIAL, library, plain
from sparsedig.readers.options import (
    ARRAY,
    CLOCK,
    SAMPLED,
    SELECTION,
    SPIKES,
    TABLE,
    ReadOptions,
    chosen,
    find,
)
from sparsedig.readers.signals.arrays import from_array, oriented, selected
from sparsedig.readers.signals.eeg import from_mne
from sparsedig.readers.signals.sampled import bare, merged, sampled
from sparsedig.readers.spikes.trains import from_spike_object, in_seconds
from sparsedig.readers.tables.cells import Table
from sparsedig.readers.tables.dates import holds_dates
from sparsedig.readers.tables.frames import from_frame, from_table, on_keys
from sparsedig.readers.tables.roles import Roles
from sparsedig.readers.tables.stamps import read_stamps
from sparsedig.recording import Recording


def from_object(data: Any, options: ReadOptions) -> Recording:
    """Read one thing that is in memory."""
    if isinstance(data, Recording):
        options.allow(SELECTION, "a Recording, which is already read")
        return selected(data, options)
    if hasattr(data, "ch_names") and hasattr(data, "get_data"):
        return from_mne(data, options)
    if library(data) in READERS:
        return READERS[library(data)](data, options)
    data = data.to_pandas() if library(data) == "pyarrow" else dense(data)
    is_frame = isinstance(data, pd.DataFrame | pd.Series | Mapping)
    try:
        data = pd.DataFrame(data) if is_frame else np.asanyarray(data)
    except ValueError as error:
        raise InputError(
            f"The data's rows or series must all have one length ({error}). For spike times, use "
            "sparsedig.from_spikes."
        ) from error
    if is_frame:
        options.allow(TABLE | SPIKES, "a frame")
        return from_frame(data, options)
    if data.ndim == 0 and data.dtype == object:
        raise InputError(
            f"Cannot read {type(data.item()).__name__}. "
            "The data must be a path, an array, a frame, or a list of these."
        )
    return from_numpy(data, options)


def dense(matrix: Any) -> Any:
    """Fill in a sparse matrix, if there is room. Anything else stays as it is."""
    if not hasattr(matrix, "toarray"):
        return matrix
    check_shape(matrix.shape, matrix.dtype.itemsize)
    return _checked(matrix).toarray()


def _checked(sparse: Any) -> Any:
    """SciPy would follow a damaged index out of the matrix's memory."""
    if hasattr(sparse, "check_format"):
        with parsing():
            sparse.check_format()
    return sparse


def from_numpy(array: np.ndarray, options: ReadOptions) -> Recording:
    """Read an array. One with text, named fields or a column in a role is read as a table."""
    if array.dtype.names:
        return from_object(pd.DataFrame(array.ravel()), options)
    if options.spikes and array.shape[1:] == (2,):
        return from_table(Table(pd.DataFrame(array), labelled=False), options)
    if options.spikes:
        return from_spike_object(array, options)
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    if array.dtype.kind in "biufcmMV" and not options.given() & (TABLE - ARRAY):
        options.allow(ARRAY, "an array")
        return from_array(array, options)
    options.allow(TABLE | ARRAY, "an array")
    trials = oriented(array, options)
    frame = pd.DataFrame(trials.reshape(-1, trials.shape[2]))
    time = False if options.time is None else options.time
    options = replace(options, transpose=False, axes=None, time=time)
    if len(trials) > 1:
        options.refuse({"trial"}, "an array of trials")
        frame["trial"] = np.repeat(np.arange(len(trials)), trials.shape[1])
        options = replace(options, trial="trial")
    return from_table(Table(frame), options)


def _from_polars(data: Any, options: ReadOptions) -> Recording:
    data = data.collect() if hasattr(data, "collect") else data
    columns = {}
    for column in data.get_columns() if hasattr(data, "get_columns") else [data]:
        values = column.to_numpy()
        if type(column.dtype).__name__ in ("Categorical", "Enum"):
            values = pd.Categorical(values)
        elif zone := getattr(column.dtype, "time_zone", None):
            values = pd.DatetimeIndex(values, tz="UTC").tz_convert(zone)
        columns[column.name] = values
    return from_object(columns, options)


def _from_xarray(data: Any, options: ReadOptions) -> Recording:
    """Find the axes by their names, and take the nodes' names and the clock from coordinates."""
    options.allow(CLOCK | {"day_first"}, "xarray data")
    if hasattr(data, "data_vars"):
        data = data[[name for name in data.data_vars if data[name].ndim]]  # not the scalars
        arrays = list(data.data_vars.values())
        data = arrays[0] if len(arrays) == 1 else data.to_array("variable")
    data = data.expand_dims(variable=[data.name or 0]) if data.ndim == 1 else data
    # Each dimension and coordinate, with the dimension that it runs along.
    axes = {name: data[name].dims[0] for name in (*data.dims, *data.coords) if data[name].ndim == 1}
    free = list(data.dims)

    def named(pattern: re.Pattern[str], names: Iterable[Any]) -> list[Any]:
        return [name for name in names if pattern.fullmatch(plain(name).removesuffix("s"))]

    def taken(given: Any, likely: list[Any]) -> Any:
        names = [name for name in axes if axes[name] in free]
        likely = [names[find(names, given, "dimension")]] if given else likely
        return next((free.pop(free.index(axes[name])) for name in likely if name in names), None)

    trial = taken(options.trial, named(TRIAL, free) if data.ndim > 2 else [])
    dates = [name for name in axes if holds_dates(data[name].to_index().to_series())]
    clocks = [*named(TIME, axes), *dates]
    time = taken(options.time, [*named(TIME, free), *named(MAYBE_TIME, free), *clocks])
    if time is None or len(free) != 1:
        raise InputError(
            f"The dimensions are {listed(data.dims)}. One must hold the nodes; name the others "
            f"with {option('time')} and {option('trial')}."
        )
    array = data.transpose(*([] if trial is None else [trial]), time, *free).to_numpy()
    series = from_array(array, options, data[free[0]].to_numpy().tolist())
    if trial is not None:
        series = replace(series, trial_labels=tuple(data[trial].to_numpy().tolist()))
    if options.time is False:
        return series
    clocks = [name for name in (options.time, *clocks) if name in data.coords]
    clock = next((name for name in clocks if axes.get(name) == time), time)
    stamps = data[clock].to_index()
    if type(stamps).__name__ == "CFTimeIndex":  # a model's calendar, whose dates may not exist
        stamps = pd.to_timedelta(stamps.asi8 - stamps.asi8.min(), "us")
    stamps = read_stamps(Table(pd.DataFrame({clock: stamps})), [0], options)
    stamps = stamps[np.arange(len(series.values)) % len(stamps)]
    series = on_clock(series, stamps, series.trial_of_rows(), f"coordinate {clock!r}", options)
    return series if data[time].to_numpy().dtype.kind in "iufMm" else bare(series)


def _from_anndata(data: Any, options: ReadOptions) -> Recording:
    """Read cells as rows and genes as nodes. Only the chosen genes are made dense."""
    options.allow(CLOCK | {"variable", "day_first"}, "AnnData")
    if 0 in data.shape:
        raise InputError(f"The data is empty: it has shape {data.shape}.")
    data = data.to_memory() if data.isbacked else data
    layers = {"X": data.X, **data.layers}
    names = [name for name in layers if name and layers[name] is not None]
    matrix = layers[names[find(names, options.variable or "X", "variable")]]
    matrix = _checked(matrix).tocsr() if hasattr(matrix, "tocsr") else matrix
    genes, cells = list(data.var_names), Table(data.obs.reset_index(drop=True))
    if options.columns is not None or options.exclude is not None:
        kept = chosen(genes, options)
        matrix, genes = matrix[:, kept], [genes[at] for at in kept]
    check_size(len(cells.frame), len(genes))
    roles = Roles(cells, options, only_keys=True)
    if not roles.time and options.time is None:
        raise InputError(
            f"Nothing puts the cells in order. Name a time or pseudotime with {option('time')} "
            f"(they have {listed(cells.frame.columns) or 'no labels'}), or take them as they "
            f"stand with {option('time', False)}."
        )
    # The rows' numbers go on the clock, as a sparse matrix is quicker to reorder than a dense one.
    order = on_keys(Recording(np.arange(len(cells.frame)), ()), roles)
    series = from_array(np.asarray(dense(matrix[order.values])), ReadOptions(), genes)
    return replace(order, values=series.values, names=series.names)


def _from_pynapple(data: Any, options: ReadOptions) -> Recording:
    """Each interval of the time support is a trial."""
    options.allow(SAMPLED, "pynapple data")
    if getattr(getattr(data, "values", None), "ndim", 0) not in (1, 2) or not hasattr(data, "t"):
        raise InputError(f"Cannot read {type(data).__name__}. Give a Tsd, TsdFrame or TsGroup.")
    series = from_array(data.values[:], options, list(getattr(data, "columns", [0])))
    trials = np.searchsorted(data.time_support.start[1:], data.t, side="right")
    return sampled(series, data.t, trials, options)


def _from_neo(data: Any, options: ReadOptions) -> Recording:
    """Read one signal, or those of a segment side by side."""
    options.allow(SAMPLED, "neo signals")
    signals = [data]
    if hasattr(data, "analogsignals"):
        signals = [*data.analogsignals, *data.irregularlysampledsignals]
    if not signals or not hasattr(signals[0], "t_stop") or signals[0].ndim != 2:
        raise InputError(f"This {type(data).__name__} holds no signals or spike trains.")
    parts = []
    for at, signal in enumerate(signals):
        names: Any = range(signal.shape[1])
        if len(signals) > 1 or (signal.name and len(names) == 1):
            names = [f"{signal.name or at}" + f"_{each}" * (len(names) > 1) for each in names]
        names = np.asarray(signal.array_annotations.get("channel_names", names)).tolist()
        series = from_array(signal.magnitude, ReadOptions(), names)
        parts.append(sampled(series, in_seconds(signal.times).round(9), None, options))
    names = [name for part in parts for name in part.names]
    return merged(parts, [names[at] for at in chosen(names, options)], options)


READERS = {
    "polars": _from_polars,
    "xarray": _from_xarray,
    "anndata": _from_anndata,
    "pynapple": _from_pynapple,
    "neo": _from_neo,
}
