"""What the clock and the trial predict of each series, without any link between series.

Left in, a trend, a season, a trial's level or a shared stimulus makes each series a stand-in for
the clock, and so a false parent of the others.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparsedig.errors import warn
from sparsedig.execution import Mapper
from sparsedig.recording import Recording
from sparsedig.recording.transforms import clock_positions
from sparsedig.selection.panel import Panel, panel_of
from sparsedig.selection.seasonality import find_smooth

MIN_STRETCH, MAX_STRETCHES = 40, 20
MAX_LEVELS = 24
MIN_LEVEL_CORRELATION = 0.1


class Adjusted(NamedTuple):
    """A recording freed of its baselines, or for states the strata that stand for them."""

    recording: Recording
    strata: dict[int, np.ndarray]
    fitted_terms: int
    slow_terms: int
    found: list[str]


def unadjusted(recording: Recording) -> Adjusted:
    return Adjusted(recording, {}, 0, 0, [])


def adjust(recording: Recording, takes_states: bool, mapper: Mapper) -> Adjusted:
    stretches, steps = clock_positions(recording)
    values = left = recording.values
    if values.dtype.kind == "f" and np.isnan(values.min()):
        values = left = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    trials, found, terms, slow = recording.trial_of_rows(), [], 0, 0
    pairs = np.flatnonzero(recording.ages())
    if len(pairs) < 10:
        return unadjusted(recording)
    panel = panel_of(values, pairs)
    if trials[-1]:
        places = np.arange(len(trials)) - recording.trial_starts[trials]
        if _levels_differ(left, recording.ages(), trials, panel):
            left, terms, slow = left - _group_means(left, trials), trials[-1], trials[-1]
            found.append("trial levels")
        if trials[-1] >= 2 and _share_response(left, pairs, places, panel, takes_states):
            left, terms = left - _group_means(left, places), terms + places.max()
            found.append("a response that the trials share")
    if stretches[-1] < MAX_STRETCHES:
        bounds = np.searchsorted(stretches, np.arange(stretches[-1] + 2))
        for rows in map(slice, bounds[:-1], bounds[1:]):
            if rows.stop - rows.start >= MIN_STRETCH and (
                smooth := find_smooth(left[rows], steps[rows], panel, mapper)
            ):
                left = values.astype(float) if left is values else left
                varying = smooth.basis[:, 1:]
                left[rows] -= varying @ (varying.T @ left[rows])
                # A season's terms count twice, since its period was fitted to these series too.
                terms, slow = terms + 2 * varying.shape[1] - smooth.degree, slow + smooth.degree
                found += ["a trend"] * (smooth.degree > 0)
                found += [f"a cycle of {period:.3g} steps" for period in smooth.periods[:1]]
    if not found:
        return unadjusted(recording)
    baselines, found = values - left, list(dict.fromkeys(found))[:5]
    if takes_states:
        strata = _strata(values, baselines, int(terms))
        return Adjusted(recording, strata, 0, 0, found if strata else [])
    baselines[:, list(recording.categories)] = 0
    # A series' own dynamics can make a cycle, as chaos does. Subtracting that only blurs them.
    late = np.flatnonzero(recording.ages() >= 3)
    if len(late := late[:: len(late) // 2000 + 1]) > 20:
        baselines[:, _left_by_own_past(left, late) > 1.02 * _left_by_own_past(values, late)] = 0
        if not baselines.any():
            return unadjusted(recording)
    freed = recording.values - baselines
    # What only rounding is left of would otherwise pass for a signal.
    freed[:, left.std(axis=0) < 1e-9 * values.std(axis=0)] *= 0
    return Adjusted(replace(recording, values=freed), {}, int(terms), int(slow), found)


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's group's mean. A group of one says nothing, and gets the mean of all."""
    from scipy.sparse import csr_array

    counts = np.bincount(groups)
    members = csr_array((1 / counts[groups], (groups, np.arange(len(groups)))))
    means = members @ values
    means[counts == 1] = values.mean(axis=0)
    return means[groups]


def left_by_last_step(now: np.ndarray, past: np.ndarray) -> np.ndarray:
    """The squares that each centred series leaves, given its own last step."""
    shared, spread = np.einsum("rn,rn->n", now, past), np.einsum("rn,rn->n", past, past)
    return np.einsum("rn,rn->n", now, now) - shared**2 / np.maximum(spread, 1e-300)


def _left_by_own_past(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The squares that each series leaves, given its last three steps and a curve in the last."""
    now, *past = ((values[rows - lag] - values[rows].mean(axis=0)).T for lag in range(4))
    design = np.stack([np.ones_like(now), *past, past[0] ** 2], axis=1)
    design /= np.maximum(np.linalg.norm(design, axis=2, keepdims=True), 1e-300)
    shared = design @ now[:, :, None]
    fitted = np.linalg.solve(design @ design.mT + 1e-12 * np.eye(5), shared).mT @ design
    return ((now - fitted[:, 0]) ** 2).sum(axis=1)


def _groups_matter(now: np.ndarray, past: np.ndarray, groups: np.ndarray, panel: Panel) -> bool:
    """Whether the series' means differ by group, enough to make false edges."""
    count, rows = int(np.count_nonzero(np.bincount(groups) > 1)) - 1, len(groups)
    if count < 1 or rows < 1.5 * count + 4:
        return False
    before = left_by_last_step(now - now.mean(axis=0), past - past.mean(axis=0))
    after = left_by_last_step(now - _group_means(now, groups), past - _group_means(past, groups))
    ratios = (before - after) / count / np.maximum(after / (rows - count - 2), 1e-300)
    large = (ratios.max() - 1) * count > 1.5 * math.sqrt(rows)
    return bool(large and panel.log_odds(ratios, count, rows - count - 2) < 0)


def _unexplained(series: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    series, predictors = series - series.mean(axis=0), predictors - predictors.mean(axis=0)
    predictors /= np.maximum(predictors.std(axis=0), 1e-300)
    return (
        series - predictors @ np.linalg.lstsq(predictors.T @ predictors, predictors.T @ series)[0]
    )


def _share_response(
    values: np.ndarray, pairs: np.ndarray, places: np.ndarray, panel: Panel, takes_states: bool
) -> bool:
    now, past = values[pairs].astype(float), values[pairs - 1].astype(float)
    if not _groups_matter(now, past, places[pairs], panel):
        return False
    # Strata thin out the tables, so for states the links alone must not explain the response.
    if takes_states and len(pairs) > 200 * values.shape[1]:
        return _groups_matter(_unexplained(now, past), np.zeros_like(past), places[pairs], panel)
    return True


def _levels_differ(values: np.ndarray, ages: np.ndarray, trials: np.ndarray, panel: Panel) -> bool:
    pairs, late = np.flatnonzero(ages), np.flatnonzero(ages > 2)
    if not _groups_matter(
        values[pairs].astype(float), values[pairs - 1].astype(float), trials[pairs], panel
    ):
        return False
    if trials[-1] ** 2 <= len(trials):
        return True
    # Taking out the means of many short trials biases every link, and slow dynamics alone make
    # those means differ. A true level lets a trial's early rows predict its late ones.
    if len(late) < 10 * values.shape[1]:
        return False
    sums = np.cumsum(values - values.mean(axis=0), axis=0)
    sums = np.vstack([np.zeros(values.shape[1]), sums])
    early = (sums[late - 2] - sums[late - ages[late]]) / (ages[late, None] - 2)
    recent = np.hstack([values[late - 1], values[late - 2]]).astype(float)
    now, early = np.hsplit(_unexplained(np.hstack([values[late], early]), recent), 2)
    partial = (now * early).mean(axis=0) / np.maximum(now.std(axis=0) * early.std(axis=0), 1e-300)
    partial = np.maximum(partial, 0)
    if (
        partial.max() < MIN_LEVEL_CORRELATION
        or panel.log_odds(partial**2 * len(late), 1, len(late)) >= 0
    ):
        return False
    warn(
        "The trials are short and differ in level. Allowing for that can add weak false edges "
        "beside strong true ones, above all in the reverse direction."
    )
    return True


def _strata(values: np.ndarray, baselines: np.ndarray, terms: int) -> dict[int, np.ndarray]:
    """For each series whose baseline matters: the baseline in a few levels, and its slope."""
    rows, strata = len(values), {}
    # The score that a source with the same baseline would reach by it alone.
    scores = (baselines.var(axis=0) / values.var(axis=0) - terms / rows) * math.sqrt(rows)
    for node in np.flatnonzero(scores > 0.5):
        baseline = baselines[:, node]
        labels = _levels(baseline, min(math.ceil(2 * math.sqrt(scores[node])), MAX_LEVELS))
        slope = np.diff(baseline, prepend=baseline[0])
        if scores[node] * slope.var() > 2 * baseline.var():
            labels = 3 * labels + _levels(slope, 3)
        strata[int(node)] = labels
    return strata


def _levels(series: np.ndarray, count: int) -> np.ndarray:
    edges = np.quantile(series, np.arange(1, count) / count)
    return np.searchsorted(edges + 1e-9 * np.ptp(series), series)
