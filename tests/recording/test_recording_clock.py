"""A recording knows when each row was taken, whatever is done to it."""

import numpy as np
import pandas as pd

import sparsedig as sd

DAYS = pd.date_range("2020-01-30", periods=8)
FRAME = pd.DataFrame({"date": DAYS, "x": np.arange(8) ** 2, "y": np.cos(np.arange(8))})


def test_the_clock_follows_the_rows():
    recording = sd.read(FRAME.drop(4)[::-1], transform="difference").select(np.array([1]))
    assert list(recording.clock.stamps) == list(DAYS[[1, 2, 3, 6, 7]])
    assert (recording.clock.step, recording.clock.step_name) == (pd.Timedelta("1D"), "1 day")
    assert recording.row_label(3) == "2020-02-05"


def test_trials_keep_their_clocks_if_these_are_of_one_kind():
    assert sd.read([FRAME[4:], FRAME[:4]]).row_label(5) == "2020-01-31 of trial 1"
    numbered = FRAME.drop(columns="date").assign(time=np.arange(8) / 4)
    assert sd.read(numbered).row_label(3) == "time 0.75"
    assert sd.read([FRAME, numbered]).row_label(9) == "row 1 of trial 1"


def test_an_array_has_no_clock_and_bins_of_spikes_have_one():
    assert sd.read(np.eye(3)).row_label(2) == "row 2"
    counts = sd.from_spikes({"a": [2.1, 2.9]}, start=2, stop=3, bin_width=0.25)
    assert (list(counts.clock.stamps), counts.clock.step) == ([2, 2.25, 2.5, 2.75], 0.25)
