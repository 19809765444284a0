"""Give each target its own rows and weights, on one engine for each group of targets that agree."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.fits import Fits, Products
from sparsedig.estimators.scorer import Branch, Outcome, Scorer
from sparsedig.estimators.tests import Evidence, Scores, Tests
from sparsedig.estimators.wrapping import WrappingScorer, WrappingTests
from sparsedig.execution import Runner

KEPT_BYTES = 1 << 30
Bind = Callable[[Design, bool, Runner], Scorer]


class RoutingScorer(WrappingScorer):
    """Passes every question about a target to the scorer that `of_target` gives."""

    def __init__(self, inner: Scorer, design: Design) -> None:
        super().__init__(inner)
        self.design = design
        self._penalties: dict[int, np.ndarray] = {}

    @cached_property
    def tests(self) -> Tests:
        return TargetTests(self)

    @cached_property
    def fits(self) -> Fits:
        return TargetFits(self)

    def of_inner(self, parents: Sequence[Parents]) -> Sequence[Parents]:
        """A graph without the families that `inner`'s warnings would not be about."""
        return parents

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        return self.of_target(target).degrees(target, width)

    def penalties(self, target: int) -> np.ndarray:
        if target not in self._penalties:
            self._penalties[target] = self.of_target(target).penalties(target)
        return self._penalties[target]

    def information(self, target: int, parents: Parents) -> float:
        return self.of_target(target).information(target, parents) if parents else 0.0

    def raw(self, target: int, parents: Parents) -> float:
        # A source may be constant in one target's rows, and so narrower there than `widths` says.
        return self.information(target, parents) + float(self.penalty(target, self.width(parents)))

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        return self.of_target(target).extensions(target, chosen, candidates)

    def pairs(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        return self.of_target(target).pairs(target, chosen, candidates)

    def upper_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        return self.of_target(target).upper_bounds(target, chosen, candidates, depth)

    def trusted_parents(self, target: int, best: Parents) -> float:
        return self.of_target(target).trusted_parents(target, best)

    def best(self, branch: Branch) -> Outcome:
        return self.of_target(branch.target).best(branch)

    def sweep_cost(self, target: int, chosen: Parents, candidates: np.ndarray) -> float:
        return self.of_target(target).sweep_cost(target, chosen, candidates)

    def sweep(self, target: int, chosen: Parents, candidates: np.ndarray) -> list[Outcome]:
        return self.of_target(target).sweep(target, chosen, candidates)


class TargetScorer(RoutingScorer):
    """Values are in bits for each of the target's own rows, of which `rows_of` has the number.

    Engines are built when first asked for. They are kept while they fit in `KEPT_BYTES`, and the
    rest are built again as needed. `inner` is the one with the most rows.
    """

    stored_as = "TargetScorer"

    def __init__(self, bind: Bind, design: Design, correction: bool, runner: Runner) -> None:
        self.correction = correction
        self._bind, self._threads = bind, runner.workers
        self._rows = {group: len(design.for_target(group[0]).rows) for group in {*design.groups}}
        fullest = max(sorted(self._rows), key=self._rows.__getitem__)
        super().__init__(bind(design.for_target(fullest[0]), correction, runner), design)
        self.rows, self._kept = len(design.rows), {fullest: self.inner}
        self._start()

    def _start(self) -> None:
        self._locks = {group: threading.Lock() for group in self._rows}
        self._recent: deque[tuple[tuple[int, ...], Scorer]] = deque(maxlen=self._threads + 1)

    def __getstate__(self) -> dict[str, object]:
        # A worker builds the engines that it needs faster than they would travel.
        return vars(self) | {"_kept": {}, "_locks": None, "_recent": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._start()

    def of_target(self, target: int) -> Scorer:
        group = self.design.groups[target]
        with self._locks[group]:
            if engine := self._kept.get(group) or dict(self._recent.copy()).get(group):
                return engine
            # The caller's threads are busy with other targets.
            engine = self._bind(self.design.for_target(target), self.correction, Runner(workers=1))
            if (len(self._kept) + 1) * engine.bytes_held <= KEPT_BYTES:
                self._kept[group] = engine
            else:
                self._recent.append((group, engine))
            return engine

    def rows_of(self, target: int) -> int:
        return self._rows[self.design.groups[target]]

    def identity(self) -> str:
        return self._identity(self.design.identity(), self.inner)


class TargetTests(WrappingTests):
    def __init__(self, scorer: RoutingScorer) -> None:
        super().__init__(scorer.inner.tests)
        self._scorer = scorer

    def evidence(self, target: int, parents: Parents) -> Evidence:
        return self._scorer.of_target(target).tests.evidence(target, parents)

    def given_all(self, target: int, sources: Parents) -> list[float]:
        return self._scorer.of_target(target).tests.given_all(target, sources)

    def search_costs(self, target: int, parents: Parents) -> np.ndarray:
        return np.array([self._scorer.design.delays.search_cost(each, target) for each in parents])

    def scores(self, target: int, parents: Parents) -> Scores | None:
        return self._scorer.of_target(target).tests.scores(target, parents)


class TargetFits(Fits):
    def __init__(self, scorer: RoutingScorer) -> None:
        self._scorer, self.design = scorer, scorer.design
        self.has_residuals = scorer.inner.fits.has_residuals

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        """At places among all targets' rows, with 0 in those that this one leaves out."""
        fits, rows = self._scorer.of_target(target).fits, self.design.rows[places]
        kept, left = np.isin(rows, fits.design.rows), np.zeros(len(rows))
        if kept.any():
            left[kept] = fits.residuals(target, parents, fits.design.rows.searchsorted(rows[kept]))
        return left

    def products(self) -> Products:
        targets = range(self.design.nodes)
        return {n: self._scorer.of_target(n).fits.products().get(n, ()) for n in targets}

    def notes(self) -> list[str]:
        return self._scorer.inner.fits.notes()

    def warn(self, parents: Sequence[Parents]) -> None:
        self._scorer.inner.fits.warn(self._scorer.of_inner(parents))
