"""Transforms give the textbook values, and keep within trials and gaps."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

from sparsedig.errors import InputError
from sparsedig.readers import read
from sparsedig.recording import Recording
from sparsedig.recording.transforms import bin_values

NOISE = np.random.default_rng(0).normal(size=(120, 2))


def test_a_difference_spans_no_trial_gap_or_missing_value():
    time = [0, 1, 2, 5, 6, 0, 1, 2, 3, 0]
    frame = pd.DataFrame({"time": time, "x": [1, 2, 4, 50, 53, 100, 104, np.nan, 110, 7]})
    recording = read(frame.assign(sky=["sun", "rain"] * 5), transform="difference")
    assert_array_equal(recording.values[:, 0], [1, 2, 3, 4, np.nan, np.nan])
    assert_array_equal(recording.values[:, 1], [0, 1, 1, 1, 0, 1])
    assert (recording.trial_starts.tolist(), recording.gaps.tolist()) == ([0, 3], [2])


def test_differences_of_unsigned_counts_do_not_wrap():
    counts = np.array([[5], [3], [4]], np.uint8)
    assert read(counts, transform="difference").values.ravel().tolist() == [-2, 1]


def test_transforms_apply_in_order_and_leave_the_input_alone():
    prices = np.exp(NOISE)
    recording = read(prices, transform=["log-return", "difference"])
    assert_allclose(recording.values, np.diff(NOISE, 2, axis=0))
    assert_array_equal(prices, np.exp(NOISE))


def test_each_trial_loses_its_own_trend():
    steps = np.arange(60)
    trials = NOISE.reshape(2, 60, 2) + np.array([3, -8])[:, None, None] * steps[:, None]
    expected = [trial - np.vander(steps, 2) @ np.polyfit(steps, trial, 1) for trial in trials]
    assert_allclose(read(trials, transform="detrend").values, np.vstack(expected), atol=1e-10)


@pytest.mark.parametrize(
    ("transform", "pattern"),
    [("detrend", 0.1 * np.arange(120) + 7), ("season:12", np.sin(np.arange(120) % 12))],
)
def test_a_trend_or_season_resumes_after_a_gap(transform, pattern):
    frame = pd.DataFrame({"time": range(120), "pure": pattern, "noise": NOISE[:, 0]})
    frame = frame.assign(both=frame.pure + frame.noise).drop(range(50, 55))
    frame.loc[9, ["pure", "noise", "both"]] = np.nan
    pure, noise, both = read(read(frame), transform=transform).values.T
    assert np.flatnonzero(np.isnan(both)).tolist() == [9]
    assert_allclose(both, noise, atol=1e-12)
    assert np.nanmin(pure) == np.nanmax(pure) == pytest.approx(0, abs=1e-12)


def test_a_season_is_the_mean_of_its_phase():
    expected = NOISE - np.tile(NOISE.reshape(30, 4, 2).mean(axis=0), (30, 1))
    assert_allclose(read(NOISE, transform="season:4").values, expected, atol=1e-12)


def test_after_a_gap_of_unknown_length_the_fit_starts_afresh():
    values = np.array([0.0, 1, 2, 50, 48, 46])[:, None]
    recording = Recording(values, ("x",), gaps=np.array([3]))
    assert_allclose(read(recording, transform="detrend").values, 0, atol=1e-12)


def test_each_column_may_have_its_own_transforms():
    frame = pd.DataFrame(np.exp(NOISE), columns=["price_a", "price_b"]).assign(rate=NOISE[:, 0])
    expected = np.column_stack([NOISE[1:, 0], np.diff(NOISE[:, 1]), NOISE[1:, 0]])
    for given in {"price*": "log", "*_b": ["difference"]}, ["price*=log", "price_b=difference"]:
        assert_allclose(read(frame, transform=given).values, expected, atol=1e-12)


def test_a_rate_is_per_second_and_survives_a_reset():
    counter = {"sent": [100, 130, 190, 15, 75, 75]}
    assert read(counter, transform="rate").values.ravel().tolist() == [30, 60, 15, 60, 0]
    timed = counter | {"time": pd.date_range("2020-01-01", periods=6, freq="15s")}
    assert read(timed, transform="rate").values.ravel().tolist() == [2, 4, 1, 4, 0]


def test_each_trial_has_its_own_zscore():
    trials = NOISE.reshape(2, 60, 2) * np.array([1e-3, 1e3])[:, None, None] + 5
    trials[0, 7, 0], trials[1, :, 1] = np.nan, 0.1
    expected = scipy.stats.zscore(trials[:, :, 0], axis=1, nan_policy="omit").ravel()
    values = read(trials, transform="zscore").values
    assert_allclose(values[:, 0], expected, atol=1e-8)
    assert not values[60:, 1].any()


@pytest.mark.parametrize("bins", [2, 3, 7])
def test_bins_agree_with_pandas(bins):
    for node, column in enumerate(NOISE.T):
        by_quantile, by_width = pd.qcut(column, bins, False), pd.cut(column, bins, labels=False)
        assert_array_equal(bin_values(NOISE, bins, "quantile")[:, node], by_quantile)
        assert_array_equal(bin_values(NOISE, bins, "width")[:, node], by_width)


@pytest.mark.parametrize("method", ["quantile", "width"])
def test_binning_before_equals_binning_inside(method):
    codes = bin_values(NOISE, 4, method)
    assert_array_equal(read(NOISE, transform=f"{method}:4").values, codes)
    assert_array_equal(bin_values(codes, 4, method), codes)


def test_bins_of_tied_constant_and_empty_columns():
    columns = [[0, 0, 0, 0, 1, 2], [1, 2, 3, 3, 3, 3], [4, 4, np.nan, 4, 4, 4], [np.nan] * 6]
    expected = [[0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 1, 1], [0, 0, np.nan, 0, 0, 0], [np.nan] * 6]
    assert_array_equal(bin_values(np.array(columns).T, 2, "quantile").T, expected)


@pytest.mark.parametrize(
    ("data", "transform", "message"),
    [
        (NOISE, "smooth", "not a transform"),
        (NOISE, {"z*": "log"}, "no column 'z\\*'"),
        ({"date": ["2020-01-01", "2020-01-02"], "x": [1, -1]}, "log", "-1 in 2020-01-02"),
        (NOISE, "season", "season:PERIOD"),
        (NOISE, "quantile:1", "2 or more"),
        (NOISE, "width:1000000", "65,536"),
        (NOISE, "season:100", "trial of 200, and the longest has 120"),
        ({"price": [2, 1, 0]}, "log-return", "'price' is 0 in row 2"),
        (NOISE.reshape(120, 1, 2), "difference", "No rows are left"),
    ],
)
def test_refusals(data, transform, message):
    with pytest.raises(InputError, match=message):
        read(data, transform=transform)
