"""Arrays of numbers, and lists of them, as recordings."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from sparsedig.errors import InputError, warn
from sparsedig.keywords import option
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions, check_distinct, chosen
from sparsedig.recording import Recording

AXES = ("trials", "time", "nodes")
# Panels with more genes than samples are real, but not by this factor.
IMPLAUSIBLY_WIDE = 20


def from_array(
    array: np.ndarray, options: ReadOptions, names: Sequence[Hashable] | None = None
) -> Recording:
    """Read `(time, nodes)` or `(trials, time, nodes)`, sharing memory where that is possible."""
    array = oriented(array, options)
    trials, length, nodes = array.shape
    check_size(trials * length, nodes, 0, options.columns is not None)
    values = real_numbers(array).reshape(trials * length, nodes)
    return _recording(values, np.arange(trials) * length, options, names)


def from_arrays(
    trials: Sequence[np.ndarray], options: ReadOptions, names: Sequence[Hashable] | None = None
) -> Recording:
    """Read two-dimensional trials of any lengths."""
    if options.transpose or options.axes is not None:
        trials = [oriented(trial, options)[0] for trial in trials]
    shapes = np.array([trial.shape for trial in trials])
    lengths, widths = shapes.T
    if (odd := np.flatnonzero(widths != widths[0])).size:
        raise InputError(
            f"Trial {odd[0]} has {widths[odd[0]]} columns, but trial 0 has {widths[0]}. "
            f"If each series is a row, pass {option('transpose', True)}."
        )
    check_size(int(lengths.sum()), int(widths[0]), trials[0].itemsize, options.any_width)
    masked = np.ma.MaskedArray in set(map(type, trials))
    values = real_numbers(np.ma.concatenate(trials) if masked else np.concatenate(trials))
    return _recording(values, (np.cumsum(lengths) - lengths)[lengths > 0], options, names)


def oriented(array: np.ndarray, options: ReadOptions) -> np.ndarray:
    """View an array as `(trials, time, nodes)`."""
    if not 1 <= array.ndim <= 3:
        raise InputError(
            f"The data has shape {array.shape}. It must be (time, nodes) or (trials, time, nodes)."
        )
    if array.ndim == 1:
        array = array[:, None]
    if options.axes is not None:
        axes = options.axes.split(",") if isinstance(options.axes, str) else options.axes
        axes, needed = [axis.strip() for axis in axes], AXES[-array.ndim :]
        if options.transpose is not None or sorted(axes) != sorted(needed):
            raise InputError(
                f"For shape {array.shape}, {option('axes')} takes {','.join(needed)} in the "
                f"array's order, and replaces {option('transpose', True)}."
            )
        array = array.transpose([axes.index(axis) for axis in needed])
    elif options.transpose:
        array = array.swapaxes(-1, -2)
    return array if array.ndim == 3 else array[None]


def real_numbers(array: np.ndarray) -> np.ndarray:
    """Give an array a native real type, with NaN where it was masked."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"The data holds {array.dtype.name} values. It must hold real numbers.")
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
    array = np.asarray(array, array.dtype.newbyteorder("="))
    return array.view(np.uint8) if array.dtype == bool else array


def check_finite(
    values: np.ndarray, names: Sequence[Hashable], where: Callable[[int], str]
) -> None:
    """Refuse infinity. `where` describes a row as the user would find it."""
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        row, column = divmod(int(infinite.argmax()), values.shape[1])
        raise InputError(
            f"Column {names[column]!r} holds infinity ({values[row, column]}) in {where(row)}. "
            "Correct it, or mark it as missing with NaN or an empty cell."
        )


def check_orientation(rows: int, nodes: int, options: ReadOptions) -> None:
    """Question unlabelled data that is wider than it is long."""
    if options.transpose is not None or options.axes is not None or nodes <= rows:
        return
    message = (
        f"The data has {rows:,} rows (time steps) and {nodes:,} columns (nodes). If each series "
        f"is a row, pass {option('transpose', True)}; if not, {option('transpose', False)}."
    )
    if nodes >= IMPLAUSIBLY_WIDE * rows:
        raise InputError(message)
    warn(message)


def selected(recording: Recording, options: ReadOptions) -> Recording:
    """Keep the nodes that `columns` and `exclude` ask for."""
    recording = recording.select(np.array(chosen(recording.names, options)))
    check_distinct(recording.names)
    return recording


def _recording(
    values: np.ndarray, starts: np.ndarray, options: ReadOptions, names: Sequence[Hashable] | None
) -> Recording:
    if values.size == 0:
        raise InputError(f"The data is empty: it has shape {values.shape}.")
    if names is None:
        check_orientation(len(values), values.shape[1], options)
        names = range(values.shape[1])
    elif len(names) != values.shape[1]:
        raise InputError(f"There are {len(names)} labels for {values.shape[1]} series.")
    recording = selected(Recording(values, tuple(names), starts), options)
    check_finite(recording.values, recording.names, recording.row_label)
    return recording
