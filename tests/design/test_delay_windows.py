"""The cross-correlations behind delays, what a window costs, and the rows that it leaves."""

import math
from itertools import combinations

import numpy as np
import pytest

import sparsedig as sd
from sparsedig.design.delays import SHARE_OF_DELAYS, Delays, window_cost
from sparsedig.design.lagged_products import LaggedProducts


@pytest.mark.parametrize("seed", range(12))
def test_lagged_products_equal_plain_sums(seed):
    random = np.random.default_rng(seed)
    time = int(random.integers(5, 3000))
    reach = int(random.integers(1, min(time, 200)))
    sources, targets = (random.standard_normal((random.integers(1, 9), time)) for _ in range(2))
    plain = [targets[:, lag:] @ sources[:, :-lag].T for lag in range(1, reach + 1)]
    np.testing.assert_allclose(LaggedProducts(sources, reach)(targets), plain, atol=1e-3)


@pytest.mark.parametrize("max_lag", [1, 2, 5, 12])
def test_all_windows_together_stay_within_their_share(max_lag):
    lags = range(1, max_lag + 1)
    windows = (each for size in lags for each in combinations(lags, size))
    total = sum(math.exp(-window_cost(each, max_lag)) for each in windows)
    assert SHARE_OF_DELAYS / 3 < total <= SHARE_OF_DELAYS


def design_of(trials, length, delay):
    """Each value is its row's number."""
    values = np.arange(trials * length * 1.0).reshape(trials, length, 1).repeat(2, axis=2)
    design = sd.Gaussian().design(sd.read(values))
    return design.with_lags(1, np.ones(2, np.int64), Delays({(0, 1): (delay,)}, delay))


def test_a_long_recording_drops_the_rows_that_lack_a_delay():
    design = design_of(1, 1000, 40)
    assert design.rows.tolist() == list(range(40, 1000))
    assert design.samples(design.edge_terms(1, (0,)))[:, 0].tolist() == list(range(960))
    assert design.edge_terms(0, (1,)) == [(1, 1)]


@pytest.mark.parametrize(("trials", "length"), [(1, 1000), (30, 50), (3, 50)])
def test_no_term_reaches_into_another_trial_even_in_a_resample(trials, length):
    design = design_of(trials, length, 20)
    assert len(design.rows) == (980 if trials == 1 else trials * 49)
    for each in (design, design.resampled(np.random.default_rng(0))):
        now, before = each.samples([(1, 0), (0, 20)]).T
        np.testing.assert_array_equal(before, now - np.minimum(now % length, 20))
