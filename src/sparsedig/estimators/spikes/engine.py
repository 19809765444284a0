"""Value sets of couplings on the covariance engine, with one column for each source."""

import math
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtri_exp

from sparsedig.design.design import Parents
from sparsedig.estimators.covariance.moments import Backward
from sparsedig.estimators.covariance.sweep_scorer import Conditioning, SweepScorer
from sparsedig.estimators.covariance.sweeps import System
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.spikes.correlograms import correlograms
from sparsedig.estimators.spikes.couplings import fit_couplings
from sparsedig.estimators.spikes.design import SpikeDesign
from sparsedig.estimators.spikes.overlaps import overlaps
from sparsedig.estimators.spikes.shapes import shapes
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.estimators.tests import Evidence, Tests
from sparsedig.execution import Mapper

# Above this p-value a coupling is valued by its evidence, which is net of the search for its shape.
LOG_BEYOND_DOUBT = math.log(1e-10)
# What other parents account for is predicted by a linear model, and is trusted to this share.
OVERLAP_ERROR = 0.2
MAX_EXPLAINED = 0.9


class SpikeScorer(SweepScorer):
    """A source's score is the signed root of its deviance, so one parent has its Poisson value.

    The best shape of a source differs between targets, so each target has its own matrix.
    """

    stored_as = "SpikeScorer"

    def __init__(self, design: SpikeDesign, correction: bool, mapper: Mapper) -> None:
        events = design.events
        super().__init__(np.ones(events.nodes, np.int64), 1, 1, events.rows)
        self.design, self.correction = design, correction
        found = correlograms(events, design.span, design.own_lag, mapper)
        forms = shapes(design.lag, design.span, design.adjusted)
        couplings = fit_couplings(found, forms, mapper)
        copies = [unit for _, *later in events.duplicates() for unit in later]
        couplings.height[copies] = couplings.log_p[copies] = 0.0
        self.peaks = forms.forward.argmax(axis=1)[couplings.shape] + 1
        self.delays = _centres(forms.forward)[couplings.shape]
        self.clear, self.signs = couplings.clear(), np.where(couplings.height < 0, -1, 1)
        tested = ndtri_exp(couplings.log_p - math.log(2)) ** 2
        deviance = couplings.deviance
        if correction:
            sure = expit((LOG_BEYOND_DOUBT - couplings.log_p) / 3)
            deviance = tested + sure * np.maximum(deviance - tested, 0)
        # Each has a row for each target. A normal deviate has the p-value of `tested`.
        self.scores = (np.sign(couplings.height) * np.sqrt(deviance)).T.copy()
        self.certainty = np.sqrt(tested / np.where(deviance > 0, deviance, 1)).T
        self.overlaps = list(
            mapper(
                lambda at: overlaps(
                    at, self.scores[at], self.clear[:, at], couplings, found, forms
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
        left, certainty = precision @ scores / weight, scorer.certainty[target, sources]
        variance = 1 / weight + (OVERLAP_ERROR * certainty * (scores - left)) ** 2
        # The shape was chosen and paid for without the others, so they can only take evidence away.
        statistics = certainty**2 * np.minimum(left**2 / variance, scores**2) * (left * scores > 0)
        cross = scorer.cross[target, 0, sources]
        slopes = precision @ cross
        bits = np.log1p(slopes**2 / weight / (1 - cross @ slopes)) / (2 * math.log(2))
        bits -= scorer.penalties(target)[1] * (bits > 0)
        step, sources = scorer.design.step, sources[:count]
        return Evidence(
            [chi_square_log_p(statistic, 1) for statistic in statistics[:count].tolist()],
            {
                "lag": scorer.peaks[sources, target].tolist(),
                "sign": scorer.signs[sources, target].tolist(),
                "bits_per_second": (bits[:count] / step).tolist(),
                "delay_ms": (1000 * step * scorer.delays[sources, target]).round(3).tolist(),
            },
        )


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
    return tops @ np.arange(1, forms.shape[1] + 1) / tops.sum(axis=1)
