"""Searches that the tests of checkpoints and clusters share."""

import os
import signal
from pathlib import Path

import numpy as np
from helpers import PAPER, numbers, symbols

import sparsedig as sd
from sparsedig.estimators import Estimator

EXACT = PAPER | {"search": "exact", "progress": False}


def counted(k=30, **options):
    data = symbols(0, 2000, [2] * 30)
    return sd.fit(data, k, **{"estimator": "discrete", "max_parents": 3} | EXACT | options)


def pruned(k=40, **options):
    return sd.fit(numbers(0, 150, 22), k, **{"estimator": "gaussian"} | EXACT | options)


def assert_same(network, expected):
    assert network.parents == expected.parents
    assert network.certificate == expected.certificate
    assert network.edges.equals(expected.edges)
    assert network.curve.equals(expected.curve)


class Squares(Estimator):
    """A caller's own estimator. Given a `fuse`, the first process to score three parents dies."""

    def __init__(self, fuse=None):
        self.fuse = fuse

    def information(self, present, history, sources):
        if self.fuse and sources.shape[1] == 3:
            try:
                Path(self.fuse).unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return float(np.sum((present @ sources / len(present)) ** 2))


def own(fuse=None, **options):
    return sd.fit(numbers(1, 200, 9), 12, estimator=Squares(fuse), max_parents=3, **EXACT | options)
