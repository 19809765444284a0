"""Spike times from memory and from files, and their bins."""

import numpy as np
import pandas as pd
import pytest
from format_writers import write_nwb
from helpers import edge_set, outside

import sparsedig as sd
from sparsedig.recording.spikes import SpikeRecording

TRAINS = {3: [0.25, 1.5, 2.75], 7: [0.5, 2.0]}
TIMES, UNITS = np.array([2.0, 0.25, 1.5, 0.5, 2.75]), np.array([7, 3, 3, 7, 3])


def trains_of(recording):
    return {name: recording.train(name).tolist() for name in recording.names}


def read_text(tmp_path, text, **options):
    (path := tmp_path / "spikes.txt").write_text(text)
    return sd.read(path, **options)


def test_containers():
    assert trains_of(sd.from_spikes({3: [2.75, 0.25, 1.5], 7: (0.5, 2.0)})) == TRAINS
    assert trains_of(sd.from_spikes(TIMES, UNITS)) == TRAINS
    assert trains_of(sd.from_spikes(TIMES * 4, UNITS * 1.0, sample_rate=4)) == TRAINS
    assert trains_of(sd.read(pd.DataFrame({"Neuron": UNITS, "t": TIMES}))) == TRAINS
    assert trains_of(sd.read(np.c_[TIMES, UNITS], spikes=True)) == TRAINS
    assert trains_of(sd.read(TRAINS, spikes=True)) == TRAINS
    assert trains_of(sd.read(sd.from_spikes(TRAINS), exclude=3)) == {7: TRAINS[7]}


def test_padding_and_silent_units_are_kept_count_of():
    recording = sd.from_spikes(np.array([[0.1, 0.2], [0.3, np.nan], [np.nan, np.nan]]))
    assert trains_of(recording) == {0: [0.1, 0.2], 1: [0.3], 2: []}
    assert "padding: 3" in recording.notes[-1]
    masked = np.ma.masked_equal([[0.1, 0.2], [0.3, -1]], -1)
    assert trains_of(sd.from_spikes(masked)) == {0: [0.1, 0.2], 1: [0.3]}


@pytest.mark.parametrize("start", [0, 12.3, 1.7e9])
@pytest.mark.parametrize(("rate", "each"), [(1000, 1), (30_000, 30), (25_000, 250)])
def test_bin_edges_are_exact_on_a_sampling_grid(start, rate, each):
    times = start + np.arange(600 * each) / rate
    counts = sd.from_spikes([times], start=start, bin_width=each / rate).values
    assert counts.ravel().tolist() == [each] * 600


def test_single_precision_times_keep_their_bins():
    times = (np.arange(2000) / 1000).astype(np.float32)
    assert sd.from_spikes([times], bin_width=0.001).values.ravel().tolist() == [1] * 2000


def test_the_end_rule():
    def counts(**options):
        return sd.from_spikes([[0.0, 0.1, 0.3]], bin_width=0.1, **options).values.ravel().tolist()

    assert counts() == [1, 1, 0, 1]
    assert counts(stop=0.3) == [1, 1, 1]
    assert counts(start=0.1, stop=0.5) == [1, 0, 1, 0]
    with pytest.warns(sd.DataWarning, match="last bin shorter than 0.1 s: 1"):
        assert counts(start=-0.05, stop=0.32) == [1, 1, 0]


def test_trials_stay_apart(tmp_path):
    text = "trial,unit,time\n1,a,0.15\n2,a,0.05\n1,b,0.25\n2,b,0.15\n"
    counts = read_text(tmp_path, text, bin_width=0.1)
    assert counts.trial_starts.tolist() == [0, 3]
    assert counts.values.T.tolist() == [[0, 1, 0, 1, 0], [0, 0, 1, 0, 1]]
    with pytest.warns(sd.DataWarning, match="Absent from some trials.*'b'"):
        joined = sd.from_spikes([{"a": [0.5]}, {"b": [0.2], "a": [0.1]}])
    assert (joined.trials.tolist(), joined.units.tolist()) == ([0, 1, 1], [0, 0, 1])


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("unit,time", "{unit},{time}", {}),
        ("Spike time (ms)\tCluster ID", "{ms}\t{unit}", {}),
        ("Spikes of rat 4\nneuron;time_s", "{unit};{comma}", {}),
        (",cluster,spike_time,depth", "{ms},{unit},{time},40", {}),
        ("id,sample", "{unit},{ms}", {"sample_rate": 1000}),
        ("who,when,how", "{unit},{time},x", {"spikes": True, "time": "when", "long_names": "who"}),
        ("", "{time} {unit}", {"spikes": True}),
    ],
)
def test_tables(tmp_path, header, row, options):
    rows = [
        row.format(unit=unit, time=time, ms=int(time * 1000), comma=str(time).replace(".", ","))
        for time, unit in zip(TIMES, UNITS, strict=True)
    ]
    assert trains_of(read_text(tmp_path, "\n".join([header, *rows]), **options)) == TRAINS


def test_values_tell_spikes_from_series(tmp_path):
    random = np.random.default_rng(0)
    times, units = np.sort(random.uniform(0, 9, 60)), random.integers(3, size=60)
    np.savetxt(path := tmp_path / "plain.txt", np.c_[units, times])
    assert sd.read(path).train(1) == pytest.approx(times[units == 1])
    assert sd.read(path, spikes=False).values.shape == (60, 2)
    np.savetxt(path, np.c_[units, random.permutation(times)])
    assert sd.read(path).values.shape == (60, 2)
    frame = pd.DataFrame({"unit": units, "time": times, "amplitude": times**2})
    assert isinstance(sd.read(frame), SpikeRecording)
    panel = frame.assign(unit=np.arange(60) % 3, time=np.arange(60) // 3 / 2, depth=times)
    assert not isinstance(sd.read(panel), SpikeRecording)


def test_archives(tmp_path):
    np.savez(path := tmp_path / "a.npz", times=TIMES, ids=UNITS, nodes=[3, 7], truth=np.eye(2))
    assert trains_of(sd.read(path)) == TRAINS
    np.savez(path, left=TRAINS[3], right=TRAINS[7])
    assert trains_of(sd.read(path, spikes=True)) == {"left": TRAINS[3], "right": TRAINS[7]}
    np.savez(path, times=TIMES, ids=UNITS.astype(object))
    with pytest.raises(sd.InputError, match="pickled"):
        sd.read(path)


@pytest.fixture
def sorting(tmp_path):
    np.save(tmp_path / "spike_times.npy", np.r_[TIMES * 2e4, 9].astype(np.uint64)[:, None])
    np.save(tmp_path / "spike_clusters.npy", np.r_[UNITS, 9])
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n3\tgood\n7\tmua\n9\tnoise\n")
    return tmp_path


def test_a_phy_folder_is_read_and_its_parameters_never_run(sorting):
    marker = sorting / "ran"
    code = f"open({str(marker)!r}, 'w')\ndat_path = 'C:\\Users'\nsample_rate = 2e4  # Hz\n"
    (sorting / "params.py").write_text(code)
    assert trains_of(sd.read(sorting)) == trains_of(sd.read(sorting / "params.py")) == TRAINS
    assert "9 (labelled noise)" in sd.read(sorting).notes[-1]
    assert sd.read(sorting, columns="*").names == (3, 7, 9)
    assert not marker.exists()


def test_a_sample_rate_that_is_not_a_number_must_be_given(sorting):
    (sorting / "params.py").write_text("sample_rate = 2 * 10000\n")
    with pytest.raises(sd.InputError, match="sample_rate="):
        sd.read(sorting)
    assert trains_of(sd.read(sorting, sample_rate=20_000)) == TRAINS


def test_nwb_uses_the_valid_time_that_all_units_share(tmp_path):
    with pytest.importorskip("h5py").File(path := tmp_path / "a.nwb", "w") as file:
        file["units/id"], file["units/spike_times"] = [3, 7, 8], TRAINS[3] + TRAINS[7]
        file["units/spike_times_index"] = np.array([3, 5, 5], np.uint8)
        file["units/obs_intervals"] = [[0, 3], [0.4, 3], [0, 2], [2, 4]]
        file["units/obs_intervals_index"] = [1, 2, 4]
        file["intervals/invalid_times/start_time"] = [1.0]
        file["intervals/invalid_times/stop_time"] = [1.75]
    with pytest.warns(sd.DataWarning, match="outside the observed time: 2"):
        recording = sd.read(path)
    assert recording.spans.tolist() == [[0.4, 1], [1.75, 3]]
    assert trains_of(recording) == {3: [2.75], 7: [0.5, 2.0], 8: []}


def test_nwb_names_its_units_and_sets_noise_aside(tmp_path):
    columns = {"unit_name": ["42", "5", "6"], "quality": ["good", "mua", "noise"]}
    write_nwb(path := tmp_path / "a.nwb", TRAINS | {8: [1.0]}, **columns)
    assert trains_of(sd.read(path)) == {42: TRAINS[3], 5: TRAINS[7]}
    assert sd.read(path, columns="*").names == (42, 5, 6)


def test_nwb_units_are_found_in_processing_modules(tmp_path):
    write_nwb(path := tmp_path / "a.nwb", TRAINS, "processing/ecephys/units")
    assert trains_of(sd.read(path)) == TRAINS
    write_nwb(path, {1: [0.5]}, "processing/ecephys/raw_units")
    with pytest.raises(sd.InputError, match=r"'processing/ecephys/units'.*variable="):
        sd.read(path)
    assert trains_of(sd.read(path, variable="processing/ecephys/units")) == TRAINS


def test_one_brief_unit_does_not_cost_the_others_their_time(tmp_path):
    write_nwb(path := tmp_path / "a.nwb", {1: [0.1]} | TRAINS, observed=[[0, 0.3], [0, 3], [0, 3]])
    with pytest.warns(sd.DataWarning, match="too briefly: units 1.*columns="):
        recording = sd.read(path)
    assert (trains_of(recording), recording.seconds) == (TRAINS, 3)
    with pytest.warns(sd.DataWarning, match="outside the observed time"):
        assert trains_of(sd.read(path, columns="*")) == {1: [0.1], 3: [0.25], 7: []}


def test_nwb_times_in_milliseconds_take_the_advised_sample_rate(tmp_path):
    trains = {unit: np.array(times) * 1000 for unit, times in TRAINS.items()}
    write_nwb(path := tmp_path / "a.nwb", trains, observed=[[0, 3000], [0, 3000]])
    recording = sd.read(path, sample_rate=1000)
    assert (trains_of(recording), recording.seconds) == (TRAINS, 3)


@pytest.mark.parametrize(("rate", "seconds"), [(8, 600), (60, 1200)])
def test_spikes_that_are_counted_twice_make_no_edge(rate, seconds, tmp_path):
    random = np.random.default_rng(0)
    trains = [random.integers(30_000 * seconds, size=rate * seconds) for _ in range(4)]
    copies = trains[0][::10] + random.integers(11, size=len(trains[0]) // 10)
    trains[1] = np.append(trains[1], copies)
    np.save(tmp_path / "spike_times.npy", np.concatenate(trains))
    np.save(tmp_path / "spike_clusters.npy", np.repeat(range(4), [len(each) for each in trains]))
    with pytest.warns(sd.DataWarning, match="Likely duplicates.*units 0 and 1\\."):
        recording = sd.read(tmp_path, sample_rate=30_000)
    assert not {(0, 1), (1, 0)} & edge_set(sd.fit(recording))
    everything = sd.read(tmp_path, sample_rate=30_000, repeats="keep")
    assert len(everything.times) == sum(map(len, trains))
    assert (0, 1) in edge_set(sd.fit(everything))


@pytest.mark.filterwarnings("error::sparsedig.DataWarning")
def test_synapses_and_shared_bursts_are_not_taken_for_double_counts():
    random = np.random.default_rng(0)
    source, bursts = random.uniform(0, 600, 6000), random.uniform(0, 600, 600).repeat(10)
    trains = [source, source[::3] + random.uniform(0.0008, 0.002, 2000)]
    trains += [bursts + random.uniform(0, 0.01, 6000) for _ in range(2)]
    assert len(sd.from_spikes(trains).times) == 20_000


def test_outside_files():
    pytest.importorskip("h5py")
    nwb = sd.read(outside("spike_files", "A8604-211122.nwb"))
    assert {name: len(nwb.train(name)) for name in nwb.names} == {6: 11020, 191: 4690, 206: 5644}
    phy = sd.read(outside("spike_files", "phy"))
    assert (len(phy.times), phy.train(40)[0]) == (314, 1006 / 25_000)
    assert sd.fit(phy).nodes == phy.names


def test_neo():
    neo = pytest.importorskip("neo")

    def trains():
        yield neo.SpikeTrain(np.array(TRAINS[3]) * 1000, 4000, "ms", name="x")
        yield neo.SpikeTrain(TRAINS[7], 3, "s", name="y")

    recording = sd.read(list(trains()))
    assert trains_of(recording) == {"x": TRAINS[3], "y": TRAINS[7]}
    assert recording.spans.tolist() == [[0, 3]]
    block = neo.Block()
    for segment in neo.Segment(), neo.Segment():
        segment.spiketrains.extend(list(trains()))
        block.segments.append(segment)
    assert trains_of(sd.read(block.segments[0])) == trains_of(recording)
    assert trains_of(sd.from_spikes(block.segments[0].spiketrains)) == trains_of(recording)
    for trials in block, [list(trains()), list(trains())]:
        assert sd.from_spikes(trials).trials.tolist() == [0] * 5 + [1] * 5


def test_pynapple():
    nap = pytest.importorskip("pynapple")
    series = {name: nap.Ts(np.array(times)) for name, times in TRAINS.items()}
    recording = sd.read(nap.TsGroup(series, time_support=nap.IntervalSet([0, 1.25], [1, 3])))
    assert trains_of(recording) == trains_of(sd.from_spikes(series)) == TRAINS
    assert recording.trials.tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TRAINS, {}, "from_spikes"),
        ({"a": [1.0, np.inf]}, {"spikes": True}, "'a' has an infinite time"),
        ({"a": ["soon"]}, {"spikes": True}, "must be a list of numbers"),
        ({"a": [], "b": []}, {"spikes": True}, "no spikes"),
        ([0.1, 0.2], {"spikes": True}, "one unit"),
        ({"unit": [1, 2], "time": [30, 60]}, {}, "sample_rate="),
        ({"unit": [1, 2], "time_ms": [30, 60]}, {"sample_rate": 10}, "state their unit"),
        ({"unit": [1, None], "time": [0.5, 0.6]}, {}, "'unit' is empty in row 1"),
        (TRAINS, {"spikes": True, "transform": "difference"}, "bin_width="),
        (TRAINS, {"spikes": True, "repeats": "last"}, "does not apply"),
        (TRAINS, {"spikes": True, "start": 2, "stop": 1}, "above 2"),
        (TRAINS, {"spikes": True, "start": 5, "stop": 6}, "No spike lies"),
        (TRAINS, {"spikes": True, "bin_width": 1e-12}, "the limit is"),
        ({"x": [1, 2], "y": [3, 1]}, {"bin_width": 1}, "only to spike times"),
        ({"x": [1, 2], "y": [3, 1]}, {"stop": 1}, "does not apply"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(sd.InputError, match=message):
        sd.read(data, **options)


@pytest.mark.parametrize("header", ["unit,time\n", ""])
@pytest.mark.parametrize("units", ["ab", "12"])
def test_text_in_the_first_time_is_refused(header, units, tmp_path):
    rows = "".join(f"{units[row % 2]},{row**1.5 + 0.1}\n" for row in range(30))
    (tmp_path / "spikes.csv").write_text(f"{header}{units[0]},oops\n{rows}")
    with pytest.raises(sd.InputError, match="oops"):
        sd.read(tmp_path / "spikes.csv", spikes=True)
