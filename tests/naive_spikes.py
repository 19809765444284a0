"""Plain twins of the spike kernels, on dense matrices and Python lists."""

import math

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


def slot_odds(row, templates, precision, others, priors, synapses, misfit):
    """Each template's log odds against an empty slot, by least squares beside the other picks."""
    deviates, noise = np.zeros(len(templates)), np.ones(len(templates))
    for done, other in enumerate(others):
        deviance = deviate(row, templates[[*others[:done], other]], precision) ** 2
        noise += misfit * deviance * templates**2 @ templates[other] ** 2 / (templates**2).sum(1)
    for at in range(len(templates)):
        if at not in others:
            deviates[at] = deviate(row, templates[[*others, at]], precision) / math.sqrt(noise[at])
    odds, median = (np.where(deviates < 0, each[1], each[0]) for each in priors)
    most, size = (deviates**2).max(), np.abs(deviates) + 1e-9
    density = 3 * size**2 * median**3 / (median**3 + size**3) ** 2
    logs = np.log(odds * density * math.sqrt(2 * math.pi))
    logs += (most + (size**2 - most) / (1 + misfit * most)) / 2
    for other in others:
        if other < 2 * synapses:
            logs[np.arange(len(logs)) // synapses == other // synapses] = -np.inf
    return logs


def deviate(row, columns, precision):
    """The last column's generalised least-squares height, over its standard error."""
    covariance = np.linalg.inv(columns @ precision @ columns.T + 1e-9 * np.eye(len(columns)))
    return (covariance @ columns @ precision @ row)[-1] / math.sqrt(covariance[-1, -1])


def synapse_odds(row, templates, precision, priors, ends, misfit):
    """The log odds of a synapse on each side, by iterated conditional modes over three slots."""
    picks = [None] * 3
    for _ in range(2):
        result, seen_empty = np.full(2, -np.inf), False
        for slot in range(3):
            if picks[slot] is None and seen_empty:
                continue
            others = [pick for at, pick in enumerate(picks) if at != slot and pick is not None]
            logs = slot_odds(row, templates, precision, others, priors, ends[1], misfit)
            groups = np.split(logs, ends[1:-1])
            totals = np.array([np.logaddexp.reduce(group) for group in groups])
            rivals = [np.logaddexp.reduce([0, *np.delete(totals, side)]) for side in (0, 1)]
            result, best = np.logaddexp(result, totals[:2] - rivals), totals.argmax()
            filled = np.logaddexp.reduce(totals) > 0
            picks[slot] = ends[best] + groups[best].argmax() if filled else None
            seen_empty |= not filled
        if picks[1] is None:
            break
    return result


def integrate(cells, synapses, drive, states):
    count, spikes = len(states), []
    currents, potentials, last = np.zeros((3, count)), np.zeros(count), np.full(count, -99)
    arriving = np.zeros((len(drive) + synapses.delays.max() + 1, 3 * count))
    for now, shared in enumerate(drive):
        currents = currents * cells.fading[:, None] + arriving[now].reshape(3, count)
        states = states ^ (states << 13)
        states = states ^ (states >> 17)
        states = states ^ (states << 5)
        rises = cells.leaks * (cells.bias + cells.gains * shared - potentials) + currents.sum(0)
        rises += cells.noise * states.view(np.int32) / 2**31 * math.sqrt(3)
        potentials += rises * (now - last > 4)
        for unit in np.flatnonzero(potentials >= 1):
            spikes.append((now + 1 - (potentials[unit] - 1) / rises[unit], unit))
            potentials[unit], last[unit], currents[2, unit] = 0, now, cells.rebounds[unit]
            for link in range(*synapses.starts[unit : unit + 2]):
                when = now + synapses.delays[link]
                arriving[when, synapses.currents[link]] += synapses.weights[link]
    return np.array(spikes).T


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
