"""Networks built without a search, for the tests and the benchmark of the output layer."""

import numpy as np

from sparsedig.results import Budget, Certificate, Family, Network

AWKWARD_NAMES = (
    "</script>",
    "=1+1",
    'a "b", c',
    "$x_$",
    "[red]",
    "<img src=x onerror=alert(1)>",
    "back\\slash\\",
    "R&amp;D <!--",
    "\x1b[2Jwiped\n",
    "-1.5",
    "Zürich :smile:",
)
SETTINGS = {
    "k": "auto",
    "estimator": "gaussian",
    "lag": 2,
    "target_lag": 2,
    "correction": True,
    "max_parents": None,
    "search": "auto",
    "alpha": 0.05,
    "seed": 0,
}


def random_network(nodes, k, seed=0):
    """Budgets 0 to k, of which every fourth drops an edge and adds two. The last node is isolated.

    `nodes` is a count or the labels.
    """
    labels = tuple(f"G{each + 1}" for each in range(nodes)) if isinstance(nodes, int) else nodes
    random = np.random.default_rng(seed)
    edges = {}
    budgets = [Budget(0, 0.0, Certificate(True, 0.0, 3), ())]
    for size in range(1, k + 1):
        touched = set()
        if size % 4 == 0:
            dropped = edges.popitem()[0]
            touched.add(dropped[1])
        while len(edges) < size:
            source, target = random.choice(len(labels) - 1, 2, replace=False).tolist()
            if (source, target) not in edges:
                edges[source, target] = _columns(random, size / k)
                touched.add(target)
        information = sum(columns["bits"] for columns in edges.values())
        proved = size <= 0.6 * k
        bound = information if proved else information * (1 + 0.3 * (size / k - 0.6))
        changes = tuple(_family(target, edges) for target in sorted(touched))
        budgets.append(Budget(size, information, Certificate(proved, bound, 3), changes))
    notes = (f"Read 500 rows of {len(labels)} nodes.",)
    return Network(tuple(labels), tuple(budgets), SETTINGS, notes, (f"{labels[0]} drifts.",))


def _columns(random, lateness):
    return {
        "bits": float(np.exp(-4 * lateness) * random.uniform(0.4, 0.5)),
        "p_value": float(10 ** (-20 * (1 - lateness)) / 3),
        "significant": lateness < 0.9,
        "lag": int(random.integers(1, 3)),
        "sign": int(random.choice([1, 1, -1, -1, 0])),
        "stability": float(random.integers(20, 101) / 100),
    }


def _family(target, edges):
    parents = tuple(sorted(source for source, each in edges if each == target))
    rows = [edges[source, target] for source in parents]
    columns = {name: tuple(row[name] for row in rows) for name in (rows[0] if rows else ())}
    return Family(target, parents, float(sum(columns.get("bits", ()))), columns)


def single_graph(nodes, families, information=1.0, certificate=None):
    """A result with one budget, as an in-degree fit gives."""
    k = sum(len(family.parents) for family in families)
    certificate = certificate or Certificate(True, information, 1)
    return Network(tuple(nodes), (Budget(k, information, certificate, tuple(families)),))
