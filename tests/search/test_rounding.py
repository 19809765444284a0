"""On ill-conditioned series, a bound holds against enumeration by QR, or no proof is claimed."""

import math

import ill_conditioned
import naive
import numpy as np
import pytest
from helpers import numbers
from scipy.signal import lfilter

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

CLOSE = 1e-5  # bits


def checked_fit(data, k, lag, most=None, search="exact"):
    network = sd.fit(
        data, k, estimator="gaussian", lag=lag, correction=False, search=search, max_parents=most
    )
    value = naive.information("gaussian by QR", [data], lag)
    best = naive.best_by_table(value, data.shape[1], most)
    for graph in map(network.at, range(k + 1)):
        assert graph.certificate.upper_bound >= best[graph.k] - CLOSE
        if graph.certificate.optimal:
            worth = sum(value(*family) for family in graph.parents.items())
            assert graph.information == pytest.approx(worth, abs=CLOSE)
    withdrawn = any("rounding could hide" in each for each in network.warnings)
    assert withdrawn == (network.certificate.upper_bound == math.inf)
    assert search != "exact" or withdrawn != network.certificate.optimal
    return network


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("order", "band"), [(2, (0.05, 0.15)), (4, (0.08, 0.12)), (8, (0.2, 0.4))])
def test_band_passed_series_get_a_true_proof(order, band, seed):
    data = ill_conditioned.band_passed(seed, 600, 7, order, band)
    assert checked_fit(data, 12, 6).certificate.optimal


@pytest.mark.parametrize("band", [(0.02, 0.04), (0.005, 0.02)])
def test_very_narrow_bands_get_no_false_proof(band):
    checked_fit(ill_conditioned.band_passed(0, 600, 6, 6, band), 8, 6)


@pytest.mark.parametrize("times", [2, 3, 4])
def test_integrated_series_get_no_false_proof(times):
    checked_fit(ill_conditioned.integrated(0, 600, 5, times), 8, 4)


@pytest.mark.parametrize("gap", [1e-3, 1e-4, 1e-5, 1e-7, 1e-9])
@pytest.mark.parametrize("kind", ["near_copy", "near_sum", "near_delayed_copy", "shared_giant"])
def test_near_dependencies_get_no_false_proof(kind, gap):
    make = getattr(ill_conditioned, kind)
    for search in ("exact", "greedy"):
        checked_fit(make(0, 300, 5, gap), 7, 2, search=search)
    checked_fit(make(0, 27, 6, gap), 3, 4, most=3)  # more columns than rows


def test_exact_dependencies_keep_the_proof():
    data = numbers(0, 300, 6)
    data[:, 1], data[:, 4] = 3 * data[:, 0], data[:, 2] - data[:, 3]
    assert sd.fit(data, 8, estimator="gaussian", lag=2, correction=False).certificate.optimal


def test_a_predicted_factor_is_no_near_copy():
    # With a short memory, its prediction is all but a mix of the four lags that the matrix holds.
    random = np.random.default_rng(0)
    factor = lfilter([1], [1, -0.6], random.standard_normal(3000))
    data = random.standard_normal((3000, 10)) + 1.5 * factor[:, None]
    data[:, 0] = lfilter([1], np.r_[1, np.zeros(3), -0.5], random.standard_normal(3000))
    network = sd.fit(data, 12, lag=1, target_lag="auto", search="exact")
    assert "hidden factor" in " ".join(network.notes)
    assert max(network.settings["target_lag"]) >= 4
    assert network.certificate.optimal
