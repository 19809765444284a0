"""Structural VARs with a known graph, and the error of a graph that was found."""

import numpy as np

NOISES = {
    "Gaussian": lambda random, shape: random.standard_normal(shape),
    "uniform": lambda random, shape: random.uniform(-(3**0.5), 3**0.5, shape),
    "Laplace": lambda random, shape: random.laplace(0, 0.5**0.5, shape),
    "exponential": lambda random, shape: random.exponential(1, shape) - 1,
}


def structural_var(nodes, rows, noise, seed, lag=1, memory=(0.2, 0.7), strength=(0.25, 0.6)):
    """Standardised series, and the lag of each true edge. Half of 1.5 edges a node have lag 0."""
    random = np.random.default_rng(seed)
    while True:
        weights, order, truth = np.zeros((lag + 1, nodes, nodes)), random.permutation(nodes), {}
        weights[1] = np.diag(random.uniform(*memory, nodes))
        while len(truth) < 1.5 * nodes:
            ends = random.choice(nodes, 2, replace=False)
            delay = 0 if len(truth) % 2 else int(random.integers(1, lag + 1))
            source, target = order[ends if delay else np.sort(ends)].tolist()
            if (source, target) not in truth:
                truth[source, target] = delay
                weights[delay, target, source] = random.choice([-1, 1]) * random.uniform(*strength)
        mixing = np.linalg.inv(np.eye(nodes) - weights[0])
        reduced = np.hstack(mixing @ weights[1:])
        companion = np.vstack([reduced, np.eye((lag - 1) * nodes, lag * nodes)])
        if np.abs(np.linalg.eigvals(companion)).max() < 0.95:
            break
    series = NOISES[noise](random, (rows + 200, nodes)) * random.uniform(0.5, 1.5, nodes) @ mixing.T
    for row in range(lag, len(series)):
        series[row] += reduced @ series[row - lag : row][::-1].ravel()
    return series[200:] / series[200:].std(axis=0), truth


def errors(truth, directed, undirected=()):
    """The structural Hamming distance, with an edge of lag 0 apart from a lagged one.

    `directed` holds `(source, target, is_same_step)`. A missing, extra or reversed edge counts 1,
    and a true same-step edge that is left without a direction counts 1 too.
    """
    lagged = {pair for pair, lag in truth.items() if lag}
    wrong = len(lagged ^ {(source, target) for source, target, same in directed if not same})
    true = {frozenset(pair): pair for pair, lag in truth.items() if not lag}
    found = {frozenset(edge[:2]): edge[:2] for edge in directed if edge[2]}
    found |= {frozenset(pair): None for pair in undirected}
    return wrong + sum(true.get(pair, ()) != found.get(pair, ()) for pair in true.keys() | found)
