"""The way in: hand each kind of data to its reader."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.readers.arrays import from_arrays
from sparsedig.readers.joining import join
from sparsedig.readers.objects import from_object
from sparsedig.readers.options import (
    ARRAY,
    SHEET,
    SPIKES,
    TABLE,
    TEXT,
    ReadOptions,
    option,
    several,
)
from sparsedig.readers.spike_events import in_bins, join_spikes
from sparsedig.readers.spike_files import phy_folder, read_nwb, read_phy
from sparsedig.readers.spikes import from_spike_object, is_spike_object
from sparsedig.readers.text import read_text
from sparsedig.readers.variables import read_matlab, read_npy, read_npz
from sparsedig.readers.workbooks import read_parquet, read_workbook
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.recording.transforms import parse_transform, transformed

Format = tuple[Callable[[Path, ReadOptions], Recording], frozenset[str]]
# For each suffix, its reader and the options that it honours. Any other file is delimited text.
FORMATS: dict[str, Format] = {
    ".npy": (read_npy, TABLE | ARRAY | SPIKES),
    ".npz": (read_npz, TABLE | ARRAY | SPIKES | {"variable"}),
    ".mat": (read_matlab, TABLE | ARRAY | {"variable"}),
    ".nwb": (read_nwb, SPIKES),
    **dict.fromkeys((".parquet", ".pq"), (read_parquet, TABLE | SPIKES)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (read_workbook, SHEET | SPIKES)),
}
UNREAD = {".pkl", ".pickle", ".json", ".zip", ".h5", ".hdf5", ".nc", ".feather", ".rds", ".fif"}


def read(
    data: Any,
    *,
    time: Hashable | Sequence[Hashable] = None,
    trial: Hashable | Sequence[Hashable] = None,
    trial_length: int | None = None,
    columns: Hashable | Sequence[Hashable] = None,
    exclude: Hashable | Sequence[Hashable] = None,
    long_names: Hashable = None,
    long_values: Hashable = None,
    repeats: Literal["first", "last", "keep"] | None = None,
    ignore_gaps: bool = False,
    missing: str | float | Sequence[str | float] | None = None,
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    separator: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    variable: str | None = None,
    transpose: bool | None = None,
    axes: str | Sequence[str] | None = None,
    spikes: bool | None = None,
    sample_rate: float | None = None,
    start: float | None = None,
    stop: float | None = None,
    bin_width: float | None = None,
    transform: str | Sequence[str] | None = None,
) -> Recording:
    """Read series from a file or from memory. The result's `notes` say how they were read.

    An option left at None is worked out from the data. One that cannot apply is refused.

    Args:
        data: A path, "-" for standard input, an array `(time, nodes)` or `(trials, time, nodes)`,
            a pandas or polars frame, an xarray array, MNE data, neo or pynapple spike trains, or a
            list of these as trials.
        time: The time column, or the columns that make a date. False if there is none.
        trial: The column or columns that tell trials apart. False if there is none.
        trial_length: Cut the rows into trials of this length.
        columns: The nodes to keep, by name or shell pattern.
        exclude: The nodes to leave out, by name or shell pattern.
        long_names: In a long table, the column that names the series, or each spike's unit.
        long_values: In a long table, the column of values.
        repeats: Of rows with one time stamp, use the "first" or the "last", or "keep" all.
        ignore_gaps: Let history span rows that are absent from the clock.
        missing: More marks of a missing value, such as -999.
        day_first: Whether 01/02/2020 is in February.
        decimal: The decimal mark.
        separator: The character between cells, or "tab" or "space".
        header: Whether a row of names precedes the data.
        skip_rows: How many lines to pass over first.
        encoding: The encoding of a text file that is not UTF-8.
        sheet: A workbook's sheet, by name or by position from 0.
        variable: The variable of a MATLAB or npz file.
        transpose: Whether each series is a row.
        axes: The order of an array's axes, such as "nodes,time,trials".
        spikes: Whether the data is spike times, as in a table with a row for each spike.
        sample_rate: If spike times are sample numbers, how many samples make a second.
        start: When the observation of spikes began, in seconds.
        stop: When it ended.
        bin_width: Count spikes in bins of this many seconds.
        transform: Any of "difference", "log-return", "detrend", "season:PERIOD", "quantile:BINS"
            and "width:BINS", applied in the order given.

    >>> read({"time": [3, 2, 1], "x": [9, 4, 1]}, transform="difference").values.tolist()
    [[3.0], [5.0]]
    """
    given: dict[str, Any] = locals() | {"ignore_gaps": ignore_gaps or None}
    options = ReadOptions(**{each.name: given[each.name] for each in fields(ReadOptions)})
    transforms = [parse_transform(text) for text in several(transform)]
    recording = in_bins(_read_any(data, options), bin_width)
    if isinstance(recording, SpikeRecording) and (transforms or trial_length is not None):
        name = option("transform" if transforms else "trial_length")
        raise InputError(f"{name} needs samples. Count the spikes with {option('bin_width')}.")
    if trial_length is not None:
        recording = _cut(recording, trial_length)
    return transformed(recording, transforms)


def _read_any(data: Any, options: ReadOptions) -> Recording:
    if isinstance(data, str | os.PathLike):
        return _read_path(os.fspath(data), options)
    if hasattr(data, "readline"):
        return _read_stream(data, options)
    is_list = isinstance(data, list | tuple)
    holds_trains = isinstance(data, Mapping) or (is_list and data and not _is_trial(data[0]))
    if is_spike_object(data) or (options.spikes and holds_trains):
        return from_spike_object(data, options)
    if not is_list:
        return from_object(data, options)
    if not data:
        raise InputError("The data is an empty list.")
    given = {name for name, value in vars(options).items() if value is not None}
    if given <= ARRAY and all(
        isinstance(part, np.ndarray) and part.ndim == 2 and part.dtype.kind in "biuf"
        for part in data
    ):
        return from_arrays(data, options)
    if not _is_trial(data[0]):
        return from_object(data, options)
    parts = [_read_any(part, options) for part in data]
    sources = [
        os.fspath(part) if isinstance(part, str | os.PathLike) else f"item {at}"
        for at, part in enumerate(data)
    ]
    if len(parts) == 1:
        return parts[0]
    of_spikes = any(isinstance(part, SpikeRecording) for part in parts)
    return join_spikes(parts, sources) if of_spikes else join(parts, sources)


def _is_trial(item: Any) -> bool:
    """Whether the first item of a list is a table of its own, rather than a row."""
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], list | tuple | np.ndarray)
    is_table = isinstance(item, str | os.PathLike | Recording | Mapping)
    is_table = is_table or is_spike_object(item)
    return is_table or hasattr(item, "ch_names") or len(getattr(item, "shape", ())) > 1


def _read_path(name: str, options: ReadOptions) -> Recording:
    if name == "-":
        return _read_stream(sys.stdin.buffer, options)
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {name}.")
    if (sorting := phy_folder(path)) is None and path.is_dir():
        raise InputError(
            f"{name} is a folder, and not one of Phy or Kilosort. Name the file that holds the "
            "recording, or several that are its trials. The folder holds: "
            f"{listed(sorted(each.name for each in path.glob('[!.]*'))) or 'nothing'}."
        )
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise InputError(
            f"{name}: {suffix} files are not read. Save it as delimited text, xlsx, Parquet, npy, "
            "npz or mat, or load it in Python and pass the array or frame."
        )
    reader, honoured = FORMATS.get(suffix, (read_text, TEXT | SPIKES))
    try:
        if sorting is not None:
            options.allow(SPIKES, "a folder of sorted spikes")
            return read_phy(sorting, options)
        options.allow(honoured, f"a {suffix or 'text'} file")
        if path.is_file():
            return reader(path, options)
        with path.open("rb") as pipe:
            return _read_stream(pipe, options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
    except Exception as error:
        # Each parser has errors of its own for a damaged file, and few share a base class.
        reason = str(error) or type(error).__name__
        raise InputError(f"{name} could not be read: {reason}") from error


def _read_stream(stream: IO[Any], options: ReadOptions) -> Recording:
    """Copy piped text to a file, since the reader looks at its first lines twice."""
    options.allow(TEXT | SPIKES, "piped text")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        is_text = isinstance(stream.read(0), str)
        with path.open("w", encoding="utf-8", newline="") if is_text else path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return read_text(path, options)


def _cut(recording: Recording, length: int) -> Recording:
    rows = len(recording.values)
    if len(recording.trial_starts) > 1 or len(recording.gaps):
        raise InputError(f"{option('trial_length')} does not apply to data with trials or gaps.")
    if not isinstance(length, int | np.integer) or length < 1 or rows % length:
        raise InputError(f"{option('trial_length')} must divide the {rows:,} rows evenly.")
    notes = (*recording.notes, f"Trials: every {length:,} rows.")
    return replace(recording, trial_starts=np.arange(0, rows, length), notes=notes)
