"""The paper's consensus game, noisy Boolean networks and vector autoregressions."""

import numpy as np

from sparsedig.errors import InputError
from sparsedig.simulate.truth import (
    BURN_IN,
    Seed,
    Simulation,
    check_sizes,
    draw_parents,
    simulation_of,
)


def consensus(
    nodes: int = 10, *, rounds: int = 1000, steps: int = 10, seed: Seed = None
) -> Simulation:
    """The paper's game. Each node has two to six parents and a bias towards state 1.

    It picks 1 with a chance that weighs the ones it sees, its own among them, by that bias. A
    round starts from random states, ends after `steps` moves or at consensus, and is one trial.
    """
    check_sizes(nodes, rounds * (steps + 1), rounds=rounds, steps=steps)
    random = np.random.default_rng(seed)
    parents = draw_parents(random, nodes, 2, 6)
    sees = np.eye(nodes)
    for target, sources in enumerate(parents):
        sees[sources, target] = 1
    bias, seen = random.uniform(size=nodes), sees.sum(axis=0)
    states = np.empty((steps + 1, rounds, nodes), np.uint8)
    states[0] = random.integers(0, 2, (rounds, nodes))
    for step in range(steps):
        ones = states[step] @ sees
        pull = bias * ones
        states[step + 1] = (
            random.random((rounds, nodes)) * (pull + (1 - bias) * (seen - ones)) < pull
        )
    # Consensus never breaks, so a row belongs to its round unless the one before was unanimous.
    playing = np.ones((rounds, steps + 1), bool)
    playing[:, 1:] = (states[:-1] @ np.ones(nodes)).T % nodes != 0
    starts = np.concatenate([[0], playing.sum(axis=1).cumsum()[:-1]])
    return simulation_of(states.transpose(1, 0, 2)[playing], parents, starts)


def boolean(
    nodes: int = 20,
    *,
    rows: int = 10_000,
    max_parents: int = 3,
    noise: float = 0.1,
    seed: Seed = None,
) -> Simulation:
    """A network of AND, OR, majority and XOR gates whose outputs flip with chance `noise`.

    Nodes without parents are fair coins. Each input of a gate may be negated.
    """
    check_sizes(nodes, rows, max_parents=max_parents)
    if not 0 <= noise <= 0.5:
        raise InputError(f"noise must be from 0 to 0.5, not {noise!r}.")
    random = np.random.default_rng(seed)
    parents = draw_parents(random, nodes, 0, max_parents)
    widest = max(map(len, parents))
    # With its inputs negated as drawn, a gate only depends on how many of them are on.
    inputs, signs = np.zeros((nodes, widest), np.intp), np.zeros((nodes, widest), np.intp)
    outputs, counts = np.zeros((nodes, widest + 1), np.uint8), np.arange(widest + 1)
    for target, sources in enumerate(parents):
        size = len(sources)
        inputs[target, :size], signs[target, :size] = sources, random.choice([-1, 1], size)
        gates = counts == size, counts > 0, 2 * counts > size, counts % 2
        outputs[target] = gates[random.integers(len(gates))]
    offsets = (signs < 0).sum(axis=1) + np.arange(nodes) * (widest + 1)
    chances = np.array([noise if len(sources) else 0.5 for sources in parents])
    states = np.empty((BURN_IN + rows, nodes), np.uint8)
    for start in range(0, len(states), 1024):
        block = states[start : start + 1024]
        block[:] = random.random(block.shape) < chances
    for row in range(1, len(states)):
        states[row] ^= outputs.take(offsets + np.vecdot(states[row - 1].take(inputs), signs))
    return simulation_of(states[BURN_IN:], parents)


def var(
    nodes: int = 20, *, rows: int = 2000, max_parents: int = 3, lag: int = 1, seed: Seed = None
) -> Simulation:
    """A stable Gaussian vector autoregression. Each link acts at one delay from 1 to `lag`."""
    check_sizes(nodes, rows, max_parents=max_parents, lag=lag)
    random = np.random.default_rng(seed)
    parents = draw_parents(random, nodes, 0, max_parents)
    inputs = np.zeros((nodes, max(map(len, parents)) + 1), np.intp)
    weights = np.zeros(inputs.shape)
    for target, sources in enumerate(parents):
        size = len(sources) + 1
        delays = np.r_[1, random.integers(1, lag + 1, size - 1)]
        inputs[target, :size] = (lag - delays) * nodes + np.r_[target, sources]
        weights[target, :size] = random.uniform(0.2, 0.5, size)
        weights[target, 1:size] *= random.choice([-1, 1], size - 1)
    while _growth(inputs, weights, lag, random) > 0.95:
        weights *= 0.95
    values = random.standard_normal((BURN_IN + lag + rows, nodes))
    for row in range(lag, len(values)):
        values[row] += np.vecdot(values[row - lag : row].take(inputs), weights)
    return simulation_of(values[-rows:], parents)


def _growth(
    inputs: np.ndarray, weights: np.ndarray, lag: int, random: np.random.Generator
) -> float:
    """The factor by which a disturbance grows in each step, in the long run."""
    window, steps = random.standard_normal((lag, len(inputs))), 200
    logarithm = 0.0
    for _ in range(steps):
        window = np.vstack([window[1:], np.vecdot(window.take(inputs), weights)])
        size = np.abs(window).max()
        window, logarithm = window / size, logarithm + np.log(size)
    return float(np.exp(logarithm / steps))
