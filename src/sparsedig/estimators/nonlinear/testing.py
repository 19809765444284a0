"""Tests and fits of parents that act through products as well as splines."""

import math
from collections.abc import Sequence

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.design.least_squares import Regressors
from sparsedig.estimators.fits import LeastSquaresFits, Products
from sparsedig.estimators.nonlinear.augmented_gram import AugmentedScorer
from sparsedig.estimators.nonlinear.interactions import Interaction, product_values
from sparsedig.estimators.robust import added
from sparsedig.estimators.scorer import without
from sparsedig.estimators.tests import Evidence, Scores, Tests


class InteractionFits(LeastSquaresFits):
    def __init__(self, engine: AugmentedScorer) -> None:
        super().__init__(engine.plain.design, engine.plain.features)
        self._engine = engine

    def held(self, target: int, parents: Parents) -> list[Interaction]:
        """The products whose factors are all at hand."""
        return [each for each in self._engine.products[target] if each.sources.issubset(parents)]

    def products(self) -> Products:
        found = enumerate(self._engine.products)
        return {target: [each.pair for each in own] for target, own in found if own}

    def blocks(self, target: int, parents: Parents, rows: np.ndarray) -> list[np.ndarray]:
        pairs = [each.pair for each in self.held(target, parents)]
        products = product_values(self.design, self._engine.factors, rows, pairs)
        return [*super().blocks(target, parents, rows), products]

    def warn(self, parents: Sequence[Parents]) -> None:
        self._engine.plain.fits.warn(parents)


class InteractionTests(Tests):
    """A family without products gets the tests of its `splines` alone."""

    def __init__(self, splines: Tests, engine: AugmentedScorer, fits: InteractionFits) -> None:
        self._splines, self._engine, self._fits, self.columns = (
            splines,
            engine,
            fits,
            splines.columns,
        )
        self.must_recur = splines.must_recur
        self.work = splines.work + engine.rows * (4 * engine.block) ** 2

    def evidence(self, target: int, parents: Parents) -> Evidence:
        evidence = self._splines.evidence(target, parents)
        if not (held := self._fits.held(target, parents)):
            return evidence
        log_p = [self._log_p(target, parents, parent, held) for parent in parents]
        columns = {name: list(values) for name, values in evidence.columns.items()}
        for place, parent in enumerate(parents):
            own = [each for each in held if parent in each.sources]
            strongest = min(own, key=lambda each: each.log_p, default=None)
            if strongest is not None and strongest.log_p < evidence.log_p[place]:
                # What the parent does depends on its partner, so it has a delay but no sign.
                terms = self._fits.design.source_terms(parent)
                lag = next(lag for node, lag in terms if (node, lag) in strongest.pair)
                columns["lag"][place], columns["sign"][place] = lag, 0
        return Evidence(log_p, columns)

    def _log_p(self, target: int, parents: Parents, parent: int, held: list[Interaction]) -> float:
        """The better of a parent's splines and its products, which pay for having been chosen."""
        fits, design, rows = self._fits, self._fits.design, self._fits.design.rows
        model = Regressors.of_blocks(len(rows), fits.blocks(target, without(parents, parent), rows))
        splines = design.term_columns(fits.features, rows, design.source_terms(parent))
        present = fits.features[rows, : self._engine.responses, target]
        log_p = added(model, present, splines).log_p
        if own := [each.pair for each in held if parent in each.sources]:
            gain = added(
                model, present, product_values(design, self._engine.factors, rows, own), splines
            )
            partners = design.nodes * max(design.lag, design.width) * design.depth
            log_p = min(log_p, gain.log_p + math.log(partners)) + math.log(2)
        return min(log_p, 0.0)

    def given_all(self, target: int, sources: Parents) -> list[float]:
        """A source's splines, or else its best product as that was tested when it was found."""
        log_p = dict(zip(sources, self._splines.given_all(target, sources), strict=True))
        for each in self._fits.held(target, sources):
            log_p.update({source: min(log_p[source], each.log_p) for source in each.sources})
        return list(log_p.values())

    def scores(self, target: int, parents: Parents) -> Scores | None:
        # A product's evidence is in neither of its factors' splines.
        return None if self._fits.held(target, parents) else self._splines.scores(target, parents)
