"""`sd.fit(data)` on recordings with outliers, breaks, seasons, hidden causes and missing values.

Sections: standard, variations, held_out, lookalikes. Give their names to run only some. The first
reads its cases from `../shared/nuisances.py`, and is skipped without that file.
"""

import runpy
import sys
from functools import partial

import numpy as np
from outside import DATA
from spoiled import HELD_OUT, INSTRUMENTS, LOOKALIKES, VARIATIONS
from threadpoolctl import threadpool_limits
from timing import header, row

import sparsedig as sd

SEED, RUNS, LINKED_RUNS = 5000, 40, 8
# The most runs with a false edge that a true share of 10% gives, 19 times in 20.
MAX_FALSE_RUNS = 7
STANDARD_INSTRUMENTS = ("mixed_by_the_sensors", "low_pass_filtered", "slow_sensors_held")


def edges_found(data):
    edges = sd.fit(data, workers=1, progress=False).edges
    return set(zip(edges.source, edges.target, strict=True))


def mean_f1(make):
    results = [(edges_found(data), truth) for data, truth in map(make, range(LINKED_RUNS))]
    return np.mean([2 * len(found & truth) / (len(found) + len(truth)) for found, truth in results])


def table(cases, unrecoverable):
    """Print the share of runs with a false edge and the F1 of each case, and return the misses."""
    header("Case", "Runs with a false edge", "F1")
    missed = []
    for name, make in cases.items():
        false = sum(bool(edges_found(make(SEED + run, False)[0])) for run in range(RUNS))
        f1 = mean_f1(lambda run, make=make: make(SEED + run, True))
        row(name.replace("_", " "), f"{false / RUNS:.0%}", f"{f1:.2f}")
        if false > MAX_FALSE_RUNS or (f1 < 0.9 and name not in unrecoverable):
            missed.append(name)
    return missed


def standard():
    if not (path := DATA.parent / "nuisances.py").exists():
        return []
    module = runpy.run_path(str(path))
    cases = {name: partial(module["make"], name) for name in module["CASES"]}
    return table(cases, STANDARD_INSTRUMENTS)


def variations():
    return table(VARIATIONS | INSTRUMENTS, INSTRUMENTS)


def held_out():
    return table(HELD_OUT, ())


def lookalikes():
    header("True links that resemble a nuisance", "F1")
    scores = {
        name: mean_f1(lambda run, make=make: make(SEED + run)) for name, make in LOOKALIKES.items()
    }
    for name, f1 in scores.items():
        row(name, f"{f1:.2f}")
    return [name for name, f1 in scores.items() if f1 < 0.95]


if __name__ == "__main__":
    sections = {each.__name__: each for each in (standard, variations, held_out, lookalikes)}
    with threadpool_limits(1):
        missed = [name for section in sys.argv[1:] or sections for name in sections[section]()]
    if missed:
        sys.exit(f"Missed a target: {', '.join(missed)}.")
