"""The searches whose checkpoints, as version 0.1.0 wrote them, are in `data/checkpoints`.

The data comes from whole-number arithmetic, so that its digest is the same on every machine.
"""

import random

import numpy as np
import pandas as pd

import sparsedig as sd

GIVEN = {"lag": 1, "search": "exact", "progress": False, "workers": 1}


def series(rows=300, nodes=6):
    """Bell-shaped noise, in which 0 drives 1 and the product of 2 and 3 drives 4."""
    draw = random.Random(1).getrandbits
    values = np.array([sum(draw(8) for _ in range(6)) - 765 for _ in range(rows * nodes)])
    values = values.reshape(rows, nodes)
    values[1:, 1] += values[:-1, 0]
    values[1:, 4] += values[:-1, 2] * values[:-1, 3] // 128
    return values / 128


def table():
    frame = pd.DataFrame(series(), columns=list("abcdef"))
    return frame.assign(b=np.where(frame.b > 0, "up", "down"))


def trains():
    draw = random.Random(2).getrandbits
    times = [np.unique([draw(20) for _ in range(600)]) / 16384 for _ in range(5)]
    return sd.from_spikes([*times, times[0][::2] + 1 / 256])


class Squares(sd.Estimator):
    def information(self, present, history, sources):
        return float(np.sum((present @ sources / len(present)) ** 2))


def _search(data, k, **options):
    return lambda checkpoint: sd.fit(data(), k, checkpoint=checkpoint, **GIVEN | options)


SEARCHES = {
    "gaussian": _search(series, 14, estimator="gaussian", lag=2, covariates=[5]),
    "copula": _search(series, 12, estimator="copula", correction=False),
    "mixed": _search(table, 12, estimator="mixed"),
    "nonlinear": _search(series, 10, estimator=sd.Nonlinear(knots=1)),
    "bins": _search(series, 8, estimator=sd.Discrete(bins=2), max_parents=2),
    "knn": _search(lambda: series(120, 5)[:, :4], 4, estimator=sd.Knn(3), max_parents=2),
    "own": _search(series, 8, estimator=Squares(), max_parents=2),
    "spikes": _search(trains, 9, lag=10),
    "defaults": _search(lambda: series()[:, [0, 1, 2, 3, 5]], 9, lag="auto"),
    "default states": _search(lambda: series()[:, [0, 1, 2, 5]] > 0, "auto", lag="auto"),
}
