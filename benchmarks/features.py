"""Every feature at a small size, a usual size and ten times that, by the API and the command line.

Each cell runs in a fresh process on fresh inputs, on all cores. The API's time leaves out imports
and loading kernels; the command's time and peak memory include everything. Give words to pick rows.
"""

import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat
from timing import best_time, header, row

import sparsedig as sd

# Ten times the usual size is ten times the rows, or with "wide" about ten times the pairs.
SIZES = {"small": (8, 500), "usual": (30, 5000), "long": (30, 50_000), "wide": (95, 5000)}
FIXED = {"lag": 1, "k": 8}
# name: (kind of data, file suffix, function or command, options, output suffix)
FEATURES = {
    "defaults, continuous": ("var", "npy", "fit", {}, None),
    "defaults, binary": ("boolean", "npy", "fit", {}, None),
    **{
        f"read {suffix}": ("var", suffix, "fit", FIXED, None)
        for suffix in ("csv", "csv.gz", "parquet", "npz", "mat", "xlsx")
    },
    "discrete": (
        "boolean",
        "npy",
        "fit",
        FIXED | {"estimator": "discrete", "max_parents": 3},
        None,
    ),
    **{
        name: ("var", "npy", "fit", {"estimator": name, "lag": 1}, None)
        for name in ("gaussian", "copula", "nonlinear")
    },
    "knn, 4 nodes": (
        "few",
        "npy",
        "fit",
        {"estimator": "knn", "lag": 1, "k": 2, "max_parents": 1},
        None,
    ),
    "spikes": ("spikes", "csv", "fit", {}, None),
    **{
        f"search {name}": ("var", "npy", "fit", FIXED | {"search": name}, None)
        for name in ("greedy", "exact")
    },
    "in-degree 2": ("var", "npy", "fit", {"lag": 1, "in_degree": 2}, None),
    "connected": ("var", "npy", "fit", {"lag": 1, "in_degree": 2, "connected": True}, None),
    "full graph": ("var", "npy", "full", {"lag": 1}, None),
    "edge scores": ("var", "npy", "scores", {}, None),
    "bootstrap 20": ("var", "npy", "fit", FIXED | {"bootstrap": 20}, None),
    **{
        f"write {suffix}": ("var", "npy", "fit", {"lag": 1}, suffix)
        for suffix in ("json", "graphml", "html", "png")
    },
}
FUNCTIONS = {"fit": "fit", "full": "full_graph", "scores": "edge_scores"}
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
COMMAND = str(Path(sys.executable).with_name("sparsedig"))


@cache
def input_file(folder, kind, suffix, nodes, rows):
    path = Path(folder, f"{kind}-{nodes}-{rows}.{suffix}")
    if kind == "spikes":
        sd.simulate.spikes(nodes, seconds=rows / 10, seed=rows).table().to_csv(path, index=False)
        return path
    simulate = sd.simulate.boolean if kind == "boolean" else sd.simulate.var
    values = simulate(4 if kind == "few" else nodes, rows=rows, seed=rows + nodes).recording.values
    frame = pd.DataFrame(values).add_prefix("x")
    writers = {
        "npy": lambda: np.save(path, values),
        "npz": lambda: np.savez(path, values),
        "mat": lambda: savemat(path, {"values": values}),
        "parquet": lambda: frame.to_parquet(path),
        "xlsx": lambda: frame.to_excel(path, index=False),
    }
    writers.get(suffix, lambda: frame.round(6).to_csv(path, index=False))()
    return path


def through_api(name, path):
    _, _, command, options, suffix = FEATURES[name]

    def job():
        result = getattr(sd, FUNCTIONS[command])(path, progress=False, **options)
        if suffix:
            result.save(f"{path}.{suffix}")

    first = best_time(job, 1)[0]
    print(json.dumps(first if first > 10 else best_time(job, 1)[0]))


def run(arguments):
    """The seconds and peak megabytes of a command."""
    # A child inherits its parent's peak, so a small process stands between.
    report = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *arguments], text=True)
    return tuple(map(float, report.split()))


def through_command(name, path):
    _, _, command, options, suffix = FEATURES[name]
    flags = []
    for option, value in options.items():
        flags += ["-k" if option == "k" else "--" + option.replace("_", "-")]
        flags += [] if value is True else [str(value)]
    return run(
        [COMMAND, command, str(path), *flags, *(["-o", f"{path}.{suffix}"] if suffix else [])]
    )


def start_up(folder):
    def least(*arguments):
        return min(run(arguments)[0] for _ in range(5))

    imports = least(sys.executable, "-c", "import pandas, numba, scipy.linalg")
    header("Command", "Seconds", "Times the imports")
    row("import pandas, numba, scipy.linalg", f"{imports:.2f}", 1)
    files = {kind: input_file(folder, kind, "csv", *SIZES["small"]) for kind in ("var", "boolean")}
    jobs = {"--help": ["--help"]} | {f"fit, small {kind}": ["fit", files[kind]] for kind in files}
    for name, arguments in jobs.items():
        seconds = least(COMMAND, *arguments)
        row(name, f"{seconds:.2f}", f"{seconds / imports:.2f}")
    for kind, path in files.items():
        seconds = run(["env", f"NUMBA_CACHE_DIR={folder}/{kind}", COMMAND, "fit", path])[0]
        row(f"first fit after installing, {kind}", f"{seconds:.1f}", "")


def main(words):
    with tempfile.TemporaryDirectory() as folder:
        if not words or "start-up" in words:
            start_up(folder)
        header("API s / command s / MB", *(f"{nodes} × {rows:,}" for nodes, rows in SIZES.values()))
        for name, (kind, suffix, *_) in FEATURES.items():
            if words and not any(word in name for word in words):
                continue
            cells = []
            for size in SIZES.values():
                path = input_file(folder, kind, suffix, *size)
                api = float(
                    subprocess.check_output([sys.executable, __file__, "--api", name, path])
                )
                seconds, memory = through_command(name, path)
                cells.append(f"{api:.3f} / {seconds:.1f} / {memory:.0f}")
            row(name, *cells)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--api"]:
        through_api(*sys.argv[2:])
    else:
        main(sys.argv[1:])
