"""Close cells by branch and bound. Floors rise only between batches, so threads change nothing."""

from dataclasses import replace

import numpy as np

from sparsedig.estimators.scorer import Branch
from sparsedig.search.branches import solve_branch
from sparsedig.search.cache import TableCache

BRANCH_ALLOWANCE, MIN_ALLOWANCE = 2e7, 2e5
BATCH = 256  # branches, unless there are more rows


class BatchedSearch:
    """The search of one size in some rows, for sets above each row's floor."""

    def __init__(self, cache: TableCache, size: int, floors: dict[int, float]) -> None:
        self.cache, self.table, self.size, self.floors = cache, cache.table, size, floors
        self.pending = {row: [self.table.choices[row].branch(size)] for row in floors}
        self._spent = dict.fromkeys(floors, 0.0)

    def resume(self) -> float:
        """Take up what a checkpoint holds, and return the work that had gone into it."""
        for row in self.floors:
            progress = self.cache.restore(row, self.size)
            # A search under a higher floor passed over sets that matter now.
            if progress and progress["floor"] <= self._floor(row):
                target, self._spent[row] = self.table.choices[row].target, progress["work"]
                self.pending[row] = [
                    Branch(target, tuple(chosen), np.array(rest), slots, leading, allowance=work)
                    for chosen, rest, slots, leading, work in progress["branches"]
                ]
        self._close_finished()
        return sum(self._spent.values())

    def advance(self, left: float) -> float:
        """Run one batch with at most about this much work, and return what it took."""
        # The newest branches are the deepest. Taking them first keeps the frontier small.
        share, spent = max(BATCH // len(self.pending), 1), 0.0
        batch = [(row, each.pop()) for row, each in self.pending.items() for _ in each[:share]]
        allowance = min(max(left / len(batch), MIN_ALLOWANCE), BRANCH_ALLOWANCE)
        tasks = []
        for row, branch in batch:
            # Most cells are closed by their first few steps.
            cost = MIN_ALLOWANCE if branch.allowance == np.inf else allowance
            tasks.append(
                ((row, replace(branch, floor=self._floor(row), allowance=allowance)), cost)
            )
        for (row, _), outcome in self.cache.runner.map(
            solve_branch, self.table.scorer, tasks, True
        ):
            self.table.offer(row, outcome)
            self._spent[row] += outcome.work
            spent += outcome.work
            self.pending[row] += [replace(each, allowance=allowance) for each in outcome.unexplored]
        if self.cache.remembers:
            for row in self.pending:
                self.cache.store(row, self.size, self._progress(row))
        self._close_finished()
        return spent

    def _floor(self, row: int) -> float:
        return max(self.floors[row], self.table.lower.item(row, self.size))

    def _progress(self, row: int) -> dict[str, object]:
        branches = [
            (each.chosen, each.candidates, each.slots, each.leading, each.allowance)
            for each in self.pending[row]
        ]
        return {"floor": self._floor(row), "work": self._spent[row], "branches": branches}

    def _close_finished(self) -> None:
        for row in [row for row, branches in self.pending.items() if not branches]:
            self.table.close(row, self.size, self.floors[row])
            del self.pending[row]
