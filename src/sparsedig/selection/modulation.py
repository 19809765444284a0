"""The few ways in which a season or a response varies from one repeat to the next.

A change of size, timing or shape that series share has low rank in the matrix with a row for each
repeat. So it shows as singular values that stand out, as in functional principal components.
"""

import math
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from sparsedig.design.autoregression import autoregression, by_series
from sparsedig.design.deterministic import Gains, Response, Season, Timeline
from sparsedig.design.least_squares import reciprocal
from sparsedig.selection.trend import MIN_STRETCH

MIN_REPEATS, MAX_REPEATS, MAX_WAYS = 4, 500, 8
MAX_SERIES = 16  # those with the largest course
SUMS, HARMONICS = (12, 40), 4  # as which a response and a season are read
# Fitting a gain to each repeat correlates series by about one over its cells. So there are this
# many times the root of all rows, which keeps that well below what chance gives.
CELLS = 4
FENCE = 2.5  # distances from the lower quartile to the median, as in the semicircle law
MARGIN = 1.1
ALONG = 0.25  # the share of the first way that must be a change in size or timing
LINKED = 0.75  # the share by which links alone can raise a singular value over the median


def varying_response(values: np.ndarray, time: Timeline) -> Response:
    """`values` still hold the response, but no other term."""
    lengths = np.bincount(time.trials)
    places = np.arange(int(np.median(lengths)))
    # In short trials the series' own dynamics would pass for a change in the response.
    if len(lengths) < MIN_REPEATS or len(places) < MIN_STRETCH:
        return Response()
    rows = np.where(places < lengths[:, None], (lengths.cumsum() - lengths)[:, None] + places, -1)
    # Sums over many rows show a smooth change better, and over few a sharp one.
    bases = [np.eye(count)[places * count // len(places)] for count in SUMS]
    course = Response().fitted(values - values.mean(axis=0), time)
    return Response(_with_products(_gains(values, course, rows, bases)))


def varying_season(season: Season, values: np.ndarray, time: Timeline) -> Season:
    """`values` still hold the season, but no other term."""
    steps = int(time.steps[-1]) + 1
    least = max(CELLS * math.sqrt(steps) / min(values.shape[1], MAX_SERIES), steps / MAX_REPEATS)
    block = season.period * math.ceil(least / season.period)
    if time.stretches[-1] or steps < MIN_REPEATS * block:
        return season
    row_of = np.full(steps + 2 * round(block), -1)
    row_of[time.steps] = np.arange(len(values))
    # Each repeat is read from the start of the cycle that is nearest to its own start.
    starts = np.arange(0, steps - block / 2, round(block))
    starts = np.rint(np.rint(starts / season.period) * season.period).astype(np.int64)
    rows = row_of[starts[:, None] + np.arange(round(block))]
    values = values - values.mean(axis=0)
    angles = 2 * np.pi * np.outer(np.arange(round(block)) / season.period, np.arange(HARMONICS) + 1)
    bases = [
        np.hstack([np.cos(angles[:, :count]), np.sin(angles[:, :count])])
        for count in (1, min(HARMONICS, season.harmonics))
    ]
    course = season.fitted(values, time)
    if not len(found := _gains(values, course, rows, bases)):
        return season
    # Links also move series together from one repeat to the next, but not along the season.
    gain = np.take(found[0], time.steps // round(block), mode="clip")[:, None]
    shapes = season.fitted(gain * (values - course), time), course, np.gradient(course, axis=0)
    cosines = np.corrcoef([(each * reciprocal(values.std(axis=0))).ravel() for each in shapes])
    if cosines[0, 1:] @ cosines[0, 1:] < ALONG:
        return season
    # A small error in the period is one more way: a phase that drifts.
    gains = _with_products(found, *[np.arange(len(rows))] * bool(season.period % 1))
    return min(
        (replace(season, block=round(block), gains=gains, glides=each) for each in (False, True)),
        key=lambda each: np.log((values - each.fitted(values, time)).var(axis=0) + 1e-300).sum(),
    )


def _gains(
    values: np.ndarray, course: np.ndarray, rows: np.ndarray, bases: list[np.ndarray]
) -> np.ndarray:
    """The ways that show in the best of some bases, which are `(places, functions)`.

    `rows` is `(repeats, places)`, with −1 where a repeat has no such row.
    """
    watched = np.argsort(-course.var(axis=0) * reciprocal(values.var(axis=0)))[:MAX_SERIES]
    # With each series' last step taken out, the noise is about white.
    left = by_series(values[:, watched] - course[:, watched])
    left = autoregression(left, np.arange(1, len(values))).residuals
    left = np.pad(left * reciprocal(left.std(axis=1, keepdims=True)), ((0, 0), (1, 1)))[:, rows]
    return max((_standing_out(np.hstack(left @ basis)) for basis in bases), key=len)


def _with_products(ways: np.ndarray, *also: np.ndarray) -> Gains:
    """Orthogonal gains that span some ways and their products.

    A change of timing has terms of second order. They lie below notice, but add up over many pairs.
    """
    repeats = ways.shape[1]
    products = [first * second for first, second in combinations_with_replacement(ways, 2)]
    columns = [np.ones(repeats), *ways, *also, *products][: 1 + min(MAX_WAYS, repeats // 3)]
    gains = np.linalg.qr(np.transpose(columns))[0].T[1:] * math.sqrt(repeats)
    return tuple(map(tuple, gains.round(6).tolist()))


def _standing_out(matrix: np.ndarray) -> np.ndarray:
    """The left singular vectors that stand out of the noise, as rows."""
    vectors, sizes, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    lower, middle = np.quantile(sizes[:-1], [0.25, 0.5])
    # White noise spreads the sizes by the root of the matrix's aspect (Marchenko and Pastur).
    # Other noise spreads them further, which the lower half shows.
    aspect = len(sizes) / max(matrix.shape)
    spread = max(
        FENCE * (middle - lower), middle * (math.sqrt(aspect) + aspect / 2), middle * LINKED
    )
    return vectors[:, sizes > middle + MARGIN * spread].T
