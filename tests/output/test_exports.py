import csv
import io
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import networkx
import pandas as pd
import pytest
from output_networks import AWKWARD_NAMES, random_network, single_graph

from sparsedig.errors import InputError
from sparsedig.output.formats import check_destination
from sparsedig.output.graph_files import to_dot
from sparsedig.output.tables import to_csv
from sparsedig.results import Family
from sparsedig.results.names import visible

AWKWARD = random_network(AWKWARD_NAMES, 30)
NAMES = [visible(name) for name in AWKWARD_NAMES]
PAIRS = [(visible(edge.source), visible(edge.target)) for edge in AWKWARD.edges.itertuples()]
GAPS = dict.fromkeys(["bits", "p_value", "significant", "lag", "sign", "stability"], (math.nan,))
SIGNATURES = {
    "json": b"{",
    "csv": b"source,target,bits",
    "graphml": b"<graphml",
    "dot": b"digraph",
    "html": b"<!doctype html>",
    "png": b"\x89PNG",
    "svg": b"<?xml",
    "PDF": b"%PDF",
}


@pytest.mark.parametrize(
    "network",
    [
        random_network(AWKWARD_NAMES, 6),
        random_network(1, 0),
        single_graph("ab", [Family(0, (1,), math.nan, GAPS)], math.nan),
        single_graph("ab", [Family(0, (1,), -0.1, {"bits": (-0.1,), "tags": (["x"],)})], -0.1),
    ],
    ids=["awkward names", "one node", "all missing", "negative and unknown"],
)
@pytest.mark.filterwarnings("error")
def test_every_format_is_written(network, tmp_path):
    for suffix, signature in SIGNATURES.items():
        network.save(tmp_path / f"net.{suffix}")
        assert (tmp_path / f"net.{suffix}").read_bytes().startswith(signature)
    assert len(list(tmp_path.iterdir())) == len(SIGNATURES)


@pytest.mark.parametrize(
    ("name", "message"),
    [("net.xyz", r"one of \.json"), ("net", "suffix"), ("absent/net.csv", "does not exist")],
)
def test_a_bad_destination_is_refused(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check_destination(tmp_path / name)


def test_a_missing_extra_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(InputError, match=r"\[networkx\]"):
        check_destination(tmp_path / "net.graphml")


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def write_half(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "net.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(InputError, match="No space"):
        AWKWARD.save(tmp_path / "net.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_csv_holds_the_edges_at_full_precision():
    network = random_network(8, 12)
    exact = dict.fromkeys(["bits", "p_value", "stability"], float)
    table = pd.read_csv(io.StringIO(to_csv(network)), converters=exact)
    pd.testing.assert_frame_equal(table, network.edges, check_exact=True)


def test_csv_disarms_formulas_but_not_numbers():
    names = ("=1+1", "@SUM(A1)", " +cmd", "-2+3", "\t=1", "-1.5", -4, 'a "b", c', "target")
    family = Family(8, tuple(range(8)), -0.8, {"bits": (-0.1,) * 8, "=note": ("=A1",) * 8})
    header, *rows = csv.reader(io.StringIO(to_csv(single_graph(names, [family]))))
    expected = ["'=1+1", "'@SUM(A1)", "' +cmd", "'-2+3", "\\t=1", "-1.5", "-4", 'a "b", c']
    assert rows == [[source, "target", "-0.1", "'=A1"] for source in expected]
    assert header[-1] == "'=note"


def test_networkx_has_every_node_and_column():
    graph = AWKWARD.to_networkx()
    assert tuple(graph) == AWKWARD_NAMES
    assert graph.number_of_edges() == 30
    for edge in AWKWARD.edges.to_dict("records"):
        assert graph.edges[edge.pop("source"), edge.pop("target")] == edge


def test_graphml_reads_back(tmp_path):
    AWKWARD.save(tmp_path / "net.graphml")
    graph = networkx.read_graphml(tmp_path / "net.graphml")
    assert list(graph) == NAMES
    assert sorted(graph.edges) == sorted(PAIRS)
    assert graph.edges[PAIRS[0]].items() <= AWKWARD.edges.iloc[0].to_dict().items()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz's dot is not on PATH.")
def test_graphviz_draws_the_names_as_they_are():
    run = subprocess.run(["dot", "-Tjson"], input=to_dot(AWKWARD).encode(), capture_output=True)
    assert not run.stderr
    drawn = json.loads(run.stdout)
    assert [node["_ldraw_"][-1]["text"] for node in drawn["objects"]] == NAMES
    edges = {(NAMES[edge["tail"]], NAMES[edge["head"]]): edge["style"] for edge in drawn["edges"]}
    styles = AWKWARD.edges["significant"].map({True: "solid", False: "dashed"})
    assert edges == dict(zip(PAIRS, styles, strict=True))


def test_adjacency_rows_are_sources():
    nodes = (("a", 1), "b", 3)
    network = single_graph(nodes, [Family(2, (1,), 0.5, {"bits": (0.5,), "sign": (-1,)})])
    matrix = network.adjacency()
    assert tuple(matrix.index) == tuple(matrix.columns) == nodes
    assert matrix.to_numpy().tolist() == [[0, 0, 0], [0, 0, 0.5], [0, 0, 0]]
    assert network.adjacency("sign", fill=math.nan).stack().dropna().to_dict() == {("b", 3): -1}
    assert not AWKWARD.at(0).adjacency().to_numpy().any()
    with pytest.raises(InputError, match="'bits', 'sign'"):
        network.adjacency("weight")
