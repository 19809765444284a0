"""Give each target its own version of each source, on one engine that holds all the versions.

The engine numbers a node at its own delays as a further source. Everything outside still speaks
of nodes, so a source counts as one edge and appears in a parent set once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.fits import Fits, Products
from sparsedig.estimators.scorer import TIE, Branch, Outcome, Scorer
from sparsedig.estimators.tests import Evidence, Scores, Tests
from sparsedig.estimators.wrapping import WrappingScorer, WrappingTests


class DelayScorer(WrappingScorer):
    """`widths` are those of the shared window. `raw` makes up for any difference in penalty."""

    stored_as = "DelayScorer"

    def __init__(self, inner: Scorer, design: Design) -> None:
        super().__init__(inner)
        self.design, self.widths = design, inner.widths[: design.nodes]

    def identity(self) -> str:
        return self._identity(self.design.identity(), self.inner)

    @cached_property
    def tests(self) -> Tests:
        return DelayTests(self.inner.tests, self.design)

    @cached_property
    def fits(self) -> Fits:
        return DelayFits(self.inner.fits, self.design)

    def information(self, target: int, parents: Parents) -> float:
        return self.inner.information(target, self.design.sources_of(target, parents))

    def raw(self, target: int, parents: Parents) -> float:
        return self.information(target, parents) + float(self.penalty(target, self.width(parents)))

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        return self.inner.extensions(target, *self._sources(target, chosen, candidates))

    def removals(self, target: int, parents: Parents, dropped: Parents) -> np.ndarray:
        sources = (self.design.sources_of(target, each) for each in (parents, dropped))
        return self.inner.removals(target, *sources)

    def pairs(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        given, sources = self._sources(target, chosen, candidates)
        places = np.argsort(np.argsort(sources))
        return self.inner.pairs(target, given, np.sort(sources))[np.ix_(places, places)]

    def upper_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        return self.inner.upper_bounds(target, *self._sources(target, chosen, candidates), depth)

    def trusted_parents(self, target: int, best: Parents) -> float:
        return self.inner.trusted_parents(target, self.design.sources_of(target, best))

    def cost(self, branch: Branch) -> float:
        return self.inner.cost(branch)

    def best(self, branch: Branch) -> Outcome:
        return self.best_by(self.inner.best, branch)

    def best_by(self, solve: Callable[[Branch], Outcome], branch: Branch) -> Outcome:
        """The best set of a branch, where `solve` finds that of one of the engine's."""
        if branch.slots == 1:
            return super().best(branch)
        chosen, sources = self._sources(branch.target, branch.chosen, branch.candidates)
        branch = replace(branch, chosen=chosen, candidates=sources)
        if self.prunes:
            return self._of_nodes(solve(branch))
        best = Outcome()
        for found in map(self._of_nodes, map(solve, _ascending(branch, self.design.nodes))):
            gain = found.value - best.value
            if gain > TIE or (gain >= -TIE and found.parents < best.parents):
                best = found
        return best

    def sweep_cost(self, target: int, chosen: Parents, candidates: np.ndarray) -> float:
        return self.inner.sweep_cost(target, *self._sources(target, chosen, candidates))

    def sweep(self, target: int, chosen: Parents, candidates: np.ndarray) -> list[Outcome]:
        found = self.inner.sweep(target, *self._sources(target, chosen, candidates))
        return list(map(self._of_nodes, found))

    def _sources(
        self, target: int, chosen: Parents, candidates: np.ndarray
    ) -> tuple[Parents, np.ndarray]:
        design = self.design
        return design.sources_of(target, chosen), design.source_numbers[target, candidates]

    def _of_nodes(self, outcome: Outcome) -> Outcome:
        nodes = self.design.source_nodes
        unexplored = tuple(
            replace(
                each,
                chosen=tuple(nodes[list(each.chosen)].tolist()),
                candidates=nodes[each.candidates],
            )
            for each in outcome.unexplored
        )
        parents = tuple(sorted(nodes[list(outcome.parents)].tolist()))
        return replace(outcome, parents=parents, unexplored=unexplored)


def _ascending(branch: Branch, nodes: int) -> list[Branch]:
    """The same sets as branches whose candidates ascend, which an enumeration counts on."""
    ordered, leaders = np.sort(branch.candidates), branch.candidates[: branch.leading]
    if branch.leading > len(ordered) - branch.slots:  # every set has a leader
        return [replace(branch, candidates=ordered, leading=len(ordered))]
    shared = int(np.count_nonzero(leaders < nodes))
    parts, rest = [replace(branch, candidates=ordered, leading=shared)], ordered[shared:]
    for source in leaders[leaders >= nodes].tolist():
        rest = rest[rest != source]
        chosen = (*branch.chosen, source)
        parts.append(Branch(branch.target, chosen, rest, branch.slots - 1, len(rest)))
    return [each for each in parts if each.leading and len(each.candidates) >= each.slots]


class DelayTests(WrappingTests):
    """Every p-value pays for the choice of its window."""

    def __init__(self, inner: Tests, design: Design) -> None:
        super().__init__(inner)
        self._design = design

    def search_costs(self, target: int, parents: Parents) -> np.ndarray:
        return np.array([self._design.delays.search_cost(each, target) for each in parents])

    def evidence(self, target: int, parents: Parents) -> Evidence:
        found = self._inner.evidence(target, self._design.sources_of(target, parents))
        return found._replace(log_p=self._paid(target, parents, found.log_p).tolist())

    def given_all(self, target: int, sources: Parents) -> list[float]:
        log_p = self._inner.given_all(target, self._design.sources_of(target, sources))
        return self._paid(target, sources, log_p).tolist()

    def scores(self, target: int, parents: Parents) -> Scores | None:
        found = self._inner.scores(target, self._design.sources_of(target, parents))
        return found and found._replace(log_p=self._paid(target, parents, found.log_p))

    def _paid(self, target: int, parents: Parents, log_p: list[float] | np.ndarray) -> np.ndarray:
        return np.minimum(log_p + self.search_costs(target, parents), 0.0)


class DelayFits(Fits):
    def __init__(self, inner: Fits, design: Design) -> None:
        self._inner, self._design, self.has_residuals = inner, design, inner.has_residuals
        if inner.has_residuals:
            self.design = inner.design

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        return self._inner.residuals(target, self._design.sources_of(target, parents), places)

    def products(self) -> Products:
        return self._inner.products()

    def notes(self) -> list[str]:
        return self._inner.notes()

    def warn(self, parents: Sequence[Parents]) -> None:
        self._inner.warn([self._design.sources_of(*family) for family in enumerate(parents)])
