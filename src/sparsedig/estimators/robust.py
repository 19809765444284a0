"""Tests of least squares that heavy tails, changing variance and rare events do not fool.

Each block of regressors is reduced to one direction: the mix of its columns that the fit found.
Everything after that is a sum over rows of that direction times the residual without the block.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsedig.design.least_squares import NEGLIGIBLE, Regressors, centred, reciprocal, whitened
from sparsedig.estimators.tails import chi_square_log_p, f_log_p, t_as_chi_square
from sparsedig.estimators.tests import Scores

CLIPPED_SHARE, QUANTILE_ROWS = 0.025, 1000  # at each end, judged from so many rows
MIN_LEFT = 0.1  # the share of a row's noise that its residual is taken to keep
SHARE_OF_SHOCKS = 0.1  # of the error rate, for links that show only in a few large rows
SERIAL_LAGS = 30


class Directions(NamedTuple):
    """For each tested block, as `(blocks, responses, rows)`, given all the other regressors."""

    fitted: np.ndarray  # what the block predicts
    residuals: np.ndarray  # what is left without the block
    partialled: np.ndarray  # `(blocks, width, regressors)`: the block less the other regressors


class Gain(NamedTuple):
    log_p: float
    bits: float


def directions(
    model: Regressors, present: np.ndarray, blocks: np.ndarray, views: np.ndarray
) -> Directions:
    """Reduce each block to one direction for each response.

    Args:
        present: `(responses, rows)`, centred.
        blocks: `(blocks, width)`, places among the regressors.
        views: `(blocks, width, width)`. A block is tested along the rows of its view.
    """
    precision, columns = model.precision, model.columns
    slopes = precision @ (columns @ present.T)
    own = np.linalg.inv(precision[blocks[:, :, None], blocks[:, None]])
    partialled, block_slopes = own @ precision[blocks], slopes[blocks]
    seen = views @ own
    along = np.linalg.solve(
        seen @ views.mT + NEGLIGIBLE * np.eye(blocks.shape[1]), seen @ block_slopes
    )
    weights = np.stack([along.mT @ views @ partialled, block_slopes.mT @ partialled - slopes.T])
    fitted, residuals = (weights.reshape(-1, len(columns)) @ columns).reshape(
        *weights.shape[:3], -1
    )
    residuals += present
    if len(present) > 1:  # so that every response counts alike
        values, vectors = np.linalg.eigh(residuals @ residuals.mT)
        whiten = vectors.mT * np.sqrt(reciprocal(values * (values > NEGLIGIBLE)))[..., None]
        fitted, residuals = whiten @ fitted, whiten @ residuals
    return Directions(fitted, residuals, partialled)


def plain_scores(found: Directions, degrees: np.ndarray) -> Scores:
    """The scores where the noise is Gaussian, and the F test needs no help."""
    fitted, residuals, _ = found
    return Scores(
        _by_row(fitted, residuals), _by_row(fitted, fitted), degrees, np.full(len(degrees), -np.inf)
    )


def robust_scores(
    model: Regressors, found: Directions, blocks: np.ndarray, degrees: np.ndarray
) -> tuple[Scores, np.ndarray]:
    """Clipped scores with their test, and the statistics as chi-squares with `degrees`.

    The usual rows get a self-normalised score test on clipped values, with MacKinnon and White's
    HC2 allowance for leverage. Clipping hides a link that only large shocks carry, so a little of
    the error rate goes to a jackknife test of the values as they are.
    """
    plain = plain_scores(found, degrees)
    fitted, residuals = (
        _beside_the_others(model, winsorised(each), blocks, found.partialled) for each in found[:2]
    )
    shares = plain.information * reciprocal(plain.information.sum(axis=1, keepdims=True))
    products = _by_row(fitted, residuals)
    restored = products**2 / np.maximum(1 - model.leverages + shares, MIN_LEFT)
    usual = np.maximum(products.sum(axis=1), 0) ** 2 * reciprocal(restored.sum(axis=1))
    shocks = jackknife_statistics(plain.products, plain.information)
    statistics = np.array([usual, shocks])
    scores = Scores(products, _by_row(fitted, fitted), degrees, robust_log_p(statistics, degrees))
    return scores, statistics


def robust_log_p(statistics: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The better of the two tests of `robust_scores`, each paying its share."""
    usual, shocks = (list(map(chi_square_log_p, each, degrees)) for each in statistics)
    log_p = np.minimum(
        np.subtract(usual, math.log1p(-SHARE_OF_SHOCKS)),
        np.subtract(shocks, math.log(SHARE_OF_SHOCKS)),
    )
    return np.minimum(log_p, 0.0)


def jackknife_statistics(products: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Test slopes, given as `(slopes, clusters)` sums, by how they change without each cluster.

    This is the CR3 t test, with Bell and McCaffrey's degrees of freedom: a slope that rests on one
    or two clusters has next to none. Returns chi-squares of one degree with the same p-values.
    """
    totals = products.sum(axis=1, keepdims=True)
    shares = information * reciprocal(information.sum(axis=1, keepdims=True))
    errors = (products - shares * totals) / np.maximum(1 - shares, 1e-6)
    spread = np.sqrt(np.vecdot(errors, errors))
    t = np.maximum(totals[:, 0], 0) / np.maximum(spread, 1e-12 * np.abs(totals[:, 0]) + 1e-300)
    return t_as_chi_square(t, reciprocal(np.vecdot(shares, shares)) - 1)


def serial_inflation(found: Directions) -> np.ndarray:
    """Bartlett's factor for the variance of a correlation between two autocorrelated series."""
    series, residuals = found.fitted[:, 0], found.residuals[:, 0]
    scales = reciprocal(np.vecdot(series, series)), reciprocal(np.vecdot(residuals, residuals))
    factors, lasting = np.ones(len(series)), np.ones(len(series), bool)
    for lag in range(1, min(SERIAL_LAGS, series.shape[1] // 10) + 1):
        own, left = (
            np.vecdot(each[:, lag:], each[:, :-lag]) * scale
            for each, scale in zip((series, residuals), scales, strict=True)
        )
        factors += 2 * own * left * lasting
        if not (lasting := lasting & (np.abs(own) >= 0.1)).any():
            break
    return np.maximum(factors, 1.0)


def added(
    model: Regressors, present: np.ndarray, block: np.ndarray, *also: np.ndarray, level: float = 0.0
) -> Gain:
    """What `block` adds to the mean of `present`, given the model's columns and `also` those.

    All three are `(rows, columns)`. The log p-value is the larger of the F test's and the robust
    one, which is spared if the first is above `level`.
    """
    given = np.vstack([model.columns, *(centred(each).T for each in also)])
    model = Regressors(given) if also else model
    errors, inputs = (
        whitened(model.residuals(each), centred(each).var(axis=0) * len(each))
        for each in (present, block)
    )
    overlap, width = inputs.T @ errors, inputs.shape[1]
    if not overlap.size or model.residual_df <= sum(overlap.shape):
        return Gain(0.0, 0.0)
    unexplained = np.maximum(1 - np.linalg.svd(overlap, compute_uv=False) ** 2, NEGLIGIBLE)
    rest = model.residual_df - width
    usual = f_log_p(rest * float((1 / unexplained - 1).sum()), overlap.size, rest)
    bits = -float(np.log2(unexplained).sum()) / 2
    if usual > level:
        return Gain(usual, bits)
    whole = Regressors(np.vstack([inputs.T, given]))
    blocks = np.arange(width)[None]
    found = directions(whole, errors.T, blocks, np.eye(width)[None])
    scores, _ = robust_scores(whole, found, blocks, np.array([overlap.size]))
    return Gain(max(usual, scores.log_p.item()), bits)


def _by_row(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("prn,prn->pn", first, second)


def winsorised(rows: np.ndarray) -> np.ndarray:
    """Each row clipped at its outer quantiles, and centred."""
    sample = np.sort(rows[..., :: rows.shape[-1] // QUANTILE_ROWS + 1 | 1])
    tail = int(CLIPPED_SHARE * sample.shape[-1])
    rows = rows.clip(sample[..., tail, None], sample[..., -1 - tail, None])
    return np.subtract(rows, rows.mean(axis=-1, keepdims=True), out=rows)


def _beside_the_others(
    model: Regressors, rows: np.ndarray, blocks: np.ndarray, partialled: np.ndarray
) -> np.ndarray:
    """Take out of each block's rows what the regressors outside that block explain."""
    flat = rows.reshape(-1, rows.shape[-1])
    slopes = (flat @ model.columns.T @ model.precision).reshape(*rows.shape[:2], -1)
    slopes -= np.take_along_axis(slopes, blocks[:, None], axis=2) @ partialled
    flat -= slopes.reshape(len(flat), -1) @ model.columns
    return rows
