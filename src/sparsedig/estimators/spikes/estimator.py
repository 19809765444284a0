"""The settings of the spike estimator."""

import math
from dataclasses import dataclass
from numbers import Real

from sparsedig.errors import InputError
from sparsedig.estimators.base import Estimator


@dataclass(frozen=True)
class Spikes(Estimator):
    """The information in brief changes of a unit's rate that follow another unit's spikes.

    Args:
        step: The seconds in one step. By default 1 ms, or the nearest multiple of the clock tick
            that the times lie on. Couplings are sought within `lag` steps, so slower ones need a
            longer step.
    """

    step: float | None = None
    name = "spikes"

    def __post_init__(self) -> None:
        if self.step is not None and not (isinstance(self.step, Real) and 0 < self.step < math.inf):
            raise InputError(f"step must be a positive number of seconds, not {self.step!r}.")
