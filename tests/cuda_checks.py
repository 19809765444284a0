"""Compare the GPU's sets with the CPU's. Run as a script, since the simulator is set at import."""

from unittest.mock import patch

import numpy as np
from helpers import PAPER, scorer_for, symbols
from searches import assert_same

import sparsedig as sd
from sparsedig.estimators import Discrete
from sparsedig.estimators.counting.cuda import routing, scan
from sparsedig.estimators.counting.cuda.scan import Scanner
from sparsedig.estimators.counting.engine import CountingScorer
from sparsedig.estimators.scorer import Branch


def check(data, slots, chosen=(), leading=None, room=1 << 30, target=0, **settings):
    scorer = scorer_for(Discrete(), data, **settings)
    candidates = np.setdiff1d(np.arange(data.shape[1]), [target, *chosen])
    branch = Branch(target, chosen, candidates, slots, leading or len(candidates))
    found, expected = Scanner(scorer, room).best(scorer, branch), scorer.best(branch)
    assert found == expected, (found, expected)


def small_cases():
    check(symbols(0, 300, [2] * 6), 3)
    check(symbols(1, 150, [3, 2, 3, 4, 2]), 3, correction=True, room=1)
    check(symbols(2, 100, [2] * 6), 2, chosen=(3,), leading=2, lag=2, target=2)
    check(symbols(3, 100, [2] * 6), 4)
    # Copies tie exactly, and the first set in node order must win.
    check(symbols(4, 100, [2] * 3)[:, [0, 1, 2, 1, 2, 1]], 3)


def large_cases():
    random = np.random.default_rng(0)
    for seed in range(60):
        slots = int(random.integers(2, 6))
        nodes = int(random.integers(8, {2: 400, 3: 150, 4: 40, 5: 20}[slots]))
        most, lag = [(2, 1), (3, 1), (2, 2), (4, 1)][seed % 4]
        data = symbols(
            seed, int(random.choice([90, 3000, 70_000])), random.integers(2, most + 1, nodes)
        )
        check(
            data[:, random.integers(0, nodes, nodes)] if seed % 5 == 0 else data,
            slots,
            chosen=(5,) * (seed % 3 == 0),
            leading=int(random.integers(1, nodes - 2)),
            room=int(random.choice([1 << 22, 1 << 30])),
            target=int(random.integers(5)),
            lag=lag,
            correction=seed % 7 < 4,
        )


def whole_fit(nodes, parents):
    """A fit in which even the smallest branches go to the device."""
    data = symbols(5, 200, [2] * nodes)
    options = PAPER | {"max_parents": parents, "targets": [0, 1], "search": "exact", "workers": 2}
    expected = sd.fit(data, parents + 1, **options)
    with (
        patch.object(routing, "pays", lambda scorer, branch: branch.slots > 1),
        patch.object(CountingScorer, "sweep_cost", return_value=np.inf),
        patch.object(Scanner, "best", autospec=True, side_effect=Scanner.best) as scanned,
    ):
        assert_same(sd.fit(data, parents + 1, device="cuda", **options), expected)
    assert scanned.called


if __name__ == "__main__":
    # The simulator starts a thread of the system for each of the GPU's.
    scan.SORTING_THREADS, scan.PACKING_WORDS, scan.LOSS_BLOCK = 3, 2, (2, 2)
    small_cases()
    whole_fit(5, 2)
