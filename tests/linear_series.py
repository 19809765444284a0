"""Series whose mean is linear in their past, however odd their noise."""

import numpy as np

KINDS = (
    "gaussian",
    "heavy tails",
    "skewed",
    "shared variance",
    "skewed shared variance",
    "garch",
    "random walks",
    "heavy random walks",
    "counts",
    "rare events",
)


def noise(kind, random, rows, nodes):
    shape = rows, nodes
    if kind in ("counts", "rare events"):
        return random.poisson(3 if kind == "counts" else 0.02, shape).astype(float)
    if "heavy" in kind:
        return random.standard_t(2, shape)
    values = random.exponential(size=shape) - 1 if "skewed" in kind else random.normal(size=shape)
    if "shared variance" in kind:
        level = np.convolve(random.normal(size=rows + 199), 0.98 ** np.arange(200), "valid")
        values = (values + random.normal(size=(rows, 1))) * np.exp(0.15 * level)[:, None]
    if kind == "garch":
        variance = np.ones(nodes)
        for row in values:
            row *= np.sqrt(variance)
            variance = 0.02 + 0.85 * variance + 0.07 * row**2 + 0.06 * np.mean(row**2)
    return values


def linear_series(kind, seed, rows, nodes, linked=True):
    random = np.random.default_rng(seed)
    values = noise(kind, random, rows, nodes)
    if "walks" in kind:
        return values.cumsum(axis=0)
    if kind in ("counts", "rare events"):
        values[1:, 1::2] += linked * random.binomial(values[:-1, :-1:2].astype(int), 0.5)
        return values
    links = np.diag(random.uniform(0, 0.6, nodes))
    links += linked * np.triu(0.4 * (random.random((nodes, nodes)) < 2 / nodes), 1)
    for row in range(1, rows):
        values[row] += values[row - 1] @ links
    return values
