"""Edges in every form that users hold them."""

import gzip

import networkx
import numpy as np
import pandas as pd
import pytest
from helpers import PAPER, edge_set, outside, series

import sparsedig as sd
from sparsedig.readers.edge_lists import read_edges

RECORDING = sd.Recording(np.empty((0, 4)), ("a", "b c", 7, "é"))
EDGES = [[0, 2], [2, 3]]
MATRIX = np.array([[0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0.5], [0, 0, 0, 0]])


def from_text(folder, text, recording=RECORDING):
    (folder / "edges.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_edges(folder / "edges.txt", recording).tolist()


@pytest.mark.parametrize(
    "edges",
    [
        [(7, "é"), ["a", "7"], ("a", 7)],
        {7: ["a"], "é": 7, "a": ()},
        np.array([["a", "7"], ["7", "é"]]),
        pd.DataFrame({"bits": [1, 2], "Target": [7, "é"], "Source": ["a", 7]}),
        pd.DataFrame([["a", 7], [7, "é"]]),
        pd.DataFrame({"from": ["a", 7, 7], "to": [7, "é", "a"], "weight": [2, -1, 0]}),
        pd.DataFrame(MATRIX, RECORDING.names, RECORDING.names).iloc[::-1],
        MATRIX,
        networkx.DiGraph([("a", 7), (7, "é")]),
    ],
)
def test_objects(edges):
    assert read_edges(edges, RECORDING).tolist() == EDGES


@pytest.mark.parametrize(
    "text",
    [
        "a,7\n7,é",
        "\ufeffSource;Target\r\na;7\r\n\r\n7;é\r\n",
        "Known links, 2020\n\n# checked\neffect\tcause\n7\ta\né\t7\n",
        "a   7\r7 é\r",
        "a -> 7\n7 → é\n",
        'a,"7",1\n7, é ,1\nb c,a,0\n',
        ",source,target,bits\n0,a,7,0\n1,7,é,0.5\n",
        "from;to;weight\na;7;0,5\n7;é;1\nb c;a;0,0\n",
        ",a,7,é\na,0,1,0\n7,0,,2.5\né,0,0,0\n",
    ],
)
def test_files(tmp_path, text):
    assert from_text(tmp_path, text) == EDGES


def test_compressed_files_sheets_and_a_mix_of_files_and_pairs(tmp_path):
    (tmp_path / "one.csv.gz").write_bytes(gzip.compress(b"a,7\n"))
    pd.DataFrame({"source": [7], "target": ["é"]}).to_excel(tmp_path / "two.xlsx")
    edges = [tmp_path / "one.csv.gz", tmp_path / "two.xlsx", ("é", "a")]
    assert read_edges(edges, RECORDING).tolist() == [*EDGES, [3, 0]]


@pytest.mark.parametrize("text", ["", "source,target\n", "a,7,0.0e+00\n"])
def test_a_file_without_edges_is_pointed_out(tmp_path, text):
    with pytest.warns(sd.DataWarning, match="lists no edges"):
        assert from_text(tmp_path, text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,7\n\n7,z\n", "edges.txt: line 3: There is no node 'z'"),
        ("a,7\n7,\n", "line 2: An edge needs a source and a target"),
        ("one,other\na,7\n", "line 1: .* A header must name the columns source and target"),
        ("0,1,0,0\n" * 4, "a matrix without names"),
        ("7,é\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(sd.InputError, match=message):
        from_text(tmp_path, text)


@pytest.mark.parametrize("name", ["absent.csv", "list.json", "text.xlsx", "text.csv.gz", "."])
def test_files_that_cannot_be_read(tmp_path, name):
    for each in ("list.json", "text.xlsx", "text.csv.gz"):
        (tmp_path / each).write_text("[1]")
    with pytest.raises(sd.InputError, match=tmp_path.name):
        read_edges(str(tmp_path / name), RECORDING)


def test_nodes_named_like_a_header_are_not_guessed_at(tmp_path):
    recording = sd.Recording(np.empty((0, 2)), ("cause", "effect"))
    assert from_text(tmp_path, "source,target\ncause,effect\n", recording) == [[0, 1]]
    with pytest.raises(sd.InputError, match="a header or an edge"):
        from_text(tmp_path, "cause,effect\n", recording)


def test_a_network_and_its_exports_give_its_edges(tmp_path):
    names = ["=a", ("b", 1), 7, "d,e"]
    recording = sd.Recording(series("gaussian", 0, 200, 4), tuple(names))
    network = sd.fit(recording, 7, **PAPER)
    expected = sorted(list(map(names.index, edge)) for edge in edge_set(network))
    network.save(tmp_path / "net.csv")
    network.save(tmp_path / "net.json")
    for edges in (network, network.parents, network.adjacency(), *tmp_path.iterdir()):
        assert read_edges(edges, recording).tolist() == expected


def test_a_gold_standard_lists_absent_edges_too():
    recording = sd.read(outside("dream4", "insilico_size10_1_timeseries.tsv"))
    gold = outside("dream4", "DREAM4_GoldStandard_InSilico_Size10_1.tsv")
    assert len(read_edges(gold, recording)) == 15


def test_a_matrix_with_a_short_row_is_refused(tmp_path):
    (tmp_path / "matrix.csv").write_text(",a,b,c\na,0,1,0\nb,1\nc,0,0,0\n")
    with pytest.raises(sd.InputError, match="line 3"):
        read_edges(tmp_path / "matrix.csv", sd.Recording(np.empty((0, 3)), ("a", "b", "c")))
