"""The fit of a specification whose edges all have a lag: search, weigh, test, resample."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sparsedig.analyses.budgets import Columns, Fitted, budgets_of, families_of
from sparsedig.analyses.candidates import likeliest_left_out
from sparsedig.analyses.caveats import caveats_of_graph
from sparsedig.design.design import Parents
from sparsedig.errors import warn
from sparsedig.estimators.tests import Evidence
from sparsedig.execution import Grace, Runner
from sparsedig.options import Options
from sparsedig.search import ParentTable, Search
from sparsedig.selection import Selection
from sparsedig.statistics.discoveries import EdgeTests, with_likely
from sparsedig.statistics.edge_odds import Odds, edge_odds
from sparsedig.statistics.model_averaging import worth_keeping
from sparsedig.statistics.stability import Plan, edge_stability
from sparsedig.statistics.stepwise import stepwise_selection
from sparsedig.statistics.timed_tests import Tested, evidence_in_time
from sparsedig.structures.graph import Graph, Pick
from sparsedig.structures.optimum import (
    final_parents,
    graphs_for,
    supported_graphs,
    within_precision,
)

PASSES_PER_RESAMPLE = 50


class _Found(NamedTuple):
    """The graph of each budget, and the evidence that finding them took."""

    graphs: list[Graph]
    tests: EdgeTests
    tested: Tested


def lagged_fit(selection: Selection, options: Options, runner: Runner) -> Fitted:
    scorer, choices = selection.scorer, selection.choices
    graphs, tests, tested = _search(selection, options, runner)
    final = final_parents(graphs, len(choices))
    left_out = likeliest_left_out(scorer, final, tests.odds)
    _test_families(selection, graphs, [pick[:2] for _, pick in left_out], tested, runner)
    pairs = caveats_of_graph(selection, final, options, runner)
    adjustment = tests.adjustment(final, tested)
    names = ("probability", "p_value", "significant", *scorer.tests.columns)
    shares = _stability(selection, options, graphs[-1].edges, runner)

    def columns(pick: Pick) -> Columns:
        target, parents, _ = pick
        found = {name: [math.nan] * len(parents) for name in names}
        found["probability"] = expit(tests.odds[list(parents), target]).tolist()
        if (evidence := tested.get((target, parents))) is not None:
            found |= tests.columns(adjustment, target, parents, evidence)
        if shares is not None:
            found["stability"] = [shares.get((each, target), 0.0) for each in parents]
        return found

    at = selection.positions
    families = families_of([pick for _, pick in left_out], scorer, at, columns, runner)
    return Fitted(
        budgets_of(graphs, scorer, at, columns, runner),
        ("bits", *names) + ("stability",) * (shares is not None),
        pairs,
        tuple(families[pick].of(at.item(source)) for source, pick in left_out),
    )


def lagged_odds(selection: Selection, options: Options, runner: Runner) -> np.ndarray:
    """The log odds of each `[source, target]`, as a fit that chooses its own edges has them."""
    return _weigh(selection, options, Search.for_options(runner, options))[2].matrix


def _weigh(
    selection: Selection, options: Options, search: Search
) -> tuple[ParentTable, list[Parents], Odds]:
    scorer, choices = selection.scorer, selection.choices
    table = ParentTable(scorer, choices, len(choices))
    starts = stepwise_selection(table, search, options.alpha)
    return table, starts, edge_odds(scorer, choices, starts, search.runner)


def _search(selection: Selection, options: Options, runner: Runner) -> _Found:
    scorer, choices = selection.scorer, selection.choices
    search = Search.for_options(runner, options)
    selection.check_capacity(_fullest_node(selection, options))
    tested: Tested = {}
    if options.chooses_k:
        table, starts, odds = _weigh(selection, options, search)
        tests = EdgeTests(choices, odds, options.alpha)
        if options.k == "likely":
            parents = [with_likely(scorer, each, each.required, odds.matrix) for each in choices]
        else:
            parents, tested = tests.discoveries(scorer, starts, search)
        graphs = supported_graphs(table, parents, search)
    else:
        graphs = graphs_for(scorer, choices, options, search)
        final = final_parents(graphs, len(choices))
        starts = [worth_keeping(scorer, *each) for each in zip(choices, final, strict=True)]
        odds = edge_odds(scorer, choices, starts, runner)
        tests = EdgeTests(choices, odds, options.alpha)
    if search.stopped:
        warn("The search was stopped early, so this is the best graph found so far.")
    tested |= {(target, ()): Evidence([], {}) for target in range(len(choices))}
    return _Found(within_precision(graphs, scorer, choices), tests, tested)


def _fullest_node(selection: Selection, options: Options) -> int:
    """The most parents that the request forces on some node."""
    choices = selection.choices
    if options.in_degree is not None:
        return max(len(each.required) + each.most for each in choices)
    targets = sum(bool(each.most or each.required) for each in choices)
    edges = 0 if options.chooses_k else int(options.k)
    forced = min(math.ceil(edges / max(targets, 1)), len(choices) - 1)
    return max(forced, *(len(each.required) for each in choices))


def _test_families(
    selection: Selection,
    graphs: list[Graph],
    others: list[tuple[int, Parents]],
    tested: Tested,
    runner: Runner,
) -> None:
    """Add the evidence that is lacking. Past the deadline, the last graph's comes first."""
    every = list(dict.fromkeys(pick[:2] for graph in graphs for pick in graph.changes))
    last = list(enumerate(final_parents(graphs, len(selection.choices))))
    on_time, grace = Grace(runner.deadline, 0), Grace(runner.deadline)
    for families, limit in ((every, on_time), (last, grace), (every + others, grace)):
        lacking = [each for each in families if each not in tested]
        tested |= evidence_in_time(selection.scorer, selection.choices, lacking, limit, runner)
    if not all(each in tested for each in every):
        which = "smaller graphs" if all(each in tested for each in last) else "this graph"
        warn(f"The fit was stopped early, so some edges of {which} have no p-value.")
    elif runner.deadline.passed:
        warn("The fit was stopped early, so probabilities and candidates may be rough or missing.")


def _stability(
    selection: Selection, options: Options, k: int, runner: Runner
) -> dict[tuple[int, int], float] | None:
    if not options.bootstrap:
        return None
    # Only what a search reads goes to the resamples, which may run on other machines.
    kept = ("in_degree", "connected", "search", "max_parents", "correction", "bootstrap", "seed")
    sized = Options(**{name: getattr(options, name) for name in kept})
    sized = sized if options.in_degree is not None else replace(sized, k=k)
    plan = Plan(selection.design, selection.specification.estimator, selection.choices, sized)
    one_pass = sum(selection.scorer.cost(each.branch(1)) for each in plan.choices if each.most)
    return edge_stability(plan, PASSES_PER_RESAMPLE * one_pass, runner)
