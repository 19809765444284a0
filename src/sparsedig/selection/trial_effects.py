"""Whether trials differ in level, or share a response."""

import math

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.deterministic import group_means
from sparsedig.design.least_squares import Regressors
from sparsedig.errors import warn
from sparsedig.selection.panel import Panel

MIN_LEVEL_CORRELATION = 0.1
ROWS_PER_SERIES = 20  # for a regression on all of them
HARMFUL = 0.5  # standard errors by which the groups could move the correlation of two series


def _groups_matter(now: np.ndarray, past: np.ndarray, groups: np.ndarray, panel: Panel) -> bool:
    """Whether the series' means differ by group, enough to make false edges."""
    count, rows = int(np.count_nonzero(np.bincount(groups) > 1)) - 1, len(groups)
    if count < 1 or rows < 1.5 * count + 4:
        return False
    before = regress_each(now.T, [past.T]).squares
    after = regress_each(
        (now - group_means(now, groups)).T, [(past - group_means(past, groups)).T]
    ).squares
    ratios = (before - after) / count / np.maximum(after / (rows - count - 2), 1e-300)
    large = (ratios.max() - 1) * count > HARMFUL * math.sqrt(rows)
    return bool(large and panel.log_odds(ratios, count, rows - count - 2) < 0)


def _unexplained(series: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    return Regressors.of_blocks(len(series), [predictors]).residuals(series)


def share_response(
    values: np.ndarray, pairs: np.ndarray, places: np.ndarray, panel: Panel, takes_states: bool
) -> bool:
    now, past = values[pairs].astype(float), values[pairs - 1].astype(float)
    if not _groups_matter(now, past, places[pairs], panel):
        return False
    # Strata thin out the tables, so for states the links alone must not explain the response.
    if takes_states and len(pairs) > ROWS_PER_SERIES * values.shape[1]:
        return _groups_matter(_unexplained(now, past), np.zeros_like(past), places[pairs], panel)
    return True


def levels_differ(values: np.ndarray, ages: np.ndarray, trials: np.ndarray, panel: Panel) -> bool:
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
