"""Run the search for the structure that the options ask for."""

import math

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.errors import InputError, warn
from sparsedig.estimators.scorer import Outcome, Scorer
from sparsedig.options import Options
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.budget import EdgeBudget
from sparsedig.structures.degree import in_degree_graph
from sparsedig.structures.graph import Graph, proved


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


def supported_graphs(table: ParentTable, parents: list[Parents], search: Search) -> list[Graph]:
    """For each number of edges up to all of `parents`, the best graph of those edges alone.

    Their bounds are those of all allowed graphs, so `optimal` means what it means elsewhere.
    """
    scorer = table.scorer
    for row, chosen in enumerate(parents):
        _offer_with_subsets(table, row, chosen)
    free = sum(map(len, parents)) - sum(len(each.required) for each in table.choices)
    budget = EdgeBudget(free)
    search.fill(table, budget)
    overall = budget.graphs(table, *budget.upper_bounds(table))
    picks = (pick for graph in overall for pick in graph.changes)
    if (
        all(graph.upper_bound <= graph.information for graph in overall)
        and all(set(pick.parents) <= set(parents[pick.target]) for pick in picks)
        and (np.diff(budget.curve(table)) >= 0).all()
    ):
        return [graph._replace(best_of_supported=True) for graph in overall]
    choices = []
    for each, chosen in zip(table.choices, parents, strict=True):
        candidates = np.array(
            [source for source in chosen if source not in each.required], np.int64
        )
        choices.append(each._replace(candidates=candidates, most=len(candidates)))
    among, budget = ParentTable(scorer, choices, free), EdgeBudget(free)
    narrow = Search(search.runner, search.mode)
    narrow.fill(among, budget)
    search.stopped |= narrow.stopped
    # More parents cannot tell less. An estimate that says so is raised to that of the fewer.
    known = np.isfinite(among.lower)
    among.lower[known] = np.maximum.accumulate(among.lower, axis=1)[known]
    return [
        graph._replace(
            upper_bound=proved(graph.information, best.upper_bound),
            exact_parents=best.exact_parents,
            best_of_supported=graph.upper_bound <= graph.information
            or graph.edges == overall[-1].edges,
        )
        for graph, best in zip(
            budget.graphs(among, *budget.upper_bounds(among)), overall, strict=True
        )
    ]


def _offer_with_subsets(table: ParentTable, row: int, parents: Parents) -> None:
    """Offer a set, and a part of it for each smaller size that has none, so no budget is empty."""
    target, required, *_ = table.choices[row]
    free = [each for each in parents if each not in required]
    for size in range(1, len(free) + 1):
        if size == len(free) or size not in table.sets[row]:
            part = tuple(sorted((*required, *free[:size])))
            table.offer(row, Outcome(table.scorer.information(target, part), part))


def within_precision(graphs: list[Graph], scorer: Scorer, choices: list[Choices]) -> list[Graph]:
    """Withdraw the proofs that rest on parent sets whose values rounding may have spoilt."""
    best = final_parents(graphs, len(choices))
    limits = [
        (scorer.trusted_parents(each.target, best[each.target]), each)
        for each in choices
        if each.most
    ]
    trusted = min(
        (most for most, each in limits if most < len(each.required) + each.most), default=math.inf
    )
    if graphs[-1].edges <= trusted:
        return graphs
    warn(
        "Some series are so nearly determined by others that rounding could hide a better graph, "
        "so none is claimed to be the best. Near copies and narrow filters do that: for a proof, "
        "leave out the copies, or use the unfiltered series."
    )
    return [
        graph
        if graph.edges <= trusted
        else graph._replace(
            upper_bound=math.inf,
            exact_parents=min(graph.exact_parents, int(trusted)),
            best_of_supported=False,
        )
        for graph in graphs
    ]


def final_parents(graphs: list[Graph], nodes: int) -> list[Parents]:
    """Each node's parents in the last graph."""
    latest = {pick.target: pick.parents for graph in graphs for pick in graph.changes}
    return [latest.get(target, ()) for target in range(nodes)]
