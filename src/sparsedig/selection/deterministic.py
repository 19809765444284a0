"""Find the trial effects, trends, breaks and seasons. What any series shows, all are freed of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.deterministic import (
    DeterministicTerm,
    Levels,
    Response,
    Season,
    Timeline,
    Trend,
    backfit,
)
from sparsedig.design.nuisance import Nuisance
from sparsedig.design.rows import has_missing, thinned
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.selection.breaks import find_breaks, more_breaks
from sparsedig.selection.modulation import varying_response, varying_season
from sparsedig.selection.panel import Panel, panel_of
from sparsedig.selection.seasonality import find_seasons
from sparsedig.selection.trend import MIN_STRETCH, trend_degree
from sparsedig.selection.trial_effects import levels_differ, share_response

MAX_SAMPLE = 2000


def find_terms(
    recording: Recording,
    nuisance: Nuisance,
    takes_states: bool,
    runner: Runner,
    treated: Sequence[int] = (),
) -> Nuisance:
    """Add the deterministic terms. Each kind is sought in what the kinds before it leave.

    In the `treated` trials some node was set from outside.
    """
    ages, weights = recording.ages(), nuisance.row_weights(len(recording.values))
    measured, time = nuisance.measured(recording), Timeline.of(recording, weights)
    values, pairs = _even(measured, weights), np.flatnonzero(ages)
    panel = panel_of(values, pairs)

    def less(*terms: DeterministicTerm) -> np.ndarray:
        return _even(measured - backfit(measured, terms, time), weights) if terms else values

    levels: list[DeterministicTerm] = []
    shared: list[DeterministicTerm] = []
    if time.trials[-1] and levels_differ(values, ages, time.trials, panel):
        # Each level costs power, so untreated trials get theirs only if they differ too.
        plain = ~np.isin(time.trials, treated)
        numbers = np.unique(time.trials[plain], return_inverse=True)[1]
        is_mixed = plain.any() and not plain.all()
        alike = is_mixed and not levels_differ(values[plain], ages[plain], numbers, panel)
        levels = [Levels(tuple(treated)) if alike else Trend()]
    left, places = less(*levels), Response.places(time)
    if time.trials[-1] >= 2:
        has_mean = share_response(left, pairs, places, panel, takes_states)
        # A response with no mean, whose sign varies, shows first in the trials' levels.
        if has_mean or levels:
            response = varying_response(left, time)
            shared = [response] * bool(has_mean or response.gains)
            left = less(*levels, *shared) if shared else left

    def with_breaks(*seasons: DeterministicTerm) -> tuple[tuple[int, ...], np.ndarray]:
        """The breaks beside some seasons, and the values less those breaks alone."""
        unseasoned = less(*levels, *shared, *seasons) if seasons else left
        if not (breaks := find_breaks(unseasoned, time.trials, panel, takes_states)):
            return (), left
        return breaks, less(Trend(0, breaks), *shared, *seasons) + (left - unseasoned)

    # A step bends a trend and leaks into a season, and a sharp season is a run of steps.
    breaks, stepless = with_breaks()
    degree, seasons = _trend_and_seasons(stepless, time, panel, runner)
    # Slow factors hide steps from the moving sums, and a curved trend then stands in for them.
    if (
        degree > 1
        and not (breaks or seasons or takes_states)
        and (breaks := more_breaks(left, time.trials, ()))
    ):
        stepless = less(Trend(0, breaks), *shared)
        degree, seasons = _trend_and_seasons(stepless, time, panel, runner)
    if seasons:
        seasons = _trend_and_seasons(left, time, panel, runner)[1] if breaks else seasons
        breaks, stepless = with_breaks(*seasons)
        if breaks:
            degree, seasons = _trend_and_seasons(stepless, time, panel, runner)
        if seasons and (first := varying_season(seasons[0], stepless, time)).gains:
            # A changing size spreads a line over its neighbours, which are then no seasons.
            rest = stepless - first.fitted(stepless - stepless.mean(axis=0), time)
            degree, others = _trend_and_seasons(rest, time, panel, runner)
            seasons = [first, *others]
    # Even an unproved drift goes out with a season, whose fit it would otherwise bend.
    degree = max(degree, bool(seasons) and not time.stretches[-1])
    terms = (*([Trend(int(degree), breaks)] if degree or breaks else levels), *shared, *seasons)
    if not terms or takes_states:
        return replace(nuisance, terms=terms)
    exempt = _blurred(values, less(*terms), ages, sum(term.size(time) for term in terms))
    if len(exempt) == values.shape[1]:
        return nuisance
    return replace(nuisance, terms=terms, exempt=exempt)


def _even(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The values with one variance throughout, and with no gaps."""
    if has_missing(values):
        values = np.column_stack([_bridged(series) for series in values.T])
    if weights is None:
        return values
    centre = weights @ values / weights.sum()
    return (values - centre) * np.sqrt(weights)[:, None]


def _bridged(series: np.ndarray) -> np.ndarray:
    """A missing value takes the level on its nearer side, from more values the further that is."""
    series, is_missing = series.copy(), np.isnan(series)
    known, gaps = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
    if not len(known):
        return np.zeros_like(series)
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, gaps)
    further = (nearest + 2 * (known[nearest] - gaps)).clip(0, len(known) - 1)
    further = further - np.sign(further - nearest)
    first, last = np.minimum(nearest, further), np.maximum(nearest, further) + 1
    sums = np.r_[0, series[known].cumsum(dtype=float)]
    series[gaps] = (sums[last] - sums[first]) / (last - first)
    return series


def _trend_and_seasons(
    values: np.ndarray, time: Timeline, panel: Panel, runner: Runner
) -> tuple[int, list[Season]]:
    """The degree of the trend, and the seasons.

    Stretches of the clock count as further series, so that any number of them pool their evidence.
    They are cut to the one length that keeps the most rows.
    """
    lengths = np.bincount(time.stretches)
    ordered = np.sort(lengths[lengths >= MIN_STRETCH])[::-1]
    if not len(ordered):
        return 0, []
    length = int(ordered[(ordered * np.arange(1, len(ordered) + 1)).argmax()])
    starts = (lengths.cumsum() - lengths)[lengths >= length]
    if len(starts) == 1:
        rows = slice(starts[0], starts[0] + length)
        values, steps = values[rows], time.steps[rows]
    else:
        steps = np.arange(length)
        values = values[steps[:, None] + starts].reshape(length, -1)
        panel = Panel(panel.series * len(starts), panel.independent * len(starts), len(starts))
    # A flexible trend would take part of a slow season, and leave the rest unrecognisable.
    seasons = find_seasons(values, steps, panel, runner.each)
    for season in seasons:
        values = values - season.fitted_alike(values[None], steps)[0]
    return trend_degree(values, steps, panel, runner.each), seasons


def _blurred(values: np.ndarray, left: np.ndarray, ages: np.ndarray, size: int) -> tuple[int, ...]:
    """The series that their own past predicts worse once the terms are out.

    A series' own dynamics can make a cycle, as chaos does. Subtracting that only blurs them.
    """
    if len(rows := thinned(np.flatnonzero(ages >= 3), MAX_SAMPLE)) <= 20:
        return ()

    def squares(values: np.ndarray) -> np.ndarray:
        now, *past = ((values[rows - lag] - values[rows].mean(axis=0)).T for lag in range(4))
        return regress_each(now, [*past, past[0] ** 2]).squares

    return tuple(
        np.flatnonzero(squares(left) > 1.02 * (1 - size / len(values)) * squares(values)).tolist()
    )
