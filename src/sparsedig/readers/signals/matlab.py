"""MATLAB files, which SciPy reads up to version 7 and pymatreader from 7.3."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsedig.errors import InputError, import_extra, listed
from sparsedig.keywords import either, option
from sparsedig.readers.limits import parsing
from sparsedig.readers.options import ARRAY, SELECTION, SPIKES, ReadOptions
from sparsedig.readers.signals.archives import pick_variable
from sparsedig.readers.signals.arrays import from_array, from_arrays
from sparsedig.readers.signals.matlab_tags import check_matlab
from sparsedig.readers.signals.objects import dense, from_numpy
from sparsedig.readers.spikes.events import assemble, from_trains
from sparsedig.readers.spikes.tables import stated_rate
from sparsedig.recording import Recording

_TRIAL_COUNT = re.compile("subj|trial|session|run", re.IGNORECASE)
_TRIAL_LENGTH = re.compile("time|sample|length", re.IGNORECASE)


def read_matlab(path: Path, options: ReadOptions) -> Recording:
    """Read a matrix, a cell array of trials or of spike trains, or a FieldTrip struct."""
    from scipy.io import matlab

    library = import_extra("pymatreader", "hdf5") if check_matlab(path) else matlab
    with parsing(), warnings.catch_warnings(action="ignore"):
        grids = [name for name, shape, _ in library.whosmat(str(path)) if min(shape) > 1]
        if library is matlab:
            loaded = matlab.loadmat(str(path), simplify_cells=True)
        else:  # "cfg" is FieldTrip's history of the analysis, and can dwarf the data.
            loaded = library.read_mat(path, ignore_fields=["cfg", "#subsystem#"])
    variables = dict(_flattened(loaded))
    name = pick_variable({name: _shape(value) for name, value in variables.items()}, options)
    value, options = variables[name], replace(options, variable=None)
    if _shape(value) == ():
        raise InputError(f"Variable {name!r} is not a matrix or a cell array of matrices.")
    if isinstance(value, dict):
        options.allow(SELECTION, "a FieldTrip struct")
        trials = [np.atleast_2d(trial).T for trial in value["trial"]]
        recording = from_arrays(trials, options, value["label"])
    elif isinstance(value, list) and _are_spikes(name, value, options):
        options.allow(SPIKES, "a cell array of spike times")
        if name in grids:
            raise InputError(
                f"Variable {name!r} is a grid of spike trains. Save one row of cells, a cell for "
                "each unit, in a file for each trial."
            )
        found = from_trains(range(len(value)), value)
        recording = assemble(replace(found, rate=stated_rate(name, found.times, options)), options)
    else:
        recording = _from_matrices(name, value, options)
        recording = _stacked_trials(recording, variables) if options.trial is None else recording
    return recording.noted(f"Variable: {name!r}.")


def _flattened(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Name the fields of structs as `struct.field`, and make cell arrays lists of arrays."""
    for name, value in sorted(struct.items()):
        if isinstance(value, dict) and {"trial", "label"} <= set(value):
            # One trial comes as a matrix, and time-locked data as one array, trials first.
            trials, labels = _cells(value["trial"]), np.ravel(value["label"]).tolist()
            trials = [trials] if getattr(trials, "ndim", 3) < 3 else list(trials)
            yield prefix + name, {"trial": trials, "label": [*map(str, labels)]}
        elif isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, _cells(value)


def _cells(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim:
        value = list(value.ravel(order="F"))
    if isinstance(value, list):
        return [_cells(cell) for cell in value]
    return value if hasattr(value, "toarray") else np.asarray(value)


def _shape(value: Any) -> tuple[int, ...]:
    """The shape of a variable that could be a recording, and () for any other."""
    if isinstance(value, dict):
        return _shape(value["trial"])
    if isinstance(value, list):
        usable = value and all(hasattr(c, "ndim") and len(_shape(c)) in (1, 2) for c in value)
        return (len(value), *max(map(_shape, value))) if usable else ()
    return (value.shape or (1,)) if value.dtype.kind in "biufc" else ()


def _are_spikes(name: str, cells: list[Any], options: ReadOptions) -> bool:
    """Whether each cell is a vector that never falls. As trials, vectors would be only one node."""
    if options.spikes is not None or any(cell.ndim > 1 for cell in cells):
        return bool(options.spikes)
    if any((cell.ravel()[1:] < cell.ravel()[:-1]).any() for cell in cells):
        raise InputError(
            f"Each cell of {name!r} could be one unit's spike times, out of order, or a trial of "
            f"one series. Say which with {either('spikes')}."
        )
    return True


def _from_matrices(name: str, value: Any, options: ReadOptions) -> Recording:
    """MATLAB has no convention for which axis is time, so only plain cases go unasked."""
    trials = [dense(trial) for trial in (value if isinstance(value, list) else [value])]
    unsaid = options.transpose is None and options.axes is None
    if trials[0].ndim > 2:
        if unsaid:
            raise InputError(
                f"Variable {name!r} has shape {value.shape}. Name its axes with {option('axes')}, "
                f"such as nodes,time,trials, which {option('transpose', True)} also means."
            )
        options.allow(ARRAY, "an array of trials")
        # MATLAB stacks pages along the last axis.
        return from_array(value if options.axes else np.moveaxis(value, 2, 0), options)
    # Both libraries drop axes of length 1, so a vector is one series whichever way it was saved.
    if all(trial.ndim < 2 for trial in trials):
        options, unsaid = replace(options, transpose=None, axes=None), False
    trials = [trial if trial.ndim == 2 else trial.reshape(-1, 1) for trial in trials]
    heights, widths = ({trial.shape[axis] for trial in trials} for axis in (0, 1))
    if unsaid and (len(heights) > 1 or len(widths) > 1):
        options = replace(options, transpose=len(widths) > 1)
    elif unsaid and max(widths) > max(heights) and not options.spikes:
        raise InputError(
            f"Variable {name!r} has {max(heights)} rows and {max(widths)} columns. "
            f"Say whether each series is a row with {either('transpose')}."
        )
    if not isinstance(value, list):
        return from_numpy(trials[0], options)
    options.allow(ARRAY, "a cell array")
    return from_arrays(trials, options)


def _stacked_trials(recording: Recording, variables: dict[str, Any]) -> Recording:
    """Cut a matrix into trials if the file states their number and length, and these fit it."""
    scalars = {name: value.item() for name, value in variables.items() if _shape(value) == (1,)}
    rows = len(recording.values) * (len(recording.trial_starts) == 1)
    for count in filter(_TRIAL_COUNT.search, scalars):
        for length in filter(_TRIAL_LENGTH.search, scalars):
            size = scalars[length]
            if scalars[count] * size == rows and size in range(2, rows):
                cut = replace(recording, trial_starts=np.arange(0, rows, int(size)))
                return cut.noted(f"Trials: as the variables {listed([count, length])} state.")
    return recording
