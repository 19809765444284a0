"""Which way a same-step link points, by the shape of the noise.

Regressing a cause on its effect mixes two noises, and a mix is closer to Gaussian. So the right
direction has the higher likelihood unless both noises are Gaussian. This is Hyvärinen and Smith's
(2013) pairwise likelihood ratio, with Hyvärinen's (1998) approximation of entropy. Few rows say
little about one node's noise, so the nodes' shapes are pooled by empirical Bayes.
"""

import math

import numpy as np

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.structural import PAST, PRESENT, StructuralDesign

# The weights of the odd and the even contrast in the negentropy, and the even one's Gaussian mean.
ODD, EVEN, GAUSSIAN_MEAN = 7.4129, 79.047, 0.37457
MAX_LAG = 10
CLEAR = 3.0  # a z-score


def shape_ratios(
    design: StructuralDesign, graph: np.ndarray, pairs: np.ndarray, bursts: bool = True
) -> np.ndarray:
    """For each pair, the log-likelihood ratio of first → second over the reverse.

    Both series are taken given their other parents in `graph[source, target]`. With `bursts`,
    static links are judged by skew alone, and all noises are taken to be skewed the same way.
    """
    if not len(pairs):
        return np.zeros(0)
    noises = np.array([_noises(design, graph, *pair) for pair in pairs.tolist()])
    noises = _standardised(noises.reshape(-1, design.rows))
    scores = _contrasts(noises) * math.sqrt(design.rows / _inflation(noises))
    if design.is_static and bursts:
        # Smoothing wipes out tails sooner than skew, and links that vary in strength add tails.
        gains = _burst_size(-scores[:, 0]) * -scores[:, 0]
    else:
        # The log marginal likelihood of each noise, if shapes vary around their mean as these do.
        mean, spread = scores.mean(axis=0), np.maximum(scores.var(axis=0), 1)
        gains = (scores**2 - (scores - mean) ** 2 / spread).sum(axis=1) / 2
    return gains.reshape(-1, 4) @ [1, 1, -1, -1]


def evidence_against(edges: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """What each `[source, target]` is charged, from the ratios of some `edges` in row order."""
    signed = np.zeros(edges.shape)
    signed[edges] = ratios
    return np.maximum(signed.T - signed, 0)


def _burst_size(skews: np.ndarray) -> float:
    """The z-score of the sources' skew, from those of the noises.

    Mixing, and sensors that saturate, both lower a skew, even to below 0. So bursts are taken to go
    up, unless the noises clearly lean down and none of them clearly leans up.
    """
    is_down = skews.mean() < -CLEAR / 2 and skews.max() < CLEAR
    return math.sqrt(np.mean(skews**2)) * (-1 if is_down else 1)


def _noises(design: StructuralDesign, graph: np.ndarray, first: int, second: int) -> np.ndarray:
    """Those of the cause and of the effect if `first` is the cause, and then if `second` is."""
    if design.is_static:
        # The pasts are not given, as whitening would bring out the sensors' Gaussian noise.
        others = (graph[:, first] >= PRESENT) & (graph[:, second] >= PRESENT)
        others[list(design.design.covariates)] = True
        pair, given = design.levels[[first, second]], design.levels[others]
        pair = pair - np.linalg.lstsq(given @ given.T, given @ pair.T)[0].T @ given
    else:
        columns = {*design.given[first], *design.given[second]}
        for source, target in ((first, second), (second, first)):
            modes = graph[:, target].copy()
            modes[source] &= PAST
            columns.update(design.parent_columns(target, modes))
        pair = design.residuals([first, second], sorted(columns))
    one, other = _standardised(pair)
    slope = one @ other / design.rows
    return np.array([one, other - slope * one, other, one - slope * other])


def _inflation(noises: np.ndarray) -> float:
    """How much autocorrelation adds to the variance of a third moment (Lomnicki's formula)."""
    lags = range(1, min(MAX_LAG, noises.shape[1]))
    sums = sum(
        (np.vecdot(noises[:, lag:], noises[:, :-lag]) / noises.shape[1]) ** 3 for lag in lags
    )
    return max(1 + 2 * float(np.mean(sums)), 1)


def _standardised(series: np.ndarray) -> np.ndarray:
    return series * np.sqrt(series.shape[1] * reciprocal(np.vecdot(series, series)))[:, None]


def _contrasts(noises: np.ndarray) -> np.ndarray:
    """Each noise's asymmetry and tail weight. If it is Gaussian, they have variance 1 / rows."""
    sizes = np.abs(noises)
    odd = (noises * np.exp(-(noises**2) / 2)).mean(axis=1)
    even = (sizes + np.log1p(np.exp(-2 * sizes))).mean(axis=1) - math.log(2) - GAUSSIAN_MEAN
    return np.column_stack([odd, even]) * np.sqrt([2 * ODD, 2 * EVEN])
