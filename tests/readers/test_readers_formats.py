"""Each file format gives the frame's graph, and a damaged or vast file is refused."""

import struct
import time

import numpy as np
import pytest
import scipy.io
from format_writers import RATE, WRITERS, as_anndata, as_raw, driven, exported, write_version_7_3
from helpers import edge_set
from numpy.testing import assert_allclose

import sparsedig as sd
from sparsedig.readers import limits
from sparsedig.readers.tables import frames, lines

pytestmark = pytest.mark.filterwarnings("error::sparsedig.DataWarning")
mne, edfio, h5py = map(pytest.importorskip, ["mne", "edfio", "h5py"])

FRAME = driven()
NEW = [name for name in WRITERS if name.startswith(("signals", "cells", "sparse"))]
NOISE = np.random.default_rng(0).bytes(5000)
BINARIES = {
    "signature": b"\x89HDF" + NOISE,
    "header of text": b"a,b\n" * 20 + b" " * 7000 + NOISE,
    "like a byte order mark": b"\xff\xfe" + NOISE,
    "small negative integers": np.full(999, -3, np.int16).tobytes(),
}


def written(folder, name):
    WRITERS[name](FRAME, folder / name)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_one_table_gives_the_same_graph_in_each_format(name, tmp_path):
    recording = sd.read(written(tmp_path, name))
    assert recording.names == ((0, 1, 2) if name.endswith(("npy", "npz", "mat")) else tuple("abc"))
    assert_allclose(recording.values * (1e6 if "signals" in name else 1), FRAME, atol=1e-3)
    assert edge_set(sd.fit(recording)) == {recording.names[:2]}


@pytest.mark.parametrize("name", NEW)
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_file_that_breaks_off_is_refused(name, kept, tmp_path):
    path = written(tmp_path, name)
    path.write_bytes(
        path.read_bytes()[: int(kept * path.stat().st_size) // (1 + 2 * ("vhdr" in name))]
    )
    with pytest.raises(sd.InputError, match="damaged") as refusal:
        sd.read(path)
    assert "encoding=" not in str(refusal.value)


@pytest.mark.parametrize("name", NEW)
def test_a_file_past_the_limit_is_refused_before_it_is_loaded(name, tmp_path, monkeypatch):
    path = written(tmp_path, name)
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    for loader in "mne.io.BaseRaw.get_data", "anndata.io.read_elem", "pymatreader.read_mat":
        monkeypatch.setattr(loader, None)
    with pytest.raises(sd.InputError, match="the limit is 1,000"):
        sd.read(path)


@pytest.mark.parametrize("name", ["signals.edf", "signals.bdf"])
def test_a_large_edf_file_is_refused_before_its_annotations_are_read(name, tmp_path, monkeypatch):
    path = written(tmp_path, name)
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    assert sd.read(path, columns="a").names == ("a",)
    monkeypatch.setattr("mne.io.read_raw", None)
    with pytest.raises(sd.InputError, match="the limit is 1,000"):
        sd.read(path)


def test_a_small_file_that_states_a_vast_size_is_refused_at_once(tmp_path):
    with h5py.File(cells := written(tmp_path, "cells.h5ad"), "a") as file:
        del file["X"]
        file.create_dataset("X", (10**8, 10**4), "f4", chunks=True)
    header = bytearray((signals := written(tmp_path, "signals.edf")).read_bytes())
    header[236:244] = b"99999999"
    signals.write_bytes(header)
    matrix = bytearray((nested := written(tmp_path, "signals.set")).read_bytes())
    nested.write_bytes(
        matrix.replace(struct.pack("<4I", 5, 8, 3, 600), struct.pack("<4I", 5, 8, 10**6, 10**9))
    )
    for path in cells, signals, nested:
        started = time.process_time()
        with pytest.raises(sd.InputError, match=r"limit|breaks off"):
            sd.read(path)
        assert time.process_time() - started < 2


@pytest.mark.parametrize("name", ["scan.nii", "table.csv"])
@pytest.mark.parametrize("content", BINARIES)
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_a_binary_file_gets_no_advice_on_encodings(name, content, encoding, tmp_path):
    (tmp_path / name).write_bytes(BINARIES[content])
    with pytest.raises(sd.InputError, match="binary") as refusal:
        sd.read(tmp_path / name, encoding=encoding)
    assert "encoding" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1251"])
def test_text_in_another_encoding_is_not_called_binary(encoding, tmp_path):
    FRAME.add_prefix("ж").to_csv(path := tmp_path / "table.csv", index=False, encoding=encoding)
    with pytest.raises(sd.InputError, match="encoding="):
        sd.read(path)
    assert sd.read(path, encoding=encoding).names == ("жa", "жb", "жc")


def test_a_fif_file_whose_tags_form_a_loop_is_refused(tmp_path):
    data = bytearray((path := written(tmp_path, "signals_raw.fif")).read_bytes())
    data[68:72] = struct.pack(">i", 36)  # the third tag leads back to the second
    path.write_bytes(data)
    with pytest.raises(sd.InputError, match="damaged"):
        sd.read(path)


def test_a_bug_of_ours_is_not_reported_as_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "upright", None)
    for name in "wide.csv", "table.parquet", "book.xlsx":
        with pytest.raises(TypeError):
            sd.read(written(tmp_path, name))
    monkeypatch.setattr(lines, "_line", None)
    with pytest.raises(TypeError):
        sd.read(tmp_path / "wide.csv")


@pytest.mark.parametrize(
    ("name", "mark", "onset"),
    [("a.set", "boundary", 1.995), ("a.edf", "EDGE boundary", 2), ("a_raw.fif", "boundary", 2)],
)
def test_marks_in_files(name, mark, onset, tmp_path):
    raw = as_raw(FRAME).set_annotations(mne.Annotations([onset, 4], [0, 0.5], [mark, "BAD_blink"]))
    (raw.save if name.endswith("fif") else raw.export)(tmp_path / name, verbose="error")
    recording = sd.read(tmp_path / name)
    assert recording.trial_starts.tolist() == [0, 200]
    assert np.flatnonzero(np.isnan(recording.values[:, 0])).tolist() == [*range(400, 450)]


def test_a_new_segment_is_a_trial_and_the_samples_lead_to_their_header(tmp_path):
    exported(FRAME, tmp_path / "a.vhdr")
    with (tmp_path / "a.vmrk").open("a") as marks:
        marks.write("Mk1=New Segment,,1,1,0\nMk2=New Segment,,201,1,0\n")
    assert sd.read(tmp_path / "a.eeg").trial_starts.tolist() == [0, 200]


@pytest.mark.parametrize("name", ["a-epo.fif", "a.fif", "a.set"])
def test_files_of_epochs(name, tmp_path):
    epochs = mne.make_fixed_length_epochs(as_raw(FRAME), 2, preload=True, verbose="error")
    (epochs.save if name.endswith("fif") else epochs.export)(tmp_path / name, verbose="error")
    recording = sd.read(tmp_path / name)
    assert recording.trial_starts.tolist() == [0, 200, 400]
    assert_allclose(recording.values * 1e6, FRAME, atol=1e-5)


def test_the_averages_in_a_fif_file_are_trials(tmp_path):
    averages = [mne.EvokedArray(half.T, as_raw(FRAME).info) for half in np.split(FRAME.values, 2)]
    mne.write_evokeds(path := tmp_path / "a-ave.fif", averages)
    recording = sd.read(path)
    assert recording.trial_starts.tolist() == [0, 300]
    assert_allclose(recording.values, FRAME, atol=1e-5)


def test_a_file_of_samples_that_breaks_off_beside_its_header_is_refused(tmp_path):
    header, samples = written(tmp_path, "signals.vhdr"), tmp_path / "signals.eeg"
    samples.write_bytes(samples.read_bytes()[:5003])
    with pytest.raises(sd.InputError, match="breaks off"):
        sd.read(header)


def test_a_slow_channel_is_never_filled_in_from_later_samples(tmp_path):
    slow = np.repeat([0.0, 1.0], 30)
    signals = [edfio.EdfSignal(FRAME[name].to_numpy(), RATE, label=name) for name in "ab"]
    edfio.Edf([edfio.EdfSignal(slow, 10, label="slow"), *signals]).write(path := tmp_path / "a.edf")
    with pytest.raises(sd.InputError, match=r"different clocks.*resample=.*columns="):
        sd.read(path)
    assert_allclose(sd.read(path, columns="a,b").values, FRAME[["a", "b"]], atol=1e-3)
    assert_allclose(sd.read(path, columns="slow").values[:, 0], slow, atol=1e-3)
    with pytest.warns(sd.DataWarning, match="held.*'slow'"):
        recording = sd.read(path, resample="10ms")
    assert_allclose(recording.values[:, 0], slow.repeat(10), atol=1e-3)


def test_a_pause_between_the_records_of_an_edf_file_begins_a_trial(tmp_path):
    signals = [edfio.EdfSignal(FRAME[name].to_numpy(), RATE, label=name) for name in "ab"]
    whole = edfio.Edf(signals, annotations=[]).to_bytes().replace(b"EDF+C", b"EDF+D")
    (path := tmp_path / "a.edf").write_bytes(whole)
    assert sd.read(path).trial_starts.tolist() == [0]
    path.write_bytes(
        whole.replace(b"+5\x14\x14", b"+9\x14\x14").replace(b"+4\x14\x14", b"+8\x14\x14")
    )
    assert sd.read(path).trial_starts.tolist() == [0, 400]


def test_a_layer_of_an_h5ad_file(tmp_path):
    cells = as_anndata(FRAME)
    cells.layers["doubled"] = 2 * cells.X
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    assert_allclose(sd.read(path, variable="doubled", columns="c").values, 2 * FRAME[["c"]])
    with pytest.raises(sd.InputError, match="'X', 'doubled'"):
        sd.read(path, variable="counts")


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_a_cell_array_of_spike_times_is_units(version, tmp_path):
    trains = [[0.25, 1.5, 2.75], [0.5, 2.0], [1.25], [0.75, 1.0]]

    def fill(file):
        cells = [file.create_dataset(f"#refs#/{at}", data=[each]) for at, each in enumerate(trains)]
        file.create_dataset("spikes", data=[[cell.ref] for cell in cells], dtype=h5py.ref_dtype)
        file["spikes"].attrs["MATLAB_class"] = np.bytes_("cell")

    cells, path = np.array([np.array(train) for train in trains], object), tmp_path / "a.mat"
    if version == "7":
        scipy.io.savemat(path, {"spikes": cells, "fs": 3e4})
    else:
        write_version_7_3(path, fill)
    recording = sd.read(path)
    assert [recording.train(unit).tolist() for unit in recording.names] == trains
    assert sd.read(path, spikes=False).trial_starts.tolist() == [0, 3, 5, 6]
    scipy.io.savemat(path, {"spikes": np.array([cell[::-1] for cell in cells], object)})
    with pytest.raises(sd.InputError, match="spikes=True"):
        sd.read(path)
    assert sd.read(path, spikes=True).train(0).tolist() == trains[0]
    scipy.io.savemat(path, {"spikes": cells.reshape(2, 2)})
    with pytest.raises(sd.InputError, match="grid"):
        sd.read(path)
