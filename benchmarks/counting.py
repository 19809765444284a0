"""Parent sets scored per second by a whole `fit`, against a `numpy.bincount` loop, on one core.

The data is independent noise, on which no bound can spare a set. Run with case names to pick some.
"""

import math
import sys
from functools import partial
from itertools import combinations, islice

import numpy as np
from timing import best_time, header, peak_megabytes, row

import sparsedig as sd

# name: (nodes, rows, states, lag, parents, share of ones, target ratio)
CASES = {
    "binary": (100, 10_000, 2, 1, 3, None, 2000),
    "3 states": (100, 10_000, 3, 1, 3, None, 200),
    "4 states": (100, 10_000, 4, 1, 3, None, 200),
    "lag 2": (100, 10_000, 2, 2, 3, None, 200),
    "1,000 rows": (100, 1000, 2, 1, 3, None, 200),
    "1,000,000 rows": (50, 1_000_000, 2, 1, 3, None, 200),
    "1% ones": (100, 10_000, 2, 1, 3, 0.01, 200),
    "16 states": (30, 10_000, 16, 1, 3, None, 10),
    "8 parents": (18, 10_000, 2, 1, 8, None, 10),
}


def noise(nodes, rows, states, ones=None):
    random = np.random.default_rng(nodes + rows)
    if ones:
        return (random.random((rows, nodes)) < ones).astype(np.uint8)
    return random.integers(0, states, (rows, nodes), dtype=np.uint8)


def entropy(counts):
    shares = counts[counts > 0] / counts.sum()
    return -(shares * np.log2(shares)).sum()


def some_sets(nodes, parents, count):
    return list(islice(combinations(range(1, nodes), parents), count))


def bincount_rate(data, states, lag, parents):
    """Sets per second of the loop a NumPy user would write, with its encoding done beforehand."""
    series = data.T.astype(np.int64)
    past = sum(series[:, lag - back : -back] * states ** (back - 1) for back in range(1, lag + 1))
    past, size = np.ascontiguousarray(past), states**lag
    present = series[0, lag:].copy()
    sets = some_sets(
        len(past), parents, max(20, min(2000, 10**7 // len(data), 10**8 // size ** (parents + 2)))
    )

    def loop():
        for sources in sets:
            code = past[0]
            for source in sources:
                code = code * size + past[source]
            joint = np.bincount(code * states + present, minlength=size ** (parents + 1) * states)
            entropy(joint) - entropy(joint.reshape(-1, states) @ np.ones(states))

    return len(sets) / best_time(loop)[0]


def pyinform_rate(data):
    from pyinform import transfer_entropy

    series, sets = np.ascontiguousarray(data.T, np.int32), some_sets(data.shape[1], 3, 2000)

    def loop():
        for first, second, third in sets:
            transfer_entropy(4 * series[first] + 2 * series[second] + series[third], series[0], k=1)

    return len(sets) / best_time(loop)[0]


def exhaustive_fit(data, lag, parents, workers=1):
    # With every node full, no size can be ruled out.
    k = data.shape[1] * parents
    options = {"lag": lag, "max_parents": parents, "correction": False, "workers": workers}
    network = sd.fit(data, k, estimator="discrete", search="exact", progress=False, **options)
    assert network.certificate.optimal
    return network


def main(names):
    header("Case", "Nodes", "Fit, s", "Million sets/s", "Loop, sets/s", "Ratio", "Target")
    for name in names:
        nodes, rows, states, lag, parents, ones, target = CASES[name]
        data = noise(nodes, rows, states, ones)
        seconds, _ = best_time(lambda: exhaustive_fit(data, lag, parents))  # noqa: B023
        rate = nodes * sum(math.comb(nodes - 1, size + 1) for size in range(parents)) / seconds
        if name == "binary":
            memory, against_pyinform = peak_megabytes(), rate / pyinform_rate(data)
        loop = bincount_rate(data, states, lag, parents)
        row(
            name,
            nodes,
            f"{seconds:.3f}",
            f"{rate / 1e6:.2f}",
            f"{loop:,.0f}",
            f"{rate / loop:,.0f}",
            target,
        )
    if "binary" in names:
        print(f"\nbinary: {against_pyinform:,.0f} times pyinform; peak memory {memory:.0f} MB")


def threads():
    data = noise(250, 10_000, 2)
    one, two = (best_time(partial(exhaustive_fit, data, 1, 3, each), 2)[0] for each in (1, 2))
    print(f"250 nodes: {one:.2f} s on one thread, {two:.2f} s on two, {one / two:.2f} times")


def large():
    """A job far too large to prove, on all cores."""
    simulation = sd.simulate.boolean(2000, rows=100_000, seed=0)
    seconds, network = best_time(lambda: sd.fit(simulation.recording, 2000, lag=1), 1)
    found = set(zip(network.edges.source, network.edges.target, strict=True))
    print(
        f"2,000 nodes, 100,000 rows, k = 2,000: {seconds:.1f} s, {peak_megabytes():.0f} MB, "
        f"{len(found & set(simulation.edges))} true edges, {network.information:.0f} bits, "
        f"{network.certificate}"
    )


if __name__ == "__main__":
    wanted = sys.argv[1:] or [*CASES, "threads", "large"]
    if cases := [name for name in wanted if name in CASES]:
        main(cases)
    for job in (threads, large):
        if job.__name__ in wanted:
            job()
