"""Find each node's `Scale` from the recording, as it was given and as the estimator saw it."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from sparsedig.design.design import Design
from sparsedig.estimators.encoding import FEW_VALUES, MAX_CATEGORIES
from sparsedig.estimators.nonlinear.splines import affordable_knots
from sparsedig.recording import Recording
from sparsedig.results.model.preprocessing import patterns
from sparsedig.results.model.scales import Scale

# A rising map is kept at these shares of the values, which are even in normal scores.
MAP_SHARES = ndtr(np.linspace(-3, 3, 49))
CURVE_TAIL = 0.01  # the share of values at each end over which a curve is straight


def scales_of(
    given: Recording,
    scaled: Recording,
    encoded: Recording,
    design: Design,
    logged: tuple[int, ...],
    form: str,
) -> tuple[Scale, ...]:
    """`scaled` is `given` within the range of floats, and the estimator has `encoded` that."""
    ages, found = given.ages(), []
    for node in range(design.nodes):
        own, before, after, values = (
            each.values[:, node].astype(float)
            for each in (given, scaled, encoded, design.recording)
        )
        labels = tuple(given.categories.get(node, ()))
        is_pattern = bool(design.reach) and not labels
        values = patterns(values, (design.reach + 1) * is_pattern, ages)
        values = values[~np.isnan(values)]
        scale = Scale(
            float(values.mean()),
            float(values.std()) or 1.0,
            float(np.nanmax(np.abs(own)) / np.nanmax(np.abs(before))),
            node in logged,
            is_ordered=not (labels or is_pattern),
            labels=labels,
        )
        if not np.array_equal(before, after, equal_nan=True):
            scale = _with_map(scale, before, after, form == "table")
        if form == "table" or labels:
            states, counts = np.unique(values, return_counts=True)
            if len(states) <= MAX_CATEGORIES or not scale.is_ordered:
                commonest = np.argsort(-counts, kind="stable")[:FEW_VALUES]
                scale = replace(scale, states=np.sort(states[commonest]))
        elif form == "curve":
            scale = replace(scale, knots=_knots(scale.scores(values), affordable_knots(design)))
        found.append(scale)
    return tuple(found)


def _with_map(scale: Scale, before: np.ndarray, after: np.ndarray, is_binned: bool) -> Scale:
    known = ~np.isnan(before)
    before, after = np.sort(before[known]), np.sort(after[known])
    if is_binned:
        lasts = np.flatnonzero(np.diff(after))
        steps = before[lasts] / 2 + before[lasts + 1] / 2
        return replace(scale, given=steps, encoded=after[np.r_[lasts, -1]], is_binned=True)
    given, kept = np.unique(np.quantile(before, MAP_SHARES), return_index=True)
    if len(given) < 2:  # nearly all values are one
        return replace(scale, given=before[[0, -1]], encoded=after[[0, -1]])
    return replace(scale, given=given, encoded=np.quantile(after, MAP_SHARES)[kept])


def _knots(scores: np.ndarray, inner: int) -> np.ndarray:
    """A series with few values gets no more columns than it can use."""
    inner = min(inner, len(np.unique(scores)) - 3)
    shares = np.linspace(0, 1, inner + 2).clip(CURVE_TAIL, 1 - CURVE_TAIL)
    knots = np.unique(np.quantile(scores, shares).round(3))
    return knots if len(knots) > 1 else np.zeros(0)
