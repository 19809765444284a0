"""Score and test with any function of samples, for estimators that have no engine."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.errors import InputError
from sparsedig.estimators.fits import Fits, LeastSquaresFits
from sparsedig.estimators.scorer import Scorer, without
from sparsedig.estimators.surrogates import SURROGATES, shifts, surrogate_log_p
from sparsedig.estimators.tests import Evidence, Tests

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


class SampleScorer(Scorer):
    """Hands the present, the history and the sources of each set to `measure`."""

    stored_as = "SampleScorer"

    def __init__(self, measure: Measure, design: Design) -> None:
        super().__init__(np.ones(design.sources, np.int64))
        self.measure, self.design, self.rows = measure, design, len(design.rows)

    def identity(self) -> str:
        return self._identity(self.design.identity())

    @cached_property
    def tests(self) -> Tests:
        return SurrogateTests(self, SURROGATES * Tests.work)

    @cached_property
    def fits(self) -> Fits:
        return LeastSquaresFits(self.design, self.design.recording.values[:, None])

    def samples(self, target: int, parents: Parents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        design = self.design
        history = design.samples(design.given_terms(target))
        if design.nuisance is not None:
            history = np.hstack([history, design.nuisance_at(design.rows)])
        present = design.present(design.recording.values[:, target], design.rows, target)
        kept = slice(None) if design.missing is None else ~design.missing[design.rows, target]
        return present[kept], history[kept], design.samples(design.parent_terms(parents))[kept]

    def raw(self, target: int, parents: Parents) -> float:
        return finite(self.measure(*self.samples(target, parents)))

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return width * len(self.design.source_terms(0))


class SurrogateTests(Tests):
    """Compares a parent's value with those of its shifted copies."""

    def __init__(self, scorer: SampleScorer, work: float) -> None:
        self._scorer, self._shifts, self.work = scorer, shifts(scorer.design), work

    def evidence(self, target: int, parents: Parents) -> Evidence:
        log_p = []
        for parent in parents:
            present, history, others = self._scorer.samples(target, without(parents, parent))
            source = self._scorer.samples(target, (parent,))[2]
            shifted = partial(self._shifted, present, np.hstack([history, others]), source)
            log_p.append(surrogate_log_p(shifted(0), shifted, self._shifts))
        return Evidence(log_p, {})

    def _shifted(
        self, present: np.ndarray, given: np.ndarray, source: np.ndarray, shift: int
    ) -> float:
        return finite(self._scorer.measure(present, given, np.roll(source, shift, axis=0)))


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise InputError(f"The information of a parent set came out as {value}. It must be finite.")
    return float(value)
