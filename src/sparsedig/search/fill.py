"""Decide what to search next, and when to stop."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from sparsedig.estimators.scorer import Branch, Outcome, Scorer
from sparsedig.execution import Runner, Stopped
from sparsedig.options import Options
from sparsedig.search import local
from sparsedig.search.branches import split
from sparsedig.search.table import Choices, Goal, ParentTable
from sparsedig.search.work import ENDLESS, remaining_work, row_work, size_notice

# Amounts of work, in the scorers' rough nanoseconds.
FULL_PROOF = 3e9  # always spent if that finishes the search
LIMITED_PROOF = 4e10  # the same, where the user has limited the in-degree
PASSES = 200  # otherwise the budget is this many passes over all single parents,
LEAST_BUDGET, MOST_BUDGET = 3e8, 2e10  # within these limits
WORTH_ANNOUNCING = 1e10
BRANCH_ALLOWANCE, LEAST_ALLOWANCE = 2e7, 2e5


class Search:
    """Fills parent tables under one budget of work.

    Args:
        mode: `"auto"`, `"exact"` or `"greedy"`.
        limited: Whether the user has limited the in-degree, and so expects a complete search.
        interruptible: Let Ctrl-C end the search as a time limit does.
    """

    def __init__(
        self, runner: Runner, mode: str, limited: bool = False, interruptible: bool = False
    ) -> None:
        self.runner, self.mode = runner, mode
        self.proof_budget = LIMITED_PROOF if limited else FULL_PROOF
        self.stopped, self.spent = False, 0.0
        self._endings = (Stopped, KeyboardInterrupt) if interruptible else (Stopped,)

    @classmethod
    def for_options(cls, runner: Runner, options: Options) -> Self:
        limited = options.max_parents is not None or options.in_degree is not None
        return cls(runner, options.search, limited, options.interruptible)

    def fill(self, table: ParentTable, goal: Goal) -> None:
        """Leave the table with a feasible answer, and as much proof as the mode allows."""
        scorer = table.scorer
        self._bound(table)
        if self.mode == "greedy":
            self._grow(table, goal)
            return
        # Enumeration needs no head start, unless it is long enough to be stopped.
        everything = remaining_work(table, table.open_cells(goal.floors(table)), FULL_PROOF)
        if scorer.prunes or everything > FULL_PROOF:
            self._grow(table, goal)
        try:
            self._prove(table, goal, grows=scorer.prunes or everything > FULL_PROOF)
            self._polish(table, goal)
        except self._endings:
            self.stopped = True
            self.runner.stop()
        self._grow(table, goal)

    def budget(self, table: ParentTable) -> float:
        """The work that may go into a search that it cannot finish."""
        one_pass = table.scorer.cost(table.choices[int(table.most.argmax())].branch(1))
        return min(max(PASSES * len(table.choices) * one_pass, LEAST_BUDGET), MOST_BUDGET)

    def _bound(self, table: ParentTable) -> None:
        if table.bounded:
            return
        table.scorer.prepare_bounds()
        rows = np.flatnonzero(table.most).tolist()
        tasks = [((row, table.choices[row], table.most.item(row)), 5e4) for row in rows]
        for (row, _, most), bounds in self.runner.map(_upper_bounds, table.scorer, tasks):
            table.upper[row, 1 : most + 1] = bounds
        table.bounded = True

    def _grow(self, table: ParentTable, goal: Goal) -> None:
        """Extend sets greedily until the goal has all the sizes that it might use."""
        while True:
            tasks = []
            for row, depth in enumerate(np.minimum(goal.depths(table), table.most).tolist()):
                if depth not in table.sets[row]:
                    size, choices = (
                        max(size for size in table.sets[row] if size < depth),
                        table.choices[row],
                    )
                    cost = (depth - size) * table.scorer.cost(choices.branch(1))
                    tasks.append(((row, choices, table.sets[row][size], depth - size), cost))
            if not tasks:
                return
            self.runner.progress.stage("Adding parents", sum(cost for _, cost in tasks))
            for (row, *_), found in self.runner.map(local.forward, table.scorer, tasks):
                for outcome in found:
                    table.offer(row, outcome)

    def _prove(self, table: ParentTable, goal: Goal, grows: bool) -> None:
        """Close the open cells, smallest sets first, while the budget lasts."""
        budget, announced = math.inf if self.mode == "exact" else self.budget(table), False
        while (cells := table.open_cells(floors := goal.floors(table))).any():
            if (
                budget < math.inf
                and remaining_work(table, cells, self.proof_budget) <= self.proof_budget
            ):
                budget = math.inf
            if budget == math.inf and grows and not announced:
                announced = self._announce(table, cells)
            if not table.scorer.prunes and self._sweep(table, cells, budget - self.spent):
                continue
            size = int(cells.any(axis=0).argmax())
            rows = np.flatnonzero(cells[:, size]).tolist()
            solve = self._branch_and_bound if table.scorer.prunes else self._enumerate
            if not solve(table, size, {row: floors.item(row, size) for row in rows}, budget):
                return
            if grows:
                self._grow(table, goal)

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
        for (row, _), found in self.runner.map(_sweep, table.scorer, tasks, optional=True):
            for outcome in found[: table.most[row]]:
                table.offer(row, outcome)
            table.upper[row] = table.lower[row]
        return True

    def _enumerate(
        self, table: ParentTable, size: int, floors: dict[int, float], budget: float
    ) -> bool:
        """Score every set of one size for some rows, if all of that fits the budget."""
        scorer, branches = table.scorer, {row: table.choices[row].branch(size) for row in floors}
        total = sum(scorer.cost(branch) for branch in branches.values())
        if self.spent + total > budget:
            return False
        self.spent += total
        self.runner.progress.stage(f"Scoring sets of {size}", total)
        tasks = (
            ((row, part), cost)
            for row, branch in branches.items()
            for part, cost in split(scorer, branch)
        )
        current = next(iter(floors))
        for (row, _), outcome in self.runner.map(solve_branch, scorer, tasks, optional=True):
            table.offer(row, outcome)
            if row != current:
                table.close(current, size, -math.inf)
                current = row
        table.close(current, size, -math.inf)
        return True

    def _branch_and_bound(
        self, table: ParentTable, size: int, floors: dict[int, float], budget: float
    ) -> bool:
        """Search one size in waves. Floors rise only between waves, so threads change nothing."""
        pending = {row: [table.choices[row].branch(size)] for row in floors}
        self.runner.progress.stage(f"Proving sets of {size}", None)
        while pending and self.spent < budget:
            # The newest branches are the deepest. Taking them first keeps the frontier small.
            share = max(256 // len(pending), 1)
            wave = [(row, each.pop()) for row, each in pending.items() for _ in each[:share]]
            allowance = min(
                max((budget - self.spent) / len(wave), LEAST_ALLOWANCE), BRANCH_ALLOWANCE
            )
            tasks = []
            for row, branch in wave:
                floor = max(floors[row], table.lower.item(row, size))
                # Most cells are closed by their first few steps.
                cost = LEAST_ALLOWANCE if branch.allowance == math.inf else allowance
                tasks.append(((row, replace(branch, floor=floor, allowance=allowance)), cost))
            for (row, _), outcome in self.runner.map(solve_branch, table.scorer, tasks, True):
                table.offer(row, outcome)
                self.spent += outcome.work
                pending[row] += [replace(each, allowance=allowance) for each in outcome.unexplored]
            for row in [row for row, branches in pending.items() if not branches]:
                table.close(row, size, floors[row])
                del pending[row]
        return not pending

    def _polish(self, table: ParentTable, goal: Goal) -> None:
        """Improve the sets of open cells by local moves, until none helps or a budget is spent."""
        left, tried = self.budget(table), set()
        while left > 0 and (cells := table.open_cells(goal.floors(table))).any():
            self._grow(table, goal)
            tasks = []
            for row in np.flatnonzero(cells.any(axis=1)).tolist():
                choices, first_open = table.choices[row], int(cells[row].argmax())
                each = table.scorer.cost(choices.branch(1))
                for size, parents in table.sets[row].items():
                    if size >= first_open - 1 and (row, parents) not in tried and left > 0:
                        tried.add((row, parents))
                        add = size + 1 in table.sets[row]
                        tasks.append(((row, choices, parents, add), each * (size + 1)))
                        left -= each * (size + 1)
            if not tasks:
                return
            self.runner.progress.stage("Swapping parents", sum(cost for _, cost in tasks))
            for (row, *_), found in self.runner.map(local.neighbours, table.scorer, tasks, True):
                for outcome in found:
                    table.offer(row, outcome)

    def _announce(self, table: ParentTable, cells: np.ndarray) -> bool:
        """Say how large the rest of a complete search is, if it is large."""
        if table.scorer.prunes and self.spent < WORTH_ANNOUNCING / 10:
            return False
        if (work := remaining_work(table, cells, ENDLESS)) > WORTH_ANNOUNCING:
            self.runner.progress.say(size_notice(table, cells, work, self.runner.workers))
        return True


def _upper_bounds(scorer: Scorer, task: tuple[int, Choices, int]) -> np.ndarray:
    _, choices, most = task
    return scorer.upper_bounds(choices.target, choices.required, choices.candidates, most)


def _sweep(scorer: Scorer, task: tuple[int, Choices]) -> list[Outcome]:
    return scorer.sweep(*task[1][:3])


def solve_branch(scorer: Scorer, task: tuple[int, Branch]) -> Outcome:
    return scorer.best(task[1])
