import math

import pandas as pd
import pytest
from output_networks import random_network, single_graph

from sparsedig.errors import InputError
from sparsedig.results import Family, Network, load


@pytest.mark.parametrize("labels", ["abcd", (3, 1, 2, 0), (1, 2.5, ("a", 1), None)], ids=str)
def test_an_empty_table_has_the_columns_and_types_of_a_full_one(labels, tmp_path):
    full = random_network(tuple(labels), 4)
    found_nothing = Network(full.nodes, full.budgets[:1], edge_columns=full.edge_columns)
    found_nothing.save(tmp_path / "net.json")
    full.save(tmp_path / "full.csv")
    for empty in (full.at(0), found_nothing, load(tmp_path / "net.json")):
        pd.testing.assert_frame_equal(empty.edges, full.edges.head(0))
        empty.save(tmp_path / "empty.csv")
        heading = (tmp_path / "full.csv").read_text().splitlines()[0]
        assert (tmp_path / "empty.csv").read_text() == f"{heading}\n"


def test_edges_keep_the_type_of_each_label():
    edges = random_network((1, 2.5, 7), 2).edges
    assert {(each, type(each)) for each in edges["source"]} == {(1, int), (2.5, float)}


def test_adjacency_rows_are_sources():
    nodes = (("a", 1), "b", 3)
    network = single_graph(nodes, [Family(2, (1,), 0.5, {"bits": (0.5,), "sign": (-1,)})])
    matrix = network.adjacency()
    assert tuple(matrix.index) == tuple(matrix.columns) == nodes
    assert matrix.to_numpy().tolist() == [[0, 0, 0], [0, 0, 0.5], [0, 0, 0]]
    assert network.adjacency("sign", fill=math.nan).stack().dropna().to_dict() == {("b", 3): -1}
    assert not random_network(4, 3).at(0).adjacency().to_numpy().any()
    with pytest.raises(InputError, match="'bits', 'sign'"):
        network.adjacency("weight")
