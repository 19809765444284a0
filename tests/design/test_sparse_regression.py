"""Stepwise regressions from covariances, against refitting the samples for every move."""

import numpy as np
import pytest

from sparsedig.design import sparse_regression
from sparsedig.design.sparse_regression import Covariances, sparse_regressions

ROWS, COLUMNS, TARGETS = 300, 9, 4


def refit(columns, target, support):
    slopes = np.zeros(COLUMNS)
    slopes[support] = np.linalg.lstsq(columns[:, support], target)[0]
    return slopes, np.mean((target - columns @ slopes) ** 2)


def plain_stepwise(columns, target, support, penalties, moves):
    """Drop the column that gains the most or, if none gains, add the one that does."""

    def criterion(chosen):
        return ROWS * np.log(refit(columns, target, chosen)[1]) + penalties[chosen].sum()

    support = support | (penalties == 0)
    for _ in range(moves):
        for open_to_change in (support & (penalties > 0), ~support):
            tried = support ^ np.eye(COLUMNS, dtype=bool)[open_to_change]
            if criterion(best := min([support, *tried], key=criterion)) < criterion(support):
                support = best
                break
    return support, criterion(support)


@pytest.mark.parametrize("moves", [0, 2, 20])
@pytest.mark.parametrize("seed", range(3))
def test_every_move_is_the_best_one(seed, moves, monkeypatch):
    monkeypatch.setattr(sparse_regression, "SHORTLIST", COLUMNS)
    random = np.random.default_rng(seed)
    columns = 0.8 * random.normal(size=(ROWS, COLUMNS)) + 0.6 * random.normal(size=(ROWS, 1))
    links = random.normal(size=(COLUMNS, TARGETS)) * (random.random((COLUMNS, TARGETS)) < 0.4)
    targets = 0.3 * columns @ links + random.normal(size=(ROWS, TARGETS))
    start = random.random((TARGETS, COLUMNS)) < 0.3
    penalties = random.uniform(4, 10, start.shape) * ~np.eye(*start.shape, dtype=bool)
    moments = Covariances(
        columns.T @ columns / ROWS, targets.T @ columns / ROWS, np.mean(targets**2, axis=0), ROWS
    )
    found, total = sparse_regressions(moments, start.copy(), penalties, moves), 0.0
    for row, target in enumerate(targets.T):
        support, criterion = plain_stepwise(columns, target, start[row], penalties[row], moves)
        slopes, variance = refit(columns, target, support)
        assert found.support[row].tolist() == support.tolist()
        assert found.slopes[row] == pytest.approx(slopes, abs=1e-6)
        assert found.variances[row] == pytest.approx(variance)
        total += criterion
    assert found.criterion == pytest.approx(total, abs=1e-4)
