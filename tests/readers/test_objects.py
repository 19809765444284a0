"""Other libraries' objects keep their names, their clock and their trials."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from format_writers import RATE, as_anndata, as_raw, driven, timed
from helpers import edge_set
from numpy.testing import assert_allclose, assert_array_equal

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("error::sparsedig.DataWarning")
xarray, polars, nap, neo, quantities, mne, arrow = map(
    pytest.importorskip, ["xarray", "polars", "pynapple", "neo", "quantities", "mne", "pyarrow"]
)

FRAME = driven()
VALUES, NAMES, SECONDS = FRAME.to_numpy(), ("a", "b", "c"), np.arange(600) / RATE


def signal(values=VALUES, rate=RATE, names=NAMES, **settings):
    settings |= {"array_annotations": {"channel_names": np.array(names)}} if names else {}
    return neo.AnalogSignal(values, "mV", sampling_rate=rate * quantities.Hz, **settings)


def segment(*signals):
    result = neo.Segment()
    result.analogsignals.extend(signals)
    return result


OBJECTS = {
    "pandas": lambda: timed(FRAME)[::-1],
    "polars": lambda: polars.from_pandas(timed(FRAME).reset_index()).reverse().lazy(),
    "pyarrow": lambda: arrow.Table.from_pandas(timed(FRAME)[::-1]),
    "xarray": lambda: xarray.DataArray(timed(FRAME)[::-1]).T,
    "xarray dataset": lambda: timed(FRAME).to_xarray(),
    "pynapple": lambda: nap.TsdFrame(SECONDS, VALUES, columns=list(NAMES)),
    "neo": signal,
    "neo, irregular": lambda: neo.IrregularlySampledSignal(
        SECONDS * 1000, VALUES, "mV", "ms", array_annotations={"channel_names": np.array(NAMES)}
    ),
    "neo segment": lambda: segment(*(signal(FRAME[[n]], names=None, name=n) for n in NAMES)),
    "mne": lambda: as_raw(FRAME),
    "mne evoked": lambda: mne.EvokedArray(VALUES.T, as_raw(FRAME).info),
    "anndata": lambda: as_anndata(FRAME, time=SECONDS),
    "sparse anndata": lambda: as_anndata(FRAME, scipy.sparse.csr_matrix, time=SECONDS),
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_one_table_gives_the_same_graph_as_each_kind_of_object(kind):
    recording = sd.read(OBJECTS[kind]())
    assert recording.names == NAMES
    assert_allclose(recording.values / recording.values[0, 0], VALUES / VALUES[0, 0])
    assert_allclose(recording.clock.stamps, SECONDS)
    assert edge_set(sd.fit(recording)) == {("a", "b")}
    part = sd.read(OBJECTS[kind](), start=1, stop=2, columns="c,a")
    assert (part.names, len(part.values)) == (("c", "a"), 101)


DAYS = pd.date_range("2020-01-01", periods=600)


@pytest.mark.parametrize(
    "stamps",
    [
        DAYS.tz_localize("Europe/Berlin"),
        pd.period_range("1970-01", periods=600, freq="M"),
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%d.%m.%Y"),
        DAYS - DAYS[0],
    ],
    ids=["zone", "periods", "text", "dotted", "durations"],
)
def test_an_xarray_reads_as_the_equal_frame(stamps):
    frame = FRAME.set_axis(stamps.rename("time")).drop(stamps[300:304])[::-1]
    ours, theirs = sd.read(xarray.DataArray(frame)), sd.read(frame)
    assert_array_equal(ours.values, np.delete(VALUES, range(300, 304), axis=0))
    assert ours.gaps.tolist() == theirs.gaps.tolist() == [300]
    assert ours.clock.stamps.equals(theirs.clock.stamps)


@pytest.mark.parametrize("dimension", ["sample", "obs"])
def test_the_clock_of_an_xarray_may_be_a_coordinate_of_another_name(dimension):
    array = xarray.DataArray(VALUES, {"valid": (dimension, DAYS)}, (dimension, "node"))[::-1]
    for time in None, "valid", dimension:
        assert_array_equal(sd.read(array, time=time).values, VALUES)


def test_a_dataset_of_one_series_and_a_scalar():
    recording = sd.read(timed(FRAME[["a"]]).to_xarray().assign(projection=0))
    assert recording.names == ("a",)
    assert_array_equal(recording.values, VALUES[:, :1])


def test_a_range_of_a_clock_in_seconds_may_be_given_as_durations():
    recording = sd.read(signal(), start="500ms", stop=pd.Timedelta("1s"))
    assert_array_equal(recording.values, VALUES[50:101])


def test_an_xarray_whose_time_is_no_time_can_be_taken_as_it_stands():
    array = xarray.DataArray(VALUES[:3], {"time": ["dawn", "noon", "dusk"]}, ("time", "node"))
    with pytest.raises(sd.InputError, match="time=False"):
        sd.read(array)
    assert_array_equal(sd.read(array, time=False).values, VALUES[:3])


def test_the_epochs_of_pynapple_are_trials():
    support = nap.IntervalSet([0, 2.5], [1.995, 6])
    recording = sd.read(nap.TsdFrame(SECONDS, VALUES, time_support=support, columns=list(NAMES)))
    assert (recording.trial_starts.tolist(), recording.gaps.tolist()) == ([0, 200], [])
    assert recording.row_label(200) == "time 2.5 of trial 1"


def test_the_segments_of_neo_are_trials_and_may_hold_spikes_too():
    block = neo.Block()
    block.segments.extend([segment(signal(VALUES[:200])), segment(signal(VALUES[200:]))])
    for trials in block, [signal(VALUES[:200]), signal(VALUES[200:])]:
        assert sd.read(trials).trial_starts.tolist() == [0, 200]
    for each in block.segments:
        each.spiketrains.append(neo.SpikeTrain([0.5], 2, "s", name="unit"))
    assert sd.read(block).names == ("unit",)
    assert sd.read(block, spikes=False).names == NAMES


def test_signals_of_two_rates_need_one_clock():
    both = segment(signal(VALUES[:, :2], names=NAMES[:2]), signal(VALUES[::2, 2], 50, ["c"]))
    with pytest.raises(sd.InputError, match=r"different clocks.*resample=.*columns="):
        sd.read(both)
    assert_array_equal(
        sd.read(both, resample="0.02:last").values,
        [*VALUES[::2], [*VALUES[-1, :2], np.nan]],
    )
    assert_array_equal(sd.read(both, columns="a,b").values, VALUES[:, :2])


def test_annotated_artefacts_are_missing_and_make_no_edges():
    frame = driven(4000, "wxyz").assign(x=np.random.default_rng(1).standard_normal(4000))
    for start in range(200, 4000, 400):
        frame[start : start + 100] += 30 * np.sin(np.arange(100) / 5)[:, None]
    raw = as_raw(frame)
    raw.set_annotations(mne.Annotations(np.arange(2, 40, 4), 1, "BAD_movement"))
    recording = sd.read(raw.crop(1))
    assert np.flatnonzero(np.isnan(recording.values[:400, 0])).tolist() == [*range(100, 200)]
    assert not np.isnan(raw.get_data()).any()
    with pytest.warns(sd.DataWarning, match="issing"):
        assert sd.fit(recording).k == 0


def test_joined_runs_are_trials_and_triggers_are_no_nodes():
    frame = FRAME.assign(pulse=0.0, Trigger=1.0)
    kinds = ["eeg", "eeg", "eeg", "stim", "misc"]
    runs = [as_raw(frame[:250], kinds).crop(0.5), as_raw(frame[250:], kinds)]
    raw = mne.concatenate_raws(runs)
    assert (sd.read(raw).names, sd.read(raw).trial_starts.tolist()) == (NAMES, [0, 200])
    assert sd.read(raw, columns="a,pulse").names == ("a", "pulse")


def test_categories_and_dates_read_as_they_do_from_parquet(tmp_path):
    table = polars.DataFrame(
        {
            "date": polars.Series(list(DAYS[:6].date)).reverse(),
            "dose": polars.Series(["1", "2", "10", None, "2", "1"], dtype=polars.Categorical),
            "x": VALUES[:6, 0],
        }
    )
    table.write_parquet(tmp_path / "table.parquet")
    backed = table.to_pandas(use_pyarrow_extension_array=True)
    for data in tmp_path / "table.parquet", table, backed, backed.set_index("date"):
        recording = sd.read(data)
        assert recording.categories == {0: ("1", "10", "2")}
        assert_array_equal(recording.values[:, 0], [0, 2, np.nan, 1, 2, 0])
        assert list(recording.clock.stamps) == list(DAYS[:6])


def test_cells_off_the_trajectory_are_left_out_and_ties_stay():
    times = np.sort(np.random.default_rng(0).random(600)).round(2)
    times[[5, 9]] = np.inf, np.nan
    recording = sd.read(as_anndata(FRAME, dpt_pseudotime=times, n_genes=np.arange(600)))
    assert (recording.values.shape, len(recording.gaps)) == ((598, 3), 0)
    assert recording.clock.stamps.is_monotonic_increasing


def test_cells_need_an_order():
    cells = as_anndata(FRAME, rank=np.arange(600), lineage=np.arange(600) // 400)
    cells.layers["doubled"] = 2 * cells.X
    with pytest.raises(sd.InputError, match=r"time=.*'rank'.*time=False"):
        sd.read(cells)
    assert_array_equal(sd.read(cells, time="rank", variable="doubled").values, 2 * VALUES)
    assert_array_equal(sd.read(cells, time=False).values, cells.X)
    assert len(sd.read(cells, time="rank", trial="lineage").trial_starts) == 2
