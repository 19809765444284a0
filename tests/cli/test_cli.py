"""The command line, as a user meets it."""

import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import PAPER, edge_set, outside

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.cli.simulated import MODELS

AS_PAPER = "--lag 1 --no-correction"
TRUE = {("a", "b"), ("=c", "d")}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = np.random.default_rng(1).standard_normal((300, 4))
    data[1:, [1, 3]] += data[:-1, [0, 2]] * [2, -1]
    table = pd.DataFrame(data, columns=["a", "b", "=c", "d"])
    table.to_csv("data.csv", index=False)
    return table


def run(words, *paths, **options):
    result = CliRunner().invoke(
        main, [*words.split(), *map(str, paths)], catch_exceptions=False, **options
    )
    assert result.exit_code == 0, result.stderr
    return result


def refusal(words):
    """The one line of a command that ends with status 2, and leaves the folder as it was."""
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (2, "")
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Compiling"))
    assert line.startswith("Error: ")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    return line


def printed_csv(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_every_format_holds_the_graph_of_the_function(table):
    network, command = sd.fit(table, 2, **PAPER), f"fit data.csv -k 2 {AS_PAPER}"
    assert edge_set(network) == TRUE
    lines = run(command).stdout.splitlines()
    assert lines[0].split()[:3] == ["source", "target", "bits"]
    assert [line.split()[:2] for line in lines[2:4]] == [["a", "b"], ["=c", "d"]]
    assert lines[-1].startswith("Proved optimal")
    edges = printed_csv(run(f"{command} --format csv"))
    assert edges["source"].tolist() == ["a", "'=c"]
    assert edges["bits"].tolist() == pytest.approx(network.edges["bits"].tolist())
    document = json.loads(run(f"{command} --format json").stdout)
    assert document.keys() >= {"format_version", "nodes", "edges", "curve", "settings"}
    assert document["information"] == pytest.approx(network.information)
    assert document["certificate"]["optimal"] is True


def test_files_are_written_and_shown_again():
    result = run("fit data.csv --format csv -o net.json -o net.csv -o net.html")
    assert Path("net.csv").read_text() == result.stdout
    assert edge_set(sd.load("net.json")) == TRUE
    assert "Wrote net.html" in result.stderr
    assert printed_csv(run("show net.json -k 1 --format csv"))["target"].tolist() == ["b"]


def test_tabs_arrays_and_standard_input_give_the_same_graph(table):
    table.to_csv("data.tsv", sep="\t", index=False)
    np.save("data.npy", table.to_numpy())
    text = Path("data.csv").read_text()
    found = [
        json.loads(run(f"fit {file} --format json", input=text).stdout)["information"]
        for file in ("data.csv", "data.tsv", "data.npy", "-")
    ]
    assert found == pytest.approx([sd.fit(table).information] * 4)


def test_notes_and_warnings_stay_off_standard_output(table):
    table.assign(flat=1).to_csv("data.csv", index=False)
    result = run("fit data.csv --format csv")
    assert len(printed_csv(result)) == 2
    assert "Read 5 nodes" in result.stderr
    assert len(re.findall("Warning: .*'flat'", result.stderr)) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit data.csv -k 13", "0 to 12"),
        ("fit data.csv -k -1", "k must be"),
        ("fit data.csv -k 2 --in-degree 1", "not both"),
        ("fit data.csv --lag 400", "Too few rows"),
        ("fit data.csv --estimator psychic", "psychic"),
        ("fit data.csv --estimator discrete", "fractions"),
        ("fit data.csv --targets z", "'z'"),
        ("fit ragged.csv", "[Ll]ine 3"),
        ("fit text.csv", "oops"),
        ("fit data.csv -o net.docx", "suffix"),
        ("fit data.csv -o absent/net.json", "folder"),
        ("fit data.csv -o data.csv", "input"),
        ("fit data.csv --forbid edges.csv -o edges.csv", "input"),
        ("fit data.csv --require edges.csv -o edges.csv", "input"),
        ("show data.csv", "data.csv"),
        ("simulate var -o new.csv --rounds 5", "--rounds does not apply to var.*--rows"),
        ("simulate consensus -o new.csv --rows 5", "--rows does not apply"),
        ("simulate var -o new.csv --nodes 1", "nodes"),
        ("simulate var -o new.npy", r"\.csv"),
        ("simulate var -o new.csv --truth new.csv", "both"),
        ("simulate var -o new.csv --truth absent/truth.csv", "folder"),
        ("simulate var -o other.csv", "other_truth.csv exists"),
        ("simulate logistic-maps -o new.csv --coupling square", "number"),
        ("simulate lorenz96 -o new.csv --rows 5 --noise 1e9", "not finite"),
        ("demo", "sparsedig-demo.html exists"),
        ("demo -o new.html -k 91", "0 to 90"),
        ("paper --games 0", "games"),
        ("paper -o figure.html", "suffix"),
    ],
)
def test_bad_input_is_one_message_and_status_2(words, message):
    rows = [f"{row % 7},{row % 5 / 2}" for row in range(40)]
    Path("ragged.csv").write_text("\n".join(["a,b", "1,2", "1,2,3", *rows]))
    Path("text.csv").write_text("\n".join(["a,b", *rows, "1,oops", *rows]))
    Path("edges.csv").write_text("source,target\na,b\n")
    for name in ("other_truth.csv", "sparsedig-demo.html"):
        Path(name).write_text("someone's own work")
    assert re.search(message, refusal(words))


def test_scores_are_a_csv_of_all_pairs_with_the_likeliest_first(table):
    scores = printed_csv(run("scores data.csv"))
    assert scores.columns.tolist() == ["source", "target", "score"]
    assert len(scores.drop_duplicates(["source", "target"])) == len(scores) == 12
    assert (scores["source"] != scores["target"]).all()
    assert scores["score"].is_monotonic_decreasing
    best = scores[:2].set_index(["source", "target"])["score"]
    assert set(best.index) == {("a", "b"), ("'=c", "d")}
    assert best["a", "b"] == pytest.approx(sd.edge_scores(table).loc["a", "b"])
    assert "--require" not in run("scores --help").stdout


def test_a_full_graph_claims_no_search():
    printed = run("full data.csv -o full.html -o full.json").stdout
    for text in (printed, run("show full.json").stdout, Path("full.html").read_text("utf-8")):
        assert "Each edge was tested given all other nodes; nothing was maximised." in text
        assert "Best found" not in text
    heading, _, row = (line.split() for line in printed.splitlines()[:3])
    holm = sd.load("full.json").edges["holm_p_value"][0]
    assert row[heading.index("holm_p_value")] == f"{holm:.2g}"


@pytest.mark.parametrize("model", MODELS)
def test_a_simulated_file_reads_back_with_no_flags(model):
    spiking = {"spikes": {"seconds": 30}, "cortex": {"seconds": 30, "neurons": 120}}
    size = {"consensus": {"rounds": 400}, **spiking}.get(model, {"rows": 150})
    settings = {"nodes": 6, "seed": 4, **size}
    flags = " ".join(f"--{name} {value}" for name, value in settings.items())
    assert run(f"simulate {model} -o new.csv {flags}").stdout == ""
    simulation = getattr(sd.simulate, model.replace("-", "_"))(**settings)
    read, made = sd.read("new.csv"), simulation.recording
    assert read.names == made.names
    assert read.trial_starts.tolist() == made.trial_starts.tolist()
    assert len(read.gaps) == 0
    assert read.categories.keys() == made.categories.keys()
    pd.testing.assert_frame_equal(
        sd.simulate.Simulation(read, {}).table(), simulation.table(), check_dtype=False
    )
    assert list(pd.read_csv("new_truth.csv").itertuples(index=False)) == simulation.edges


def test_simulate_fit_and_score_work_together():
    run("simulate var -o new.csv --seed 1")
    run("simulate var -o new.csv --nodes 6")
    run("fit new.csv -o net.json")
    score = run("score new.csv --graph net.json --truth new_truth.csv --format json")
    assert json.loads(score.stdout)["f1"] == 1


def test_the_demo_compares_with_the_truth_and_ends_with_its_report():
    run("demo -k 0")
    lines, game = run("demo").stdout.splitlines(), sd.simulate.consensus(seed=0)
    rows = [line.split() for line in lines if re.match(r"x\d ", line)]
    assert len(rows) == 20
    assert all((row[-1] == "yes") == (tuple(row[:2]) in game.edges) for row in rows)
    score = sd.score_graph(game.recording, [row[:2] for row in rows], game.parents, **PAPER)
    assert f"{score.ratio:.0%} of its information" in lines[-3]
    assert "20 edges among 10 nodes" in Path(lines[-1].split()[-1]).read_text("utf-8")


def test_paper_prints_and_draws_the_experiment():
    results = printed_csv(run("paper --games 3 --format csv -o figure.svg -o table.json"))
    assert results["k"].tolist() == [*range(91), 10, 20]
    printed = run("paper --games 3 --format json").stdout
    assert printed == Path("table.json").read_text()
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(printed)), results)
    assert "best in-degree 2" in Path("figure.svg").read_text("utf-8")
    row = run("paper --games 3").stdout.splitlines()[12].split()
    assert row == ["k-sparse", "10", *(f"{results[name][10]:.1f}" for name in ("mean", "std"))]


def endless_search():
    """Arguments for a proof that would take years, on data with one plain edge."""
    data = np.random.default_rng(0).integers(0, 2, (2000, 60))
    data[1:, 1] = data[:-1, 0]
    np.save("wide.npy", data)
    return f"fit wide.npy -k 12 --estimator discrete {AS_PAPER} --search exact --format json"


def assert_best_so_far(output, errors):
    document = json.loads(output)
    assert len(document["edges"]) == 12
    assert not document["certificate"]["optimal"]
    assert document["certificate"]["upper_bound"] > document["information"] >= 0.99
    assert "stopped early" in errors


def test_a_long_exact_search_gives_its_size_and_keeps_a_time_limit():
    result = run(f"{endless_search()} --time-limit 0.2")
    assert re.search(r"A complete search .*parent sets.* take", result.stderr)
    assert_best_so_far(result.stdout, result.stderr)
    assert "complete search" not in run("fit data.csv -k 3 --search exact").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_returns_the_best_graph_so_far():
    # The time limit only ends the process if the notice never comes.
    words = f"-m sparsedig {endless_search()} --time-limit 600 -o best.json".split()
    # A test run in the background passes on an ignored SIGINT, unless it has a handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        [sys.executable, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    signal.signal(signal.SIGINT, inherited)
    try:
        assert any("A complete search" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    assert "Traceback" not in errors
    assert_best_so_far(output, errors)
    assert sd.load("best.json").k == 12


def test_a_published_gene_file_needs_no_reading_flags():
    path = outside("dream4", "insilico_size10_1_timeseries.tsv")
    result = run(f"fit -k 15 --estimator gaussian {AS_PAPER}", path)
    assert "10 nodes and 105 rows in 5 trials; 100 rows used" in result.stderr
    assert len(re.findall(r"^G\d+ +G\d+ ", result.stdout, re.MULTILINE)) == 15
    assert result.stdout.splitlines()[-1].startswith("Proved optimal")
