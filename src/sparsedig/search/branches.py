"""Cut the sets of one cell into branches that each take a moment."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sparsedig.estimators.scorer import Branch, Outcome, Scorer


def split(scorer: Scorer, branch: Branch, least: float = 0.0) -> Iterator[tuple[Branch, float]]:
    """Branches that hold each set once, in order, with costs of about `scorer.branch_work`.

    A cluster or a GPU asks for larger ones with `least`.
    """
    work = max(scorer.branch_work, least)
    if (cost := scorer.cost(branch)) <= work or branch.slots == 1:
        yield branch, cost
        return
    start, stop = 0, min(branch.leading, len(branch.candidates) - branch.slots + 1)
    while start < stop:
        rest = replace(branch, candidates=branch.candidates[start:])

        def cost_of(leading: int, rest: Branch = rest) -> float:
            return scorer.cost(replace(rest, leading=leading))

        leading = bisect_right(range(1, stop - start + 1), work, key=cost_of)
        if leading:
            yield replace(rest, leading=leading), cost_of(leading)
        else:
            chosen, later = (*branch.chosen, rest.candidates.item(0)), rest.candidates[1:]
            deeper = Branch(
                branch.target, chosen, later, branch.slots - 1, len(later), branch.floor
            )
            yield from split(scorer, deeper, work)
        start += max(leading, 1)


def solve_branch(scorer: Scorer, task: tuple[int, Branch, *tuple[Any, ...]]) -> Outcome:
    return scorer.best(task[1])
