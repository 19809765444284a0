"""The mixture of baselines and features that a recording's correlograms come from."""

import math

import numpy as np

from sparsedig.estimators.spikes.baselines import SCALES, Baselines, shared_covariance
from sparsedig.estimators.spikes.correlograms import Correlograms, Pairs
from sparsedig.estimators.spikes.posterior import Posterior, weigh
from sparsedig.estimators.spikes.priors import Priors, Votes
from sparsedig.estimators.spikes.shapes import AT_ZERO, SYNAPSE, Shapes
from sparsedig.execution import Mapper

PAIRS_AT_ONCE, MAX_SAMPLED, ROUNDS = 128, 2000, 8
USUAL_TEMPLATES = 256


class Mixture:
    """Priors and baselines, for a recording whose usual count at one lag is `level`."""

    def __init__(self, shapes: Shapes, priors: Priors, covariance: np.ndarray, level: float):
        self.shapes, self.priors, self.level = shapes, priors, level
        baselines = self.baselines = Baselines.of(covariance, shapes)
        self._priors = np.log(priors.odds).astype(np.float32), priors.medians.astype(np.float32)
        # The scale of a baseline is chosen with the commonest templates, and then those at zero.
        log_odds, others = self._priors[0].max(axis=0), shapes.ends[AT_ZERO + 1]
        usual = np.argsort(-log_odds[:others], kind="stable")[:USUAL_TEMPLATES]
        self._usual, usual = len(usual), np.r_[usual, others : len(log_odds)]
        log_odds[others:] = self._priors[0][1, others:]
        roots = np.sqrt(baselines.information[:, None, usual])
        self._usual_contrasts = np.ascontiguousarray(baselines.contrasts[..., usual] / roots)
        self._usual_costs = 2 * log_odds[usual]

    @property
    def log_prior(self) -> float:
        """The log odds of a synapse from one unit to another."""
        return math.log(self.priors.odds[:, self.shapes.causes == SYNAPSE].sum() / 2)

    def _gains(self, pairs: Pairs) -> np.ndarray:
        """How much more than usual the same change of rate stands out of each pair's noise."""
        return np.sqrt(pairs.level[:, 0] / self.level)

    def _relative_scales(self, pairs: Pairs) -> np.ndarray:
        """`(pairs, scales)`: the place of each in `Priors.scales`, which allows for the gain."""
        half = len(SCALES) // 2
        shifts = np.round(np.log2(self._gains(pairs))).astype(int).clip(-half, half)
        return np.arange(len(self.baselines.contrasts)) + half - shifts[:, None]

    def _best_scales(self, pairs: Pairs) -> np.ndarray:
        """Each pair's best scale of baseline, allowing for one feature and for a dead time."""
        rows, baselines = pairs.steady, self.baselines
        deviates = rows @ self._usual_contrasts
        deviates[..., self._usual :] = np.minimum(deviates[..., self._usual :], 0)
        options = np.split(deviates**2 + self._usual_costs, [self._usual], axis=2)
        gains = sum(each.max(axis=2, initial=0) for each in options)
        misfits = ((rows @ baselines.precisions) * rows).sum(axis=2) - gains
        costs = -2 * np.log(self.priors.scales[self._relative_scales(pairs)])
        return (misfits.T + baselines.log_determinants + costs).argmin(axis=1)

    def posterior(self, pairs: Pairs) -> Posterior:
        shapes, baselines = self.shapes, self.baselines
        result = Posterior.empty(self._best_scales(pairs), len(shapes.causes))
        scores = np.empty_like(result.sizes)
        for scale in np.unique(result.scale):
            some = result.scale == scale
            scores[some] = pairs.steady[some] @ baselines.contrasts[scale]
        dictionary = shapes.templates, shapes.squares, baselines.contrasts, baselines.information
        weigh(scores, self._gains(pairs), dictionary, self._priors, shapes.ends, result)
        return result

    def votes(self, pairs: Pairs, weights: np.ndarray) -> tuple[Votes, np.ndarray]:
        """What some pairs say of the priors, and their rows less synapses and dead times."""
        posterior, shapes = self.posterior(pairs), self.shapes
        shares, sizes, scale = posterior.shares, posterior.sizes, posterior.scale
        deviates = np.maximum(np.abs(sizes) / (shares[:, 0] + shares[:, 1] + 1e-20), 1)
        logs = np.log(deviates / self._gains(pairs)[:, None])
        shares *= weights[:, None, None].astype(np.float32)
        used = self._relative_scales(pairs)[np.arange(len(scale)), scale]
        votes = Votes(
            shares.sum(axis=0).astype(float),
            np.einsum("pst,pt->st", shares, deviates**2).astype(float),
            np.einsum("pst,pt->st", shares, logs).astype(float),
            np.bincount(used, weights, len(self.priors.scales)),
        )
        heights = sizes / np.sqrt(self.baselines.information)[scale]
        heights *= (shapes.causes == SYNAPSE) | (shapes.causes == AT_ZERO) & (heights < 0)
        return votes, pairs.steady - heights @ shapes.templates


def learn_mixture(
    found: Correlograms, units: np.ndarray, shapes: Shapes, adjusted: bool, mapper: Mapper
) -> Mixture:
    """Expectation maximisation, on a weighted sample of the pairs of some units."""
    first, second, weights = _sample(found, units if len(units) > 1 else np.zeros(2, int))
    sample = [(Pairs.of(found, first[at], second[at]), weights[at]) for at in batches(len(first))]
    level = float(np.exp(np.log(np.vstack([pairs.level for pairs, _ in sample])).mean()))
    covariance = shared_covariance(np.vstack([pairs.steady for pairs, _ in sample]), weights, False)
    mixture = Mixture(shapes, Priors.assumed(shapes), adjusted * covariance, level)

    def vote(batch: tuple[Pairs, np.ndarray]) -> tuple[Votes, np.ndarray]:
        return mixture.votes(*batch)

    for _ in range(ROUNDS):
        votes, rests = zip(*mapper(vote, sample, batch_cost(shapes)), strict=True)
        totals = Votes._make(np.sum(each, axis=0) for each in zip(*votes, strict=True))
        priors = Priors.learnt(shapes, totals)
        covariance = shared_covariance(np.vstack(rests), weights, True)
        mixture = Mixture(shapes, priors, adjusted * covariance, level)
    return mixture


def _sample(found: Correlograms, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The least flat pairs and some of the rest, with how many pairs each stands for."""
    first, second = units[np.array(np.triu_indices(len(units), 1))]
    if len(first) <= MAX_SAMPLED:
        return first, second, np.ones(len(first))
    steady = (Pairs.of(found, first[at], second[at]).steady for at in batches(len(first)))
    order = np.argsort(np.concatenate([-each.var(axis=1) for each in steady]), kind="stable")
    half = MAX_SAMPLED // 2
    stride = (len(order) - half) / half
    order = np.r_[order[:half], order[half + ((np.arange(half) + 0.5) * stride).astype(int)]]
    return first[order], second[order], np.repeat([1, stride], half)


def batches(count: int) -> list[slice]:
    return [slice(start, start + PAIRS_AT_ONCE) for start in range(0, count, PAIRS_AT_ONCE)]


def batch_cost(shapes: Shapes) -> float:
    return PAIRS_AT_ONCE * shapes.templates.size / 2
