"""Whether to look for hidden factors, and for how many."""

from sparsedig.design.design import Design
from sparsedig.design.factors import Factors
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.selection.lags import longest_lag
from sparsedig.statistics.residual_correlation import ResidualCorrelations, residual_correlations
from sparsedig.structures.penalty import MAX_PROPOSED, L0Penalty

MAX_FACTORS, MAX_STATES, MAX_COLUMNS = 10, 60, 3000
MIN_DEPTH, MIN_ROWS = 3, 50


def pilot_correlations(
    scorer: Scorer, choices: list[Choices], runner: Runner
) -> ResidualCorrelations | None:
    """The same-step correlations that a greedy graph leaves."""
    if (
        not scorer.fits.has_residuals
        or scorer.rows < MIN_ROWS
        or len(choices) < 2
        or runner.deadline.passed
    ):
        return None
    table = ParentTable(scorer, choices, MAX_PROPOSED)
    goal = L0Penalty(table, 0.05 / len(choices) ** 2)
    Search(runner, "greedy").grow(table, goal)
    return residual_correlations(scorer, goal.best_sets(table), runner)


def factors_to_try(same_step: ResidualCorrelations | None, design: Design) -> Factors | None:
    """A factor that can make false edges also leaves series moving together within a step."""
    if same_step is None or not same_step.beat_chance():
        return None
    longest = longest_lag(design.history, design.nodes, takes_states=False)
    depth = min(longest, max(design.lag, MIN_DEPTH), max(MAX_COLUMNS // design.nodes, 1))
    return Factors(min(design.nodes // 2, MAX_FACTORS, MAX_STATES // (depth + 1)), depth)
