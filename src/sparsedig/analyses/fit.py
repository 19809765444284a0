"""Find the best graph: select a model, search, test, resample."""

import math
from collections.abc import Hashable
from dataclasses import fields, replace
from os import PathLike
from typing import Any

from sparsedig.analyses.budgets import Columns, Fitted, budgets_of
from sparsedig.analyses.calls import read_for
from sparsedig.analyses.caveats import caveats_of_graph
from sparsedig.analyses.delays import with_delays
from sparsedig.analyses.same_step import select_structural, structural_fit
from sparsedig.design.screening import within_range
from sparsedig.errors import collected_warnings, warn
from sparsedig.estimators import Estimator
from sparsedig.estimators.tests import Evidence
from sparsedig.execution import Grace, Runner
from sparsedig.execution.setup import runner_for
from sparsedig.options import Edges, Names, Options, PerNode
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.results.document import json_value
from sparsedig.search import ParentTable, Search
from sparsedig.selection import Selection, select
from sparsedig.statistics.stability import Plan, edge_stability
from sparsedig.statistics.stepwise import adjustment_for, stepwise_selection
from sparsedig.statistics.timed_tests import Tested, evidence_in_time
from sparsedig.structures.graph import Graph, Pick
from sparsedig.structures.optimum import (
    final_parents,
    graphs_for,
    supported_graphs,
    within_precision,
)

PASSES_PER_RESAMPLE = 50


def fit(
    data: Any,
    k: int | str = "auto",
    *,
    in_degree: PerNode | None = None,
    connected: bool = False,
    same_step: bool = False,
    estimator: str | Estimator = "auto",
    lag: int | str = "auto",
    max_lag: int | None = None,
    target_lag: int | str | None = None,
    correction: bool = True,
    adjust: bool | None = None,
    alpha: float = 0.05,
    max_parents: PerNode | None = None,
    search: str = "auto",
    time: Hashable = None,
    trial: Hashable = None,
    targets: Names | None = None,
    require: Edges = (),
    forbid: Edges = (),
    covariates: Names = (),
    bootstrap: int = 0,
    workers: int | None = None,
    client: Any = None,
    device: str = "cpu",
    checkpoint: str | PathLike[str] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: int | None = 0,
) -> Network:
    """Find the directed links that best explain a recording.

    Parameters
    ----------
    data
        A path, an array `(time, nodes)` or `(trials, time, nodes)`, a list of trials, a
        data frame, or a `Recording` from `read` or `from_spikes`.
    k
        The number of edges, or `"auto"` for those that the data supports.
    in_degree
        Instead of `k`, the number of parents of each node.
    connected
        With `in_degree`, one root has no parents and reaches every node.
    same_step
        Let edges of lag 0 be chosen too. They count towards `k`, and form no cycle.
    estimator
        A name such as `"discrete"` or `"gaussian"`, or an `Estimator`.
    lag
        Sources enter with lags 1 to `lag`.
    max_lag
        How far automatic delays are sought, in steps. By default, as far as the rows allow.
    target_lag
        The length of a target's own history. It follows `lag` unless given.
    correction
        Optimise bias-corrected information, not the raw maximum-likelihood value.
    adjust
        Look for outliers, missing values, trends, breaks, seasons, trial effects and hidden
        factors, and allow for them. It follows `correction` unless given.
    alpha
        The error rate of `k="auto"` and of the `significant` column.
    max_parents
        The most parents that a node may have.
    search
        `"auto"` proves what a fixed amount of work allows, `"exact"` finishes the proof
        at any cost, and `"greedy"` only adds one best parent after another.
    time
        The time column, where the data does not make it plain.
    trial
        The trial column, likewise.
    targets
        The only nodes that get parents.
    require
        `(source, target)` pairs that must be edges. They count towards `k`.
    forbid
        `(source, target)` pairs that may not be edges.
    covariates
        Nodes that every target is conditioned on, at no cost in edges.
    bootstrap
        The number of resamples for the `stability` column.
    workers
        The number of threads. By default, one for each processor.
    client
        A `dask.distributed` client to spread the work over.
    device
        `"cpu"`, or `"cuda"` for the discrete estimator's exhaustive search.
    checkpoint
        A file in which finished work is kept, and from which a rerun resumes.
    time_limit
        Seconds after which the fit returns its best graph so far.
    progress
        Whether to draw a progress bar. By default, only in a terminal or notebook.
    seed
        For the resamples of `bootstrap`. Nothing else depends on it.

    Returns
    -------
    Network
        The graph, the best graph for each smaller budget, and what is proved of them.

    References
    ----------
    Quinn, Pinar, Gao and Su, "Sparse Approximations of Directed Information Graphs".

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).integers(0, 2, (500, 3))
    >>> x[1:, 2] = x[:-1, 0] ^ x[:-1, 1]
    >>> fit(x).parents
    {0: (), 1: (), 2: (0, 1)}
    """
    given = locals()
    options = Options(
        **{each.name: given[each.name] for each in fields(Options) if each.name in given}
    )
    with collected_warnings():
        return fit_recording(read_for(data, options, time=time, trial=trial), options)


def fit_recording(recording: Recording, options: Options) -> Network:
    choose, fit_to = (
        (select_structural, structural_fit) if options.same_step else (select, _lagged_fit)
    )
    with collected_warnings() as warnings, runner_for(options, recording) as runner:
        selection = choose(within_range(recording), options, runner)
        fitted = fit_to(selection, options, runner)
    automatic = options.k == "auto" and options.in_degree is None
    settings = selection.settings | {
        "k": "auto" if automatic else fitted.budgets[-1].k,
        "alpha": float(options.alpha),
        "search": options.search,
        "bootstrap": int(options.bootstrap or 0),
        "seed": None if options.seed is None else int(options.seed),
    }
    kept = f"Kept the edges that the data supports at an error rate of {options.alpha:.3g}."
    network = Network(
        recording.names,
        fitted.budgets,
        settings | ({"same_step": True} if options.same_step else {}),
        selection.notes + (kept,) * automatic,
        tuple(warnings),
        edge_columns=fitted.columns,
        specification=json_value(selection.specification.as_json()),
        pairs=fitted.pairs,
    )
    return with_delays(network, selection, recording)


def _lagged_fit(selection: Selection, options: Options, runner: Runner) -> Fitted:
    scorer, choices = selection.scorer, selection.choices
    graphs, tested = _search(selection, options, runner)
    _test_families(selection, graphs, tested, runner)
    final = final_parents(graphs, len(choices))
    pairs = caveats_of_graph(selection, final, options, runner)
    last = [tested.get(family) for family in enumerate(final)]
    adjustment = adjustment_for(choices, list(zip(final, last, strict=True)), options.alpha)
    tests = ("p_value", "significant", *scorer.tests.columns)
    shares = _stability(selection, options, graphs[-1].edges, runner)

    def columns(pick: Pick) -> Columns:
        if (evidence := tested.get(pick[:2])) is None:
            found = {name: [math.nan] * len(pick.parents) for name in tests}
        else:
            found = adjustment.columns(evidence)
        if shares is not None:
            found["stability"] = [shares.get((each, pick.target), 0.0) for each in pick.parents]
        return found

    budgets = budgets_of(graphs, scorer, selection.positions, columns, runner)
    return Fitted(budgets, ("bits", *tests) + ("stability",) * (shares is not None), pairs)


def _search(selection: Selection, options: Options, runner: Runner) -> tuple[list[Graph], Tested]:
    """The graph of each budget, and the evidence that finding them took."""
    scorer, choices, search = (
        selection.scorer,
        selection.choices,
        Search.for_options(runner, options),
    )
    selection.check_capacity(_fullest_node(selection, options))
    tested: Tested = {(target, ()): Evidence([], {}) for target in range(len(choices))}
    if options.k == "auto" and options.in_degree is None:
        table = ParentTable(scorer, choices, len(choices))
        found = stepwise_selection(table, search, options.alpha)
        graphs = supported_graphs(table, [each.parents for each in found], search)
        tested |= {
            (target, parents): evidence
            for target, (parents, evidence, _) in enumerate(found)
            if evidence is not None
        }
    else:
        graphs = graphs_for(scorer, choices, options, search)
    if search.stopped:
        warn("The search was stopped early, so this is the best graph found so far.")
    return within_precision(graphs, scorer, choices), tested


def _fullest_node(selection: Selection, options: Options) -> int:
    """The most parents that the request forces on some node."""
    choices = selection.choices
    if options.in_degree is not None:
        return max(len(each.required) + each.most for each in choices)
    targets = sum(bool(each.most or each.required) for each in choices)
    edges = 0 if options.k == "auto" else int(options.k)
    forced = min(math.ceil(edges / max(targets, 1)), len(choices) - 1)
    return max(forced, *(len(each.required) for each in choices))


def _test_families(
    selection: Selection, graphs: list[Graph], tested: Tested, runner: Runner
) -> None:
    """Add the evidence that is lacking. Past the deadline, the last graph's comes first."""
    every = list(dict.fromkeys(pick[:2] for graph in graphs for pick in graph.changes))
    last = list(enumerate(final_parents(graphs, len(selection.choices))))
    on_time, grace = Grace(runner.deadline, 0), Grace(runner.deadline)
    for families, limit in ((every, on_time), (last, grace), (every, grace)):
        lacking = [each for each in families if each not in tested]
        tested |= evidence_in_time(selection.scorer, selection.choices, lacking, limit, runner)
    if not all(each in tested for each in every):
        which = "smaller graphs" if all(each in tested for each in last) else "this graph"
        warn(f"The fit was stopped early, so some edges of {which} have no p-value.")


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
