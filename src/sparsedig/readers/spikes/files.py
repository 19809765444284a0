"""The files of spike sorters and archives: Phy and Kilosort folders, and NWB."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sparsedig.errors import InputError, import_extra, listed
from sparsedig.keywords import option
from sparsedig.readers.limits import check_hdf5, load_npy, parsing
from sparsedig.readers.options import ReadOptions, find
from sparsedig.readers.spikes.events import Found, as_times, assemble
from sparsedig.readers.spikes.tables import from_columns
from sparsedig.recording import Recording

TIMES, PARAMETERS = "spike_times.npy", "params.py"
# The curated clusters come before the sorter's templates.
CLUSTERS = ("spike_clusters.npy", "spike_templates.npy")
GROUPS = ("cluster_group.tsv", "cluster_groups.csv")
PHY_FILES = (TIMES, PARAMETERS, *CLUSTERS, *GROUPS)
_CURATION = re.compile("quality|group|(ks|unit)?_?label|curation", re.IGNORECASE)
_USED = re.compile(f"id|unit_name|(spike_times|obs_intervals)(_index)?|{_CURATION.pattern}", re.I)
_INVALID = [f"intervals/invalid_times/{end}_time" for end in ("start", "stop")]
_SAMPLE_RATE = re.compile(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)\s*(?:#.*)?$", re.M)


def phy_folder(path: Path) -> Path | None:
    """The folder of a sorting, if the path is that folder or one of its main files."""
    folder = path.parent if path.name in (PARAMETERS, TIMES) else path
    return folder if _first(folder, TIMES) and _first(folder, *CLUSTERS) else None


def _first(folder: Path, *names: str) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in names)), None)


def _text(folder: Path, *names: str) -> str:
    return path.read_text("utf-8-sig", "replace") if (path := _first(folder, *names)) else ""


def read_phy(folder: Path, options: ReadOptions) -> Recording:
    """Read every cluster that is not labelled noise."""
    found = from_columns(load_npy(folder / TIMES), load_npy(_first(folder, *CLUSTERS)))
    # The parameters are Python, so they are searched as text and never run.
    rates = [options.sample_rate] if options.sample_rate else []
    if not (rates := rates or _SAMPLE_RATE.findall(_text(folder, PARAMETERS))):
        raise InputError(
            "The times are in samples, and params.py does not give sample_rate as a plain number. "
            f"Give it with {option('sample_rate')}."
        )
    rate, groups = float(rates[-1]), _text(folder, *GROUPS)
    noise = [*map(int, re.findall(r"^(\d{1,9})[ \t,]+noise\s*$", groups, re.MULTILINE))]
    aside = {"labelled noise": [name for name in noise if name in found.names]}
    found = replace(found, aside=aside, notes=[f"Times are samples at {rate:g} Hz."])
    return assemble(found, replace(options, sample_rate=rate))


def read_nwb(path: Path, options: ReadOptions) -> Recording:
    """Read a table of units, over the valid time in which they were observed."""
    with parsing(), import_extra("h5py", "hdf5").File(path, "r") as file:
        place = _units_table(file, options)
        table = {name: _whole(part) for name, part in file[place].items() if _USED.fullmatch(name)}
        names, times = table["id"].astype(int).tolist(), as_times(table["spike_times"], place)
        ends = table["spike_times_index"].astype(np.int64)
        intervals = table.get("obs_intervals", np.zeros(0)).astype(float).reshape(-1, 2)
        observed = np.split(intervals, table.get("obs_intervals_index", ends)[:-1].astype(int))
        invalid = np.column_stack([_whole(file[end]) if end in file else [] for end in _INVALID])
    counts = np.diff(ends.ravel(), prepend=0)
    if (
        not len(counts) == len(observed) == len(names)
        or counts.sum() != len(times)
        or counts.min() < 0
    ):
        raise InputError("The index of the spike times does not fit them. The file is damaged.")
    notes = [] if place == "units" else [f"Units are in {place!r}."]
    if len(set(labels := [*map(str, table.get("unit_name", []))])) == len(labels) == len(names):
        names = [*map(int, labels)] if all(map(str.isdecimal, labels)) else labels
    if len(set(names)) < len(names):
        names, notes = [*range(len(names))], ["Unit ids repeat, so units are numbered by row."]
    grades = (zip(names, table[key], strict=False) for key in table if _CURATION.fullmatch(key))
    noise = [name for name, grade in chain(*grades) if str(grade).lower() == "noise"]
    units = np.repeat(np.arange(len(names)), counts)
    found = Found(names, times, units, aside={"labelled noise": noise}, notes=notes)
    if len(intervals) or len(invalid):
        span = intervals if len(intervals) else np.append(0, times[np.isfinite(times)])
        observed = [each if len(each) else np.c_[span.min(), span.max()] for each in observed]
        # An interval that ends before it begins cancels one that holds it.
        found = replace(found, observed=[np.vstack([each, invalid[:, ::-1]]) for each in observed])
    return assemble(found, options)


def _units_table(file: Any, options: ReadOptions) -> str:
    """The file's main table of units, or else that of a processing module."""
    modules = [f"processing/{name}" for name in file.get("processing", ())]
    places = ["units", *(f"{module}/{name}" for module in modules for name in file[module])]
    if not (places := [place for place in places if f"{place}/spike_times_index" in file]):
        raise InputError("The file has no table of units with spike times.")
    if len(places) > 1 and "units" not in places and options.variable is None:
        raise InputError(f"Pick one of the tables {listed(places)} with {option('variable')}.")
    return places[find(places, options.variable or places[0], "variable")]


def _whole(dataset: Any) -> np.ndarray:
    check_hdf5(dataset)
    is_text = import_extra("h5py", "hdf5").check_string_dtype(dataset.dtype)
    return np.atleast_1d(dataset.asstr(errors="replace")[()] if is_text else dataset[()])
