"""Least squares through the Gram matrix, against the pseudo-inverse."""

import numpy as np
import pytest

from sparsedig.design.least_squares import Regressors, centred, reciprocal, whitened

RANDOM = np.random.default_rng(0)
COLUMNS = RANDOM.normal(size=(60, 4)) + RANDOM.normal(size=(60, 1))
RESPONSES = RANDOM.normal(size=(60, 2)) + COLUMNS[:, :2]
REDUNDANT = np.column_stack([COLUMNS[:, 0] - COLUMNS[:, 1], np.zeros(60)])
UNITS = [1e-8, 1, 1e8, 3]


def projection(columns):
    return columns @ np.linalg.pinv(columns)


@pytest.mark.parametrize("extra", [REDUNDANT[:, :0], REDUNDANT], ids=["full rank", "redundant"])
def test_residuals_and_leverages_are_those_of_the_hat_matrix(extra):
    model = Regressors.of_blocks(60, [(COLUMNS + 50) * UNITS, extra])
    hat = projection(np.column_stack([np.ones(60), COLUMNS]))
    assert model.residuals(RESPONSES) == pytest.approx(RESPONSES - hat @ RESPONSES, abs=1e-8)
    assert model.leverages == pytest.approx(hat.diagonal() - 1 / 60, abs=1e-4)


def test_precision_and_degrees_of_freedom():
    model = Regressors.of_blocks(60, [COLUMNS])
    assert model.precision == pytest.approx(np.linalg.inv(59 * np.cov(COLUMNS.T)))
    assert model.residual_df == 55
    assert Regressors.of_blocks(60, []).residuals(RESPONSES) == pytest.approx(
        RESPONSES - RESPONSES.mean(axis=0)
    )


def test_whitened_columns_are_an_orthonormal_basis_of_the_span():
    basis = whitened(np.hstack([COLUMNS * UNITS, REDUNDANT]))
    assert basis.T @ basis == pytest.approx(np.eye(4))
    assert basis @ basis.T == pytest.approx(projection(COLUMNS))
    assert whitened(COLUMNS * [1, 1, 1, 1e-9], np.full(4, 60.0)).shape == (60, 3)


def test_centring_leaves_a_constant_exactly_zero():
    found = centred(np.column_stack([COLUMNS[:, 0], np.full(60, 0.1)]))
    assert found[:, 0] == pytest.approx(COLUMNS[:, 0] - COLUMNS[:, 0].mean())
    assert not found[:, 1].any()
    assert reciprocal(np.array([4.0, 0.0, -1.0])).tolist() == [0.25, 0, 0]
