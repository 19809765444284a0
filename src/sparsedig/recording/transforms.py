"""Differences, trends, seasons and bins. None of them reaches across a trial or a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sparsedig.errors import InputError
from sparsedig.recording.recording import Recording

PLAIN = ("difference", "log-return", "detrend")
SIZED = ("season", "quantile", "width")
MOST_BINS = 65_536


@dataclass(frozen=True, eq=False, repr=False)
class ClockedRecording(Recording):
    """A recording that knows the length of its gaps, so that a trend or a season can resume.

    Attributes:
        skipped: For each gap, how many steps are absent, or 0 where that is not known.
    """

    skipped: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))


def skipped_steps(recording: Recording) -> np.ndarray:
    """For each gap, how many steps are absent, or 0 where that is not known."""
    if isinstance(recording, ClockedRecording) and len(recording.skipped) == len(recording.gaps):
        return recording.skipped
    return np.zeros(len(recording.gaps), np.int64)


def parse_transform(text: str) -> tuple[str, int]:
    """Split a transform into its name and its size.

    >>> parse_transform("season:12"), parse_transform("log_return")
    (('season', 12), ('log-return', 0))
    """
    name, _, size = str(text).replace("_", "-").partition(":")
    if (name in PLAIN and not size) or (name in SIZED and size.isdecimal() and int(size) >= 2):
        return name, int(size or 0)
    raise InputError(
        f"{text!r} is not a transform. --transform (transform=) takes difference, log-return, "
        "detrend, season:PERIOD, quantile:BINS or width:BINS, with a number of 2 or more."
    )


def transformed(recording: Recording, transforms: Sequence[tuple[str, int]]) -> Recording:
    """Apply transforms in order to every node but the categorical ones."""
    if not transforms:
        return recording
    values = np.array(recording.values, dtype=float, order="F")
    ages = recording.ages()
    stretches, steps = clock_positions(recording)
    differences = 0
    for name, size in transforms:
        if name == "season" and steps.max() + 1 < 2 * size:
            raise InputError(
                f"Removing a season of {size} steps needs a trial of {2 * size}, and the longest "
                f"has {steps.max() + 1}."
            )
        differences += name in ("difference", "log-return")
        for node, label in enumerate(recording.names):
            if node in recording.categories:
                continue
            column = values[:, node]
            if name == "log-return" and (column <= 0).any():
                row = int(np.argmax(column <= 0))
                raise InputError(
                    f"A log return needs positive values, but {label!r} is {column[row]:g} in "
                    f"row {row} (from 0, oldest first). Use the transform 'difference'."
                )
            if name in ("difference", "log-return"):
                levels = np.log(column) if name == "log-return" else column
                changes = np.where(ages > 0, np.diff(levels, prepend=np.nan), np.nan)
                values[:, node] = _without_rounding(changes, levels)
            elif name == "detrend":
                values[:, node] = _without_rounding(_detrended(column, stretches, steps), column)
            elif name == "season":
                phases = np.unique(stretches * size + steps % size, return_inverse=True)[1]
                values[:, node] = _without_rounding(_centred(column, phases), column)
            else:
                values[:, node] = bin_values(column[:, None], size, name)[:, 0]
    spelled = ", then ".join(f"{name}:{size}" if size else name for name, size in transforms)
    result = replace(recording, values=values, notes=(*recording.notes, f"Transform: {spelled}."))
    return _keep_rows(result, ages >= differences, stretches, steps) if differences else result


def bin_values(values: np.ndarray, bins: int, method: str = "quantile") -> np.ndarray:
    """Code each column from 0 to `bins - 1`, as floats, with NaN where it was NaN.

    Quantile bins hold about equally many values, and never split equal ones. Width bins cut the
    range evenly. Binning the codes again leaves the same rows together.

    >>> bin_values(np.array([[0.1], [0.2], [np.nan], [0.3], [9.0]]), 2, "quantile").ravel().tolist()
    [0.0, 0.0, nan, 1.0, 1.0]
    """
    if method not in ("quantile", "width"):
        raise InputError(f"Bins are by 'quantile' or 'width', not {method!r}.")
    if not isinstance(bins, int | np.integer) or not 2 <= bins <= MOST_BINS:
        raise InputError(f"The number of bins must be from 2 to {MOST_BINS:,}, not {bins!r}.")
    codes = np.full(values.shape, np.nan, order="F")
    cuts = np.arange(1, bins) / bins
    for node in range(values.shape[1]):
        column = values[:, node].astype(float)
        known = ~np.isnan(column)
        ordered = np.sort(column[known])
        distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
        if len(distinct) <= (bins if method == "quantile" else 1):
            codes[known, node] = np.searchsorted(distinct, column[known])
        elif method == "quantile":
            # A cut at the maximum would put a series that mostly sits there all in one bin.
            edges = np.minimum(np.quantile(ordered, cuts, method="lower"), distinct[-2])
            codes[known, node] = np.searchsorted(edges, column[known])
        else:
            edges = ordered[0] + cuts * (ordered[-1] - ordered[0])
            codes[known, node] = np.searchsorted(edges, column[known], side="right")
    return codes


def clock_positions(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the stretch of known clock that it is in, and its step within that."""
    skipped = skipped_steps(recording)
    begins = np.zeros(len(recording.values), bool)
    begins[recording.trial_starts] = begins[recording.gaps[skipped == 0]] = True
    advances = np.ones(len(begins), np.int64)
    advances[recording.gaps] += skipped
    clock, stretches = np.cumsum(advances), np.cumsum(begins) - 1
    return stretches, clock - clock[begins][stretches]


def _centred(column: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Subtract each group's mean. A value alone in its group says nothing, and becomes missing."""
    known = ~np.isnan(column)
    counts = np.bincount(groups, known)
    sums = np.bincount(groups, np.where(known, column, 0))
    return column - (sums / np.where(counts > 1, counts, np.nan))[groups]


def _detrended(column: np.ndarray, stretches: np.ndarray, steps: np.ndarray) -> np.ndarray:
    level = _centred(column, stretches)
    time = _centred(np.where(np.isnan(column), np.nan, steps), stretches)
    spread = np.bincount(stretches, np.nan_to_num(time * time))
    slopes = np.bincount(stretches, np.nan_to_num(time * level)) / np.where(spread, spread, 1)
    return level - slopes[stretches] * time


def _without_rounding(result: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Make constant what varies only by rounding, which an estimator would take for a signal."""
    low, high = np.fmin.reduce(result), np.fmax.reduce(result)
    if high - low <= 1e-13 * np.fmax.reduce(np.abs(source)):
        return np.where(np.isnan(result), np.nan, (low + high) / 2)
    return result


def _keep_rows(
    recording: Recording, keep: np.ndarray, stretches: np.ndarray, steps: np.ndarray
) -> Recording:
    rows = np.flatnonzero(keep)
    if not len(rows):
        raise InputError("No rows are left after differencing: every trial is too short.")
    new_trial = np.diff(recording.trial_of_rows()[rows], prepend=-1) > 0
    gaps = np.flatnonzero((np.diff(rows, prepend=-1) > 1) & ~new_trial)
    before, after = rows[gaps - 1], rows[gaps]
    skipped = np.where(stretches[before] == stretches[after], steps[after] - steps[before] - 1, 0)
    return ClockedRecording(
        recording.values[rows],
        recording.names,
        np.flatnonzero(new_trial),
        gaps,
        recording.categories,
        recording.notes,
        skipped,
        clock=recording.clock and recording.clock.take(rows),
    )
