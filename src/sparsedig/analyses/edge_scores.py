"""Rank every pair of nodes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.analyses.calls import ESTIMATING, prepared_call
from sparsedig.analyses.same_step import select_structural, structural_odds
from sparsedig.design.autoregression import autoregression, by_series
from sparsedig.design.design import Design
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.selection import Selection, select
from sparsedig.statistics.edge_odds import log_odds

FEW_ROWS = 1000
MIN_F_RATIO = 3.0  # for a node's deterministic terms to count


def edge_scores(data: Any, **options: Any) -> pd.DataFrame:
    """Rank every pair of nodes: a higher score is more likely an edge.

    Parameters
    ----------
    data
        As in `fit`.
    **options
        Those of `fit` that describe the data and the estimator, and `targets`, `forbid`,
        `covariates`, `same_step` and `client`.

    Returns
    -------
    pandas.DataFrame
        log₂(1 + odds), with a row for each source. It is 0 for a pair that cannot be an edge.

    Examples
    --------
    >>> x = np.random.default_rng(0).standard_normal((500, 3))
    >>> x[1:, 2] += x[:-1, 0]
    >>> edge_scores(x).stack().idxmax() == (0, 2)
    True
    """
    allowed = (*ESTIMATING, "targets", "forbid", "covariates", "same_step", "client")
    with prepared_call("edge_scores", data, options, allowed) as (recording, checked, runner):
        if checked.same_step:
            selection = select_structural(recording, checked, runner)
            odds = structural_odds(selection, checked, runner)
        else:
            selection = select(recording, checked, runner)
            odds = _averaged_odds(recording, selection, checked, runner)
    scores = np.zeros((len(recording.names),) * 2)
    scores[np.ix_(selection.positions, selection.positions)] = np.logaddexp(0, odds) / math.log(2)
    sources, targets = (
        pd.Index(recording.names, name=name, tupleize_cols=False) for name in ("source", "target")
    )
    return pd.DataFrame(scores, sources, targets)


def _averaged_odds(
    recording: Recording, selection: Selection, options: Options, runner: Runner
) -> np.ndarray:
    """Log odds under the specification and, if rows are few, under its close neighbours."""
    specification, design = selection.specification, selection.design
    models = [(specification.estimator, design.own_lags)]
    if selection.scorer.fits.has_residuals and selection.scorer.rows < FEW_ROWS:
        short = np.ones_like(design.own_lags) if options.own_lag == "auto" else design.own_lags
        models += [(specification.estimator, short)] * bool((short != design.own_lags).any())
        models += [(selection.richer, short)] if selection.richer else []
    # Only a target's own deterministic terms make false edges. Its sources' alone are signal.
    plain, free = design, np.zeros(design.nodes, bool)
    if options.adjust is None and specification.nuisance and design.fitted_terms:
        nuisance = replace(specification.nuisance, terms=())
        plain = replace(specification, nuisance=nuisance).design(recording, runner)
        free = _deterministic_f_ratios(plain, design) < MIN_F_RATIO
    odds = np.zeros((design.nodes,) * 2)
    for base, targets in ((design, ~free), (plain, free)):
        for place, (estimator, own_lags) in enumerate(models if targets.any() else ()):
            scorer = selection.scorer
            if place or base is not design:
                scorer = estimator.scorer(
                    base.with_lags(base.lag, own_lags, base.delays), options.correction, runner
                )
            odds[:, targets] += log_odds(scorer, selection.choices, runner)[:, targets]
    return odds / len(models)


def _deterministic_f_ratios(plain: Design, adjusted: Design) -> np.ndarray:
    """For each node, the F ratio of its deterministic terms, given its own last step."""
    rows, terms = adjusted.rows, adjusted.fitted_terms
    before, after = (
        autoregression(by_series(each.recording.values), rows).squares for each in (plain, adjusted)
    )
    return (before - after) / terms / np.maximum(after / max(len(rows) - terms, 1), 1e-300)
