"""The course that the clock predicts of each series, in a form that reaches other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparsedig.design.deterministic import (
    SWEEPS,
    DeterministicTerm,
    Levels,
    Response,
    Season,
    Timeline,
    Trend,
    backfit,
)

KNOTS_PER_DEGREE, POINTS_PER_HARMONIC, RECENT_CYCLES = 16, 32, 8


@dataclass(frozen=True, eq=False)
class Piece:
    """A broken line through `(steps, series)` values. It repeats, or else goes on at `slope`.

    Attributes:
        follows_trials: Whether steps count the rows of a trial, and not the recording's clock.
    """

    steps: np.ndarray
    values: np.ndarray
    slope: np.ndarray
    period: float = 0.0
    follows_trials: bool = False

    def at(self, steps: np.ndarray) -> np.ndarray:
        lines = [
            np.interp(steps, self.steps, each, period=self.period or None) for each in self.values.T
        ]
        beyond = steps - steps.clip(self.steps[0], self.steps[-1])
        return np.column_stack(lines) + beyond[:, None] * self.slope

    def bend(self, steps: np.ndarray) -> np.ndarray:
        """What a trend adds to a straight line."""
        return self.at(steps) - self.values[0] - (steps - self.steps[0])[:, None] * self.slope


def pieces_of(
    values: np.ndarray, terms: Sequence[DeterministicTerm], time: Timeline, moved: np.ndarray
) -> tuple[Piece, ...]:
    """One piece for each term. Only the series that are `moved` have a course.

    Where the clock has several stretches, only a response means anything outside its own.
    """
    if not terms:
        return ()
    left = backfit(values, tuple(terms), time) * moved
    parts = [np.zeros(1)] * len(terms)
    for _ in range(SWEEPS):
        for place, term in enumerate(terms):
            left += parts[place]
            parts[place] = term.fitted(left, time)
            left -= parts[place]
    return tuple(
        _piece(term, part, time)
        for term, part in zip(terms, parts, strict=True)
        if isinstance(term, Response if time.stretches[-1] else Response | Season | Trend)
    )


def _piece(term: DeterministicTerm, part: np.ndarray, time: Timeline) -> Piece:
    steps, flat = time.steps, np.zeros(part.shape[1])
    if isinstance(term, Trend):
        breaks = np.array(term.breaks, np.int64)
        count = KNOTS_PER_DEGREE * term.degree if term.degree > 1 else 2
        rows = np.unique(
            np.r_[np.linspace(0, len(part) - 1, count).astype(int), breaks - 1, breaks]
        )
        slope = flat
        if term.degree:
            rise = part[-1] - part[0] - (part[breaks] - part[breaks - 1]).sum(axis=0)
            slope = rise / max(steps[-1] - len(breaks), 1)
        return Piece(steps[rows], part[rows], slope)
    if not isinstance(term, Season):
        places = Response.places(time)
        rows = np.unique(places, return_index=True)[1]
        mean = Response().fitted(part, time)
        return Piece(places[rows], mean[rows], flat, follows_trials=True)
    # A season that changes goes on in its latest shape.
    if not term.period % 1:
        phases, rows = np.unique(steps[::-1] % term.period, return_index=True)
        return Piece(phases, part[::-1][rows], flat, float(term.period))
    recent = slice(-int(RECENT_CYCLES * term.period), None)
    phases = np.linspace(0, term.period, POINTS_PER_HARMONIC * term.harmonics, endpoint=False)
    weights = np.linalg.lstsq(_sinusoids(steps[recent], term), part[recent], rcond=1e-3)[0]
    return Piece(phases, _sinusoids(phases, term) @ weights, flat, term.period)


def _sinusoids(steps: np.ndarray, season: Season) -> np.ndarray:
    angles = 2 * np.pi * np.outer(steps, np.arange(season.harmonics + 1)) / season.period
    return np.hstack([np.cos(angles), np.sin(angles)])


def course_at(pieces: Sequence[Piece], steps: np.ndarray, places: np.ndarray) -> np.ndarray | float:
    """At some steps of the recording's clock, which are some places in their trials."""
    return sum((each.at(places if each.follows_trials else steps) for each in pieces), 0.0)


def trial_terms(terms: Sequence[DeterministicTerm]) -> tuple[DeterministicTerm, ...]:
    """The terms that each new trial has its own coefficients for, less what names old rows."""
    trends = [replace(each, breaks=()) for each in terms if isinstance(each, Trend)]
    if not trends and any(isinstance(each, Levels) for each in terms):
        trends = [Trend()]  # any new trial may have been treated
    seasons = [Season(each.period, each.harmonics) for each in terms if isinstance(each, Season)]
    return (*trends, *seasons)
