"""Fill a series' gaps with its own forecast, so that a missing value costs about one value.

As a source, a forecast is the best guess that uses no later value. As a target's present it leaves
no residual, and so weighs neither for nor against any parent.
"""

import numpy as np

from sparsedig.design.autoregression import autoregression, by_series
from sparsedig.design.rows import unbroken_history
from sparsedig.jit import kernel
from sparsedig.recording import Recording

ORDER = 3
MIN_WINDOWS = 30  # for an autoregression. With fewer, only the decay between values is known.
# Leaving out the windows that touch a missing value is exact, and is done if it costs no more.
CHEAP_SHARE = 0.1


def cells_to_fill(recording: Recording) -> np.ndarray | None:
    """The missing cells, but for rows with nothing in them. `None` if they cost few rows."""
    missing = np.isnan(recording.values)
    empty = missing.all(axis=1)
    marks = np.where(empty, np.nan, 0.0)[:, None]
    possible = unbroken_history(Recording(marks, (0,), recording.trial_starts, recording.gaps))
    depth = min(ORDER, max(int(possible.max()), 1))
    whole = np.count_nonzero(unbroken_history(recording) >= depth)
    if whole >= (1 - CHEAP_SHARE) * np.count_nonzero(possible >= depth):
        return None
    missing[empty] = False
    return missing


def filled(recording: Recording, cells: np.ndarray, with_states: set[int]) -> np.ndarray:
    """The values with `cells` filled in. The nodes `with_states` get a state that they have."""
    values, ages = recording.values.astype(float), recording.ages()
    for node in np.flatnonzero(cells.any(axis=0)).tolist():
        series = by_series(values[:, node : node + 1])[0]
        if np.isnan(series).all():
            series[:] = 0.0
        fit = _likeliest_state if node in with_states else _forecaster
        centre, slopes = fit(series, ages)
        forecast(series, ages, centre, slopes)
        values[cells[:, node], node] = series[cells[:, node]]
    return values


def _likeliest_state(series: np.ndarray, ages: np.ndarray) -> tuple[float, np.ndarray]:
    """The commonest state, or the last one if that is right more often."""
    states, counts = np.unique(series[~np.isnan(series)], return_counts=True)
    known = series[~np.isnan(series)]
    holds = np.count_nonzero(known[1:] == known[:-1]) > counts.max()
    return float(states[counts.argmax()]), np.array([float(holds)])


def _forecaster(series: np.ndarray, ages: np.ndarray) -> tuple[float, np.ndarray]:
    known, centre = ~np.isnan(series), float(np.nanmean(series))
    for order in range(ORDER, 0, -1):
        rows = np.flatnonzero(ages >= order)
        rows = rows[np.all([known[rows - lag] for lag in range(order + 1)], axis=0)]
        if len(rows) >= MIN_WINDOWS * order:
            slopes = autoregression(series[None], rows, order).slopes[0]
            if np.abs(np.roots(np.r_[1, -slopes])).max(initial=0) <= 1:
                return centre, slopes
    places = np.flatnonzero(known)
    if len(places) < 3:
        return centre, np.zeros(1)
    slope = autoregression(series[None, places], np.arange(1, len(places))).slopes[0]
    # What sampling alone could give is no sign of any memory.
    slope *= slope > 2 / len(places) ** 0.5
    return centre, np.minimum(slope, 1) ** (1 / np.median(np.diff(places)))


@kernel
def forecast(series: np.ndarray, ages: np.ndarray, centre: float, slopes: np.ndarray) -> None:
    """Replace each NaN by an autoregression's forecast from the rows before it in its trial."""
    for row in range(len(series)):
        if np.isnan(series[row]):
            value = centre
            for lag in range(len(slopes) if ages[row] else 0):
                value += slopes[lag] * (series[row - min(lag + 1, ages[row])] - centre)
            series[row] = value
