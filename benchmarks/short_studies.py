"""Simulated studies with few rows. Each maker takes about that many rows, and a seed."""

import numpy as np

import sparsedig as sd

TRIAL = 20


def _study(values, linked):
    """From `(rows, nodes)` or `(trials, rows, nodes)`, and `[source, target]`."""
    parents = {each: tuple(np.flatnonzero(column).tolist()) for each, column in enumerate(linked.T)}
    return sd.simulate.Simulation(sd.read(values), parents)


def _links(random, nodes, parents, hubs=False):
    """About so many parents for each node. With `hubs`, a few sources have most of the edges."""
    shares = random.gamma(0.3, size=nodes) if hubs else np.ones(nodes)
    chances = np.minimum(parents * shares / shares.sum(), 0.8)[:, None]
    return (random.random((nodes, nodes)) < chances) & ~np.eye(nodes, dtype=bool)


def _weights(random, linked, low, high):
    return linked * random.uniform(low, high, linked.shape) * random.choice([-1, 1], linked.shape)


def _run(step, start, rows):
    states = [start]
    for _ in range(rows + 49):
        states.append(step(states[-1]))
    return np.array(states[50:])


def linear(rows, seed, nodes=20, parents=1.5, hubs=False, sizes=(0.1, 0.4)):
    random = np.random.default_rng(seed)
    linked = _links(random, nodes, parents, hubs)
    weights = _weights(random, linked, *sizes) + np.diag(random.uniform(0.1, 0.5, nodes))
    weights /= max(np.abs(np.linalg.eigvals(weights)).max() / 0.9, 1)
    step = lambda state: state @ weights + random.standard_normal(nodes)  # noqa: E731
    return _study(_run(step, np.zeros(nodes), rows), linked)


def logistic(rows, seed, nodes=12):
    random = np.random.default_rng(seed)
    linked = _links(random, nodes, 3)
    weights = _weights(random, linked, 0.6, 1.6) + 0.5 * np.eye(nodes)
    step = lambda state: (random.logistic(size=nodes) < (state - 0.5) @ weights) * 1  # noqa: E731
    return _study(_run(step, np.zeros(nodes), rows), linked)


def counts(rows, seed, nodes=12):
    random = np.random.default_rng(seed)
    linked = _links(random, nodes, 2)
    weights, rates = _weights(random, linked, 0.2, 0.6), random.uniform(0.4, 1.2, nodes)
    step = lambda state: random.poisson(rates * np.exp(np.log((1 + state) / (1 + rates)) @ weights))  # noqa: E731
    return _study(_run(step, np.zeros(nodes), rows), linked)


def genes(rows, seed, nodes=12, pulses=True):
    """Hill kinetics, measured with noise. A trial has a spell of a drug, or starts off rest."""
    random = np.random.default_rng(seed)
    linked = _links(random, nodes, 1.5, hubs=True)
    weights, decay = _weights(random, linked, 2, 5), random.uniform(0.3, 0.8, nodes)
    halves, powers = random.uniform(0.3, 0.7, nodes), random.uniform(2, 4, nodes)
    basal, trials = random.normal(0.3, 0.8, nodes), rows // TRIAL
    drug = random.normal(0, 3, (trials, nodes)) * (random.random((trials, nodes)) < 2.5 / nodes)
    washout, levels, samples = random.integers(7, 14), np.full((trials, nodes), 0.5), []
    for time in range(-20, TRIAL):
        if time == 0 and not pulses:
            levels = random.random(levels.shape)
        samples.append(levels)
        for _ in range(5):
            bound = levels**powers / (levels**powers + halves**powers)
            drive = basal + (bound - 0.5) @ weights + drug * (pulses and 0 <= time < washout)
            noise = 0.02 * np.sqrt(levels) * random.standard_normal(levels.shape)
            levels = np.abs(levels + decay * (1 / (1 + np.exp(-drive)) - levels) / 5 + noise)
    values = np.stack(samples[20:], axis=1)
    return _study(np.abs(values + 0.04 * random.standard_normal(values.shape)), linked)


STUDIES = {
    "Consensus game": lambda rows, seed: sd.simulate.consensus(rounds=rows // 9, seed=seed),
    "Boolean gates": lambda rows, seed: sd.simulate.boolean(15, rows=rows, seed=seed),
    "VAR": lambda rows, seed: sd.simulate.var(15, rows=rows, seed=seed),
    "Delayed VAR": lambda rows, seed: sd.simulate.var(15, rows=rows, lag=3, seed=seed),
    "VAR with hubs": lambda rows, seed: linear(rows, seed, 30, hubs=True),
    "Dense, weak VAR": lambda rows, seed: linear(rows, seed, 12, 4, sizes=(0.1, 0.25)),
    "Logistic": logistic,
    "Counts": counts,
    "Genes under a drug": genes,
    "Genes that relax": lambda rows, seed: genes(rows, seed, pulses=False),
}
