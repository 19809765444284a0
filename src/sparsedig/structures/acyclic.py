"""The best parent set for each target, such that the same-step edges form no cycle.

This is an integer program with cluster cuts (Jaakkola, Sontag, Globerson and Meila, 2010): in any
group of nodes, one has no same-step parent within the group. Cuts and parent sets both enter the
program only once they are needed.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsedig.design.structural import PRESENT
from sparsedig.execution import Deadline
from sparsedig.search.families import Families

TOLERANCE = 1e-5  # nats, over all rows
MAX_CLUSTER, ENTERING = 8, 4
# The work of a call to the solver, of each entry of its matrix, and of a node of its search.
CALL_WORK, ENTRY_WORK, NODE_WORK = 3e6, 3e3, 2e6
INTEGER_CALL, MAX_INTEGER_SETS = 20, 3000


class Limit(NamedTuple):
    """The weights of the chosen sets may add up to `most`."""

    weights: np.ndarray
    most: float


class Solution(NamedTuple):
    """The place of each target's set, their total worth, and a bound on any other choice."""

    chosen: np.ndarray
    worth: float
    bound: float


def ranks_of(links: np.ndarray) -> np.ndarray:
    """Each node's rank in an order that `links[source, target]` follow, as far as they can.

    >>> ranks_of(np.array([[0, 0, 0], [0, 0, 1], [1, 0, 0]])).tolist()
    [2, 0, 1]
    """
    left, ranks = np.ones(len(links)), np.empty(len(links), np.int64)
    while left.any():
        waiting = np.where(left > 0, left @ links, np.inf)
        first = np.flatnonzero(waiting == 0) if waiting.min() == 0 else waiting.argsort()[:1]
        ranks[first], left[first] = len(links) - left.sum() + np.arange(first.size), 0
    return ranks


class AcyclicProgram:
    """Solves for any worths of one list of families, and keeps the cuts that it finds.

    Every target needs a set that has no same-step parent and is within any limit.

    Attributes:
        allowance: The work that is left, in rough nanoseconds.
        binding: The clusters whose cuts held the last solve back.
        relaxed: From the last solve, worths under which the best choice with cycles allowed, and
            `constant`, bound the best without (the Lagrangian relaxation of the cuts).
    """

    def __init__(
        self,
        families: Families,
        deadline: Deadline,
        allowance: float,
        clusters: np.ndarray | None = None,
    ) -> None:
        self.families, self.deadline, self.allowance = families, deadline, allowance
        self.nodes = families.modes.shape[1]
        self.presents = (families.modes >= PRESENT).astype(np.float32)
        self.clusters = self.binding = np.empty((0, self.nodes), bool)
        self._known: set[bytes] = set()
        self._cuts = np.empty((0, len(families.gains)), bool)
        self.relaxed, self.constant, self._tolls = families.gains, 0.0, np.empty(0)
        if clusters is not None:
            self._add(clusters)

    @property
    def is_spent(self) -> bool:
        return self.allowance <= 0 or self.deadline.passed

    @property
    def tolls(self) -> np.ndarray:
        """What each cluster's cut takes off the sets that it holds, to give `relaxed`."""
        return np.pad(self._tolls, (0, len(self.clusters) - len(self._tolls)))

    def best_each(self, worths: np.ndarray, count: int = 1) -> np.ndarray:
        """The places of each target's best few sets. Ties go to the earlier set."""
        order = np.lexsort((-worths, self.families.targets))
        targets = self.families.targets[order]
        return order[np.arange(len(order)) - np.searchsorted(targets, targets) < count]

    def ranks(self, places: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
        """An order for these shares of sets. See `ranks_of`."""
        links = np.zeros((self.nodes, self.nodes))
        weights = 1.0 if shares is None else shares[:, None]
        np.add.at(links, self.families.targets[places], self.presents[places] * weights)
        return ranks_of(links.T)

    def solve(
        self,
        worths: np.ndarray,
        limit: Limit | None = None,
        start: np.ndarray | None = None,
        floor: float = -math.inf,
    ) -> Solution:
        """The best choice. `start` is one without cycles that is within the limit.

        The search ends early once nothing can be worth more than `floor`.
        """
        weights, most = limit or Limit(np.zeros(len(worths)), 0.0)
        lagged = ~self.presents.any(axis=1) & np.isfinite(worths)
        best = self.best_each(np.where(lagged, worths - 1e12 * weights, -np.inf))
        active = np.union1d(best, self.best_each(worths, ENTERING))
        best = best if start is None else start
        active = np.union1d(active[np.isfinite(worths[active])], best)

        def offer(chosen: np.ndarray) -> None:
            nonlocal best
            if weights[chosen].sum() <= most and worths[chosen].sum() > worths[best].sum():
                best = chosen

        def is_open() -> bool:
            return bool(bound > max(worths[best].sum(), floor) + TOLERANCE)

        used, shares = self.best_each(worths), np.ones(self.nodes)
        reduced, bound = worths, worths[used].sum()
        self.relaxed, self.constant, self._tolls = worths, 0.0, np.empty(0)
        if not self._separate(used, shares):
            offer(used)
        while is_open() and not self.is_spent:
            shares, duals = self._linear(worths, active, Limit(weights, most))
            used, shares, held = active[shares > 1e-7], shares[shares > 1e-7], duals[1:] > 0
            relaxed = worths - duals[1:][held] @ self._cuts[held]
            constant = duals[1:] @ (self.clusters.sum(axis=1) - 1)
            priced, self.binding = relaxed - duals[0] * weights, self.clusters[held]
            total = priced[self.best_each(priced)].sum() + constant + duals[0] * most
            if total <= bound + TOLERANCE:
                reduced, bound, self.relaxed, self.constant = priced, total, relaxed, constant
                self._tolls = duals[1:]
            entering = np.setdiff1d(self.best_each(priced, ENTERING), active)
            is_cut = self._separate(used, shares)
            if not is_cut and len(used) == self.nodes:
                offer(used[np.argsort(self.families.targets[used])])
            if not is_cut and total <= worths[used] @ shares + TOLERANCE:
                break
            active = np.union1d(active, entering[np.isfinite(worths[entering])])
        if is_open():
            ordered = self.families.follows(self.ranks(used, shares))
            offer(self.best_each(np.where(ordered, worths, -np.inf)))

        # No choice that holds a set is worth more than the bound less that set's shortfall.
        shortfalls = reduced[self.best_each(reduced)][self.families.targets] - reduced
        relaxed_bound, count = bound, 8 * self.nodes
        while is_open() and not self.is_spent:
            near = np.flatnonzero(shortfalls <= relaxed_bound - max(worths[best].sum(), floor))
            near = near[np.argsort(shortfalls[near], kind="stable")]
            outside = relaxed_bound - shortfalls[near[count]] if len(near) > count else -math.inf
            places = np.union1d(near[:count], best)
            chosen, inside = self._integer(worths, places, Limit(weights, most))
            bound = min(bound, max(inside, outside, floor))
            if chosen is None:
                break
            if not self._separate(chosen, np.ones(self.nodes)):
                offer(chosen)
                if len(near) <= count or (count > MAX_INTEGER_SETS and self.allowance < math.inf):
                    break
                count *= 4
        worth = float(worths[best].sum())
        return Solution(best, worth, worth if bound <= worth + TOLERANCE else float(bound))

    def _rows(self, places: np.ndarray, limit: Limit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that give each target one set, the other rows, and the limits of those."""
        one_each = self.families.targets[places] == np.arange(self.nodes)[:, None]
        rows = np.vstack([limit.weights[places], self._cuts[:, places]])
        return one_each.astype(float), rows, np.append(limit.most, self.clusters.sum(axis=1) - 1)

    def _linear(
        self, worths: np.ndarray, places: np.ndarray, limit: Limit
    ) -> tuple[np.ndarray, np.ndarray]:
        """The shares of some sets in the linear relaxation, and the duals of the limit and cuts."""
        from scipy.optimize import linprog

        one_each, rows, limits = self._rows(places, limit)
        self.allowance -= CALL_WORK + ENTRY_WORK * np.count_nonzero(rows)
        found = linprog(
            -worths[places],
            rows,
            limits,
            one_each,
            np.ones(self.nodes),
            options={"presolve": False, "time_limit": self.deadline.seconds_left()},
        )
        if found.x is None:  # the solver gave up, and duals of 0 still give a bound
            self.allowance = 0
            return np.zeros(len(places)), np.zeros(len(rows))
        return found.x, np.maximum(-found.ineqlin.marginals, 0)

    def _integer(
        self, worths: np.ndarray, places: np.ndarray, limit: Limit
    ) -> tuple[np.ndarray | None, float]:
        """The best choice among some sets under the cuts so far, and a bound on it."""
        from scipy.optimize import milp

        one_each, rows, limits = self._rows(places, limit)
        found = milp(
            -worths[places],
            integrality=1,
            bounds=(0, 1),
            constraints=[(one_each, 1, 1), (rows, -np.inf, limits)],
            options={
                "mip_rel_gap": 0,
                "node_limit": int(min(self.allowance / NODE_WORK + 1, 2**30)),
                "time_limit": self.deadline.seconds_left(),
            },
        )
        self.allowance -= INTEGER_CALL * (CALL_WORK + ENTRY_WORK * np.count_nonzero(rows))
        if found.x is None:
            return None, math.inf
        self.allowance -= NODE_WORK * found.mip_node_count
        chosen = places[found.x > 0.5]
        return chosen[np.argsort(self.families.targets[chosen])], -found.mip_dual_bound

    def _separate(self, places: np.ndarray, shares: np.ndarray) -> bool:
        """Add cuts that these shares of sets break. A whole choice with a cycle always has one."""
        presents, targets = self.presents[places], self.families.targets[places]
        owns = (targets[:, None] == np.arange(self.nodes)) * shares[:, None].astype(np.float32)

        def broken(clusters: np.ndarray) -> np.ndarray:
            inside = ((clusters @ presents.T > 0) * (clusters @ owns.T)).sum(axis=1)
            return inside > clusters.sum(axis=1) - 1 + 1e-3

        # From each pair that an edge joins, add the node that keeps most parents inside.
        linked = owns.T @ presents > 0
        pairs = np.argwhere(np.triu(linked | linked.T))
        clusters, found = np.eye(self.nodes, dtype=np.float32)[pairs].sum(axis=1), []
        for _ in range(min(MAX_CLUSTER, self.nodes) - 1):
            is_broken = broken(clusters)
            found.append(clusters[is_broken] > 0)
            clusters = clusters[~is_broken]
            reached = clusters @ presents.T > 0
            added = reached @ owns + (~reached * (clusters @ owns.T)) @ presents - 1e9 * clusters
            clusters[np.arange(len(clusters)), added.argmax(axis=1)] = 1
        if not any(map(len, found)):
            tails = self.ranks(places, shares) >= np.arange(self.nodes)[:, None]
            found.append(tails[broken(tails.astype(np.float32))])
        self._add(np.vstack(found))
        return any(map(len, found))

    def _add(self, clusters: np.ndarray) -> None:
        new = {each.tobytes(): place for place, each in enumerate(clusters)}
        clusters = clusters[[place for key, place in new.items() if key not in self._known]]
        self._known.update(new)
        inside = clusters.astype(np.float32) @ self.presents.T > 0
        self._cuts = np.vstack([self._cuts, inside & clusters[:, self.families.targets]])
        self.clusters = np.vstack([self.clusters, clusters])
