"""Structural VARs to test on, and their best graphs by enumeration and plain regressions."""

import itertools
from graphlib import CycleError, TopologicalSorter

import numpy as np

from sparsedig.design.structural import PAST, PRESENT


def structural(edges, nodes, rows, seed, memory=0.5, noise="standard_normal"):
    """`edges` maps `(source, target, lag)` to a weight, with lags of 0 or 1."""
    weights = np.zeros((2, nodes, nodes))
    weights[1] = memory * np.eye(nodes)
    for (source, target, lag), weight in edges.items():
        weights[lag, target, source] = weight
    mixing = np.linalg.inv(np.eye(nodes) - weights[0])
    series = getattr(np.random.default_rng(seed), noise)(size=(rows + 50, nodes)) @ mixing.T
    for row in range(1, len(series)):
        series[row] += mixing @ weights[1] @ series[row - 1]
    return series[50:]


def smoothed(edges, nodes, rows, seed, noise=0.2):
    """Skewed signals that are coupled at once, then smoothed, and seen by noisy sensors."""
    random = np.random.default_rng(seed)
    coupled = structural(edges, nodes, rows + 2, seed, memory=0, noise="exponential")
    series = 0.4 * coupled[2:] + coupled[1:-1] + 0.3 * coupled[:-2]
    return series + noise * series.std() * random.standard_normal(series.shape)


def random_structural(nodes, rows, seed):
    random = np.random.default_rng(seed)
    pairs = itertools.combinations(random.permutation(nodes).tolist(), 2)
    edges = {(*pair, int(random.integers(2))): random.uniform(-0.7, 0.7) for pair in pairs}
    return structural(edges, nodes, rows, seed, memory=random.uniform(0, 0.4))


def gain(series, target, modes, lag=1):
    """In nats over all rows."""
    now, past = series[lag:], [series[lag - back : -back] for back in range(1, lag + 1)]
    own = [np.ones(len(now)), *(each[:, target] for each in past)]
    added = [now[:, source] for source, mode in enumerate(modes) if mode & PRESENT]
    added += [each[:, node] for node, mode in enumerate(modes) if mode & PAST for each in past]
    before, after = (
        np.linalg.lstsq(np.transpose(columns), now[:, target])[1].item()
        for columns in (own, own + added)
    )
    return len(now) / 2 * np.log(before / after)


def parent_sets(nodes, target, required=(), forbidden=(), most=np.inf):
    """Every way in which the other nodes may enter."""
    barred = (target, *forbidden)
    ways = [[0] if node in barred else range(node in required, 4) for node in range(nodes)]
    return [modes for modes in itertools.product(*ways) if np.count_nonzero(modes) <= most]


def best_by_edges(worths):
    """The best total of each number of edges. `worths[target]` maps modes to their worth."""
    best = {}
    for order in itertools.permutations(range(len(worths))):
        totals = {0: 0.0}
        for place, target in enumerate(order):
            larger = {}
            for modes, worth in worths[target].items():
                if not any(modes[later] & PRESENT for later in order[place:]):
                    for edges, total in totals.items():
                        edges += len(modes) - modes.count(0)
                        larger[edges] = max(larger.get(edges, -np.inf), total + worth)
            totals = larger
        best |= {edges: max(best.get(edges, -np.inf), total) for edges, total in totals.items()}
    return best


def is_acyclic(edges):
    sorter = TopologicalSorter()
    for source, target in edges:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True
