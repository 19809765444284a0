"""The best graph for every number of edges up to k."""

import numpy as np

from sparsedig.errors import InputError
from sparsedig.search import ParentTable
from sparsedig.structures.allocation import allocate, floors_from, least_gains
from sparsedig.structures.graph import Graph, Pick, proved

MAX_ALLOCATION_CELLS = 10**9  # targets × budgets, two bytes each


class EdgeBudget:
    """The goal of `k` edges beyond the required ones, and of every smaller budget.

    A set matters only if it beats a known smaller set of the same target by more than its extra
    edges are sure to earn elsewhere. Otherwise any graph that uses it can trade it for the smaller
    set, and spend the freed edges along the known curve, at no loss. When no cell can hold such a
    set, every budget is proved at once.
    """

    def __init__(self, k: int) -> None:
        self.k = k
        self._seen = np.empty(0)

    def _allocate(self, table: ParentTable) -> None:
        if len(table.choices) * self.k > MAX_ALLOCATION_CELLS:
            raise InputError(
                f"k={self.k:,} for {len(table.choices):,} nodes is past the limit of "
                f"{MAX_ALLOCATION_CELLS:,} for their product. Ask for fewer edges."
            )
        self._depths = np.array([max(sets) for sets in table.sets])
        known = table.lower[:, : self._depths.max() + 1]
        if not np.array_equal(known, self._seen):
            self._seen = known.copy()
            self._best, self._sizes = allocate(self._seen, self._depths, self.k)

    def has_answer(self, table: ParentTable) -> bool:
        return bool(np.isfinite(self.curve(table)).all())

    def floors(self, table: ParentTable) -> np.ndarray:
        if not self.has_answer(table):
            return table.lower
        gains = least_gains(self._best, table.lower.shape[1] - 1)
        return floors_from(table.lower, self._depths, gains)

    def depths(self, table: ParentTable) -> np.ndarray:
        if not self.has_answer(table):
            return (
                self._depths
                + 1
                + max(self.k - self._depths.sum(), 0) // np.count_nonzero(table.most)
            )
        used = self._sizes.max(axis=1).astype(np.int64)
        return np.where(used < self._depths, self._depths, used + 1 + used // 4)

    def curve(self, table: ParentTable) -> np.ndarray:
        """The information of the best known graph for each budget."""
        self._allocate(table)
        return self._best

    def upper_bounds(self, table: ParentTable) -> tuple[np.ndarray, int]:
        """A bound for every budget, and the in-degree up to which they are all complete."""
        cells = table.open_cells(self.floors(table))
        if not cells.any():
            return self._best, table.exact_parents(cells)
        # Bounding "at most so many edges" lets each row end at its peak, which is soon.
        upper = np.maximum(table.upper, table.lower)
        bounds = allocate(upper, upper.argmax(axis=1), self.k)[0]
        return np.maximum.accumulate(bounds), table.exact_parents(cells)

    def graphs(self, table: ParentTable, bounds: np.ndarray, exact_parents: int) -> list[Graph]:
        """The graph of each budget, from none to `k`."""
        self._allocate(table)
        required = [len(each.required) for each in table.choices]
        changed = np.diff(self._sizes, axis=1, prepend=np.int16(0)) != 0
        changed[:, 0] = required
        changes: list[list[Pick]] = [[] for _ in range(self.k + 1)]
        for row, budget in np.argwhere(changed).tolist():
            size, target = self._sizes.item(row, budget), table.choices[row].target
            changes[budget].append(Pick(target, table.sets[row][size], table.lower.item(row, size)))
        totals, widest = self._best.tolist(), table.widest
        return [
            Graph(edges, best, bound, widest if bound == best else exact_parents, picks)
            for edges, (best, bound, picks) in enumerate(
                zip(totals, map(proved, totals, bounds.tolist()), changes, strict=True),
                sum(required),
            )
        ]
