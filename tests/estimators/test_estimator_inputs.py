"""Awkward inputs under each estimator of continuous data."""

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import PAPER, edge_set, numbers, scorer_for
from linear_series import linear_series
from scipy.special import ndtri

import sparsedig as sd
from sparsedig.estimators import Mixed
from sparsedig.recording.transforms import bin_values

ESTIMATORS = {
    "mixed": Mixed(),
    "copula": sd.Copula(),
    "nonlinear": sd.Nonlinear(),
    "knn": sd.Knn(),
    "bins": sd.Discrete(bins=3),
    "ordinal": sd.Discrete(ordinal=3),
}
TRUE = {("a", "b"), ("c", "d")}


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return ESTIMATORS[request.param]


@pytest.fixture
def table():
    data = np.random.default_rng(1).standard_normal((400, 4))
    data[1:, [1, 3]] += data[:-1, [0, 2]] * [2.5, -1.8]
    return pd.DataFrame(data, columns=list("abcd"))


def bits(network):
    return {(edge.source, edge.target): edge.bits for edge in network.edges.itertuples()}


def fitted(data, estimator, k=2, **options):
    return sd.fit(data, k, estimator=estimator, lag=1, **options)


def test_automatic_lags_and_resamples_find_the_links(table, estimator):
    assert edge_set(sd.fit(table, estimator=estimator)) == TRUE
    assert fitted(table, estimator, bootstrap=2).edges["stability"].tolist() == [1, 1]


def test_a_constant_or_empty_column_changes_nothing(table, estimator):
    with pytest.warns(sd.DataWarning, match="'flat', 'void'"):
        network = fitted(table.assign(flat=2.5, void=np.nan), estimator)
    assert bits(network) == bits(fitted(table, estimator))
    assert network.parents["flat"] == ()


def test_a_copy_adds_nothing_and_the_first_wins(table, estimator):
    table["twin"] = 3 * table["a"] + 1
    with pytest.warns(sd.DataWarning, match="'a', 'twin'"):
        assert edge_set(fitted(table, estimator)) == TRUE
        assert sd.directed_information(table, "twin", "b", "a", estimator=estimator, lag=1) == 0


def test_an_exact_lagged_copy_is_finite_and_distorts_nothing(table, estimator):
    before = bits(fitted(table, estimator))
    after = bits(fitted(table.assign(b=np.roll(table["a"], 1)), estimator))
    assert after.keys() == TRUE
    assert before["a", "b"] < after["a", "b"] < 20
    assert after["c", "d"] == pytest.approx(before["c", "d"])


def test_units_labels_and_column_order_do_not_matter(table, estimator):
    kinds = np.digitize(table["c"], [-0.5, 0.7])
    other = (table * [1e-7, 1e7, 1, 3] + [0, 0, 0, 1e5])[list("dbca")]
    first = fitted(table.assign(c=np.array(["x", "y", "z"])[kinds]), estimator)
    second = fitted(other.assign(c=np.array(["up", "down", "level"])[kinds]), estimator)
    assert edge_set(first) == TRUE
    assert bits(second) == pytest.approx(bits(first), abs=1e-6)


@pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
def test_a_missing_value_costs_only_the_windows_that_touch_it(table, estimator):
    holed = table.copy()
    holed.iloc[200] = np.nan
    trials = [table[:200], table[201:]]
    found, expected = (fitted(each, estimator, adjust=False) for each in (holed, trials))
    assert bits(found) == pytest.approx(bits(expected), rel=0.01)


@pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
def test_too_few_rows(table, estimator):
    assert len(sd.fit(table[:14], estimator=estimator).edges) <= 2
    with pytest.raises(sd.InputError, match=r"Too few rows.*\d"):
        sd.fit(table[:6], 1, estimator=estimator, lag=5)


@pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
def test_independent_series_stay_empty(estimator):
    kinds = ("gaussian", "heavy tails", "skewed", "counts")
    runs = 12 if estimator.name == "knn" else 40
    data = (linear_series(kinds[seed % 4], seed, 200, 4, linked=False) for seed in range(runs))
    alarms = sum(len(sd.fit(each, estimator=estimator).edges) > 0 for each in data)
    assert alarms <= 1 + runs // 10


def test_copula_is_gaussian_on_ranks_and_ignores_monotone_transforms():
    data = numbers(0, 300, 3)
    scores = ndtri((data.argsort(axis=0).argsort(axis=0) + 1) / 301)
    warped = np.column_stack([np.exp(5 * data[:, 0]), -(data[:, 1] ** 3), data[:, 2]])
    expected = naive.information("gaussian", [scores], 2)(0, (1, 2))
    assert scorer_for(sd.Copula(), [warped], 2).raw(0, (1, 2)) == pytest.approx(expected)


@pytest.mark.parametrize("binning", ["quantile", "width"])
def test_binning_inside_equals_binned_data(binning):
    data = numbers(0, 500, 4)
    inside = sd.fit(data, 3, estimator=sd.Discrete(4, binning), **PAPER)
    outside = sd.fit(bin_values(data, 4, binning), 3, estimator="discrete", **PAPER)
    assert bits(inside) == bits(outside)


@pytest.mark.parametrize("length", [2, 3, 4])
def test_ordinal_patterns_equal_sorted_runs_within_each_trial(length):
    data = numbers(0, 600, 2).round(1)
    data[300, 0] = np.nan
    trials, weights = np.split(data, [100, 103, 250]), length ** np.arange(length)
    runs = [
        np.lib.stride_tricks.sliding_window_view(each, length, axis=0)
        for each in trials
        if len(each) >= length
    ]
    coded = [
        np.where(np.isnan(each).any(axis=2), np.nan, each.argsort(kind="stable") @ weights)
        for each in runs
    ]
    found = sd.directed_information(trials, 0, 1, estimator=sd.Discrete(ordinal=length), **PAPER)
    assert found == pytest.approx(naive.information("discrete", coded)(1, (0,)))
