"""From a study to the budgets of a result: search, test, resample, describe."""

import math
from collections import defaultdict
from typing import NamedTuple

from sparsedig.analyses.edge_columns import Columns, describe
from sparsedig.errors import warn
from sparsedig.estimators import Discrete
from sparsedig.estimators.scorer import Evidence, Parents
from sparsedig.execution import Runner
from sparsedig.inference.diagnosis import (
    warn_of_thin_tables,
)
from sparsedig.inference.links import supported_links
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.results.network import Budget
from sparsedig.search import ParentTable, Search
from sparsedig.statistics.multiple_testing import Adjustment, examine_sets, searched_pairs
from sparsedig.statistics.stability import edge_stability
from sparsedig.statistics.stepwise import Support, searched_log_p
from sparsedig.structures.graph import Graph, Pick
from sparsedig.structures.optimum import final_parents, graphs_ending_in, graphs_for

Tested = dict[tuple[int, Parents], Evidence]


class Analysis(NamedTuple):
    budgets: tuple[Budget, ...]
    settings: dict[str, object]
    notes: tuple[str, ...]


def analyse(study: Study, options: Options, runner: Runner) -> Analysis:
    search = Search.for_options(runner, options)
    notes: list[str] = []
    automatic = options.k == "auto" and options.in_degree is None
    tested: Tested = {}
    if automatic:
        study.check_capacity(max(len(each.required) for each in study.choices))
        table = ParentTable(study.scorer, study.choices, len(study.choices))
        found = supported_links(study, table, search, options.alpha, notes)
        graphs = graphs_ending_in(table, [each.parents for each in found], search)
        tested = {(target, each.parents): each.evidence for target, each in enumerate(found)}
        notes.append(
            f"Kept the edges that the data supports at an error rate of {options.alpha:.3g}."
        )
        if graphs[-1].upper_bound > graphs[-1].information:
            notes.append(
                "Tests chose these edges. The certificate compares their bits with those of any "
                "graph of the same size, supported or not."
            )
    else:
        study.check_capacity(_fullest_node(study, options))
        graphs = graphs_for(study.scorer, study.choices, options, search)
    if search.stopped:
        warn("The search was stopped early, so this is the best graph found so far.")

    _test_families(study, graphs, tested, runner)
    final = final_parents(graphs, len(study.choices))
    if study.design is not None and isinstance(study.estimator, Discrete):
        warn_of_thin_tables(study.scorer, study.design, final)
    chosen = [
        Support(each, tested.get((target, each), Evidence([], {})))
        for target, each in enumerate(final)
    ]
    adjustment = Adjustment(
        searched_pairs(study.choices), searched_log_p(study.choices, chosen), options.alpha
    )
    shares = edge_stability(study, options, graphs[-1].edges, runner) if options.bootstrap else None

    def columns(pick: Pick) -> Columns:
        result = adjustment.columns(tested[pick.target, pick.parents])
        if shares is not None:
            result["stability"] = [
                shares.get((parent, pick.target), 0.0) for parent in pick.parents
            ]
        return result

    settings: dict[str, object] = {
        "k": "auto" if automatic else graphs[-1].edges,
        "alpha": float(options.alpha),
        "search": options.search,
        "bootstrap": int(options.bootstrap or 0),
        "seed": None if options.seed is None else int(options.seed),
    }
    return Analysis(
        describe(graphs, study.scorer, study.usable, columns, runner), settings, tuple(notes)
    )


def _fullest_node(study: Study, options: Options) -> int:
    """The most parents that the request forces on some node."""
    if options.in_degree is not None:
        return max(len(each.required) + each.most for each in study.choices)
    targets = sum(bool(each.most or each.required) for each in study.choices)
    forced = min(math.ceil(int(options.k) / max(targets, 1)), len(study.choices) - 1)
    return max(forced, *(len(each.required) for each in study.choices))


def _test_families(study: Study, graphs: list[Graph], tested: Tested, runner: Runner) -> None:
    wanted: dict[int, dict[Parents, None]] = defaultdict(dict)
    for target, parents, _ in (pick for graph in graphs for pick in graph.changes):
        if parents and (target, parents) not in tested:
            wanted[target][parents] = None
    tasks = [
        ((study.choices[target], list(sets)), study.scorer.evidence_work * len(sets))
        for target, sets in wanted.items()
    ]
    runner.progress.stage("Testing edges", sum(cost for _, cost in tasks))
    for (choices, sets), results in runner.map(examine_sets, study.scorer, tasks):
        tested.update(
            {(choices.target, each): result for each, result in zip(sets, results, strict=True)}
        )
