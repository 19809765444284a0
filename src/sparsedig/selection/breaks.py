"""Find lasting steps in the level of series, by moving sums (Eichinger and Kirch's MOSUM).

A step shows as a difference between the means of the blocks on either side of it, and again of
the next blocks out, which a brief event does not reach. Each series' usual differences are the
yardstick, so slow dynamics make no breaks.
"""

import numpy as np
from scipy.special import chdtri

from sparsedig.design.least_squares import reciprocal
from sparsedig.selection.panel import Panel

FALSE_BREAKS = 0.005
GRAIN, WIDTHS = 4, (4, 2, 16, 64)  # rows are summed in grains, and blocks are these many grains
MIN_BLOCKS = 12
MAX_BREAKS = 30  # more are the series' own dynamics
MAX_SAMPLE = 256
LASTING = 48  # rows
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
    for width in (each for each in WIDTHS if grains >= MIN_BLOCKS * each):
        places = np.arange(2 * width, grains - 2 * width + 1, max(width // 4, 1))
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
            if (row := _step(values, sizes[scores.argmax()], int(at), reach)) is not None:
                breaks.append(row)
            scores[np.abs(places * GRAIN - at) < reach / 2] = 0
    return tuple(sorted(set(breaks)))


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
        scales.append(reciprocal(np.sort(np.abs(sample), axis=0)[int(0.7 * len(sample))] / 1.036))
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
