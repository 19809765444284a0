"""What each series' noise is like, and so which tests can be trusted on it."""

import math

import numpy as np

from sparsedig.design.design import Design
from sparsedig.jit import kernel

SURPRISING = 2.5  # standard errors of excess kurtosis
# Between two random walks a t statistic is off centre, as in Dickey and Fuller's test. Taking this
# much off it brings its tail back, as simulation shows.
WALK_SHIFT = 1.1
# A series is like a walk while it forgets its past fewer than about this many times in all.
WALK_MEMORIES = 25


@kernel
def _moments(values: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """For each column of `values`, as rows of the result: its autocorrelation, then the kurtosis
    and the autocorrelation of what one step of its past leaves unexplained."""
    nodes = values.shape[1]
    sums = np.zeros((5, nodes))
    before, after, squares, squares_after, products = sums[0], sums[1], sums[2], sums[3], sums[4]
    for row in rows:
        for node in range(nodes):
            past, now = values[row - 1, node] - centre[node], values[row, node] - centre[node]
            before[node], after[node] = before[node] + past, after[node] + now
            squares[node] += past * past
            squares_after[node] += now * now
            products[node] += past * now
    result, last, offsets = np.zeros((3, nodes)), np.zeros(nodes), np.empty(nodes)
    slopes, fourths, lagged, scales = result[0], result[1], result[2], np.empty(nodes)
    for node in range(nodes):
        spread = squares[node] - before[node] ** 2 / len(rows)
        shared = products[node] - before[node] * after[node] / len(rows)
        slopes[node] = shared / spread if spread > 0 else 0.0
        offsets[node] = (after[node] - slopes[node] * before[node]) / len(rows)
        left = squares_after[node] - after[node] ** 2 / len(rows) - slopes[node] * shared
        scales[node] = math.sqrt(len(rows) / left) if left > 0 else 0.0
    for row in rows:
        for node in range(nodes):
            past, now = values[row - 1, node] - centre[node], values[row, node] - centre[node]
            residual = (now - slopes[node] * past - offsets[node]) * scales[node]
            fourths[node] += residual * residual * residual * residual / len(rows)
            lagged[node] += residual * last[node] / len(rows)
            last[node] = residual
    return result


class Noise:
    """Diagnostics of every node, from its first feature."""

    def __init__(self, design: Design, features: np.ndarray, responses: int) -> None:
        self.design, self.features, self.responses = design, features, responses
        self._series: dict[int, np.ndarray] = {}
        values, rows = np.ascontiguousarray(features[:, 0], np.float64), len(design.rows)
        self.memory, kurtosis, self.residual_autocorrelation = _moments(
            values, design.rows, values[design.rows[0]].copy()
        )
        excess = (kurtosis - 3 * (rows - 1) / (rows + 1)) * math.sqrt(rows / 24)
        # Mild but common heavy tails show only in the sum.
        shared = np.minimum(excess, 2 * SURPRISING).sum() / math.sqrt(len(excess)) > SURPRISING
        # Where noise is Gaussian with one variance the F test is exact, whatever the sources are.
        self.gaussian = (excess < SURPRISING) & (not shared and responses == 1)
        # Noise on top of a slow series lowers its first autocorrelation, but not its decay.
        first = np.maximum(self.memory, 0.3)
        decay = np.where(
            self.memory > 0.3, first - self.residual_autocorrelation * (1 - first**2) / first**2, 0
        )
        memories = (
            rows / (1 + design.slow_terms) * np.clip(1 - np.maximum(self.memory, decay), 0, 2)
        )
        # Each trial is a walk of its own, and those errors average out unless each was centred.
        trials = len(design.recording.trial_starts)
        self._shift = WALK_SHIFT / math.sqrt(trials if design.slow_terms < trials - 1 else 1)
        self._walks = 1 / (1 + (memories / WALK_MEMORIES) ** 4)

    def discount(self, target: int, nodes: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        """Wald statistics, a row for each source, less what wandering together can add."""
        shift = self._shift * self._walks[target] * self._walks[nodes]
        return np.maximum(np.sqrt(np.maximum(statistics, 0)).T - shift, 0).T ** 2

    def may_be_serial(self, target: int, nodes: np.ndarray) -> bool:
        """Whether the target's history may leave memory that these sources share."""
        left = (
            self.residual_autocorrelation if self.design.own_lags[target] else self.memory
        ).item(target)
        shared = np.abs(self.memory[nodes]).max() * abs(left)
        return shared > 0.04 and abs(left) * math.sqrt(len(self.design.rows)) > 2.5

    def samples(self, terms: list[tuple[int, int]]) -> np.ndarray:
        """The features of `(node, lag)` terms, centred and of length 1, as `(columns, rows)`."""
        rows = self.design.rows
        columns = np.empty((len(terms), self.features.shape[1], len(rows)))
        for block, (node, lag) in zip(columns, terms, strict=True):
            # A node is tested many times, and gathering it from the table is the slow part.
            if (series := self._series.get(node)) is None:
                series = self._series[node] = np.array(self.features[:, :, node].T, order="C")
            block[:] = series[:, self.design.rows_before(lag)]
            block -= block.mean(axis=1, keepdims=True)
            block *= 1 / np.maximum(np.sqrt(np.vecdot(block, block))[:, None], 1e-300)
        return columns.reshape(-1, len(rows))
