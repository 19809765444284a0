"""The Gram matrix of all lags, against that of stacked windows."""

from dataclasses import replace

import numpy as np
import pytest

import sparsedig as sd
from sparsedig.design import gram


def serially(work, tasks, _):
    return map(work, tasks)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(gram, "PIECE_ROWS", 50)
    monkeypatch.setattr(gram, "PIECE_CELLS", 40)


def assert_equals(found, expected):
    present, past = found
    assert present.reshape(3, -1) == pytest.approx(expected[:3], abs=1e-10)
    assert past.reshape(len(expected) - 3, -1) == pytest.approx(expected[3:, 3:], abs=1e-10)


@pytest.mark.parametrize("depth", [1, 3])
def test_lagged_covariance_equals_that_of_stacked_windows(depth):
    random = np.random.default_rng(0)
    values = random.standard_normal((400, 3)) + 1e4
    rows = np.flatnonzero(random.random(400) < 0.7)[depth:]
    stacked = np.hstack([values[rows - lag] for lag in range(depth + 1)])
    found = gram.lagged_covariance(values, rows, depth, serially)
    assert_equals(found, np.cov(stacked.T, bias=True))


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("columns", [0, 2])
@pytest.mark.parametrize("run", [None, 1, 40])
def test_a_design_gives_the_covariance_of_weighted_residuals(depth, columns, run):
    random = np.random.default_rng(1)
    nuisance = random.standard_normal((400, columns))
    values = random.standard_normal((400, 3)) + nuisance.sum(axis=1, keepdims=True) + 100
    values[[70, 300], [0, 2]] = np.nan
    weights = run and random.uniform(0.01, 3, 400 // run).repeat(run)
    plain = sd.Gaussian().design(sd.read(np.split(values, [150, 160])))
    design = replace(plain, weights=weights, nuisance=nuisance if columns else None)
    design = design.with_lags(depth, np.ones(3, int))

    rows = design.rows
    roots = np.sqrt(weights[rows, None] if run else np.ones((len(rows), 1)))
    stacked = roots * np.hstack([values[rows - lag] for lag in range(depth + 1)])
    given = roots * np.column_stack([np.ones(len(rows)), nuisance[rows]])
    left = stacked - given @ np.linalg.lstsq(given, stacked)[0]
    assert_equals(
        gram.design_covariance(design, values, serially), left.T @ left / (roots**2).sum()
    )
    partialled = design.partial_out((stacked / roots).T.copy())
    assert pytest.approx(left / np.sqrt(np.mean(roots**2)), abs=1e-9) == partialled.T
