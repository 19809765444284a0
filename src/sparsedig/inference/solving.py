"""Run the search for the structure that the options ask for."""

from sparsedig.errors import InputError
from sparsedig.estimators.scorer import Scorer
from sparsedig.options import Options
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.budget import EdgeBudget
from sparsedig.structures.degree import InDegree
from sparsedig.structures.graph import Graph


def solve(scorer: Scorer, choices: list[Choices], options: Options, search: Search) -> list[Graph]:
    """The graph asked for, after those of the smaller budgets if it has any."""
    if options.in_degree is not None:
        table = ParentTable(scorer, choices, len(scorer.widths))
        search.fill(table, InDegree())
        return [InDegree().graph(table)]
    return best_graphs(scorer, choices, int(options.k), search)


def best_graphs(scorer: Scorer, choices: list[Choices], k: int, search: Search) -> list[Graph]:
    """The best graph for each number of edges up to `k`."""
    fewest = sum(len(each.required) for each in choices)
    most = fewest + sum(each.most for each in choices)
    if not fewest <= k <= most:
        raise InputError(
            f"k={k} is out of range: these {len(choices)} targets can have {fewest} to {most} edges."
        )
    table, budget = ParentTable(scorer, choices, k - fewest), EdgeBudget(k - fewest)
    search.fill(table, budget)
    return budget.graphs(table, *budget.upper_bounds(table))
