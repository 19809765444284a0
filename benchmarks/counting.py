"""Parent sets scored per second by a whole `fit`, against a `numpy.bincount` loop, on one core.

The data is independent noise, on which no bound can spare a set. Run with the names of cases, or
`quick` for those with a target for each processor, `defaults`, `first`, `threads` or `large`.
Where the processor has AVX-512, the tables also show the code that one with only AVX2 gets.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_name
from timing import best_time, header, peak_megabytes, row, run_process

import sparsedig as sd
from sparsedig.estimators.counting.lanes import LANES, MAX_LANES

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,+popcnt",
    "NUMBA_CACHE_DIR": str(Path(__file__).parent / "__pycache__" / "avx2"),
}
PROCESSORS = {"AVX2": AVX2, "host": {}} if LANES == MAX_LANES else {"host": {}}
QUICK = ["binary", "4 parents"]

# name: (nodes, rows, states, lag, parents, share of ones, target ratio)
CASES = {
    "binary": (100, 10_000, 2, 1, 3, None, "2000 with AVX2, 4000 with AVX-512"),
    "4 parents": (20, 10_000, 2, 1, 4, None, "5 million sets/s with AVX2"),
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


def exhaustive_seconds(name):
    nodes, rows, states, lag, parents, ones, _ = CASES[name]
    return best_time(partial(exhaustive_fit, noise(nodes, rows, states, ones), lag, parents), 4)[0]


def default_seconds(job):
    nodes, rows, options = job
    recording = sd.simulate.boolean(nodes, rows=rows, seed=2000).recording
    return best_time(partial(sd.fit, recording, workers=1, progress=False, **options), 5)[0]


def on_each_processor(measure, jobs):
    """For each job, its figure on each processor. Numba chooses one when a process starts."""
    command = [sys.executable, __file__, "--measure", measure.__name__, json.dumps(jobs)]
    outputs = (
        subprocess.check_output(command, env=os.environ | each) for each in PROCESSORS.values()
    )
    return zip(*map(json.loads, outputs), strict=True)


def columns(*titles):
    return [f"{title}, {name}" for title in titles for name in PROCESSORS]


def main(names):
    header("Case", "Nodes", "Loop, sets/s", *columns("Million sets/s", "Ratio"), "Target")
    for name, seconds in zip(names, on_each_processor(exhaustive_seconds, names), strict=True):
        nodes, rows, states, lag, parents, ones, target = CASES[name]
        data = noise(nodes, rows, states, ones)
        sets = nodes * sum(math.comb(nodes - 1, size + 1) for size in range(parents))
        loop = bincount_rate(data, states, lag, parents)
        rates = (f"{sets / each / 1e6:.2f}" for each in seconds)
        ratios = (f"{sets / each / loop:,.0f}" for each in seconds)
        row(name, nodes, f"{loop:,.0f}", *rates, *ratios, target)


def pyinform():
    data, sets = noise(100, 10_000, 2), 100 * sum(math.comb(99, size) for size in (1, 2, 3))
    rate, memory = sets / exhaustive_seconds("binary"), peak_megabytes()
    print(f"binary: {rate / pyinform_rate(data):,.0f} times pyinform; peak memory {memory:.0f} MB")


def defaults():
    """Boolean gates, where the fit chooses its own edges."""
    jobs = [(20, 10_000, {}), (20, 10_000, {"lag": 1, "max_parents": 4}), (18, 8000, {})]
    header("Nodes", "Rows", "Settings", *columns("Seconds"))
    for job, seconds in zip(jobs, on_each_processor(default_seconds, jobs), strict=True):
        settings = ", ".join(f"{name}={value}" for name, value in job[2].items())
        row(*job[:2], settings or "none", *(f"{each:.3f}" for each in seconds))


def first():
    program = "import sparsedig as sd; sd.fit(sd.simulate.boolean(20, rows=10_000).recording)"
    with tempfile.TemporaryDirectory() as empty:
        seconds = run_process("env", f"NUMBA_CACHE_DIR={empty}", sys.executable, "-c", program)[0]
    print(f"The first binary fit, which compiles: {seconds:.1f} s")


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
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps([globals()[sys.argv[2]](job) for job in json.loads(sys.argv[3])]))
        sys.exit()
    sections = {each.__name__: each for each in (pyinform, defaults, first, threads, large)}
    wanted = sys.argv[1:] or [*CASES, *sections]
    print(f"The host is {get_host_cpu_name()}, with {LANES} lanes.")
    if cases := [name for name in CASES if name in wanted + QUICK * ("quick" in wanted)]:
        main(cases)
    for name, section in sections.items():
        if name in wanted:
            section()
