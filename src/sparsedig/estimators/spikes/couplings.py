"""Fit each pair's correlogram with a baseline and a coupling in each direction.

A coupling is tested by a likelihood ratio in which the baseline may change to take its place. The
test pays for the choice of a shape and a sign, each by how rare it is in the recording.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, xlogy

from sparsedig.estimators.spikes.choice import ENTRY, choose_shapes
from sparsedig.estimators.spikes.correlograms import Correlograms, both_sides
from sparsedig.estimators.spikes.priors import Priors
from sparsedig.estimators.spikes.shapes import Shapes
from sparsedig.execution import Mapper

PAIRS_AT_ONCE, MAX_SAMPLED = 128, 2000
# In standard errors. Among enough pairs to be sampled, a clear coupling needs over five.
LIVELY = 4.2
# A coupling is clear if it is significant at this rate over all pairs.
CLEAR = 0.01
# No shape fits a tall feature to better than about this share of its deviance.
MISFIT = 0.1
# A train like a metronome has innovations only at its ends, which are not noise to test against.
MIN_NOISE = 0.05


class Couplings(NamedTuple):
    """Arrays of `(source, target)`.

    Attributes:
        height: The coincidences that the coupling adds at its peak. Negative if it inhibits.
        deviance: Twice the Poisson log likelihood that it gains over its baseline.
    """

    shape: np.ndarray
    baseline: np.ndarray
    height: np.ndarray
    deviance: np.ndarray
    log_p: np.ndarray

    def clear(self) -> np.ndarray:
        return self.log_p < np.log(CLEAR / self.log_p.size)


def fit_couplings(found: Correlograms, shapes: Shapes, mapper: Mapper) -> Couplings:
    """Fit every pair twice: the first round shows what is usual in this recording."""
    priors, pairs = Priors.assumed(shapes, len(found.spikes)), np.triu_indices(len(found.spikes), 1)
    # That round needs the clear couplings, and only a sample of the other pairs.
    count = len(pairs[0])
    sampled = np.arange(count) % max(math.ceil(count / MAX_SAMPLED), 1) == 0
    tried = sampled if sampled.all() else sampled | _lively(found, shapes, mapper)[pairs]
    first, misfits = _fit_pairs(found, shapes, priors, np.array(pairs)[:, tried], mapper)
    seen = first.clear()[..., None] & np.stack([first.height > 0, first.height < 0], axis=-1)
    priors = priors.learnt(shapes, first.shape, seen, misfits[sampled[tried]])
    return _fit_pairs(found, shapes, priors, np.array(pairs), mapper)[0]


def _lively(found: Correlograms, shapes: Shapes, mapper: Mapper) -> np.ndarray:
    """For each unit and each later one, whether any coupling stands out of a flat baseline."""
    nodes = len(found.spikes)
    contrasts = shapes.contrasts[0].T / np.sqrt(shapes.grams[0].diagonal())
    lively = np.zeros((nodes, nodes), bool)

    def screen(unit: int) -> None:
        later = np.arange(unit + 1, nodes)
        scores = _Pairs.of(found, np.full_like(later, unit), later).steady @ contrasts
        lively[unit, later] = np.abs(scores).max(axis=1) > LIVELY

    list(mapper(screen, list(range(nodes - 1)), 0.05 * nodes * contrasts.size))
    return lively


def _fit_pairs(
    found: Correlograms, shapes: Shapes, priors: Priors, pairs: np.ndarray, mapper: Mapper
) -> tuple[Couplings, np.ndarray]:
    """Also gives each pair's misfit under each baseline."""
    nodes, (first, second) = len(found.spikes), pairs
    result = Couplings(*(np.zeros((nodes, nodes), kind) for kind in (int, int, *[float] * 3)))
    misfits = np.empty((len(first), len(priors.baselines)))

    def fit(start: int) -> None:
        part = slice(start, start + PAIRS_AT_ONCE)
        fits = PairFits(found, first[part], second[part], shapes, priors)
        misfits[part] = fits.misfits
        for side, cells in enumerate(((first[part], second[part]), (second[part], first[part]))):
            for whole, values in zip(result, fits.couplings(side), strict=True):
                whole[cells] = values

    cost = 0.1 * PAIRS_AT_ONCE * shapes.contrasts.size
    list(mapper(fit, list(range(0, len(first), PAIRS_AT_ONCE)), cost))
    return result, misfits


class _Pairs(NamedTuple):
    """Some pairs' correlograms, a row each."""

    counts: np.ndarray
    excess: np.ndarray
    level: np.ndarray
    dispersion: np.ndarray
    steady: np.ndarray  # the excess, with noise of variance 1 at every lag

    @classmethod
    def of(cls, found: Correlograms, first: np.ndarray, second: np.ndarray) -> Self:
        counts = both_sides(found.counts, first, second, found.reach).astype(float)
        excess = _centred(found.excess[first, second].astype(float))
        level = np.maximum(counts.mean(axis=1, keepdims=True), 1 / counts.shape[1])
        noise = np.maximum(found.energy / np.maximum(found.spikes, 1), MIN_NOISE)
        dispersion = (noise[first] * noise[second])[:, None]
        # Square roots give every lag the same noise, and keep a tall peak from swaying the fit.
        steady = 2 * np.sqrt((np.maximum(level + excess, 0) + 3 / 8) / dispersion)
        return cls(counts, excess, level, dispersion, _centred(steady))


class PairFits:
    """Some pairs under every baseline. Most arrays are `(pairs, baselines)`.

    Attributes:
        misfits: −2 log likelihood, with the couplings that are worth their penalty.
        losses: The same with the baseline's own penalty, less that of the best baseline.
    """

    def __init__(
        self,
        found: Correlograms,
        first: np.ndarray,
        second: np.ndarray,
        shapes: Shapes,
        priors: Priors,
    ) -> None:
        self.shapes, self.pairs, lags = shapes, np.arange(len(first)), 2 * found.reach + 1
        self.counts, self.excess, self.level, self.dispersion, steady = _Pairs.of(
            found, first, second
        )
        self.synchrony = steady[:, found.reach] ** 2
        scores = steady.astype(np.float32) @ shapes.rough_contrasts
        self.scores = scores.reshape(len(first), *shapes.contrasts.shape[:2])
        signs = np.stack([priors.signs[first, second], priors.signs[second, first]], axis=1)
        self.penalties = -2 * (np.log(signs)[..., None] + np.log(priors.shapes))
        self.picks, self.gains = choose_shapes(self.scores, shapes.grams, self.penalties)
        squares = np.einsum("bpl,pl->pb", steady @ shapes.precisions, steady) - self.gains[..., 2]
        self.misfits = squares + shapes.log_determinants
        losses = self.misfits - 2 * np.log(priors.baselines)
        self.best, self.losses = losses.argmin(axis=1), losses - losses.min(axis=1, keepdims=True)
        # Where even the best fit is clearly poor, what it leaves counts as noise.
        self.roughness = np.maximum(squares[self.pairs, self.best] / lags - np.sqrt(32 / lags), 1)

    def couplings(self, side: int) -> Couplings:
        """Test one direction of each pair's best fit, under every baseline."""
        pairs, best, grams = self.pairs, self.best, self.shapes.grams
        own, other = self.picks[pairs, best, side], self.picks[pairs, best, 1 - side]
        alone, other_alone, both = self.gains[pairs, best][:, [side, 1 - side, 2]].T
        paired, overlap = both > alone + 1e-9, grams[:, own, other].T
        share = paired[:, None] * overlap / grams[:, other, other].T
        information = grams[:, own, own].T - share * overlap
        heights = (self._linear_scores(own) - share * self._linear_scores(other)) / information
        form, height = self.shapes.couplings[own], heights[pairs, best]
        deviances = _deviances(heights, form, self.counts, self.level)
        # What the baseline leaves uncertain lowers the evidence, though not the information.
        statistics = deviances / self.dispersion * information / (form**2).sum(axis=1)[:, None]
        statistics *= heights * height[:, None] > 0
        # The other coupling's shape was fitted to square roots, and leaves least behind in those.
        steady = self.scores[pairs, :, own] - share * self.scores[pairs, :, other]
        weaker = paired & (other_alone > alone)
        statistics[weaker] = np.minimum(statistics, steady**2 / information)[weaker]
        shape = own % self.penalties.shape[-1]
        penalty = self.penalties[pairs, side, (height < 0).astype(int), shape]
        log_p = _log_p(self._least(statistics, side, paired, penalty), penalty)
        return Couplings(shape, best, height, deviances[pairs, best], log_p)

    def _least(
        self, statistics: np.ndarray, side: int, paired: np.ndarray, penalty: np.ndarray
    ) -> np.ndarray:
        """The margin over the best account without the coupling.

        A false coupling can patch up the fit of something tall: a far stronger coupling in the
        other direction, or with its mirror image a peak at zero. Such accounts are forgiven some
        of their misfit.
        """
        towering = np.maximum(self.gains[:, 0, 1 - side] - 2 * self.gains[:, 0, side], 0)
        losses = np.maximum(self.losses - MISFIT * towering[:, None], 0)
        margin = (statistics + losses).min(axis=1)
        neither = (losses + self.gains[..., 2]).min(axis=1) + penalty + ENTRY
        neither = np.maximum(neither - MISFIT * self.synchrony, 0)
        return np.where(paired, np.minimum(margin, neither), margin) / self.roughness

    def _linear_scores(self, couplings: np.ndarray) -> np.ndarray:
        return np.einsum("bpl,pl->pb", self.shapes.contrasts[:, couplings], self.excess)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=1, keepdims=True)


def _deviances(
    heights: np.ndarray, forms: np.ndarray, counts: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """The Poisson deviance of a weighted count, from the plain count with the same skew."""
    area, square, cube = ((forms**power).sum(axis=1, keepdims=True) for power in (1, 2, 3))
    weighted = (forms * counts).sum(axis=1, keepdims=True)
    beneath = np.maximum((weighted - heights * square) / area, level)
    ratio = np.maximum(1 + heights * cube / square / beneath, 0)
    return 2 * beneath * square**3 / cube**2 * np.maximum(xlogy(ratio, ratio) - ratio + 1, 0)


def _log_p(statistic: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """A weighted Bonferroni bound, bent below 1 so that weak couplings keep their order."""
    log_bound = penalty / 2 + log_ndtr(-np.sqrt(statistic))
    return log_bound - np.logaddexp(0, log_bound)
