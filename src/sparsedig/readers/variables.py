"""Files of named variables: npy, npz and MATLAB."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparsedig.errors import InputError, import_extra, listed
from sparsedig.readers.arrays import from_array, from_arrays
from sparsedig.readers.limits import check_shape
from sparsedig.readers.matlab_tags import check_tags
from sparsedig.readers.objects import from_numpy
from sparsedig.readers.options import ARRAY, SELECTION, ReadOptions, either, find, option
from sparsedig.readers.spike_tables import from_archive
from sparsedig.recording import Recording

_TRIAL_COUNT = re.compile("subj|trial|session|run", re.IGNORECASE)
_TRIAL_LENGTH = re.compile("time|sample|length", re.IGNORECASE)


def read_npy(path: Path, options: ReadOptions) -> Recording:
    """Read one array."""
    with path.open("rb") as stream:
        return from_numpy(load_npy(stream), options)


def read_npz(path: Path, options: ReadOptions) -> Recording:
    """Read spikes, the array that is asked for, or the only one that could be a recording."""
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        shapes = {}
        for name, member in members.items():
            with archive.open(member) as stream:
                shapes[name] = _npy_header(stream)[0]

        def load(name: str) -> np.ndarray:
            with archive.open(members[name]) as stream:
                return load_npy(stream)

        if (spikes := from_archive(shapes, load, options)) is not None:
            return spikes
        name = _pick(shapes, options)
        array = load(name)
    return _noted(from_numpy(array, replace(options, variable=None)), f"Variable: {name!r}.")


def read_matlab(path: Path, options: ReadOptions) -> Recording:
    """Read a matrix, a cell array of trials or a FieldTrip struct."""
    variables = dict(_flattened(_load_matlab(path)))
    name = _pick({name: _shape(value) for name, value in variables.items()}, options)
    value, options = variables[name], replace(options, variable=None)
    note = f"Variable: {name!r}."
    if isinstance(value, dict):
        options.allow(SELECTION, "a FieldTrip struct")
        trials = [trial.T for trial in value["trial"]]
        return _noted(from_arrays(trials, options, value["label"]), note)
    if _shape(value) == ():
        raise InputError(f"Variable {name!r} is not a matrix or a cell array of matrices.")
    if options.transpose is None and options.axes is None:
        options = _orientation(name, value, options)
    if isinstance(value, list):
        options.allow(ARRAY, "a cell array")
        return _noted(from_arrays(value, options), note)
    if value.ndim == 3:
        options.allow(ARRAY, "an array of trials")
        # MATLAB stacks pages along the last axis.
        pages = value if options.axes else np.moveaxis(value, 2, 0)
        return _noted(from_array(pages, options), note)
    recording = _noted(from_numpy(value, options), note)
    return recording if options.trial is not None else _stacked_trials(recording, variables)


def _noted(recording: Recording, note: str) -> Recording:
    return replace(recording, notes=(*recording.notes, note))


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def load_npy(stream: IO[bytes]) -> np.ndarray:
    """Load an array of plain values, after checking the size that its header states."""
    shape, _, dtype = _npy_header(stream)
    if dtype.hasobject:
        raise InputError(
            "The array holds pickled Python objects, which could run code and are never loaded. "
            "Save plain numbers, with one file for each trial if their lengths differ."
        )
    check_shape(shape, dtype.itemsize)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def _pick(shapes: dict[str, tuple[int, ...]], options: ReadOptions) -> str:
    """Choose a variable. Scalars, vectors and square matrices are settings or known networks."""
    names = list(shapes)
    if options.variable is not None:
        return names[find(names, options.variable, "variable")]
    matrices = [name for name in names if sum(size > 1 for size in shapes[name]) > 1]
    likely = (
        [name for name in matrices if shapes[name][-1] != shapes[name][-2]] or matrices or names
    )
    if len(likely) != 1:
        found = ", ".join(f"{name!r} {shapes[name]}" for name in likely[:12]) or "none"
        raise InputError(f"Pick a variable with {option('variable')}. The file has: {found}.")
    return likely[0]


def _shape(value: Any) -> tuple[int, ...]:
    """The shape of a variable that could be a recording, and () for any other."""
    if isinstance(value, dict):
        return _shape(value["trial"])
    if isinstance(value, list) and value and all(len(_shape(cell)) == 2 for cell in value):
        return (len(value), *value[0].shape)
    return value.shape if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" else ()


def _flattened(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Name the fields of structs as `struct.field`, but leave FieldTrip's whole."""
    for name, value in struct.items():
        if isinstance(value, dict) and not {"trial", "label"} <= set(value):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, dict):
            # Time-locked data has one array, trials first, in place of the cell array.
            trials = value["trial"]
            trials = [trials] if getattr(trials, "ndim", None) == 2 else list(trials)
            yield prefix + name, {"trial": trials, "label": value["label"]}
        else:
            yield prefix + name, value


def _orientation(name: str, value: Any, options: ReadOptions) -> ReadOptions:
    """MATLAB has no convention for which axis is time, so only plain cases go unasked."""
    if isinstance(value, np.ndarray) and value.ndim == 3:
        raise InputError(
            f"Variable {name!r} has shape {value.shape}. Name its axes with {option('axes')}, "
            f"such as nodes,time,trials, which {option('transpose', True)} also means."
        )
    trials = value if isinstance(value, list) else [value]
    heights, widths = ({trial.shape[axis] for trial in trials} for axis in (0, 1))
    if len(heights) > 1 or len(widths) > 1:
        return replace(options, transpose=len(widths) > 1)
    if max(widths) > max(heights):
        raise InputError(
            f"Variable {name!r} has {max(heights)} rows and {max(widths)} columns. "
            f"Say whether each series is a row with {either('transpose')}."
        )
    return options


def _stacked_trials(recording: Recording, variables: dict[str, Any]) -> Recording:
    """Cut a matrix into trials if the file states their number and length, and these fit it."""
    scalars = {name: value.item() for name, value in variables.items() if _shape(value) == (1, 1)}
    rows = len(recording.values)
    for count in filter(_TRIAL_COUNT.search, scalars):
        for length in filter(_TRIAL_LENGTH.search, scalars):
            size = scalars[length]
            if scalars[count] * size == rows and size in range(2, rows):
                cut = replace(recording, trial_starts=np.arange(0, rows, int(size)))
                return _noted(cut, f"Trials: as the variables {listed([count, length])} state.")
    return recording


def _load_matlab(path: Path) -> dict[str, Any]:
    """Load either format as arrays, strings, lists (cell arrays) and dicts (structs)."""
    from scipy.io import matlab

    if (version := matlab.matfile_version(str(path))[0]) == 2:
        with import_extra("h5py", "hdf5").File(path, "r") as file:
            return _from_hdf5(file)
    for _, shape, _ in matlab.whosmat(str(path)):
        check_shape(shape, 8)
    if version == 1:
        check_tags(path)
    loaded = matlab.loadmat(str(path))
    return {name: _from_scipy(value) for name, value in loaded.items() if name[:2] != "__"}


def _from_scipy(value: Any) -> Any:
    if hasattr(value, "toarray"):
        check_shape(value.shape, value.dtype.itemsize)
        matrix = value.tocsc()
        matrix.check_format()  # a damaged index would be written through
        return matrix.toarray()
    if not isinstance(value, np.ndarray):
        return None
    if value.dtype.names:
        fields = value.dtype.names if value.size == 1 else ()
        return {name: _from_scipy(value[name].flat[0]) for name in fields}
    if value.dtype.hasobject:
        return [_from_scipy(cell) for cell in value.ravel(order="F")]
    return "".join(value.flat) if value.dtype.kind == "U" else value


def _from_hdf5(node: Any) -> Any:
    if hasattr(node, "keys"):
        # "cfg" is FieldTrip's history of the analysis, and can dwarf the data.
        names = [name for name in node if not name.startswith("#") and name != "cfg"]
        return {name: _from_hdf5(node[name]) for name in names}
    check_shape(node.shape, node.dtype.itemsize)
    if node.dtype.hasobject:
        return [_from_hdf5(node.file[reference]) for reference in node[()].flat]
    if node.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, node[()].flat))
    # HDF5 holds MATLAB's axes in reverse.
    return node[()].T
