"""Find lasting steps in the level of series, by moving sums (Eichinger and Kirch's MOSUM).

A step shows as a difference between the means of the blocks on either side of it, and again of
the next blocks out, which a brief event does not reach. Each series' usual differences are the
yardstick, so slow dynamics make no breaks. Steps widen that yardstick and hide their neighbours,
so once there are any, a likelihood scan looks for more.
"""

import numpy as np
from scipy.special import chdtri

from sparsedig.design.autoregression import autoregression, by_series
from sparsedig.design.deterministic import group_means
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import thinned
from sparsedig.estimators.covariance.diagnostics import SLOW
from sparsedig.selection.panel import Panel

FALSE_BREAKS = 0.005
GRAIN, WIDTHS = 4, (4, 16, 64)  # rows are summed in grains, and blocks are these many grains
MIN_BLOCKS = 12
MAX_BREAKS = 50  # more are the series' own dynamics
MAX_GRADUAL, MAX_SAMPLE = 2, 256
ONE_SIGMA = 0.683  # the share of Gaussian values that lie within a standard deviation
LASTING = 48  # rows
WINDOW = 16  # rows on either side
# In a random walk the far difference is twice the near one, and a step is just one more move.
WANDERING = 1.5


def find_breaks(
    values: np.ndarray, trials: np.ndarray, panel: Panel, takes_states: bool
) -> tuple[int, ...]:
    """The first row after each step."""
    grains = len(values) // GRAIN
    if grains < MIN_BLOCKS * WIDTHS[0]:
        return ()
    sums = np.zeros((grains + 1, values.shape[1]), np.float32 if takes_states else float)
    for offset in range(GRAIN):
        sums[1:] += values[offset : grains * GRAIN : GRAIN]
    sums[1:] -= sums[1:].mean(axis=0)
    np.cumsum(sums, axis=0, out=sums)
    breaks: list[int] = []
    gradual: list[int] = []
    for width in (each for each in WIDTHS if grains >= MIN_BLOCKS * each):
        places = np.arange(2 * width, grains - 2 * width + 1, width // 2)
        places = places[
            trials[(places - 2 * width) * GRAIN] == trials[(places + 2 * width) * GRAIN - 1]
        ]
        if len(places) < 2 * MIN_BLOCKS:
            continue
        scores, sizes = _scores(sums, places, width, panel, takes_states)
        reach = 2 * width * GRAIN
        while True:
            for row in breaks:
                scores[np.abs(places * GRAIN - row) < reach] = 0
            if scores.max() <= 1:
                break
            if len(breaks) == MAX_BREAKS:
                return ()
            at = places[scores.argmax()] * GRAIN
            if (step := _step(values, sizes[scores.argmax()], int(at), reach)) is not None:
                breaks.append(step)
                gradual += [step] * _is_gradual(values, sizes[scores.argmax()], step, reach)
            scores[np.abs(places * GRAIN - at) < reach / 2] = 0
    # A step stands in well for a ramp or two. More are a slow factor, which steps only chop up.
    found = tuple(sorted(set(breaks) - set(gradual if len(gradual) > MAX_GRADUAL else ())))
    return more_breaks(values, trials, found) if found else ()


def more_breaks(values: np.ndarray, trials: np.ndarray, found: tuple[int, ...]) -> tuple[int, ...]:
    """Some breaks, and those that a likelihood scan finds beside them."""
    while more := _further(values, trials, found):
        if len(found) + len(more) > MAX_BREAKS:
            break
        found = tuple(sorted((*found, *more)))
    return found


def _further(values: np.ndarray, trials: np.ndarray, breaks: tuple[int, ...]) -> list[int]:
    """The steps in what some breaks leave, by generalised least squares in a window.

    Under an autoregression, a step is a pulse in the innovations and then a smaller shift.
    """
    from scipy.ndimage import maximum_filter1d

    rows = np.arange(len(values))
    segments = trials + np.searchsorted(breaks, rows, "right")
    left = values - group_means(values, segments)
    # The steps that are left would pass for autocorrelation, but not within short pieces.
    local = values - group_means(values, segments + rows // (4 * WINDOW))
    fit = autoregression(by_series(local), rows[1:])
    slopes, scale = fit.slopes[:, 0].clip(0), reciprocal(fit.residuals.std(axis=1))
    scale *= slopes < SLOW  # in a series that wanders, a step is just one more move
    pulses, kept = (left - slopes * np.roll(left, 1, axis=0)) * scale, 1 - slopes
    sums = np.pad(pulses, ((WINDOW + 1, WINDOW), (0, 0))).cumsum(axis=0)
    shifts = sums[2 * WINDOW + 1 :] - sums[WINDOW + 1 : -WINDOW]
    shifts -= sums[WINDOW : -WINDOW - 1] - sums[: -2 * WINDOW - 1]
    information = 1 + kept**2 * WINDOW / 2
    steps = (pulses + kept / 2 * shifts) / information
    scores = np.square(steps) @ information
    scores[list(breaks)] = scores[np.diff(trials, prepend=-1) > 0] = 0
    level = FALSE_BREAKS / len(values)
    least, found = chdtri(len(kept), level), []
    thinned_steps = steps[thinned(rows, 8 * MAX_SAMPLE)]
    for row in np.flatnonzero((scores > least) & (scores == maximum_filter1d(scores, WINDOW))):
        # Whatever else moves the series in this direction, such as a slow factor, is the yardstick.
        size, usual = steps[row] @ steps[row], np.abs(thinned_steps @ steps[row])
        if size**2 <= chdtri(1, level) * np.quantile(usual, ONE_SIGMA) ** 2:
            continue
        # A ramp does not make its rise at once, and a shock does not keep it.
        before, after = (
            each @ (scale * steps[row])
            for each in (left[max(row - WINDOW, 0) : row][::-1], left[row : row + WINDOW])
        )
        if all(
            np.median(after[:span]) - np.median(before[:span]) > size / 2 for span in (2, WINDOW)
        ):
            found.append(int(row))
    return found


def _scores(
    sums: np.ndarray, places: np.ndarray, width: int, panel: Panel, takes_states: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each place: its evidence over the threshold, and how to weigh the series to see it."""
    far_left, left, middle, right, far_right = (
        sums[places + side * width] for side in range(-2, 3)
    )
    near, far = right - 2 * middle + left, (far_right - right) - (left - far_left)
    scales = []
    for each in (near, far):
        sample = each[:: len(each) // MAX_SAMPLE + 1]
        each -= np.sort(sample, axis=0)[len(sample) // 2]
        scales.append(reciprocal(np.sort(np.abs(sample), axis=0)[int(ONE_SIGMA * len(sample))]))
        each *= scales[-1]
    near *= scales[0] < WANDERING * scales[1]
    squares = np.square(np.minimum(np.abs(near), np.abs(far))) * (near * far > 0)
    level, single = FALSE_BREAKS / len(places), squares.max(axis=1)
    # One series of states that changes for good may just be a source that seldom switches.
    total = squares.sum(axis=1) - single * takes_states
    shared = total / squares.shape[1] * panel.independent / chdtri(panel.independent, level)
    alone = single / chdtri(1, level / panel.series) * (not takes_states)
    return np.maximum(shared, alone), np.sign(near) * squares * scales[0]


def _step(values: np.ndarray, weights: np.ndarray, around: int, reach: int) -> int | None:
    """The row at which a rise in the mean fits best, if the median rises with it and stays."""
    series, before = values[around - reach : around + reach] @ weights, np.arange(1, 2 * reach)
    totals = -np.cumsum(series - series.mean())[:-1]
    split = int((totals / np.sqrt(before * (2 * reach - before))).argmax()) + 1
    row, rise = around - reach + split, series[split:].mean() - series[:split].mean()
    left, right = values[max(row - LASTING, 0) : row], values[row : row + LASTING]
    lasts = np.median(right @ weights) - np.median(left @ weights) > rise / 2
    return row if lasts and reach // 4 <= split <= 2 * reach - reach // 4 else None


def _is_gradual(values: np.ndarray, weights: np.ndarray, row: int, reach: int) -> bool:
    """Whether less than half of a rise is made within a grain."""
    before, after = values[max(row - reach, 0) : row] @ weights, values[row : row + reach] @ weights
    return bool(after[:GRAIN].mean() - before[-GRAIN:].mean() < (after.mean() - before.mean()) / 2)
