"""Clocks, trials and layouts: what the columns of a table mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sparsedig.errors import DataWarning, InputError
from sparsedig.readers import read

pytestmark = pytest.mark.filterwarnings("error::sparsedig.errors.DataWarning")


def table(rows=None, **columns):
    """Two series, of which `x` gives away each row's place, beside the given columns."""
    rows = rows or len(next(iter(columns.values())))
    return pd.DataFrame({**columns, "x": np.arange(rows) ** 2.0, "y": np.cos(np.arange(rows))})


def order(recording):
    return np.sqrt(recording.values[:, 0]).astype(int).tolist()


def outline(recording):
    assert recording.names == ("x", "y")
    return recording.trial_starts.tolist(), recording.gaps.tolist()


DAYS = pd.date_range("1999-12-20", periods=60)
MONTHS = pd.date_range("1998-01-01", periods=60, freq="MS")
MINUTES = pd.date_range("2021-03-28 00:00", periods=60, freq="15min")
HOLIDAYS = pd.bdate_range("2020-12-01", periods=62).drop(["2020-12-25", "2021-01-01"])
CLOCKS = {
    "seconds": {"Time (s)": np.arange(60) * 0.004},
    "rounded": {"t": (np.arange(60) / 256).round(3)},
    "jitter": {"time": np.arange(60) + np.random.default_rng(0).uniform(-0.1, 0.1, 60)},
    "unix": {"timestamp": 1_600_000_000 + 60 * np.arange(60)},
    "nanoseconds": {"timestamp": 1_600_000_000 * 10**9 + 10 * np.arange(60)},
    "year": {"year": 1950 + np.arange(60)},
    "year and quarter": {
        "year": 1998 + np.arange(60) // 4,
        "quarter": ["Q1", "Q2", "Q3", "Q4"] * 15,
    },
    "year and month name": {"Year": MONTHS.year, "Month": MONTHS.month_name()},
    "year, month and day": {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
    "year and week": {"year": 2001 + np.arange(60) // 52, "week": np.arange(60) % 52 + 1},
    "date and time": {"Date": MINUTES.strftime("%Y-%m-%d"), "Time": MINUTES.strftime("%H:%M")},
    "date and hour": {"date": DAYS.repeat(24)[:60], "hour": np.arange(60) % 24},
    "date beside year": {"when": DAYS, "year": DAYS.year},
    "month ends": {"date": pd.date_range("2000-01-31", periods=60, freq="ME")},
    "periods": {"date": pd.period_range("2000Q1", periods=60, freq="Q")},
    "quarters": {"period": pd.period_range("2000Q1", periods=60, freq="Q").astype(str)},
    "weeks": {"week": pd.date_range("2020-06-01", periods=60, freq="7D").strftime("%G-W%V")},
    "trading days": {"date": HOLIDAYS},
    "trading days as digits": {"date": HOLIDAYS.strftime("%Y%m%d").astype(int)},
    "spreadsheet days": {"date": (HOLIDAYS - pd.Timestamp("1899-12-30")).days},
    "months as digits": {"date": MONTHS.strftime("%Y%m").astype(int)},
    "daylight saving": {"at": MINUTES.tz_localize("UTC").tz_convert("Europe/Berlin").astype(str)},
    "durations": {"elapsed": pd.to_timedelta(np.arange(60), "s")},
    **{
        f"{spelling} by {stamps.freqstr}": {"when": stamps.strftime(spelling)}
        for stamps, spellings in (
            (DAYS, ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"]),
            (MONTHS, ["%d/%m/%Y", "%m-%d-%y", "%Y-%m", "%b-%y", "%b %Y", "%m/%Y", "%YM%m"]),
            (MINUTES, ["%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ", "%H:%M:%S", "%I:%M %p"]),
        )
        for spelling in spellings
    },
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_regular_clock_has_no_gaps_in_either_order_until_rows_are_taken_out(clock):
    frame = table(**CLOCKS[clock])
    for rows in (frame, frame[::-1]):
        recording = read(rows)
        assert outline(recording) == ([0], [])
        assert order(recording) == list(range(60))
    holed = frame.drop(range(40, 44)).reset_index(drop=True)
    assert outline(read(holed)) == ([0], [40])


def test_one_absent_row_is_a_gap_unless_that_is_waived():
    frame = table(date=DAYS).drop(7)
    assert outline(read(frame)) == ([0], [7])
    assert "Gaps in the clock: 1, the first after 1999-12-26" in read(frame).notes[1]
    assert outline(read(frame, ignore_gaps=True)) == ([0], [])


def test_day_and_month_that_could_be_swapped_are_asked_about():
    frame = table(date=[f"{day:02}/01/2020" for day in range(1, 11)])
    with pytest.raises(InputError, match=r"day_first=.*day_first=False"):
        read(frame)
    assert "step 1 day" in read(frame, day_first=True).notes[0]
    assert "step 1 month" in read(frame, day_first=False).notes[0]


@pytest.mark.parametrize("cell", ["soon", "2000-13-01", None])
def test_a_bad_date_is_located(cell):
    dates = list(DAYS.astype(str))
    dates[30] = cell
    with pytest.raises(InputError, match=r"'date'.*row 30"):
        read(table(date=dates))


@pytest.mark.parametrize(
    ("times", "starts"),
    [
        ([0, 1, 2, 3, 0, 1, 2, 0, 1, 2, 3, 4], [0, 4, 7]),
        ([0, 1] * 4, [0, 2, 4, 6]),
        ([0.01, 1.02, 2.0, 3.01, 0.02, 1.01, 2.03, 3.0], [0, 4]),
        ([5, 6, 7, 8, 9, 2, 3, 4, 5, 6], [0, 5]),
    ],
)
def test_a_clock_that_restarts_begins_a_trial(times, starts):
    for frame in (table(time=times), table(time=times)[::-1]):
        recording = read(frame)
        assert outline(recording) == (starts, [])
        assert order(recording) == list(range(len(times)))


def test_a_repeated_stamp_is_reported():
    frame = table(time=[0, 1, 2, 2, 3, 4])
    with pytest.warns(DataWarning, match="repeated once, first at 2 in row 3.*repeats="):
        assert order(read(frame)) == [0, 1, 3, 4, 5]
    assert order(read(frame, repeats="first")) == [0, 1, 2, 4, 5]
    assert order(read(frame, repeats="keep")) == [0, 1, 2, 3, 4, 5]


def test_many_repeated_stamps_are_refused():
    frame = table(time=np.arange(20) // 2, k=[7, 9] * 10)
    with pytest.raises(InputError, match=r"trial=.*long_names=.*repeats="):
        read(frame)
    assert order(read(frame, trial="k")) == [*range(0, 20, 2), *range(1, 20, 2)]


def test_uneven_steps_are_pointed_out():
    recording = read(table(time=[0, 0.5, 1, 2, 4, 7, 12, 24, 200]))
    assert outline(recording) == ([0], [8])
    assert "uneven steps of about 2" in recording.notes[0]


def test_a_time_that_is_no_clock_is_refused_until_it_is_waived():
    frame = table(time=np.random.default_rng(0).random(100))
    with pytest.raises(InputError, match="time=False"):
        read(frame)
    assert read(frame, time=False).names == ("time", "x", "y")


@pytest.mark.parametrize(
    "column",
    [
        {"T": 20 + np.sin(np.arange(60) / 9)},
        {"t": np.random.default_rng(0).integers(0, 2, 60)},
        {"state": np.arange(60) % 4},
        {"total": np.random.default_rng(0).integers(1, 9, 60).cumsum()},
        {"run": np.random.default_rng(0).integers(0, 2, 60)},
        {"Index": 100 + np.random.default_rng(0).random(60).cumsum()},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_series_that_resembles_a_clock_or_a_key_stays_a_node(column):
    recording = read(table(**column))
    assert recording.names == (*column, "x", "y")
    assert recording.trial_starts.tolist() == [0]


def test_a_series_named_like_part_of_a_date_stays_a_node():
    frame = table(date=DAYS).set_axis(["date", "first", "second"], axis=1)
    assert read(frame).names == ("first", "second")


def test_an_even_ramp_of_unknown_name_is_pointed_out():
    with pytest.warns(DataWarning, match="'dose' rises evenly.*time="):
        assert read(table(dose=np.arange(20))).names == ("dose", "x", "y")


PANEL = table(who=np.repeat(["p", "q", "r"], 4), time=[0, 1, 2, 3] * 3)
LONG = PANEL.melt(["who", "time"], var_name="channel")
PANELS = {
    "blocks": PANEL,
    "by time": PANEL.sort_values("time", kind="stable"),
    "each newest first": PANEL.sort_values(["who", "time"], ascending=[True, False]),
    "numbered": PANEL.assign(who=np.repeat([7, 3, 5], 4)).rename(columns={"who": "Subject ID"}),
    "no clock": PANEL.drop(columns="time").rename(columns={"who": "trial"}),
    "nested": table(subject=[1] * 8 + [2] * 4, trial=[1] * 4 + [2] * 4 + [1] * 4),
    "one clock throughout": table(session=np.repeat([1, 2, 3], 4), time=np.arange(12)),
    "a date for each session": table(date=DAYS[:3].repeat(4), time=[0, 1, 2, 3] * 3),
    "index levels": PANEL.set_index(["who", "time"]),
    "numbered index levels": table(k=np.repeat([7, 3, 5], 4), n=[0, 1, 2, 3] * 3).set_index(
        ["k", "n"]
    ),
    "concatenated": table(12).set_axis([0, 1, 2, 3] * 3),
    "concatenated with keys": table(12).set_axis(pd.MultiIndex.from_product([range(3), range(4)])),
    "long": LONG,
    "long by time": LONG.sort_values("time", kind="stable"),
    "long with units": LONG.assign(units="mV"),
}


@pytest.mark.parametrize("layout", PANELS)
def test_panels(layout):
    recording = read(PANELS[layout])
    assert outline(recording) == ([0, 4, 8], [])
    assert order(recording) == list(range(12))


def test_a_label_that_comes_back_is_another_trial():
    assert outline(read(table(k=np.repeat([1, 2, 1], 4)), trial="k")) == ([0, 4, 8], [])


def test_labels_in_blocks_are_pointed_out():
    with pytest.warns(DataWarning, match="'who'.*trial="):
        read(PANEL.drop(columns="time"))


def test_a_long_table_named_by_options_with_a_cell_absent():
    frame = pd.DataFrame({"n": [0, 0, 1, 2, 2], "k": [4, 9, 9, 4, 9], "v": range(5), "w": 1.0})
    with pytest.raises(InputError, match="long_values="):
        read(frame, time="n", long_names="k")
    recording = read(frame, time="n", long_names="k", long_values="v")
    assert recording.names == (4, 9)
    assert_array_equal(recording.values, [[0, 1], [np.nan, 2], [3, 4]])


def test_the_index_is_never_a_node_and_shows_dropped_rows():
    assert outline(read(table(20).drop(5))) == ([0], [5])
    assert outline(read(table(60).set_axis(DAYS)[::-1])) == ([0], [])
    assert order(read(table(4).iloc[[3, 2, 1, 0]])) == [3, 2, 1, 0]


def test_choosing_columns():
    frame = table(time=range(5), g1=0, g2=1, g10=2)
    assert read(frame, columns="g?,y").names == ("g1", "g2", "y")
    assert read(frame, columns=["y", "g*"], exclude="g2").names == ("y", "g1", "g10")
    assert read(LONG, exclude="x").names == ("y",)
    with pytest.raises(InputError, match="no column 'z'"):
        read(frame, exclude="z")
