"""The lagged and same-step edges that the data supports."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsedig.design.structural import BOTH, PAST, PRESENT, StructuralDesign
from sparsedig.estimators.tails import chi_square_of
from sparsedig.estimators.tests import Evidence
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.search import Choices
from sparsedig.search.families import SHORTLIST_WORK, Families, FamilySearch
from sparsedig.statistics.multiple_testing import SHARE_OF_PAIRS, Adjustment, searched_pairs
from sparsedig.statistics.noise_shape import evidence_against, shape_ratios
from sparsedig.statistics.static_links import static_odds
from sparsedig.statistics.structural_tests import StructuralTests
from sparsedig.statistics.two_groups import log_odds_of
from sparsedig.structures.acyclic import AcyclicProgram
from sparsedig.structures.acyclic_budget import work_allowed
from sparsedig.structures.penalty import MAX_LEVEL

MAX_ROUNDS = 6
DOUBT = -4.0  # the log odds of static links above which an arrow has to hold for them too
# Two nodes are tested at a lag in each direction, and once within the step.
TESTS_PER_PAIR = 1.5


class Supported(NamedTuple):
    """The graph that passed the tests, and what was settled on the way. Costs are in nats.

    Attributes:
        graph: `[source, target]`, how each source enters.
        costs: `[source, target, mode]`, what is taken off a gain to give its value: `biases`, a
            charge for a source's second block, and the evidence of the noise against a direction.
        against: `[source, target]`, that evidence alone.
        prices: Likewise, what an edge has to be worth to be significant, or ∞ if it failed a test.
        pool: The parent sets from which the graph was chosen.
        odds: `[source, target]`, the log odds that the adjustment took the graph's edges to have.
        rivals: The searches for static links, if links are taken as dynamic but in doubt.
    """

    graph: np.ndarray
    biases: np.ndarray
    costs: np.ndarray
    against: np.ndarray
    prices: np.ndarray
    pool: Families
    searches: list[FamilySearch]
    tests: StructuralTests
    adjustment: Adjustment
    odds: np.ndarray
    rivals: tuple[FamilySearch, ...] = ()


def supported_graph(
    design: StructuralDesign, choices: list[Choices], options: Options, runner: Runner
) -> Supported:
    """The graph of dynamic links or, if that shows them to be static, of static ones."""
    found = _alternate(design, choices, options, runner, np.zeros((design.nodes,) * 2, bool))
    if not options.correction or runner.deadline.passed:
        return found
    odds, noise = static_odds(design, found.graph)
    if odds > 0:
        return _alternate(design.static(noise), choices, options, runner, found.graph >= PRESENT)
    if odds > DOUBT:
        static = design.static(noise)
        return found._replace(rivals=tuple(FamilySearch(static, each) for each in choices))
    return found


def _alternate(
    design: StructuralDesign,
    choices: list[Choices],
    options: Options,
    runner: Runner,
    linked: np.ndarray,
) -> Supported:
    """Alternate the best acyclic graph under an L0 penalty with tests of its edges.

    Each graph also shows which pairs are linked, and given what to judge the shape of their noise.
    `linked` are the pairs that are known beforehand.
    """
    searches, tests = [FamilySearch(design, each) for each in choices], StructuralTests(design)
    free = np.ones((design.nodes,) * 2, bool)
    for each in choices:
        free[list(each.required), each.target] = False
    pairs = TESTS_PER_PAIR * searched_pairs(choices)
    biases, plain = _costs(design, options.correction)
    failed, against = np.zeros(plain.shape, bool), np.zeros(free.shape)
    level = 2 * design.nodes * options.alpha / pairs
    allowance = work_allowed(design.nodes) / MAX_ROUNDS
    parts: dict[int, Families] = {}
    graph, stale, cuts = np.zeros_like(free, np.int8), list(range(design.nodes)), None

    def charged(edges: np.ndarray) -> np.ndarray:
        """The costs, once the noise of these pairs has been judged anew."""
        if options.correction:
            found = evidence_against(edges, shape_ratios(design, graph, np.argwhere(edges)))
            np.copyto(against, found, where=edges | edges.T)
        return plain + against[:, :, None] * (np.arange(BOTH + 1) >= PRESENT)

    costs = charged(linked)
    runner.progress.stage("Searching same-step edges", design.nodes * SHORTLIST_WORK)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        prices = np.where(failed, np.inf, _prices(design, level, biases))
        # What the noise says only raises costs of presents, so it makes no dominated set matter.
        tasks = [(searches[target], plain + prices) for target in stale]
        found = runner.each(
            lambda task: task[0].likely(task[1], runner.deadline), tasks, SHORTLIST_WORK
        )
        parts |= zip(stale, found, strict=True)
        pool = Families.joined(parts.values())
        worths = pool.worths(costs + prices)
        program = AcyclicProgram(pool, worths, runner.deadline, allowance, cuts)
        best = pool.take(program.solve().chosen).graph
        before, (graph, adjustment, odds) = (
            graph,
            _eliminate(best, free, tests, pairs, options.alpha),
        )
        if not rounds_left or runner.deadline.passed:
            break
        dropped, cuts = best != graph, program.cuts
        for source, target in np.argwhere(dropped).tolist():
            mode = best.item(source, target)
            failed[source, target, [PAST] if mode == PAST else [PRESENT, BOTH]] = True
        stale = np.flatnonzero((dropped & (best == PAST)).any(axis=0)).tolist()
        level, costs = options.alpha / pairs, charged(graph >= PRESENT)
        if not dropped.any() and (not against[graph >= PRESENT].any() or (graph == before).all()):
            break
    prices = np.where(failed, np.inf, _prices(design, options.alpha / pairs, biases))
    return Supported(graph, biases, costs, against, prices, pool, searches, tests, adjustment, odds)


def _costs(design: StructuralDesign, correction: bool) -> tuple[np.ndarray, np.ndarray]:
    """What noise would gain, and that with the extended BIC's charge for a second block."""
    left = np.maximum([design.residual_df(target) - 2 for target in range(design.nodes)], 1)
    biases = design.widths * (design.rows / 2 / left * correction)[:, None]
    return biases, biases + (np.arange(BOTH + 1) == BOTH) * math.log(
        design.rows * design.nodes
    ) / 2 * correction


def _prices(design: StructuralDesign, level: float, biases: np.ndarray) -> np.ndarray:
    widths = np.arange(design.block + 1)
    prices = chdtri(np.maximum(widths, 1), min(level, MAX_LEVEL))[design.widths] / 2 - biases
    # Without a bias, nothing else would keep a needless second block out.
    prices[:, :, BOTH] = prices[:, :, PAST] + (0 if biases.any() else prices[:, :, PRESENT])
    return np.maximum(prices, 0)


def _eliminate(
    graph: np.ndarray, free: np.ndarray, tests: StructuralTests, pairs: float, alpha: float
) -> tuple[np.ndarray, Adjustment, np.ndarray]:
    """Drop each target's weakest edge if it fails the adjustment, until none does."""
    graph, nodes = graph.copy(), np.arange(len(graph))
    while True:
        log_p = np.full(graph.shape, -np.inf)
        for target in nodes.tolist():
            modes = graph[:, target]
            log_p[modes > 0, target] = tests.evidence(target, modes).log_p
        adjustment = Adjustment(pairs, log_p[free & (graph > 0)], alpha)
        odds = np.full(graph.shape, -np.inf)
        if log_p[free].max(initial=-np.inf) > math.log(SHARE_OF_PAIRS * alpha / pairs):
            # The pairs that are not in the graph count as typical of chance.
            squares = np.ones(graph.shape)
            squares[graph > 0] = list(map(chi_square_of, log_p[graph > 0]))
            odds = log_odds_of(squares)
        tested = free & (graph > 0)
        log_p[tested] = adjustment.log_p_values(Evidence(log_p[tested].tolist(), {}), odds[tested])
        log_p[~free] = -np.inf
        weakest = log_p.argmax(axis=0)
        fails = log_p[weakest, nodes] > math.log(alpha)
        if not fails.any():
            return graph, adjustment, odds
        graph[weakest[fails], nodes[fails]] = 0
