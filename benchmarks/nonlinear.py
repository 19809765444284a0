"""Nonlinear links, nearest neighbours and the choice of estimator, on one core.

Give any of the names in `CASES` as arguments. `pcmci` and `ksg` need Tigramite.
"""

import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_time, header, row

import sparsedig as sd
from sparsedig import simulate
from sparsedig.design.design import Design
from sparsedig.selection.nonlinearity import clear_nonlinearity
from sparsedig.simulate.nonlinear import SHAPES

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from linear_series import KINDS, linear_series  # noqa: E402

NETWORKS = {
    **{name: partial(simulate.nonlinear, coupling=name) for name in (*SHAPES, "product")},
    "logistic maps": simulate.logistic_maps,
    "Lorenz-96": simulate.lorenz96,
}
fit = partial(sd.fit, workers=1, progress=False)


def f1(found, simulation):
    found, true = set(found), set(simulation.edges)
    return 2 * len(found & true) / (len(found) + len(true))


def edges(network):
    return zip(network.edges["source"], network.edges["target"], strict=True)


def pcmci_p_values(values):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.cmiknn import CMIknn
    from tigramite.pcmci import PCMCI

    # Tigramite passes `ddof`, which never had an effect and which recent NumPy refuses.
    corrcoef = np.corrcoef
    with mock.patch("numpy.corrcoef", lambda *arrays, ddof=None: corrcoef(*arrays)):
        method = PCMCI(DataFrame(values), CMIknn(sig_samples=50, workers=1, seed=0))
        return method.run_pcmci(tau_min=1, tau_max=1, pc_alpha=0.05)["p_matrix"][:, :, 1]


def pcmci(seed=100):
    """PCMCI is told the lag and gets the better of two levels. sparsedig runs on its defaults."""
    header("Links", "F1", "PCMCI F1", "Seconds", "PCMCI seconds", "Ratio")
    for name, network in NETWORKS.items():
        simulation = network(6 if name == "Lorenz-96" else 5, rows=400, seed=seed)
        recording = simulation.recording
        ours, result = best_time(partial(fit, recording))
        theirs, p_values = best_time(partial(pcmci_p_values, recording.values), 1)
        np.fill_diagonal(p_values, 1)
        found = (np.array(recording.names)[np.argwhere(p_values <= each)] for each in (0.02, 0.05))
        rival = max(f1(map(tuple, each), simulation) for each in found)
        scores = f"{f1(edges(result), simulation):.2f}", f"{rival:.2f}"
        row(name, *scores, f"{ours:.3f}", f"{theirs:.1f}", f"{theirs / ours:.0f}")


def accuracy():
    sizes = (6, 400), (20, 2000)
    runs = [(size, estimator) for size in sizes for estimator in ("auto", "gaussian")]
    header("Mean F1 of 5 networks", *(f"{nodes} × {rows}, {name}" for (nodes, rows), name in runs))
    for name, network in (NETWORKS | {"mixed": simulate.mixed, "linear": simulate.var}).items():
        means = []
        for (nodes, rows), estimator in runs:
            drawn = (network(nodes, rows=rows, seed=seed) for seed in range(200, 205))
            scores = [f1(edges(fit(each.recording, estimator=estimator)), each) for each in drawn]
            means.append(f"{np.mean(scores):.2f}")
        row(name, *means)


def ksg():
    from tigramite.independence_tests.cmiknn import CMIknn

    path = ROOT.parent / "shared" / "data" / "known_values" / "2coupledRandomCols-1.txt"
    if path.exists():
        header("Direction", "Nats", "Published")
        for source, published in enumerate((0.3058006, -0.0029744)):
            options = {"estimator": "knn", "lag": 1, "adjust": False}
            bits = sd.directed_information(np.loadtxt(path), source, 1 - source, **options)
            row(f"{source} → {1 - source}", f"{bits * np.log(2):.7f}", published)
    else:
        print("The published values are skipped: the outside data is absent.")
    header("Rows", "Columns", "ms", "Tigramite ms", "Ratio", "Difference, nats")
    rival = CMIknn(knn=4, transform="standardize", workers=1)
    for rows, lag in ((1000, 1), (1000, 3), (10_000, 1), (10_000, 3), (50_000, 1)):
        data = np.random.default_rng(0).standard_normal((rows, 1 + 2 * lag))
        data[:, 0] += data[:, 1] + data[:, -1]
        blocks, roles = np.split(data[:, 1:], 2, axis=1), np.repeat([1, 2, 0], [1, lag, lag])
        ours, bits = best_time(partial(sd.Knn().information, data[:, 0], *blocks))
        theirs, nats = best_time(partial(rival.get_dependence_measure, data.T.copy(), roles))
        times = f"{1e3 * ours:.1f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}"
        row(rows, len(roles), *times, f"{abs(bits * np.log(2) - nats):.0e}")


def independent():
    kinds = ("gaussian", "heavy tails", "skewed", "counts")
    header("Estimator", "Runs", "Share with any edge at alpha = 0.05")
    names = ("auto", "gaussian", "mixed", "copula", "nonlinear", "knn")
    others = {"4 bins": sd.Discrete(bins=4), "ordinal 3": sd.Discrete(ordinal=3)}
    for name, estimator in ({name: name for name in names} | others).items():
        runs = 60 if name == "knn" else 200
        data = (linear_series(kinds[run % 4], 1000 + run, 400, 5, False) for run in range(runs))
        alarms = sum(len(fit(each, estimator=estimator).edges) > 0 for each in data)
        row(name, runs, f"{alarms / runs:.3f}")


def nonlinearity():
    def look(values):
        rows, nodes = values.shape
        recording = sd.Recording(values, tuple(range(nodes)))
        design = Design(recording, np.arange(1, rows), 1, np.ones(nodes, int))
        return clear_nonlinearity(design, values[:, None], ~np.eye(nodes, dtype=bool))

    header("Linear data", "Runs", "Switched to nonlinear")
    sizes = [(100, 5), (500, 8), (2000, 20), (300, 100)] * 10
    for kind in KINDS:
        data = (linear_series(kind, 1000 + run, *size) for run, size in enumerate(sizes))
        row(kind, len(sizes), sum(bool(look(each)) for each in data))
    header("Nodes", "Rows", "ms to look for nonlinear links")
    for nodes, rows in ((20, 2000), (1000, 20_000)):
        values = simulate.var(nodes, rows=rows, seed=0).recording.values
        row(nodes, rows, f"{1e3 * best_time(partial(look, values))[0]:.1f}")


CASES = {each.__name__: each for each in (accuracy, independent, nonlinearity, ksg, pcmci)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"Unknown cases {sorted(unknown)}. The cases are {list(CASES)}.")
    with threadpool_limits(1):
        for case in sys.argv[1:] or CASES:
            started = time.process_time()
            CASES[case]()
            print(f"\n{case}: {time.process_time() - started:.0f} CPU seconds")
