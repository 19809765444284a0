"""Values that other people have published, or that other libraries compute."""

import json
import math

import numpy as np
import pytest
from helpers import PAPER, numbers, outside
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa.stattools import grangercausalitytests

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")


def known(name):
    return outside("known_values", name)


@pytest.mark.parametrize("number", range(7))
def test_published_transfer_entropies(number):
    case = json.loads(known("transfer_entropy.json").read_text())[number]
    source, target = np.atleast_2d(case["source"]), np.atleast_2d(case["target"])
    conditions = np.reshape(case["condition"] or [], (-1, *source.shape))
    trials = list(np.stack([source, target, *conditions], axis=2).astype(int))
    given = list(range(2, 2 + len(conditions)))
    found = sd.directed_information(
        trials, 0, 1, given, estimator="discrete", target_lag=case["k"], **PAPER
    )
    assert found == pytest.approx(case["recomputed_bits"], abs=1e-12)


def test_four_states_carry_one_bit_one_way():
    path = known("2coupledDiscreteCols-1.txt")
    assert sd.directed_information(path, 0, 1, **PAPER) == pytest.approx(1, abs=0.01)
    assert sd.directed_information(path, 1, 0, **PAPER) == pytest.approx(0, abs=0.01)
    assert sd.fit(path).parents == {0: (), 1: (0,)}


def test_a_parity_shows_only_with_a_history_of_two():
    path = known("2coupledBinaryColsUseK2.txt")
    assert sd.directed_information(path, 0, 1, **PAPER) == pytest.approx(0, abs=0.01)
    assert sd.directed_information(path, 0, 1, target_lag=2, **PAPER) == pytest.approx(1, abs=0.01)


def test_a_default_fit_finds_the_history_that_a_parity_needs():
    assert sd.fit(known("2coupledBinaryColsUseK2.txt")).parents == {0: (), 1: (0,)}


@pytest.mark.parametrize(("source", "nats"), [(0, 0.3058006), (1, -0.0029744)])
def test_nearest_neighbour_values(source, nats):
    path = known("2coupledRandomCols-1.txt")
    found = sd.directed_information(path, source, 1 - source, estimator="knn", **PAPER)
    assert found * math.log(2) == pytest.approx(nats, abs=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("lag", [1, 2, 5])
@pytest.mark.parametrize(("source", "target"), [(0, 1), (1, 0), (2, 0)])
def test_gaussian_is_the_granger_likelihood_ratio_on_a_real_recording(source, target, lag):
    path = known("SFI-heartRate_breathVol_bloodOx-extract.txt")
    pair = np.loadtxt(path, comments="%", encoding="utf-8")[:, [target, source]]
    statistic = grangercausalitytests(pair, [lag])[lag][0]["lrtest"][0]
    found = sd.directed_information(
        path, source, target, estimator="gaussian", lag=lag, correction=False
    )
    assert found == pytest.approx(statistic / (2 * (len(pair) - lag) * math.log(2)), rel=1e-7)


@pytest.mark.parametrize(("lag", "target_lag"), [(1, 1), (3, 3), (1, 4), (2, 0)])
def test_conditional_gaussian_values_equal_statsmodels(lag, target_lag):
    data, depth = numbers(0, 400, 5), max(lag, target_lag)

    def likelihood(sources):
        lagged = [(0, back) for back in range(1, target_lag + 1)]
        lagged += [(source, back) for source in sources for back in range(1, lag + 1)]
        columns = [data[depth - back : -back, node] for node, back in lagged]
        return OLS(data[depth:, 0], np.column_stack([np.ones(400 - depth), *columns])).fit().llf

    options = {"estimator": "gaussian", "lag": lag, "target_lag": target_lag, "correction": False}
    nats = (likelihood([1, 2, 4]) - likelihood([4])) / (400 - depth)
    assert sd.directed_information(data, [1, 2], 0, 4, **options) == pytest.approx(nats / np.log(2))
