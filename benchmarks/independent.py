"""Series with no links between them, of the kinds that fool Granger tests.

Each maker takes a generator, the number of rows and the number of nodes.
"""

import numpy as np
from scipy.signal import lfilter


def _noise(random, rows, nodes):
    return random.standard_normal((rows, nodes))


def _remembering(random, rows, nodes, memory=0.5):
    return lfilter([1], [1, -memory], _noise(random, rows + 100, nodes), axis=0)[100:]


def _walks(random, rows, nodes):
    return _noise(random, rows, nodes).cumsum(axis=0)


def _loaded(random, shape, nodes):
    """One shape over time, with a different weight in each series."""
    return np.multiply.outer(shape / shape.std(), random.uniform(0.5, 1.5, nodes))


def _trends(random, rows, nodes):
    time = np.linspace(0, 1, rows) ** random.choice([1, 2, 0.5])
    return _remembering(random, rows, nodes) + _loaded(random, time, nodes)


def _seasons(random, rows, nodes):
    period = random.choice([7, 12, 24, random.uniform(5, 30)])
    angles = 2 * np.pi * (np.arange(rows)[:, None] / period + random.random(nodes))
    return _remembering(random, rows, nodes) + 1.5 * np.sin(angles) + 0.5 * np.sin(2 * angles)


def _changing_variance(random, rows, nodes):
    shared = np.exp(0.2 * _remembering(random, rows, 1, 0.97))
    return _noise(random, rows, nodes) * shared


def _trials(random, rows, nodes, length=None):
    length = length or int(np.sqrt(rows * 4))
    return np.stack([_remembering(random, length, nodes) for _ in range(rows // length)])


def _stimulus(random, rows, nodes):
    trials = _trials(random, rows, nodes)
    time = np.linspace(0, 1, trials.shape[1])[:, None]
    return trials + 3 * np.exp(-(((time - random.uniform(0.3, 0.6, nodes)) / 0.1) ** 2))


def _levels(random, rows, nodes, length=None):
    trials = _trials(random, rows, nodes, length)
    return (
        trials
        + _noise(random, len(trials), nodes)[:, None]
        + _noise(random, len(trials), 1)[:, None]
    )


def _markov(random, rows, nodes):
    return (random.random((rows, nodes)) < 0.1).cumsum(axis=0) % 2


def _states(make, count=2):
    def binned(random, rows, nodes):
        values = make(random, rows, nodes)
        cuts = np.quantile(values.reshape(-1, nodes), np.arange(1, count) / count, axis=0)
        return sum((values > cut).astype(int) for cut in cuts)

    return binned


KINDS = {
    "white noise": _noise,
    "autoregressive": lambda random, rows, nodes: _remembering(random, rows, nodes, 0.9),
    "noisy slow process": lambda *sizes: _remembering(*sizes, 0.95) + 2 * _noise(*sizes),
    "random walks": _walks,
    "walks with drift": lambda random, rows, nodes: (_noise(random, rows, nodes) + 0.3).cumsum(0),
    "trends": _trends,
    "seasons": _seasons,
    "heavy tails": lambda random, rows, nodes: random.standard_t(2, (rows, nodes)),
    "changing variance": _changing_variance,
    "shared stimulus": _stimulus,
    "trial levels": _levels,
    "levels of short trials": lambda *sizes: _levels(*sizes, length=10),
    "coins": _states(_noise),
    "four states": _states(_noise, 4),
    "rare events": lambda random, rows, nodes: (random.random((rows, nodes)) < 0.05).astype(int),
    "sticky chains": _markov,
    "binned walks": _states(_walks, 3),
    "binary trends": _states(_trends),
    "binary seasons": _states(_seasons),
    "binary stimulus": _states(_stimulus),
    "binary trial levels": _states(_levels),
}
