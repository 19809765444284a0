"""Empirical-Bayes priors on the features and baselines of a recording's correlograms."""

from typing import NamedTuple, Self

import numpy as np

from sparsedig.estimators.spikes.baselines import PRIOR_CASES, SCALES
from sparsedig.estimators.spikes.posterior import MIN_SIZE
from sparsedig.estimators.spikes.shapes import AT_ZERO, COMMON_INPUT, PATH, SYNAPSE, Shapes

# However many cases agree, this share of the probability is kept for the unusual.
KEPT = 0.05
# This many features of each cause and sign are added to those seen, so that none is ruled out.
UNSEEN = 0.02
# The odds of each cause and sign at the start. Common input has a head start, so that it keeps
# whatever it explains as well as synapses do.
START, START_OF_COMMON_INPUT = 0.02, 0.2
# In half steps: the assumed scale of a synapse's delay, and of common input's.
USUAL_DELAY = 5


class Votes(NamedTuple):
    """Sums over pairs. All but the last are `(sign, templates)`, with excitation first.

    Attributes:
        seen: Of the probability of a feature.
        clarity: Of that times its deviance.
        sizes: Of that probability times the log of its deviate in a pair with the usual count.
        scales: The pairs with each scale of baseline.
    """

    seen: np.ndarray
    clarity: np.ndarray
    sizes: np.ndarray
    scales: np.ndarray


class Priors(NamedTuple):
    """What is expected of a pair before its correlogram is seen.

    Attributes:
        odds: `(sign, templates)`, of that feature in a pair.
        medians: `(sign, templates)`, of its deviate in a pair with the usual count.
        scales: The probability of each scale of baseline.
    """

    odds: np.ndarray
    medians: np.ndarray
    scales: np.ndarray

    @classmethod
    def assumed(cls, shapes: Shapes) -> Self:
        scales = np.ones(2 * len(SCALES) - 1)
        nothing = np.zeros((2, len(shapes.causes)))
        priors = cls.learnt(shapes, Votes(nothing, nothing, nothing, scales))
        starts = np.where(shapes.causes >= COMMON_INPUT, START_OF_COMMON_INPUT, START)
        return priors._replace(odds=priors.odds * starts * len(scales) / UNSEEN)

    @classmethod
    def learnt(cls, shapes: Shapes, votes: Votes) -> Self:
        """The odds of a feature are its cause's rate, times its profile's and its delay's share."""
        odds, medians = np.zeros((2, *votes.seen.shape))
        # The clearest synapses say most about the profile and the delay of all.
        direct, forms = shapes.causes == SYNAPSE, votes.seen.copy()
        clarity = votes.clarity[:, direct]
        forms[:, direct] = clarity * forms[:, direct].sum() / (clarity.sum() + 1e-9)
        delays = _delays(shapes, forms.sum(axis=0))
        for cause in np.unique(shapes.causes):
            mine = shapes.causes == cause
            profiles, places = shapes.profiles[mine], shapes.delays[mine]
            timing = delays[cause][places] * _widths(places)
            for sign, seen in enumerate(votes.seen[:, mine]):
                count, counts = seen.sum(), np.bincount(profiles, forms[sign, mine])
                total = votes.sizes[sign, mine].sum() + np.log(2 * MIN_SIZE)
                medians[sign, mine] = np.exp(total / (count + 1))
                if cause == COMMON_INPUT:
                    # It is believed only as far as it shows near zero, where no synapse can be.
                    near = np.bincount(profiles, seen * (places < 2))
                    reach = 2 * timing.sum() / timing[places < 2].sum()
                    counts = np.minimum(counts, reach * near)
                    count = counts.sum()
                elif cause == PATH:  # and a path only as far as there are synapses to make it of
                    count = min(count, votes.seen[:, direct].sum() ** 2)
                weights = _updated(counts)[profiles] * timing
                odds[sign, mine] = weights / weights.sum() * (count + UNSEEN) / votes.scales.sum()
        return cls(odds, medians, _updated(votes.scales))


def _delays(shapes: Shapes, votes: np.ndarray) -> dict[int, np.ndarray]:
    """For each cause, the density of its delay in half steps.

    A path takes the sum of two synapses' delays. Common input takes their difference, or else a
    normal delay, for the hidden units whose synapses are unlike those seen.
    """
    halves = np.arange(shapes.delays.max() + 1)
    direct, common = (
        np.bincount(shapes.delays, votes * (shapes.causes == cause), len(halves))
        for cause in (SYNAPSE, COMMON_INPUT)
    )
    # A delay speaks for its neighbours too, and for more of them the longer it is.
    alike = _bell(halves - halves[:, None], 1 + halves[:, None] / (2 * USUAL_DELAY)) * (halves > 1)
    assumed = (halves > 1) / (halves + USUAL_DELAY) ** 2
    synapse = _updated((direct / alike.sum(axis=1)) @ alike, assumed / assumed.sum())
    spread = np.sqrt((common @ halves**2 + USUAL_DELAY**2) / (common.sum() + 1))
    apart = np.correlate(synapse, synapse, "full")[len(halves) - 1 :] + _bell(halves, spread)
    apart[0] /= 2  # both sides have it
    path = np.convolve(synapse, synapse)
    # A short window has no room for a path, whose templates then share its odds evenly.
    return {SYNAPSE: synapse, PATH: path + 1e-9, COMMON_INPUT: apart, AT_ZERO: np.ones(1)}


def _bell(values: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.exp(-((values / spread) ** 2) / 2) / (np.sqrt(2 * np.pi) * spread)


def _widths(places: np.ndarray) -> np.ndarray:
    """How many half steps each delay stands for."""
    distinct, which = np.unique(places, return_inverse=True)
    return np.diff(distinct, prepend=distinct[0] - 1)[which]


def _updated(
    votes: np.ndarray, prior: np.ndarray | None = None, cases: float = PRIOR_CASES
) -> np.ndarray:
    """The mean of a Dirichlet posterior along the last axis. The default prior is even."""
    total = votes.sum(axis=-1, keepdims=True)
    weight = cases + KEPT * total
    return (votes + weight * (1 / votes.shape[-1] if prior is None else prior)) / (total + weight)


def dale_factors(log_odds: np.ndarray) -> np.ndarray:
    """A neuron mostly has one sign, which its other synapses show (Dale's principle).

    Gives the log of the factor on each of the odds, which are `(source, target, sign)`.
    """
    seen = np.exp(log_odds - np.logaddexp(0, np.logaddexp.reduce(log_odds, axis=2))[..., None])
    overall = _updated(seen.sum(axis=(0, 1)))
    return np.log(_updated(seen.sum(axis=1, keepdims=True) - seen, overall, 1) / overall)


def transitivity_factors(common: np.ndarray) -> np.ndarray:
    """Two units that each share input with the same others are likely to share it too.

    Gives the factor on each pair's odds of common input, from every pair's probability of it.
    """
    common = now = np.minimum(common, 1)
    rate = (common.sum() + UNSEEN) / common.size
    for _ in range(3):  # each round uses the probabilities of the last
        others = now.sum(axis=1)[:, None] - now
        factors = (now @ now / rate + 1) / ((others + others.T) / 2 + 1)
        now = common * factors / (1 - common + common * factors)
    return factors
