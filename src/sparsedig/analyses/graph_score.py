"""How much a given graph explains of given data, and how close it is to a known truth."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparsedig.errors import InputError, warn
from sparsedig.estimators.scorer import TIE
from sparsedig.execution import Runner
from sparsedig.inference.preparing import prepare
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.readers.edge_lists import read_edges, read_nodes
from sparsedig.recording import Recording

EdgeSet = set[tuple[int, int]]


@dataclass(frozen=True)
class GraphScore:
    """A graph on one recording. What compares it with a truth is `None` without one.

    Attributes:
        k: The graph's number of edges.
        information: Directed information from parents to targets, summed, in bits per step.
        ratio: `information` over `true_information`, the paper's ratio (8).
        precision: The share of the graph's edges that are true.
        recall: The share of the true edges that are in the graph.
        by_target: Each node's part of `information`.
        settings: The estimator and lags that were used.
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


def score(
    recording: Recording,
    options: Options,
    runner: Runner,
    graph: Any,
    truth: Any,
    own_lags: Mapping[str, int],
) -> GraphScore:
    """Both graphs are valued by one scorer, and so on the same rows.

    `own_lags` shortens the own history of some nodes, by their spelling.
    """
    edges = _edges("graph", graph, recording)
    true_edges = None if truth is None else _edges("truth", truth, recording)
    study = prepare(recording, options, runner)
    if own_lags and study.design and study.estimator:
        lags = [own_lags.get(str(name), min(own_lags.values())) for name in recording.names]
        design = replace(study.design, own_lags=np.array(lags)[study.usable])
        scorer = study.estimator.scorer(design, options.correction, runner)
        study = replace(study, scorer=scorer, settings=study.settings | {"target_lag": lags})
    covariates = read_nodes(options.covariates, recording)
    values = _values(study, edges, covariates, recording, runner)
    information, compared = float(values.sum()), {}
    if true_edges is not None:
        whole = float(_values(study, true_edges, covariates, recording, runner).sum())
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
        len(edges), information, by_target=by_target, settings=study.settings, **compared
    )


def _edges(role: str, edges: Any, recording: Recording) -> EdgeSet:
    """Without loops, which many truth files list: a node's own past is always given."""
    try:
        pairs = read_edges(edges, recording).tolist()
    except InputError as error:
        raise InputError(f"{role}: {error}") from error.__cause__
    return {(source, target) for source, target in pairs if source != target}


def _values(
    study: Study, edges: EdgeSet, covariates: list[int], recording: Recording, runner: Runner
) -> np.ndarray:
    """Each node's information. Edges at a covariate or at a node that was set aside add 0."""
    usable, scorer = study.usable.tolist(), study.scorer
    places = {node: place for place, node in enumerate(usable) if node not in covariates}
    parents = defaultdict(list)
    for source, target in sorted(edges):
        if source in places and target in places:
            parents[target].append(places[source])
    study.check_capacity(max(map(len, parents.values()), default=0))

    def value(target: int) -> float:
        return scorer.information(places[target], tuple(parents[target]))

    values = np.zeros(len(recording.names))
    values[list(parents)] = list(runner.each(value, list(parents), scorer.evidence_work))
    return values


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
