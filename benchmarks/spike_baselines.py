"""Two usual ways to find synapses, and the rule for which synapses a recording can show.

Each takes `(first, second, lag)` counts, and gives `(source, target)` normal deviates.
"""

import numpy as np
from scipy.ndimage import convolve1d, uniform_filter1d
from scipy.special import xlogy

from sparsedig.estimators.spikes.correlograms import both_sides, count_followers

REACH = 50  # milliseconds
LAGS = np.arange(-REACH, REACH + 1)


def correlograms(recording):
    nodes, steps = len(recording.names), (recording.times * 1000).astype(np.int64)
    counts = np.zeros((nodes, nodes, REACH + 1), np.int32)
    for unit in range(nodes):
        places = np.flatnonzero(recording.units == unit)
        count_followers(steps, recording.units, places, counts[unit])
    return np.array([both_sides(counts, unit, slice(None), REACH) for unit in range(nodes)], float)


def deviate(observed, expected):
    """The signed root of the Poisson deviance."""
    expected = np.maximum(expected, 1e-9)
    deviance = 2 * (xlogy(observed, observed / expected) - observed + expected)
    return np.sign(observed - expected) * np.sqrt(np.maximum(deviance, 0))


def jitter_corrected(counts, width=10):
    """The fullest or emptiest 3 ms from 1 to 7 ms, against jitter within `width` ms intervals."""
    triangle = np.bartlett(2 * width + 1) / width
    expected = convolve1d(counts, triangle, mode="reflect")
    windows = np.array([(start <= LAGS) & (start + 3 > LAGS) for start in range(1, 6)]).T
    return np.abs(deviate(counts @ windows, expected @ windows)).max(axis=-1)


def glmcc(counts, decay=4, stiffness=4000):
    """After Kobayashi et al. (2019), with the constants and the statistic of their program.

    The log rate is a slow curve, here of 24 cosines, plus an exponential in each direction. The
    delay is the best of 1 to 4 ms.
    """
    first, second = np.triu_indices(len(counts), 1)
    rows, orders = counts[first, second], np.arange(24)
    slow = np.cos(np.pi * np.outer(np.arange(len(LAGS)) + 0.5, orders) / len(LAGS))
    penalty = np.r_[stiffness * (np.diff(slow, axis=0) ** 2).sum(axis=0), 0, 0] + 1e-2
    best, result = np.full(len(rows), -np.inf), np.zeros(counts.shape[:2])
    for delay in range(1, 5):
        synapse = np.exp((delay - LAGS) / decay) * np.clip(LAGS - delay + 0.5, 0, 1)
        basis = np.column_stack([slow, synapse, synapse[::-1]])
        products = np.einsum("li,lj->lij", basis, basis).reshape(len(LAGS), -1)
        fit = np.zeros((len(rows), len(penalty)))
        fit[:, 0] = np.log(rows.mean(axis=1) + 0.01)
        for _ in range(7):
            rates = np.exp(fit @ basis.T)
            hessian = (rates @ products).reshape(len(rows), len(penalty), -1) + np.diag(penalty)
            slope = (rows - rates) @ basis - penalty * fit
            move = np.linalg.solve(hessian, slope[..., None])[..., 0]
            fit += move / np.maximum(np.abs(move).max(axis=1, keepdims=True), 1)
        logs = fit @ basis.T
        posterior = (rows * logs - np.exp(logs)).sum(axis=1) - fit**2 @ penalty / 2
        better, best = posterior > best, np.maximum(posterior, best)
        beneath, window = np.exp(fit[:, :-2] @ slow.T), (delay <= LAGS) & (delay + decay > LAGS)
        for column, cells, lags in ((-2, (first, second), 1), (-1, (second, first), -1)):
            chance = beneath @ window[::lags]
            score = np.abs(fit[:, column]) * np.sqrt(chance) / 1.57 * (chance > 10)
            result[cells] = np.where(better, score, result[cells])
    return result


def _windows(counts, synapses):
    """For each synapse, the count just after its delay, and the count that chance would put there.

    The window is 4 ms, or 8 ms for inhibition. Chance is a constant plus the mean correlogram,
    fitted to the pair's own outside the 20 ms after the delay.
    """
    linked = np.eye(len(counts), dtype=bool)
    linked[synapses["source"], synapses["target"]] = True
    basis = np.column_stack([np.ones(len(LAGS)), counts[~(linked | linked.T)].mean(axis=0)])
    for source, target, weight, delay in synapses.itertuples(index=False):
        since, row = LAGS - 1000 * delay, counts[source, target]
        window = (since > 0) & (since <= (4 if weight > 0 else 8))
        outside = (since <= -1) | (since > 20)
        chance = basis[window] @ np.linalg.lstsq(basis[outside], row[outside])[0]
        yield row[window].sum(), max(chance.sum(), 1e-9)


def expected_deviates(counts, synapses):
    """How far each synapse should stand out of Poisson noise, in all of a recording.

    Its gain is that of the 50 synapses nearest in weight, so neither the pair's own luck nor its
    common input makes it count.
    """
    synapses, result = synapses.sort_values("weight"), np.zeros(counts.shape[:2])
    observed, chance = np.array([*_windows(counts, synapses)]).T
    for part in (synapses["weight"] < 0, synapses["weight"] > 0):
        pooled = [uniform_filter1d(each[part], 51, mode="reflect") for each in (observed, chance)]
        cells = synapses["source"][part], synapses["target"][part]
        result[cells] = np.abs(deviate(chance[part] * pooled[0] / pooled[1], chance[part]))
    return result
