"""Score a group of targets on an engine that holds only them and the allowed sources.

With a list of regulators among thousands of genes, the Gram matrix of all genes would be vast, and
too near singular to bound anything.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.scorer import Branch, Outcome, Scorer
from sparsedig.estimators.tests import Evidence, Scores, Tests
from sparsedig.estimators.wrapping import WrappingScorer, WrappingTests


class NarrowedScorer(WrappingScorer):
    """Keeps the numbering of all nodes, and turns it into the engine's and back."""

    stored_as = "NarrowedScorer"

    def __init__(self, bind: Callable[[Design], Scorer], design: Design) -> None:
        nodes = np.unique([*design.parents_from, *design.covariates, *design.targets])
        super().__init__(bind(design.of_nodes(nodes)))
        lags = design.lag if design.separate_lags else 1
        self.design, self.nodes = design, nodes
        self._outer = (design.nodes * np.arange(lags)[:, None] + nodes).ravel()
        self.widths = np.ones(design.nodes * lags, np.int64)
        self.widths[self._outer] = self.inner.widths
        self._places = {source: place for place, source in enumerate(self._outer.tolist())}

    def _inner(self, sources: np.ndarray) -> np.ndarray:
        places = self._outer.searchsorted(sources)
        if (self._outer.take(places, mode="clip") != sources).any():
            raise KeyError("Some of these are not among the sources.")
        return places

    def family(self, target: int, parents: Parents) -> tuple[int, Parents]:
        """In the engine's numbering."""
        return self._places[target], tuple(self._places[each] for each in parents)

    @property
    def bytes_held(self) -> float:
        return self.inner.bytes_held + 8 * len(self.nodes) * len(self.design.history)

    def identity(self) -> str:
        return self._identity(self.design.identity(), self.inner)

    @cached_property
    def tests(self) -> Tests:
        return NarrowedTests(self)

    @cached_property
    def fits(self) -> Fits:
        return NarrowedFits(self)

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return self.inner.degrees(self._places[target], width)

    def penalties(self, target: int) -> np.ndarray:
        return self.inner.penalties(self._places[target])

    def raw(self, target: int, parents: Parents) -> float:
        return self.inner.raw(*self.family(target, parents))

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        return self.inner.extensions(*self.family(target, chosen), self._inner(candidates))

    def upper_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        return self.inner.upper_bounds(*self.family(target, chosen), self._inner(candidates), depth)

    def trusted_parents(self, target: int, best: Parents) -> float:
        return self.inner.trusted_parents(*self.family(target, best))

    def best(self, branch: Branch) -> Outcome:
        found = self.inner.best(_renumbered(branch, self._inner))
        return replace(
            found,
            parents=tuple(map(self._outer.item, found.parents)),
            unexplored=tuple(_renumbered(each, self._outer.take) for each in found.unexplored),
        )


def _renumbered(branch: Branch, numbers: Callable[[np.ndarray], np.ndarray]) -> Branch:
    target, *chosen = numbers(np.array([branch.target, *branch.chosen])).tolist()
    return replace(
        branch, target=target, chosen=tuple(chosen), candidates=numbers(branch.candidates)
    )


class NarrowedTests(WrappingTests):
    def __init__(self, scorer: NarrowedScorer) -> None:
        super().__init__(scorer.inner.tests)
        self._family = scorer.family

    def evidence(self, target: int, parents: Parents) -> Evidence:
        return self._inner.evidence(*self._family(target, parents))

    def given_all(self, target: int, sources: Parents) -> list[float]:
        return self._inner.given_all(*self._family(target, sources))

    def scores(self, target: int, parents: Parents) -> Scores | None:
        return self._inner.scores(*self._family(target, parents))


class NarrowedFits(Fits):
    has_residuals = True

    def __init__(self, scorer: NarrowedScorer) -> None:
        self._scorer, self._inner, self.design = scorer, scorer.inner.fits, scorer.design

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        return self._inner.residuals(*self._scorer.family(target, parents), places)

    def warn(self, parents: Sequence[Parents]) -> None:
        scorer = self._scorer
        self._inner.warn([scorer.family(node, parents[node])[1] for node in scorer.nodes.tolist()])
