"""The estimator interface."""

import math
from functools import partial

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError
from sparsedig.estimators.scorer import Evidence, Parents, Scorer, without
from sparsedig.estimators.surrogates import shifts, surrogate_log_p
from sparsedig.execution import Runner
from sparsedig.options import is_whole


class Estimator:
    """Subclass this and write `information` to use a measure of your own."""

    name = "custom"
    # Whether values are states, from which a trend or a level cannot be subtracted.
    takes_states = False

    @property
    def reach(self) -> int:
        """How many rows before a window's oldest sample the estimator also reads."""
        return 0

    def information(self, present: np.ndarray, history: np.ndarray, sources: np.ndarray) -> float:
        """I(sources; present | history) in bits, with one sample in each row.

        Args:
            present: `(rows,)`, the target now.
            history: `(rows, columns)`, the target's own past and the covariates'.
            sources: `(rows, parents × lag)`, the parents' past.
        """
        raise NotImplementedError

    def scorer(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        """Bind to data. Estimators that have an engine replace this."""
        return SampleScorer(self, design)

    def pilot(self) -> "Estimator":
        """The estimator that chooses the lags. A slow one names a faster one."""
        return self

    def settings(self) -> dict[str, object]:
        """What to record of the estimator in a result."""
        return {"estimator": self.name}


class SampleScorer(Scorer):
    """Hands the samples of each set to an estimator's `information`."""

    stored_as = "SampleScorer"

    def __init__(self, estimator: Estimator, design: Design) -> None:
        super().__init__(np.ones(design.sources, np.int64))
        self.estimator, self.design = estimator, design
        self.rows, self._shifts = len(design.rows), shifts(design)

    def identity(self) -> str:
        return self._identity(self.design.identity())

    def measure(self, present: np.ndarray, history: np.ndarray, sources: np.ndarray) -> float:
        return finite(self.estimator.information(present, history, sources))

    def samples(self, target: int, parents: Parents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        design = self.design
        return (
            design.samples([(target, 0)])[:, 0],
            design.samples(design.given_terms(target)),
            design.samples([term for parent in parents for term in design.source_terms(parent)]),
        )

    def raw(self, target: int, parents: Parents) -> float:
        return self.measure(*self.samples(target, parents))

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return width * len(self.design.source_terms(0))

    def evidence(self, target: int, parents: Parents) -> Evidence:
        log_p = []
        for parent in parents:
            present, history, others = self.samples(target, without(parents, parent))
            given = np.hstack([history, others])
            source = self.design.samples(self.design.source_terms(parent))
            shifted = partial(self._shifted, present, given, source)
            log_p.append(surrogate_log_p(shifted(0), shifted, self._shifts))
        return Evidence(log_p, {})

    def _shifted(
        self, present: np.ndarray, given: np.ndarray, source: np.ndarray, shift: int
    ) -> float:
        return self.measure(present, given, np.roll(source, shift, axis=0))


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if not is_whole(value, least) or is_whole(value, most + 1):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise InputError(f"The information of a parent set came out as {value}. It must be finite.")
    return float(value)
