"""Value sets of couplings on the covariance engine, with one column for each source."""

import math
from functools import cached_property

import numpy as np
from scipy.special import expit

from sparsedig.design.design import Parents
from sparsedig.estimators.covariance.moments import Backward
from sparsedig.estimators.covariance.sweep_scorer import Conditioning, SweepScorer
from sparsedig.estimators.covariance.sweeps import System
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.spikes.correlograms import correlograms
from sparsedig.estimators.spikes.couplings import fit_couplings
from sparsedig.estimators.spikes.design import SpikeDesign
from sparsedig.estimators.spikes.empirical_null import EmpiricalNull
from sparsedig.estimators.spikes.mixture import learn_mixture
from sparsedig.estimators.spikes.overlaps import overlaps
from sparsedig.estimators.spikes.shapes import shapes
from sparsedig.estimators.tests import Evidence, Tests
from sparsedig.execution import Mapper

# What other parents account for is predicted by a linear model, and is trusted to this share.
OVERLAP_ERROR = 0.2
MAX_EXPLAINED = 0.9


class SpikeScorer(SweepScorer):
    """A source's score is the signed root of its deviance, so one parent has its Poisson value.

    The best shape of a source differs between targets, so each target has its own matrix.
    """

    stored_as = "SpikeMixtureScorer"

    def __init__(self, design: SpikeDesign, correction: bool, mapper: Mapper) -> None:
        events = design.events
        super().__init__(np.ones(events.nodes, np.int64), 1, 1, events.rows)
        self.design, self.correction = design, correction
        found = correlograms(events, design.span, design.own_lag, mapper)
        forms = shapes(design.lag, design.span, design.adjusted)
        copies = [unit for _, *later in events.duplicates() for unit in later]
        sources = np.setdiff1d(np.flatnonzero(found.spikes), copies)
        mixture = learn_mixture(found, sources, forms, design.adjusted, mapper)
        couplings = fit_couplings(found, sources, mixture, mapper)
        self.couplings, self.null = (
            couplings,
            EmpiricalNull.of(couplings.log_odds, mixture.log_prior),
        )
        self.peaks = np.maximum(forms.forward.argmax(axis=1), 1)[couplings.shape]
        self.delays = _centres(forms.forward)[couplings.shape]
        self.clear = (couplings.log_odds > 0) & (couplings.height * couplings.deviance != 0)
        self.signs = np.where(couplings.deviate < 0, -1, 1)
        deviance = couplings.deviance
        if correction:
            # A synapse is worth its information as far as it is likely. A doubtful one keeps its
            # order by its Bayes factor, which is net of the search for its shape.
            tested = 2 * np.logaddexp(0, couplings.log_odds - mixture.log_prior)
            deviance = tested + expit(couplings.log_odds) * (deviance - tested)
        self.scores = (np.sign(couplings.height) * np.sqrt(deviance)).T.copy()  # a row a target
        self.overlaps = list(
            mapper(
                lambda at: overlaps(
                    at, self.scores[at], self.clear[:, at], couplings, found, mixture
                ),
                list(range(self.stride)),
                1e4 * self.stride,
            )
        )
        self._least = [each.least_eigenvalue() for each in self.overlaps]
        self.cross = np.array([[self._cross(target)] for target in range(self.stride)])
        self._given = np.array(design.covariates, np.int64)
        self._last: tuple[int, Conditioning] | None = None

    @cached_property
    def tests(self) -> Tests:
        return SpikeTests(self)

    @cached_property
    def fits(self) -> Fits:
        return SpikeFits(self)

    def _cross(self, target: int) -> np.ndarray:
        """The correlations with the target that have the couplings' information."""
        scores = self.scores[target]
        cross = np.sign(scores) * np.sqrt(-np.expm1(-(scores**2) / self.rows))
        leaders, others = self.overlaps[target].split(cross)
        return cross / math.sqrt(max((leaders + others.sum()) / MAX_EXPLAINED, 1))

    def _explained(self, target: int, sources: np.ndarray) -> float:
        cross = self.cross[target, 0, sources]
        return float(cross @ np.linalg.solve(self.overlaps[target].matrix(sources), cross))

    def with_given(self, parents: Parents) -> np.ndarray:
        return np.array([*dict.fromkeys((*parents, *self.design.covariates))], np.int64)

    def _base(self, target: int) -> float:
        return math.log2(1 - self._explained(target, self._given)) if len(self._given) else 0.0

    def conditioning(self, target: int) -> Conditioning:
        # All targets' matrices would take memory cubic in the units, and one is quickly made.
        last = self._last
        if last is None or last[0] != target:
            system = System(self.overlaps[target].matrix(), self.cross[target], np.ones((1, 1)))
            last = self._last = target, Conditioning(system, self._given, self._base(target))
        return last[1]

    def raw(self, target: int, parents: Parents) -> float:
        explained = self._explained(target, self.with_given(parents))
        return (self._base(target) - math.log1p(-explained) / math.log(2)) / 2

    def penalties(self, target: int) -> np.ndarray:
        return np.arange(self.stride + 1) * self.correction / (2 * self.rows * math.log(2))

    def backward(self, target: int) -> Backward:
        """Only the least eigenvalue bounds a branch."""
        system = self.conditioning(target).system
        unbounded = System(system.matrix, np.zeros_like(system.cross), np.zeros((1, 1)))
        return Backward(unbounded, np.zeros(self.stride, bool), self._least[target])

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        """No set tells more than it does together with the leaders, where the rest add up."""
        leaders, others = self.overlaps[target].split(self.cross[target, 0])
        explained = leaders + others[self.with_given(chosen)].sum()
        explained += np.sort(others[candidates])[::-1][:depth].cumsum()
        left = 1 - np.minimum(explained * (1 + 1e-9), (1 + MAX_EXPLAINED) / 2)
        by_eigenvalue = super().raw_bounds(target, chosen, candidates, depth)
        return np.minimum((self._base(target) - np.log2(left)) / 2, by_eigenvalue)


class SpikeTests(Tests):
    columns = ("lag", "sign", "bits_per_second", "delay_ms")
    shortlist, work = 3, 2e5

    def __init__(self, scorer: SpikeScorer) -> None:
        self._scorer = scorer

    def evidence(self, target: int, parents: Parents) -> Evidence:
        scorer = self._scorer
        sources, count = scorer.with_given(parents), len(parents)
        precision = np.linalg.inv(scorer.overlaps[target].matrix(sources))
        scores, weight = scorer.scores[target, sources], precision.diagonal()
        log_odds = self._given_others(target, sources, precision @ scores / weight, 1 / weight)
        cross = scorer.cross[target, 0, sources]
        slopes = precision @ cross
        bits = np.log1p(slopes**2 / weight / (1 - cross @ slopes)) / (2 * math.log(2))
        bits -= scorer.penalties(target)[1] * (bits > 0)
        step, sources = scorer.design.step, sources[:count]
        return Evidence(
            scorer.null.log_p(log_odds[:count]).tolist(),
            {
                "lag": scorer.peaks[sources, target].tolist(),
                "sign": scorer.signs[sources, target].tolist(),
                "bits_per_second": (bits[:count] / step).tolist(),
                "delay_ms": (1000 * step * scorer.delays[sources, target]).round(3).tolist(),
            },
        )

    def log_odds(self) -> np.ndarray:
        """`[source, target]`: the posterior log odds of a direct synapse.

        Each is given the target's clear parents, less those that stronger ones account for.
        """
        scorer = self._scorer
        result = np.empty((scorer.stride, scorer.stride))
        for target, (leaders, loadings) in enumerate(scorer.overlaps):
            scores, everyone = scorer.scores[target], np.arange(scorer.stride)
            given = scorer.with_given(tuple(leaders.tolist()))
            while True:
                precision = np.linalg.inv(scorer.overlaps[target].matrix(given))
                shared, slopes = loadings @ loadings[given].T, precision @ scores[given]
                left = scores - shared @ slopes
                variance = 1 - ((shared @ precision) * shared).sum(axis=1)
                variance[given] = 1 / precision.diagonal()
                left[given] = slopes * variance[given]
                odds = result[:, target] = self._given_others(target, everyone, left, variance)
                free = np.setdiff1d(given, scorer.design.covariates)
                if not len(free) or odds[free].min() > 0:
                    break
                given = given[given != free[odds[free].argmin()]]
        return result

    def _given_others(
        self, target: int, sources: np.ndarray, left: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """The log odds of some sources, of whose scores other parents leave only `left`."""
        couplings, scores = self._scorer.couplings, self._scorer.scores[target, sources]
        squares = couplings.deviate[sources, target] ** 2
        kept = np.maximum(left / np.where(scores, scores, np.inf), 0)
        kept = kept**2 / (variance + squares * (OVERLAP_ERROR * (1 - kept)) ** 2)
        # The shape was chosen and paid for without the others, so they can only take evidence away.
        alone = couplings.alone[sources, target] - squares * np.maximum(1 - kept, 0) / 2
        return np.minimum(couplings.log_odds[sources, target], alone)


class SpikeFits(Fits):
    def __init__(self, scorer: SpikeScorer) -> None:
        self._scorer = scorer

    def notes(self) -> list[str]:
        design, delays = self._scorer.design, self._scorer.delays[self._scorer.clear]
        note = f"Couplings were sought within {1000 * design.step * design.lag:.6g} ms."
        if len(delays):
            early, late = 1000 * design.step * np.quantile(delays, [0.1, 0.9])
            note += f" Most clear ones have a delay of {early:.3g} to {late:.3g} ms."
        return [note]


def _centres(forms: np.ndarray) -> np.ndarray:
    """The mean lag of the part of each shape that is over half its peak."""
    tops = forms * (forms > 0.5)
    return tops @ np.arange(forms.shape[1]) / tops.sum(axis=1)
