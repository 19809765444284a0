"""Linear systems whose coefficients are known, and incidents in them."""

import numpy as np

BURN_IN = 200


def sparse_system(random, nodes, lag):
    """Stable slopes as `[lag - 1, target, source]`, with up to three parents for each node."""
    while True:
        slopes = np.zeros((lag, nodes, nodes))
        slopes[0] = np.diag(random.uniform(0.1, 0.6, nodes))
        for target in range(nodes):
            others = np.delete(np.arange(nodes), target)
            for source in random.choice(others, random.integers(4), replace=False):
                size = random.uniform(0.25, 0.5) * random.choice([-1, 1])
                slopes[random.integers(lag), target, source] = size
        if radius(slopes) < 0.95:
            return slopes


def radius(slopes):
    companion = np.eye(slopes.shape[0] * slopes.shape[1], k=-slopes.shape[1])
    companion[: slopes.shape[1]] = np.hstack(slopes)
    return np.abs(np.linalg.eigvals(companion)).max()


def simulated(slopes, shocks, burn_in=BURN_IN):
    values = shocks.copy()
    for row in range(len(values)):
        for lag, each in enumerate(slopes[:row], 1):
            values[row] += each @ values[row - lag]
    return values[burn_in:]


def _clustered(random, rows, nodes):
    """GARCH(1, 1)."""
    shocks, variance = random.standard_normal((BURN_IN + rows, nodes)), np.ones(nodes)
    for row in shocks:
        row *= variance**0.5
        variance = 0.05 + 0.12 * row**2 + 0.83 * variance
    return shocks


def _correlated(random, rows, nodes):
    own, common = (random.standard_normal((BURN_IN + rows, each)) for each in (nodes, 1))
    return 0.8 * own + 0.6 * common


NOISES = {
    "Gaussian": lambda random, rows, nodes: random.standard_normal((BURN_IN + rows, nodes)),
    "correlated": _correlated,
    "heavy tails": lambda random, rows, nodes: (
        random.standard_t(4, (BURN_IN + rows, nodes)) / 2**0.5
    ),
    "GARCH": _clustered,
}


def incident(random, kind, calm, length, nodes=20):
    """Data whose last rows are an incident, and its cause, from which a chain of four links runs.

    Links pass a disturbance on at about its own size, so victims move as much as the cause.
    """
    order, slopes = random.permutation(nodes), np.zeros((3, nodes, nodes))
    slopes[0] = np.diag(random.uniform(0.2, 0.6, nodes))
    for place, target in enumerate(order[1:], 1):
        source = order[place - 1] if place <= 5 else random.choice(order[:place])
        slopes[random.integers(3), target, source] = random.uniform(0.5, 0.9)
    cause, shocks = order[1], random.standard_normal((BURN_IN + calm + length, nodes))
    own = shocks[-length:, cause]
    if kind == "shift":
        own += 2
    elif kind == "drift":
        own += np.linspace(0, 3, length)
    elif kind == "noise":
        own *= 2.5
    elif kind == "spike":
        own[2:5] += 7
    data = simulated(slopes, shocks)
    if kind == "changed link":  # the cause follows its parent the wrong way round
        slopes[:, cause, order[0]] *= -1.5
        for row in range(calm, calm + length):
            past = sum(each @ data[row - lag] for lag, each in enumerate(slopes, 1))
            data[row] = shocks[BURN_IN + row] + past
    return data * random.lognormal(0, 2, nodes), cause
