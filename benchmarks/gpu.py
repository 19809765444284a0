"""The exhaustive search on a GPU against one CPU core, on noise, where no set can be spared.

`python gpu.py` times one target of each case. `python gpu.py fit` times a whole fit of 1,000
series, from a cold start, and repeats part of it on the CPU to compare the graphs.
"""

import sys

import numpy as np
from timing import best_time, header, row

import sparsedig as sd
from sparsedig.design.design import Design
from sparsedig.estimators import Discrete
from sparsedig.estimators.counting.cuda import routing
from sparsedig.estimators.scorer import Branch
from sparsedig.execution import Runner

# (nodes, rows, states, lag, parents)
CASES = [
    (1000, 10_000, 2, 1, 3),
    (300, 10_000, 2, 1, 3),
    (3000, 10_000, 2, 1, 2),
    (200, 10_000, 2, 1, 4),
    (400, 10_000, 3, 1, 3),
    (300, 10_000, 2, 2, 3),
]


def noise(nodes, rows, states):
    return np.random.default_rng(0).integers(0, states, (rows, nodes), dtype=np.uint8)


def one_target(nodes, rows, states, lag, parents):
    recording = sd.read(noise(nodes, rows, states), transpose=False)
    design = Design(recording, np.arange(lag, rows), lag, np.full(nodes, lag))
    with Runner() as runner:
        scorer = Discrete().scorer(design, False, runner)
    branch = Branch(0, (), np.arange(1, nodes), parents, nodes)
    on_gpu, found = best_time(lambda: routing.best(scorer, branch), 6)
    on_cpu, expected = best_time(lambda: scorer.best(branch), 2)
    assert found == expected
    rates = (f"{branch.sets / seconds:.2g}" for seconds in (on_gpu, on_cpu))
    row(nodes, rows, states, lag, parents, *rates, f"{on_cpu / on_gpu:.0f}")


def whole_fit():
    data = noise(1000, 10_000, 2)
    options = {"lag": 1, "correction": False, "max_parents": 3, "search": "exact"}
    seconds, network = best_time(lambda: sd.fit(data, 3000, device="cuda", **options), 1)
    assert network.certificate.optimal
    print(f"The whole fit took {seconds:.1f} s.")
    on_gpu, on_cpu = (
        sd.fit(data, 150, targets=range(0, 1000, 20), device=device, **options)
        for device in ("cuda", "cpu")
    )
    assert on_gpu.edges.equals(on_cpu.edges)
    assert on_gpu.curve.equals(on_cpu.curve)
    print("For 50 targets, the CPU gives the same graph and values.")


if __name__ == "__main__":
    if sys.argv[1:] == ["fit"]:
        whole_fit()
    else:
        header("nodes", "rows", "states", "lag", "parents", "GPU sets/s", "core sets/s", "ratio")
        for case in CASES:
            one_target(*case)
