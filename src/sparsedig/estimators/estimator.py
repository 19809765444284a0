"""The estimator interface."""

import math

import numpy as np

from sparsedig.errors import InputError
from sparsedig.estimators.scorer import Parents, Scorer
from sparsedig.execution import Runner
from sparsedig.recording.windows import Windows


class Estimator:
    """Subclass this and write `information` to use a measure of your own."""

    name = "custom"

    def information(self, present: np.ndarray, history: np.ndarray, sources: np.ndarray) -> float:
        """I(sources; present | history) in bits, with one sample in each row.

        Args:
            present: `(rows,)`, the target now.
            history: `(rows, columns)`, the target's own past and the covariates'.
            sources: `(rows, parents × lag)`, the parents' past.
        """
        raise NotImplementedError

    def scorer(self, windows: Windows, correction: bool, runner: Runner) -> Scorer:
        """Bind to data. Estimators that have an engine replace this."""
        return SampleScorer(self, windows)

    def settings(self) -> dict[str, object]:
        """What to record of the estimator in a result."""
        return {"estimator": self.name}


class SampleScorer(Scorer):
    """Hands the samples of each set to an estimator's `information`."""

    def __init__(self, estimator: Estimator, windows: Windows) -> None:
        super().__init__(np.ones(windows.sources, np.int64))
        self.estimator, self.windows = estimator, windows

    def raw(self, target: int, parents: Parents) -> float:
        windows = self.windows
        value = self.estimator.information(
            windows.samples([(target, 0)])[:, 0],
            windows.samples(windows.given_terms(target)),
            windows.samples([term for parent in parents for term in windows.source_terms(parent)]),
        )
        return finite(value)


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise InputError(f"The information of a parent set came out as {value}. It must be finite.")
    return float(value)
