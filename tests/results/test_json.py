import copy
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from output_networks import AWKWARD_NAMES, random_network, single_graph

from sparsedig.errors import InputError
from sparsedig.output.exports.csv_table import to_csv
from sparsedig.results import Certificate, Family, Network, load
from sparsedig.results.document import to_json

# Stored files are never rewritten: they stand for the ones on users' disks.
VERSION_1 = Path(__file__).parents[1] / "data" / "network_version_1.json"


def reloaded(network, folder):
    network.save(folder / "net.json")
    return load(folder / "net.json")


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_the_whole_result_comes_back(tmp_path):
    network = random_network(AWKWARD_NAMES, 20)
    back = reloaded(network, tmp_path)
    assert back == network
    for k in range(21):
        assert isinstance(back.at(k), Network)
        pd.testing.assert_frame_equal(back.at(k).edges, network.at(k).edges)


def test_other_programs_can_read_the_top_level():
    network = random_network(6, 8)
    document = strict(to_json(network))
    assert document["format_version"] == 1
    assert document["nodes"] == list(network.nodes)
    assert document["edges"] == network.edges.to_dict("records")
    assert document["information"] == network.information
    assert document["settings"] == network.settings
    assert [(point["k"], point["certificate"]) for point in document["curve"]] == [
        (budget.k, vars(budget.certificate)) for budget in network.budgets
    ]
    assert document["certificate"] == document["curve"][-1]["certificate"]


def test_a_version_1_file_opens():
    network = load(VERSION_1)
    assert network.nodes == ("a", "b", 3, ("probe", 1), "Zürich")
    assert network.curve["information"].tolist() == [0, 0.25, 0.875, 1.125]
    assert network.certificate == Certificate(False, math.inf, 2)
    assert network.edges["significant"].tolist() == [True, True, False]
    assert network.edges["p_value"].isna().tolist() == [False, True, False]
    assert network.at(1).parents["b"] == ("a",)
    assert network.at(2).parents["b"] == ()
    assert network.at(2).parents["probe", 1] == ("a", 3)
    assert network.settings["target_lag"] == [1, 1, 2, 1, 1]
    assert network.warnings == ("'b' drifts.",)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ((1, "1", 2.5), (1, "1", 2.5)),
        ((np.int64(1), np.float32(0.5), np.str_("a")), (1, 0.5, "a")),
        ((("a", np.int8(1)), ("a", (2, 3)), None), (("a", 1), ("a", (2, 3)), None)),
        (
            (pd.Timestamp("2020-01-02"), np.datetime64("2021-03"), np.timedelta64(5, "s")),
            ("2020-01-02 00:00:00", "2021-03", "5 seconds"),
        ),
        ((pd.Period("2020"), "2020", 7), ("2020", "2020 (2)", "7")),
        (("\ud800", "名前", ""), ("\ud800", "名前", "")),
    ],
)
def test_labels_keep_their_type_where_json_can(labels, expected, tmp_path):
    network = random_network(labels, 2)
    back = reloaded(network, tmp_path)
    assert [(each, type(each)) for each in back.nodes] == [(each, type(each)) for each in expected]
    for suffix in ("csv", "graphml", "dot", "html"):
        network.save(tmp_path / f"net.{suffix}")


def test_missing_values_and_unknown_columns_pass_through(tmp_path):
    columns = {
        "bits": (np.float32(0.5), math.nan),
        "lag": (np.int64(2), math.nan),
        "significant": (np.True_, math.nan),
        "kind": ("gap junction", "synapse"),
    }
    network = single_graph("abc", [Family(np.int64(0), (1, 2), math.nan, columns)], math.nan)
    network = replace(network, settings={"future": {"depth": [1, 2]}})
    first, second = strict(to_json(network))["edges"]
    assert json.dumps([first["lag"], first["significant"], second["lag"]]) == "[2, true, null]"
    back = reloaded(network, tmp_path)
    pd.testing.assert_frame_equal(back.edges, network.edges)
    assert back.settings == network.settings


def test_unknown_keys_are_ignored(tmp_path):
    document = strict(VERSION_1.read_text())
    for record in (document, document["curve"][0], document["families"][0]):
        record["added later"] = 1
    (tmp_path / "net.json").write_text(json.dumps(document))
    assert to_json(load(tmp_path / "net.json")) == to_json(load(VERSION_1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b"\x89PNG\r\n\x1a\n", "not JSON"),
        (VERSION_1.read_bytes()[:400], "cut short"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b"[1, 2]", "not a sparsedig result"),
        (b'{"nodes": [], "edges": []}', "not a sparsedig result"),
        (b'{"format": "sparsedig", "format_version": 3}', "Upgrade sparsedig"),
        (VERSION_1.read_bytes().replace(b'"parents": [0, 2]', b'"parents": [0, 9]'), "damaged"),
        (VERSION_1.read_bytes().replace(b'{"k": 1, "target"', b'{"k": 2, "target"'), "0 edges"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_a_bad_file_is_named_for_what_it_is(content, message, tmp_path):
    (tmp_path / "net.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "net.json")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            load(path)


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def test_any_damage_is_refused_or_harmless(tmp_path):
    original = strict(VERSION_1.read_text())
    refused = 0
    for *route, key in places(original):
        if route[:1] in (["edges"], ["settings"], ["certificate"]):
            continue
        for damage in ("deleted", None, -1, 1.5, 10**400, [[]], {"a": 1}):
            document = container = copy.deepcopy(original)
            for step in route:
                container = container[step]
            container[key] = damage
            if damage == "deleted":
                del container[key]
            (tmp_path / "net.json").write_text(json.dumps(document))
            try:
                network = load(tmp_path / "net.json")
            except InputError:
                refused += 1
            else:
                assert len(to_csv(network).splitlines()) == network.k + 1
    assert refused > 500


def test_the_specification_and_the_narrower_proof_come_back(tmp_path):
    proof = Certificate(False, 2.0, 1, best_of_supported=True)
    network = single_graph("ab", [Family(0, (1,), 1.0, {"bits": (1.0,)})], certificate=proof)
    network = replace(network, specification={"terms": [{"node": 1, "lags": [1, 2]}]})
    back = reloaded(network, tmp_path)
    assert back.certificate.best_of_supported
    assert back.specification == network.specification


def test_a_file_without_the_optional_keys_gets_its_columns_from_its_families():
    network = load(VERSION_1)
    assert network.at(0).edge_columns == ("bits", "p_value", "significant", "lag", "sign")
    assert network.specification == {}
    assert not network.certificate.best_of_supported


@pytest.mark.parametrize("names", [["bits"], ["bits", "p_value", "significant", "lag", "source"]])
def test_edge_columns_must_be_those_of_the_families(names, tmp_path):
    document = strict(VERSION_1.read_text()) | {"edge_columns": names}
    (tmp_path / "net.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"damaged.*columns"):
        load(tmp_path / "net.json")
