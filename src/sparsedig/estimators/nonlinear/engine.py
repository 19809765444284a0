"""Score parent sets on the covariance engine, with products that need two of the parents.

A product is one more column of the engine's matrix, and is conditioned on once a set holds its
sources. Granting a branch every product that it could reach bounds it from above. Where the best
set under that grant has not earned it, the branch is cut in two on a source that it lacks.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.estimators.nonlinear.augmented_gram import AugmentedScorer
from sparsedig.estimators.nonlinear.interactions import (
    Interaction,
    InteractionScreen,
)
from sparsedig.estimators.nonlinear.testing import InteractionFits, InteractionTests
from sparsedig.estimators.scorer import Branch, Outcome, Scorer
from sparsedig.estimators.tests import Tests
from sparsedig.estimators.wrapping import WrappingScorer
from sparsedig.execution import Runner


def with_interactions(engine: CovarianceScorer, runner: Runner) -> Scorer:
    finder = InteractionScreen(engine)
    products = finder.find(runner)
    if not any(products):
        return engine
    return InteractionScorer(engine, AugmentedScorer(engine, finder.factors, products, runner.each))


class InteractionScorer(WrappingScorer):
    """Takes its values from the augmented Gram matrix."""

    stored_as = "ProductScorer"

    def __init__(self, plain: CovarianceScorer, engine: AugmentedScorer) -> None:
        super().__init__(plain)
        self.engine, self.design, self.features = engine, plain.design, plain.features
        self.hides_parents = True
        self._products = [[each for each in found if each.sources] for found in engine.products]

    def identity(self) -> str:
        return self._identity(self.design.identity(), self.inner)

    @cached_property
    def tests(self) -> Tests:
        return InteractionTests(self.inner.tests, self.engine, self.fits)

    @cached_property
    def fits(self) -> InteractionFits:
        return InteractionFits(self.engine)

    def _earned(self, target: int, parents: Parents) -> list[Interaction]:
        return [each for each in self._products[target] if each.sources.issubset(parents)]

    def _reachable(
        self, target: int, chosen: Parents, candidates: np.ndarray, slots: int
    ) -> list[Interaction]:
        within = self._earned(target, (*chosen, *candidates.tolist()))
        return [each for each in within if len(each.sources.difference(chosen)) <= slots]

    def prepare_bounds(self) -> None:
        self.engine.prepare_bounds()

    def raw(self, target: int, parents: Parents) -> float:
        return self.engine.granting(self._earned(target, parents)).raw(target, parents)

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        view = self.engine.granting(self._earned(target, chosen))
        values = view.extensions(target, chosen, candidates)
        for each in self._reachable(target, chosen, candidates, 1):
            for source in each.sources.difference(chosen):
                values[candidates == source] = self.information(target, (*chosen, source))
        return values

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        view = self.engine.granting(self._reachable(target, chosen, candidates, depth))
        return view.raw_bounds(target, chosen, candidates, depth)

    def best(self, branch: Branch) -> Outcome:
        if branch.slots == 1:
            return super().best(branch)
        granted = self._reachable(branch.target, branch.chosen, branch.candidates, branch.slots)
        start = self._head_start(branch, granted)
        relaxed = self.engine.granting(granted)
        found = relaxed.best(replace(branch, floor=max(branch.floor, start.value)))
        value = self.information(branch.target, found.parents) if found.parents else -math.inf
        best = replace(found, value=value) if value > start.value else start
        if best.value <= branch.floor:
            best = Outcome()
        held = {*branch.chosen, *found.parents}
        lacking = [source for each in granted for source in sorted(each.sources - held)]
        settled = not lacking or not (found.parents or found.unexplored)
        rest = found.unexplored if settled else _cut(branch, lacking[0])
        return Outcome(best.value, best.parents, found.work + start.work, rest)

    def _head_start(self, branch: Branch, products: list[Interaction]) -> Outcome:
        """A set around the first products, which adding one source at a time would never reach."""
        parents, size = set(branch.chosen), len(branch.chosen) + branch.slots
        for each in products:
            if len(parents | each.sources) <= size:
                parents |= each.sources
        if len(parents) == len(branch.chosen) or branch.leading < len(branch.candidates):
            return Outcome()
        chosen, steps = tuple(sorted(parents)), size - len(parents)
        for _ in range(steps):
            free = np.setdiff1d(branch.candidates, chosen)
            chosen = self.best_extension(branch.target, chosen, free).parents
        work = (steps + 1) * self.cost(replace(branch, slots=1))
        return Outcome(self.information(branch.target, chosen), chosen, work)


def _cut(branch: Branch, source: int) -> tuple[Branch, ...]:
    """The sets of a branch without one candidate, and those with it."""
    place = int(np.argmax(branch.candidates == source))
    rest, leads = np.delete(branch.candidates, place), place < branch.leading
    without = Branch(branch.target, branch.chosen, rest, branch.slots, branch.leading - leads)
    leading = len(rest) if leads else branch.leading
    within = Branch(branch.target, (*branch.chosen, source), rest, branch.slots - 1, leading)
    return tuple(each for each in (without, within) if each.leading and len(rest) >= each.slots)
