"""Fits and rankings with `same_step=True`: the structural VAR in place of the lagged model."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from sparsedig.analyses.budgets import Fitted
from sparsedig.analyses.candidates import likeliest_pairs
from sparsedig.analyses.caveats import caveats_of_graph
from sparsedig.design.design import Design, Parents
from sparsedig.design.same_step import MIN_REACH
from sparsedig.design.structural import PAST, PRESENT, StructuralDesign
from sparsedig.errors import InputError, listed, warn
from sparsedig.estimators import BY_NAME, Gaussian
from sparsedig.execution import Runner
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.results import Budget, Certificate, Family
from sparsedig.search import Choices
from sparsedig.selection import Selection, select
from sparsedig.statistics.orientation import PairOdds, direction_odds, pair_odds
from sparsedig.statistics.residual_correlation import correlations_of
from sparsedig.statistics.same_step_pairs import same_step_pairs
from sparsedig.statistics.stability import Plan, edge_stability
from sparsedig.statistics.structural_selection import Supported, supported_graph
from sparsedig.structures.acyclic import ranks_of
from sparsedig.structures.acyclic_budget import AcyclicBudget

COLUMNS = ("bits", "probability", "p_value", "significant", "lag", "sign", "direction", "oriented")
ORIENTED = 0.95  # the least `direction` of an edge that is shown with an arrow
RESAMPLE_WORK = 5e6  # for each node, in rough nanoseconds


def select_structural(recording: Recording, options: Options, runner: Runner) -> Selection:
    """The usual choices, for an estimator that can take a source's present."""
    asked = option("same_step", True)
    if isinstance(recording, SpikeRecording):
        raise InputError(f"{asked} is for series. Spike times have no steps to share.")
    named = Gaussian() if options.estimator == "auto" else options.estimator
    kind = BY_NAME.get(named) if isinstance(named, str) else named
    if not getattr(kind, "takes_same_step", True):
        able = listed(name for name, each in BY_NAME.items() if each.takes_same_step)
        name = getattr(kind, "name", named)
        raise InputError(f"{asked} does not work with estimator {name!r}. It works with {able}.")
    if recording.categories:
        names = listed(recording.names[node] for node in recording.categories)
        raise InputError(f"{asked} takes only quantities. Leave out these categories: {names}.")
    return select(recording, replace(options, estimator=named), runner)


def structural_odds(selection: Selection, options: Options, runner: Runner) -> np.ndarray:
    """The posterior log odds that `[source, target]` is an edge, of any lag."""
    supported = _supported(selection.design, selection.choices, options, runner)
    return pair_odds(supported, direction_odds(supported, runner)).directed


def structural_fit(selection: Selection, options: Options, runner: Runner) -> Fitted:
    supported = _supported(selection.design, selection.choices, options, runner)
    design, automatic = supported.tests.design, options.chooses_k
    _warn_of_factors(selection, int((supported.graph >= PRESENT).sum()), options.alpha)
    if design.is_static:
        warn(
            "These series seem to have been smoothed after they were coupled, as in fMRI, so their "
            "pasts cannot orient same-step edges. Directions rest on colliders and on skew, and "
            "those without an arrow take the signals to come in upward bursts."
        )
    # Directions are judged in the supported graph whatever k is: a sparser one would mislead.
    odds = pair_odds(supported, directions := direction_odds(supported, runner))
    tables = {"probability": expit(odds.linked), "direction": expit(directions)}
    for each in selection.choices:
        tables["probability"][list(each.required), each.target] = 1.0
    chosen = _likely(supported.graph, odds, selection) if options.k == "likely" else supported.graph
    k = int(np.count_nonzero(chosen) if automatic else options.k)
    budget = AcyclicBudget(supported.searches, supported.costs, k, options.search, runner)
    if automatic:
        is_best_part = budget.among(chosen)
    else:
        is_best_part = False
        budget.improve(supported.pool, supported.graph)
    budget.prove(supported.pool, improves=not automatic)
    if runner.deadline.passed:
        warn("The search was stopped early, so this is the best graph found so far.")
    if (shares := _stability(selection, options, k, runner)) is not None:
        tables["stability"] = np.zeros(supported.graph.shape)
        for edge, share in shares.items():
            tables["stability"][edge] = share

    bits, widest = 1 / math.log(2) / design.rows, max(each.most for each in supported.searches)
    budgets, before = [], np.zeros_like(supported.graph)
    for edges in range(budget.fewest, k + 1):
        families, is_proved = budget.graphs[edges], budget.is_proved(edges)
        graph, values = families.graph, families.worths(supported.costs) * bits
        changes = [
            _family(selection, supported, tables, target, graph[:, target], values.item(target))
            for target in np.flatnonzero((graph != before).any(axis=0)).tolist()
        ]
        information, before = float(values.sum()), graph
        certificate = Certificate(
            is_proved,
            information if is_proved else budget.upper.item(edges) * bits,
            widest * is_proved,
            is_best_part or (automatic and edges == k),
        )
        budgets.append(Budget(edges, information, certificate, tuple(changes)))
    residuals = [
        design.residuals([target], design.given[target] + design.parent_columns(target, modes))
        for target, modes in enumerate(before.T)
    ]
    left = correlations_of(np.vstack(residuals))
    pairs = caveats_of_graph(selection, _parents(before), options, runner, left)
    left_out = []
    for source, target, mode in _left_out(before, odds):
        modes = before[:, target].copy()
        modes[source] = mode
        family = _family(selection, supported, tables, target, modes, 0.0)
        left_out.append(family.of(selection.positions.item(source)))
    columns = COLUMNS + ("stability",) * (shares is not None)
    return Fitted(tuple(budgets), columns, pairs, tuple(left_out))


def _left_out(graph: np.ndarray, odds: PairOdds) -> list[tuple[int, int, int]]:
    """The likeliest other edges, with their modes. A same-step link comes its likelier way."""
    ways = odds.directions - odds.directions.T
    is_listed = np.where(ways, ways > 0, ~np.tri(len(graph), dtype=bool)) & (graph.T < PRESENT)
    either = np.where(
        (graph > 0) | (~is_listed & (odds.shared > odds.lagged)), -np.inf, odds.linked
    )
    return [
        (*pair, PRESENT if odds.shared[pair] > odds.lagged[pair] else PAST)
        for pair in likeliest_pairs(either)
    ]


def _likely(graph: np.ndarray, odds: PairOdds, selection: Selection) -> np.ndarray:
    """The edges that are more likely than not, turned so as to leave no cycle."""
    kept = odds.linked > 0
    for each in selection.choices:
        kept[list(each.required), each.target] = True
    likely, ranks = graph * kept, ranks_of(graph)
    for source, target, mode in _left_out(graph, odds):
        if mode == PRESENT and ranks[source] > ranks[target]:
            source, target = target, source
        choices = selection.choices[target]
        has_room = np.count_nonzero(likely[:, target]) < len(choices.required) + choices.most
        if odds.linked[source, target] > 0 and has_room:
            likely[source, target] |= mode
    return likely


def _warn_of_factors(selection: Selection, edges: int, alpha: float) -> None:
    """A common factor takes many same-step edges to imitate, and leaves few pairs beyond itself."""
    if selection.same_step is None:
        return
    pairs = len(same_step_pairs(selection.same_step, alpha))
    if edges - pairs >= max(pairs, len(selection.choices) / 2, MIN_REACH):
        warn(
            f"Of {edges:,} same-step edges, only about {pairs:,} show beyond a common factor. "
            "The others may only carry a hidden cause that reaches many series at once. If you "
            f"have recorded it, name it in {option('covariates')}."
        )


def _supported(
    design: Design, choices: list[Choices], options: Options, runner: Runner
) -> Supported:
    sources = [each.sources if each.most else each.required for each in choices]
    return supported_graph(StructuralDesign(design, sources), choices, options, runner)


def _stability(
    selection: Selection, options: Options, k: int, runner: Runner
) -> dict[tuple[int, int], float] | None:
    if not options.bootstrap:
        return None
    # Only what a search reads goes to the resamples, which may run on other machines.
    kept = ("alpha", "correction", "bootstrap", "seed")
    sized = Options(k=k, **{name: getattr(options, name) for name in kept})
    plan = Plan(selection.design, selection.specification.estimator, selection.choices, sized)
    return edge_stability(plan, RESAMPLE_WORK * len(plan.choices), runner, _fit_resample)


def _fit_resample(plan: Plan, design: Design, runner: Runner) -> tuple[list[Parents], bool]:
    """The best graph of the plan's size, without the proof."""
    found = _supported(design, plan.choices, plan.options, runner)
    budget = AcyclicBudget(found.searches, found.costs, int(plan.options.k), "greedy", runner)
    budget.improve(found.pool, found.graph)
    return _parents(budget.graphs[budget.k].graph), runner.deadline.passed


def _parents(graph: np.ndarray) -> list[Parents]:
    return [tuple(np.flatnonzero(modes).tolist()) for modes in graph.T]


def _family(
    selection: Selection,
    supported: Supported,
    tables: dict[str, np.ndarray],
    target: int,
    modes: np.ndarray,
    value: float,
) -> Family:
    tests, parents, positions = supported.tests, np.flatnonzero(modes), selection.positions
    gains = tests.gains(target, modes) - supported.biases[parents, target, modes[parents]]
    # Time orients a lagged edge.
    sure = np.where(modes[parents] >= PRESENT, tables["direction"][parents, target], 1.0)
    columns = {
        "bits": (gains / math.log(2) / tests.design.rows).tolist(),
        **supported.adjustment.columns(
            tests.evidence(target, modes), supported.odds[parents, target].tolist()
        ),
        **{name: table[parents, target].tolist() for name, table in tables.items()},
        "direction": sure.tolist(),
        "oriented": (sure >= ORIENTED).tolist(),
    }
    return Family(
        positions.item(target),
        tuple(positions[parents].tolist()),
        value,
        {name: tuple(values) for name, values in columns.items() if len(parents)},
    )
