"""Ranges of a clock, and one even clock for series that lack it."""

import numpy as np
import pandas as pd
import pytest
from format_writers import driven
from helpers import edge_set
from numpy.testing import assert_allclose, assert_array_equal

import sparsedig as sd

HOURS = pd.date_range("2020-01-30", periods=24 * 70, freq="h", name="time")
HOURLY = driven(len(HOURS)).set_axis(HOURS)
DAILY = HOURLY[::24]


@pytest.mark.parametrize("method", ["mean", "last", "sum"])
@pytest.mark.parametrize("step", ["5h", "90min", pd.Timedelta(hours=6), 7200])
def test_a_row_holds_the_step_up_to_it(step, method):
    length = pd.Timedelta(step, "s") if isinstance(step, int) else step
    expected = HOURLY.resample(length, closed="right", label="right", origin="epoch").agg(method)
    recording = sd.read(HOURLY[::-1], resample=step if method == "mean" else f"{step}:{method}")
    assert_allclose(recording.values, expected, atol=1e-12)
    assert list(recording.clock.stamps) == list(expected.index)


@pytest.mark.parametrize(
    ("step", "rule"), [("month", "ME"), ("MS", "ME"), ("week", "W"), ("Q", "QE")]
)
def test_a_period_of_days_is_stamped_by_its_last(step, rule):
    recording, expected = sd.read(DAILY, resample=step), DAILY.resample(rule).mean()
    assert_allclose(recording.values, expected)
    assert (list(recording.clock.stamps), len(recording.gaps)) == (list(expected.index), 0)


def test_days_are_those_of_the_clock_s_own_zone():
    local = HOURLY.tz_localize("UTC").tz_convert("Europe/Berlin")
    assert_allclose(sd.read(local, resample="1D").values, local.resample("1D").mean())


@pytest.mark.filterwarnings("ignore:Slower than")
@pytest.mark.parametrize("step", ["1s", "7s", "1min:last", "30s:sum", "1D"])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_no_later_value_reaches_an_earlier_row(step, layout):
    random, scale = np.random.default_rng(0), 2000 if step == "1D" else 1
    seconds = {
        name: np.cumsum(random.exponential(mean, 600 // mean)) * scale
        for name, mean in [("a", 2), ("b", 9)]
    }
    # Each value is its own time, so a row shows the latest time that went into it.
    table = pd.DataFrame({name: pd.Series(each, each) for name, each in seconds.items()})
    table = table.set_axis(pd.to_datetime(table.index, unit="s").rename("time"))
    cut = table.index[len(table) // 2]
    changed = table.mask(pd.Series(table.index > cut, table.index), table + 1e6, axis=0)
    if layout == "long":
        table, changed = (each.melt(ignore_index=False).dropna() for each in (table, changed))
    before, after = sd.read(table, resample=step), sd.read(changed, resample=step)
    early = before.clock.stamps <= cut
    assert_array_equal(before.values[early], after.values[early])
    assert early.any() and np.nanmax(after.values[~early]) > 1e6


def test_mixed_rates_keep_their_link():
    frame = driven(500).set_axis(HOURS[:500])
    fast = frame["a"].resample("15min").bfill()
    parts = [fast.to_frame(), frame[["b", "c"]]]
    for data in parts, pd.concat(parts, axis=1, sort=True):
        recording = sd.read(data, resample="1h")
        assert_allclose(recording.values, frame)
    assert edge_set(sd.fit(recording)) == {("a", "b")}


def test_a_slow_series_is_held_but_not_through_an_outage_or_into_a_trial():
    time = np.tile(np.arange(200), 2)
    slow = np.where((time % 4 == 1) & (time != 101), time, np.nan)
    with pytest.warns(sd.DataWarning, match="held until the next: 'slow'"):
        recording = sd.read({"time": time, "fast": time**2, "slow": slow}, resample=1)
    expected = np.where(
        (time == 0) | ((time > 100) & (time < 105)), np.nan, (time - 1) // 4 * 4 + 1
    )
    assert_array_equal(recording.values[:, 1], expected)
    assert recording.trial_starts.tolist() == [0, 200]


def test_a_pause_stays_a_gap_and_states_and_counters_take_their_last_value():
    time = np.delete(np.arange(1, 201), range(100, 120))
    table = {"time": time, "sent": 3 * time % 150, "sky": np.where(time % 2, "fog", "sun")}
    recording = sd.read(table, resample=2)
    assert (recording.gaps.tolist(), set(recording.values[:, 1])) == ([50], {1})
    assert len(sd.read(table, resample=2, ignore_gaps=True).gaps) == 0
    rates = sd.read(table, resample=2, transform={"sent": "rate"}).values[:, 0]
    assert set(rates) == {0, 3}


def test_trials_of_different_steps_are_pointed_out():
    with pytest.warns(sd.DataWarning, match="different steps.*resample="):
        sd.read([HOURLY, HOURLY[::2]])
    assert sd.read([HOURLY, HOURLY[::2]], resample="2h").clock.step_name == "2 hours"


@pytest.mark.parametrize(
    ("index", "start", "stop", "rows"),
    [
        (HOURS, "2020-02", "2020-02", (48, 48 + 29 * 24)),
        (HOURS, pd.Timestamp("2020-01-30 05:00"), "2020-01-31", (5, 48)),
        (HOURS, 20200131, None, (24, None)),
        (HOURS, None, int(HOURS[9].timestamp()), (0, 10)),
        (HOURS.tz_localize("Asia/Tokyo"), "2020-01-31", "2020-01-30T20:00Z", (24, 30)),
        (HOURS - HOURS[0], "02:00", 36_000, (2, 11)),
        (pd.period_range("1900Q1", periods=len(HOURS), freq="M"), 1901, "1901Q2", (12, 18)),
        (pd.Index(np.arange(len(HOURS)) / 4), "1.5", 3, (6, 13)),
    ],
    ids=range(8),
)
def test_a_range_of_any_clock(index, start, stop, rows):
    recording = sd.read(HOURLY.set_axis(index.rename("time")), start=start, stop=stop)
    assert_array_equal(recording.values, HOURLY[slice(*rows)])
    assert len(recording.clock.stamps) == len(recording.values)


def test_a_bound_may_be_unix_time_and_a_step_a_bare_unit():
    for start in HOURS[5].timestamp(), 1000 * int(HOURS[5].timestamp()):
        assert sd.read(HOURLY, start=start).clock.stamps[0] == HOURS[5]
    assert_allclose(sd.read(HOURLY, resample="hour").values, HOURLY)


def test_a_range_applies_in_each_trial_and_keeps_the_gaps():
    table = {"time": [0, 1, 2, 3, 6, 7, 8] * 2, "x": np.arange(14) ** 2}
    recording = sd.read(sd.read(table), start=2, stop=7)
    assert (recording.trial_starts.tolist(), recording.gaps.tolist()) == ([0, 4], [2, 6])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (HOURLY, {"resample": "often"}, "such as 5min"),
        (HOURLY, {"resample": 0}, "positive"),
        (HOURLY, {"resample": "1h:median"}, ":last"),
        (HOURLY, {"resample": "year"}, "fewer than two rows"),
        (HOURLY, {"resample": "1us"}, "the limit is"),
        (HOURLY.to_numpy(), {"resample": 2}, "no time column"),
        (HOURLY, {"start": "01/02/2020"}, "Write it like 2020-01-30"),
        (HOURLY, {"start": "2021"}, "runs from 2020-01-30"),
        (sd.from_spikes([[0.1, 0.2]]), {"resample": 1}, "bin_width="),
        (sd.from_spikes([[0.1, 0.2]]), {"stop": 1}, "does not apply"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(sd.InputError, match=message):
        sd.read(data, **options)
