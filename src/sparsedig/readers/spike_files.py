"""The files of spike sorters and archives: Phy and Kilosort folders, and NWB."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsedig.errors import InputError, import_extra, listed
from sparsedig.readers.limits import check_shape
from sparsedig.readers.options import ReadOptions, chosen, option
from sparsedig.readers.spike_events import Found, as_times, assemble
from sparsedig.readers.spike_tables import from_columns
from sparsedig.readers.variables import load_npy
from sparsedig.recording import Recording

TIMES = "spike_times.npy"
_SAMPLE_RATE = re.compile(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)\s*(?:#.*)?$", re.M)


def phy_folder(path: Path) -> Path | None:
    """The folder of a sorting, if the path is that folder or one of its main files."""
    folder = path.parent if path.name in ("params.py", TIMES) else path
    return folder if (folder / TIMES).is_file() and _clusters(folder).is_file() else None


def _clusters(folder: Path) -> Path:
    """The curated clusters, or the sorter's templates if there are none."""
    curated = folder / "spike_clusters.npy"
    return curated if curated.exists() else folder / "spike_templates.npy"


def read_phy(folder: Path, options: ReadOptions) -> Recording:
    """Read every cluster that is not labelled noise."""
    with (folder / TIMES).open("rb") as times, _clusters(folder).open("rb") as clusters:
        found = from_columns(load_npy(times), load_npy(clusters))
    rate = options.sample_rate or _sample_rate(folder / "params.py")
    notes = [f"Times are samples at {rate:g} Hz."]
    noise = [name for name in _noise_clusters(folder) if name in found.names]
    if noise and options.columns is None:
        notes.append(f"Set aside: {listed(noise)} (labelled noise).")
    recording = assemble(replace(found, notes=notes), replace(options, sample_rate=rate))
    if options.columns is not None:
        return recording
    kept = [at for at, name in enumerate(recording.names) if name not in noise]
    if not kept:
        raise InputError(f"Every cluster is labelled noise. Choose some with {option('columns')}.")
    return recording.select(np.array(kept))


def _sample_rate(params: Path) -> float:
    """The file is Python, so it is searched as text and never run."""
    text = params.read_text("utf-8-sig", "replace") if params.exists() else ""
    if not (rates := _SAMPLE_RATE.findall(text)):
        raise InputError(
            "The times are in samples, and params.py does not give sample_rate as a plain number. "
            f"Give it with {option('sample_rate')}."
        )
    return float(rates[-1])


def _noise_clusters(folder: Path) -> list[int]:
    for name in ("cluster_group.tsv", "cluster_groups.csv"):
        if (folder / name).exists():
            rows = [line.split() for line in (folder / name).read_text("utf-8-sig").splitlines()]
            return [int(row[0]) for row in rows[1:] if row[1:] == ["noise"]]
    return []


def read_nwb(path: Path, options: ReadOptions) -> Recording:
    """Read the units table, over the valid time during which all its units were observed."""
    with import_extra("h5py", "hdf5").File(path, "r") as file:
        if "units/spike_times_index" not in file:
            raise InputError("The file has no table of units with spike times.")
        table = file["units"]
        names = _whole(table["id"]).tolist()
        times = as_times(_whole(table["spike_times"]), "the units")
        counts: np.ndarray = np.diff(_whole(table["spike_times_index"]).astype(np.int64), prepend=0)
        if len(counts) != len(names) or counts.sum() != len(times) or (counts < 0).any():
            raise InputError("The index of the spike times does not fit them. The file is damaged.")
        observed = []
        if "obs_intervals_index" in table:
            ends = _whole(table["obs_intervals_index"]).astype(np.int64)
            observed = np.split(_whole(table["obs_intervals"]).reshape(-1, 2), ends[:-1])
        invalid = np.empty((0, 2))
        if (marked := file.get("intervals/invalid_times")) is not None:
            invalid = np.column_stack([_whole(marked[end]) for end in ("start_time", "stop_time")])
    notes = []
    if len(set(names)) < len(names):
        names, notes = [*range(len(names))], ["Unit ids repeat, so units are numbered by row."]
    found = Found(names, times, np.repeat(np.arange(len(names)), counts), 1.0, notes=notes)
    kept = set(chosen(names, options))
    observed = [each for at, each in enumerate(observed) if at in kept and len(each)]
    if len(times) and (observed or len(invalid)):
        everything = np.array([[min(np.nanmin(times), 0), np.nanmax(times)]])
        found = replace(found, spans=_shared(observed or [everything], invalid))
    return assemble(found, options)


def _whole(dataset: Any) -> np.ndarray:
    check_shape(dataset.shape, dataset.dtype.itemsize)
    return dataset[()]


def _shared(observed: list[np.ndarray], invalid: np.ndarray) -> np.ndarray:
    """The stretches that lie in an interval of every unit and in no invalid one."""
    edges = np.unique(np.concatenate([*observed, invalid]))
    middles = (edges[1:] + edges[:-1]) / 2

    def within(intervals: np.ndarray) -> np.ndarray:
        begun, ended = (np.searchsorted(np.sort(side), middles) for side in intervals.T)
        return begun > ended

    good = ~within(invalid) & np.all([within(each) for each in observed], axis=0)
    if not good.any():
        raise InputError(
            f"The units were never all observed at once. Choose some with {option('columns')}."
        )
    return edges[np.flatnonzero(np.diff(good, prepend=False, append=False))].reshape(-1, 2)
