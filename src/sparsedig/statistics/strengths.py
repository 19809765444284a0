"""One signed number for each edge in each part, with its standard error.

An edge with several slopes is measured along one direction, the same in every part: the first
principal component of the parts' scores. That ignores the parts' signs and their order, so a t test
over the parts need not pay for it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import block_starts
from sparsedig.design.sums import Span, Sums
from sparsedig.execution import Runner
from sparsedig.statistics.part_regressions import (
    Regressions,
    alike,
    degrees_of,
    f_tails,
    inverse_root,
)

BATCH_CELLS = 1 << 20  # of the sums that are held at once
BATCH_WORK = 1e8  # so that long parts go to different workers
MIN_OBSERVED = 0.25  # of a node's values in a part


class Measured(NamedTuple):
    """What is `Added` in each part by each edge, in the order of `Sums.edges`.

    Attributes:
        noise: `(parts, targets)`, the standard deviation of what is left.
        residual_df: `(parts, targets)`.
        explained: `(parts, targets)`, the bits that the chosen sources tell together.
        observed: `(parts, targets)`, the share of values that were not filled in.
    """

    score: np.ndarray
    information: np.ndarray
    wald: np.ndarray
    noise: np.ndarray
    residual_df: np.ndarray
    explained: np.ndarray
    observed: np.ndarray


class Directions(NamedTuple):
    """For each edge: the `(width, responses)` mix of its slopes, its main lag, and whether a
    positive strength is a rise."""

    mixes: np.ndarray
    lags: np.ndarray
    is_signed: np.ndarray


class Strengths(NamedTuple):
    """`(parts, edges)`. A `slope` has the series' units, which a `strength` is freed of."""

    strength: np.ndarray
    std_error: np.ndarray
    slope: np.ndarray


def batches(sums: Sums, spans: Sequence[Span]) -> list[tuple[slice, float]]:
    """Runs of parts whose sums are worked on together, each with its work."""
    length = max(BATCH_CELLS // max(len(sums.lags) ** 2, sums.blocks.size), 1)
    length = min(length, math.ceil(BATCH_WORK / max(map(sums.work, spans), default=1)))
    runs = [slice(start, start + length) for start in range(0, len(spans), length)]
    return [(run, sum(map(sums.work, spans[run]))) for run in runs]


def measure(
    sums: Sums, spans: Sequence[Span], runner: Runner, chosen: np.ndarray | None = None
) -> Measured:
    """Each edge given the target's other sources, or those that `(parts, edges)` marks."""
    tasks = [
        ((spans[run], None if chosen is None else chosen[run]), work)
        for run, work in batches(sums, spans)
    ]
    runner.progress.stage("Measuring edges", sum(work for _, work in tasks))
    return _joined([found for _, found in runner.map(_measure, sums, tasks)])


def _joined(pieces: list[Measured]) -> Measured:
    return Measured(*map(np.concatenate, zip(*pieces, strict=True)))


def _measure(sums: Sums, task: tuple[Sequence[Span], np.ndarray | None]) -> Measured:
    spans, chosen = task
    found = _from_grams(sums, sums.grams(spans), np.array([*map(sums.rows, spans)]), chosen)
    found.observed[:] = [*map(sums.observed, spans)]
    return found


def _from_grams(
    sums: Sums, grams: np.ndarray, rows: np.ndarray, chosen: np.ndarray | None = None
) -> Measured:
    shape, responses = (len(grams), len(sums.sources)), np.count_nonzero(sums.responses, axis=1)
    count, width = len(sums.edges[0]), sums.blocks.shape[2]
    numbers, marks = (
        np.full(sums.sources.shape, -1),
        np.zeros((len(grams), *sums.sources.shape), bool),
    )
    numbers[sums.edges], marks[:, *sums.edges] = range(count), True if chosen is None else chosen
    found = Measured(
        np.zeros((len(grams), count, width, sums.responses.shape[1])),
        np.zeros((len(grams), count, width, width)),
        np.zeros((len(grams), count)),
        *np.zeros((4, *shape)),
    )
    every = np.indices(shape).reshape(2, -1)
    for group in alike(sums, every[1]):
        parts, targets = every[:, group]
        full = Regressions(sums, grams, parts, targets, marks[parts, targets])
        alone = Regressions(sums, grams, parts, targets, marks[parts, targets, :0])
        found.residual_df[parts, targets] = left = rows[parts] - full.fitted
        variance = np.einsum("irr->i", full.noise).clip(0) * reciprocal(left * responses[targets])
        found.noise[parts, targets] = np.sqrt(variance)
        explained = np.linalg.slogdet(alone.noise)[1] - np.linalg.slogdet(full.noise)[1]
        found.explained[parts, targets] = explained / (2 * math.log(2))
        score, information, wald = full.added()
        item, slot = np.nonzero(numbers[targets, : wald.shape[1]] >= 0)
        at, used = (parts[item], numbers[targets[item], slot]), score.shape[2]
        found.score[*at, :used] = score[item, slot]
        found.information[*at, :used, :used] = information[item, slot]
        found.wald[at] = wald[item, slot]
    return found


def without_blocks(sums: Sums, span: Span) -> Measured:
    """A part, and then the part without each of its blocks of time in turn: the jackknife."""
    rows = sums.rows(span)
    blocks = sums.cut(span, len(block_starts(rows)))
    runs = [blocks[run] for run, _ in batches(sums, blocks)]
    whole = sum(sums.grams(run).sum(axis=0, keepdims=True) for run in runs)
    rest = (
        _from_grams(sums, whole - sums.grams(run), rows - np.array([*map(sums.rows, run)]))
        for run in runs
    )
    found = _joined([_from_grams(sums, np.asarray(whole), np.array([rows])), *rest])
    found.observed[:] = sums.observed(span)
    return found


def directions(sums: Sums, found: Measured) -> Directions:
    """A mix is scaled like one of its columns, so a single column has a mix of 1."""
    targets, each = sums.edges[0], np.arange(found.wald.shape[1])
    blocks, rows = sums.blocks[sums.edges], found.residual_df[:, targets].clip(0)
    information = found.information.sum(axis=0)
    root = inverse_root(information)
    scores = (
        root.mT @ found.score * reciprocal(found.noise[:, targets] * rows**0.5)[..., None, None]
    )
    flat = scores.reshape(len(scores), len(each), math.prod(scores.shape[2:])).transpose(1, 0, 2)
    mixes = root @ np.linalg.eigh(flat.mT @ flat)[1][..., -1].reshape(scores.shape[1:])
    variances = np.einsum("eaa->ea", information)
    # The correlation of each column with the mix.
    loadings = information @ mixes * reciprocal(variances**0.5)[..., None]
    straight = loadings[..., 0] * sums.is_straight[blocks]
    main = straight[each, np.abs(straight).argmax(axis=1)]
    is_signed = (main**2 > 0.25) & ~np.isin(targets, list(sums.design.recording.categories))
    overall = np.einsum("ear,pear->e", mixes, found.score)
    signs = np.where(np.where(is_signed, main, overall) < 0, -1, 1)
    size = np.sqrt(variances.sum(axis=1) * reciprocal(np.count_nonzero(blocks, axis=1)))
    lags = sums.lags[blocks[each, (loadings**2).sum(axis=2).argmax(axis=1)]]
    return Directions(mixes * (signs * size)[:, None, None], lags, is_signed)


def strengths(sums: Sums, found: Measured, along: Directions) -> Strengths:
    """They are NaN where a part has too few rows for the regression, or too few of either node.

    A value that was filled in from its own past adds nothing to a slope, nor to the noise.
    """
    targets, sources, mixes = sums.edges[0], sums.sources[sums.edges], along.mixes
    shares = np.where(found.observed < MIN_OBSERVED, np.nan, found.observed)
    variance = reciprocal(np.einsum("ear,peab,ebr->pe", mixes, found.information, mixes))
    variance /= shares[:, targets] + 0 * shares[:, sources]
    variance[found.residual_df[:, targets] <= 0] = np.nan
    slope = np.einsum("ear,pear->pe", mixes, found.score) * variance
    noise = found.noise / np.sqrt(shares)
    units = noise[:, sources] ** sums.powers[0] * reciprocal(noise[:, targets]) ** -sums.powers[1]
    return Strengths(slope * units, noise[:, targets] * np.sqrt(variance) * units, slope)


def added_bits(sums: Sums, found: Measured, correction: bool) -> np.ndarray:
    """What each source adds to a linear prediction of its target, as `(parts, edges)`."""
    noise = degrees_of(sums)[sums.edges] * reciprocal(found.residual_df[:, sums.edges[0]])
    return (np.log1p(found.wald) - correction * noise) / (2 * math.log(2))


def family_bits(sums: Sums, found: Measured, chosen: np.ndarray, correction: bool) -> np.ndarray:
    """What the chosen sources tell together, as `(parts, targets)`."""
    degrees = np.zeros(found.explained.shape)
    np.add.at(degrees.T, sums.edges[0], (chosen * degrees_of(sums)[sums.edges]).T)
    noise = degrees * reciprocal(found.residual_df) / (2 * math.log(2))
    return found.explained - correction * noise


def own_p_values(sums: Sums, found: Measured) -> np.ndarray:
    """Each edge's F test within each part, with no allowance for other tests."""
    return f_tails(found.wald, degrees_of(sums)[sums.edges], found.residual_df[:, sums.edges[0]])
