"""However a table is saved as text, it reads as the same numbers, or the message names the fix."""

import bz2
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sparsedig.errors import DataWarning, InputError
from sparsedig.readers import limits, read

pytestmark = pytest.mark.filterwarnings("error::sparsedig.errors.DataWarning")

VALUES = np.random.default_rng(0).normal(0, 2000, (40, 3)).round(2)
FRAME = pd.DataFrame(VALUES, columns=["a", "b", "c"])
DATED = FRAME.set_index(pd.date_range("2020-01-25", periods=40, name="date"))
PLAIN = FRAME.to_csv(index=False)
HEADER, BODY = PLAIN.split("\n", 1)


def text(content, **options):
    return read(io.StringIO(content), **options)


def shown(spell, **options):
    return FRAME.map(spell).to_csv(index=False, **options)


SAVINGS = {
    "commas": PLAIN,
    "tabs": FRAME.to_csv(sep="\t", index=False),
    "pipes": FRAME.to_csv(sep="|", index=False),
    "aligned spaces": FRAME.to_string(index=False),
    "space after comma": PLAIN.replace(",", ", "),
    "decimal commas": FRAME.to_csv(sep=";", decimal=",", index=False),
    "decimal commas and spaces": FRAME.to_csv(sep=" ", decimal=",", index=False),
    "quoted decimal commas": FRAME.to_csv(decimal=",", index=False),
    "thousands commas": shown("{:,.2f}".format),
    "thousands points": shown(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."), sep=";"),
    "accounting": shown(lambda x: f"(${-x})" if x < 0 else f"${x}"),
    "units in cells": shown("{} kg".format),
    "typeset minus": PLAIN.replace("-", "−"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator in data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "declared separator": "sep=;\n" + FRAME.to_csv(sep=";", index=False),
    "titles": "Run 7, morning\nExported 2020\n\n" + PLAIN,
    "metadata as wide as the table": "Rate,100,Hz\nSite,Elbe,north\n" + PLAIN,
    "groups above the names": "left,left,right\n" + PLAIN,
    "bare units row": f"{HEADER}\nm,s,kg\n{BODY}",
    "open quote in a title": '"Run 7\n' + PLAIN,
    "padded titles": "Run 7,,\n,,\n" + PLAIN,
    "comments": "# one, two\n" + PLAIN.replace("\n", "\n% remark, with, many, commas\n", 5),
    "fenced": f"```csv\n{PLAIN}```\n",
    "blank lines": PLAIN.replace("\n", "\n\n"),
    "units row": f"{HEADER}\n(m),(s),(kg)\n{BODY}",
    "total and footnote": PLAIN + "Total,1.5,2.5\nSource: our lab\n",
    "savetxt header": f"# {HEADER}\n{BODY}",
    "row index": FRAME.to_csv(),
    "row index twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "row names from R": FRAME.to_csv(sep=" ", index_label=False),
    "dates": DATED.to_csv(),
    "dates and empty rows": DATED.to_csv().replace("\n2020-02-1", "\n,,,\n2020-02-1"),
    "newest first": DATED[::-1].to_csv(),
    "shuffled": DATED.sample(frac=1, random_state=0).to_csv(),
    "long": DATED.melt(ignore_index=False).to_csv(),
    "a row for each node": DATED.T.to_csv(),
    "a row for each node, labels last": DATED.T.assign(name=list("abc")).to_csv(index=False),
    "a row for each node, and units": DATED.T.to_csv().replace("\n", "\n" + ",m" * 40 + "\n", 1),
    "a row for each node, with thousands points": DATED.T.map(
        lambda x: f"{x:_.2f}".replace(".", ",").replace("_", ".")
    ).to_csv(sep=";"),
    "long with no clock": FRAME.melt().to_csv(index=False),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_recording(saving):
    recording = text(SAVINGS[saving])
    assert recording.names == ("a", "b", "c")
    assert_array_equal(recording.values, VALUES)
    assert (list(recording.trial_starts), list(recording.gaps)) == ([0], [])


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2)])
def test_compressed(tmp_path, suffix, module):
    path = tmp_path / f"table.csv.{suffix}"
    path.write_bytes(module.compress(PLAIN.encode()))
    assert_array_equal(read(path).values, VALUES)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="could not be read"):
        read(path)


def test_floats_come_back_to_the_last_bit():
    values = np.random.default_rng(1).normal(size=(200, 3)) * 1e-5
    assert_array_equal(text(pd.DataFrame(values).to_csv(index=False)).values, values)


def test_another_encoding_is_named_not_guessed(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(PLAIN.replace("a", "é"), encoding="cp1252")
    with pytest.raises(InputError, match="encoding="):
        read(path)
    assert read(path, encoding="cp1252").names == ("é", "b", "c")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (BODY, (0, 1, 2)),
        ("0,1,2\n" + BODY, ("0", "1", "2")),
        (pd.DataFrame(VALUES).to_csv(), ("0", "1", "2")),
        (DATED.set_axis([59, 77, 119], axis=1).to_csv(), ("59", "77", "119")),
        (DATED.to_csv(header=False), (1, 2, 3)),
        (FRAME.set_index(np.arange(40) / 4).to_csv(header=False), (1, 2, 3)),
        ("%CPU,b,c\n" + BODY, ("%CPU", "b", "c")),
    ],
    ids=["none", "default", "default and index", "gauges", "dates", "seconds", "percent"],
)
def test_headers_that_are_absent_or_look_like_data(content, names):
    recording = text(content)
    assert recording.names == names
    assert_array_equal(recording.values, VALUES)


def test_a_quoted_cell_may_hold_a_line_break():
    assert text('x,sky,y\n1,"light\nrain",2\n' + "3,sun,4\n5,fog,6\n" * 9).values.shape == (19, 3)


def test_a_first_row_of_states_is_data():
    assert text("0,1\n" + "1,0\n0,0\n1,1\n0,1\n" * 10).values.shape == (41, 2)


def test_a_first_row_with_empty_cells_is_data():
    assert text(",,1\n,2.5,3\n" + BODY).values.shape == (42, 3)


def test_a_first_row_that_could_be_either_is_asked_about():
    content = "59,77,119\n" + BODY
    with pytest.raises(InputError, match=r"header=.*header=False"):
        text(content)
    assert text(content, header=True).names == ("59", "77", "119")
    assert_array_equal(text(content, header=False).values[0], [59, 77, 119])


def test_a_mark_that_could_be_either_is_asked_about():
    content = "a;b\n1,234;2\n5,678;3\n"
    with pytest.raises(InputError, match="decimal="):
        text(content)
    assert list(text(content, decimal=",").values[:, 0]) == [1.234, 5.678]
    assert list(text(content, decimal=".").values[:, 0]) == [1234, 5678]


def test_a_decimal_comma_that_first_appears_late():
    assert text("a;b\n" + "1;2\n" * 300 + "1,5;2\n").values[-1, 0] == 1.5


@pytest.mark.parametrize("mark", ["", "NA", "#N/A", "NaN", "null", "None", "."])
@pytest.mark.parametrize("row", [0, 2])
def test_missing_values(mark, row):
    cells = ["1.5", "2.5", "3.5", "4.5"]
    cells[row] = mark
    values = text("a,b\n" + "".join(f"{cell},7\n" for cell in cells)).values
    assert values.shape == (4, 2)
    assert np.argwhere(np.isnan(values)).tolist() == [[row, 0]]


def test_own_marks_of_missing_values():
    values = text("a,b\n1,-999\n?,2\n3,4\n", missing=[-999, "?"]).values
    assert_array_equal(values, [[1, np.nan], [np.nan, 2], [3, 4]])


@pytest.mark.parametrize("separator", ",\t")
def test_without_a_clock_an_empty_row_is_a_lost_sample(separator):
    values = text("a,b\n1,2\n,\n3,4\n,\n".replace(",", separator)).values
    assert_array_equal(values, [[1, 2], [np.nan, np.nan], [3, 4]])


def test_constant_empty_and_identical_columns_stay():
    recording = text(FRAME.assign(flat=1, empty=np.nan, twin=FRAME.a).to_csv(index=False))
    assert recording.names == ("a", "b", "c", "flat", "empty", "twin")
    assert np.isnan(recording.values[:, 4]).all()


@pytest.mark.parametrize("cell", ["oops", "inf", "-Infinity", "#DIV/0!", "1.2.3"])
@pytest.mark.parametrize("row", [0, 1, 39])
def test_stray_text_and_infinity_are_located(cell, row):
    frame = FRAME.astype(object)
    frame.iloc[row, 1] = cell
    with pytest.raises(InputError, match=rf"'b'.*row {row + 1} \(line {row + 4}\)"):
        text("# remark\n\n" + frame.to_csv(index=False))


def test_stray_text_in_the_first_row_is_not_a_header():
    with pytest.raises(InputError, match="'oops' among numbers"):
        text("1.5,oops,2.5\n" + BODY)


def test_a_column_that_is_left_out_may_hold_anything():
    assert text("a,b,c\n1,2,3\n4,oops,6\n7,8,9\n", exclude="b").names == ("a", "c")


@pytest.mark.parametrize("cells", ["1,2", "1,2,3,4"])
@pytest.mark.parametrize("line", [2, 3, 42])
def test_ragged_rows_are_located(cells, line):
    lines = PLAIN.splitlines()
    lines.insert(line - 1, cells)
    with pytest.raises(InputError, match=f"line {line} has {cells.count(',') + 1} cells"):
        text("\n".join(lines))


def test_words_are_states_and_free_text_is_left_out():
    frame = FRAME.assign(
        sky=["sun", "rain", None, " sun"] * 10,
        wet=["TRUE", "false"] * 20,
        remark=[f"note {at}x" for at in range(40)],
    )
    with pytest.warns(DataWarning, match="'remark'"):
        recording = text(frame.to_csv(index=False))
    assert recording.categories == {3: ("rain", "sun")}
    assert_array_equal(recording.values[:4, 3:].T, [[1, 0, np.nan, 1], [1, 0, 1, 0]])


@pytest.mark.parametrize("header", ["x,y\n", ""])
def test_a_table_of_words_alone(header):
    recording = text(header + "up,down\ndown,down\nup,up\n" * 5)
    assert recording.names == (("x", "y") if header else (0, 1))
    assert recording.values.tolist() == [[1, 0], [0, 0], [1, 1]] * 5


def test_labels_that_look_alike_are_pointed_out():
    with pytest.warns(DataWarning, match="'rain', 'Rain'"):
        text("x,sky\n" + "1,rain\n2,sun\n" * 9 + "1,Rain\n")


@pytest.mark.parametrize("content", [FRAME.T.to_csv(), FRAME.T.to_csv(header=False)], ids=range(2))
def test_series_saved_as_rows(content):
    with pytest.raises(InputError, match="transpose="):
        text(content)
    recording = text(content, transpose=True)
    assert recording.names == ("a", "b", "c")
    assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,a,b\n1,2,3\n4,5,6\n", "More than one column is named 'a'"),
        ("x," * 50_001 + "\n" + "1," * 50_001, "limit is 50,000 nodes"),
        ("1" * 3_000_000, "limit of 2,000,000 characters"),
    ],
    ids=range(5),
)
def test_refusals(content, message):
    with pytest.raises(InputError, match=message):
        text(content)


@pytest.mark.parametrize(("name", "pack"), [("long.csv", bytes), ("long.csv.gz", gzip.compress)])
def test_lines_are_counted_before_they_are_parsed(name, pack, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    monkeypatch.setattr(pd, "read_csv", None)
    path = tmp_path / name
    path.write_bytes(pack(b"0,0\n" * 5000))
    with pytest.raises(InputError, match="limit is 1,000"):
        read(path)


def test_a_whole_column_may_have_the_other_decimal_mark(tmp_path):
    rows = [f"{row},5;0.{row}25;{row},75" for row in range(9, 0, -2)]
    (path := tmp_path / "pasted.csv").write_text("\n".join(["a;b;c", *rows]))
    assert read(path).values[0].tolist() == [9.5, 0.925, 9.75]
    path.write_text("\n".join(["a;b", *(f"{row},5;1.{row}00" for row in range(9)), "2,5;0.5"]))
    with pytest.raises(InputError, match=r"'0\.5' among numbers"):
        read(path)
