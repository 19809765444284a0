"""Tables in the shapes that statistical offices, monitoring systems and laboratories publish."""

import io

import numpy as np
import pandas as pd
import pytest
from format_writers import driven
from numpy.testing import assert_allclose, assert_array_equal
from published_tables import FRAME, MONTHS, NAMES, VALUES, check, text

import sparsedig as sd
from sparsedig.readers import limits

pytestmark = pytest.mark.filterwarnings("error::sparsedig.DataWarning")


@pytest.mark.parametrize(
    "header",
    [
        range(1960, 2020),
        [f"X{year}" for year in range(1960, 2020)],
        [f"{year} [YR{year}]" for year in range(1960, 2020)],
        MONTHS.strftime("%Y-%m "),
        [f"FY{year}" for year in range(1960, 2020)],
        [f"{year}{'*' * (year > 2017)}" for year in range(1960, 2020)],
        [f"{year}/{(year + 1) % 100:02}" for year in range(1960, 2020)],
        [f"{year}-{year + 1}" for year in range(1960, 2020)],
        [f"{1990 + half // 2}-S{half % 2 + 1}" for half in range(60)],
        MONTHS.strftime("%Y%m"),
        MONTHS.strftime("X%Y.%m.%d"),
        MONTHS.strftime("%YM%m"),
        pd.period_range("1990Q1", periods=60, freq="Q").astype(str),
        pd.date_range("2020-01-22", periods=60).strftime("%m/%d/%y"),
        [
            f"{minutes} min" if minutes % 60 else f"{minutes // 60} h"
            for minutes in range(0, 1800, 30)
        ],
    ],
    ids=lambda header: str(header[1]),
)
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_a_header_of_times_means_a_row_for_each_node(header, order):
    rows = FRAME.T.set_axis(header, axis=1).iloc[:, ::order]
    check(sd.read(rows))
    labels = {"Indicator": "growth", "Country": NAMES, "Code": ["AA", "BB", "CC"], "Latitude": 1.5}
    table = pd.concat([pd.DataFrame(labels, rows.index), rows], axis=1)
    check(sd.read(table.iloc[:, ::-1].reset_index(drop=True)))
    published = table.to_csv(index=False, quoting=1).replace("\n", ",\n")
    check(text(f'\ufeff"Source","Us",\n\n{published}'))


def by_year(header=range(1960, 2020), **labels):
    return pd.concat([pd.DataFrame(labels), pd.DataFrame(VALUES.T, columns=header)], axis=1)


@pytest.mark.parametrize("remark", [{"updated": "2024-01-05"}, {"Year": 2010}])
def test_a_date_beside_the_names_is_no_clock(remark):
    check(text(by_year(country=NAMES, **remark).to_csv(index=False)))


def test_units_above_and_footnotes_below_the_rows_are_no_series():
    header, body = by_year(country=NAMES).to_csv(index=False).split("\n", 1)
    notes = "".join(f"{note}{',' * 60}\n" for note in ["", "", "From our books", "As of June"])
    check(text(f"{header}\nunit{',pct' * 60}\n{body}{notes}"))


@pytest.mark.parametrize("transpose", [None, True])
def test_a_header_of_years_can_be_taken_as_it_stands(transpose):
    recording = sd.read(by_year(country=NAMES), time=False, transpose=transpose)
    check(recording)
    assert recording.clock is None


@pytest.mark.parametrize("stem", ["gdp_", "POP", "Day ", "1"])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ({"code": [4, 8, 12], "name": NAMES}, NAMES),
        ({"group": list("xxy"), "item": list("pqp")}, ("x_p", "x_q", "y_p")),
    ],
    ids=["code first", "two labels"],
)
def test_rows_with_names_in_any_columns_are_asked_about(stem, labels, names):
    content = by_year([f"{stem}{year}" for year in range(1960, 2020)], **labels).to_csv(index=False)
    with pytest.raises(sd.InputError, match="transpose=True"):
        text(content)
    check(text(content, transpose=True), names)


def test_a_header_of_years_above_one_of_quarters():
    header = pd.MultiIndex.from_product([range(2000, 2015), ["Q1", "Q2", "Q3", "Q4"]])
    table = FRAME.T.set_axis(header, axis=1)
    for data in table, io.StringIO(table.to_csv()):
        check(recording := sd.read(data))
        assert recording.clock.step_name == "3 months"


def test_names_that_begin_like_a_month_are_no_dates():
    names = ("marker 10", "marker 11", "marker 12")
    check(sd.read(FRAME.set_axis(names, axis=1)), names)


@pytest.mark.parametrize("flag", [" (p)", "(e)", " [r]", "*", " E", "†"])
def test_other_spellings_of_flags(flag):
    cells = FRAME.astype(str)
    cells.iloc[-3:] += flag
    check(sd.read(cells))


def test_more_nodes_than_years_and_whole_numbers():
    counts = np.random.default_rng(0).integers(10**6, size=(80, 12))
    table = pd.DataFrame(counts, [f"land {at}" for at in range(80)], range(2000, 2012))
    check(text(table.to_csv(index_label="country")), tuple(table.index), counts.T)
    assert text(table.to_csv(), transpose=False).values.shape == (80, 12)


def test_rows_are_named_by_the_labels_that_vary():
    index = pd.MultiIndex.from_tuples([("M", "AT", "gdp"), ("M", "AT", "cpi"), ("M", "BE", "gdp")])
    check(sd.read(pd.DataFrame(VALUES.T, index, MONTHS)), ("AT_gdp", "AT_cpi", "BE_gdp"))


def test_packed_labels_colons_and_flags():
    cells = FRAME.T.map("{} ".format).set_axis(MONTHS.strftime("%Y-%m "), axis=1)
    cells.iloc[:, -4:] += "p"
    cells.iloc[1, :2], cells.iloc[2, 7] = (": ", ": c"), f"{VALUES[7, 2]} be"
    expected = VALUES.copy()
    expected[:2, 1] = np.nan
    cells.index = pd.Index([f"M,PC,{name}" for name in NAMES], name="freq,unit,geo\\TIME")
    recording = text(cells.to_csv(sep="\t"))
    check(recording, values=expected)
    assert any("Flags" in note for note in recording.notes)


@pytest.mark.parametrize("suffix", [" k", " bn", " kg"])
def test_a_multiplier_is_no_flag(suffix):
    cells = FRAME.astype(str)
    cells.iloc[5, 1] += suffix
    with pytest.raises(sd.InputError, match="among numbers"):
        sd.read(cells)


def test_columns_that_are_merely_numbered_are_no_years():
    assert len(sd.read(pd.DataFrame(np.ones((3, 2000)))).names) == 2000
    gauges = FRAME.set_axis([1960, 1961, 1962], axis=1)
    check(sd.read(gauges.set_axis(MONTHS)), (1960, 1961, 1962))
    with pytest.raises(sd.InputError, match="transpose=False"):
        sd.read(gauges)
    check(sd.read(gauges, transpose=False), (1960, 1961, 1962))


def test_probes_by_samples_are_asked_about_however_many_there_are():
    probes = [f"{1000 + at}_at" for at in range(60)]
    table = FRAME.set_axis(probes).set_axis(["GSM1", "GSM2", "GSM3"], axis=1)
    notes = '!Series_title\t"Course"\n\n!Sample_title\t"x"\t"y"\t"z"\n!table_begin\n'
    content = notes + table.to_csv(sep="\t", index_label="ID_REF") + "!table_end\n"
    with pytest.raises(sd.InputError, match="transpose="):
        text(content)
    check(text(content, transpose=True), tuple(probes), VALUES.T)
    check(sd.read(FRAME.set_axis([f"s{row}" for row in range(60)])))


def test_a_header_of_fractions_is_no_series():
    content = FRAME.T.set_axis(np.arange(60) / 2, axis=1).to_csv(index_label="gene")
    with pytest.raises(sd.InputError, match="transpose="):
        text(content)
    check(text(content, transpose=True))


def test_times_and_replicates_in_the_names_of_samples():
    samples = [f"t{time}_r{replicate}" for replicate in range(3) for time in range(20)]
    table = FRAME.T.set_axis(samples, axis=1)[sorted(samples)]
    with pytest.raises(sd.InputError, match="transpose="):
        text(table.to_csv(index_label="gene"))
    check(text(table.to_csv(index_label="gene"), transpose=True), starts=(0, 20, 40))


def test_past_the_limit_on_nodes_the_ways_out_work(monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 20)
    content = FRAME.T.to_csv()
    with pytest.raises(sd.InputError, match=r"limit is 20 nodes.*columns=.*transpose="):
        text(content)
    check(text(content, transpose=True))
    assert text(content, transpose=False, columns="5,7").names == ("5", "7")
    with pytest.raises(sd.InputError, match="limit is 20 nodes"):
        text(content, transpose=False, columns="*")
    assert sd.read(VALUES, transpose=True, columns=[5, 7]).names == (5, 7)


def test_several_header_rows_combine(tmp_path):
    columns = pd.MultiIndex.from_product([["Close", "Open"], ["A", "B"]], names=["Price", "Ticker"])
    table = pd.DataFrame(driven(60, "wxyz").to_numpy(), MONTHS.rename("Date"), columns)
    table.to_excel(tmp_path / "merged.xlsx")
    for data in table, table.reset_index(), io.StringIO(table.to_csv()), tmp_path / "merged.xlsx":
        recording = sd.read(data)
        check(recording, ("Close_A", "Close_B", "Open_A", "Open_B"), table)
        assert "'Date'" in recording.notes[0]


@pytest.mark.parametrize("levels", [(["heat", "wind"], [1, 2]), ([101, 102], ["heat", "wind"])])
def test_a_header_row_may_hold_numbers(levels):
    columns = pd.MultiIndex.from_product(levels)
    table = pd.DataFrame(driven(60, "wxyz").to_numpy(), MONTHS.rename("Date"), columns)
    check(text(table.to_csv()), tuple(f"{upper}_{lower}" for upper, lower in columns), table)


def test_repeated_names_that_are_left_out_are_no_error():
    content = FRAME.assign(x=1, y=2).to_csv(index=False).replace("x,y", "spare,spare")
    with pytest.raises(sd.InputError, match=r"'spare'.*exclude="):
        text(content)
    check(text(content, exclude="spare"))
    check(text(content, columns="a,b,c"))


@pytest.mark.parametrize(
    "codes", ["Transform:,5,5,2", "Code,101,202,303", "factors,0,1,1\ntransform,5,5,2"]
)
def test_a_row_of_codes_under_the_header_is_passed_over(codes):
    body = FRAME.set_axis(MONTHS.strftime("%m/%d/%Y")).to_csv(header=False)
    recording = text(f"sasdate,a,b,c\n{codes}\n{body},,,\n")
    check(recording)
    assert any("Passed over below the header" in note for note in recording.notes)
    with pytest.raises(sd.InputError, match="'oops' among dates"):
        text(f"sasdate,a,b,c\noops,0.5,1.5,2.5\n{body}")


@pytest.mark.parametrize(
    ("small", "large", "ratio"), [("ms", "s", 1e3), ("MiB", "GiB", 1024), ("op/s", "K op/s", 1e3)]
)
def test_a_column_in_two_units_is_converted(small, large, ratio):
    amounts = 800 + 10 * np.arange(60) % 300
    cells = [f"{each} {small}" if each < 1000 else f"{each / ratio} {large}" for each in amounts]
    table = FRAME.assign(b=cells).set_axis(MONTHS)
    assert_allclose(text(table.to_csv()).values[:, 1], amounts)
    mixed = table.replace(f" {large}$", " kg", regex=True).to_csv()
    with pytest.raises(sd.InputError, match=r"'b' mixes the units.*exclude="):
        text(mixed)
    assert text(mixed, exclude="b").names == ("a", "c")


@pytest.mark.parametrize("spelling", ["%b-%y", "%d/%m/%y", "%d-%b-%y"])
@pytest.mark.parametrize(("first", "years"), [(1959, 33), (1959, 65), (1990, 30), (1901, 120)])
def test_years_of_two_digits_keep_their_order(spelling, first, years):
    months = pd.date_range(f"{first}-01", periods=12 * years, freq="MS")
    table = driven(len(months)).assign(date=months.strftime(spelling))
    for rows in table, table[::-1]:
        recording = sd.read(rows)
        check(recording, values=table[list(NAMES)])
        assert list(recording.clock.stamps) == list(months)


def test_shuffled_years_of_two_digits_are_one_run():
    table = driven(400).assign(date=pd.date_range("1959", periods=400, freq="MS").strftime("%b-%y"))
    check(sd.read(table.sample(frac=1, random_state=0)), values=driven(400))


def test_three_centuries_of_nanoseconds_stay_in_order():
    years = pd.date_range("1700", "2008", freq="YS").as_unit("ns")
    check(sd.read(driven(309).set_axis(years)[::-1]), values=driven(309))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S %Z",
        "%a %b %d %H:%M:%S %Z %Y",
        "%d.%m.%Y %H:%M %Z",
        "%Y-%m-%dT%H:%M:%S%Z",
        "%Y-%m-%d %H:%M:%S %z %Z",
    ],
)
@pytest.mark.parametrize(
    ("zone", "day"), [("Europe/Berlin", "2021-10-30"), ("America/Chicago", "2021-11-06")]
)
def test_stamps_that_name_their_zone_cross_a_change_of_the_clocks(spelling, zone, day):
    hours = pd.date_range(day, periods=60, freq="h", tz=zone)
    recording = text(FRAME.set_axis(hours.strftime(spelling)).to_csv(index_label="when"))
    check(recording)
    assert list(recording.clock.stamps) == list(hours)


@pytest.mark.parametrize("time", [None, "PseudoTime"])
def test_pseudotime_orders_the_cells(time):
    table = FRAME.assign(PseudoTime=np.sort(np.random.default_rng(0).random(60)))
    table = table.sample(frac=1, random_state=0).set_axis([f"E{at}_x" for at in range(60)])
    check(text(table.to_csv(), time=time))


def test_pseudotime_comes_before_the_time_of_collection():
    table = FRAME.assign(time=np.arange(60) % 3 * 24, pseudotime=np.arange(60) / 60)
    check(sd.read(table.sample(frac=1, random_state=0)))


def test_a_shuffled_clock_with_ties_is_sorted_once_they_are_settled():
    table = FRAME.assign(time=np.arange(60) // 3).sample(frac=1, random_state=0)
    with pytest.raises(sd.InputError, match="sort by it with repeats="):
        sd.read(table)
    assert list(sd.read(table, repeats="last").clock.stamps) == list(range(20))


def test_a_shuffled_uneven_clock_is_sorted_once_it_is_named():
    table = FRAME.assign(time=np.sort(np.random.default_rng(0).random(60))).sample(
        frac=1, random_state=0
    )
    with pytest.raises(sd.InputError, match="sort by it with time="):
        sd.read(table)
    assert_array_equal(sd.read(table, time="time").values, VALUES)
