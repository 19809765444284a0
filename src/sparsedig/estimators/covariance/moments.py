"""One covariance matrix for all targets, and the regressions on all of its columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsedig.estimators.covariance.inverse import Inverse, invert
from sparsedig.estimators.covariance.sweeps import System


class Backward(NamedTuple):
    """A target's regression on all columns. See `branching.Problem`."""

    system: System
    removable: np.ndarray
    least_eigenvalue: float


@dataclass(frozen=True, eq=False)
class Moments:
    """Covariances of columns and responses that each have a variance of 1."""

    matrix: np.ndarray  # (columns, columns)
    cross: np.ndarray  # (targets, responses, columns)
    variance: np.ndarray  # (targets, responses, responses)
    live: np.ndarray  # the columns that are not void
    rows: int

    def system(self, target: int) -> System:
        return System(self.matrix, self.cross[target], self.variance[target])

    @cached_property
    def inverse(self) -> Inverse:
        return invert(self.matrix, self.rows)

    @cached_property
    def full_regressions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each target's coefficients on all columns, and a floor under its residual covariance."""
        flat = self.cross.reshape(-1, len(self.matrix))
        coefficients = (flat @ self.inverse.matrix).reshape(self.cross.shape)
        residual = self.variance - coefficients @ self.cross.transpose(0, 2, 1)
        if self.inverse.slack >= 1:
            return coefficients, np.zeros_like(residual)
        return coefficients, residual - self.inverse.slack * np.eye(residual.shape[1])

    def backward(self, target: int) -> Backward:
        inverse = self.inverse
        system = System(inverse.matrix, *(each[target] for each in self.full_regressions))
        return Backward(system, self.live & ~inverse.dependent, inverse.least_eigenvalue)
