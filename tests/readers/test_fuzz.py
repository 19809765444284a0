"""Damaged files are read or refused with an `InputError`. `FUZZ_ROUNDS=2000` looks harder."""

import contextlib
import faulthandler
import json
import os
import random
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from format_writers import WRITERS, driven, write_nwb, write_version_7_3
from helpers import numbers, symbols

import sparsedig as sd
from sparsedig.readers.edge_lists import read_edges

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sparsedig.errors.DataWarning"
)

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
HANG_SECONDS, SPARE_BYTES = 60 + ROUNDS, 4 << 30
WORDS = [
    *(bytes([each]) for each in b'\0\xff\n\r\t ,;"#-.:[{'),
    *b'nan inf 1e999 -1 1e18 99999999999999999999 null true [] {} 9999-12-31 time "a"'.split(),
    b"",
]
VALUES = [None, True, -1, 0, 2, 10**30, 0.5, 1e308, "", "a", [], [[]], [None], {}, {"a": 1}]

FRAME = pd.DataFrame(numbers(0, 30, 3).round(3), columns=list("abc"))
DATED = FRAME.assign(date=pd.date_range("2020-01-01", periods=30), sky=["sun", "fog"] * 15)
SPIKES = pd.DataFrame({"unit": np.arange(30) % 3, "time": FRAME["a"].abs().cumsum()})
POLLED = FRAME.melt().assign(time=np.arange(90) % 30 * 15 + np.arange(90) // 30 + 1.7e9, host="h")
BINARY = ("signals", "cells", "sparse")
EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [1, 0]})
MATLAB = {
    "study": {"data": FRAME.to_numpy()[:6], "names": np.array(["a", "bc"], object)},
    "links": scipy.sparse.csc_matrix(np.eye(3)),
}


def write_units(path):
    trains = {unit: times.to_numpy() for unit, times in SPIKES.groupby("unit")["time"]}
    write_nwb(path, trains, observed=[[0, 99]] * 3, unit_name=list("xyz"))


RECORDINGS = {
    **{name: partial(WRITERS[name], driven(100)) for name in WRITERS if name.startswith(BINARY)},
    "units.nwb": write_units,
    "hdf5.mat": lambda path: write_version_7_3(path, lambda file: file.update(x=FRAME.T.values)),
    "rows.csv": DATED.set_index("date").drop(columns="sky").T.to_csv,
    "levels.csv": pd.concat({"p": FRAME, "q": FRAME}, axis=1).set_axis(DATED["date"]).to_csv,
    "polled.csv": lambda path: POLLED.to_csv(path, index=False),
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "bare.txt": lambda path: np.savetxt(path, FRAME, "%g"),
    "dated.csv": lambda path: DATED.to_csv(path, sep=";", decimal=","),
    "long.tsv": lambda path: DATED.drop(columns="sky").melt("date").to_csv(path, sep="\t"),
    "panel.csv": lambda path: FRAME.assign(trial=np.arange(30) // 10, t=[*range(10)] * 3).to_csv(
        path
    ),
    "packed.csv.gz": lambda path: FRAME.to_csv(path, compression={"method": "gzip", "mtime": 0}),
    "spikes.csv": lambda path: SPIKES.to_csv(path, index=False),
    "spikes.npz": lambda path: np.savez(path, times=SPIKES["time"], units=SPIKES["unit"]),
    "array.npy": lambda path: np.save(path, FRAME),
    "matlab.mat": lambda path: scipy.io.savemat(path, {"data": FRAME.to_numpy()}),
    "cells.mat": lambda path: scipy.io.savemat(path, MATLAB),
    "packed.mat": lambda path: scipy.io.savemat(path, MATLAB, do_compression=True),
    "table.parquet": DATED.to_parquet,
    "sheet.xlsx": DATED.to_excel,
}
EDGE_FILES = {
    "edges.csv": lambda path: EDGES.to_csv(path, index=False),
    "bare.txt": lambda path: path.write_text("a b\nb c\n"),
    "matrix.csv": pd.DataFrame(np.eye(3, k=1), list("abc"), list("abc")).to_csv,
    "edges.xlsx": EDGES.to_excel,
    "result.json": lambda path: sd.fit(FRAME, 2).save(path),
}


@pytest.fixture(autouse=True)
def caps():
    """Turn a hang or a runaway allocation into a failure."""
    resource = pytest.importorskip("resource")
    before, status = resource.getrlimit(resource.RLIMIT_DATA), Path("/proc/self/status")
    if status.exists() and before[0] == resource.RLIM_INFINITY:
        held = 1024 * int(re.search(r"VmData:\s*(\d+)", status.read_text())[1])
        resource.setrlimit(resource.RLIMIT_DATA, (held + SPARE_BYTES, before[1]))
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()
    resource.setrlimit(resource.RLIMIT_DATA, before)


def damaged(whole, chance):
    data = bytearray(whole)
    for _ in range(chance.randint(1, 3)):
        # Headers decide the most, so the start of a file gets more than its share.
        at = int(len(data) * chance.random() ** 2)
        match chance.randrange(8):
            case 0:
                del data[at:]
            case 1:
                data[at:at] = data[at : at + chance.randrange(40)]
            case 2 | 3:
                data[at : at + 1] = chance.randbytes(1)
            case _:
                end = at + re.match(rb"[\w.-]*", data[at:]).end()
                data[at:end] = chance.choice(WORDS)
    return bytes(data)


def altered(whole, chance):
    """Valid JSON, with one value replaced at any depth."""
    holder, key = (root := [json.loads(whole)]), 0
    while isinstance(inner := holder[key], dict | list) and inner and chance.random() < 0.9:
        holder, key = (
            inner,
            chance.choice([*inner] if isinstance(inner, dict) else range(len(inner))),
        )
    holder[key] = chance.choice(VALUES)
    return json.dumps(root[0]).encode()


def outcomes(path, use, damage=damaged):
    """What `use` makes of each damaged copy that it does not refuse."""
    whole, chance = path.read_bytes(), random.Random(path.name)
    yield use(path)
    for _ in range(ROUNDS):
        path.write_bytes(damage(whole, chance))
        with contextlib.suppress(sd.InputError):
            yield use(path)


@pytest.mark.parametrize("name", RECORDINGS)
def test_damaged_recordings(name, tmp_path):
    RECORDINGS[name](tmp_path / name)
    for recording in outcomes(tmp_path / name, sd.read):
        assert 0 < len(recording.names) == len(set(recording.names))


@pytest.mark.parametrize(
    "name", ["spike_times.npy", "spike_clusters.npy", "params.py", "cluster_group.tsv"]
)
def test_damaged_phy_folders(name, tmp_path):
    np.save(tmp_path / "spike_times.npy", (SPIKES["time"] * 30_000).to_numpy(np.uint64))
    np.save(tmp_path / "spike_clusters.npy", SPIKES["unit"].to_numpy(np.int32))
    (tmp_path / "params.py").write_text("dtype = 'int16'\nsample_rate = 30000.\n")
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n0\tgood\n1\tnoise\n")
    for recording in outcomes(tmp_path / name, lambda _: sd.read(tmp_path)):
        assert np.isfinite(recording.times).all()


@pytest.mark.parametrize("name", EDGE_FILES)
def test_damaged_edge_files(name, tmp_path):
    recording = sd.read(FRAME)
    for damage in (altered, damaged) if name.endswith("json") else (damaged,):
        EDGE_FILES[name](tmp_path / name)
        for edges in outcomes(tmp_path / name, lambda path: read_edges(path, recording), damage):
            assert np.isin(edges, range(3)).all()


@pytest.mark.parametrize("damage", [damaged, altered])
def test_a_damaged_result_that_loads_can_be_shown_and_saved(damage, tmp_path):
    sd.fit(FRAME, 3, bootstrap=2).save(tmp_path / "result.json")
    for network in outcomes(tmp_path / "result.json", sd.load, damage):
        assert len(network.edges) == network.k
        assert repr(network)
        for suffix in ("json", "csv", "graphml", "dot", "html"):
            network.save(tmp_path / f"copy.{suffix}")


def test_a_damaged_checkpoint_never_changes_the_graph(tmp_path):
    def fit(path):
        return sd.fit(symbols(0, 200, [2] * 5), 4, lag=1, checkpoint=path)

    whole = fit(tmp_path / "checkpoint")
    for network in outcomes(tmp_path / "checkpoint", fit):
        assert network.parents == whole.parents
