"""Every feature at a small size, a usual size and ten times that, by the API and the command line.

Each figure comes from a fresh process, on all cores. A call's time leaves out imports and loading
kernels, and a command's has everything. Give names of features or groups to pick some.
"""

import argparse
import sys
import tempfile
from functools import cache
from pathlib import Path

from feature_baselines import BASELINES
from feature_list import FEATURES
from timing import COMMAND, best_time, header, row, run_process

# Ten times the usual size is ten times the rows, or ten times the nodes.
SIZES = ((10, 500), (50, 5000), (50, 50_000), (500, 5000))
JOBS = {
    f"{group}/{name}": feature.job
    for group, features in FEATURES.items()
    for name, feature in features.items()
} | {f"baseline/{name}": job for name, job in BASELINES.items()}


def time_job(name, small, path):
    """The work of a child process. The small input loads the kernels."""
    JOBS[name](small)()
    job = JOBS[name](path)
    seconds, result = best_time(job, 1)
    seconds = min(seconds, best_time(job, 3 if seconds < 0.3 else 1)[0]) if seconds < 3 else seconds
    print(seconds * (result if type(result) is float else 1))


@cache
def through_api(name, small, path):
    _, megabytes, output = run_process(sys.executable, __file__, "--job", name, small, path)
    return float(output), megabytes


def short(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def measure(folder, group, name):
    from feature_inputs import input_file

    feature, cells = FEATURES[group][name], []
    paths = [input_file(folder, feature.input, *size) for size in SIZES]
    for path, size in zip(paths, SIZES, strict=True):
        input_file(folder, "var.edges.csv", *size)
        ours, _ = through_api(f"{group}/{name}", paths[0], path)
        theirs, their_peak = through_api(f"baseline/{feature.baseline}", paths[0], path)
        seconds, peak, _ = run_process(COMMAND, *feature.command(path))
        cells.append(
            f"{short(1000 * ours)} ({short(1000 * theirs)}) / {seconds:.1f} / "
            f"{peak:.0f} ({their_peak:.0f})"
        )
    row(name, feature.baseline, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--inputs", type=Path, help="A folder in which inputs are kept for reruns.")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        return time_job(arguments.job[0], *map(Path, arguments.job[1:]))
    print("Each cell: the call in ms (baseline) / the command in s / its peak in MB (baseline).")
    with tempfile.TemporaryDirectory() as folder:
        for group, features in FEATURES.items():
            picked = arguments.names or features
            if names := [name for name in features if name in picked or group in picked]:
                header(group, "Baseline", *(f"{nodes} × {rows:,}" for nodes, rows in SIZES))
            for name in names:
                measure(arguments.inputs or Path(folder), group, name)
    return None


if __name__ == "__main__":
    main()
