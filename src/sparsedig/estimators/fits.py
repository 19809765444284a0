"""How an estimator fits a target to given parents."""

from collections.abc import Mapping, Sequence

import numpy as np

from sparsedig.design.design import Design, Parents, Term
from sparsedig.design.least_squares import Regressors

Products = Mapping[int, Sequence[tuple[Term, Term]]]


class Fits:
    """Residuals where the estimator has rows to fit, and what to say of its fits."""

    has_residuals = False
    design: Design  # only with residuals

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        """What the model leaves of the target's present, at some places among the design's rows."""
        raise NotImplementedError

    def products(self) -> Products:
        """For each target, the pairs of terms whose product counts once both are at hand."""
        return {}

    def notes(self) -> list[str]:
        """What the estimator learnt of the data, a line each."""
        return []

    def warn(self, parents: Sequence[Parents]) -> None:
        """Say what to know about the values of a graph, which has these parents for each node."""


class LeastSquaresFits(Fits):
    """Regressions on `features`, which are `(rows of the recording, features, nodes)`."""

    has_residuals = True

    def __init__(self, design: Design, features: np.ndarray) -> None:
        self.design, self.features = design, features

    def blocks(self, target: int, parents: Parents, rows: np.ndarray) -> list[np.ndarray]:
        """The regressors of a family at some rows of the recording."""
        design = self.design
        terms = design.given_terms(target) + design.parent_terms(parents)
        return [design.nuisance_at(rows), design.term_columns(self.features, rows, terms)]

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        rows = self.design.rows[places]
        model = Regressors.of_blocks(len(rows), self.blocks(target, parents, rows))
        left = model.residuals(self.design.present(self.features[:, :1, target], rows, target))[
            :, 0
        ]
        return left * self.design.root_weights[places]
