"""Proved Gaussian optima on one core: against the Gram product, and against R's leaps.

The second part needs `Rscript` with the leaps package (Debian: r-cran-leaps).
The argument `huge` runs 5,000 series instead, which takes some minutes and about 5 GB.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_time, header, peak_megabytes, row

import sparsedig as sd

PAPER = {"estimator": "gaussian", "lag": 1, "correction": False, "workers": 1, "progress": False}
LEAPS = """
library(leaps)
data <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
time <- system.time(fit <- regsubsets(data[, -1], data[, 1], nvmax = 5, really.big = TRUE))
cat(time[["elapsed"]], "\\n")
for (size in 1:5) cat(which(summary(fit)$which[size, -1]), "\\n")
"""


def large_var():
    values = sd.simulate.var(1000, rows=20_000, seed=11).recording.values
    past, present = values[:-1], values[1:]
    with threadpool_limits(1):
        square, _ = best_time(lambda: past.T @ past)
        gram = square + best_time(lambda: past.T @ present)[0]
    header(
        "k", "Fit, s", "Times the Gram product", "Times past × past alone", "Proved", "Gap, bits"
    )
    for k in (1000, 1400, 2000):
        seconds, network = best_time(lambda: sd.fit(values, k, **PAPER), 2)  # noqa: B023
        gap = network.certificate.upper_bound - network.information
        ratios = f"{seconds / gram:.1f}", f"{seconds / square:.1f}"
        row(k, f"{seconds:.2f}", *ratios, network.certificate.optimal, f"{gap:.2f}")
        if k == 1000:
            memory = peak_megabytes()
    print(f"\nGram product {gram:.2f} s; peak memory at k = 1,000: {memory:.0f} MB")


def huge_var():
    values = sd.simulate.var(5000, rows=20_000, seed=11).recording.values
    past, present = values[:-1], values[1:]
    with threadpool_limits(1):
        gram = sum(best_time(lambda: past.T @ each, 1)[0] for each in (past, present))  # noqa: B023
    header("Settings", "Fit, s", "Times the Gram product", "Proved", "Peak so far, MB")
    for name, options in (("The paper's", PAPER), ("lag=1", {"lag": 1, "workers": 1})):
        seconds, proved = best_time(lambda: sd.fit(values, 5000, **options).certificate.optimal, 1)  # noqa: B023
        row(name, f"{seconds:.0f}", f"{seconds / gram:.1f}", proved, f"{peak_megabytes():.0f}")


def design(correlation, effects, size, seed, rows=2000, columns=100):
    random = np.random.default_rng(seed)
    inputs = random.standard_normal((rows, columns))
    for column in range(1, columns):
        inputs[:, column] *= np.sqrt(1 - correlation**2)
        inputs[:, column] += correlation * inputs[:, column - 1]
    causes = inputs[:, random.choice(columns, effects, replace=False)]
    output = causes @ (size * random.choice([-1, 1], effects)) + random.standard_normal(rows)
    return np.column_stack([output, inputs])


def leaps(table):
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "data.csv"), Path(folder, "leaps.R")
        np.savetxt(data, table, delimiter=",")
        script.write_text(LEAPS)
        lines = subprocess.check_output(["Rscript", script, data], text=True).splitlines()
    return float(lines[0]), [tuple(map(int, line.split())) for line in lines[1:]]


def best_subsets():
    header("Design", "Seed", "leaps, s", "sparsedig, s", "Ratio", "Same optima")
    designs = {
        "easy": (0, 5, 0.5),
        "AR(0.9), ten weak effects": (0.9, 10, 0.08),
        "AR(0.9), no effect": (0.9, 1, 0),
    }
    for name, settings in designs.items():
        for seed in range(3):
            table = design(*settings, seed)
            # A regression is one target whose inputs come a step before it.
            series = np.vstack([table, table[:1]])
            series[:, 0] = np.roll(series[:, 0], 1)
            options = {"targets": [0], "target_lag": 0, "search": "exact"}
            ours, network = best_time(lambda: sd.fit(series, 5, **options, **PAPER))  # noqa: B023
            theirs, sets = leaps(table)
            same = sets == [network.at(size).parents[0] for size in range(1, 6)]
            row(name, seed, f"{theirs:.2f}", f"{ours:.4f}", f"{theirs / ours:.0f}", same)


if __name__ == "__main__":
    if "huge" in sys.argv:
        huge_var()
    else:
        large_var()
        if shutil.which("Rscript"):
            best_subsets()
