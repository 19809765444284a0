"""Deterministic terms: what the clock and the trial predict of a series, without any link.

Left in, a trend, a break, a season, a trial's level or a shared stimulus makes each series a proxy
of the clock, and so a false parent of the others. Each term spans its own shifts in time. So to
partial it out of every series is to condition on it (the Frisch–Waugh–Lovell theorem), and the Gram
matrix keeps its size.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
from numpy.polynomial.legendre import legvander

from sparsedig.design.least_squares import reciprocal, whitened
from sparsedig.design.rows import has_missing
from sparsedig.recording import Recording
from sparsedig.recording.transforms import clock_positions

MAX_DENSE_HARMONICS = 32  # more are fitted by folding
ROWS_PER_TERM = 3  # in a stretch that is too short for all its terms
SWEEPS = 3

# For each way in which the repeats of a course vary, a number for each repeat. Those of one way
# have a mean of 0 and a mean square of 1.
Gains = tuple[tuple[float, ...], ...]


class Timeline(NamedTuple):
    """For each row: its trial, its stretch of known clock, its step in that, and its weight."""

    trials: np.ndarray
    stretches: np.ndarray
    steps: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, recording: Recording, weights: np.ndarray | None = None) -> "Timeline":
        trials = recording.trial_of_rows()
        weights = np.ones(len(trials)) if weights is None else weights
        return cls(trials, *clock_positions(recording), weights)

    def trial_steps(self) -> np.ndarray:
        """Steps since the trial began. A gap of unknown length counts as one."""
        clock = np.maximum(np.diff(self.steps, prepend=0), 1).cumsum()
        return clock - clock[np.searchsorted(self.trials, self.trials)]


class DeterministicTerm(Protocol):
    def fitted(self, values: np.ndarray, time: Timeline) -> np.ndarray:
        """The least-squares fit to `(rows, series)` that have a mean of 0 and nothing missing."""

    def size(self, time: Timeline) -> int:
        """How many numbers that fits to each series."""


@dataclass(frozen=True)
class Levels:
    """A level for each of some trials, and one for all the others."""

    trials: tuple[int, ...]

    def fitted(self, values: np.ndarray, time: Timeline) -> np.ndarray:
        groups = np.isin(time.trials, self.trials) * (time.trials + 1)
        return group_means(values, groups, time.weights)

    def size(self, time: Timeline) -> int:
        return len(self.trials)


@dataclass(frozen=True)
class Trend:
    """In each trial: a level, a polynomial of some degree, and a step at each row of `breaks`."""

    degree: int = 0
    breaks: tuple[int, ...] = ()

    def fitted(self, values: np.ndarray, time: Timeline) -> np.ndarray:
        if not self.degree:
            segments = time.trials + np.searchsorted(self.breaks, np.arange(len(values)), "right")
            return group_means(values, segments)
        steps, breaks = time.trial_steps(), np.array(self.breaks, np.int64)

        def fit(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
            own, degree = steps[rows], min(self.degree, len(rows) // ROWS_PER_TERM)
            basis = legvander(2 * own / max(own[-1], 1) - 1, degree)
            return _projected(values, np.hstack([basis, rows[:, None] >= breaks]))

        return _by_groups(fit, values, _alike(time.trials, steps, breaks))

    def size(self, time: Timeline) -> int:
        return (int(time.trials[-1]) + 1) * (self.degree + 1) - 1 + len(self.breaks)


@dataclass(frozen=True)
class Season:
    """In each stretch of the clock: the first `harmonics` sinusoids of a period, in steps."""

    period: float
    harmonics: int
    block: int = 0  # the steps in each repeat of `gains`
    gains: Gains = ()
    glides: bool = False  # whether the gains change gradually, and not from repeat to repeat

    def fitted(self, values: np.ndarray, time: Timeline) -> np.ndarray:
        def fit(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
            is_long = len(rows) >= max(self.period, 4 * self.harmonics)
            return self.fitted_alike(values, time.steps[rows]) if is_long else 0 * values

        fitted = _by_groups(fit, values, _alike(time.stretches, time.steps, np.empty(0, np.int64)))
        for gains in self.gains:
            repeats = time.steps / self.block - 0.5 if self.glides else time.steps // self.block
            gain = np.interp(repeats, np.arange(len(gains)), gains)[:, None]
            left = gain * (values - fitted) / np.mean(gain**2)
            fitted += gain * (left.mean(axis=0) + self.fitted_alike(left[None], time.steps)[0])
        return fitted

    def fitted_alike(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """For `(stretches, rows, series)` on one clock."""
        if self.harmonics > MAX_DENSE_HARMONICS:
            values = values - values.mean(axis=1, keepdims=True)
            phases, period = steps % int(self.period), int(self.period)
            spectra = np.fft.rfft([folded(each, phases, period) for each in values], axis=1)
            return np.fft.irfft(spectra[:, : self.harmonics + 1], period, axis=1)[:, phases]
        # A whole period repeats exactly, so one cycle of sines serves.
        is_whole = not self.period % 1
        moments = np.arange(self.period) if is_whole else steps % self.period
        angles = 2 * np.pi * np.outer(moments, np.arange(self.harmonics) + 1) / self.period
        sinusoids = np.hstack([np.cos(angles), np.sin(angles).round(12)])
        sinusoids = sinusoids[steps % int(self.period)] if is_whole else sinusoids
        if self.period % 1 and not self.gains:  # these make up for a small error in the period
            sinusoids = np.hstack(
                [sinusoids, sinusoids[:, :: self.harmonics] * (steps / steps[-1] - 0.5)[:, None]]
            )
        return _projected(values, sinusoids - sinusoids.mean(axis=0))

    def size(self, time: Timeline) -> int:
        sinusoids = min(2 * self.harmonics, int(self.period)) + 2 * bool(self.period % 1)
        stretches = int(np.count_nonzero(np.bincount(time.stretches) >= self.period))
        return sinusoids * (stretches + len(self.gains))


@dataclass(frozen=True)
class Response:
    """A mean course over trials that are aligned at their starts."""

    gains: Gains = ()

    def fitted(self, values: np.ndarray, time: Timeline) -> np.ndarray:
        places = self.places(time)
        fitted = group_means(values, places, time.weights)
        for gains in self.gains:
            gain = np.take(gains, time.trials)[:, None]
            sizes = group_means(gain**2, places, time.weights)
            shape = group_means(gain * (values - fitted), places, time.weights)
            fitted += gain * shape * reciprocal(sizes)
        return fitted

    def size(self, time: Timeline) -> int:
        return int(self.places(time).max()) * (1 + len(self.gains))

    @staticmethod
    def places(time: Timeline) -> np.ndarray:
        return np.arange(len(time.trials)) - np.searchsorted(time.trials, time.trials)


def backfit(values: np.ndarray, terms: tuple[DeterministicTerm, ...], time: Timeline) -> np.ndarray:
    """The joint fit of some terms to each series less its mean, by backfitting.

    A missing value takes its fitted one, so that it has no say.
    """
    missing = np.isnan(values) if has_missing(values) else None
    left = values - (np.mean if missing is None else np.nanmean)(values, axis=0, dtype=float)
    parts = [np.zeros(1)] * len(terms)
    for sweep in range(SWEEPS if len(terms) > 1 or missing is not None else 1):
        for place, term in enumerate(terms):
            if missing is not None:
                left[missing] = 0.0
            left += (before := parts[place])
            left -= (after := term.fitted(left, time))
            parts[place] = after
            if (
                sweep
                and place == len(terms) - 2
                and missing is None
                and _is_slight(after - before, left)
            ):
                return reduce(np.add, parts)
    return reduce(np.add, parts)


def _is_slight(change: np.ndarray, left: np.ndarray) -> bool:
    """Whether a change is worth less than fitting one more number, in every series."""
    return bool(
        (
            len(left) * np.einsum("rs,rs->s", change, change) <= np.einsum("rs,rs->s", left, left)
        ).all()
    )


def folded(
    values: np.ndarray, groups: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The mean of the rows in each of `count` groups."""
    from scipy.sparse import csr_array

    weights = np.ones(len(groups)) if weights is None else weights
    shares = weights * reciprocal(np.bincount(groups, weights))[groups]
    return csr_array((shares, (groups, np.arange(len(groups)))), (count, len(groups))) @ values


def group_means(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each row's group's mean. A group of one says nothing, and gets the mean of all."""
    counts = np.bincount(groups)
    means = folded(values, groups, len(counts), weights)
    means[counts == 1] = values.mean(axis=0)
    return means[groups]


def _projected(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    basis = whitened(columns.astype(float, copy=False))
    return basis @ (basis.T @ values)


def _by_groups(
    fit: Callable[[np.ndarray, np.ndarray], np.ndarray],
    values: np.ndarray,
    kinds: Iterator[np.ndarray],
) -> np.ndarray:
    """Fit each kind of group at once. `fit` gets `(groups, rows, series)` and one group's rows."""
    fitted = np.empty_like(values)
    for rows in kinds:
        if rows.size == len(values):  # all are alike, so nothing is copied
            return fit(values.reshape(*rows.shape, -1), rows[0]).reshape(values.shape)
        fitted[rows] = fit(values[rows], rows[0])
    return fitted


def _alike(groups: np.ndarray, steps: np.ndarray, apart: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of groups that can share a basis, as `(groups, rows)`.

    Those have one length, no gaps, and none of the rows `apart`.
    """
    lengths = np.bincount(groups)
    starts = lengths.cumsum() - lengths
    alone = steps[starts + lengths - 1] >= lengths
    alone[groups[apart]] = True
    kinds = np.where(alone, -1 - np.arange(len(lengths)), lengths)
    for kind in np.unique(kinds):
        members = kinds == kind
        yield starts[members, None] + np.arange(lengths[members][0])
