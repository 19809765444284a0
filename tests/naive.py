"""Plain twins of the kernels and algorithms. Slow, and easy to check by eye."""

import itertools
import math
from collections import Counter

import numpy as np


def windows(trials, lag, target_lag):
    """Every `(depth + 1, nodes)` window with nothing missing, the present first."""
    depth = max(lag, target_lag)
    cut = [
        trial[row - depth : row + 1][::-1] for trial in trials for row in range(depth, len(trial))
    ]
    return np.array([window for window in cut if not np.isnan(window.astype(float)).any()])


def columns(cut, target, parents, lag, target_lag, covariates=()):
    """The present, the history and the sources of each window."""
    history = [cut[:, 1 : target_lag + 1, target], *(cut[:, 1 : lag + 1, c] for c in covariates)]
    sources = cut[:, 1 : lag + 1, list(parents)].reshape(len(cut), -1)
    return cut[:, :1, target], np.hstack(history), sources


def entropy(*blocks):
    counts = np.array(list(Counter(map(tuple, np.hstack(blocks).tolist())).values()))
    return -(counts / counts.sum() * np.log2(counts / counts.sum())).sum()


def plug_in(present, history, sources):
    before = entropy(present, history) - entropy(history)
    return before - entropy(present, history, sources) + entropy(history, sources)


def gaussian(present, history, sources):
    def spread(*blocks):
        design = np.hstack([np.ones((len(present), 1)), *blocks])
        residual = present - design @ np.linalg.lstsq(design, present, rcond=1e-9)[0]
        return np.linalg.det(residual.T @ residual)

    return math.log2(spread(history) / spread(history, sources)) / 2


def gaussian_by_qr(present, history, sources):
    """Drops no column, however nearly the others determine it."""

    def length(*blocks):
        return abs(np.linalg.qr(np.hstack([np.ones_like(present), *blocks, present]), "r")[-1, -1])

    return math.log2(length(history) / length(history, sources))


MEASURES = {"discrete": plug_in, "gaussian": gaussian, "gaussian by QR": gaussian_by_qr}


def information(estimator, trials, lag=1, target_lag=None, covariates=()):
    """A function of `(target, parents)`."""
    target_lag = lag if target_lag is None else target_lag
    cut, known = windows(trials, lag, target_lag), {}

    def value(target, parents):
        key = target, tuple(sorted(parents))
        if key not in known:
            parts = columns(cut, target, key[1], lag, target_lag, covariates)
            known[key] = MEASURES[estimator](*parts) if parents else 0.0
        return known[key]

    return value


def parent_sets(nodes, target, most=None):
    others = [node for node in range(nodes) if node != target]
    sizes = range(min(len(others), nodes if most is None else most) + 1)
    return [parents for size in sizes for parents in itertools.combinations(others, size)]


def all_graphs(nodes, most=None):
    """Every graph, as one parent set for each node."""
    return itertools.product(*(parent_sets(nodes, target, most) for target in range(nodes)))


def best_by_enumeration(value, nodes, most=None):
    """The most information for each number of edges, by trying every graph."""
    best = {}
    for graph in all_graphs(nodes, most):
        edges = sum(map(len, graph))
        total = sum(value(target, parents) for target, parents in enumerate(graph))
        best[edges] = max(best.get(edges, -math.inf), total)
    return [best[edges] for edges in range(len(best))]


def allocate(rows):
    """The best total for each budget, where each row lists its value for each size."""
    best = {0: 0.0}
    for row in rows:
        totals = {}
        for (spent, total), (size, value) in itertools.product(best.items(), enumerate(row)):
            totals[spent + size] = max(totals.get(spent + size, -math.inf), total + value)
        best = totals
    return [best[budget] for budget in range(len(best))]


def best_by_table(value, nodes, most=None):
    """The same as `best_by_enumeration`, through the best set of each size."""
    rows = []
    for target in range(nodes):
        by_size = itertools.groupby(parent_sets(nodes, target, most), len)
        rows.append([max(value(target, parents) for parents in sets) for _, sets in by_size])
    return allocate(rows)
