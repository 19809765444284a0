import csv
import io
import json
import shutil
import subprocess
from xml.etree import ElementTree

import networkx
import pandas as pd
import pytest
from output_networks import AWKWARD_NAMES, random_network, single_graph

from sparsedig.output.exports.csv_table import to_csv
from sparsedig.output.exports.dot import to_dot
from sparsedig.results import Family
from sparsedig.results.names import visible

AWKWARD = random_network(AWKWARD_NAMES, 30)
NAMES = [visible(name) for name in AWKWARD_NAMES]
PAIRS = [(visible(edge.source), visible(edge.target)) for edge in AWKWARD.edges.itertuples()]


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


def test_graphml_booleans_are_lower_case_and_names_are_not(tmp_path):
    columns = {"bits": (0.5, 0.25), "significant": (True, False)}
    single_graph(["True", "False", "c"], [Family(2, (0, 1), 1.0, columns)]).save(
        tmp_path / "net.graphml"
    )
    root = ElementTree.parse(tmp_path / "net.graphml")

    def texts(key):
        return [data.text for data in root.iterfind(f".//{{*}}data[@key='{key}']")]

    assert texts("significant") == ["true", "false"]
    assert texts("optimal") == ["true"]
    assert texts("label") == ["True", "False", "c"]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz's dot is not on PATH.")
def test_graphviz_draws_the_names_as_they_are():
    run = subprocess.run(["dot", "-Tjson"], input=to_dot(AWKWARD).encode(), capture_output=True)
    assert not run.stderr
    drawn = json.loads(run.stdout)
    assert [node["_ldraw_"][-1]["text"] for node in drawn["objects"]] == NAMES
    edges = {(NAMES[edge["tail"]], NAMES[edge["head"]]): edge["style"] for edge in drawn["edges"]}
    styles = AWKWARD.edges["significant"].map({True: "solid", False: "dashed"})
    assert edges == dict(zip(PAIRS, styles, strict=True))
