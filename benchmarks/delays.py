"""Links at their own delays: accuracy, false edges, a flood on rivers, and the cost of reach.

Run `python benchmarks/delays.py [mixed] [independent] [smooth] [variance] [rivers] [cost]`.
`cost` needs a process of its own for its memory to count.
"""

import resource
import sys
import time
import warnings

import numpy as np
import outside
from independent import KINDS
from scipy.signal import lfilter

import sparsedig as sd

FIRST_SEED = 7000


def mixed_delays(nodes, rows, longest, seed, binary=False, strength=(0.2, 0.5)):
    """Up to three parents each, at delays from 1 to `longest`. Returns the delay of each edge.

    Continuous series are a stable autoregression. Binary ones follow a logistic model.
    """
    random = np.random.default_rng(seed)
    inputs = np.tile(np.arange(nodes)[:, None], 4)
    delays, weights, truth = np.ones((nodes, 4), int), np.zeros((nodes, 4)), {}
    for target in range(nodes):
        size = random.integers(0, 4)
        inputs[target, 1 : size + 1] = random.permutation(np.delete(range(nodes), target))[:size]
        # Half are spread evenly, and half evenly in their logarithm, so short ones occur too.
        spread = np.where(
            random.random(size) < 0.5,
            random.uniform(1, longest + 1, size),
            (longest + 1) ** random.random(size),
        )
        delays[target, 1 : size + 1] = spread
        weights[target, : size + 1] = random.uniform(*strength, size + 1)
        weights[target, 1:] *= random.choice([-1, 1], 3)
        weights[target] *= min(0.95 / np.abs(weights[target]).sum(), 1)
        for place in range(1, size + 1):
            truth[inputs.item(target, place), target] = delays.item(target, place)
    shape = rows + 4 * longest, nodes
    values = random.logistic(size=shape) if binary else random.standard_normal(shape)
    for row in range(longest, len(values)):
        values[row] += np.vecdot(values[row - delays, inputs], weights) * (2 if binary else 1)
        values[row] = np.sign(values[row]) if binary else values[row]
    return (values[-rows:] > 0).astype(np.int8) if binary else values[-rows:], truth


def flows(seed, nodes=15, rows=3000, linked=True):
    """Gauges on a tree of streams. Returns their readings, and the mean delay of each link.

    Storms fall on all catchments, at times and strengths that differ, and showers on each alone. A
    catchment drains as two reservoirs. A reach delays its flow by 4 to 60 steps, and spreads it.
    Readings have noise in proportion to the flow, and units of their own.
    """
    random, steps = np.random.default_rng(seed), np.arange(200)
    length = rows + 500
    storms = random.integers(0, length - 30, 6 * linked)
    values, truth = np.zeros((nodes, length)), {}
    for node in range(nodes):
        rain = random.exponential(size=length) * (random.random(length) < 0.01)
        rain[storms + random.integers(0, 30, len(storms))] += random.exponential(4, len(storms))
        slow, fast = 1 - 1 / random.uniform(30, 100), 1 - 1 / random.uniform(2, 10)
        values[node] += 0.1 + lfilter([1 - fast], np.poly([slow, fast]), rain)
        if linked and node < nodes - 1:
            target = int(random.integers(node + 1, min(node + 5, nodes)))
            truth[node, target] = delay = round(4 * 15 ** random.random())
            response = np.exp(-(((steps - delay) / (1 + delay / 5)) ** 2) / 2) * (steps > 0)
            values[target] += lfilter(response / response.sum(), [1], values[node])
    values *= np.exp(0.01 * random.standard_normal(values.shape) + random.normal(size=(nodes, 1)))
    return values[:, -rows:].T, truth


def volatile(seed, nodes=12, rows=1500, strength=0.04):
    """A chain of weak links, under stochastic volatility. Each noise has its own slow scale."""
    random = np.random.default_rng(seed)
    scales = np.exp(lfilter([0.12], [1, -0.99], random.standard_normal((rows, nodes)), axis=0))
    values = scales * random.standard_normal((rows, nodes))
    for node in range(nodes):
        values[2:, node] += strength * values[:-2, node - 1] * (node > 0)
        values[:, node] = lfilter([1], [1, -0.4], values[:, node])
    return values, {(node - 1, node): 2 for node in range(1, nodes) if strength}


def average_precision(scores, truth):
    ranked = scores.stack().sort_values(ascending=False, kind="stable")
    hits = np.array([pair in truth for pair in ranked.index if pair[0] != pair[1]])
    return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean()


def f1(found, truth):
    return 2 * len(set(found) & set(truth)) / max(len(found) + len(truth), 1)


def delays_of(network):
    edges = network.edges
    return dict(zip(zip(edges.source, edges.target, strict=True), edges.lag, strict=True))


def mixed(seeds=20):
    for binary in (False, True):
        scores, exact = [], []
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            values, truth = mixed_delays(12, 4000, 150, seed, binary)
            found = delays_of(sd.fit(values, workers=1))
            scores.append(f1(found, truth))
            exact += [found.get(edge) == delay for edge, delay in truth.items()]
        print(
            f"{'binary' if binary else 'continuous'}: F1 {np.mean(scores):.3f}, "
            f"exact delays {np.mean(exact):.3f} of {len(exact)} true edges"
        )


def independent(seeds=10):
    wrong = late = 0
    for name, make in KINDS.items():
        fits = [
            sd.fit(make(np.random.default_rng(seed), 4000, 12), workers=1).edges
            for seed in range(FIRST_SEED, FIRST_SEED + seeds)
        ]
        wrong += (count := sum(len(edges) > 0 for edges in fits))
        late += sum((edges.lag > 10).any() for edges in fits)
        print(f"{name}: {count} of {seeds}", flush=True)
    print(f"fits with any edge: {wrong} of {seeds * len(KINDS)}; with one beyond lag 10: {late}")


def judge(make, unlinked, seeds):
    scores, errors = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        values, truth = make(seed)
        found = delays_of(sd.fit(values, workers=1))
        ranking = average_precision(sd.edge_scores(values, workers=1), truth)
        false = len(sd.fit(make(seed, **unlinked)[0], workers=1).edges)
        scores.append((f1(found, truth), ranking, false > 0))
        errors += [abs(found[edge] / delay - 1) for edge, delay in truth.items() if edge in found]
    score, ranking, false = np.mean(scores, axis=0)
    print(
        f"{make.__name__}: F1 {score:.2f}, average precision {ranking:.2f}, median error of a "
        f"delay {np.median(errors):.0%}, unlinked fits with an edge {false * seeds:.0f} of {seeds}"
    )


def smooth(seeds=8):
    judge(flows, {"linked": False}, seeds)


def variance(seeds=20):
    judge(volatile, {"strength": 0}, seeds)


def rivers():
    for recording, truth in outside.rivers():
        precision = average_precision(sd.edge_scores(recording, workers=1), truth)
        found = delays_of(sd.fit(recording, workers=1))
        print(
            f"rivers: average precision {precision:.2f}, F1 {f1(found, truth):.2f}, "
            f"{len(found)} edges, longest delay {max(found.values())}"
        )


def cost():
    def timed(values, **options):
        start = time.process_time()
        return sd.fit(values, workers=1, **options), time.process_time() - start

    sd.fit(mixed_delays(12, 4000, 150, 0)[0])  # loads the kernels
    near, _ = mixed_delays(200, 20_000, 1, FIRST_SEED)
    far, truth = mixed_delays(200, 20_000, 200, FIRST_SEED)
    network, seconds = timed(far)
    print(f"delays to 200: {seconds:.1f} s of CPU, F1 {f1(delays_of(network), truth):.3f}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    for name, (_, base) in {
        "the same data with lag=1": timed(far, lag=1),
        "lag-1 data with lag=1": timed(near, lag=1),
        "lag-1 data with no settings": timed(near),
    }.items():
        print(f"{seconds / base:.1f} times {name} ({base:.1f} s)")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sd.DataWarning)
    for part in (cost, mixed, independent, smooth, variance, rivers):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
