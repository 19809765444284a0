"""When the edges change: an exact optimum on a grid of blocks, whose breaks are then tested."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtri

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.sums import Span, Sums
from sparsedig.execution import Runner
from sparsedig.statistics.differences import combined, family_wise, jackknifed
from sparsedig.statistics.part_regressions import Regressions, degrees_of, ridged
from sparsedig.statistics.strengths import batches, directions, measure
from sparsedig.structures.segmentation import BlockSums, best_cuts, segment_values

MAX_BLOCKS, MIN_BLOCK_ROWS, ROWS_PER_GIVEN = 100, 20, 4
COARSE_PARTS = 8  # in which the edges' directions are found
MAX_FREE = 6  # a target's stronger candidates are parents in every segment
EDGE_PRICE = 1.0  # the deviance that an absent edge gains on average
PROPOSAL_LEVEL = 0.05  # the chance that some single cut pays its price where nothing changes
FINE_STEPS = 24


def block_grid(sums: Sums, whole: Span) -> list[Span]:
    rows = max(MIN_BLOCK_ROWS, ROWS_PER_GIVEN * sums.given.sum(axis=1).max())
    return sums.cut(whole, int(np.clip(sums.rows(whole) // rows, 1, MAX_BLOCKS)))


def optimal_breaks(sums: Sums, blocks: list[Span], shortest: int, runner: Runner) -> list[int]:
    """The rows at which the best partition of the blocks has its cuts.

    Each block has its own level, own dynamics and variance, so only slopes can pay for a cut.
    """
    whole = blocks[0][0], blocks[-1][1]
    found = measure(sums, sums.cut(whole, min(COARSE_PARTS, max(len(blocks) // 4, 1))), runner)
    mixes, evidence = directions(sums, found).mixes, found.wald.sum(axis=0)
    # For a target with several responses, a source enters with its mix for the main one.
    mixes = mixes[np.arange(len(mixes)), :, (mixes**2).sum(axis=1).argmax(axis=1)]
    (targets, slots), families = sums.edges, []
    for target in np.unique(targets).tolist():
        own = np.flatnonzero(targets == target)
        own = own[np.argsort(-evidence[own], kind="stable")]
        responses = sums.responses[target]
        columns = np.r_[sums.blocks[target, slots[own]].ravel(), responses]
        mix = block_diag(*mixes[own][..., None], np.eye(len(responses)))
        families.append((np.flatnonzero(sums.given[target]), columns, mix))
    tasks = [(blocks[run], work) for run, work in batches(sums, blocks)]
    runner.progress.stage("Summing blocks", sum(work for _, work in tasks))
    pieces = [each for _, each in runner.map(_block_products, (sums, families), tasks)]
    searches = []
    for products in map(np.concatenate, zip(*pieces, strict=True)):
        count = products.shape[1] - sums.responses.shape[1]
        free = min(count, MAX_FREE)
        work = 20.0 * len(blocks) ** 2 * (2**free + count**3 / 30)
        searches.append((BlockSums(_as_deviance(products, count), count - free, free), work))
    runner.progress.stage("Searching for breaks", sum(work for _, work in searches))
    values = sum(each for _, each in runner.map(_values, EDGE_PRICE, searches))
    price = chdtri(len(targets), PROPOSAL_LEVEL / len(blocks)) - EDGE_PRICE * len(targets)
    return [int(blocks[cut][0]) for cut in best_cuts(np.asarray(values), price, shortest)]


def _values(price: float, sums: BlockSums) -> np.ndarray:
    """The segments' values, less what each would gain by chance from being free to drop an edge.

    For an edge whose deviance is a χ² with the noncentrality λ, that is E(1 − χ²)₊, which is close
    to 0.484 exp(−0.41 λ). Over many edges it would pay for cuts that make short segments.
    """
    total, sources = sums.products.sum(axis=0), sums.kept + sums.free
    inverse = np.linalg.inv(ridged(total[:sources, :sources].copy()))
    deviances = ((inverse @ total[:sources, sources:]) ** 2).sum(axis=1) / inverse.diagonal()
    bounds = np.arange(len(sums.products) + 1)
    expected = np.outer(bounds / bounds[-1], np.maximum(deviances[sums.kept :] - 1, 0))
    chance = 0.484 * np.exp(-0.41 * expected).sum(axis=1)
    return segment_values(sums, price) - chance[np.abs(bounds - bounds[:, None])]


def _block_products(
    shared: tuple[Sums, list[tuple[np.ndarray, np.ndarray, np.ndarray]]], blocks: list[Span]
) -> list[np.ndarray]:
    """For each target, the products of its sources' mixes and itself, given its fixed columns."""
    grams, found = shared[0].grams(blocks), []
    for given, columns, mix in shared[1]:
        cross = grams[:, given[:, None], columns] @ mix
        known = cross.mT @ np.linalg.solve(ridged(grams[:, given[:, None], given]), cross)
        found.append(ridged(mix.T @ grams[:, columns[:, None], columns] @ mix) - known)
    return found


def _as_deviance(products: np.ndarray, sources: int) -> np.ndarray:
    """Weigh each block by the target's variance around it, and scale the scores' noise to 1.

    That noise is judged from the differences of neighbouring blocks, which a break barely moves.
    """
    spread = np.einsum("brr->b", products[:, sources:, sources:])
    around = np.convolve(np.pad(spread, 1, "edge"), np.ones(3) / 3, "valid")
    products = products * reciprocal(np.maximum(around, np.median(around) / 100))[:, None, None]
    own, cross = products[:, :sources, :sources], products[:, :sources, sources:]
    total = ridged(own.sum(axis=0))
    steps = np.diff(cross - own @ np.linalg.solve(total, cross.sum(axis=0)), axis=0)
    noise = np.vdot(steps, np.linalg.solve(total, steps)) / (2 * sources)
    return products * reciprocal(noise * len(products) / len(steps))


def confirmed_breaks(
    sums: Sums,
    spans: list[Span],
    units: np.ndarray,
    is_pooled: np.ndarray,
    tests: tuple[int, int],
    alpha: float,
    runner: Runner,
) -> dict[int, float]:
    """Drop the weakest break until some edge differs across each. Returns their p-values.

    A change of gain moves slopes and a change of noise moves strengths, so both must differ.
    `units` are those of `jackknifed`.
    `tests` are the pairs of nodes, and the places where a break could be.
    """
    degrees = degrees_of(sums)[sums.edges]
    estimates, rows = jackknifed(sums, spans, units, runner), np.array([*map(sums.rows, spans)])

    @cache
    def p_value(first: int, cut: int, last: int) -> float:
        before, after = rows[first:cut], rows[cut:last]
        weights = np.r_[-before / before.sum(), after / after.sum()].tolist()
        scales = combined(estimates[first:last], weights).p_values(degrees)
        return tests[1] * max(
            family_wise(each, is_pooled, tests[0]).min(initial=1) for each in scales
        )

    cuts = list(range(len(spans) + 1))
    while True:
        p_values = [p_value(*cuts[at : at + 3]) for at in range(len(cuts) - 2)]
        if max(p_values, default=0) <= alpha:
            return {spans[cut][0]: float(p) for cut, p in zip(cuts[1:], p_values, strict=False)}
        del cuts[1 + int(np.argmax(p_values))]


def refined(shared: tuple[Sums, int, int], bounds: Sequence[int]) -> int:
    """The likeliest row for the middle of three bounds, within `reach` rows of it.

    Each end of a segment may take half of what it has beyond the `shortest` length.
    """
    (sums, reach, shortest), (first, cut, last) = shared, bounds
    before, after = (np.clip((each - shortest) // 2, 0, reach) for each in np.diff(bounds))
    low, high = int(cut - before), int(cut + after)
    parts, targets = np.indices((2, len(sums.sources))).reshape(2, -1)
    grams, at = np.array([sums.gram((first, cut)), sums.gram((cut, last))]), cut

    def cost(place: int) -> float:
        nonlocal at, grams
        if place != at:
            moved = sums.gram((min(at, place), max(at, place))) * np.sign(place - at)
            grams, at = grams + np.multiply.outer([1, -1], moved), place
        rows = np.array([sums.rows((first, place)), sums.rows((place, last))]).clip(1)[parts]
        noise = Regressions(sums, grams, parts, targets, sums.sources[targets] >= 0).noise
        squares = np.einsum("irr->i", noise).clip(1e-300)
        if not sums.has_gains:
            return np.log(squares.reshape(2, -1).sum(axis=0)).sum()
        return rows @ np.log(squares / rows)

    while True:
        step = max(math.ceil((high - low) / FINE_STEPS), 1)
        best = min(range(low, high + 1, step), key=cost)
        if step == 1:
            return best
        low, high = max(best - step, low), min(best + step, high)
