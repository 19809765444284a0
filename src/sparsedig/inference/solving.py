"""Run the search for the structure that the options ask for."""

from sparsedig.errors import InputError
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.inference.describing import describe
from sparsedig.inference.study import Study
from sparsedig.network import Budget
from sparsedig.options import Options
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.budget import EdgeBudget
from sparsedig.structures.degree import in_degree_graph
from sparsedig.structures.graph import Graph


def solve(
    study: Study, options: Options, runner: Runner
) -> tuple[tuple[Budget, ...], dict[str, object], tuple[str, ...]]:
    """The budgets of the result, with the settings and notes that the search adds."""
    search = Search.for_options(runner, options)
    if options.in_degree is not None:
        graphs = [in_degree_graph(study.scorer, study.choices, options.connected, search)]
    else:
        graphs = best_graphs(
            study.scorer, study.choices, 2 if options.k == "auto" else int(options.k), search
        )
    return describe(graphs, study.scorer, study.usable, lambda pick: {}, runner), {}, ()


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
