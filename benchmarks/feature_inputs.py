"""Fresh inputs for `features.py`, named `KIND-NODES-ROWS.SUFFIX` and written on first use."""

import math
from functools import cache

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

import sparsedig as sd

SAMPLE_RATE = 30_000


@cache
def simulated(kind, nodes, rows):
    seed = nodes + rows
    if kind == "spikes":
        return sd.simulate.spikes(nodes, seconds=rows / 10, seed=seed)
    if kind == "few":  # for the knn estimator, whose pairs grow as other jobs' nodes do
        return sd.simulate.var(round(math.sqrt(nodes / 4) + 0.5) + 1, rows=rows, seed=seed)
    generator = getattr(sd.simulate, kind if kind in ("boolean", "mixed") else "var")
    return generator(nodes, rows=rows, seed=seed)


def table_of(kind, nodes, rows):
    table = simulated(kind, nodes, rows).table()
    if kind == "seasons":
        table.iloc[:, 1::2] += 2 * np.sin(np.arange(rows) * np.pi / 12)[:, None]
    if kind == "heavy":
        noise = np.random.default_rng(rows).standard_t(3, (rows, nodes))
        table.iloc[:, 1:] += 0.3 * noise
    if kind == "factor":
        factor = simulated("var", 2, rows).recording.values[:, :1]
        table.iloc[:, 1:] += factor * np.random.default_rng(rows).uniform(0.5, 1.5, nodes)
    if kind == "long":
        table["time"] = pd.date_range("2020", periods=rows, freq="min")
        return table.melt("time", var_name="name")
    return table


def input_file(folder, name, nodes, rows):
    kind, suffix = name.split(".", 1)
    path = folder / f"{kind}-{nodes}-{rows}.{suffix}"
    if not path.exists():
        WRITERS[suffix](table_of(kind, nodes, rows), path)
    return path


def values_of(table):
    return np.ascontiguousarray(table.drop(columns="time"))


def write_text(table, path):
    table.to_csv(path, index=False, float_format="%.6f")


def write_hdf5_matlab(table, path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["values"] = values_of(table).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_nwb(table, path):
    table = table.sort_values("unit", kind="stable")
    units, counts = np.unique(table["unit"], return_counts=True)
    with h5py.File(path, "w") as file:
        file["units/id"], file["units/spike_times"] = units, table["time"]
        file["units/spike_times_index"] = counts.cumsum()


def write_phy(table, path):
    path.mkdir()
    np.save(path / "spike_times.npy", (table["time"] * SAMPLE_RATE).to_numpy(np.uint64))
    np.save(path / "spike_clusters.npy", table["unit"].to_numpy(np.int32))
    (path / "params.py").write_text(f"sample_rate = {SAMPLE_RATE}\n")


WRITERS = {
    "csv": write_text,
    "csv.gz": write_text,
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "npy": lambda table, path: np.save(path, values_of(table)),
    "npz": lambda table, path: np.savez(path, values_of(table)),
    "mat": lambda table, path: savemat(path, {"values": values_of(table)}),
    "v73.mat": write_hdf5_matlab,
    "nwb": write_nwb,
    "phy": write_phy,
    "edges.csv": lambda table, path: sd.fit(values_of(table), lag=1).save(path),
    "json": lambda table, path: sd.fit(table, 2 * table.shape[1] - 2, lag=1).save(path),
}
