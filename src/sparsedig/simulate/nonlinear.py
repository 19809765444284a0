"""Networks that a linear method cannot read, and a table of mixed kinds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.simulate.truth import (
    BURN_IN,
    Seed,
    Simulation,
    check_sizes,
    draw_parents,
    simulation_of,
)

# Each is even, and so has no linear part. On standard normal input it has mean 0 and variance 1.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "square": lambda inputs: (inputs**2 - 1) / 1.414,
    "absolute": lambda inputs: (np.abs(inputs) - 0.798) / 0.603,
    "cosine": lambda inputs: (np.cos(2 * inputs) - 0.135) / 0.694,
}
LABELS = ("north", "east", "south", "west")


def nonlinear(
    nodes: int = 10, *, rows: int = 2000, coupling: str = "square", lag: int = 1, seed: Seed = None
) -> Simulation:
    """An acyclic network of noisy series whose links are uncorrelated with their causes.

    Args:
        coupling: `"square"`, `"absolute"` or `"cosine"` of each of one or two parents, or the
            `"product"` of two.
        lag: Each link acts at one delay from 1 to `lag`.
    """
    check_sizes(nodes, rows, lag=lag)
    if coupling not in (*SHAPES, "product"):
        raise InputError(f"coupling must be one of {listed([*SHAPES, 'product'])}.")
    random = np.random.default_rng(seed)
    values, order = random.standard_normal((BURN_IN + rows, nodes)), random.permutation(nodes)
    parents = [order[:0]] * nodes
    for place, target in enumerate(order):
        size = 2 * (place >= 2) if coupling == "product" else min(int(random.integers(1, 3)), place)
        parents[target] = np.sort(random.choice(order[:place], size, replace=False))
        delays = random.integers(1, lag + 1, size)
        inputs = values[np.arange(len(values))[:, None] - delays, parents[target]]
        if size:
            product = coupling == "product"
            terms = inputs.prod(axis=1, keepdims=True) if product else SHAPES[coupling](inputs)
            count = terms.shape[1]
            weights = random.uniform(0.5, 0.9, count) * random.choice([-1, 1], count)
            values[:, target] += terms @ weights
        series, memory = values[:, target], random.uniform(0.2, 0.5)
        for row in range(1, len(series)):
            series[row] += memory * series[row - 1]
        values[:, target] = (series - series.mean()) / series.std()
    return simulation_of(values[BURN_IN:], parents)


def logistic_maps(
    nodes: int = 10,
    *,
    rows: int = 2000,
    coupling: float = 0.1,
    noise: float = 0.01,
    seed: Seed = None,
) -> Simulation:
    """Chaotic maps x' = x (r − r x − coupling × the parents' mean), with r from 3.7 to 3.9.

    Each step is multiplied by 1 plus Gaussian noise, and kept between 0 and 1.
    """
    check_sizes(nodes, rows)
    random = np.random.default_rng(seed)
    parents, rates = draw_parents(random, nodes, 1, 2), random.uniform(3.7, 3.9, nodes)
    inputs = np.array([sources[[0, -1]] for sources in parents])
    values = 1 + noise * random.standard_normal((BURN_IN + rows, nodes))
    values[0] = random.uniform(0.2, 0.8, nodes)
    for row in range(1, len(values)):
        last = values[row - 1]
        step = last * (rates * (1 - last) - coupling * last[inputs].mean(axis=1))
        values[row] = np.clip(step * values[row], 0.01, 0.97)
    return simulation_of(values[BURN_IN:], parents)


def lorenz96(
    nodes: int = 10,
    *,
    rows: int = 2000,
    forcing: float = 10.0,
    interval: float = 0.05,
    noise: float = 2.0,
    seed: Seed = None,
) -> Simulation:
    """dx[i] = ((x[i+1] − x[i−2]) x[i−1] − x[i] + forcing) dt + noise dW, on a ring.

    It is integrated in ten steps to each sampling `interval`. The truth is the equation's: within
    an interval, a little also arrives from further round the ring.
    """
    check_sizes(nodes, rows)
    if nodes < 4:
        raise InputError(f"Lorenz-96 needs at least 4 nodes, not {nodes}.")
    random, step = np.random.default_rng(seed), interval / 10
    ring = (np.arange(nodes) + np.array([[1], [-2], [-1]])) % nodes
    values, state = np.empty((BURN_IN + rows, nodes)), random.standard_normal(nodes)
    for row in range(len(values)):
        for kick in noise * step**0.5 * random.standard_normal((10, nodes)):
            ahead, two_behind, behind = state[ring]
            state = state + step * ((ahead - two_behind) * behind - state + forcing) + kick
        values[row] = state
    return simulation_of(values[BURN_IN:], list(np.sort(ring.T)))


def mixed(nodes: int = 9, *, rows: int = 2000, seed: Seed = None) -> Simulation:
    """Continuous, count and categorical nodes in turn, each with up to two parents of any kind."""
    check_sizes(nodes, rows)
    random = np.random.default_rng(seed)
    parents, kinds = draw_parents(random, nodes, 0, 2), np.arange(nodes) % 3
    inputs, weights = np.tile(np.arange(nodes)[:, None], 3), np.zeros((nodes, 3))
    weights[:, 0] = 0.3
    for target, sources in enumerate(parents):
        size = len(sources)
        inputs[target, 1 : size + 1] = sources
        weights[target, 1 : size + 1] = random.uniform(0.4, 0.7, size) * random.choice(
            [-1, 1], size
        )
    # What each category stands for, in no order of its code.
    levels = random.permuted(np.tile([-1.2, -0.4, 0.4, 1.2], (nodes, 1)), axis=1)
    values, signals = np.empty((BURN_IN + rows, nodes)), np.zeros(nodes)
    for row in range(len(values)):
        drive = np.vecdot(signals[inputs], weights)
        number = drive + random.standard_normal(nodes)
        count = random.poisson(3 * np.exp(np.tanh(drive / 2)))
        label = (drive[:, None] * levels + random.gumbel(size=levels.shape)).argmax(axis=1)
        values[row] = np.choose(kinds, [number, count, label])
        signals = np.choose(kinds, [0.7 * number, (count - 3) / 2, levels[range(nodes), label]])
    simulation = simulation_of(values[BURN_IN:], parents)
    categories = dict.fromkeys(range(2, nodes, 3), LABELS)
    return replace(simulation, recording=replace(simulation.recording, categories=categories))
