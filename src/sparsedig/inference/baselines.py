"""What the clock and the trial predict of each series, without any link between series.

Left in, a trend, a season, a trial's level or a shared stimulus makes each series a stand-in for
the clock, and so a false parent of the others.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from sparsedig.inference.smooth import find_smooth
from sparsedig.recording import Recording
from sparsedig.recording.transforms import clock_positions

ALPHA = 0.005  # the chance of finding each kind where there is none
SHORTEST_STRETCH, MOST_STRETCHES = 40, 20
MOST_STRATA = 16


class Adjusted(NamedTuple):
    """A recording freed of its baselines, or for states the strata that stand for them."""

    recording: Recording
    strata: dict[int, np.ndarray]
    fitted_terms: int
    slow_terms: int
    found: list[str]


def unadjusted(recording: Recording) -> Adjusted:
    return Adjusted(recording, {}, 0, 0, [])


def adjust(recording: Recording, takes_states: bool) -> Adjusted:
    stretches, steps = clock_positions(recording)
    values = left = recording.values
    if values.dtype.kind == "f" and np.isnan(values.min()):
        values = left = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    trials, found, terms, slow = recording.trial_of_rows(), [], 0, 0
    pairs = np.flatnonzero(recording.ages())
    if 1 < len(recording.trial_starts) < len(pairs):
        places = np.arange(len(trials)) - recording.trial_starts[trials]
        # Taking out the means of many short trials biases every link, and strata thin out tables.
        if _differs_by(left, pairs, trials, costly=trials[-1] ** 2 > len(trials)):
            left, terms, slow = left - _group_means(left, trials), trials[-1], trials[-1]
            found.append("trial levels")
        if trials[-1] >= 2 and _differs_by(left, pairs, places, costly=takes_states):
            left, terms = left - _group_means(left, places), terms + places.max()
            found.append("a response that the trials share")
    if stretches[-1] < MOST_STRETCHES:
        bounds = np.searchsorted(stretches, np.arange(stretches[-1] + 2))
        for rows in map(slice, bounds[:-1], bounds[1:]):
            if rows.stop - rows.start >= SHORTEST_STRETCH and (
                smooth := find_smooth(left[rows], steps[rows], ALPHA / len(bounds))
            ):
                left = values.astype(float) if left is values else left
                varying = smooth.basis[:, 1:]
                left[rows] -= varying @ (varying.T @ left[rows])
                terms, slow = terms + varying.shape[1], slow + smooth.degree
                found += ["a trend"] * (smooth.degree > 0)
                found += [f"a cycle of {period:.3g} steps" for period in smooth.periods[:1]]
    if not found:
        return unadjusted(recording)
    baselines, found = values - left, list(dict.fromkeys(found))[:5]
    if takes_states:
        strata = _strata(values, baselines, int(terms))
        return Adjusted(recording, strata, 0, 0, found if strata else [])
    baselines[:, list(recording.categories)] = 0
    freed = recording.values - baselines
    # What only rounding is left of would otherwise pass for a signal.
    freed[:, left.std(axis=0) < 1e-9 * values.std(axis=0)] *= 0
    return Adjusted(replace(recording, values=freed), {}, int(terms), int(slow), found)


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's group's mean. A group of one says nothing, and gets the mean of all."""
    counts = np.bincount(groups)
    members = csr_array((1 / counts[groups], (groups, np.arange(len(groups)))))
    means = members @ values
    means[counts == 1] = values.mean(axis=0)
    return means[groups]


def _left_by_last_step(now: np.ndarray, past: np.ndarray) -> np.ndarray:
    """The squares that each centred series leaves, given its own last step."""
    shared, spread = np.einsum("rn,rn->n", now, past), np.einsum("rn,rn->n", past, past)
    return np.einsum("rn,rn->n", now, now) - shared**2 / np.maximum(spread, 1e-300)


def _groups_matter(now: np.ndarray, past: np.ndarray, groups: np.ndarray, least: float = 1) -> bool:
    """Whether some series' mean differs by group, enough to make false edges."""
    count, rows = np.count_nonzero(np.bincount(groups) > 1) - 1, len(groups)
    if count < 1 or rows < 1.5 * count + 4:
        return False
    before = _left_by_last_step(now - now.mean(axis=0), past - past.mean(axis=0))
    after = _left_by_last_step(now - _group_means(now, groups), past - _group_means(past, groups))
    ratio = ((before - after) / count / np.maximum(after / (rows - count - 2), 1e-300)).max()
    surprising = fdtrc(count, rows - count - 2, max(ratio, 0)) * len(after) < ALPHA / 10
    return bool(surprising and ratio > least and (ratio - 1) * count > 1.5 * math.sqrt(rows))


def _differs_by(values: np.ndarray, pairs: np.ndarray, groups: np.ndarray, costly: bool) -> bool:
    """Whether to take out group means. Where that has a price, the links must not explain them."""
    now, past = values[pairs].astype(float), values[pairs - 1].astype(float)
    if not costly or len(pairs) < 5 * values.shape[1]:
        return _groups_matter(now, past, groups[pairs])
    now, past = now - now.mean(axis=0), past - past.mean(axis=0)
    residuals = now - past @ np.linalg.lstsq(past.T @ past, past.T @ now)[0]
    return _groups_matter(residuals, np.zeros_like(past), groups[pairs], least=1.5)


def _strata(values: np.ndarray, baselines: np.ndarray, terms: int) -> dict[int, np.ndarray]:
    """For each series whose baseline matters, the baseline in a few levels."""
    rows, strata = len(values), {}
    shares = baselines.var(axis=0) / values.var(axis=0) - terms / rows
    for node in np.flatnonzero(shares * math.sqrt(rows) > 1):
        # Enough levels that what varies within them cannot reach significance.
        levels = min(math.ceil(1.5 * math.sqrt(shares[node] * math.sqrt(rows))), MOST_STRATA)
        baseline = baselines[:, node]
        edges = np.quantile(baseline, np.arange(1, levels) / levels)
        strata[int(node)] = np.searchsorted(edges + 1e-9 * np.ptp(baseline), baseline)
    return strata
