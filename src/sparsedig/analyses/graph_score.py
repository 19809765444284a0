"""How much a given graph explains of given data, and how close it is to a known truth."""

import math
import os
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sparsedig.analyses.calls import ESTIMATING, prepared_call
from sparsedig.design.delays import Window
from sparsedig.errors import InputError, warn
from sparsedig.estimators.scorer import TIE
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.readers.edge_lists import read_edges, read_nodes
from sparsedig.recording import Recording
from sparsedig.results import Network, load
from sparsedig.results.changes import Changes
from sparsedig.selection import Selection, select
from sparsedig.selection.estimator import estimator_from_settings

EdgeSet = set[tuple[int, int]]
Windows = Mapping[tuple[str, str], Window]


@dataclass(frozen=True)
class GraphScore:
    """A graph on one recording. What compares it with a truth is `None` without one.

    Attributes
    ----------
    k
        The graph's number of edges.
    information
        Directed information from parents to targets, summed, in bits per step.
    ratio
        `information` over `true_information`, the paper's ratio (8).
    precision
        The share of the graph's edges that are true.
    recall
        The share of the true edges that are in the graph.
    by_target
        Each node's part of `information`.
    settings
        The estimator and lags that were used.
    """

    k: int
    information: float
    true_information: float | None = None
    ratio: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    by_target: dict[Hashable, float] = field(default_factory=dict, repr=False)
    settings: dict[str, Any] = field(default_factory=dict, repr=False)


def score_graph(data: Any, graph: Any, truth: Any = None, **options: Any) -> GraphScore:
    """The information that a graph has on some data, which need not be what it was fitted to.

    Parameters
    ----------
    data
        As in `fit`.
    graph
        A `Network` or its .json file, `(source, target)` pairs, a mapping from targets to
        parents, a table with `source` and `target` columns, or the path of one.
    truth
        The true graph, in any of the same forms. It adds the paper's ratio (8), precision,
        recall and F1.
    **options
        Those of `fit` that describe the data and the estimator, `covariates` and
        `interventions`. A `Network` brings all but the last, which those that are given replace.

    Returns
    -------
    GraphScore

    Examples
    --------
    >>> x = np.random.default_rng(0).integers(0, 2, (5000, 3))
    >>> x[1:, 1:] = x[:-1, :1]
    >>> x[0] = 0, 0, 1
    >>> result = score_graph(x, [(0, 1)], truth=[(0, 1), (0, 2)], lag=1)
    >>> round(result.ratio, 2), result.precision, result.recall
    (0.5, 1.0, 0.5)
    """
    if isinstance(graph, str | os.PathLike) and Path(graph).suffix.lower() == ".json":
        graph = load(graph)
    if isinstance(graph, Changes):
        raise InputError("That result holds several networks. Give one of them as the graph.")
    own_lags: dict[str, int] = {}
    windows: Windows = {}
    if isinstance(graph, Network):
        inherited = _inherited(graph.settings, options)
        if "lag" in inherited and (model := graph.specification or {}).get("delays"):
            names = [str(graph.nodes[node]) for node in model["nodes"]]
            inherited["lag"] = model["lag"]
            windows = {
                (names[each["source"]], names[each["target"]]): tuple(each["lags"])
                for each in model["delays"]
            }
        if isinstance(lags := inherited.get("target_lag"), list):
            own_lags = dict(zip(map(str, graph.nodes), lags, strict=True))
            inherited["target_lag"] = max(lags)
        options = inherited | options
    allowed = (*ESTIMATING, "covariates", "interventions")
    with prepared_call("score_graph", data, options, allowed) as call:
        return _score(*call, graph, truth, own_lags, windows)


def _inherited(settings: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that make a score comparable with the fit that has these settings."""
    if settings.get("same_step"):
        raise InputError("score_graph values only lagged edges, and this fit allowed lag 0.")
    names = ["correction", "adjust", "covariates"]
    # A target's history follows a lag that is given.
    names += [] if given.keys() & {"lag", "max_lag"} else ["lag", "target_lag"]
    inherited = {name: settings[name] for name in names if name in settings.keys() - given}
    if "estimator" in settings and "estimator" not in given:
        inherited["estimator"] = estimator_from_settings(settings)
    return inherited


def _score(
    recording: Recording,
    options: Options,
    runner: Runner,
    graph: Any,
    truth: Any,
    own_lags: Mapping[str, int],
    windows: Windows,
) -> GraphScore:
    """Both graphs are valued by one scorer, and so on the same rows.

    `own_lags` shortens the own history of some nodes, and `windows` gives some pairs their own
    delays, by their spelling.
    """
    edges = _edges("graph", graph, recording)
    true_edges = None if truth is None else _edges("truth", truth, recording)
    selection = select(recording, options, runner, own_lags, windows)
    covariates = read_nodes(options.covariates, recording)
    values = _values(selection, edges, covariates, recording, runner)
    information, compared = float(values.sum()), {}
    if true_edges is not None:
        whole = float(_values(selection, true_edges, covariates, recording, runner).sum())
        if whole <= TIE:
            warn("The true graph has no information on this data, so the ratio is undefined.")
        shared = len(edges & true_edges)
        compared = {
            "true_information": whole,
            "ratio": information / whole if whole > TIE else math.nan,
            "precision": _share(shared, len(edges)),
            "recall": _share(shared, len(true_edges)),
            "f1": _share(2 * shared, len(edges) + len(true_edges)),
        }
    by_target = dict(zip(recording.names, values.tolist(), strict=True))
    return GraphScore(
        len(edges), information, by_target=by_target, settings=selection.settings, **compared
    )


def _edges(role: str, edges: Any, recording: Recording) -> EdgeSet:
    """Without loops, which many truth files list: a node's own past is always given."""
    try:
        pairs = read_edges(edges, recording).tolist()
    except InputError as error:
        raise InputError(f"{role}: {error}") from error.__cause__
    return {(source, target) for source, target in pairs if source != target}


def _values(
    selection: Selection,
    edges: EdgeSet,
    covariates: list[int],
    recording: Recording,
    runner: Runner,
) -> np.ndarray:
    """Each node's information. Edges at a covariate or at a node that was set aside add 0."""
    usable, scorer = selection.positions.tolist(), selection.scorer
    places = {node: place for place, node in enumerate(usable) if node not in covariates}
    parents = defaultdict(list)
    for source, target in sorted(edges):
        if source in places and target in places:
            parents[target].append(places[source])
    selection.check_capacity(max(map(len, parents.values()), default=0))

    def value(target: int) -> float:
        return scorer.information(places[target], tuple(parents[target]))

    values = np.zeros(len(recording.names))
    values[list(parents)] = list(runner.each(value, list(parents), scorer.tests.work))
    return values


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
