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
from sparsedig.keywords import option
from sparsedig.readers.clock import on_clock
from sparsedig.readers.limits import NOT_READ, check_size
from sparsedig.readers.names import library
from sparsedig.readers.options import (
    ARRAY,
    CLOCK,
    SAMPLED,
    SHEET,
    SPIKES,
    TABLE,
    TEXT,
    ReadOptions,
    matching,
    several,
)
from sparsedig.readers.signals.archives import read_h5ad, read_npy, read_npz
from sparsedig.readers.signals.arrays import from_arrays
from sparsedig.readers.signals.eeg import read_eeg
from sparsedig.readers.signals.matlab import read_matlab
from sparsedig.readers.signals.objects import from_object
from sparsedig.readers.spikes.events import in_bins
from sparsedig.readers.spikes.files import PHY_FILES, phy_folder, read_nwb, read_phy
from sparsedig.readers.spikes.trains import from_spike_object, is_spike_object
from sparsedig.readers.tables.text import read_text
from sparsedig.readers.tables.workbooks import SUFFIXES, read_parquet, read_workbook
from sparsedig.recording import Recording
from sparsedig.recording.joining import check_steps, join, side_by_side
from sparsedig.recording.resampling import between, resampled
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.recording.transforms import parse_transforms, transformed

Labels = Hashable | Sequence[Hashable]
Format = tuple[Callable[[Path, ReadOptions], Recording], frozenset[str]]
# For each suffix, its reader and the options that it honours. Any other file is delimited text.
FORMATS: dict[str, Format] = {
    ".npy": (read_npy, TABLE | ARRAY | SPIKES),
    ".npz": (read_npz, TABLE | ARRAY | SPIKES | {"variable"}),
    ".mat": (read_matlab, TABLE | ARRAY | SPIKES | {"variable"}),
    ".nwb": (read_nwb, SPIKES | {"variable"}),
    ".h5ad": (read_h5ad, CLOCK | {"variable", "day_first"}),
    **dict.fromkeys((".edf", ".bdf", ".fif", ".fif.gz", ".vhdr", ".set"), (read_eeg, SAMPLED)),
    **dict.fromkeys((".parquet", ".pq"), (read_parquet, TABLE | SPIKES)),
    **dict.fromkeys(SUFFIXES, (read_workbook, SHEET | SPIKES)),
}
# For each kind of header, the files of samples or markers that it may name.
SIDECARS = {".vhdr": (".eeg", ".vmrk", ".dat"), ".set": (".fdt",), ".fif": (".fif",)}


def read(
    data: Any,
    *,
    time: Labels = None,
    trial: Labels = None,
    trial_length: int | None = None,
    columns: Labels = None,
    exclude: Labels = None,
    long_names: Labels = None,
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
    start: Any = None,
    stop: Any = None,
    resample: Any = None,
    bin_width: float | None = None,
    transform: str | Sequence[str] | Mapping[Hashable, str | Sequence[str]] | None = None,
) -> Recording:
    """Read series from a file or from memory. The result's `notes` say how they were read.

    An option left at None is worked out from the data. One that cannot apply is refused.

    Parameters
    ----------
    data : path, array, frame, object or list
        A file, "-" for standard input, an array `(time, nodes)` or `(trials, time, nodes)`, an
        object of pandas, polars, xarray, AnnData, MNE, neo or pynapple, or a list of trials.
    time, trial : label, list of labels or False
        The columns that make the clock, and those that tell trials apart. False if there is none.
    trial_length : int
        Cut the rows into trials of this length.
    columns, exclude : label or list of labels
        The nodes to keep and to leave out, by name or shell pattern.
    long_names, long_values : label or list of labels
        In a long table, the columns that name the series (or each spike's unit), and the values.
    repeats : {"first", "last", "keep"}
        Which rows of a repeated time stamp to use. "keep" also keeps double-counted spikes.
    ignore_gaps : bool
        Let history span rows that are absent from the clock.
    missing : str, float or list
        More marks of a missing value, such as -999.
    day_first : bool
        Whether 01/02/2020 is in February.
    decimal, separator, encoding : str
        The decimal mark, the character between cells (or "tab" or "space"), and the encoding.
    header, skip_rows : bool, int
        Whether a row of names precedes the data, and how many lines to pass over first.
    sheet, variable : str
        A workbook's sheet (or its position from 0); a file's variable, layer or table of units.
    transpose, axes : bool, str
        Whether each series is a row; or the order of an array's axes, such as "nodes,time,trials".
    spikes, sample_rate, bin_width : bool, float, float
        Whether the data is spike times; their samples in a second; the seconds in a bin of counts.
    start, stop : date, duration or number
        The first and last time to use in each trial. For spikes, the observed time in seconds.
    resample : str, duration or number
        The step of one clock for all series, such as "5min", "month" or "1h:last".
    transform : str, list or mapping
        Any of "difference", "log", "log-return", "rate", "zscore", "detrend", "season:PERIOD",
        "quantile:BINS" and "width:BINS", in order. A mapping gives them for names or patterns.

    Returns
    -------
    Recording

    Examples
    --------
    >>> read({"time": [3, 2, 1], "x": [9, 4, 1]}, transform="difference").values.tolist()
    [[3.0], [5.0]]
    """
    given: dict[str, Any] = locals() | {"ignore_gaps": ignore_gaps or None}
    options = ReadOptions(**{each.name: given.get(each.name) for each in fields(ReadOptions)})
    steps = parse_transforms(transform)
    recording = _read_any(data, options)
    check_size(0, len(recording.names))
    transforms = [(step, matching(recording.names, nodes)) for step, nodes in steps]
    # The readers of spikes take the range as the observed time.
    ranged = isinstance(recording, SpikeRecording) and not isinstance(data, Recording)
    if (start is not None or stop is not None) and not ranged:
        recording = between(recording, start, stop)
    recording = in_bins(recording, bin_width)
    for name in ("transform", "trial_length", "resample"):
        if isinstance(recording, SpikeRecording) and several(given[name]):
            raise InputError(
                f"{option(name)} needs counts. Bin the spikes with {option('bin_width')}."
            )
    if resample is not None:
        counters = [node for (name, _), nodes in transforms if name == "rate" for node in nodes]
        even, stamps = resampled(recording, resample, counters, check_size)
        gaps = ReadOptions(ignore_gaps=options.ignore_gaps)
        recording = on_clock(even, stamps, even.trial_of_rows(), "the resampled clock", gaps)
    if trial_length is not None:
        recording = _cut(recording, trial_length)
    return transformed(recording, transforms)


def _read_any(data: Any, options: ReadOptions) -> Recording:
    if isinstance(data, str | os.PathLike):
        return _read_path(os.fspath(data), options)
    if hasattr(data, "readline"):
        return _read_stream(data, options)
    if library(data) == "neo" and hasattr(data, "segments"):
        data = list(data.segments)
    is_list = isinstance(data, list | tuple)
    holds_trains = isinstance(data, Mapping) or (is_list and data and not _is_trial(data[0]))
    has_signals = options.spikes is False and hasattr(data, "analogsignals")
    if (is_spike_object(data) and not has_signals) or (options.spikes and holds_trains):
        return from_spike_object(data, options)
    if is_list and not data:
        raise InputError("The data is an empty list.")
    if not is_list or not _is_trial(data[0]):
        return from_object(data, options)
    if options.given() <= ARRAY and all(map(_is_matrix, data)):
        return from_arrays(data, options)
    parts = [_read_any(part, options) for part in data]
    if len(parts) == 1:
        return parts[0]
    rows, names = sum(len(p.values) for p in parts), [n for part in parts for n in part.names]
    check_size(rows, len(set(names)), parts[0].values.itemsize)
    if options.resample is None:
        check_steps(parts)
    elif len(set(names)) == len(names):
        return side_by_side(parts)
    return join(parts, [part if isinstance(part, str | os.PathLike) else None for part in data])


def _is_matrix(item: Any) -> bool:
    return library(item) == "numpy" and np.ndim(item) == 2 and item.dtype.kind in "biuf"


def _is_trial(item: Any) -> bool:
    """Whether the first item of a list is a table of its own, rather than a row."""
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], list | tuple | np.ndarray)
    is_table = isinstance(item, str | os.PathLike | Recording | Mapping)
    is_table = is_table or is_spike_object(item) or hasattr(item, "analogsignals")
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
    suffix = ".fif.gz" if name.lower().endswith(".fif.gz") else path.suffix.lower()
    if sorting is None and (header := _header(path)) != path:
        return _read_path(str(header), options)
    if suffix in (".json", ".pkl", ".pickle"):
        raise InputError(f"{name}: {NOT_READ}")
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
    except OSError as error:
        raise InputError(f"{name} could not be read: {error}") from error


def _header(path: Path) -> Path:
    """The header that stands beside a file of samples or markers, or else the file itself."""
    headers = (path.with_suffix(kind) for kind in SIDECARS if path.suffix.lower() in SIDECARS[kind])
    return next(filter(Path.is_file, headers), path)


def sidecars(path: Path) -> list[Path]:
    """The files that reading this one may open too. A header can name any of their kind."""
    if sorting := phy_folder(path):
        return [sorting / name for name in PHY_FILES]
    header = _header(path)
    kinds = SIDECARS.get(header.suffix.lower(), ())
    others = header.parent.glob("*") if kinds else ()
    return [header, *(each for each in others if each.suffix.lower() in kinds)]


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
    cut = replace(recording, trial_starts=np.arange(0, rows, length), trial_labels=())
    return cut.noted(f"Trials: every {length:,} rows.")
