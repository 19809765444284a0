"""The paper's experiment beside a plain NumPy version: the same ratios, and the time per game.

Run: python benchmarks/paper.py [GAMES]
Both are timed on one core, from a game that is already simulated to all of its ratios.
"""

import itertools
import sys

import numpy as np
from timing import best_time, header, row

from sparsedig.simulate import consensus
from sparsedig.simulate.experiment import BASELINES, MAX_EDGES, NODES, game_ratios

# Each figure's place among a game's ratios, and its value in the paper.
PUBLISHED = {
    "k = 10": (10, 50),
    "k = 20": (20, 80),
    "in-degree 1": (-2, 38),
    "in-degree 2": (-1, 70),
}


def entropy(counts):
    shares = counts[counts > 0] / counts.sum()
    return -(shares * np.log2(shares)).sum()


def uncertainty(present, past, nodes):
    """H(present | the past of some nodes)."""
    codes = present
    for place, node in enumerate(nodes, 1):
        codes = codes + (past[node] << place)
    counts = np.bincount(codes, minlength=2 << len(nodes))
    return entropy(counts) - entropy(counts[::2] + counts[1::2])


def plain_ratios(game):
    """Algorithm 1 with one `bincount` for each set, then Algorithm 2."""
    recording = game.recording
    rows, values = np.flatnonzero(recording.ages()), recording.values.astype(np.int64)
    present, past = values[rows].T.copy(), values[rows - 1].T.copy()
    table, truth = np.zeros((NODES, NODES)), 0.0
    for target, parents in enumerate(game.parents.values()):
        others = [node for node in range(NODES) if node != target]
        own = uncertainty(present[target], past, [target])
        for size in range(1, NODES):
            table[target, size] = own - min(
                uncertainty(present[target], past, [target, *sources])
                for sources in itertools.combinations(others, size)
            )
        true = [target, *map(recording.position, parents)]
        truth += own - uncertainty(present[target], past, true)
    best = np.r_[0.0, np.full(MAX_EDGES, -np.inf)]
    for gains in table:
        shifted = [np.r_[np.full(size, -np.inf), best][: len(best)] for size in range(NODES)]
        best = (np.array(shifted) + gains[:, None]).max(axis=0)
    return np.append(best, table[:, BASELINES].sum(axis=0)) / truth


def main(count=150):
    games = [consensus(NODES, seed=random) for random in np.random.default_rng(0).spawn(count)]
    seconds, ours = best_time(lambda: np.array([game_ratios(game) for game in games]))
    plain_seconds, plain = best_time(lambda: np.array([plain_ratios(game) for game in games]), 1)
    np.testing.assert_allclose(ours, plain, atol=1e-9)

    header(f"Ratio (8), %, {count} games", "Paper", "sparsedig", "NumPy")
    for name, (place, published) in PUBLISHED.items():
        found = (100 * each[:, place] for each in (ours, plain))
        row(name, published, *(f"{each.mean():.1f} ± {each.std():.1f}" for each in found))
    header("sparsedig, ms a game", "NumPy, ms a game", "Times faster")
    row(
        f"{1000 * seconds / count:.1f}",
        f"{1000 * plain_seconds / count:.0f}",
        f"{plain_seconds / seconds:.0f}",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
