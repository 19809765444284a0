"""Find values that repeat too exactly to be measurements.

Those are outages that were filled with a constant or a straight line, codes such as −999, and
sensors that are held between updates.
"""

import math

import numpy as np

from sparsedig.design.autoregression import autoregression, by_series
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.nuisance import Sampling, Span
from sparsedig.design.rows import runs, thinned
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.recording import Recording

FALSE_OUTAGES = 1e-4  # the chance of any in a series
COMMON = 0.1  # where this share of a series' values repeat, long runs of them are its nature
MIN_UPDATES = 20
ROUNDING = 1e-4  # the share by which the steps of a straight line may differ
FAR = 2.0
LOOKED_LAGS, MAX_CELLS = 3, 1_000_000


def find_repeats(
    recording: Recording, takes_states: bool
) -> tuple[tuple[Sampling, ...], tuple[Span, ...]]:
    """The series that are sampled more slowly than the rows, and the runs that are outages."""
    values, ages = recording.values, recording.ages()
    same = values[1:] == values[:-1]
    same[ages[1:] == 0] = False
    outages = [Span(start, stop) for start, stop in _long_runs(same.all(axis=1))]
    if takes_states:
        return (), tuple(outages)
    straight, codes = _straight(values, ages), _codes(values)
    held, in_all = [], np.zeros(len(values), bool)
    outages += [Span(start + 1, stop) for start, stop in _long_runs(straight.all(axis=1))]
    outages += [Span(*span) for span in np.transpose(runs(codes.all(axis=1))).tolist()]
    for start, stop, _ in outages:
        in_all[start:stop] = True
    suspects = np.flatnonzero(same.any(axis=0) | straight.any(axis=0) | codes.any(axis=0))
    for node in np.setdiff1d(
        suspects, nodes_with_states(recording) if len(suspects) else []
    ).tolist():
        updates = np.flatnonzero(~same[:, node]) + 1
        spacing = np.diff(updates)[ages[updates[1:]] > np.diff(updates)]
        period = int(np.gcd.reduce(spacing)) if len(spacing) >= MIN_UPDATES else 1
        found = np.transpose(runs(codes[:, node])).tolist()
        if period > 1 and _acts_when_fresh(recording, node, np.r_[True, ~same[:, node]]):
            held.append(Sampling(node, period))
        else:
            found += _long_runs(same[:, node])
            found += [(start + 1, stop) for start, stop in _long_runs(straight[:, node])]
        outages += [Span(*span, node) for span in found if not in_all[slice(*span)].all()]
    return tuple(held), tuple(outages)


def _straight(values: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """For each row after the second, whether it moves by just as much as the row before it did."""
    if values.dtype.kind != "f":
        return np.zeros((len(values) - 2, values.shape[1]), bool)
    steps = np.diff(values, axis=0)
    bends = np.abs(np.diff(steps, axis=0))
    return (bends < ROUNDING * np.abs(steps[1:], out=steps[1:])) & (ages[2:, None] > 1)


def _codes(values: np.ndarray) -> np.ndarray:
    """The cells with a series' highest or lowest value, where that recurs and lies far off.

    Far is `FAR` times the range of all other values.
    """
    codes = np.zeros(values.shape, bool)
    for extremes in (np.fmax.reduce(values), np.fmin.reduce(values)):
        marked = values == extremes
        counts = marked.sum(axis=0)
        elsewhere = np.isin(extremes, (ordered := np.sort(extremes))[1:][np.diff(ordered) == 0])
        for node in np.flatnonzero(((counts > 1) | elsewhere) & (counts < len(values) / 2)):
            others = values[~marked[:, node], node].astype(float)
            low, high = np.fmin.reduce(others), np.fmax.reduce(others)
            if 0 < FAR * (high - low) < max(low - extremes[node], extremes[node] - high):
                codes[:, node] |= marked[:, node]
    return codes


def _long_runs(repeats: np.ndarray) -> list[tuple[int, int]]:
    """The rows of the runs that a geometric law of run lengths makes all but impossible."""
    starts, stops = runs(repeats)
    if not len(starts):
        return []
    distinct, lengths = len(repeats) + 1 - np.count_nonzero(repeats), stops - starts
    goes_on = (len(starts) + 1) / (distinct + 2)
    if goes_on > COMMON:
        goes_on = max(goes_on, 0.1 ** (1 / np.quantile(lengths, 0.9)))
    long = lengths > math.log(FALSE_OUTAGES / distinct) / math.log(goes_on)
    return list(zip(starts[long].tolist(), (stops[long] + 1).tolist(), strict=True))


def _acts_when_fresh(recording: Recording, node: int, fresh: np.ndarray) -> bool:
    """Whether a held series is a slow sensor of something that moves on, and not a setting.

    A setting acts on others for as long as it is held, and so predicts them better as it stands.
    """
    values = recording.values
    rows = np.flatnonzero(recording.ages() >= LOOKED_LAGS)
    if len(rows := thinned(rows, max(MAX_CELLS / values.shape[1], 5000))) < MIN_UPDATES:
        return True
    left = autoregression(by_series(np.delete(values, node, axis=1)), rows).residuals
    left *= reciprocal(np.linalg.norm(left, axis=1, keepdims=True))
    series = np.nan_to_num(values[:, node] - np.nanmean(values[:, node]))

    def best_fit(series: np.ndarray) -> float:
        lags = np.array([series[rows - lag] for lag in range(1, LOOKED_LAGS + 1)])
        lags *= reciprocal(np.linalg.norm(lags, axis=1, keepdims=True))
        return float(np.square(left @ lags.T).max(initial=0)) * len(rows)

    return best_fit(series) < max(best_fit(series * fresh), 4 * math.log(len(rows)))
