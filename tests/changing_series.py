"""Small autoregressions whose links differ between stretches."""

import numpy as np


def matrix(*links, nodes=4, own=0.4):
    """`[source, target]`, with a link for each `(source, target, size)`."""
    weights = own * np.eye(nodes)
    for source, target, size in links:
        weights[source, target] = size
    return weights


def series(seed, *stretches, noise=1.0):
    """Each stretch is a matrix and its number of rows."""
    random, values = np.random.default_rng(seed), [np.zeros(len(stretches[0][0]))]
    for weights, rows in stretches:
        for shock in random.standard_normal((rows, len(weights))) * noise:
            values.append(values[-1] @ weights + shock)
    return np.array(values[1:])


def pairs(table):
    return set(zip(table["source"], table["target"], strict=True))


def differing(result):
    return pairs(result.edges.query("significant"))


BEFORE, AFTER = matrix((0, 1, 0.5)), matrix((0, 1, 0.5), (2, 3, -0.6))
ONE_BREAK = series(0, (BEFORE, 500), (AFTER, 700))
