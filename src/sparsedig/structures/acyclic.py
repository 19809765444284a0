"""The best parent set for each target, such that the same-step edges form no cycle.

This is an integer program with cluster cuts (Jaakkola, Sontag, Globerson and Meila, 2010), solved
by branch and cut. Every bound is a Lagrangian one, and so holds whatever the rounding in the duals.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsedig.design.structural import PRESENT
from sparsedig.execution import Deadline
from sparsedig.search.families import Families
from sparsedig.structures.cluster_cuts import grown_cuts, peeled
from sparsedig.structures.simplex import FEASIBLE, Basis, dual_simplex

TOLERANCE = 1e-5  # nats, over all rows
ROUND_WORK, PAIR_WORK = 3e5, 300  # of one linear program, beside its pivots
PIVOTS_PER_ROW = 50


class Solution(NamedTuple):
    """The place of each target's set, their total worth, and a bound on any other choice."""

    chosen: np.ndarray
    worth: float
    bound: float


class Relaxation(NamedTuple):
    """The optimum of the linear program: the `shares` of the sets that are `used`, and a `bound`.

    Attributes:
        tolls: What each row of the basis takes off the sets that it holds.
        shortfalls: What each set is then worth less than its target's best.
    """

    basis: Basis
    used: np.ndarray
    shares: np.ndarray
    bound: float
    tolls: np.ndarray
    shortfalls: np.ndarray


def ranks_of(graph: np.ndarray) -> np.ndarray:
    """Each node's rank in an order that the same-step edges of `graph[source, target]` follow.

    >>> ranks_of(PRESENT * np.array([[0, 0, 0], [0, 0, 1], [1, 0, 0]])).tolist()
    [2, 0, 1]
    """
    presents = np.ascontiguousarray(graph.T >= PRESENT)
    return peeled(presents, np.arange(len(graph)), np.ones(len(graph)))[0]


class AcyclicProgram:
    """Chooses among some families, and keeps its cuts and its basis from one solve to the next.

    Every target needs a set that has no same-step parent and is within any limit.

    Attributes:
        allowance: The work that is left, in rough nanoseconds.
        cuts: All that were given or found. See `cluster_cuts`.
        root: The last relaxation in which no set was barred.
    """

    def __init__(
        self,
        families: Families,
        worths: np.ndarray,
        deadline: Deadline,
        allowance: float,
        cuts: np.ndarray | None = None,
    ) -> None:
        self.families, self.deadline, self.allowance = families, deadline, allowance
        self.nodes = nodes = families.modes.shape[1]
        self.presents, self._sizes = families.modes >= PRESENT, families.sizes
        self.worths, self._usable = worths, np.isfinite(worths)
        # Ties would let the simplex method cycle. They go to the earlier set.
        nudges = TOLERANCE / 10 / nodes * np.sqrt(np.arange(len(worths)) / len(worths))
        self._nudged = np.where(self._usable, worths - nudges, 0)
        # The rows give each target one set, limit the edges, and then hold the cuts.
        one_each = families.targets == np.arange(nodes)[:, None]
        self._matrix = np.vstack([one_each, self._sizes], dtype=np.int16)
        self._limits = np.ones(nodes + 1)
        self.cuts, self._known = np.empty((0, nodes), np.int8), set[bytes]()
        if cuts is not None:
            self._add(cuts)
        best, none = self.best_each(worths), np.zeros(nodes)
        basis = Basis(np.arange(nodes), best, np.eye(nodes))
        self.root = Relaxation(basis, best, none + 1, worths[best].sum(), none, none)

    @property
    def is_spent(self) -> bool:
        return self.allowance <= 0 or self.deadline.passed

    def lagrangian(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The toll of each cut at the root, the worths after those tolls, and a constant.

        The best choice under these worths with cycles allowed, and the constant, bound the best
        choice without cycles, under any limit on edges.
        """
        tolls, rows = np.zeros(len(self._limits)), self.root.basis.rows
        tolls[rows] = self.root.tolls * (rows > self.nodes)
        held = np.flatnonzero(tolls)
        relaxed = self.worths - tolls[held] @ self._matrix[held]
        return tolls[self.nodes + 1 :], relaxed, float(tolls @ self._limits)

    def best_each(self, worths: np.ndarray) -> np.ndarray:
        """The place of each target's best set. Ties go to the earlier set."""
        targets, best = self.families.targets, np.empty(self.nodes, np.int64)
        places = np.flatnonzero(worths >= self._tops(worths)[targets])[::-1]
        best[targets[places]] = places
        return best

    def solve(
        self,
        most: float = math.inf,
        start: np.ndarray | None = None,
        allowed: np.ndarray | None = None,
        floor: float = -math.inf,
    ) -> Solution:
        """The best choice of `allowed` sets with at most so many edges. `start` is one such choice.

        The search ends early once nothing can be worth more than `floor`.
        """
        worths, is_root = self.worths, allowed is None
        allowed = self._usable if allowed is None else allowed & self._usable
        self._limits[self.nodes] = min(most, self.nodes**2)
        if (best := start) is None:
            lagged = allowed & ~self.presents.any(axis=1)
            best = self.best_each(np.where(lagged, worths - 1e12 * self._sizes, -np.inf))
        worth, unsettled = worths[best].sum(), floor
        stack = [(self._tops(worths).sum(), allowed, self.root.basis)]
        while stack and not self.is_spent:
            bound, allowed, basis = stack.pop()
            if bound <= max(worth, floor) + TOLERANCE:
                continue
            found = self._relax(basis, allowed, -math.inf if is_root else max(worth, floor))
            self.root, is_root = found if is_root else self.root, False
            if found.bound <= max(worth, floor) + TOLERANCE:
                continue
            for chosen in self._rounded(found, allowed):
                if self._sizes[chosen].sum() <= most and worths[chosen].sum() > worth:
                    best, worth = chosen, worths[chosen].sum()
            if (gap := found.bound - max(worth, floor)) <= TOLERANCE:
                continue
            allowed = allowed & (found.shortfalls <= gap)
            sides = [allowed & each for each in self._sides(found)]
            stack += [(found.bound, each, found.basis) for each in sides]
            unsettled = unsettled if sides else max(unsettled, found.bound)
        bound = max([unsettled, *(each[0] for each in stack)])
        return Solution(best, float(worth), float(worth if bound <= worth + TOLERANCE else bound))

    def _tops(self, worths: np.ndarray) -> np.ndarray:
        tops = np.full(self.nodes, -np.inf)
        np.maximum.at(tops, self.families.targets, worths)
        return tops

    def _mix(self, used: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.presents[used], self.families.targets[used], shares

    def _relax(self, basis: Basis, allowed: np.ndarray, floor: float) -> Relaxation:
        """Add the cuts that are broken, until none is found or the bound is down to `floor`."""
        rows, nodes = np.empty(0, np.int64), self.nodes
        while True:
            basis = basis.with_rows(self._matrix, rows)
            program = self._matrix, self._limits, nodes, self._nudged, allowed
            values, tolls, work = dual_simplex(*program, *basis, PIVOTS_PER_ROW * len(basis.rows))
            self.allowance -= work + ROUND_WORK + PAIR_WORK * nodes**2
            is_used = (basis.columns >= 0) & (values > FEASIBLE)
            used, shares = basis.columns[is_used], values[is_used]
            tolls = np.where((basis.rows >= nodes) & (tolls > 0), tolls, 0)
            held, paid = basis.rows[tolls > 0], tolls[tolls > 0]
            relaxed = np.where(allowed, self.worths - paid @ self._matrix[held], -np.inf)
            tops = self._tops(relaxed)
            bound = float(tops.sum() + paid @ self._limits[held])
            if bound <= floor + TOLERANCE or self.is_spent:
                break
            if not len(rows := self._broken(used, shares, basis.rows)):
                mix = self._mix(used, shares)
                self._add(np.vstack([grown_cuts(*mix), peeled(*mix)[1]]))
                if not len(rows := self._broken(used, shares, basis.rows)):
                    break
        tight = basis.tight()
        shortfalls = tops.clip(-1e300)[self.families.targets] - relaxed
        kept = np.zeros(len(self._limits))
        kept[basis.rows] = tolls
        return Relaxation(tight, used, shares, bound, kept[tight.rows], shortfalls)

    def _broken(self, used: np.ndarray, shares: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The rows that a mix breaks, of those that the basis does not hold yet."""
        is_broken = self._matrix[:, used] @ shares > self._limits + 10 * FEASIBLE
        is_broken[held] = False
        return np.flatnonzero(is_broken)

    def _rounded(self, found: Relaxation, allowed: np.ndarray) -> list[np.ndarray]:
        """Choices that follow the order of a mix: the best of all, and the closest to the mix."""
        follows = self.families.follows(peeled(*self._mix(found.used, found.shares))[0])
        closest = -found.shortfalls
        closest[found.used] += found.shares
        merits = np.where(follows & allowed, [closest, self.worths], -np.inf)
        choices = [self.best_each(each) for each in merits]
        return [each for each in choices if (follows & allowed)[each].all()]

    def _sides(self, found: Relaxation) -> list[np.ndarray]:
        """Split the sets by the same-step edge that is most in doubt, or else by a target's size.

        The likelier side is last. There are none if the mix is a whole choice.
        """
        used, targets = found.used, self.families.targets
        weights = (targets[used] == np.arange(self.nodes)[:, None]) * found.shares
        sizes = self._sizes[used]
        larger = np.vecdot(weights, sizes > (means := weights @ sizes + 1e-6)[:, None])
        for shares in (weights @ self.presents[used], larger[:, None]):
            target, source = divmod(int(np.abs(shares - 0.5).argmin()), shares.shape[1])
            if abs(shares[target, source] - 0.5) < 0.5 - 1e-6:
                by_size = shares.shape[1] == 1
                has = self._sizes > means[target] if by_size else self.presents[:, source]
                sides = [(targets != target) | (has == each) for each in (False, True)]
                return sides if shares[target, source] > 0.5 else sides[::-1]
        return []

    def _add(self, cuts: np.ndarray) -> None:
        new = {each.tobytes(): place for place, each in enumerate(cuts) if each.any()}
        cuts = cuts[[place for key, place in new.items() if key not in self._known]]
        if not len(cuts):
            return
        self._known.update(new)
        members, levels = cuts > 0, cuts.max(axis=1)
        inside = members.astype(np.float32) @ self.presents.T >= levels[:, None]
        self._matrix = np.vstack([self._matrix, inside & members[:, self.families.targets]])
        self._limits = np.append(self._limits, members.sum(axis=1) - levels)
        self.cuts = np.vstack([self.cuts, cuts])
        self.allowance -= self._matrix.size
