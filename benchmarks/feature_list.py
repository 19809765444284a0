"""The rows of `features.py`: each feature as a call and as a command, with its baseline."""

import os
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple

from feature_baselines import PLAIN

import sparsedig as sd

# The flags that are an estimator's settings in Python.
SETTINGS = ("bins", "ordinal")
NODES = object()  # as an option's value: the number of nodes


class Feature(NamedTuple):
    """`job` and `command` take the input's path. `job` returns the call to time."""

    input: str
    baseline: str
    job: Callable
    command: Callable


def flags_of(options):
    flags = []
    for option, value in options.items():
        name = option.replace("_", "-")
        flags.append("-k" if name == "k" else f"--no-{name}" if value is False else f"--{name}")
        flags += [] if isinstance(value, bool) else [value]
    return flags


def reading(name, baseline):
    """No command only reads, so this is the lightest fit."""
    options = {"k": 0, "lag": 1, "adjust": False}
    options |= {} if name.startswith("spikes") else {"estimator": "gaussian"}
    return Feature(
        name,
        baseline,
        lambda path: partial(sd.read, path),
        lambda path: ["fit", path, *flags_of(options)],
    )


def fitting(name, baseline, function="fit", command="fit", **options):
    def given(path):
        nodes = int(path.name.split("-")[1])
        return {
            option: nodes if value is NODES else value(path) if callable(value) else value
            for option, value in options.items()
        }

    def job(path):
        keywords, recording = given(path), sd.read(path)
        if settings := {each: keywords.pop(each) for each in SETTINGS if each in keywords}:
            keywords["estimator"] = sd.Discrete(**settings)

        def call():
            getattr(sd, function)(recording, **keywords)
            if "checkpoint" in keywords:
                keywords["checkpoint"].unlink(missing_ok=True)

        return call

    return Feature(name, baseline, job, lambda path: [command, path, *flags_of(given(path))])


def changing(name="var.npy", **options):
    """The plain fit, with some options changed. `None` leaves one out."""
    options = {
        option: value
        for option, value in (PLAIN | {"k": NODES} | options).items()
        if value is not None
    }
    return fitting(name, "plain fit", **options)


def writing(suffix, baseline):
    return Feature(
        "var.json",
        baseline,
        lambda path: partial(sd.load(path).save, f"{path}.{suffix}"),
        lambda path: ["show", path, "--format", "csv", "-o", f"{path}.{suffix}"],
    )


def print_table(network):
    from sparsedig.output.terminal import print_graph

    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        print_graph(network)


def beside(suffix):
    return lambda path: path.with_suffix(suffix)


VAR, PAIRS = "statsmodels VAR", "pyinform"
FEATURES = {
    "Readers": {
        "csv": reading("var.csv", "read_csv"),
        "csv.gz": reading("var.csv.gz", "read_csv"),
        "long csv with dates": reading("long.csv", "read_csv, pivot"),
        "Parquet": reading("var.parquet", "read_parquet"),
        "xlsx": reading("var.xlsx", "read_excel"),
        "npy": reading("var.npy", "numpy.load"),
        "npz": reading("var.npz", "numpy.load, npz"),
        "mat": reading("var.mat", "loadmat"),
        "mat 7.3": reading("var.v73.mat", "h5py"),
        "spike csv": reading("spikes.csv", "read_csv"),
        "NWB": reading("spikes.nwb", "h5py, sort"),
        "Phy": reading("spikes.phy", "numpy.load, sort"),
    },
    "Estimators": {
        "plain fit": fitting("var.npy", VAR, **PLAIN, k=NODES),
        "gaussian": fitting("var.npy", VAR, estimator="gaussian", lag=1),
        "copula": fitting("var.npy", VAR, estimator="copula", lag=1),
        "mixed": fitting("mixed.parquet", VAR, estimator="mixed", lag=1),
        "nonlinear": fitting("var.npy", VAR, estimator="nonlinear", lag=1),
        "discrete": fitting("boolean.npy", PAIRS, estimator="discrete", lag=1),
        "4 bins": fitting("var.npy", PAIRS, bins=4, lag=1),
        "ordinal 3": fitting("var.npy", PAIRS, ordinal=3, lag=1),
        "knn": fitting("few.npy", "Tigramite CMIknn", estimator="knn", lag=1, k=2, max_parents=1),
        "spikes": fitting("spikes.phy", "pynapple"),
    },
    "Searches and structures": {
        "greedy": changing(search="greedy"),
        "exact": changing(search="exact"),
        "checkpoint": changing(checkpoint=beside(".checkpoint")),
        "in-degree 2": changing(k=None, in_degree=2),
        "tree": changing(k=None, in_degree=1, connected=True),
        "connected 2": changing(k=None, in_degree=2, connected=True),
        "full graph": fitting("var.npy", VAR, "full_graph", "full", **PLAIN),
        "score a graph": fitting(
            "var.npy", "plain fit", "score_graph", "score", graph=beside(".edges.csv"), **PLAIN
        ),
        "edge scores": fitting("var.npy", "plain fit", "edge_scores", "scores", **PLAIN),
        "20 resamples": changing(bootstrap=20),
    },
    "Automatic choices": {
        "k": changing(k=None),
        "lags": changing(lag=None),
        "estimator": changing(estimator=None),
        "trends, none": changing(adjust=None),
        "trends, a season": changing("seasons.npy", adjust=None),
        "all, continuous": fitting("var.npy", VAR),
        "all, heavy tails": fitting("heavy.npy", VAR),
        "all, hidden factor": fitting("factor.npy", VAR),
        "all, binary": fitting("boolean.npy", PAIRS),
    },
    "Outputs": {
        "load": Feature(
            "var.json",
            "json.loads",
            lambda path: partial(sd.load, path),
            lambda path: ["show", path, "-k", 0],
        ),
        "table": Feature(
            "var.json",
            "to_string",
            lambda path: partial(print_table, sd.load(path)),
            lambda path: ["show", path],
        ),
        "json": writing("json", "json.dumps"),
        **{suffix: writing(suffix, "to_csv") for suffix in ("csv", "dot", "graphml")},
        "html": writing("html", "spring_layout"),
        **{suffix: writing(suffix, "draw_networkx") for suffix in ("png", "svg", "pdf")},
    },
}
