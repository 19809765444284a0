"""Differences, rates, trends, seasons and bins. No difference spans a trial or a gap."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.recording.clock import elapsed
from sparsedig.recording.recording import Recording

DIFFERENCES = ("difference", "log-return", "rate")
PLAIN = (*DIFFERENCES, "log", "zscore", "detrend")
SIZED = ("season", "quantile", "width")
MAX_BINS = 65_536

# A name, and its number or 0.
Transform = tuple[str, int]


@dataclass(frozen=True, eq=False, repr=False)
class ClockedRecording(Recording):
    """A recording that knows the length of its gaps, so that a trend or a season can resume.

    Attributes
    ----------
    skipped : ndarray
        For each gap, how many steps are absent, or 0 where that is not known.
    """

    skipped: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))


def skipped_steps(recording: Recording) -> np.ndarray:
    """For each gap, how many steps are absent, or 0 where that is not known."""
    if isinstance(recording, ClockedRecording) and len(recording.skipped) == len(recording.gaps):
        return recording.skipped
    return np.zeros(len(recording.gaps), np.int64)


def parse_transforms(given: Any) -> list[tuple[Transform, Any]]:
    """List each transform with the names or patterns of the nodes that it is for.

    >>> parse_transforms(["cpu*=log_return", "season:12"])
    [(('log-return', 0), 'cpu*'), (('season', 12), '*')]
    >>> parse_transforms({"x": ["log", "zscore"]})
    [(('log', 0), 'x'), (('zscore', 0), 'x')]
    """
    if isinstance(given, Mapping):
        return [(step, nodes) for nodes in given for step, _ in parse_transforms(given[nodes])]
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [each for part in given for each in parse_transforms(part)]
    nodes, _, text = str(given).rpartition("=")
    return [] if given is None or given is False else [(_parsed(text), nodes or "*")]


def _parsed(text: str) -> Transform:
    name, _, size = text.strip().replace("_", "-").partition(":")
    if (name in PLAIN and not size) or (name in SIZED and size.isdecimal() and int(size) >= 2):
        return name, int(size or 0)
    raise InputError(
        f"{text!r} is not a transform. There are {', '.join(PLAIN)}, and season:PERIOD, "
        "quantile:BINS and width:BINS with a number of 2 or more."
    )


def transformed(
    recording: Recording, transforms: Sequence[tuple[Transform, Sequence[int]]]
) -> Recording:
    """Apply transforms in order, each to its nodes. Categorical nodes are left as they are."""
    if not transforms:
        return recording
    values = np.array(recording.values, dtype=float, order="F")
    differences, spelled = np.zeros(len(recording.names), int), []
    for (name, size), chosen in transforms:
        nodes = [node for node in chosen if node not in recording.categories]
        apply = _function(recording, name, size)
        for node in nodes:
            if name.startswith("log") and (bad := values[:, node] <= 0).any():
                row = int(bad.argmax())
                raise InputError(
                    f"A logarithm needs positive values, but {recording.names[node]!r} is "
                    f"{values[row, node]:g} in {recording.row_label(row)}. Use the transform "
                    "'difference', or name the columns that this one is for."
                )
            values[:, node] = apply(values[:, node])
        differences[nodes] += name in DIFFERENCES
        some = f" of {listed(recording.names[node] for node in nodes)}"
        spelled.append(name + f":{size}" * bool(size) + some * (len(chosen) < len(differences)))
    note = f"Transform: {', then '.join(spelled)}."
    result = replace(recording, values=values, notes=(*recording.notes, note))
    if not differences.any():
        return result
    if not (keep := recording.ages() >= differences.max()).any():
        raise InputError("No rows are left after differencing: every trial is too short.")
    return keep_rows(result, keep)


def _function(recording: Recording, name: str, size: int) -> Callable[[np.ndarray], np.ndarray]:
    """What a transform does to one column of this recording."""
    stretches, steps = clock_positions(recording)
    if name == "season":
        if steps.max() + 1 < 2 * size:
            raise InputError(
                f"Removing a season of {size} steps needs a trial of {2 * size}, and the longest "
                f"has {steps.max() + 1}."
            )
        phases = np.unique(stretches * size + steps % size, return_inverse=True)[1]
        return lambda column: _without_rounding(_centred(column, phases), column)
    follows, trials = recording.ages() > 0, recording.trial_of_rows()

    def change(column: np.ndarray) -> np.ndarray:
        return _without_rounding(np.where(follows, np.diff(column, prepend=np.nan), np.nan), column)

    def rate(counter: np.ndarray) -> np.ndarray:
        # A counter that falls has been reset, and has counted up from 0 since.
        rises = change(counter)
        rises = np.where(rises < 0, counter, rises)
        if recording.clock is None:
            return rises
        intervals = change(elapsed(recording.clock.stamps))
        return rises / np.where(intervals > 0, intervals, np.nan)

    functions: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "difference": change,
        "log": np.log,
        "log-return": lambda column: change(np.log(column)),
        "rate": rate,
        "zscore": lambda column: _standardised(column, trials),
        "detrend": lambda column: _without_rounding(_detrended(column, stretches, steps), column),
    }
    return functions.get(name, lambda column: bin_values(column[:, None], size, name)[:, 0])


def bin_values(values: np.ndarray, bins: int, method: str = "quantile") -> np.ndarray:
    """Code each column from 0 to `bins - 1`, as floats, with NaN where it was NaN.

    Quantile bins hold about equally many values, and never split equal ones. Width bins cut the
    range evenly. Binning the codes again leaves the same rows together.

    >>> bin_values(np.array([[0.1], [0.2], [np.nan], [0.3], [9.0]]), 2, "quantile").ravel().tolist()
    [0.0, 0.0, nan, 1.0, 1.0]
    """
    if method not in ("quantile", "width"):
        raise InputError(f"Bins are by 'quantile' or 'width', not {method!r}.")
    if not isinstance(bins, int | np.integer) or not 2 <= bins <= MAX_BINS:
        raise InputError(f"The number of bins must be from 2 to {MAX_BINS:,}, not {bins!r}.")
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


def _standardised(column: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Give each trial mean 0 and standard deviation 1. A constant one becomes 0."""
    scaled = column / (np.fmax.reduce(np.abs(column)) or 1)  # or squares could overflow
    centred = _centred(scaled, trials)
    counts = np.bincount(trials, ~np.isnan(centred)).clip(1)
    spread = np.sqrt(np.bincount(trials, np.nan_to_num(centred**2)) / counts)[trials]
    return centred / np.where(spread > 1e-13 * np.abs(scaled), spread, np.inf)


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


def keep_rows(recording: Recording, keep: np.ndarray) -> Recording:
    """The recording of the rows where `keep` is true, with a gap wherever others were."""
    rows = np.flatnonzero(keep)
    stretches, steps = clock_positions(recording)
    new_trial = np.diff(recording.trial_of_rows()[rows], prepend=-1) > 0
    apart = (np.diff(rows, prepend=-1) > 1) | np.isin(rows, recording.gaps)
    gaps = np.flatnonzero(apart & ~new_trial)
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
        trial_labels=recording.labels_of_trials(recording.trial_of_rows()[rows[new_trial]]),
    )
