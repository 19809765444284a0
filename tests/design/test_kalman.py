"""The Kalman recursions against conditioning one joint Gaussian."""

import numpy as np
import pytest

from sparsedig.design import kalman


def plain_states(model, loadings, noise, series, seen):
    """The states' means and covariances, given the first `seen` rows of one run."""
    rows, size = len(series), len(model.start)
    variances = [model.start]
    for _ in range(rows - 1):
        variances.append(model.transition @ variances[-1] @ model.transition.T + model.shocks)

    def between(later, earlier):
        if later < earlier:
            return between(earlier, later).T
        return np.linalg.matrix_power(model.transition, later - earlier) @ variances[earlier]

    prior = np.block([[between(a, b) for b in range(rows)] for a in range(rows)])
    view = np.kron(np.eye(rows)[:seen], loadings)
    gain = prior @ view.T @ np.linalg.inv(view @ prior @ view.T + np.diag(np.tile(noise, seen)))
    posterior = (prior - gain @ view @ prior).reshape(rows, size, rows, size)
    return (gain @ series[:seen].ravel()).reshape(rows, size), np.einsum("rarb->rab", posterior)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("settled", "close"), [(1e-13, 1e-8), (kalman.SETTLED, 1e-2)])
def test_states_equal_gaussian_conditioning(seed, settled, close, monkeypatch):
    monkeypatch.setattr(kalman, "SETTLED", settled)
    random = np.random.default_rng(seed)
    loadings, noise = random.normal(size=(4, 2)), random.uniform(0.5, 2, 4)
    transition = np.array([[0.7, 0.3], [-0.2, 0.5]])
    precision = loadings.T @ (loadings / noise[:, None])
    model = kalman.StateSpace(precision, transition, np.diag([1, 0.5]), np.diag([3.0, 2.0]))
    runs = [random.normal(size=(rows, 4)) for rows in (40, 1, 5)]
    ages = np.concatenate([np.arange(len(run)) for run in runs])
    found = kalman.estimate_states(model, np.vstack(runs) / noise @ loadings, ages)

    def given(run, seen):
        return plain_states(model, loadings, noise, run, seen)

    predicted = [given(run, row)[0][row] for run in runs for row in range(len(run))]
    smoothed = np.vstack([given(run, len(run))[0] for run in runs])
    assert found.predicted == pytest.approx(np.array(predicted), abs=close)
    assert found.smoothed == pytest.approx(smoothed, abs=close)
    assert found.predicted_variance == pytest.approx(given(runs[0], 20)[1][20], abs=close)
    assert found.smoothed_variance == pytest.approx(given(runs[0], 40)[1][20], abs=close)


def test_recur_equals_a_plain_loop():
    random = np.random.default_rng(0)
    matrices, kinds = random.normal(size=(3, 4, 4)) / 2, random.integers(0, 3, 50)
    carries, inputs = random.random(50) < 0.8, random.normal(size=(50, 4))
    expected = [inputs[0]]
    for row in range(1, 50):
        expected.append(inputs[row] + carries[row] * matrices[kinds[row]] @ expected[-1])
    assert kalman.recur(matrices, kinds, carries, inputs) == pytest.approx(np.array(expected))
