"""Which rows a design uses and resamples, against plain loops."""

import naive
import numpy as np
import pytest

import sparsedig as sd
from sparsedig.design.rows import thinned


def design_of(trials, lag):
    return sd.Gaussian().design(sd.read(trials)).with_lags(lag, np.ones(2, int))


def windows_of(design):
    return design.recording.values[design.rows[:, None] - np.arange(design.depth + 1)]


@pytest.mark.parametrize("lag", [1, 4])
@pytest.mark.parametrize("cuts", [[70, 73], list(range(20, 300, 20))], ids=["blocks", "trials"])
def test_rows_and_resamples_hold_only_whole_windows(cuts, lag):
    values = np.random.default_rng(0).normal(size=(300, 2))
    values[[5, 130, 131], [0, 1, 0]] = np.nan
    trials = np.split(values, cuts)
    design, expected = design_of(trials, lag), naive.windows(trials, lag, 1)
    assert np.array_equal(windows_of(design), expected)
    drawn = {each.tobytes() for each in windows_of(design.resampled(np.random.default_rng(1)))}
    assert drawn < {each.tobytes() for each in expected}
    assert len(drawn) > 0.4 * len(expected)


def test_thinning_takes_one_row_from_each_stretch_and_no_season():
    rows = thinned(np.arange(1200), 100)
    assert (rows // 12).tolist() == list(range(100))
    assert np.ptp(np.bincount(rows % 12)) <= 2
