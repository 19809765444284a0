"""Finding copies by their sketches, against comparing all pairs."""

import numpy as np
import pytest

import sparsedig as sd
from sparsedig.design.duplicates import FIRST_LOOK, duplicate_groups


def plain_groups(count, same):
    groups = {tuple(b for b in range(count) if same(a, b)) for a in range(count)}
    return sorted(list(group) for group in groups if len(group) > 1)


@pytest.mark.parametrize("rows", [3, 100, 3 * FIRST_LOOK])
def test_groups_are_those_of_all_pairs(rows):
    random = np.random.default_rng(rows)
    series = random.integers(0, 2, (12, rows))[random.integers(0, 12, 40)]
    series[:5, -1] ^= 1  # they differ only at the very end
    expected = plain_groups(40, lambda a, b: np.array_equal(series[a], series[b]))
    assert duplicate_groups(40, lambda node, part: series[node, part]) == expected != []


def test_numbers_are_copies_in_any_units():
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 6))[:, random.integers(0, 6, 15)]
    values = values * random.choice([-1e3, 1e-3, 2], 15) + random.normal(size=15)
    values[-1, 0] += 1
    correlations, estimator = np.abs(np.corrcoef(values.T)), sd.Gaussian()
    expected = plain_groups(15, lambda a, b: correlations[a, b] > 1 - 1e-12)
    assert estimator.duplicates(estimator.design(sd.read(values))) == expected != []


def test_states_are_copies_under_any_labels():
    first, second = np.random.default_rng(0).integers(0, 3, (2, 600))
    values, estimator = np.column_stack([first, second, (first + 1) % 3, first // 2]), sd.Discrete()
    assert estimator.duplicates(estimator.design(sd.read(values))) == [[0, 2]]
