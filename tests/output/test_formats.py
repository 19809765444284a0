import math
import sys
from pathlib import Path

import pytest
from output_networks import AWKWARD_NAMES, random_network, single_graph

from sparsedig.errors import InputError
from sparsedig.output.formats import check_destination
from sparsedig.results import Family

AWKWARD = random_network(AWKWARD_NAMES, 30)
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
