"""Lists of sources, interventions, constant trials and uneven time points."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import edge_set

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.design.spacing import gains_and_weights
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.readers.interventions import read_interventions
from sparsedig.selection import select
from sparsedig.selection.constant_trials import find_constant_trials

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sparsedig.errors.DataWarning"
)
CHAIN = {("a", "b"), ("b", "c")}


def experiment(setting=None, seed=0, rows=60):
    """a → b → c in 3 control trials, and then 3 in which `setting` gives b its values."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((6, rows, 4))
    values[:, 1:, 1] += 0.6 * values[:, :-1, 0]
    if setting:
        values[3:, :, 1] = setting(random, (3, rows))
    values[:, 1:, 2] += 0.6 * values[:, :-1, 1]
    return pd.DataFrame(values.reshape(-1, 4), columns=list("abcd")).assign(
        group=np.repeat(["wt", "ko"], 3 * rows),
        replicate=np.repeat([1, 2, 3] * 2, rows),
        time=np.tile(np.arange(rows), 6),
    )


def read(table, **options):
    return sd.read(table, trial=["group", "replicate"], **options)


def stimulus(random, shape):
    return 3 * random.standard_normal(shape)


@pytest.mark.parametrize("analysis", [sd.fit, sd.full_graph])
def test_only_sources_are_parents_and_only_their_pairs_are_paid_for(analysis):
    data = read(experiment())
    few = analysis(data, sources="a", lag=1)
    forbidden = analysis(data, forbid=[(s, t) for s in "bcd" for t in "abcd" if s != t], lag=1)
    assert edge_set(few) == {("a", "b")}
    assert few.edges.equals(forbidden.edges)
    assert few.edges.p_value[0] < analysis(data, lag=1).edges.set_index("source").p_value["a"]


def test_sources_come_from_a_file_that_may_list_others(tmp_path):
    (path := tmp_path / "regulators.txt").write_text("name\nb\nunmeasured\n")
    with pytest.warns(sd.DataWarning, match="passed over: 'unmeasured'"):
        scores = sd.edge_scores(read(experiment()), sources=str(path))
    assert scores.index[scores.any(axis=1)].tolist() == ["b"]


def test_a_node_is_no_target_where_it_was_set():
    data, options = read(experiment(stimulus)), {"lag": 1, "correction": False}
    net = sd.fit(data, 2, interventions={"ko": "b"}, **options)
    bits = net.edges.set_index("target").bits
    controls = sd.fit(read(experiment().query("group == 'wt'")), 2, **options)
    assert bits["b"] == pytest.approx(controls.edges.set_index("target").bits["b"])
    assert bits["c"] == pytest.approx(sd.fit(data, 1, **options).edges.bits[0])
    assert net.settings["interventions"] == {f"('ko', {each})": ["b"] for each in (1, 2, 3)}


@pytest.mark.parametrize("estimator", ["auto", "nonlinear", sd.Discrete(bins=2)])
def test_every_estimator_and_resample_takes_interventions(estimator):
    data = read(experiment(stimulus, rows=150))
    net = sd.fit(data, 2, interventions={"ko": ["b"]}, estimator=estimator, lag=1, bootstrap=3)
    assert edge_set(net) == CHAIN
    assert net.edges.stability.min() == 1


def test_a_node_that_is_always_set_gets_no_parents():
    net = sd.fit(read(experiment()), in_degree=1, interventions={"wt": "b", "ko": "b"})
    assert sorted(net.edges.target) == ["a", "c", "d"]


@pytest.mark.parametrize("estimator", ["gaussian", sd.Discrete(bins=2)])
def test_a_target_with_few_rows_costs_the_others_nothing(estimator):
    values = experiment(rows=100)[list("abcd")]
    net = sd.fit([values[:-5], values[-5:]], interventions={0: "d"}, estimator=estimator)
    assert edge_set(net) == CHAIN


@pytest.mark.parametrize("level", [0.0, -8.0])
def test_an_undeclared_knock_out_does_no_harm(level):
    net = sd.fit(read(experiment(lambda random, shape: level)))
    assert edge_set(net) == CHAIN
    assert net.specification["nuisance"]["constant"] == [[3, 1], [4, 1], [5, 1]]


def test_states_that_stand_still_by_nature_are_left_alone():
    random = np.random.default_rng(0)
    sticky = (random.random((200, 12, 3)) < 0.1).cumsum(axis=1) % 2
    assert not find_constant_trials(sd.read(sticky))
    lively = random.integers(0, 2, (5, 40, 3))
    lively[2, :, 1] = 0
    assert find_constant_trials(sd.read(lively)) == ((2, 1),)


def test_trials_are_named_as_the_input_names_them(tmp_path):
    table = experiment()

    def trials(recording, label):
        return [trial for trial, _ in read_interventions({label: "b"}, recording)]

    for recording in (read(table), read(table, transform="difference"), read(table, resample=2)):
        assert trials(recording, "ko") == [3, 4, 5]
        assert trials(recording, ("ko", 2)) == trials(recording, "ko 2") == [4]
    long = table.melt(["group", "replicate", "time"], var_name="gene")
    assert trials(read(long), 2) == [1, 4]
    for group, part in table.drop(columns="replicate").groupby("group"):
        part.drop(columns="group").to_csv(tmp_path / f"{group}.csv", index=False)
    files = sd.read([tmp_path / "wt.csv", tmp_path / "ko.csv"])
    assert trials(files, "ko") == trials(files, "ko.csv") == [3, 4, 5]
    assert trials(sd.read([table[["a", "b"]]] * 3), 2) == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sources": []}, "sources is empty"),
        ({"sources": ["z"]}, "sources: There is no node 'z'"),
        ({"sources": "a", "covariates": "a"}, "cannot be a source"),
        ({"sources": "a", "require": [("b", "c")]}, "not among the sources"),
        ({"interventions": {"mutant": "b"}}, r"no trial 'mutant'. The trials are \('wt', 1\)"),
        ({"interventions": {"ko": "z"}}, "interventions: There is no node 'z'"),
        ({"interventions": ["b"]}, "Give each trial with its nodes"),
        ({"interventions": "absent.csv"}, "no file absent.csv"),
        ({"interventions": {"wt": "b", "ko": "b"}, "require": [("a", "b")]}, "in every trial"),
    ],
)
def test_bad_knowledge_is_refused(options, message):
    with pytest.raises(sd.InputError, match=message):
        sd.fit(read(experiment()), **options)


def test_the_command_takes_flags_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment(stimulus).to_csv("data.csv", index=False)
    (tmp_path / "set.csv").write_text("trial,gene\nko,b\n")
    (tmp_path / "tf.txt").write_text("a\nb\n")
    found = []
    for flags in (
        "--interventions ko=b --sources a,b",
        "--interventions set.csv --sources tf.txt",
    ):
        command = f"fit data.csv --trial group --trial replicate --format json {flags}"
        found.append(json.loads(CliRunner().invoke(main, command).stdout))
    assert found[0]["edges"] == found[1]["edges"]
    assert found[1]["settings"]["sources"] == ["a", "b"]
    assert len(found[1]["settings"]["interventions"]) == 3


@pytest.mark.parametrize(
    ("times", "trials", "is_uneven"),
    [
        ([0, 1, 2, 4, 8], 1, True),
        ([0, 1, 2, 4, 8, 9, 10, 12, 16], 3, True),
        ([0, 1, 2, 4, 5, 6, 9, 10, 11, 13], 1, False),
        ([0, 1, 2, 3, 4, 7, 8, 9, 10, 11, 14, 15], 3, False),
    ],
)
def test_a_schedule_is_told_from_lost_rows(times, trials, is_uneven):
    stamps = np.tile(times, trials)
    recording = sd.read({"time": stamps, "x": np.sin(stamps), "y": np.cos(stamps)})
    assert recording.clock.is_uneven == is_uneven == (not len(recording.gaps))


def time_course(times=(0, 1, 2, 4, 8), trials=60):
    """x wanders, and y sums it up."""
    random, path = np.random.default_rng(0), []
    now = 2 * random.standard_normal((trials, 3))
    for _ in range(10 * times[-1] + 1):
        path.append(now)
        now = now + 0.1 * random.standard_normal(now.shape) + 0.03 * now[:, :1] * [0, 1, 0]
    values = np.stack([path[10 * each] for each in times], axis=1).reshape(-1, 3)
    return pd.DataFrame(values, columns=list("xyz")).assign(hours=np.tile(times, trials))


def test_uneven_steps_enter_as_rates_with_their_own_weights():
    recording = sd.read(time_course())
    with Runner(workers=1) as runner:
        selection = select(recording, Options(lag=1), runner)
    memory = selection.specification.nuisance.memories[1]
    assert memory >= 0.9
    x, y = (selection.design.recording.values[:, node].reshape(-1, 5) for node in (0, 1))
    gains, weights = gains_and_weights(np.tile([1.0, 1, 2, 4], len(x)), memory)
    rates, roots = np.diff(y).ravel() * gains, np.sqrt(weights)

    def left(*series):
        columns = np.array([np.ones(len(rates)), *(each[:, :-1].ravel() for each in series)])
        return np.linalg.lstsq((columns * roots).T, rates * roots)[1].item()

    assert selection.scorer.raw(1, (0,)) == pytest.approx(np.log2(left(y) / left(y, x)) / 2)
    net = sd.fit(recording, bootstrap=2)
    assert edge_set(net) == {("x", "y")}
    plain = sd.fit(recording, adjust=False)
    assert net.edges.bits[0] > 1.5 * plain.edges.bits[0]
    assert "each row counts as one step" in plain.warnings[0]


def test_a_file_of_interventions_may_have_a_title_but_not_be_empty(tmp_path):
    values, path = np.random.default_rng(0).standard_normal((3, 30, 3)), tmp_path / "design.csv"
    path.write_text("Knock-outs,\n\ntrial,gene\n1,2\n")
    assert sd.fit(values, interventions=path).specification["interventions"] == [[1, 2]]
    for text in ("", "trial,gene\n"):
        path.write_text(text)
        with pytest.raises(sd.InputError, match="names no trial"):
            sd.fit(values, interventions=path)
