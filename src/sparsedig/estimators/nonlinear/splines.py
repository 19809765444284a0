"""The spline basis of one sample of a source."""

import numpy as np

from sparsedig.design.design import Design

# In standard deviations. The square of a wilder outlier would drown the other rows in rounding.
MAX_SCORE = 1000.0
SCALE_ROWS = 512
ROWS_PER_COLUMN, COMFORTABLE_COLUMNS = 50, 6000


def standard_scores(columns: np.ndarray) -> np.ndarray:
    """Centre and scale each column so that outliers have no say, and clip it. NaN becomes 0."""
    sample = np.sort(columns[:: max(len(columns) // SCALE_ROWS, 1) | 1], axis=0).astype(float)
    last, each = np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0), np.arange(columns.shape[1])
    low, high = sample[last // 20, each], sample[last - last // 20, each]
    centre, scale = (
        (sample[last // 2, each] + sample[last - last // 2, each]) / 2,
        (high - low) / 3.29,
    )
    # A series that seldom leaves one value has only its range to go by.
    for column in np.flatnonzero(~(scale > 0)):
        values = columns[:, column].astype(float)
        centre[column] = np.nan_to_num(centre[column])
        scale[column] = np.fmax.reduce(np.abs(values - centre[column])) / 4 or 1.0
    scores = np.clip((columns - centre) / scale, -MAX_SCORE, MAX_SCORE)
    scores[np.isnan(scores)] = 0.0
    return scores


def spline_basis(scores: np.ndarray, knots: int) -> np.ndarray:
    """With the series itself, these `knots + 1` columns span a quadratic spline.

    The knots are at quantiles. A series with few values gets no more columns than it can use.
    """
    from scipy.interpolate import BSpline

    ordered, features = np.sort(scores), np.zeros((len(scores), knots + 1))
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= knots + 3:
        for place, value in enumerate(distinct[2:]):
            features[:, place] = scores == value
        return features
    places = np.arange(1, knots + 1) * (len(ordered) - 1) / (knots + 1)
    breaks = (ordered[np.floor(places).astype(int)] + ordered[np.ceil(places).astype(int)]) / 2
    # With the constant and the straight line, the first two B-splines would be redundant.
    ends = np.repeat(ordered[[0, -1]], 3)
    grid = np.r_[ends[:3], np.unique(breaks[(breaks > ends[0]) & (breaks < ends[-1])]), ends[3:]]
    count = len(grid) - 5
    features[:, :count] = BSpline(grid, np.eye(count + 2)[:, 2:], 2)(scores)
    return features


def affordable_knots(design: Design) -> int:
    """As many knots, up to three, as the rows can fill and the covariance matrix can hold."""
    by_rows = len(design.rows) // (ROWS_PER_COLUMN * design.width)
    by_nodes = COMFORTABLE_COLUMNS // (
        (design.nodes + len(design.delays.sources)) * max(design.depth, design.width)
    )
    return min(max(min(by_rows, by_nodes) - 2, 0), 3)
