"""What the experimenter knows: lists of sources, interventions, and uneven time points.

Run `python benchmarks/experiments.py [sources] [interventions] [short_trials] [uneven] [cost]`.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy.linalg import expm
from timing import header, row

import sparsedig as sd

SEEDS = range(9000, 9020)
KINDS = ("knock-out", "stimulus", "binary", "unplugged")


def random_links(random, nodes, strength, regulators=None):
    """`[source, target]`: one or two parents for each node, from the nodes before it."""
    links = np.zeros((nodes, nodes))
    for target in range(1, nodes):
        earlier = min(target, regulators or nodes)
        parents = random.permutation(earlier)[: random.integers(1, 3)]
        links[parents, target] = strength * random.choice([-1, 1], len(parents))
    return links


def edges_of(links):
    return set(map(tuple, np.argwhere(links).tolist()))


def knock_outs(seed, kind, rows=20, controls=5, treated=3, nodes=8):
    """Control trials, and then trials in each of which one node is set from outside.

    Series lie about 6, and a knock-out holds one at 0. A stimulus gives it random values instead.
    An unplugged sensor reads 0 while the node goes on. Binary series follow a logistic model.
    """
    random = np.random.default_rng(seed)
    links = random_links(random, nodes, 0.3)
    chosen = random.choice(np.arange(1, nodes), treated).tolist()
    trials, rows = [], rows * (3 if kind == "binary" else 1)
    for node in [None] * controls + chosen:
        shape = rows + 20, nodes
        values = random.logistic(size=shape) if kind == "binary" else random.standard_normal(shape)
        for now in range(1, len(values)):
            values[now] += (
                values[now - 1] @ (links + 0.5 * np.eye(nodes)) * (1 + (kind == "binary"))
            )
            values[now] = np.sign(values[now]) if kind == "binary" else values[now]
            if node is not None and kind != "unplugged":
                settings = {"knock-out": -6, "stimulus": 2 * random.normal(), "binary": -1}
                values[now, node] = settings[kind]
        values = (values[20:] > 0).astype(int) if kind == "binary" else values[20:] + 6
        if node is not None and kind == "unplugged":
            values[:, node] = 0
        trials.append(values)
    return np.array(trials), dict(enumerate(chosen, controls)), edges_of(links)


def time_courses(seed, times, trials=20, nodes=8, strength=0.25):
    """A linear stochastic differential equation, from random starts, sampled at `times`."""
    random = np.random.default_rng(seed)
    links = random_links(random, nodes, strength)
    step = expm((links - np.diag(random.uniform(0.05, 0.4, nodes))) / 20)
    path = [2 * random.standard_normal((trials, nodes))]
    for _ in range(round(20 * times[-1])):
        path.append(path[-1] @ step + 0.15 * random.standard_normal((trials, nodes)))
    values = np.stack([path[round(20 * each)] for each in times], axis=1).reshape(-1, nodes)
    values += 0.1 * random.standard_normal(values.shape)
    return pd.DataFrame(values).assign(time=np.tile(times, trials)), edges_of(links)


def regulated(seed, nodes=200, regulators=20, rows=100):
    random = np.random.default_rng(seed)
    links = random_links(random, nodes, 0.35, regulators)
    values = random.standard_normal((rows, nodes))
    for now in range(1, rows):
        values[now] += values[now - 1, :regulators] @ links[:regulators] + 0.3 * values[now - 1]
    return values, edges_of(links)


def judged(cases):
    """The mean recall and number of false edges, over `(data, options, truth)`."""
    shares, false = [], []
    for data, options, truth in cases:
        edges = sd.fit(data, workers=1, **options).edges
        found = set(zip(edges.source, edges.target, strict=True))
        shares.append(len(found & truth) / max(len(truth), 1))
        false.append(len(found - truth))
    return f"{np.mean(shares):.2f}", f"{np.mean(false):.2f}"


def sources():
    header("Possible parents", "Recall", "False edges")
    cases = [regulated(seed) for seed in SEEDS[:5]]
    for name, options in {"all 200": {}, "the 20 regulators": {"sources": range(20)}}.items():
        row(name, *judged((values, options, truth) for values, truth in cases))


def interventions(**sizes):
    header("Treatment", "Fit", "Recall", "False edges")
    for kind in KINDS:
        cases = [knock_outs(seed, kind, **sizes) for seed in SEEDS]
        fits = {
            "controls alone": [(values[: min(set_)], {}, truth) for values, set_, truth in cases],
            "all trials, undeclared": [(values, {}, truth) for values, _, truth in cases],
            "all trials, declared": [
                (values, {"interventions": set_}, truth) for values, set_, truth in cases
            ],
        }
        for name, some in list(fits.items())[: 2 if kind == "unplugged" else 3]:
            row(kind, name, *judged(some))


def short_trials():
    interventions(rows=6, controls=16, treated=10)


def uneven():
    header("Times", "Fit", "Recall", "False edges")
    schedules = {
        "0, 1, 2, 4, 8": ([0, 1, 2, 4, 8], 0.25),
        "0, 0.25, 0.5, 1, 2, 4, 6, 8": ([0, 0.25, 0.5, 1, 2, 4, 6, 8], 0.25),
        "0, 1, 2, 4, 8, with no links": ([0, 1, 2, 4, 8], 0.0),
    }
    for name, (times, strength) in schedules.items():
        cases = [time_courses(seed, times, strength=strength) for seed in SEEDS]
        steps = [
            (table.drop(columns="time").to_numpy().reshape(-1, len(times), 8), {}, truth)
            for table, truth in cases
        ]
        row(name, "each row as one step", *judged(steps))
        row(name, "by real spacing", *judged((table, {}, truth) for table, truth in cases))


def cost():
    def timed(name, data, **options):
        start = time.process_time()
        sd.fit(data, workers=1, **options)
        row(name, f"{time.process_time() - start:.1f}")

    sd.fit(regulated(0)[0], workers=1)  # loads the kernels
    header("Fit", "CPU seconds")
    values = regulated(SEEDS[0], 3000, 100, 300)[0]
    timed("3,000 nodes of 300 rows, with 100 sources", values, sources=range(100))
    values = regulated(SEEDS[0], 200, 20, 6000)[0].reshape(200, 30, 200)
    timed("200 nodes in 200 trials of 30 rows", values)
    timed("the same, with one node set in each", values, interventions={n: n for n in range(200)})


if __name__ == "__main__":
    warnings.simplefilter("ignore", sd.DataWarning)
    for part in (sources, interventions, short_trials, uneven, cost):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
