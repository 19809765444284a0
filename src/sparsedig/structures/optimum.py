"""Run the search for the structure that the options ask for."""

from sparsedig.errors import InputError
from sparsedig.estimators.scorer import Outcome, Parents, Scorer
from sparsedig.options import Options
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.budget import EdgeBudget
from sparsedig.structures.degree import in_degree_graph
from sparsedig.structures.graph import Graph, Pick, proved


def graphs_for(
    scorer: Scorer, choices: list[Choices], options: Options, search: Search
) -> list[Graph]:
    """The graphs of a fixed `k` or in-degree."""
    if options.in_degree is not None:
        return [in_degree_graph(scorer, choices, options.connected, search)]
    return best_graphs(scorer, choices, int(options.k), search)


def best_graphs(scorer: Scorer, choices: list[Choices], k: int, search: Search) -> list[Graph]:
    """The best graph for each number of edges up to `k`."""
    fewest = sum(len(each.required) for each in choices)
    most = fewest + sum(each.most for each in choices)
    if not fewest <= k <= most:
        raise InputError(f"k={k} is out of range: this graph can have {fewest} to {most} edges.")
    table, budget = ParentTable(scorer, choices, k - fewest), EdgeBudget(k - fewest)
    search.fill(table, budget)
    return budget.graphs(table, *budget.upper_bounds(table))


def graphs_ending_in(table: ParentTable, parents: list[Parents], search: Search) -> list[Graph]:
    """The best graph for each smaller number of edges, and then the given one.

    It is called optimal only if no graph with as many edges has more information.
    """
    picks = [
        Pick(each.target, chosen, table.scorer.information(each.target, chosen))
        for each, chosen in zip(table.choices, parents, strict=True)
    ]
    for row, pick in enumerate(picks):
        table.offer(row, Outcome(pick.value, pick.parents))
    budget = EdgeBudget(sum(map(len, parents)) - sum(len(each.required) for each in table.choices))
    search.fill(table, budget)
    *smaller, best = budget.graphs(table, *budget.upper_bounds(table))
    before, information = final_parents(smaller, len(picks)), sum(pick.value for pick in picks)
    changes = [pick for pick in picks if pick.parents != before[pick.target]]
    bound = proved(information, best.upper_bound)
    return [*smaller, Graph(best.edges, information, bound, best.exact_parents, changes)]


def final_parents(graphs: list[Graph], nodes: int) -> list[Parents]:
    """Each node's parents in the last graph."""
    latest = {pick.target: pick.parents for graph in graphs for pick in graph.changes}
    return [latest.get(target, ()) for target in range(nodes)]
