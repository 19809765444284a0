"""Empirical-Bayes odds of an edge, in Efron's two-groups model.

Without an edge, a pair's z-score is standard normal. With one, it comes from a mixture of normals
around several effect sizes. The recording's own pairs give the share of edges, the mixture's
weights, the share of positive effects, and how far the sources differ in their number of edges.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sparsedig.design.autoregression import by_blocks

EFFECTS = np.array([1.5, 2.5, 3.5, 5.0, 7.5, 11.0])  # each with a spread of a fifth of itself
STEP, BINS = 0.1, 140  # of the z-scores' sizes. The last bin takes all that are larger.
MAX_SHARE, ITERATIONS = 0.5, 40
# Imagined pairs and edges, which keep a few real ones from making the prior sure. Those of the
# effects lean to the large, as a faint effect is hard to tell from none.
SHARE_PRIOR, SIGN_PRIOR, EFFECT_PRIOR = 4, 4, np.array([1, 1, 2, 3, 4, 5]) / 8
# The empirical null: a model that is a little wrong widens the z-scores of all pairs.
INFLATIONS = np.array([1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 5.0, 10.0, 30.0, 100.0])
INFLATION_PRIOR = 4.0  # its density falls as this power, so that a few pairs cannot move it
# Each source has a share of edges. These are its values over the mean, and their gamma shapes.
RATIOS, SHAPES = np.geomspace(1 / 32, 32, 21), np.array([0.25, 0.5, 1.0, 2.0, 4.0, 16.0, 64.0])


class Prior(NamedTuple):
    """The share of pairs that are edges, the share of those that are positive, and their sizes."""

    share: float
    positive: float
    weights: np.ndarray
    inflation: float

    def log_bayes_factors(self) -> np.ndarray:
        """`(signs, bins)`, for negative, unknown and positive signs."""
        same, opposite = (each @ self.weights for each in _likelihood_ratios(1.0)[:2])
        chances = np.array([[1 - self.positive], [0.5], [self.positive]])
        return np.log(chances * same + (1 - chances) * opposite)


@cache
def _likelihood_ratios(inflation: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`(bins, effects)` for an effect with the sign seen and with the other, and the null's log."""
    sizes = np.arange(BINS)[:, None] * STEP / inflation**0.5
    variances = 1 + (EFFECTS / 5) ** 2
    same, opposite = (
        np.exp(sizes**2 / 2 - (sizes - each) ** 2 / 2 / variances) / variances**0.5
        for each in (EFFECTS, -EFFECTS)
    )
    return same, opposite, -(sizes[:, 0] ** 2 + np.log(inflation)) / 2


def _cells(squares: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Each pair's place among `(signs, bins)`, or the place after those if it is NaN."""
    bins = np.sqrt(squares)
    bins /= STEP
    bins += 0.5
    cells = np.fmin(bins, BINS - 1, out=bins).astype(np.int16)
    cells += (signs + np.int16(1)) * BINS
    cells[np.isnan(squares)] = 3 * BINS
    return cells


def fitted_prior(squares: np.ndarray, signs: np.ndarray, may_inflate: bool) -> Prior:
    """Fit the prior to `[source, target]` squared z-scores by EM, for all inflations at once."""

    def count(targets: slice) -> np.ndarray:
        cells = _cells(squares[:, targets], signs[:, targets])
        return np.bincount(cells.ravel("K"), minlength=3 * BINS + 1)[:-1]

    counts = np.sum(by_blocks(count, squares.shape[1], len(squares)), axis=0)
    cells, nodes = np.flatnonzero(counts), max(counts.sum(), 1) ** 0.5
    counts, (sign, bins) = counts[cells], np.divmod(cells, BINS)
    inflations = INFLATIONS if may_inflate else INFLATIONS[:1]
    same, opposite, null = (
        np.array(each)[:, bins] for each in zip(*map(_likelihood_ratios, inflations), strict=True)
    )
    as_seen = np.array([0.0, 0.5, 1.0])[sign, None]
    # `(inflations, cells, 2 × effects)`: the ratios if the effect is positive, and if negative.
    ratios = np.concatenate(
        [as_seen * same + (1 - as_seen) * opposite, as_seen * opposite + (1 - as_seen) * same], 2
    )
    share = np.full((len(inflations), 1), min(1 / nodes, MAX_SHARE))
    mixture = np.full((len(inflations), 2, len(EFFECTS)), 0.5 / len(EFFECTS))
    for _ in range(ITERATIONS):
        flat = mixture.reshape(len(share), -1)
        likelihoods = 1 - share + share * (ratios @ flat[..., None])[..., 0]
        edges = share * flat * ((counts / likelihoods)[:, None] @ ratios)[:, 0]
        edges, total = edges.reshape(mixture.shape), edges.sum(axis=1, keepdims=True)
        share = np.minimum((total + 1) / (counts.sum() + SHARE_PRIOR), MAX_SHARE)
        directions = (edges.sum(axis=2) + SIGN_PRIOR / 2) / (total + SIGN_PRIOR)
        weights = (edges.sum(axis=1) + EFFECT_PRIOR) / (total + EFFECT_PRIOR.sum())
        mixture = directions[:, :, None] * weights[:, None]
    evidence = (np.log(likelihoods) + null) @ counts - INFLATION_PRIOR * np.log(inflations)
    best = int(evidence.argmax())
    return Prior(share.item(best), directions.item(best, 0), weights[best], inflations.item(best))


class Posterior(NamedTuple):
    """The log odds of each `[source, target]`, and the prior log odds of each source's pairs.

    `weight(source, target)` is the log of a pair's prior chance of an edge with its sign, over the
    average pair's, as the other pairs show it.
    """

    odds: np.ndarray
    sources: np.ndarray
    weight: Callable[[int, int], float]


def posterior(squares: np.ndarray, signs: np.ndarray, prior: Prior) -> Posterior:
    """The odds are −∞ where the statistic is NaN."""
    cells, nodes, width = _cells(squares, signs), len(squares), 3 * BINS + 1
    sources = np.arange(nodes)[:, None]

    def count(some: slice) -> np.ndarray:
        places = cells[some] + width * sources[: len(cells[some])]
        return np.bincount(places.ravel("K"), minlength=len(places) * width).reshape(-1, width)

    counts = np.vstack(by_blocks(count, nodes, squares.shape[1]))[:, :-1]
    factors = prior.log_bayes_factors().ravel()
    shares = expit(logit(prior.share) + np.log(RATIOS))[:, None]
    likelihoods = 1 - shares + shares * np.exp(factors)
    chances = _shares_of_sources(counts @ np.log(likelihoods).T, shares[:, 0] / prior.share)
    # A pair's prior is its source's share as the source's other pairs show it.
    odds = np.log(chances @ (shares / likelihoods)) - np.log(chances @ ((1 - shares) / likelihoods))
    table = np.pad(odds + factors, ((0, 0), (0, 1)), constant_values=-np.inf)
    # Within a bin and beyond the last, the log odds follow the slope of the Bayes factor.
    slopes = np.r_[np.ravel(np.gradient(factors.reshape(3, -1), STEP, axis=1)), 0.0]
    found, centres = np.empty(squares.shape, order="F"), np.arange(width) % BINS * STEP

    def look_up(targets: slice) -> None:
        at = cells[:, targets].T.astype(np.intp)
        offsets = np.nan_to_num(np.sqrt(squares[:, targets].T), copy=False) - centres.take(at)
        found[:, targets] = (table.take(at + width * sources.T) + slopes.take(at) * offsets).T

    by_blocks(look_up, squares.shape[1], 4 * nodes)
    mean, pairs = chances @ shares[:, 0], counts.sum()

    def weight(source: int, target: int) -> float:
        if (cell := cells.item(source, target)) == 3 * BINS:
            return 0.0
        own, edges = expit(found[source, target]), prior.share * pairs + SIGN_PRIOR
        alike = prior.positive if signs[source, target] > 0 else 1 - prior.positive
        alike = max(alike * edges - own, 1) / (edges - own) if signs[source, target] else 0.5
        return math.log(2 * alike * expit(odds[source, cell]) / mean.mean())

    return Posterior(found, logit(mean), weight)


def log_odds_of(squares: np.ndarray) -> np.ndarray:
    """The posterior log odds of `[source, target]` squared z-scores that have no signs."""
    signs = np.zeros(squares.shape, np.int8)
    return posterior(squares, signs, fitted_prior(squares, signs, may_inflate=False)).odds


def _shares_of_sources(log_likelihoods: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """The posterior of each source's share, with the gamma's shape averaged out."""
    logs = SHAPES[:, None] * (np.log(ratios) - ratios + 1)
    priors = np.exp(logs) * np.gradient(np.log(ratios))
    priors /= priors.sum(axis=1, keepdims=True)
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    marginals = likelihoods @ priors.T + 1e-300
    evidence = np.log(marginals).sum(axis=0)
    shapes = np.exp(evidence - evidence.max())
    return likelihoods * ((shapes / shapes.sum() / marginals) @ priors)
