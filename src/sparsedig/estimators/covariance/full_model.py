"""Test each source given all the others, from one inverse."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from sparsedig.estimators.covariance.diagnostics import Noise
from sparsedig.estimators.covariance.inverse import Inverse
from sparsedig.estimators.covariance.sweeps import UNEXPLAINED, System
from sparsedig.estimators.tails import f_log_p

MAX_SAMPLE_CELLS = 1 << 24


class Regression:
    """A regression on the `kept` columns of the matrix, for any target."""

    def __init__(
        self,
        kept: np.ndarray,
        live: np.ndarray,
        inverse: Inverse,
        noise: Noise,
        samples: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.kept, self.inverse, self.noise, self._samples = kept, inverse, noise, samples
        self.testable = live & ~inverse.dependent
        rows = noise.design.rows
        self._rows = rows[:: max(len(rows) * len(kept) // MAX_SAMPLE_CELLS, 1)]

    def log_p(
        self,
        target: int,
        system: System,
        sources: Sequence[int] | np.ndarray,
        blocks: np.ndarray,
        residual_df: int,
    ) -> list[float] | None:
        """For each source, whose columns are a row of `blocks`. `None` if there is no inverse."""
        if self.inverse.slack >= 1:
            return None
        noise = self.noise
        places = np.minimum(np.searchsorted(self.kept, blocks), len(self.kept) - 1)
        used = (self.kept[places] == blocks) & self.testable[places]
        cross, precision = system.cross[:, self.kept], self.inverse.matrix
        coefficients = cross @ precision
        variance = system.variance - coefficients @ cross.T + UNEXPLAINED * np.eye(len(cross))
        own = precision[places[:, :, None], places[:, None, :]] * (
            used[:, :, None] & used[:, None, :]
        )
        own += np.eye(blocks.shape[1]) * ~used[:, :, None]
        chosen = coefficients.T[places] * used[:, :, None]
        wald = residual_df * (
            np.linalg.solve(own, chosen) * (chosen @ np.linalg.inv(variance))
        ).sum(axis=(1, 2))
        wald = noise.discount(target, np.asarray(sources) % noise.design.nodes, wald)
        if not noise.gaussian[target]:
            uneven = self._unevenness(target, coefficients[0])
            wald /= np.maximum((uneven[places] * used).max(axis=1), 1)
        responses = int(np.count_nonzero(cross.any(axis=1)))
        return [
            f_log_p(statistic, width * responses, residual_df * responses)
            for statistic, width in zip(wald.tolist(), used.sum(axis=1).tolist(), strict=True)
        ]

    def _unevenness(self, target: int, coefficients: np.ndarray) -> np.ndarray:
        """For each column, its coefficient's robust (HC3) variance over the classical one."""
        rows, (samples, weights, leverage) = self.noise.design.rows, self._geometry
        present = self.noise.features[self._rows, 0, target]
        residual = (present - present.mean()) / max(present.std(), 1e-300) - samples @ coefficients
        left_out = residual / np.maximum(1 - leverage / len(rows), 1e-6)
        classical = np.mean(residual**2) / (1 - len(self.kept) / len(rows)) ** 2
        return left_out**2 @ weights / max(classical, UNEXPLAINED)

    @cached_property
    def _geometry(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        samples = self._samples(self._rows)[:, self.kept]
        alone = samples @ self.inverse.matrix
        weights = alone**2
        return samples, weights / np.maximum(weights.sum(axis=0), 1e-300), np.vecdot(samples, alone)
