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
PLACES = (12, 128)  # how many sums a repeat is read as
# Fitting a gain to each repeat correlates series by about one over its cells. So there are this
# many times the root of all rows, which keeps that well below what chance gives.
CELLS = 4
FENCE = 2.5  # distances from the lower quartile to the median, as in the semicircle law
MARGIN = 1.1


def varying_response(values: np.ndarray, time: Timeline) -> Response:
    """`values` still hold the response, but no other term."""
    lengths = np.bincount(time.trials)
    places = np.arange(int(np.median(lengths)))
    # In short trials the series' own dynamics would pass for a change in the response.
    if len(lengths) < MIN_REPEATS or len(places) < MIN_STRETCH:
        return Response()
    rows = np.where(places < lengths[:, None], (lengths.cumsum() - lengths)[:, None] + places, -1)
    return Response(_gains(values, Response().fitted(values - values.mean(axis=0), time), rows))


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
    if not (gains := _gains(values, season.fitted(values, time), rows)):
        return season
    return min(
        (replace(season, block=round(block), gains=gains, glides=each) for each in (False, True)),
        key=lambda each: np.log((values - each.fitted(values, time)).var(axis=0) + 1e-300).sum(),
    )


def _gains(values: np.ndarray, course: np.ndarray, rows: np.ndarray) -> Gains:
    """`rows` is `(repeats, places)`, with −1 where a repeat has no such row."""
    watched = np.argsort(-course.var(axis=0) * reciprocal(values.var(axis=0)))[:MAX_SERIES]
    # With each series' last step taken out, the noise is about white.
    left = by_series(values[:, watched] - course[:, watched])
    left = autoregression(left, np.arange(1, len(values))).residuals
    left = np.pad(left * reciprocal(left.std(axis=1, keepdims=True)), ((0, 0), (1, 1)))[:, rows]
    left[:, :, 0] = 0
    # Sums over a few rows show a smooth change better, and single rows a sharp one.
    widths = sorted({-(-rows.shape[1] // places) for places in PLACES})
    found = [
        _standing_out(np.hstack(np.add.reduceat(left, np.arange(0, rows.shape[1], width), axis=2)))
        for width in widths
    ]
    return tuple(map(tuple, _with_products(max(found, key=len)).round(6).tolist()))


def _with_products(gains: np.ndarray) -> np.ndarray:
    """Orthogonal rows with a mean square of 1, which span the gains and their products.

    A change of timing has terms of second order. They lie below notice, but add up over many pairs.
    """
    repeats = gains.shape[1]
    products = [first * second for first, second in combinations_with_replacement(gains, 2)]
    columns = np.array([np.ones(repeats), *gains, *products][: 1 + min(MAX_WAYS, repeats // 3)])
    return np.linalg.qr(columns.T)[0][:, 1:].T * math.sqrt(repeats)


def _standing_out(matrix: np.ndarray) -> np.ndarray:
    """The left singular vectors that stand out of the noise, as rows."""
    vectors, sizes, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    lower, middle = np.quantile(sizes[:-1], [0.25, 0.5])
    # White noise spreads the sizes by the root of the matrix's aspect (Marchenko and Pastur).
    # Other noise spreads them further, which the lower half shows.
    aspect = len(sizes) / max(matrix.shape)
    spread = max(FENCE * (middle - lower), middle * (math.sqrt(aspect) + aspect / 2))
    return vectors[:, sizes > middle + MARGIN * spread].T
