"""Recordings that hold more than links: as measurements, counts and binary states.

Each case takes a seed and whether to plant links, and returns the data and the true edges.
"""

import numpy as np
from scipy.signal import butter, lfilter

MEASURED, COUNTS, BINARY = "measured", "counts", "binary"


def _simulated(random, kind, linked, drive):
    """A network with as many links as series, moved by `drive` of `(trials, rows, series)`."""
    trials, rows, nodes = drive.shape
    weights, order = np.zeros((nodes, nodes)), random.permutation(nodes)
    pairs = np.transpose(np.triu_indices(nodes, 1))
    edges = {tuple(order[each].tolist()) for each in random.permutation(pairs)[: nodes * linked]}
    for edge in edges:
        weights[edge] = random.choice([-1, 1]) * random.uniform(0.25, 0.4)
    weights += np.diag(random.uniform(0.1, 0.65, nodes))
    values, state = np.zeros(drive.shape), np.zeros((trials, nodes))
    for row in range(rows):
        push = state @ weights
        if kind == MEASURED:
            state = push + random.standard_normal(state.shape)
            values[:, row] = state + drive[:, row]
        elif kind == COUNTS:
            values[:, row] = random.poisson(6 * np.exp(0.4 * push + 0.25 * drive[:, row]))
            state = 1.5 * np.tanh((values[:, row] - 6) / 3.5)
        else:
            values[:, row] = random.logistic(size=state.shape) < 1.6 * push + 0.7 * drive[:, row]
            state = 2 * values[:, row] - 1
    return values, edges


def case(kind, rows, nodes, *, trials=1, drive=None, spoil=None):
    def make(seed, linked):
        random, steps = np.random.default_rng(seed), np.arange(rows)[:, None]
        moves = np.zeros((trials, rows, nodes))
        moves += drive(random, steps, moves.shape) if drive else 0
        values, edges = _simulated(random, kind, linked, moves)
        values = values if trials > 1 else values[0]
        return spoil(random, values) if spoil else values, edges

    return make


def _sizes(random, shape):
    return random.uniform(0.6, 1.4, shape[-1])


def _slow(random, rows, decay):
    noise = random.standard_normal((rows + 1000, 1))
    return lfilter([(1 - decay**2) ** 0.5], [1, -decay], noise, axis=0)[1000:]


def factor(decay, size, reach=None):
    def drive(random, steps, shape):
        loadings = size * _sizes(random, shape) * random.choice([-1, 1], shape[-1])
        return _slow(random, len(steps), decay) * loadings * (np.arange(shape[-1]) < (reach or 1e9))

    return drive


def shifts(count, size):
    def drive(random, steps, shape):
        moments = random.integers(len(steps) // 20, len(steps), count)
        moves = sum(size * random.standard_normal(shape[-1]) * (steps > at) for at in moments)
        return moves - moves.mean(axis=0)

    return drive


def shift_work(random, steps, shape):
    """Five days of 48 steps with a sharp start and end, then two quiet ones."""
    hours = (steps + random.integers(0, 3, shape[-1])) % 48
    return 2.5 * _sizes(random, shape) * ((hours > 14) & (hours < 34) & (steps // 48 % 7 < 5)) - 0.7


def fading_tide(random, steps, shape):
    angles = 2 * np.pi * (steps / 12.42 + random.random(shape[-1]))
    return 4 * np.exp(-1.5 * steps / len(steps)) * np.sin(angles)


def decay_by_trial(random, steps, shape):
    return random.normal(0, 3, (shape[0], 1, 1)) * _sizes(random, shape) * np.exp(-steps / 25)


def two_stimuli(random, steps, shape):
    peaks = random.uniform(20, 50, (2, 1, shape[-1]))[random.integers(0, 2, shape[0])]
    return 3 * _sizes(random, shape) * np.exp(-(((steps - peaks) / 8) ** 2))


def heat_waves(random, steps, shape):
    moments = random.integers(0, len(steps), 4)
    return 4 * _sizes(random, shape) * sum(np.exp(-(((steps - at) / 30) ** 2)) for at in moments)


def together(*drives):
    return lambda *arguments: sum(drive(*arguments) for drive in drives)


def outages(fill, count, length, share=1.0):
    def spoil(random, values):
        nodes = slice(round(share * values.shape[1]))
        for at in random.integers(1, len(values) - length - 1, count):
            first, last = values[at - 1, nodes], values[at + length, nodes]
            values[at : at + length, nodes] = fill(first, last, length)
        return values

    return spoil


def zeros(first, last, length):
    return 0


def last_value(first, last, length):
    return first


def cells(value, share):
    return lambda random, values: np.where(random.random(values.shape) < share, value, values)


def ringing(random, values):
    steps = np.arange(30)[:, None]
    for at in random.integers(0, len(values) - 30, 7):
        values[at : at + 30] += 14 * _sizes(random, values.shape) * np.cos(steps) * 0.87**steps
    return values


def uneven_gains(random, values):
    return values * np.exp(random.normal(0, 1.2, (len(values), 1, 1)))


def held(random, values):
    values[:, :3] = values[np.arange(len(values)) // 2 * 2, :3]
    return values


def in_turn(*spoils):
    def spoil(random, values):
        for each in spoils:
            values = each(random, values)
        return values

    return spoil


VARIATIONS = {
    "ringing artefacts": case(MEASURED, 2500, 9, spoil=ringing),
    "outages filled with lines": case(MEASURED, 2200, 7, spoil=outages(np.linspace, 5, 70)),
    "a third of the sensors stuck": case(
        MEASURED, 1800, 12, spoil=outages(last_value, 3, 90, 1 / 3)
    ),
    "−32768 in 2% of cells": case(MEASURED, 900, 14, spoil=cells(-32768, 0.02)),
    "three shifts in a short recording": case(MEASURED, 600, 7, drive=shifts(3, 2)),
    "twelve shifts": case(MEASURED, 6000, 16, drive=shifts(12, 1.5)),
    "working days and weekends": case(MEASURED, 3360, 9, drive=shift_work),
    "a fading tide": case(MEASURED, 1300, 11, drive=fading_tide),
    "a factor on four of 25": case(MEASURED, 2000, 25, drive=factor(0.93, 1.2, 4)),
    "a very slow, faint factor": case(MEASURED, 5000, 8, drive=factor(0.995, 0.5)),
    "a decay of its own size in each trial": case(MEASURED, 70, 7, trials=45, drive=decay_by_trial),
    "two stimuli": case(MEASURED, 90, 9, trials=36, drive=two_stimuli),
    "a gain for each trial": case(MEASURED, 60, 8, trials=60, spoil=uneven_gains),
    "30% of 40 columns missing": case(MEASURED, 4000, 40, spoil=cells(np.nan, 0.3)),
    "three sensors at half the rate": case(MEASURED, 3000, 9, spoil=held),
    "exponential growth": case(
        MEASURED, 700, 6, drive=lambda r, t, s: t / 60, spoil=lambda r, x: np.exp(x / 2)
    ),
    "a season, a factor, an outage and gaps": case(
        MEASURED,
        3360,
        10,
        drive=together(shift_work, factor(0.9, 1), lambda *_: 12),
        spoil=in_turn(outages(zeros, 2, 25), cells(np.nan, 0.04)),
    ),
    "four heat waves": case(MEASURED, 2800, 10, drive=heat_waves),
    "two factors and two shifts": case(
        MEASURED, 3200, 15, drive=together(factor(0.85, 0.9), factor(0.98, 0.7), shifts(2, 2))
    ),
    "counts: outages": case(COUNTS, 2400, 9, spoil=outages(zeros, 3, 30)),
    "counts: −1 for missing": case(COUNTS, 2400, 9, spoil=outages(lambda *_: -1, 12, 3)),
    "counts: two shifts": case(COUNTS, 2400, 9, drive=shifts(2, 1.5)),
    "counts: working days": case(COUNTS, 3360, 7, drive=shift_work),
    "counts: a slow factor": case(COUNTS, 3000, 10, drive=factor(0.96, 1)),
    "counts: two stimuli": case(COUNTS, 90, 9, trials=36, drive=two_stimuli),
    "counts: heat waves": case(COUNTS, 2800, 8, drive=heat_waves),
    "binary: outages": case(BINARY, 3500, 9, spoil=outages(zeros, 4, 50)),
    "binary: half the sensors stuck": case(
        BINARY, 3500, 10, spoil=outages(last_value, 3, 120, 0.5)
    ),
    "binary: two shifts": case(BINARY, 3500, 9, drive=shifts(2, 1.5)),
    "binary: working days": case(BINARY, 3360, 7, drive=shift_work),
    "binary: a slow factor": case(BINARY, 4000, 10, drive=factor(0.96, 1)),
    "binary: a decay in each trial": case(BINARY, 70, 7, trials=60, drive=decay_by_trial),
    "binary: heat waves": case(BINARY, 4000, 8, drive=heat_waves),
    "binary: 15% missing": case(BINARY, 4000, 20, spoil=cells(np.nan, 0.15)),
}


def sawtooth(random, steps, shape):
    return 3 * _sizes(random, shape) * ((steps + random.integers(0, 6, shape[-1])) % 90 / 90 - 0.5)


def habituation(random, steps, shape):
    course = np.sin(steps / 5 + random.random(shape[-1])) * np.exp(-(((steps - 30) / 15) ** 2))
    return 5 * np.exp(-np.arange(shape[0]) / 15)[:, None, None] * course


def storm(random, values):
    at = random.integers(0, len(values) - 200)
    values[at : at + 200] = 8 * random.standard_normal((200, values.shape[1]))
    return values


def lost_days(random, values):
    lost = random.random((len(values) // 24, values.shape[1])) < 0.12
    return np.where(lost.repeat(24, axis=0), np.nan, values)


# No choice in the design was checked against these.
HELD_OUT = {
    "a sawtooth": case(MEASURED, 1700, 13, drive=sawtooth),
    "a response that habituates": case(MEASURED, 75, 11, trials=40, drive=habituation),
    "a storm of noise": case(MEASURED, 2100, 8, spoil=storm),
    "whole days missing": case(MEASURED, 2400, 18, spoil=lost_days),
    "a tide, codes and stuck sensors": case(
        MEASURED,
        2600,
        9,
        drive=fading_tide,
        spoil=in_turn(outages(last_value, 2, 60, 0.5), cells(-9999, 0.005)),
    ),
    "counts: a sawtooth, with gaps": case(COUNTS, 3600, 8, drive=sawtooth, spoil=lost_days),
    "counts: a factor on three": case(COUNTS, 3000, 12, drive=factor(0.92, 1.2, 3)),
    "binary: habituation": case(BINARY, 75, 8, trials=60, drive=habituation),
}


def _mixed(noise):
    def spoil(random, values):
        nodes = values.shape[1]
        mixing = np.eye(nodes) + random.normal(0, 0.25, (nodes, nodes))
        return values @ mixing + noise * random.standard_normal(values.shape)

    return spoil


# Some links are beyond recovery in these, so only their false edges count.
INSTRUMENTS = {
    "randomly mixed sensors": case(MEASURED, 2500, 8, spoil=_mixed(0)),
    "mixed sensors with their own noise": case(MEASURED, 2500, 8, spoil=_mixed(0.5)),
    "a band-pass filter": case(
        MEASURED, 2500, 8, spoil=lambda r, x: lfilter(*butter(2, [0.05, 0.3], "band"), x, axis=0)
    ),
}


def _linked(rows, own, weights, shocks=None):
    def make(seed, linked=True):
        random = np.random.default_rng(seed)
        values = random.standard_normal((rows, len(weights)))
        if shocks:
            values += (random.random(values.shape) < shocks) * random.normal(0, 25, values.shape)
        step = np.diag(own) + weights
        for row in range(1, rows):
            values[row] += values[row - 1] @ step
        return values, {tuple(each) for each in np.argwhere(weights).tolist()}

    return make


_HUB = np.outer(np.eye(14)[0], np.r_[0, np.linspace(0.12, 0.3, 13)])
_PAIRS = np.diag(np.resize([0.15, 0], 9), 1)
LOOKALIKES = {
    "a slow hub that drives every series": _linked(2500, np.r_[0.985, [0.45] * 13], _HUB),
    "error correction": _linked(800, 1 - _PAIRS.sum(axis=0), _PAIRS),
    "rare large shocks": _linked(2500, [0.25] * 10, 2 * _PAIRS, shocks=0.004),
    "rare large shocks of a hub": _linked(2500, [0.25] * 14, 1.5 * _HUB, shocks=0.004),
}
