"""The likeliest synapse from each unit to each other, with its odds and its information."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from sparsedig.estimators.spikes.correlograms import Correlograms, Pairs
from sparsedig.estimators.spikes.mixture import Mixture, batch_cost, batches
from sparsedig.estimators.spikes.posterior import Posterior
from sparsedig.estimators.spikes.priors import dale_factors, transitivity_factors
from sparsedig.estimators.spikes.shapes import COMMON_INPUT
from sparsedig.execution import Mapper


class Couplings(NamedTuple):
    """Arrays of `(source, target)`, for the likeliest synapse.

    Attributes:
        height: The coincidences that it adds at its peak. Negative if it inhibits.
        deviance: Twice the Poisson log likelihood that it gains over its baseline.
        log_odds: The posterior odds of a synapse, against no feature or one of another cause.
        alone: The same against no feature.
        deviate: Its height over its standard error, or what `alone` implies if that is more.
    """

    shape: np.ndarray
    scale: np.ndarray
    height: np.ndarray
    deviance: np.ndarray
    log_odds: np.ndarray
    alone: np.ndarray
    deviate: np.ndarray


def fit_couplings(
    found: Correlograms, sources: np.ndarray, mixture: Mixture, mapper: Mapper
) -> Couplings:
    """Units that are not among `sources` get no synapses onto others."""
    nodes, shapes = len(found.spikes), mixture.shapes
    first, second = np.triu_indices(nodes, 1)
    result = Couplings(*(np.zeros((nodes, nodes), kind) for kind in (int, int, *[float] * 5)))
    signed, (common, rivalry) = np.full((nodes, nodes, 2), -np.inf), np.zeros((2, nodes, nodes))

    def fit(part: slice) -> None:
        pairs = Pairs.of(found, first[part], second[part])
        posterior = mixture.posterior(pairs)
        shared = posterior.shares[:, 0, shapes.causes == COMMON_INPUT].sum(axis=1)
        for side, cells in enumerate(((first[part], second[part]), (second[part], first[part]))):
            picks = posterior.picks[:, side]
            height = _heights(mixture, pairs, posterior, side)
            result.shape[cells], result.scale[cells] = picks % len(shapes.forward), posterior.scale
            result.height[cells] = height
            result.deviance[cells] = _deviances(height, shapes.templates[picks], pairs)
            signed[cells] = posterior.log_odds[:, side]
            result.alone[cells] = posterior.alone[:, side]
            result.deviate[cells] = posterior.deviates[:, side]
            common[cells], rivalry[cells] = shared, posterior.rivalry[:, side]

    list(mapper(fit, batches(len(first)), batch_cost(shapes)))
    others = np.setdiff1d(np.arange(nodes), sources)
    signed[others], result.height[others], result.deviance[others] = -np.inf, 0, 0
    signed[:, found.spikes == 0], common[others], common[:, others] = -np.inf, 0, 0
    signed -= np.log1p(rivalry * (transitivity_factors(common) - 1))[..., None]
    factors = dale_factors(signed)
    result.log_odds[:] = np.logaddexp.reduce(signed + factors, axis=2)
    result.alone[:] += np.where(result.deviate < 0, factors[..., 1], factors[..., 0])
    implied = np.sqrt(2 * np.maximum(result.alone - mixture.log_prior, 0))
    result.deviate[:] = np.copysign(np.maximum(np.abs(result.deviate), implied), result.deviate)
    return result


def _heights(mixture: Mixture, pairs: Pairs, posterior: Posterior, side: int) -> np.ndarray:
    """Fit each synapse to the coincidences themselves, beside the pair's tallest other feature."""
    own, other = posterior.picks[:, side], posterior.beside[:, side]
    templates, contrasts = mixture.shapes.templates, mixture.baselines.contrasts
    contrast, beside = (contrasts[posterior.scale, :, each] for each in (own, other))
    share = (contrast * templates[other]).sum(axis=1) / (beside * templates[other]).sum(axis=1)
    contrast = contrast - (share * (other >= 0))[:, None] * beside
    information = np.maximum((contrast * templates[own]).sum(axis=1), 1e-3)
    heights = (contrast * pairs.excess).sum(axis=1) / information
    return heights * (heights * posterior.deviates[:, side] > 0)


def _deviances(heights: np.ndarray, forms: np.ndarray, pairs: Pairs) -> np.ndarray:
    """The Poisson deviance of a weighted count, from the plain count with the same skew."""
    area, square, cube = ((forms.astype(float) ** power).sum(axis=1) for power in (1, 2, 3))
    weighted = (forms * pairs.counts).sum(axis=1)
    beneath = np.maximum((weighted - heights * square) / area, pairs.level[:, 0])
    ratio = np.maximum(1 + heights * cube / square / beneath, 0)
    return 2 * beneath * square**3 / cube**2 * np.maximum(xlogy(ratio, ratio) - ratio + 1, 0)
