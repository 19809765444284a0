"""Which way a same-step link points, by the shape of the noise.

Regressing a cause on its effect mixes two noises, and a mix is closer to Gaussian. So the right
direction has the higher likelihood unless both noises are Gaussian. This is Hyvärinen and Smith's
(2013) pairwise likelihood ratio, with Hyvärinen's (1998) approximation of entropy. Few rows say
little about one node's noise, so the nodes' shapes are pooled by empirical Bayes.
"""

import math

import numpy as np

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.structural import PAST, StructuralDesign

# The weights of the odd and the even contrast in the negentropy, and the even one's Gaussian mean.
ODD, EVEN, GAUSSIAN_MEAN = 7.4129, 79.047, 0.37457


def shape_ratios(design: StructuralDesign, graph: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair, the log-likelihood ratio of first → second over the reverse.

    Both series are taken given their pasts, and their other parents in `graph[source, target]`.
    """
    contrasts = np.empty((len(pairs), 4, 2))
    for place, (first, second) in enumerate(pairs.tolist()):
        given = {*design.given[first], *design.given[second]}
        for source, target in ((first, second), (second, first)):
            modes = graph[:, target].copy()
            modes[source] &= PAST
            given.update(design.parent_columns(target, modes))
        one, other = _standardised(design.residuals([first, second], sorted(given)))
        slope = one @ other / design.rows
        contrasts[place] = _contrasts(
            np.array([one, other - slope * one, other, one - slope * other])
        )
    if not len(pairs):
        return np.zeros(0)
    noise, shapes = 1 / design.rows, contrasts.reshape(-1, 2)
    mean, spread = shapes.mean(axis=0), np.maximum(shapes.var(axis=0), noise)
    # The log marginal likelihood of each noise, if shapes vary around their mean as these do.
    gains = (contrasts**2 / noise - (contrasts - mean) ** 2 / spread).sum(axis=2) / 2
    return gains @ [1, 1, -1, -1]


def _standardised(series: np.ndarray) -> np.ndarray:
    return series * np.sqrt(series.shape[1] * reciprocal(np.vecdot(series, series)))[:, None]


def _contrasts(noises: np.ndarray) -> np.ndarray:
    """Each noise's asymmetry and tail weight. If it is Gaussian, they have variance 1 / rows."""
    noises = _standardised(noises)
    sizes = np.abs(noises)
    odd = (noises * np.exp(-(noises**2) / 2)).mean(axis=1)
    even = (sizes + np.log1p(np.exp(-2 * sizes))).mean(axis=1) - math.log(2) - GAUSSIAN_MEAN
    return np.column_stack([odd, even]) * np.sqrt([2 * ODD, 2 * EVEN])
