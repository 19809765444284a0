"""Time the reader against `pandas.read_csv`, and many short trials against one long one.

Run `python benchmarks/reading.py`. It exits with status 1 if a target is missed.
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from sparsedig.readers import read

ROWS, NODES = 360_000, 50
TRIALS = 1_000_000
REPEATS = 3


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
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
        results = large_file(Path(scratch)) + short_trials(Path(scratch))
    sys.exit(not all(results))
