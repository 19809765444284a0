"""Arrays, other libraries' objects, binary files, lists of trials and the command line."""

import io
import subprocess
import sys
import zipfile

import click
import numpy as np
import pandas as pd
import pytest
import scipy.io
from click.testing import CliRunner
from format_writers import write_version_7_3
from numpy.testing import assert_array_equal

from sparsedig.cli.reading import read_from, reading_options
from sparsedig.errors import DataWarning, InputError
from sparsedig.readers import read

pytestmark = pytest.mark.filterwarnings("error::sparsedig.errors.DataWarning")

TRIALS = np.random.default_rng(0).normal(size=(2, 30, 3)).round(6)
VALUES = TRIALS.reshape(60, 3)
NAMES = ("a", "b", "c")
FRAME = pd.DataFrame(VALUES, columns=NAMES)
DATED = FRAME.set_index(pd.date_range("2020-01-01", periods=60, name="date"))


def check(recording, names=(0, 1, 2), starts=(0,)):
    assert_array_equal(recording.values, VALUES)
    assert recording.names == names
    assert tuple(recording.trial_starts) == starts


def cells(items):
    array = np.empty((1, len(items)), object)
    for at, item in enumerate(items):
        array[0, at] = item
    return array


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64, bool])
def test_an_array_is_neither_copied_nor_widened(dtype):
    array = (TRIALS > 0).astype(dtype)
    values = read(array).values
    assert np.shares_memory(values, array)
    assert values.dtype == (np.uint8 if dtype is bool else dtype)


def test_arrays_and_lists():
    check(read(VALUES))
    check(read(VALUES.tolist()))
    check(read(VALUES.astype(">f8")))
    check(read(VALUES.astype(object)))
    check(read(VALUES.T, transpose=True))
    check(read(TRIALS), starts=(0, 30))
    check(read(TRIALS.tolist()), starts=(0, 30))
    check(read(TRIALS.transpose(2, 1, 0), axes="nodes,time,trials"), starts=(0, 30))
    check(read([VALUES[:7], VALUES[:0], VALUES[7:]]), starts=(0, 7))
    check(read(VALUES, trial_length=20), starts=(0, 20, 40))
    check(read(np.column_stack([np.arange(60) % 30, VALUES]), time=0), (1, 2, 3), (0, 30))
    check(read(np.rec.fromarrays(VALUES.T, names=NAMES)), NAMES)


def test_a_mask_is_missing():
    masked = np.ma.masked_equal([[1, 2], [-1, 4], [5, 6]], -1)
    expected = [[1, 2], [np.nan, 4], [5, 6]]
    assert_array_equal(read(masked).values, expected)
    assert_array_equal(read([masked, masked]).values, expected * 2)
    assert np.isnan(read(np.ma.masked_invalid([[1.0], [np.inf]])).values[1, 0])


def test_infinity_is_located():
    trials = TRIALS.copy()
    trials[1, 4, 2] = -np.inf
    with pytest.raises(InputError, match=r"Column 2 holds infinity .* row 4 of trial 1"):
        read(trials)
    with pytest.raises(InputError, match=r"Column 'c' holds infinity .* row 4\."):
        read(pd.DataFrame(trials[1], columns=NAMES))


def test_an_array_wider_than_long_is_questioned():
    with pytest.warns(DataWarning, match="transpose="):
        read(VALUES[:10].T)
    with pytest.raises(InputError, match="transpose="):
        read(VALUES.T)
    assert read(VALUES.T, transpose=False).values.shape == (3, 60)


def test_a_frame_keeps_its_labels_and_its_states():
    frame = pd.DataFrame(
        {
            7: pd.array([1, None, -5, 10**12], "Int64"),
            "on": [True, False, True, True],
            "kind": pd.Categorical(["z", "a", None, "m"]),
            "flag": pd.array([True, None, False, True], "boolean"),
        }
    )
    recording = read(frame)
    assert recording.names == (7, "on", "kind", "flag")
    assert recording.categories == {2: ("a", "m", "z")}
    expected = [[1, np.nan, -5, 1e12], [1, 0, 1, 1], [2, 0, np.nan, 1], [1, np.nan, 0, 1]]
    assert_array_equal(recording.values.T, expected)


def test_trials_are_matched_by_name_and_label():
    first = pd.DataFrame({"x": [1, 2, 3], "sky": ["sun", "rain", "sun"]})
    second = pd.DataFrame({"sky": ["fog", "sun", "sun", "fog"], "x": [4, 5, 6, 7]})
    recording = read([first, second])
    assert recording.categories == {1: ("fog", "rain", "sun")}
    assert_array_equal(recording.values.T, [[1, 2, 3, 4, 5, 6, 7], [2, 1, 2, 0, 2, 2, 0]])
    assert recording.trial_starts.tolist() == [0, 3]
    with pytest.raises(InputError, match=r"only one of them has 'y'.*columns="):
        read([first, second.assign(y=1)])


def test_polars():
    polars = pytest.importorskip("polars")
    check(read(polars.from_pandas(DATED.reset_index()).reverse()), NAMES)


def test_xarray():
    xarray = pytest.importorskip("xarray")
    coordinates = {"channel": list(NAMES), "time": np.arange(30) / 10}
    array = xarray.DataArray(TRIALS, coordinates, ("trial", "time", "channel"))
    check(read(array.T[:, ::-1]), NAMES, (0, 30))
    check(read(array.to_dataset("channel")), NAMES, (0, 30))
    assert read(array.drop_isel(time=5)).gaps.tolist() == [5, 34]
    unnamed = xarray.DataArray(VALUES.T)
    with pytest.raises(InputError, match="time="):
        read(unnamed)
    check(read(unnamed, time="dim_1"))


def test_mne():
    mne = pytest.importorskip("mne")
    epochs = mne.EpochsArray(
        TRIALS.swapaxes(1, 2), mne.create_info(list(NAMES), 100.0, "eeg"), verbose="error"
    )
    check(read(epochs), NAMES, (0, 30))
    epochs.info["bads"] = ["b"]
    assert read(epochs).names == ("a", "c")


def test_numpy_files(tmp_path):
    np.save(tmp_path / "one.npy", TRIALS)
    check(read(tmp_path / "one.npy"), starts=(0, 30))
    np.savez_compressed(tmp_path / "plain.npz", data=VALUES, truth=np.eye(3), rate=100)
    check(read(tmp_path / "plain.npz"))
    np.savez(tmp_path / "two.npz", raw=-VALUES, clean=VALUES)
    with pytest.raises(InputError, match=r"variable=.*'raw' \(60, 3\)"):
        read(tmp_path / "two.npz")
    check(read(tmp_path / "two.npz", variable="clean"))


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "ragged.npy", cells([VALUES, VALUES[:5]]))
    with pytest.raises(InputError, match="never loaded"):
        read(tmp_path / "ragged.npy")
    FRAME.to_pickle(tmp_path / "frame.pkl")
    with pytest.raises(InputError, match="not read"):
        read(tmp_path / "frame.pkl")


def test_matlab(tmp_path):
    path = tmp_path / "data.mat"
    ragged = cells([VALUES[:20].T, VALUES[20:].T])
    variables = {
        "tall": VALUES,
        "wide": VALUES.T,
        "pages": TRIALS.transpose(2, 1, 0),
        "nested": {"ragged": ragged},
        "fieldtrip": {"trial": ragged, "label": cells(NAMES)},
    }
    scipy.io.savemat(path, variables)
    check(read(path, variable="tall"))
    check(read(path, variable="wide", transpose=True))
    check(read(path, variable="pages", transpose=True), starts=(0, 30))
    check(read(path, variable="nested.ragged"), starts=(0, 20))
    check(read(path, variable="fieldtrip"), NAMES, (0, 20))
    for variable, flag in [(None, "variable="), ("wide", "transpose="), ("pages", "axes=")]:
        with pytest.raises(InputError, match=flag):
            read(path, variable=variable)


def test_fieldtrip_in_version_7_3(tmp_path):
    def fill(file):
        for at, trial in enumerate(TRIALS):
            file[f"#refs#/{at}"] = trial
        for name in NAMES:
            file[f"#refs#/{name}"] = np.array([[ord(name)]], np.uint16)
            file[f"#refs#/{name}"].attrs["MATLAB_class"] = np.bytes_("char")
        for field, keys in (("trial", "01"), ("label", NAMES)):
            references = [[file[f"#refs#/{key}"].ref] for key in keys]
            file.create_dataset(
                f"data/{field}", data=references, dtype=pytest.importorskip("h5py").ref_dtype
            )

    write_version_7_3(tmp_path / "data.mat", fill)
    check(read(tmp_path / "data.mat"), NAMES, (0, 30))


def test_workbooks(tmp_path):
    pytest.importorskip("python_calamine")
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Our data"]}).to_excel(book, sheet_name="notes")
        DATED.to_excel(book, sheet_name="data", startrow=3, startcol=1)
        book.sheets["data"]["A1"] = "A title"
    check(read(path), NAMES)
    with pd.ExcelWriter(path, mode="a") as book:
        FRAME.astype(object).replace(VALUES[5, 1], "oops").to_excel(book, sheet_name="draft")
    with pytest.raises(InputError, match=r"'data', 'draft' with sheet="):
        read(path)
    with pytest.raises(InputError, match="'oops' among numbers, in row 7 of the sheet"):
        read(path, sheet="draft")
    check(read(path, sheet=1), NAMES)
    with pd.ExcelWriter(path, mode="a") as book:
        book.sheets["data"]["XFD1048576"] = 1
    with pytest.raises(InputError, match="limit"):
        read(path, sheet="data")


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    DATED[::-1].to_parquet(tmp_path / "table.parquet")
    check(read(tmp_path / "table.parquet"), NAMES)


@pytest.mark.parametrize("suffix", ["npy", "npz", "mat"])
def test_a_header_that_promises_too_much(tmp_path, suffix):
    path, shape, header = tmp_path / f"vast.{suffix}", (10**9, 1000), io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    if suffix == "npy":
        path.write_bytes(header.getvalue())
    elif suffix == "npz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("x.npy", header.getvalue())
    else:
        write_version_7_3(path, lambda file: file.create_dataset("x", shape, "f8", chunks=True))
    with pytest.raises(InputError, match="1,000,000,000,000 cells"):
        read(path)


@pytest.mark.parametrize("suffix", ["npy", "npz", "mat", "xlsx", "parquet", "csv.gz", "csv"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    path = tmp_path / f"damaged.{suffix}"
    path.write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("absent.csv", {}, "no file absent.csv"),
        (".", {}, "folder"),
        (None, {}, "Cannot read NoneType"),
        ([], {}, "empty"),
        (np.zeros((0, 3)), {}, "empty"),
        (np.zeros((2, 2, 2, 2)), {}, "shape"),
        (VALUES * 1j, {}, "real"),
        ([[1, 2], [3]], {}, "one length"),
        ([VALUES, VALUES[:, :2]], {}, "Trial 1 has 2 columns"),
        (np.broadcast_to(0, (10**9, 2)), {}, "limit is 100,000,000"),
        (VALUES, {"sheet": "a"}, r"sheet= does not apply"),
        (VALUES, {"trial_length": 7}, "divide the 60 rows"),
        (FRAME, {"separator": ";"}, "does not apply to a frame"),
        (FRAME, {"ignore_gaps": True}, "no time column"),
        (FRAME, {"time": "when"}, "no column 'when'"),
        (FRAME, {"repeats": "mean"}, "takes one of"),
        (read(VALUES), {"time": 0}, "does not apply to a Recording"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_a_recording_is_returned_as_it_is():
    recording = read(VALUES)
    assert read(recording) is recording


def run(*arguments, input=None):
    seen = []

    @click.command()
    @reading_options
    @click.option("--other")
    def command(**options):
        seen.extend([read_from(options), options])

    CliRunner().invoke(command, list(map(str, arguments)), input, catch_exceptions=False)
    return seen


def test_flags(tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.tsv"]
    FRAME[:20].to_csv(paths[0])
    FRAME[20:].iloc[:, ::-1].to_csv(paths[1], sep="\t")
    recording, remaining = run(*paths, "--other", "kept")
    check(recording, NAMES, (0, 20))
    assert remaining == {"other": "kept"}
    flags = ["--no-header", "--no-time", "--columns", "0,2", "--transform", "difference"]
    recording, _ = run("-", *flags, input="0,1,2\n1,1,5\n2,0,9\n")
    assert recording.values.tolist() == [[1, 3], [1, 4]]
    flags = ["--start", "2020-01-02", "--resample", "2D:last", "--transform", "a=difference"]
    recording, _ = run("-", *flags, input=DATED.to_csv())
    assert_array_equal(recording.values[0], VALUES[3] - [VALUES[1, 0], 0, 0])


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("cli.reading", "numpy pandas"),
        ("readers", "scipy h5py polars xarray mne anndata pymatreader"),
    ],
)
def test_imports_stay_light(module, absent):
    code = f"import sys, sparsedig.{module}; print(*set({absent.split()}) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_a_category_of_numbers_is_categorical():
    recording = read(pd.DataFrame({"x": [0.1, 0.7, 0.2], "dose": pd.Categorical([5, 0.5, 5])}))
    assert recording.categories == {1: ("0.5", "5.0")}
    assert recording.values[:, 1].tolist() == [1, 0, 1]
