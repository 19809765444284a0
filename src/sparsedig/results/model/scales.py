"""How a node's values become regressors, and how predictions return to the data's units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparsedig.errors import warn

MAX_INDICATORS = 4  # a number with more states than this enters as a number
LOWEST_LOG = -8.0  # in standard deviations: where a value that has no logarithm is put


def no_numbers() -> np.ndarray:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Scale:
    """The equations see a number as a standard score, and a state as its place in `states`.

    Attributes:
        unit: The data's value of 1. It is not 1 only where squares would overflow or vanish.
        given, encoded: Points on any rising map that the estimator applies first.
        is_binned: Whether that map is a staircase, whose steps are at `given`.
        labels: The names of a categorical node's values.
        knots: Of a curve, as standard scores. It runs straight on past the first and the last.
    """

    centre: float = 0.0
    spread: float = 1.0
    unit: float = 1.0
    logged: bool = False
    given: np.ndarray = field(default_factory=no_numbers)
    encoded: np.ndarray = field(default_factory=no_numbers)
    is_binned: bool = False
    is_ordered: bool = True
    labels: tuple[Any, ...] = ()
    states: np.ndarray = field(default_factory=no_numbers)
    knots: np.ndarray = field(default_factory=no_numbers)

    @property
    def has_states(self) -> bool:
        return bool(len(self.states))

    @property
    def has_indicators(self) -> bool:
        return self.has_states and (len(self.states) <= MAX_INDICATORS or not self.is_ordered)

    @property
    def name(self) -> str:
        """The scale on which the node is modelled."""
        if not self.is_ordered:
            return "categories"
        if len(self.encoded):
            return "bins" if self.is_binned else "normal scores"
        return "logarithm" if self.logged else "data"

    @cached_property
    def typical(self) -> float:
        """The centre, in the data's units."""
        return float(self.to_data(np.array(self.centre)))

    @cached_property
    def size(self) -> float:
        """One standard score at the centre, in the data's units."""
        if self.is_binned or not len(self.encoded):
            return self.spread * (self.typical if self.logged else self.unit)
        return float(np.ptp(self.to_data(self.values(np.array([-0.5, 0.5])))))

    def state_labels(self) -> list[Any]:
        if self.labels:
            return [self.labels[int(each)] for each in self.states]
        return [int(each) if each == round(each) else each for each in self.states.tolist()]

    def from_data(self, values: np.ndarray, name: object) -> np.ndarray:
        values = values / self.unit
        if self.is_binned:
            bins = self.encoded[np.searchsorted(self.given, values)]
            return np.where(np.isnan(values), np.nan, bins)
        if len(self.encoded):
            values = _along(values, self.given, self.encoded)
        if not self.logged:
            return values
        if (low := values <= 0).any():
            warn(f"{name!r} is modelled on a log scale, so its values of 0 or less count as tiny.")
        lowest = self.centre + LOWEST_LOG * self.spread
        return np.where(low, lowest, np.log(np.where(low, 1, values)))

    def to_data(self, values: np.ndarray) -> np.ndarray:
        """Bins stay bins."""
        if self.is_binned:
            return values
        with np.errstate(over="ignore"):
            values = np.exp(values) if self.logged else values
        return self.unit * (
            _along(values, self.encoded, self.given) if len(self.encoded) else values
        )

    def scores(self, values: np.ndarray) -> np.ndarray:
        """What the equations see. A state that the fit never saw is −1."""
        if not self.has_states:
            return (values - self.centre) / self.spread
        places = np.searchsorted(self.states, values).clip(0, len(self.states) - 1)
        unseen = np.where(np.isnan(values), np.nan, -1)
        return np.where(self.states[places] == values, places, unseen)

    def values(self, scores: np.ndarray) -> np.ndarray:
        """The inverse of `scores`. An unseen state is taken to be typical."""
        if not self.has_states:
            return self.centre + self.spread * scores
        known = self.states[np.nan_to_num(scores).astype(int)]
        return np.where(scores >= 0, known, self.centre + 0 * scores)

    def linear(self, scores: np.ndarray) -> np.ndarray:
        """One standardised number for each value, also of a node with states."""
        return (self.values(scores) - self.centre) / self.spread if self.has_states else scores

    def columns(self, scores: np.ndarray, curved: bool) -> list[np.ndarray]:
        """Indicators, or the score and any truncated powers of a quadratic spline."""
        if self.has_indicators:
            return [(scores == place) + 0 * scores for place in range(1, len(self.states))]
        if not (curved and len(self.knots)):
            return [self.linear(scores)]
        inside = scores.clip(self.knots[0], self.knots[-1])
        rises = (np.maximum(inside - knot, 0) for knot in self.knots[:-1])
        return [scores, *(each * (each + 2 * (scores - inside)) for each in rises)]


def _along(values: np.ndarray, given: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Interpolate, and go on at the average slope beyond the ends."""
    beyond = values - values.clip(given[0], given[-1])
    return np.interp(values, given, found) + beyond * np.ptp(found) / np.ptp(given)
