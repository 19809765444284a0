"""Value and search parent sets, for any scorer that can give each target's covariances."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.covariance import branching, sweeps
from sparsedig.estimators.covariance.moments import Backward
from sparsedig.estimators.covariance.sweeps import UNEXPLAINED, System
from sparsedig.estimators.scorer import Branch, Outcome, Scorer


class Conditioning(NamedTuple):
    """A target's system, its given columns, and the log of its determinant given those."""

    system: System
    given: np.ndarray
    base: float


class SweepScorer(Scorer):
    """Each source has `block` columns, which lie the number of sources apart."""

    prunes = True
    hides_parents = False

    def __init__(self, widths: np.ndarray, block: int, responses: int, rows: int) -> None:
        super().__init__(widths)
        self.block, self.stride, self.responses, self.rows = block, len(widths), responses, rows

    @abstractmethod
    def conditioning(self, target: int) -> Conditioning:
        """What every set of a target starts from."""

    @abstractmethod
    def backward(self, target: int) -> Backward:
        """What a target's bounds are made of."""

    def conditioned(self, system: System, given: np.ndarray) -> Conditioning:
        left = sweeps.set_determinant(system, given, given[:0], self.block, self.stride)
        return Conditioning(system, given, math.log2(left))

    def problem(self, target: int) -> branching.Problem:
        system, given, _ = self.conditioning(target)
        backward, removable, least = self.backward(target)
        removable[given] = False
        inflation = np.exp2(2 * self.penalties(target))
        return branching.Problem(
            system, backward, given, removable, self.block, self.widths, inflation, least
        )

    def raw(self, target: int, parents: Parents) -> float:
        system, given, base = self.conditioning(target)
        sources = np.array(parents, np.int64)
        left = sweeps.set_determinant(system, given, sources, self.block, self.stride)
        return (base - math.log2(left)) / 2

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        system, given, base = self.conditioning(target)
        parents = np.array(chosen, np.int64)
        left = sweeps.candidate_determinants(
            system, given, parents, candidates, self.block, self.stride
        )
        penalties = self.penalty(target, self.width(chosen) + self.widths[candidates])
        return (base - np.log2(left)) / 2 - penalties

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        problem, nothing = self.problem(target), np.empty(0, np.int64)
        full = sweeps.set_determinant(problem.backward, nothing, nothing, self.block, self.stride)
        left = np.full(depth, full)
        if problem.least_eigenvalue:
            start, strengths = branching.root_strengths(problem, np.array(chosen, np.int64))
            explained = np.sort(strengths[candidates])[::-1][:depth].cumsum() * (1 + 1e-9)
            left = np.maximum(left, start * (1 - explained / problem.least_eigenvalue))
        return (self.conditioning(target).base - np.log2(left)) / 2

    def cost(self, branch: Branch) -> float:
        size = self.block + self.responses
        swept = self.block * (len(branch.chosen) + branch.slots)
        each = 100 + self.stride * (2 + 0.15 * self.block**2 * (swept + 4 * size))
        return 2e4 + branch.prefixes(1) * each

    def best(self, branch: Branch) -> Outcome:
        if branch.slots == 1:
            return super().best(branch)
        problem, base = self.problem(branch.target), self.conditioning(branch.target).base
        chosen = np.array(branch.chosen, np.int64)
        loss, picks, work, frontier, level = branching.best_set(
            problem,
            chosen,
            branch.candidates,
            self._excluded(problem, chosen, branch.candidates),
            branch.slots,
            branch.leading,
            2.0 ** min(base - 2 * branch.floor, 1000),
            float(branch.allowance),
        )
        outcome = Outcome(work=work + 3e4, unexplored=_unexplored(branch, frontier, level))
        if picks[0] < 0:
            return outcome
        parents = tuple(sorted((*branch.chosen, *picks.tolist())))
        return replace(outcome, value=(base - math.log2(loss)) / 2, parents=parents)

    def _excluded(
        self, problem: branching.Problem, chosen: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """The sources outside a branch whose loss lowers its bound the most."""
        outside = np.ones(self.stride, bool)
        outside[chosen] = outside[candidates] = False
        sources = np.flatnonzero(outside)
        if len(sources) * self.block <= branching.MAX_EXCLUDED // 2:
            return sources
        columns = sources + self.stride * np.arange(self.block)[:, None]
        precision = problem.backward.matrix[columns, columns] + UNEXPLAINED
        worth = (problem.backward.cross[:, columns] ** 2 / precision).sum(axis=(0, 1))
        return sources[np.argsort(-worth)[: branching.MAX_EXCLUDED // (2 * self.block) + 1]]


def _unexplored(branch: Branch, frontier: branching.Frontier, deepest: int) -> tuple[Branch, ...]:
    """What is left of a branch whose allowance ran out, as one branch for each open level."""
    rest, chosen = [], branch.chosen
    for level in range(deepest + 1):
        position = frontier.position.item(level)
        candidates, slots = frontier.order[level, position:].copy(), branch.slots - level
        leading = len(candidates) if level else branch.leading - position
        if len(candidates) >= slots and leading > 0:
            rest.append(Branch(branch.target, chosen, candidates, slots, leading))
        chosen = (*chosen, frontier.order.item(level, position - 1))
    return tuple(rest)
