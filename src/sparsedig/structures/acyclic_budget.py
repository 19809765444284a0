"""The best graph of each budget, where same-step edges count too and may form no cycle.

The proof puts a price on an edge. A set that is dominated at that price can be swapped for one that
is no larger and adds no cycle, at a loss of no more than the price of the edges saved. So if no
choice of undominated sets with up to k edges is worth over W after paying, no graph with k edges is
worth over W + k × price. That is tight for any price below what the last edges add, and the higher
the price, the fewer sets are undominated.
"""

import math

import numpy as np

from sparsedig.design.structural import PRESENT
from sparsedig.errors import InputError
from sparsedig.execution import Runner
from sparsedig.search.families import MAX_COLUMNS, Families, FamilySearch, Floor
from sparsedig.structures.acyclic import TOLERANCE, AcyclicProgram, ranks_of
from sparsedig.structures.allocation import allocate

# What an automatic search spends on listing sets, and again on choosing, in rough nanoseconds.
WORK_PER_PAIR, MIN_WORK, MAX_WORK = 3e6, 5e8, 1e10
# The share for listing all undominated sets, where the last budget is to be proved, and every one.
LISTING_SHARES = 0.04, 0.4
MARGIN = 5.0  # nats. Sets are listed this far below what matters, as the tolls may yet change.
MAX_PRICES, MIN_RAISED_PRICE = 7, 10.0


def work_allowed(nodes: int, search: str = "auto") -> float:
    return math.inf if search == "exact" else min(max(WORK_PER_PAIR * nodes**2, MIN_WORK), MAX_WORK)


class AcyclicBudget:
    """Holds, for each number of edges up to `k`, the best known graph and a bound, in nats.

    `costs[source, target, mode]` are taken off the gains of parent sets.
    """

    def __init__(
        self, searches: list[FamilySearch], costs: np.ndarray, k: int, search: str, runner: Runner
    ) -> None:
        self.fewest, most = (
            sum(getattr(each, end) for each in searches) for end in ("fewest", "most")
        )
        if not self.fewest <= k <= most:
            raise InputError(
                f"k={k} is out of range: this graph can have {self.fewest} to {most} edges."
            )
        self.searches, self.costs, self.k = searches, costs, k
        self._search, self._runner = search, runner
        self._allowance = self._listing = work_allowed(len(searches), search)
        self.graphs: dict[int, Families] = {}
        self.lower, self.upper = np.full(k + 1, -np.inf), np.full(k + 1, np.inf)
        self.upper[0] = 0.0

    def among(self, graph: np.ndarray) -> bool:
        """Take the best parts of one acyclic `graph[source, target]`, and say if that is proved."""
        kept = graph[:, :, None] == np.arange(self.costs.shape[2])
        # At this price no set is dominated by a smaller one.
        costs, parts, is_exact = np.where(kept, self.costs - 1e7, np.inf), [], True
        for each in self.searches:
            sources = each.among(graph[:, each.target] > 0)
            found, work = each.undominated(costs, self._allowance / len(graph), sources)
            parts += [found] + ([] if work < math.inf else [each.path(costs, floor=0.0)])
            is_exact &= work < math.inf
        self._offer(Families.joined(parts))
        return is_exact

    def improve(self, pool: Families, graph: np.ndarray) -> None:
        """Find good graphs among some sets, starting from the order of an acyclic `graph`."""
        ranks, costs = ranks_of(graph), self.costs.copy()
        costs[ranks[:, None] > ranks, PRESENT:] = np.inf
        for depth in (8 + 2 * self.k / len(ranks), self.k):
            if self.lower[-1] == -np.inf:
                paths = (each.path(costs, min(depth, self.k)) for each in self.searches)
                pool = Families.joined([pool, *paths])
                self._offer(pool, ranks)
        self._solve(pool, min(self._least_gain(), 0.0), [self.k], improves=True, proves=False)

    def prove(self, likely: Families, improves: bool) -> None:
        """Bound every budget. If it `improves`, a better graph is sought for each.

        `likely` are the sets of a heuristic search, which the proof starts from.
        """
        if self.k == 0:
            return
        budgets = list(range(self.k, self.fewest - 1, -1)) if improves else [self.k]
        price, was_raised = _below(self._least_gain() if improves else self._last_gains()), False
        for _ in range(MAX_PRICES * (self._search != "greedy")):
            needed: float | None
            if (pool := self._undominated(price, LISTING_SHARES[improves])) is not None:
                needed = self._solve(pool, price, budgets, improves, proves=True)
            else:
                price = max(price, _below(self._last_gains())) if improves else price
                needed = self._solve_by_pricing(likely, price, improves, not was_raised)
            if needed is None:
                price, was_raised = max(2 * price, MIN_RAISED_PRICE), True
            elif was_raised or needed >= price or self._allowance <= 0:
                break
            else:
                price = _below(needed)
        if np.isinf(self.upper[-1]) and not self._runner.deadline.passed:
            self.upper = np.minimum(self.upper, sum(each.ceiling() for each in self.searches))

    def is_proved(self, edges: int) -> bool:
        return bool(self.upper[edges] <= self.lower[edges] + 2 * TOLERANCE)

    def _least_gain(self) -> float:
        return float(np.diff(self.lower[self.fewest :]).min(initial=self.lower[-1]))

    def _last_gains(self) -> float:
        """The least that any number of last edges add on average."""
        gains = (self.lower[-1] - self.lower[self.fewest : -1]) / np.arange(
            self.k - self.fewest, 0, -1
        )
        return float(gains.min(initial=self.lower[-1]))

    def _undominated(self, price: float, share: float) -> Families | None:
        """Every target's undominated sets, unless that takes over this share of the work left."""
        end, parts = self._listing * (1 - share), []
        for each in self.searches:
            left = self._listing - end if self._listing < math.inf else math.inf
            if (found := self._listed(each, price, left / 2)) is None:
                return None
            parts.append(found)
        return Families.joined(parts)

    def _listed(
        self, search: FamilySearch, price: float, allowance: float, floor: Floor | None = None
    ) -> Families | None:
        is_wide = len(search.sources) * search.design.block > MAX_COLUMNS
        if self._runner.deadline.passed or (is_wide and allowance < math.inf):
            return None
        found, work = search.undominated(self.costs + price, allowance, most=self.k, floor=floor)
        if allowance < math.inf:
            self._listing -= min(work, allowance)
        return found if work < math.inf else None

    def _solve_by_pricing(
        self, likely: Families, price: float, improves: bool, is_exact: bool
    ) -> float | None:
        """Like `_solve` for the last budget alone, or `None` if that too is too much work.

        This is column generation. Under the tolls of the cuts and of the limit on edges, a set that
        falls short of its target's best by more than the relaxation's gap is in no better graph,
        and need not be listed. Unless it `is_exact`, there is no limit, and so a looser bound.
        """
        pool, cuts = Families.joined([self.graphs[self.k], likely]), None
        raised = max(self._easy_price(), price) if is_exact else price
        floors: dict[int, Floor] = {}
        while True:
            program = self._program(pool, raised, cuts)
            found = program.solve(start=np.arange(len(self.searches)))
            self._allowance, cuts = program.allowance, program.cuts
            if program.is_spent:
                return None
            if improves:
                self._offer(pool, ranks_of(pool.take(found.chosen).graph))
            tolls, relaxed, constant = program.lagrangian()
            best, parts = relaxed[program.best_each(relaxed)], [pool]
            gap = best.sum() + constant
            gap -= self.lower[-1] - raised * self.k if is_exact else found.worth
            for each, needed in zip(self.searches, best - gap, strict=True):
                if old := floors.get(each.target):
                    fallen = np.maximum(old.tolls - tolls[: len(old.tolls)], 0)
                    if old.worth + fallen @ (old.cuts[:, each.target] > 0) <= needed:
                        continue
                floor = Floor(cuts, tolls, needed - MARGIN, gap + MARGIN, raised - price)
                if (more := self._listed(each, price, self._listing / 2, floor)) is None:
                    return None
                floors[each.target] = floor.raised(more, self.costs + price)
                parts.append(more)
            if len(parts) == 1:
                break
            pool = Families.joined(parts)
        if is_exact:
            pool = Families.joined([self.graphs[self.k], pool])
            program = self._program(pool, price, cuts)
            found = program.solve(self.k, np.arange(len(self.searches)))
            self._allowance = program.allowance
            if improves:
                self._offer(pool, ranks_of(pool.take(found.chosen).graph))
        self.upper = np.minimum(self.upper, found.bound + price * np.arange(self.k + 1))
        return self._tight_price(self.k, price, found.worth, pool.sizes[found.chosen].sum())

    def _easy_price(self) -> float:
        """The price at which the fewest sources of noise fit into a set that has to be listed.

        Edges that are worth less than the price widen the gap, and the fit to all sources is above
        any set by half a nat for each column.
        """
        sizes, lower = np.arange(self.fewest, self.k + 1), self.lower[self.fewest :]
        prices = np.diff(lower).clip(1) * 0.98
        gaps = (lower - lower[-1] + prices[:, None] * (self.k - sizes)).max(axis=1)
        slack = len(self.searches) * self.searches[0].design.block / 2 + MARGIN
        return prices.item(((gaps + slack) / prices).argmin()) if len(prices) else 0.0

    def _program(
        self, pool: Families, price: float, cuts: np.ndarray | None = None
    ) -> AcyclicProgram:
        worths = pool.worths(self.costs + price)
        return AcyclicProgram(pool, worths, self._runner.deadline, self._allowance, cuts)

    def _tight_price(self, edges: int, price: float, worth: float, size: int) -> float:
        """The price at which the graph of `edges` would match a smaller one that beat it."""
        if size >= edges or self.is_proved(edges):
            return price
        return float(self.lower[edges] - worth - price * size) / (edges - size)

    def _solve(
        self, pool: Families, price: float, budgets: list[int], improves: bool, proves: bool
    ) -> float:
        """Solve the budgets that are open, and return a price that would make all bounds tight."""
        needed, nodes = price, len(self.searches)
        families = Families.joined([self.graphs[budgets[0]], pool])
        sizes, program = families.sizes, self._program(families, price)
        for edges in budgets:
            if self.is_proved(edges):
                continue
            floor = self.lower[edges] - price * edges
            found = program.solve(
                edges, np.arange(nodes) if edges == budgets[0] else None, floor=floor
            )
            self._allowance = program.allowance
            if improves:
                self._offer(families, ranks_of(families.take(found.chosen).graph))
            if proves:
                _, relaxed, constant = program.lagrangian()
                totals = allocate(*_by_size(families, relaxed)[:2], self.k)[0]
                bounds = np.maximum.accumulate(totals) + constant
                bounds[: edges + 1] = np.minimum(bounds[: edges + 1], found.bound)
                self.upper = np.minimum(self.upper, bounds + price * np.arange(self.k + 1))
            needed = min(
                needed, self._tight_price(edges, price, found.worth, sizes[found.chosen].sum())
            )
            if program.is_spent:
                break
        return needed

    def _offer(self, families: Families, ranks: np.ndarray | None = None) -> None:
        """Share each budget among the sets that follow an order, and keep what is better."""
        if ranks is not None:
            families = families.take(families.follows(ranks))
        values, depths, places = _by_size(families, families.worths(self.costs))
        totals, sizes = allocate(values, depths, self.k)
        for edges in np.flatnonzero(totals > self.lower + TOLERANCE / 100).tolist():
            self.lower[edges] = totals[edges]
            self.graphs[edges] = families.take(places[np.arange(len(values)), sizes[:, edges]])


def _by_size(families: Families, worths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each target's best worth of each size, its largest size, and the places of those sets."""
    sizes, nodes = families.sizes, families.modes.shape[1]
    order = np.argsort(-worths, kind="stable")
    cells, first = np.unique(
        (families.targets * (sizes.max() + 1) + sizes)[order], return_index=True
    )
    values = np.full((nodes, sizes.max() + 1), -np.inf)
    places = np.zeros(values.shape, np.int64)
    values.flat[cells], places.flat[cells] = worths[order[first]], order[first]
    return values, np.full(nodes, sizes.max()), places


def _below(price: float) -> float:
    """A little less, so that no graph with fewer edges ties."""
    return price - 0.02 * abs(price) - 0.01
