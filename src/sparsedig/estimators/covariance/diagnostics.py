"""What each series' noise is like, and so which tests can be trusted on it."""

import math

import numpy as np

from sparsedig.design.autoregression import by_blocks, by_series, regress_each
from sparsedig.design.design import Design
from sparsedig.design.least_squares import reciprocal

SURPRISING = 2.5  # standard errors of excess kurtosis
# Above this autocorrelation, a series is offered by its changes as well as its levels.
SLOW = 0.85
# Between two random walks a t statistic is off centre, as in Dickey and Fuller's test. Taking this
# much off it brings its tail back, as simulation shows.
WALK_SHIFT = 1.1
# A series is like a walk while it forgets its past fewer than about this many times in all.
WALK_HALF_LIVES = 25


class Diagnostics:
    """Of every column of `values`, from its regression on its own last step."""

    def __init__(self, design: Design, values: np.ndarray, responses: int) -> None:
        self.design, rows = design, len(design.rows)

        def measure(nodes: slice) -> np.ndarray:
            series = by_series(values[:, nodes])
            present = design.present(series.T, design.rows_before(0), nodes).T
            slopes, left = regress_each(present, [series[:, design.rows_before(1)]])
            if design.weights is not None:
                left *= design.root_weights
            scale = reciprocal(np.vecdot(left, left))
            lagged = np.vecdot(left[:, 1:], left[:, :-1]) * scale
            left *= left
            left *= scale[:, None]
            return np.array([slopes[:, 0], rows * np.vecdot(left, left), lagged])

        blocks = by_blocks(measure, design.nodes, rows)
        self.autocorrelation, self.kurtosis, self.residual_autocorrelation = np.hstack(blocks)
        excess = (self.kurtosis - 3 * (rows - 1) / (rows + 1)) * math.sqrt(rows / 24)
        # Mild but common heavy tails show only in the sum.
        alike = excess[list(design.targets)] if design.targets else excess
        shared = np.minimum(alike, 2 * SURPRISING).sum() / math.sqrt(len(alike)) > SURPRISING
        # Where noise is Gaussian with one variance the F test is exact, whatever the sources are.
        self.gaussian = (excess < SURPRISING) & (not shared and responses == 1)
        # Noise on top of a slow series lowers its first autocorrelation, but not its decay.
        first = np.maximum(self.autocorrelation, 0.3)
        decay = first - self.residual_autocorrelation * (1 - first**2) / first**2
        persistence = np.maximum(self.autocorrelation, decay * (self.autocorrelation > 0.3))
        forgotten = rows / (1 + design.slow_terms) * np.clip(1 - persistence, 0, 2)
        # Each trial is a walk of its own, and those errors average out unless each was centred.
        trials = len(design.recording.trial_starts)
        self._shift = WALK_SHIFT / math.sqrt(trials if design.slow_terms < trials - 1 else 1)
        self.walks = 1 / (1 + (forgotten / WALK_HALF_LIVES) ** 4)

    def discount(self, target: int, nodes: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        """Wald statistics, a row for each source, less what wandering together can add."""
        shift = self._shift * self.walks[target] * self.walks[nodes]
        return np.maximum(np.sqrt(np.maximum(statistics, 0)).T - shift, 0).T ** 2

    def may_be_serial(self, target: int, nodes: np.ndarray) -> bool:
        """Whether the target's history may leave autocorrelation that these sources share."""
        has_history = self.design.own_lags[target]
        left = (self.residual_autocorrelation if has_history else self.autocorrelation).item(target)
        shared = np.abs(self.autocorrelation[nodes]).max() * abs(left)
        return shared > 0.04 and abs(left) * math.sqrt(len(self.design.rows)) > 2.5
