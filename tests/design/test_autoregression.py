"""Regressions on a series' own past, against `lstsq` one series at a time."""

import numpy as np
import pytest

from sparsedig.design import autoregression as ar


def plain(present, terms):
    table = np.column_stack([present, np.ones(len(present)), *terms])
    known, residuals = ~np.isnan(table).any(axis=1), np.zeros(len(present))
    slopes = np.linalg.lstsq(table[known, 1:], table[known, 0])[0]
    residuals[known] = table[known, 0] - table[known, 1:] @ slopes
    return slopes[1:], residuals


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_regress_each_equals_least_squares(count, missing):
    random = np.random.default_rng(count)
    stack = random.normal(3, 1, (count + 1, 5, 80)).cumsum(axis=0)
    stack[random.random(stack.shape) < missing] = np.nan
    found = ar.regress_each(stack[0], list(stack[1:]))
    for series in range(5):
        slopes, residuals = plain(stack[0, series], stack[1:, series])
        assert found.slopes[series] == pytest.approx(slopes)
        assert found.residuals[series] == pytest.approx(residuals)
        assert found.squares[series] == pytest.approx(residuals @ residuals)


def test_a_redundant_or_constant_term_gets_no_slope():
    present, term = np.random.default_rng(0).normal(size=(2, 1, 50))
    found = ar.regress_each(present, [term, 2 * term + 1, np.ones_like(term)])
    slopes, residuals = plain(present[0], term)
    assert found.slopes[0] == pytest.approx([*slopes, 0, 0])
    assert found.residuals[0] == pytest.approx(residuals)


@pytest.mark.parametrize("rows", [np.arange(3, 200), np.r_[3:90, 120:200]])
def test_autoregression_takes_the_rows_before(rows, monkeypatch):
    monkeypatch.setattr(ar, "BLOCK_CELLS", 16)
    values = np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0)
    found = ar.autoregression(ar.by_series(values), rows, 3)
    for node, series in enumerate(values.T):
        slopes, _ = plain(series[rows], [series[rows - lag] for lag in (1, 2, 3)])
        assert found.slopes[node] == pytest.approx(slopes)
