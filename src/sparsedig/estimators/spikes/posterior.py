"""Weigh every template as an account of a correlogram, by iterated conditional modes.

A correlogram has up to `SLOTS` features. Each slot in turn gets its posterior over the templates,
and over being empty, given the likeliest template of each other slot.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from sparsedig.estimators.spikes.shapes import COMMON_INPUT
from sparsedig.jit import inlined, kernel, step

SLOTS = 3
# No template fits a real feature exactly. This share of its deviance counts as noise.
MISFIT = 0.01
# Templates that are less likely than the best by this many nats are not summed.
FAR = 16.0
# The least median of a feature's size, in standard errors. Weaker ones cannot be told from noise.
MIN_SIZE = 3.0


class Posterior(NamedTuple):
    """Each has a row for each pair. Excitation is the first sign.

    Attributes:
        scale: That of the baseline, which is given.
        log_odds: `(side, sign)`, of a synapse against every other account.
        picks: `(side)`, the likeliest synapse.
        beside: `(side)`, the tallest feature that it was fitted with, or −1.
        deviates: `(side)`, its height over its standard error.
        alone: `(side)`, its log odds against an empty slot.
        rivalry: `(side)`, the share of common input in the other accounts of its slot.
        shares: `(sign, templates)`, the probability of each feature.
        sizes: `(templates)`, that probability times its deviate.
    """

    scale: np.ndarray
    log_odds: np.ndarray
    picks: np.ndarray
    beside: np.ndarray
    deviates: np.ndarray
    alone: np.ndarray
    rivalry: np.ndarray
    shares: np.ndarray
    sizes: np.ndarray

    @classmethod
    def empty(cls, scale: np.ndarray, templates: int) -> Self:
        pairs = len(scale)
        return cls(
            scale,
            np.empty((pairs, 2, 2)),
            np.zeros((pairs, 2), np.int64),
            np.zeros((pairs, 2), np.int64),
            np.zeros((pairs, 2)),
            np.zeros((pairs, 2)),
            np.zeros((pairs, 2)),
            np.empty((pairs, 2, templates), np.float32),
            np.empty((pairs, templates), np.float32),
        )


@step
def _given(
    picks: np.ndarray,
    slot: int,
    templates: np.ndarray,
    squares: np.ndarray,
    contrasts: np.ndarray,
    work: np.ndarray,
) -> int:
    """Turn the scores and information in `work` into deviates, given the other slots' templates.

    Returns the tallest of those, or −1.
    """
    scores, information, noise, done, tallest, most = work[0], work[1], work[2], 0, -1, 0.0
    noise[:] = 1
    for other in range(len(picks)):
        pick = picks[other]
        if other == slot or pick < 0:
            continue
        overlaps, deviance = work[3 + done], scores[pick] ** 2 / information[pick]
        overlaps[:] = 0
        for lag in range(templates.shape[1]):
            height, contrast, square = templates[pick, lag], contrasts[lag], squares[lag]
            if height:
                misfit = np.float32(MISFIT * deviance * height * height)
                for at in range(len(scores)):
                    overlaps[at] += height * contrast[at]
                    noise[at] += misfit * square[at]
        for earlier in range(done):
            before, share = work[3 + earlier], work[3 + earlier, pick]
            for at in range(len(scores)):
                overlaps[at] -= share * before[at]
        root = np.float32(1 / math.sqrt(information[pick]))
        deviate = scores[pick] * root
        for at in range(len(scores)):
            overlaps[at] *= root
            scores[at] -= overlaps[at] * deviate
            information[at] = max(information[at] - overlaps[at] * overlaps[at], np.float32(1e-3))
        done += 1
        if deviance > most:
            tallest, most = pick, deviance
    for at in range(len(scores)):
        scores[at] /= np.sqrt(information[at] * noise[at])
    return tallest


@step
def _log_terms(
    deviates: np.ndarray,
    log_weights: np.ndarray,
    cubes: np.ndarray,
    logs: np.ndarray,
    factors: np.ndarray,
) -> None:
    """A template's odds against an empty slot are its factor times the exponential of its log.

    They are its prior odds, times the log-logistic density of its size over the normal one.
    """
    most = np.float32(0)
    for at in range(len(deviates)):
        most = max(most, deviates[at] * deviates[at])
    temper = np.float32(1 / (1 + MISFIT * most))
    excites, inhibits, tall, deep = log_weights[0], log_weights[1], cubes[0], cubes[1]
    for at in range(len(deviates)):
        first, second, third, fourth = excites[at], inhibits[at], tall[at], deep[at]
        size, negative = abs(deviates[at]), deviates[at] < 0
        square, cube = size * size, fourth if negative else third
        logs[at] = (most + (square - most) * temper) / np.float32(2)
        logs[at] += second if negative else first
        spread = cube + square * size
        factors[at] = np.float32(3 * math.sqrt(2 * math.pi)) * square / spread * (cube / spread)


@step
def _sum_group(
    deviates: np.ndarray, logs: np.ndarray, terms: np.ndarray, sums: np.ndarray
) -> tuple[int, np.float32]:
    """Turn factors into odds over the exponential of a scale, and put each sign's sum in `sums`.

    Returns the likeliest template and that scale.
    """
    top = np.float32(-1e30)
    for log in logs:
        top = max(top, log)
    for at in range(len(logs)):
        terms[at] *= _exp(logs[at] - top)
    best, most, total, negative = 0, np.float32(0), 1e-30, 1e-30
    for at in range(len(logs)):
        term = terms[at]
        total += term * (deviates[at] >= 0)
        negative += term * (deviates[at] < 0)
        if term > most:
            best, most = at, term
    sums[0], sums[1] = math.log(total) + top, math.log(negative) + top
    return best, top


@inlined
def _exp(power: Any) -> Any:
    """For powers up to 0, by a series and squaring, which run on vectors as `math.exp` does not."""
    small, one = max(power, np.float32(-FAR)) / np.float32(32), np.float32(1)
    value = one + small / np.float32(3) * (one + small / np.float32(4))
    value = one + small * (one + small / np.float32(2) * value)
    for _ in range(5):
        value *= value
    return value * np.float32(power > -FAR)


@kernel
def weigh(
    scores: np.ndarray,
    gains: np.ndarray,
    dictionary: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    priors: tuple[np.ndarray, np.ndarray],
    ends: np.ndarray,
    result: Posterior,
) -> None:
    """Fill in `result`.

    Args:
        scores: `(pairs, templates)`, each correlogram times the contrasts of its scale.
        gains: How much larger than usual each pair's deviates should be.
        dictionary: The templates, their squares over their sums by lag, contrasts and information.
        priors: `(sign, templates)` each: the log prior odds, and the median deviate.
        ends: As in `Shapes`.
    """
    templates, squares, contrasts, information = dictionary
    log_weights, medians = priors
    count = len(templates)
    work, cubes = np.empty((2 + SLOTS, count), np.float32), np.empty((2, count), np.float32)
    deviates, logs, terms = work[0], np.empty(count, np.float32), np.empty(count, np.float32)
    synapses, groups, leading = ends[1], len(ends) - 1, np.empty(2)
    sums, totals, tops = np.empty((groups, 2)), np.empty(groups), np.empty(groups)
    bests, picks = np.empty(groups, np.int64), np.empty(SLOTS, np.int64)
    for pair in range(len(scores)):
        scale, picks[:] = result.scale[pair], -1
        for sign in range(2):
            median, cube, level = medians[sign], cubes[sign], np.float32(gains[pair])
            for at in range(count):
                size = max(median[at] * level, np.float32(MIN_SIZE))
                cube[at] = size * size * size
        log_odds, shares, sizes = result.log_odds[pair], result.shares[pair], result.sizes[pair]
        for _sweep in range(2):
            log_odds[:], shares[:], sizes[:], leading[:], seen_empty = -np.inf, 0, 0, -np.inf, False
            for slot in range(SLOTS):
                if picks[slot] < 0 and seen_empty:
                    continue
                for at in range(count):
                    work[0, at], work[1, at] = scores[pair, at], information[scale, at]
                beside = _given(picks, slot, templates, squares, contrasts[scale], work)
                _log_terms(deviates, log_weights, cubes, logs, terms)
                for other in range(SLOTS):  # a side has one synapse at most
                    if other != slot and 0 <= picks[other] < 2 * synapses:
                        start = picks[other] // synapses * synapses
                        logs[start : start + synapses] = -np.inf
                for group in range(groups):
                    part = slice(ends[group], ends[group + 1])
                    best, tops[group] = _sum_group(
                        deviates[part], logs[part], terms[part], sums[group]
                    )
                    bests[group] = ends[group] + best
                    totals[group] = np.logaddexp(sums[group, 0], sums[group, 1])
                for side in range(2):
                    rivals = np.logaddexp(_log_sum(totals, side), 0)
                    for sign in range(2):
                        odds = sums[side, sign] - rivals
                        log_odds[side, sign] = np.logaddexp(log_odds[side, sign], odds)
                    if totals[side] - rivals > leading[side]:
                        leading[side] = totals[side] - rivals
                        result.alone[pair, side] = totals[side]
                        result.picks[pair, side], result.beside[pair, side] = bests[side], beside
                        result.deviates[pair, side] = deviates[bests[side]]
                        result.rivalry[pair, side] = math.exp(totals[COMMON_INPUT + 1] - rivals)
                filled = _log_sum(totals, -1)
                for group in range(groups):
                    part = slice(ends[group], ends[group + 1])
                    factor = np.float32(math.exp(tops[group] - np.logaddexp(filled, 0)))
                    _share(deviates[part], terms[part], factor, shares[:, part], sizes[part])
                picks[slot] = bests[totals.argmax()] if filled > 0 else -1
                seen_empty |= picks[slot] < 0
            if picks[1] < 0:  # a lone feature needs no second sweep
                break


@step
def _log_sum(logs: np.ndarray, but: int) -> float:
    total = -np.inf
    for at in range(len(logs)):
        total = total if at == but else np.logaddexp(total, logs[at])
    return total


@step
def _share(
    deviates: np.ndarray, terms: np.ndarray, factor: float, shares: np.ndarray, sizes: np.ndarray
) -> None:
    for at in range(len(terms)):
        share = terms[at] * factor
        shares[int(deviates[at] < 0), at] += share
        sizes[at] += share * deviates[at]
