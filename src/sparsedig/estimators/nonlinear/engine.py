"""Score parent sets on the covariance engine, with products that need two of the parents.

A product is one more column of the engine's matrix, and is conditioned on once a set holds its
sources. Granting a branch every product that it could reach bounds it from above. Where the best
set under that grant has not earned it, the branch is cut in two on a source that it lacks.
"""

import math
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from sparsedig.estimators.covariance import sweeps
from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.estimators.nonlinear.products import (
    Pair,
    Product,
    ProductFinder,
    feature_blocks,
    product_values,
)
from sparsedig.estimators.regression import Given
from sparsedig.estimators.scorer import Branch, Evidence, Outcome, Parents, Scorer
from sparsedig.estimators.wrapping import WrappingScorer
from sparsedig.execution import Runner

PIECE_ROWS = 2048


def with_products(engine: CovarianceScorer, runner: Runner) -> Scorer:
    finder = ProductFinder(engine)
    products = finder.find(runner)
    if not any(products):
        return engine
    return ProductScorer(engine, WidenedScorer(engine, finder.factors, products, runner))


class WidenedScorer(CovarianceScorer):
    """An engine whose matrix ends in product columns. Only those that need no source count."""

    def __init__(
        self,
        plain: CovarianceScorer,
        factors: np.ndarray,
        products: list[list[Product]],
        runner: Runner,
    ) -> None:
        self.factors, self.products = factors, products
        self.present = plain.features[:, : plain.cross.shape[1]]
        pairs = sorted({each.pair for found in products for each in found})
        self._places = {pair: place for place, pair in enumerate(pairs, len(plain.matrix))}
        among, with_present, self._with_past = self._moments(plain, pairs)
        responses = self.present.shape[1]
        super().__init__(plain.windows, plain.features, responses, plain.correction, runner.each)
        self.matrix = np.block([[self.matrix, self._with_past.T], [self._with_past, among]])
        self.cross = np.ascontiguousarray(np.concatenate([self.cross, with_present.T], axis=2))
        self.live = np.r_[self.live, np.ones(len(pairs), bool)]
        self._granted = np.empty(0, np.int64)
        self._plain = plain
        self._own: dict[int, tuple[sweeps.System, np.ndarray, float]] = {}

    def _moments(self, plain: CovarianceScorer, pairs: list[Pair]) -> tuple[np.ndarray, ...]:
        """The standardised products' covariance with each other, the responses and the past."""
        rows, features, lags = plain.windows.rows, plain.features, range(plain.windows.depth + 1)
        pieces = np.array_split(rows, -(-len(rows) // PIECE_ROWS))
        means = sum(product_values(self.factors, each, pairs).sum(axis=0) for each in pieces)
        among = np.zeros((len(pairs), len(pairs)))
        lagged = np.zeros((len(lags), len(pairs), features[0].size))
        for piece in pieces:
            values = product_values(self.factors, piece, pairs) - means / len(rows)
            among += values.T @ values
            for lag in lags:
                shifted = features[piece - lag] - features[rows[0] - lag]
                lagged[lag] += values.T @ shifted.reshape(len(piece), -1)
        scale = 1 / np.sqrt(among.diagonal())
        lagged *= scale[:, None] / len(rows) ** 0.5
        with_past = np.empty((len(pairs), len(plain.matrix)))
        with_past[:, plain.columns.ravel()] = np.hstack(list(lagged[1:]))
        spread = self.present[rows].std(axis=0)
        with_present = lagged[0, :, : spread.size].reshape(-1, *spread.shape)
        return among * scale * scale[:, None], with_present / np.where(spread, spread, 1), with_past

    def _whiten(self, places: int) -> np.ndarray:
        # The products ride along as further responses, and so undergo the same change of basis.
        count, self.cross = len(self.cross), np.vstack([self.cross, self._with_past])
        live = super()._whiten(places)
        self.cross, self._with_past = self.cross[:count], self.cross[count:]
        return live

    def _target(self, target: int) -> tuple[sweeps.System, np.ndarray, float]:
        if target not in self._own:
            system, given, _ = super()._target(target)
            own = [each for each in self.products[target] if not each.sources]
            given = np.r_[given, self._columns(own)]
            base = sweeps.set_determinant(system, given, given[:0], self.block, self.stride)
            self._own[target] = system, given, math.log2(base)
        system, given, base = self._own[target]
        return system, np.concatenate([given, self._granted]), base

    def _columns(self, products: list[Product]) -> np.ndarray:
        return np.array([self._places[each.pair] for each in products], np.int64)

    def penalties(self, target: int) -> np.ndarray:
        return self._plain.penalties(target)

    def granting(self, products: list[Product]) -> Self:
        """A view of the engine in which every set has these products as well."""
        view = copy(self)
        view._granted = self._columns(products)
        return view


class ProductScorer(WrappingScorer):
    """Takes its values from the widened engine, and tests of curves alone from the plain one."""

    def __init__(self, plain: CovarianceScorer, engine: WidenedScorer) -> None:
        super().__init__(plain)
        self.engine, self.windows = engine, engine.windows
        self.evidence_work += self.rows * (4 * engine.block) ** 2
        self._products = [[each for each in found if each.sources] for found in engine.products]

    def _earned(self, target: int, parents: Parents) -> list[Product]:
        return [each for each in self._products[target] if each.sources.issubset(parents)]

    def _reachable(
        self, target: int, chosen: Parents, candidates: np.ndarray, slots: int
    ) -> list[Product]:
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
        self.prepare_bounds()
        view = self.engine.granting(self._reachable(target, chosen, candidates, depth))
        return view.raw_bounds(target, chosen, candidates, depth)

    def best(self, branch: Branch) -> Outcome:
        if branch.slots == 1:
            return super().best(branch)
        self.prepare_bounds()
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

    def _head_start(self, branch: Branch, products: list[Product]) -> Outcome:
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

    def evidence(self, target: int, parents: Parents) -> Evidence | None:
        evidence = self.inner.evidence(target, parents)
        held = [each for each in self.engine.products[target] if each.sources.issubset(parents)]
        if evidence is None or not held:
            return evidence
        log_p = [self._log_p(target, parents, parent, held) for parent in parents]
        columns = {name: list(values) for name, values in evidence.columns.items()}
        for place, parent in enumerate(parents):
            own = [each for each in held if parent in each.sources]
            strongest = min(own, key=lambda each: each.log_p, default=None)
            if strongest is not None and strongest.log_p < evidence.log_p[place]:
                # What the parent does depends on its partner, so it has a delay but no sign.
                terms = [
                    each for each in self.windows.source_terms(parent) if each in strongest.pair
                ]
                columns["lag"][place], columns["sign"][place] = terms[0][1], 0
        return Evidence(log_p, columns)

    def _log_p(self, target: int, parents: Parents, parent: int, held: list[Product]) -> float:
        """The better of a parent's curves and its products, which pay for having been chosen."""
        engine, windows, rows = self.engine, self.windows, self.windows.rows
        others = [term for each in parents if each != parent for term in windows.source_terms(each)]
        given = feature_blocks(engine.features, rows, windows.given_terms(target) + others)
        rest = [each.pair for each in held if parent not in each.sources]
        model = Given(len(rows), [*given, product_values(engine.factors, rows, rest)])
        curves = feature_blocks(engine.features, rows, windows.source_terms(parent))
        present = engine.present[rows, :, target]
        log_p = model.added(present, np.hstack(curves)).log_p
        if own := [each.pair for each in held if parent in each.sources]:
            gain = model.added(present, product_values(engine.factors, rows, own), *curves)
            partners = windows.nodes * windows.lag * windows.depth
            log_p = min(log_p, gain.log_p + math.log(partners)) + math.log(2)
        return min(log_p, 0.0)

    def evidence_given_all(self, target: int, sources: Parents) -> list[float] | None:
        if (log_p := self.inner.evidence_given_all(target, sources)) is None:
            return None
        return np.minimum(log_p, self._found_log_p(target, sources)[list(sources)]).tolist()

    def _found_log_p(self, target: int, sources: Parents) -> np.ndarray:
        """For each source, the test of its best product with any of `sources`."""
        log_p = np.zeros(len(self.widths))
        for each in self._earned(target, sources):
            np.minimum.at(log_p, list(each.sources), each.log_p)
        return log_p


def _cut(branch: Branch, source: int) -> tuple[Branch, ...]:
    """The sets of a branch without one candidate, and those with it."""
    place = int(np.argmax(branch.candidates == source))
    rest, leads = np.delete(branch.candidates, place), place < branch.leading
    without = Branch(branch.target, branch.chosen, rest, branch.slots, branch.leading - leads)
    leading = len(rest) if leads else branch.leading
    within = Branch(branch.target, (*branch.chosen, source), rest, branch.slots - 1, leading)
    return tuple(each for each in (without, within) if each.leading and len(rest) >= each.slots)
