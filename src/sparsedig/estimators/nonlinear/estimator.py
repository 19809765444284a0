"""The settings of the nonlinear estimator, and how it binds to data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparsedig.design.design import Design
from sparsedig.estimators.base import check_whole
from sparsedig.estimators.gaussian import Mixed
from sparsedig.estimators.nonlinear.splines import affordable_knots, spline_basis, standard_scores
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner

if TYPE_CHECKING:
    from sparsedig.estimators.covariance.engine import CovarianceScorer

MAX_KNOTS = 16


@dataclass(frozen=True)
class Nonlinear(Mixed):
    """Gaussian information about a target's mean, as a sum of curves and products.

    Args:
        knots: Each lag of a source enters as a quadratic spline with this many knots. By default
            three, or fewer where rows are few or nodes are many.
        products: Look for products of two samples, and count each where both are at hand.
    """

    name = "nonlinear"
    is_linear = False
    knots: int | None = None
    products: bool = True

    def __post_init__(self) -> None:
        if self.knots is not None:
            check_whole("knots", self.knots, 0, MAX_KNOTS)

    def features(self, design: Design) -> tuple[np.ndarray, int]:
        linear, responses = super().features(design)
        knots = affordable_knots(design) if self.knots is None else self.knots
        features = np.zeros((len(linear), responses + knots + 1, design.nodes))
        features[:, :responses] = linear
        for node in set(range(design.nodes)) - set(design.recording.categories):
            features[:, responses:, node] = spline_basis(
                standard_scores(linear[:, :, node])[:, 0], knots
            )
        return features, responses

    def extended(self, engine: "CovarianceScorer", runner: Runner) -> Scorer:
        from sparsedig.estimators.nonlinear.engine import with_interactions

        return with_interactions(engine, runner) if self.products else engine

    def settings(self) -> dict[str, object]:
        knots = {} if self.knots is None else {"knots": int(self.knots)}
        return super().settings() | knots | ({} if self.products else {"products": False})
