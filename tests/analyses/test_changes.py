"""`subject=`, `compare`, `rolling` and `segment`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from changing_series import AFTER, BEFORE, ONE_BREAK, differing, matrix, pairs, series

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")
GAINS = np.array([0.1, 8, 3, 0.5])


def cohort(seed, matrices, rows=200):
    gains = 10 ** np.random.default_rng(seed).uniform(-1, 1, (len(matrices), 4))
    return [series([seed, at], (each, rows)) * gains[at] for at, each in enumerate(matrices)]


def table_of(parts, **labels):
    frames = (
        pd.DataFrame(part, columns=list("abcd")).assign(
            **{name: labels[name][at] for name in labels}
        )
        for at, part in enumerate(parts)
    )
    return pd.concat(frames, ignore_index=True)


def test_a_common_link_is_kept_and_one_subjects_is_not():
    data = cohort(
        0, [matrix((0, 1, 0.4), (2, 3, 2.0))] + [matrix((0, 1, 0.4))] * 14 + [matrix()] * 5
    )
    net = sd.fit(data, subject=True)
    assert pairs(net.edges) == {(0, 1)}
    assert net.edges["prevalence"].item() == 0.75
    assert net.subjects["subject"].tolist() == list(range(20))
    assert "each of 20 subjects" in net.methods()
    np.testing.assert_allclose(net.subjects["strength"], [0.4] * 15 + [0] * 5, atol=0.2)
    assert net.edges["strength"].item() == pytest.approx(net.subjects["strength"].mean())
    both = sd.fit(data, 2, subject=True).edges.set_index(["source", "target"])["significant"]
    assert both.to_dict() == {(0, 1): True, (2, 3): False}


def test_couplings_around_zero_are_no_edge_though_pooling_finds_one():
    data = [series(at, (matrix((0, 1, size)), 400)) for at, size in enumerate([0.9, -0.4, 0.5] * 3)]
    assert sd.fit(data).k == 1
    assert sd.fit(data, subject=True, alpha=0.01).k == 0


def test_trials_nest_within_subjects_however_they_are_named(tmp_path):
    trials = [half for each in cohort(1, [BEFORE] * 8) for half in np.split(each, 2)]
    people = np.repeat(list("stuvwxyz"), 2)
    table = table_of(trials, person=people, trial=[0, 1] * 8)
    by_column, by_label = sd.fit(table, subject="person"), sd.fit(trials, subject=people)
    for person, rows in table.groupby("person"):
        rows.drop(columns="person").to_csv(tmp_path / f"{person}.csv", index=False)
    by_file = sd.fit(sorted(tmp_path.glob("*.csv")), subject=True)
    assert by_column.subjects["subject"].tolist() == list("stuvwxyz")
    assert by_column.settings["rows"] == 16 * 99
    for other in (by_label, by_file, sd.fit(table, subject="person", trial=["person", "trial"])):
        np.testing.assert_allclose(other.subjects["strength"], by_column.subjects["strength"])


def test_a_subject_without_a_node_is_left_out_of_its_edges():
    data = cohort(2, [BEFORE] * 9)
    data[0][:, 0] = np.nan
    net = sd.fit(data, subject=True)
    assert net.subjects["strength"].isna().tolist() == [True] + [False] * 8
    assert net.edges["prevalence"].item() == 1
    assert "missing in subject 0" in net.warnings[0]


def test_each_kind_of_difference_is_named():
    first = matrix(
        (0, 1, 0.4), (1, 2, 0.4), (3, 4, 0.2), (4, 5, 0.6), (5, 2, 0.3), (0, 5, 0.3), nodes=6
    )
    second = matrix(
        (0, 3, 0.4), (1, 2, -0.4), (3, 4, 0.6), (4, 5, 0.2), (5, 2, 0.3), (0, 5, 0.3), nodes=6
    )
    found = sd.compare(series(0, (first, 1000)), series(1, (second, 1000)) * [*GAINS, 2, 1])
    assert found.edges.set_index(["source", "target"])["change"].to_dict() == {
        (0, 1): "vanishes",
        (0, 3): "appears",
        (1, 2): "reverses",
        (3, 4): "stronger",
        (4, 5): "weaker",
        (5, 2): "",
        (0, 5): "",
    }
    for side, truth in zip("ab", (first, second), strict=True):
        true = truth[found.edges["source"], found.edges["target"]]
        np.testing.assert_allclose(found.edges[f"strength_{side}"], true, atol=0.1)


def test_lengths_gains_noise_gaps_and_own_dynamics_are_no_difference():
    first, slower = series(3, (AFTER, 2000)), AFTER + 0.4 * np.eye(4)
    holed = series(5, (AFTER, 4000))
    holed[np.random.default_rng(0).random(holed.shape) < 0.3] = np.nan
    for second in (
        series(4, (slower, 500)) * GAINS + 9,
        series(4, (AFTER, 2000), noise=GAINS),
        holed,
    ):
        found = sd.compare(first, second)
        assert {(0, 1), (2, 3)} <= pairs(found.edges)
        assert not differing(found)


def test_a_link_that_passes_in_only_one_condition_need_not_differ():
    weak = matrix((0, 1, 0.1))
    found = sd.compare(series(0, (weak, 4000)), series(2, (weak, 150)))
    assert [net.k for net in found.networks] == [1, 0]
    assert not differing(found)


def test_pairing_finds_what_the_spread_between_subjects_hides():
    sizes = np.linspace(0, 1.2, 10)
    parts = cohort(3, [matrix((0, 1, size + more)) for more in (0, 0.25) for size in sizes], 400)
    table = table_of(parts, state=np.repeat(["rest", "task"], 10), person=[*range(10)] * 2)
    paired = sd.compare(table, by="state", subject="person")
    assert differing(paired) == {("a", "b")}
    assert paired.conditions == ("rest", "task")
    assert paired.networks[1].settings["subjects"] == 10
    assert not differing(sd.compare(table, by="state", subject="person", paired=False))
    in_order = sd.compare(parts[:10], parts[10:], paired=True)
    np.testing.assert_allclose(in_order.edges["p_value"], paired.edges["p_value"])


def test_history_does_not_run_over_the_other_conditions_rows():
    table = table_of(np.split(ONE_BREAK, 6), state=["rest", "task"] * 3)
    found = sd.compare(table, by="state", lag=1)
    assert [net.settings["rows"] for net in found.networks] == [3 * 199] * 2


def test_a_window_has_the_edges_and_bits_of_a_fit_to_its_rows():
    found = sd.rolling(ONE_BREAK, 300, 20, lag=1, adjust=False)
    assert found.starts.tolist() == list(range(0, 901, 20))
    for at in (5, 45):
        alone = sd.fit(ONE_BREAK[20 * at - 1 : 20 * at + 300], lag=1, adjust=False)
        assert found.networks[at].parents == alone.parents
        assert found.networks[at].information == pytest.approx(alone.information, rel=1e-3)
        columns = ["bits", "lag", "sign"]
        np.testing.assert_allclose(found.networks[at].edges[columns], alone.edges[columns], 1e-3)
    course = found.edges.query("source == 2 and target == 3")
    assert len(course) == 46
    assert course["significant"].iloc[[0, -1]].tolist() == [False, True]
    np.testing.assert_allclose(course["strength"].iloc[[0, -1]], [0, -0.6], atol=0.15)
    np.testing.assert_array_equal(found.strengths[2, 3], course["strength"])


def test_windows_obey_the_options_of_fit():
    found = sd.rolling(ONE_BREAK, 400, 400, require=[(3, 0)], forbid=[(0, 1)])
    for net in found.networks:
        assert 3 in net.parents[0]
        assert 0 not in net.parents[1]
    assert [net.k for net in sd.rolling(ONE_BREAK, 400, 400, k=3).networks] == [3] * 3


def test_a_window_in_an_outage_has_no_edges():
    values = ONE_BREAK.copy()
    values[195:400] = np.nan
    found = sd.rolling(values, 200, 200)
    assert [net.k for net in found.networks[:3]] == [1, 0, 2]
    assert found.strengths.loc[200].isna().all()


def test_times_are_on_the_clock():
    days = pd.date_range("2020-01-01", periods=1200)
    table = pd.DataFrame(ONE_BREAK, days, list("abcd"))
    found = sd.rolling(table, "600D", 600)
    assert (found.starts.tolist(), found.stops[0]) == ([days[0], days[600]], days[600])
    assert sd.segment(table).breaks == [days[sd.segment(ONE_BREAK).breaks[0]]]


def test_breaks_are_found_and_a_shift_of_scale_is_none():
    third = matrix((0, 1, -0.5), (2, 3, -0.6))
    values = series(6, (BEFORE, 700), (AFTER, 1200), (third, 500))
    values[1300:] = values[1300:] * GAINS + 4
    found = sd.segment(values)
    np.testing.assert_allclose(found.breaks, [700, 1900], atol=24)
    assert [pairs(net.edges) for net in found.networks] == [{(0, 1)}, *[{(0, 1), (2, 3)}] * 2]
    assert found.edges.groupby("start").size().tolist() == [1, 2, 2]
    assert len(sd.segment(values, min_length=1000).breaks) <= 1


def test_other_noise_or_own_dynamics_are_no_break():
    noise = np.r_[series(7, (AFTER, 600)), series(8, (AFTER, 600), noise=GAINS)]
    for values in (noise, series(9, (AFTER, 600), (AFTER + 0.4 * np.eye(4), 600))):
        assert sd.segment(values).breaks == []


def xor_from(row):
    random = np.random.default_rng(0)
    values = random.integers(0, 2, (2000, 4))
    values[row:, 2] = (values[:, 0] ^ values[:, 1] ^ (random.random(2000) < 0.1))[row - 1 : -1]
    return values


def square_from(row):
    values = np.random.default_rng(0).standard_normal((2000, 3))
    values[row:, 2] += values[row - 1 : -1, 0] ** 2 - 1
    return values


@pytest.mark.parametrize(("make", "edges"), [(xor_from, {(0, 2), (1, 2)}), (square_from, {(0, 2)})])
def test_links_that_no_line_shows(make, edges):
    values = make(1000)
    assert differing(sd.compare(values[:1000], values[1000:])) == edges
    np.testing.assert_allclose(sd.segment(values).breaks, [1000], atol=40)
    assert [net.k for net in sd.rolling(values, 1000, 1000).networks] == [0, len(edges)]
    assert pairs(sd.fit(make(1).reshape(10, 200, -1), subject=True).edges) == edges


def test_spikes():
    random = np.random.default_rng(0)
    first, second, third = (np.sort(random.uniform(0, 400, 4000)) for _ in range(3))
    extra = (first + 0.003)[(first > 200) & (random.random(4000) < 0.2)]
    table = pd.concat(
        pd.DataFrame({"unit": unit, "time": times})
        for unit, times in zip("abbc", (first, second, extra, third), strict=True)
    )
    np.testing.assert_allclose(sd.segment(table).breaks, [200], atol=8)
    assert [net.k for net in sd.rolling(table, 150, 200).networks] == [0, 1]
    cut = table.assign(
        late=table["time"] >= 200, trial=table["time"] // 25, time=table["time"] % 25
    )
    assert differing(sd.compare(cut, by="late")) == {("a", "b")}
    late = cut[cut["late"] & (cut["trial"] < 16)].drop(columns="late")
    assert pairs(sd.fit(late, subject="trial").edges) == {("a", "b")}


def test_threads_and_a_cluster_change_nothing():
    distributed = pytest.importorskip("distributed")
    jobs = [
        lambda **how: sd.rolling(ONE_BREAK, 300, 100, **how),
        lambda **how: sd.segment(ONE_BREAK, **how),
        lambda **how: sd.compare(ONE_BREAK[:500], ONE_BREAK[500:], **how),
        lambda **how: sd.fit(np.split(ONE_BREAK, 8), subject=True, **how),
    ]
    local = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with distributed.Client(n_workers=1, processes=False, protocol="tcp", **local) as client:
        for job in jobs:
            assert job(client=client) == job(workers=1) == job(workers=3)


THREE = table_of(np.split(ONE_BREAK, 3), state=list("xyz"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sd.fit(np.split(ONE_BREAK, 2), subject=True), "Too few subjects: the data has 2"),
        (lambda: sd.fit(THREE, subject="person"), "no column 'person'"),
        (lambda: sd.fit(THREE, subject="a"), "hardly repeat"),
        (lambda: sd.fit(sd.read(THREE), subject="state"), "not one table"),
        (lambda: sd.fit(np.split(ONE_BREAK, 4), subject=[1, 2]), "2 labels, for 4 trials"),
        (lambda: sd.fit(THREE, subject="state", bootstrap=5), "does not work with bootstrap"),
        (lambda: sd.compare(THREE, by="state"), "needs two conditions"),
        (lambda: sd.compare(ONE_BREAK), "two inputs"),
        (lambda: sd.compare(ONE_BREAK, ONE_BREAK[:, :3]), "nodes differ.* has 3"),
        (lambda: sd.compare(ONE_BREAK, ONE_BREAK[:9]), "Too few rows: condition 'b'"),
        (lambda: sd.compare(*(np.split(ONE_BREAK, n) for n in (3, 4)), paired=True), "be paired"),
        (lambda: sd.rolling(ONE_BREAK, 20, lag=5), "window is too short for the model"),
        (lambda: sd.rolling(ONE_BREAK, 1201), "longer than the recording"),
        (lambda: sd.rolling(ONE_BREAK, "3D"), "window= takes a whole number of rows, not"),
        (lambda: sd.rolling(ONE_BREAK, 100, 0), "step= takes"),
        (lambda: sd.rolling(ONE_BREAK, 100, bootstrap=3), "takes no 'bootstrap'"),
        (lambda: sd.segment(ONE_BREAK[:60]), "too few for two segments"),
        (lambda: sd.fit(ONE_BREAK).subjects, "no subjects"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(sd.InputError, match=message):
        call()


def test_a_windows_connectedness_is_that_of_its_own_fit(tmp_path):
    values = sd.simulate.var(4, rows=1200, seed=1).recording.values.copy()
    values[600:, 3] += 0.8 * values[599:-1, 0]
    options = {"k": 12, "lag": 1, "estimator": "gaussian", "correction": False}
    windows = sd.rolling(values, 600, 600, **options)
    found, alone = windows.connectedness(5), sd.fit(values[599:], **options).model.connectedness(5)
    assert found["total"].iloc[1] == pytest.approx(alone.total)
    assert found["net"].iloc[1].tolist() == pytest.approx(alone.indices["net"].tolist())
    windows.save(tmp_path / "windows.json")
    for stored in (sd.load(tmp_path / "windows.json"), pickle.loads(pickle.dumps(windows))):
        with pytest.raises(sd.InputError, match="saved result"):
            stored.connectedness()
