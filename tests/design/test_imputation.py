"""Filling gaps, against a plain forecast."""

import numpy as np
import pytest

from sparsedig.design.imputation import forecast


def plain_forecast(trial, centre, slopes):
    """Before a trial's start, its first value is taken to hold."""
    done = []
    for value in trial:
        if np.isnan(value):
            past = [*reversed(done), *done[:1] * len(slopes)]
            value = centre + sum(a * (b - centre) for a, b in zip(slopes, past, strict=False))
        done.append(value)
    return done


@pytest.mark.parametrize("slopes", [[0.0], [1.0], [0.6, -0.3, 0.2]])
def test_forecast_equals_a_plain_loop_within_each_trial(slopes):
    random = np.random.default_rng(0)
    series = np.where(random.random(120) < 0.4, np.nan, random.normal(5, 1, 120))
    series[[0, 50, 51, 54]] = np.nan
    trials = np.split(series.copy(), [50, 52, 53])
    ages = np.concatenate([np.arange(len(trial)) for trial in trials])
    forecast(series, ages, 5.0, np.array(slopes))
    expected = [value for trial in trials for value in plain_forecast(trial, 5.0, slopes)]
    assert series == pytest.approx(expected)
