"""The Gaussian estimator: linear links between continuous series."""

from dataclasses import dataclass

import numpy as np

from sparsedig.errors import InputError, listed, warn
from sparsedig.estimators.estimator import Estimator
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.recording.windows import Windows


@dataclass(frozen=True)
class Gaussian(Estimator):
    """Half the log ratio of residual variances: Granger causality, in bits."""

    name = "gaussian"

    def scorer(self, windows: Windows, correction: bool, runner: Runner) -> Scorer:
        from sparsedig.estimators.covariance.engine import CovarianceScorer

        scorer = CovarianceScorer(windows, *self.features(windows), correction, runner.each)
        if dependent := [windows.recording.names[node] for node in scorer.dependent_nodes()]:
            warn(
                "These columns are copies or linear mixes of each other, so some add nothing to "
                f"the rest and the first win ties: {listed(dependent)}."
            )
        return scorer

    def features(self, windows: Windows) -> tuple[np.ndarray, int]:
        """`(rows, features, nodes)`, and how many of the features stand for a target's present."""
        recording = windows.recording
        if unordered := [node for node, labels in recording.categories.items() if len(labels) > 2]:
            raise InputError(
                f"The {self.name} estimator needs numbers, but these hold categories: "
                f"{listed(recording.names[node] for node in unordered)}."
            )
        return recording.values[:, None, :], 1
