"""Backward elimination against a new inverse at every step."""

import math

import numpy as np
import pytest

import sparsedig as sd
from sparsedig.selection import distributed_lags
from sparsedig.selection.distributed_lags import DistributedLags, Rule

TERMS = [(node, lag) for node in range(1, 12) for lag in range(1, 6)]


def regression(seed):
    values = sd.simulate.var(12, rows=600, seed=seed).recording.values.copy()
    values[3:, 0] += values[:-3, 1:].sum(axis=1) / 3
    if seed % 2:
        values[:, 5] = values[:, 4] + 1e-3 * values[:, 5]
    design = sd.Gaussian().design(sd.read(values))
    return DistributedLags(design, values.T[None].copy(), 1, 0, [(0, 1), *TERMS])


@pytest.mark.parametrize("seed", range(4))
def test_downdating_keeps_the_same_terms(monkeypatch, seed):
    arguments = [(0, 1)], TERMS, (), Rule(0.001, 20, 5)
    kept = regression(seed).supported(*arguments)
    monkeypatch.setattr(distributed_lags, "MIN_DOWNDATED", math.inf)
    assert 5 < len(kept) < 30
    assert kept == regression(seed).supported(*arguments)


def test_the_weakest_term_has_the_largest_p_value():
    fit, places = regression(0), np.arange(len(TERMS))
    expected = max(zip(fit.log_p(TERMS, places[:, None]), places.tolist(), strict=True))
    assert fit._weakest(TERMS, places.tolist()) == expected
