"""Small systems whose coefficients are known, and quick fits of them."""

import numpy as np

import sparsedig as sd

PLAIN = {"estimator": "gaussian", "correction": False, "workers": 1}


def driven(links, rows, nodes, seed=0, shocks=None):
    """`links` maps `(source, target, lag)` to a slope. Those of lag 0 come in causal order."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((rows, nodes)) if shocks is None else shocks.copy()
    ordered = sorted(links.items(), key=lambda link: link[0][2] == 0)
    for row in range(rows):
        for (source, target, lag), slope in ordered:
            if lag <= row:
                values[row, target] += slope * values[row - lag, source]
    return values


def with_edges(data, edges, **options):
    return sd.fit(data, len(edges), require=edges, **PLAIN | options)


def slope(model, source, target, lag):
    table = model.coefficients.set_index(["source", "target", "lag"])
    return table.loc[source, target, lag]


def responses(model, steps, column="estimate", **options):
    """As `[step, target, source]`."""
    found = model.impulse_response(steps, **options)[column].to_numpy()
    return found.reshape(-1, len(model.diagnostics), steps + 1).T


CHAIN = {(0, 0, 1): 0.5, (0, 1, 1): 0.7, (1, 1, 1): 0.3, (1, 2, 2): -0.6, (2, 3, 1): 0.8}
EDGES = [(0, 1), (1, 2), (2, 3)]
