"""Decide what to search next, and when to stop."""

import math
from typing import Self

import numpy as np

from sparsedig.estimators.scorer import Outcome, Scorer
from sparsedig.execution import Grace, Runner, Stopped
from sparsedig.options import Options
from sparsedig.search import local
from sparsedig.search.branch_and_bound import BatchedSearch
from sparsedig.search.cache import TableCache
from sparsedig.search.enumeration import check_device, enumerate_cells
from sparsedig.search.table import Choices, Goal, ParentTable
from sparsedig.search.work import ENDLESS, remaining_work, row_work, size_notice

# Amounts of work, in the scorers' rough nanoseconds.
FULL_PROOF = 3e9  # always spent if that finishes the search
LIMITED_PROOF = 4e10  # the same, where the user has limited the in-degree
UNASKED_PROOF = 1e8  # the same, for scoring every set where no proof was asked for
PASSES = 200  # otherwise the budget is this many passes over all single parents,
MIN_BUDGET, MAX_BUDGET = 3e8, 2e10  # within these limits
MOVING_SHARE = 0.5  # local moves then get this much of a budget
# With no proof asked for, sets are scored to find parents that tell nothing alone. Gates have few
# inputs, so the sets of each larger size get only this much of a budget.
GATE_INPUTS, WIDE_SHARE = 3, 0.1
WORTH_ANNOUNCING = 1e10


class Search:
    """Fills parent tables under one budget of work.

    Args:
        mode: `"auto"`, `"exact"` or `"greedy"`.
        limited: Whether the user has limited the in-degree, and so expects a complete search.
        asked: Whether the answer is the optimum itself, and not a start for tests or for a choice.
    """

    def __init__(
        self, runner: Runner, mode: str, limited: bool = False, asked: bool = True
    ) -> None:
        self.runner, self.mode, self.asked = runner, mode, asked or limited or mode == "exact"
        self.proof_budget = LIMITED_PROOF if limited else FULL_PROOF
        self.stopped, self.spent = False, 0.0
        self._grace = Grace(runner.deadline)
        self._last_cache: TableCache | None = None

    @classmethod
    def for_options(cls, runner: Runner, options: Options) -> Self:
        limited = options.max_parents is not None or options.in_degree is not None
        return cls(runner, options.search, limited, asked=not options.chooses_k)

    def fill(self, table: ParentTable, goal: Goal) -> None:
        """Leave the table with a feasible answer, and as much proof as the mode allows."""
        scorer = table.scorer
        check_device(self.runner, scorer)
        self._bound(table)
        if self.mode == "greedy":
            self.grow(table, goal)
            return
        # Enumeration needs no head start, unless it is long enough to be stopped.
        quick = min(FULL_PROOF, self._enough_to_finish(scorer))
        cells = table.open_cells(goal.floors(table))
        if grows := scorer.prunes or remaining_work(table, cells, quick) > quick:
            self.grow(table, goal)
        try:
            self._prove(table, goal, grows)
            self._polish(table, goal)
        except Stopped:
            self.stopped = True
        self.grow(table, goal)

    def budget(self, table: ParentTable) -> float:
        """The work that may go into a search that it cannot finish."""
        one_pass = table.scorer.cost(table.choices[int(table.most.argmax())].branch(1))
        return min(max(PASSES * len(table.choices) * one_pass, MIN_BUDGET), MAX_BUDGET)

    def _enough_to_finish(self, scorer: Scorer) -> float:
        is_wanted = self.asked or scorer.prunes
        return self.proof_budget if is_wanted else min(self.proof_budget, UNASKED_PROOF)

    def _cache(self, table: ParentTable) -> TableCache:
        if self._last_cache is None or self._last_cache.table is not table:
            self._last_cache = TableCache(self.runner, table, self.runner.checkpoint)
        return self._last_cache

    def _bound(self, table: ParentTable) -> None:
        if table.bounded:
            return
        table.scorer.prepare_bounds()
        rows = np.flatnonzero(table.most).tolist()
        tasks = [((row, table.choices[row], table.most.item(row)), 5e4) for row in rows]
        for (row, _, most), bounds in self.runner.map(_upper_bounds, table.scorer, tasks):
            table.upper[row, 1 : most + 1] = bounds
        table.bounded = True

    def grow(self, table: ParentTable, goal: Goal) -> None:
        """Extend sets greedily until the goal has all the sizes that it might use.

        Past the deadline this ends early, but never before the goal has an answer.
        """
        while True:
            tasks, may_stop = [], goal.has_answer(table)
            for row, depth in enumerate(np.minimum(goal.depths(table), table.most).tolist()):
                if depth not in table.sets[row]:
                    size, choices = (
                        max(size for size in table.sets[row] if size < depth),
                        table.choices[row],
                    )
                    cost = (depth - size) * table.scorer.cost(choices.branch(1))
                    tasks.append(((row, choices, table.sets[row][size], depth - size), cost))
            if not tasks or (may_stop and self._is_late()):
                return
            self.runner.progress.stage("Adding parents", sum(cost for _, cost in tasks))
            for (row, choices, start, _), found in self._cache(table).map(
                "forward", local.forward, tasks
            ):
                for outcome in found:
                    table.offer(row, outcome)
                table.extended.update((row, each.parents) for each in found[:-1])
                table.extended.add((row, start))
                if start == choices.required:  # the first step has scored every single parent
                    table.close(row, 1, -math.inf)
                if may_stop and self._is_late():
                    return

    def _is_late(self) -> bool:
        is_late = self._grace.is_over()
        self.stopped |= is_late
        return is_late

    def _prove(self, table: ParentTable, goal: Goal, grows: bool) -> None:
        """Close the open cells, smallest sets first, while the budget lasts."""
        budget, announced = math.inf if self.mode == "exact" else self.budget(table), False
        enough = self._enough_to_finish(table.scorer)
        while (cells := table.open_cells(floors := goal.floors(table))).any():
            if budget < math.inf and remaining_work(table, cells, enough) <= enough:
                budget = math.inf
            if budget == math.inf and grows and not announced:
                announced = self._announce(table, cells)
            left = budget - self.spent
            wide = left if self.asked or table.scorer.prunes else min(left, WIDE_SHARE * budget)
            if not table.scorer.prunes and self._sweep(table, cells, wide):
                continue
            size = int(cells.any(axis=0).argmax())
            rows = np.flatnonzero(cells[:, size]).tolist()
            if table.scorer.prunes:
                cell_floors = {row: floors.item(row, size) for row in rows}
                is_closed = self._branch_and_bound(table, size, cell_floors, budget)
            else:
                is_closed = self._enumerate(table, size, rows, wide if size > GATE_INPUTS else left)
            if not is_closed:
                return
            if grows:
                self.grow(table, goal)

    def _sweep(self, table: ParentTable, cells: np.ndarray, left: float) -> bool:
        """Solve whole rows at once, where that is cheaper than their open cells one by one."""
        tasks = []
        for row in np.flatnonzero(cells.any(axis=1)).tolist():
            cost = table.scorer.sweep_cost(*table.choices[row][:3])
            if cost < math.inf and cost < row_work(table, row, cells[row], cost):
                tasks.append(((row, table.choices[row]), cost))
        total = sum(cost for _, cost in tasks)
        if not tasks or total > left:
            return False
        self.spent += total
        self.runner.progress.stage("Scoring all parent sets", total)
        for (row, _), found in self._cache(table).map("sweep", _sweep, tasks, optional=True):
            for outcome in found[: table.most[row]]:
                table.offer(row, outcome)
            table.upper[row] = table.lower[row]
        return True

    def _enumerate(self, table: ParentTable, size: int, rows: list[int], left: float) -> bool:
        """Score every set of one size for some rows, if the work that is left covers them all."""
        total = sum(table.scorer.cost(table.choices[row].branch(size)) for row in rows)
        if total > left:
            return False
        self.spent += total
        self.runner.progress.stage(f"Scoring sets of {size}", total)
        enumerate_cells(self._cache(table), size, rows, total)
        return True

    def _branch_and_bound(
        self, table: ParentTable, size: int, floors: dict[int, float], budget: float
    ) -> bool:
        """Search one size for some rows, until they are closed or the budget is spent."""
        self.runner.progress.stage(f"Proving sets of {size}", None)
        # Stored proofs would stretch a finite budget, and so change the graph.
        cache = self._cache(table) if budget == math.inf else TableCache(self.runner, table, None)
        batches = BatchedSearch(cache, size, floors)
        self.spent += batches.resume()
        while batches.pending and self.spent < budget:
            self.spent += batches.advance(budget - self.spent)
        return not batches.pending

    def _polish(self, table: ParentTable, goal: Goal) -> None:
        """Improve the sets of open cells by local moves, until none helps or a budget is spent."""
        left = MOVING_SHARE * self.budget(table)
        while table.open_cells(goal.floors(table)).any():
            self.grow(table, goal)
            tasks = []
            for stem, cost in local.untried_stems(table, goal.floors(table)):
                if left <= 0:
                    break
                tasks.append((stem, cost))
                left -= cost
            if not tasks:
                return
            self.runner.progress.stage("Swapping parents", sum(cost for _, cost in tasks))
            for (row, _, parents), found in self._cache(table).map(
                "extend", local.extend, tasks, True
            ):
                table.extended.add((row, parents))
                for outcome in found:
                    table.offer(row, outcome)

    def _announce(self, table: ParentTable, cells: np.ndarray) -> bool:
        """Say how large the rest of a complete search is, if it is large."""
        if table.scorer.prunes and self.spent < WORTH_ANNOUNCING / 10:
            return False
        if (work := remaining_work(table, cells, ENDLESS)) > WORTH_ANNOUNCING:
            self.runner.progress.say(size_notice(table, cells, work, self.runner))
        return True


def _upper_bounds(scorer: Scorer, task: tuple[int, Choices, int]) -> np.ndarray:
    _, choices, most = task
    return scorer.upper_bounds(choices.target, choices.required, choices.candidates, most)


def _sweep(scorer: Scorer, task: tuple[int, Choices]) -> list[Outcome]:
    return scorer.sweep(*task[1][:3])
