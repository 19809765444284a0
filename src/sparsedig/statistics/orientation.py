"""How sure the direction of each same-step edge is, and the odds of every pair."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from sparsedig.design.structural import BOTH, PAST, PRESENT
from sparsedig.estimators.tails import with_one_degree
from sparsedig.execution import Runner
from sparsedig.search.families import MAX_LIKELY, SHORTLIST_WORK, Families, FamilySearch
from sparsedig.search.partial_fits import single_gains
from sparsedig.statistics.noise_shape import evidence_against, shape_ratios
from sparsedig.statistics.structural_selection import Supported
from sparsedig.statistics.two_groups import log_odds_of
from sparsedig.structures.acyclic import AcyclicProgram
from sparsedig.structures.acyclic_budget import work_allowed

TEMPER = 0.5  # no model of real data is right, so its likelihood of a direction counts this much
SURE = 14.0  # nats of log-likelihood, past which a direction is not looked into further
GUESS = 2.0  # log odds, too low for an arrow
TURNED = 1  # how many more parents a node may get, if it has too many links to try every set


def direction_odds(supported: Supported, runner: Runner) -> np.ndarray:
    """The log odds that a same-step link runs `[source, target]` and not back; 0 if there is none.

    They are a profile likelihood ratio: the graph against the best in which that edge does not
    point that way, while any other same-step edge may turn round too. So an edge that differs among
    Markov equivalent graphs has even odds. A search that is cut short only gives lower odds.
    """
    graph, searches = supported.graph, supported.searches
    edges = graph >= PRESENT
    if not edges.any():
        return np.zeros(graph.shape)
    odds = TEMPER * _profile_gaps(supported, searches, supported.against, runner)
    if static := searches if supported.tests.design.is_static else supported.rivals:
        # That bursts go one way, or that links are probably dynamic, is only enough for a guess.
        ratios = shape_ratios(static[0].design, graph, np.argwhere(edges), bursts=False)
        gaps = _profile_gaps(supported, static, evidence_against(edges, ratios), runner)
        odds = np.minimum(odds, (TEMPER * gaps).clip(GUESS))
    return odds - odds.T


def _profile_gaps(
    supported: Supported, searches: Sequence[FamilySearch], against: np.ndarray, runner: Runner
) -> np.ndarray:
    """What the best graph loses if an edge may not point as it does. `against` is charged."""
    graph, costs = supported.graph, supported.costs + supported.prices
    edges = graph >= PRESENT
    # The links are taken as given, so they pay no price whichever way they point.
    linked, own = edges | edges.T, supported.costs + (against - supported.against)[:, :, None]
    costs[:, :, PRESENT:] = np.where(linked[:, :, None], own[:, :, PRESENT:], np.inf)
    parts, whole = [], np.zeros(len(graph), bool)
    for each in searches:
        modes = graph[:, each.target]
        sources = each.among(linked[:, each.target] | (modes > 0))
        for most in () if runner.deadline.passed else (math.inf, int((modes > 0).sum()) + TURNED):
            found, _ = each.undominated(costs, SHORTLIST_WORK, sources, most)
            if 0 < len(found.gains) <= MAX_LIKELY:
                parts.append(found)
                whole[each.target] = True
                break
        else:
            lagged = np.where(np.arange(BOTH + 1) == PAST, costs, np.inf)
            parts += [each.single(modes), each.path(lagged, 0)]
    pool, judged = Families.joined(parts), edges & whole & whole[:, None]
    worths, allowance = pool.worths(costs), work_allowed(len(edges))
    program = AcyclicProgram(pool, worths, runner.deadline, allowance)
    as_found = ~(program.presents & ~edges.T[pool.targets]).any(axis=1)
    start = program.best_each(np.where(as_found, worths, -np.inf))
    best, gaps = worths[start].sum(), np.zeros(edges.shape)
    program.solve(start=start)  # each edge starts from this basis
    for source, target in np.argwhere(judged).tolist():
        program.allowance = allowance / judged.sum()
        others = (pool.targets != target) | ~program.presents[:, source]
        gaps[source, target] = best - program.solve(allowed=others, floor=best - SURE).bound
    return gaps.clip(0, SURE)


class PairOdds(NamedTuple):
    """Log odds for each `[source, target]`, or −∞ where no edge is allowed.

    Attributes:
        lagged: Of an edge with a lag.
        shared: Of a link within the step, whichever way it runs.
        directions: Of that link running this way.
    """

    lagged: np.ndarray
    shared: np.ndarray
    directions: np.ndarray

    @property
    def linked(self) -> np.ndarray:
        return np.maximum(self.lagged, self.shared)

    @property
    def directed(self) -> np.ndarray:
        """The odds of "linked, and this way" against "not linked, or the other way"."""
        linked, this_way = log_expit(self.shared), self.directions
        other = np.logaddexp(log_expit(-self.shared), linked + log_expit(-this_way))
        return np.maximum(self.lagged, linked + log_expit(this_way) - other)


def pair_odds(supported: Supported, directions: np.ndarray) -> PairOdds:
    """Each pair is judged given the other parents. `directions` are from `direction_odds`."""
    design, graph, costs = supported.tests.design, supported.graph, supported.biases
    gains = np.full(costs.shape, -np.inf)
    for each in supported.searches:
        target, modes = each.target, graph[:, each.target]
        system = design.system(target, each.sources, design.parent_columns(target, modes))
        gains[each.sources, target] = single_gains(system, design.block, design.rows)
        gains[modes > 0, target] = -np.inf
        gains[modes > 0, target, modes[modes > 0]] = supported.tests.gains(target, modes)
    squares = with_one_degree(2 * gains.clip(0), design.widths) * np.where(
        gains > -np.inf, 1, np.nan
    )
    odds = np.full(gains.shape, -np.inf)
    odds[:, :, PAST] = log_odds_of(np.where(graph == BOTH, squares[..., BOTH], squares[..., PAST]))
    odds[:, :, PRESENT] = log_odds_of(
        np.where(graph == BOTH, squares[..., BOTH], squares[..., PRESENT])
    )
    # What failed a test is less likely than not, whatever it gains.
    failed = np.isinf(supported.prices)
    failed[:, :, PRESENT:] |= failed[:, :, PRESENT:].transpose(1, 0, 2)
    odds = np.where(failed & (graph[:, :, None] & np.arange(BOTH + 1) == 0), log_expit(odds), odds)
    lagged = odds[:, :, PAST]
    edges, shared = graph >= PRESENT, odds[:, :, PRESENT:].max(axis=2)
    # The present of a descendant tells of a node too, so a pair has to show from both ends.
    allowed = np.zeros_like(edges)
    for each in supported.searches:
        allowed[each.sources, each.target] = True
    others = np.where(np.isfinite(shared.T), np.minimum(shared, shared.T), shared)
    shared = np.where(edges, shared, np.where(edges.T, shared.T, others))
    directions = directions.copy()
    likeliest = np.argsort(
        -np.where(edges | edges.T | np.tri(len(graph), dtype=bool), -np.inf, shared), None
    )
    pairs = np.column_stack(np.unravel_index(likeliest[: design.nodes], graph.shape))
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & ~(edges | edges.T)[*pairs.T]]
    ratios = shape_ratios(design, graph, np.vstack([pairs, np.argwhere(edges)]))[: len(pairs)]
    directions[*pairs.T], directions[*pairs.T[::-1]] = TEMPER * ratios, -TEMPER * ratios
    directions[~allowed.T] = TEMPER * SURE
    return PairOdds(
        np.where(allowed, lagged, -np.inf), np.where(allowed, shared, -np.inf), directions
    )
