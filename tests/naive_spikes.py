"""Plain twins of the spike kernels, on dense matrices and Python lists."""

import math
from itertools import product

import numpy as np


def dense(events):
    matrix = np.zeros((events.steps.max() + 1, events.nodes))
    np.add.at(matrix, (events.steps, events.units), 1)
    return matrix


def lagged_products(matrix, lags):
    """`[first, second, lag]`: the sum of first(t) × second(t + lag), for lags from 0."""
    return np.stack([matrix[: len(matrix) - lag].T @ matrix[lag:] for lag in range(lags + 1)], -1)


def innovations(series, history):
    """What least squares on a series' own past leaves of it."""
    centred = series - series.mean()
    past = np.column_stack([np.roll(centred, lag) for lag in range(1, history + 1)])
    return centred - past @ np.linalg.lstsq(past, centred, rcond=None)[0]


def shape_gain(score, gram, penalties, picks, entry):
    """The deviance that some couplings gain together, less their penalties."""
    picks, count = list(picks), penalties.shape[-1]
    heights = np.linalg.solve(gram[np.ix_(picks, picks)], score[picks])
    paid = sum(
        penalties[pick // count, int(height < 0), pick % count] + entry
        for pick, height in zip(picks, heights, strict=True)
    )
    return score[picks] @ heights - paid


def best_shape_gains(score, gram, penalties, entry):
    """The most that the first direction, the second, and either or both can gain."""
    sides = np.arange(len(score)).reshape(2, -1)
    alone = [
        max(0, *(shape_gain(score, gram, penalties, [p], entry) for p in side)) for side in sides
    ]
    both = max(shape_gain(score, gram, penalties, picks, entry) for picks in product(*sides))
    return [*alone, max(both, *alone)]


def run_network(drive, driven, links, targets, weights, delays, settings, random):
    decay, refractory, bursts, seconds = settings
    pending = [(time, unit, 0.0) for time, unit in zip(drive, driven, strict=True)]
    spikes, inhibition = [], {}
    while pending and min(pending)[0] < seconds:
        time, unit, strength = pending.pop(pending.index(min(pending)))
        since, depth = inhibition.get(unit, (0.0, 0.0))
        blocked = depth * math.exp((since - time) / (3 * decay))
        if strength:
            inhibition[unit] = time, 1 - (1 - blocked) * (1 - strength)
            continue
        resting = any(who == unit and time - when < refractory for when, who in spikes)
        if resting or random.random() < blocked:
            continue
        spikes.append((time, unit))
        if random.random() < bursts:
            pending.append((time + refractory + random.gamma(2.0, 0.0015), unit, 0.0))
        for link in range(links[unit], links[unit + 1]):
            if weights[link] < 0:
                pending.append((time + delays[link], targets[link], -weights[link]))
            elif random.random() < weights[link]:
                wait = delays[link] + decay * random.standard_exponential()
                pending.append((time + wait, targets[link], 0.0))
    return np.array(spikes).T
