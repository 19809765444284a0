"""Small builders that several test files share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sparsedig as sd
from sparsedig.execution import Runner

PAPER = {"lag": 1, "correction": False}


def outside(*parts):
    """A path among the outside data. The test is skipped where that is absent."""
    path = Path(__file__).resolve().parents[2].joinpath("shared", "data", *parts)
    if not path.exists():
        pytest.skip(f"the outside data is absent: {'/'.join(parts)}")
    return path


def scorer_for(estimator, trials, lag=1, target_lag=None, correction=False, **fields):
    base = estimator.design(estimator.encoded(sd.read(trials, transpose=False)))
    own = np.full(base.nodes, lag if target_lag is None else target_lag)
    with Runner(1) as runner:
        return estimator.scorer(replace(base, **fields).with_lags(lag, own), correction, runner)


def symbols(seed, rows, states):
    """Skewed series with the given numbers of states, some of which follow others."""
    random = np.random.default_rng(seed)
    data = np.column_stack(
        [random.choice(count, rows, p=random.dirichlet(np.full(count, 3))) for count in states]
    )
    for target, count in enumerate(states):
        mix = data[:-1, random.choice(len(states), 2)].sum(axis=1) % count
        data[1:, target] = np.where(
            random.random(rows - 1) < random.random(), data[1:, target], mix
        )
    return data


def numbers(seed, rows, nodes):
    """Correlated series with lagged links."""
    random = np.random.default_rng(seed)
    data = random.standard_normal((rows, nodes)) + random.standard_normal((rows, 1))
    links = random.standard_normal((nodes, nodes)) * (random.random((nodes, nodes)) < 0.4)
    links *= 0.8 / max(np.abs(np.linalg.eigvals(links)).max(), 0.8)
    for row in range(1, rows):
        data[row] += data[row - 1] @ links
    return data


def series(estimator, seed, rows, nodes):
    return (
        symbols(seed, rows, [2] * nodes) if estimator == "discrete" else numbers(seed, rows, nodes)
    )


def edge_set(network):
    return {(source, target) for target, sources in network.parents.items() for source in sources}
