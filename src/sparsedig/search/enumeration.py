"""Close cells by scoring every set in them, on processors or on a GPU."""

import math
from collections.abc import Iterator

from sparsedig.estimators.scorer import Branch, Outcome, Scorer
from sparsedig.execution import Runner
from sparsedig.search.branches import solve_branch, split
from sparsedig.search.cache import TableCache

# A row, a branch of its cell, and how many of the cell's sets come up to the end of that branch.
Part = tuple[int, Branch, float]


def check_device(runner: Runner, scorer: Scorer) -> None:
    """Refuse a GPU that is absent, or that cannot run this scorer."""
    if runner.device == "cuda":
        from sparsedig.estimators.counting.cuda import routing

        routing.check_scorer(scorer)
        # On a cluster it is the workers that need one.
        list(runner.map(_find_gpu, scorer, [(None, 0.0)]))


def enumerate_cells(cache: TableCache, size: int, rows: list[int], total: float) -> None:
    """Close the cell of this size in each row. `total` is their cost."""
    runner, table = cache.runner, cache.table
    ends = {row: table.choices[row].branch(size).sets for row in rows}

    def parts() -> Iterator[tuple[Part, float]]:
        for row in rows:
            branch, reached = table.choices[row].branch(size), 0.0
            # Progress is counted in sets, so a rerun may cut the cell up differently.
            if (done := scored[row]) >= ends[row]:
                continue
            work = _part_work(runner, table.scorer, branch, total)
            for part, cost in split(table.scorer, branch, work):
                reached += part.sets
                if reached > done:
                    yield (row, part, reached), cost
                else:
                    runner.progress.advance(cost)

    scored = {row: cache.restore(row, size) or 0.0 for row in rows}
    for row in rows:
        if scored[row] >= ends[row]:
            table.close(row, size, -math.inf)
            runner.progress.advance(table.scorer.cost(table.choices[row].branch(size)))
    solve = _best_on_gpu if runner.device == "cuda" else solve_branch
    for (row, _, reached), outcome in runner.map(solve, table.scorer, parts(), True, total):
        table.offer(row, outcome)
        cache.store(row, size, reached)
        if reached >= ends[row]:
            table.close(row, size, -math.inf)


def _part_work(runner: Runner, scorer: Scorer, branch: Branch, total: float) -> float:
    work = runner.chunk_work(total)
    if runner.device == "cuda":
        from sparsedig.estimators.counting.cuda import routing

        return max(work, routing.branch_work(scorer, branch))
    return work


def _best_on_gpu(scorer: Scorer, task: Part) -> Outcome:
    from sparsedig.estimators.counting.cuda import routing

    return routing.best(scorer, task[1])


def _find_gpu(scorer: Scorer, task: None) -> None:
    from sparsedig.estimators.counting.cuda import routing

    routing.check_device()
