"""The full graph, and the score of a graph that is given."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sparsedig.analyses.full_graph import full_budgets
from sparsedig.analyses.graph_score import GraphScore, score
from sparsedig.api.fitting import ESTIMATING, prepared_call
from sparsedig.errors import collected_warnings
from sparsedig.estimators import Estimator
from sparsedig.estimators.spikes import Spikes
from sparsedig.results import Network, load
from sparsedig.selection.estimator import estimator_from_settings


def full_graph(data: Any, **options: Any) -> Network:
    """Test every edge given all other nodes (Definition II.1), and keep those that pass.

    The chance of any false edge is at most `alpha`, by Holm's procedure. The other options are
    those of `fit` that describe the data and the estimator, and `targets`, `require`, `forbid`
    and `covariates`. Rows that cannot support so much conditioning raise an `InputError`.

    >>> import numpy as np
    >>> x = np.random.default_rng(0).integers(0, 2, (500, 3))
    >>> x[1:, 2] = x[:-1, 0] ^ x[:-1, 1]
    >>> full_graph(x).parents
    {0: (), 1: (), 2: (0, 1)}
    """
    allowed = (*ESTIMATING, "alpha", "targets", "require", "forbid", "covariates")
    with (
        collected_warnings() as warnings,
        prepared_call("full_graph", data, _reusable(options), allowed) as call,
    ):
        result = full_budgets(*call)
    return Network(call[0].names, *result, tuple(warnings))


def score_graph(data: Any, graph: Any, truth: Any = None, **options: Any) -> GraphScore:
    """The information that a graph has on some data, which need not be what it was fitted to.

    Args:
        graph: A `Network` or its .json file, `(source, target)` pairs, a mapping from targets to
            parents, a table with `source` and `target` columns, or the path of one.
        truth: The true graph, in any of the same forms. It adds the paper's ratio (8), precision,
            recall and F1.
        options: Those of `fit` that describe the data and the estimator, and `covariates`. A
            `Network` brings its own, which those that are given replace.

    >>> import numpy as np
    >>> x = np.random.default_rng(0).integers(0, 2, (5000, 3))
    >>> x[1:, 1:] = x[:-1, :1]
    >>> x[0] = 0, 0, 1
    >>> result = score_graph(x, [(0, 1)], truth=[(0, 1), (0, 2)], lag=1)
    >>> round(result.ratio, 2), result.precision, result.recall
    (0.5, 1.0, 0.5)
    """
    if isinstance(graph, str | os.PathLike) and Path(graph).suffix.lower() == ".json":
        graph = load(graph)
    own_lags: dict[str, int] = {}
    if isinstance(graph, Network):
        inherited = _inherited(graph.settings, options)
        if isinstance(lags := inherited.get("target_lag"), list):
            own_lags = dict(zip(map(str, graph.nodes), lags, strict=True))
            inherited["target_lag"] = max(lags)
        options = inherited | options
    allowed = (*ESTIMATING, "covariates")
    with prepared_call("score_graph", data, _reusable(options), allowed) as call:
        return score(*call, graph, truth, own_lags)


def _reusable(options: dict[str, Any]) -> dict[str, Any]:
    """The options may be read twice, which would find a generator empty."""
    return {
        name: list(each) if isinstance(each, Iterator) else each for name, each in options.items()
    }


def _inherited(settings: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that make a score comparable with the fit that has these settings."""
    names = ["correction", "adjust", "covariates"]
    # A target's history follows a lag that is given.
    names += [] if "lag" in given else ["lag", "target_lag"]
    inherited = {name: settings[name] for name in names if name in settings.keys() - given}
    if "estimator" in settings and "estimator" not in given:
        inherited["estimator"] = _estimator(settings)
    return inherited


def _estimator(settings: Mapping[str, Any]) -> Estimator:
    if settings["estimator"] == Spikes.name:
        return Spikes(step=settings["step_seconds"])
    return estimator_from_settings(settings)
