"""The Gaussian estimator, and the two that only change what it is given."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from sparsedig.design.design import Design
from sparsedig.estimators.base import Estimator
from sparsedig.estimators.ceilings import CeilingScorer, entropy_left
from sparsedig.estimators.encoding import nodes_with_states, with_indicators
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.recording import Recording

if TYPE_CHECKING:
    from sparsedig.estimators.covariance.engine import CovarianceScorer


@dataclass(frozen=True)
class Gaussian(Estimator):
    """Half the log ratio of residual variances: Granger causality, in bits.

    Categories enter as indicators, and as targets are worth no more than their entropy.
    """

    name = "gaussian"
    is_linear = True
    takes_same_step = True

    def engine(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        from sparsedig.estimators.covariance.engine import CovarianceScorer

        features, responses = self.features(design)
        engine = CovarianceScorer(design, features, responses, correction, runner.each)
        scorer = self.extended(engine, runner)
        ceilings = {
            node: entropy_left(design, features, responses, node)
            for node in self.limited_nodes(design.recording)
        }
        return CeilingScorer(scorer, ceilings) if ceilings else scorer

    def features(self, design: Design) -> tuple[np.ndarray, int]:
        """`(rows, features, nodes)`, and how many of the features stand for a target's present."""
        features = with_indicators(design.recording, design.recording.values)
        return features, features.shape[1]

    def extended(self, engine: "CovarianceScorer", runner: Runner) -> Scorer:
        """The engine, with any terms that belong to no single source."""
        return engine

    def limited_nodes(self, recording: Recording) -> list[int]:
        """The targets that are worth no more than their entropy."""
        return list(recording.categories)


@dataclass(frozen=True)
class Mixed(Gaussian):
    """Linear links in a table of continuous, count and categorical columns.

    Every target with few states is worth no more than its entropy, so all bid in the same bits.
    """

    name = "mixed"
    takes_same_step = False

    def limited_nodes(self, recording: Recording) -> list[int]:
        return nodes_with_states(recording)


@dataclass(frozen=True)
class Copula(Gaussian):
    """The Gaussian estimator on normal scores: no rising or falling transform changes it."""

    name = "copula"

    def encoded(self, recording: Recording) -> Recording:
        scores = recording.values.astype(float)
        for node in set(range(scores.shape[1])) - set(recording.categories):
            scores[:, node] = normal_scores(scores[:, node])
        return replace(recording, values=scores)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's rank. Ties share their mean rank, and NaN stays NaN.

    >>> normal_scores(np.array([5.0, 1e9, 5.0, -3.0])).round(2).tolist()
    [0.0, 0.84, 0.0, -0.84]
    """
    known, scores = ~np.isnan(values), np.full(len(values), np.nan)
    _, states, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    scores[known] = ndtri((counts.cumsum() - (counts - 1) / 2) / (len(states) + 1))[states]
    return scores
