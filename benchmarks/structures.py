"""Trees, connected graphs and full graphs on one core, each against its natural yardstick."""

from functools import partial

import networkx
import numpy as np
import statsmodels.api as sm
from threadpoolctl import threadpool_limits
from timing import best_time, header, row

import sparsedig as sd
from sparsedig.structures.arborescence import best_arborescence

PAPER = {"lag": 1, "correction": False, "workers": 1, "progress": False}
GENERATORS = {"discrete": sd.simulate.boolean, "gaussian": sd.simulate.var}


def systems(estimator, nodes, parts):
    """Unrelated systems side by side. The more there are, the more edges have to be forced."""
    generate = partial(GENERATORS[estimator], nodes // parts, rows=10_000)
    return np.hstack([generate(seed=seed).recording.values for seed in range(parts)])


def connected():
    header("Estimator", "Nodes", "Systems", "Unconnected, s", "Connected, s", "Ratio", "Proved")
    for estimator in GENERATORS:
        for nodes, parts in ((30, 1), (100, 1), (100, 10), (300, 1), (300, 30), (1000, 1)):
            values = systems(estimator, nodes, parts)
            fit = partial(sd.fit, values, in_degree=2, estimator=estimator, **PAPER)
            free, _ = best_time(fit, 2)
            seconds, network = best_time(partial(fit, connected=True), 2)
            times = f"{free:.3f}", f"{seconds:.3f}", f"{seconds / free:.2f}"
            row(estimator, nodes, parts, *times, network.certificate.optimal)


def gaussian_tree():
    values = sd.simulate.var(1000, rows=20_000, seed=11).recording.values
    past, present = values[:-1], values[1:]
    with threadpool_limits(1):
        gram, _ = best_time(lambda: (past.T @ past, past.T @ present))
    tree = {"in_degree": 1, "connected": True, "estimator": "gaussian"}
    seconds, network = best_time(lambda: sd.fit(values, **tree, **PAPER), 2)
    header("1,000-node tree, s", "Gram product, s", "Ratio", "Proved")
    row(f"{seconds:.2f}", f"{gram:.2f}", f"{seconds / gram:.1f}", network.certificate.optimal)


def arborescence(nodes=100):
    weights = np.random.default_rng(0).random((nodes, nodes)) * (1 - np.eye(nodes))
    graph = networkx.DiGraph(weights.T)
    ours, tree = best_time(lambda: best_arborescence(weights, np.ones(nodes, bool)))
    theirs, other = best_time(lambda: networkx.maximum_spanning_arborescence(graph), 1)
    header("Arborescence nodes", "networkx, s", "sparsedig, s", "Same weight")
    row(nodes, f"{theirs:.2f}", f"{ours:.4f}", np.isclose(tree.weight, other.size("weight")))


def granger_tests(values):
    """statsmodels' F test of every edge, from one regression for each target."""
    nodes, design = values.shape[1], sm.add_constant(values[:-1], prepend=False)
    restrictions = np.eye(nodes + 1)
    fits = [sm.OLS(values[1:, target], design).fit() for target in range(nodes)]
    return np.array(
        [
            [float(fit.f_test(restrictions[source]).pvalue) for fit in fits]
            for source in range(nodes)
        ]
    )


def full_graph():
    values = sd.simulate.var(100, rows=5000, seed=0).recording.values
    ours, network = best_time(lambda: sd.full_graph(values, estimator="gaussian", **PAPER))
    with threadpool_limits(1):
        theirs, p_values = best_time(lambda: granger_tests(values), 1)
    edges = network.edges
    same = np.allclose(edges.p_value, p_values[edges.source, edges.target], rtol=1e-3, atol=1e-250)
    header("100-node full graph, s", "statsmodels, s", "Ratio", "Same p-values")
    row(f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}", same)


if __name__ == "__main__":
    connected()
    gaussian_tree()
    arborescence()
    full_graph()
