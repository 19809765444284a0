"""Whether to look for hidden factors, and for how many."""

import math
from typing import NamedTuple

from sparsedig.design.design import Design, Parents
from sparsedig.design.factors import Factors
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.selection.lags import longest_lag
from sparsedig.statistics.residual_correlation import ResidualCorrelations, residual_correlations
from sparsedig.structures.penalty import MAX_PROPOSED, L0Penalty

MAX_FACTORS, MAX_STATES, MAX_COLUMNS = 10, 60, 3000
MIN_DEPTH, MIN_ROWS = 3, 50


class Pilot(NamedTuple):
    """A greedy graph, and the same-step correlations that it leaves."""

    parents: list[Parents]
    same_step: ResidualCorrelations


def pilot_fit(scorer: Scorer, choices: list[Choices], runner: Runner) -> Pilot | None:
    too_small = scorer.rows < MIN_ROWS or len(choices) < 2
    if not scorer.fits.has_residuals or too_small or runner.deadline.passed:
        return None
    table = ParentTable(scorer, choices, MAX_PROPOSED)
    goal = L0Penalty(table, 0.05 / len(choices) ** 2)
    Search(runner, "greedy").grow(table, goal)
    parents = goal.best_sets(table)
    return Pilot(parents, residual_correlations(scorer, parents, runner))


def factors_to_try(pilot: Pilot | None, design: Design) -> Factors | None:
    """A factor leaves series moving together within a step, or makes them each other's parents."""
    if pilot is None:
        return None
    edges = {(source, target) for target, each in enumerate(pilot.parents) for source in each}
    if not (pilot.same_step.beat_chance(edges) or _hides_in_proxies(edges, design)):
        return None
    longest = longest_lag(design.history, design.nodes, takes_states=False)
    depth = min(longest, max(design.lag, MIN_DEPTH), max(MAX_COLUMNS // design.nodes, 1))
    return Factors(min(design.nodes // 2, MAX_FACTORS, MAX_STATES // (depth + 1)), depth)


def _hides_in_proxies(edges: set[tuple[int, int]], design: Design) -> bool:
    """Long histories can predict a slow factor so well that no correlation is left."""
    return design.depth > MIN_DEPTH and (
        _is_reciprocal(edges, design.nodes)
        or (design.reversal.is_correlated and design.reversal.is_reversible)
    )


def _is_reciprocal(edges: set[tuple[int, int]], nodes: int) -> bool:
    """Whether more edges go both ways than would in a random graph."""
    mutual = sum(edge[::-1] in edges for edge in edges) / 2
    expected = len(edges) ** 2 / (2 * nodes * (nodes - 1))
    return mutual > expected + 2 * math.sqrt(expected) + 1 or len(edges) > nodes**2 / 4
