"""Files, figures and commands for results that hold several networks."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from changing_series import ONE_BREAK
from click.testing import CliRunner
from matplotlib.figure import Figure

import sparsedig as sd
from sparsedig.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")
HOURS = pd.date_range("2020-03-01", periods=1200, freq="h", tz="Europe/Paris")
TABLE = pd.DataFrame(ONE_BREAK, HOURS, ["a", "b", "=c", "$d$"])


@pytest.fixture(scope="module")
def results():
    return {
        "compare": sd.compare([TABLE[:500], TABLE[500:]], by=["rest", "task"]),
        "rolling": sd.rolling(TABLE, 400, 200),
        "segment": sd.segment(TABLE),
        "nothing": sd.segment(np.random.default_rng(1).standard_normal((200, 2))),
    }


def test_json_holds_the_whole_result(results, tmp_path):
    for result in results.values():
        result.save(path := tmp_path / "result.json")
        loaded = sd.load(path)
        assert loaded == result
        assert repr(loaded) == repr(result)
        pd.testing.assert_frame_equal(loaded.edges, result.edges)
        assert [net.parents for net in loaded.networks] == [net.parents for net in result.networks]
        # A reader of version 1 refuses any higher one.
        assert json.loads(path.read_text())["format_version"] == 2
    assert results["rolling"] != results["segment"]


def test_a_population_is_a_network_of_version_1(tmp_path):
    net = sd.fit(np.split(ONE_BREAK, 8), subject=True)
    net.save(path := tmp_path / "net.json")
    assert json.loads(path.read_text())["format_version"] == 1
    assert len(net.subjects) >= 8
    pd.testing.assert_frame_equal(sd.load(path).subjects, net.subjects)


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "other"},
        {"networks": []},
        {"networks": [{"k": 1}]},
        {"starts": []},
        {"starts": [{}] * 5},
        {"clock": "object"},
        {"edges": {}},
    ],
)
def test_a_damaged_file_is_refused(results, damage, tmp_path):
    results["rolling"].save(path := tmp_path / "result.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(sd.InputError, match="is damaged"):
        sd.load(path)


def test_the_figures_show_what_changed(results, tmp_path):
    ax = results["segment"].plot(Figure().subplots())
    assert [each.get_text() for each in ax.get_yticklabels()] == ["=c → $d$", "a → b"]
    np.testing.assert_allclose(ax.collections[0].get_array(), [[0, -0.6], [0.5, 0.5]], atol=0.12)
    with pytest.raises(sd.InputError, match="edge of none"):
        results["segment"].plot(ax, edges=[("b", "a")])
    results["compare"].save(path := tmp_path / "difference.svg")
    assert all(each in path.read_text() for each in ("lower in task", "$d$"))
    results["nothing"].save(path)
    assert "There are no edges." in path.read_text()


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = TABLE.reset_index(drop=True)
    labels = {"state": np.where(plain.index < 500, "rest", "task"), "who": plain.index // 100}
    files = {"all": plain, "a": plain[:500], "b": plain[500:]}
    for name, table in (
        files | {name: plain.assign(it=each) for name, each in labels.items()}
    ).items():
        table.to_csv(f"{name}.csv", index=False)

    def run(line, code=0):
        done = CliRunner().invoke(main, line.split())
        assert done.exit_code == code, done.output
        return done.stderr if code else done.stdout

    def read(line):
        return pd.read_csv(io.StringIO(run(f"{line} --format csv")))

    two = read("compare a.csv b.csv")
    assert two.query("significant")[["source", "change"]].to_numpy().tolist() == [
        ["'=c", "appears"]
    ]
    for line in ("compare state.csv --by it", "compare a.csv --versus b.csv"):
        pd.testing.assert_frame_equal(read(line), two)
    assert "prevalence" in run("fit who.csv --subject it")
    assert read("rolling all.csv --window 400 --step 400")["stop"].unique().tolist() == [
        400,
        800,
        1200,
    ]
    assert "1 break, at " in (printed := run("segment all.csv -o found.json"))
    assert run("show found.json") == printed
    assert read("show found.json --network 1 -k 1")["target"].tolist() == ["$d$"]
    assert "choose one with --network" in run("show found.json -k 1", 2)
    assert "networks 0 to 1, not 2" in run("show found.json --network 2", 2)
    assert "longer --window" in run("rolling all.csv --window 5", 2)
    assert "must be one of" in run("segment all.csv -o found.dot", 2)
    assert "Too few subjects" in run("fit a.csv b.csv --subjects", 2)
    assert "it is the input" in run("compare a.csv --versus b.csv -o b.csv", 2)
