"""Time the reader against each format's own library, and many short trials against one long one.

Run `python benchmarks/reading.py`. It exits with status 1 if a target is missed. With `--cpu`, it
counts processor time, which a busy machine disturbs less.
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sparsedig.readers import read

ROWS, NODES = 360_000, 50
TRIALS = 1_000_000
REPEATS = 5
STOPWATCH = time.process_time if "--cpu" in sys.argv else time.perf_counter


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = STOPWATCH()
        work()
        times.append(STOPWATCH() - start)
    return min(times)


def resident(kind: str) -> int:
    """A figure of this process's memory in bytes, on Linux."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"{kind}:")[2].split()[0])


def peaks_over_array(path: Path) -> tuple[float, float]:
    """How a fresh process grows while reading, in sizes of the array: allocated, and resident.

    pandas maps the file into memory. Those pages count as resident, but the system can drop them.
    """
    allocated, before = [resident("RssAnon")], resident("VmRSS")
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read, path)
        while not reading.done():
            allocated.append(resident("RssAnon"))
            time.sleep(0.001)
    size = reading.result().values.nbytes
    return (max(allocated) - allocated[0]) / size, (resident("VmHWM") - before) / size


def report(name: str, ratio: float, target: float, detail: str = "") -> bool:
    """Print one result, and say whether it met its target."""
    print(f"{name:<44}{ratio:6.2f} times (target {target})  {detail}")
    return ratio <= target


def compare(name: str, ours: float, theirs: float, target: float) -> bool:
    return report(name, ours / theirs, target, f"{ours:.3f} s against {theirs:.3f} s")


def large_file(folder: Path) -> list[bool]:
    path = folder / "large.csv"
    values = np.random.default_rng(0).normal(size=(ROWS, NODES))
    header = ",".join(["time", *(f"x{node}" for node in range(NODES))])
    table = np.column_stack([np.arange(ROWS), values])
    np.savetxt(path, table, ["%d"] + ["%.6f"] * NODES, ",", header=header, comments="")
    name = f"{path.stat().st_size / 1e6:.0f} MB CSV"
    ours, theirs = seconds(lambda: read(path)), seconds(lambda: pd.read_csv(path))
    met = [compare(f"{name}, against pandas.read_csv", ours, theirs, 1.3)]
    if sys.platform == "linux":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            allocated, mapped = pool.submit(peaks_over_array, path).result()
        detail = f"{mapped:.2f} with the mapped file"
        met.append(report(f"{name}, allocated over the array", allocated, 3, detail))
    return met


def signal_files(folder: Path) -> list[bool]:
    """Ten minutes of 64 channels at 500 Hz, against MNE's load of the samples."""
    import mne

    mne.set_log_level("error")
    samples = np.random.default_rng(0).normal(0, 1e-5, (64, 300_000))
    raw, met = mne.io.RawArray(samples, mne.create_info(64, 500, "eeg")), []
    for name in ("a.edf", "a.bdf", "a_raw.fif", "a.vhdr", "a.set"):
        path = folder / name
        (raw.save if name.endswith("fif") else raw.export)(path)
        ours = seconds(partial(read, path))
        theirs = seconds(partial(mne.io.read_raw, path, preload=True))
        met.append(compare(f"{path.suffix}, against mne.io.read_raw", ours, theirs, 1.5))
    return met


def cell_files(folder: Path) -> list[bool]:
    """20,000 cells and 1,000 genes, against anndata's load."""
    import anndata
    import scipy.sparse

    random = np.random.default_rng(0)
    counts = random.poisson(0.2, (20_000, 1000)).astype(np.float32)
    # Not every anndata can write the strings of pandas 3.
    cells, genes = (pd.DataFrame(index=pd.Index(map(str, range(n)), object)) for n in counts.shape)
    cells["dpt_pseudotime"], path, met = random.random(len(cells)), folder / "cells.h5ad", []

    def load() -> object:
        data = anndata.read_h5ad(path)
        matrix = data.X[np.argsort(data.obs["dpt_pseudotime"].to_numpy())]
        return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix

    for kind, matrix in ("dense", counts), ("sparse", scipy.sparse.csr_matrix(counts)):
        anndata.AnnData(matrix, cells, genes).write_h5ad(path)
        ours, bare = seconds(partial(read, path)), seconds(partial(anndata.read_h5ad, path))
        met.append(compare(f"{kind} .h5ad, against anndata.read_h5ad", ours, bare, 1.5))
        compare("  and with its rows made dense and ordered", ours, seconds(load), 1.5)
    return met


def short_trials(folder: Path) -> list[bool]:
    rows = np.arange(2 * TRIALS)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(len(rows), 4)), columns=list("abcd"))
    many, one = folder / "many.csv", folder / "one.csv"
    frame.round(4).assign(trial=rows // 2, time=rows % 2).to_csv(many, index=False)
    frame.round(4).assign(trial=0, time=rows).to_csv(one, index=False)
    ours, theirs = seconds(lambda: read(many)), seconds(lambda: read(one))
    return [compare("A million two-row trials, against one trial", ours, theirs, 1.5)]


def small_inputs() -> None:
    array = np.random.default_rng(0).normal(size=(2000, 20))
    frame = pd.DataFrame(array).add_prefix("x")
    print(f"{'2,000 x 20 array':<44}{1e3 * seconds(lambda: read(array), 50):6.2f} ms")
    print(f"{'2,000 x 20 frame':<44}{1e3 * seconds(lambda: read(frame), 50):6.2f} ms")


if __name__ == "__main__":
    small_inputs()
    with tempfile.TemporaryDirectory() as scratch:
        parts = large_file, signal_files, cell_files, short_trials
        results = [met for part in parts for met in part(Path(scratch))]
    sys.exit(not all(results))
