"""Rank every pair of nodes."""

import math
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.analyses.calls import ESTIMATING, prepared_call
from sparsedig.analyses.lagged import lagged_odds
from sparsedig.analyses.same_step import select_structural, structural_odds
from sparsedig.selection import select


def edge_scores(data: Any, **options: Any) -> pd.DataFrame:
    """Rank every pair of nodes by the `probability` that `fit` gives its edge.

    Parameters
    ----------
    data
        As in `fit`.
    **options
        Those of `fit` that describe the data and the estimator, and `targets`, `forbid`,
        `covariates`, `sources`, `interventions`, `same_step` and `client`.

    Returns
    -------
    pandas.DataFrame
        log₂(1 + odds), with a row for each source. The probability is `1 - 2**-score`, so 1 is
        even odds. The score still tells apart pairs whose probability rounds to 1, and is 0 for a
        pair that cannot be an edge.

    Examples
    --------
    >>> x = np.random.default_rng(0).standard_normal((500, 3))
    >>> x[1:, 2] += x[:-1, 0]
    >>> edge_scores(x).stack().idxmax() == (0, 2)
    True
    """
    knowledge = ("targets", "sources", "interventions", "forbid", "covariates")
    allowed = (*ESTIMATING, *knowledge, "same_step", "client")
    with prepared_call("edge_scores", data, options, allowed) as (recording, checked, runner):
        if checked.same_step:
            selection = select_structural(recording, checked, runner)
            odds = structural_odds(selection, checked, runner)
        else:
            selection = select(recording, checked, runner)
            odds = lagged_odds(selection, checked, runner)
    scores = np.zeros((len(recording.names),) * 2)
    scores[np.ix_(selection.positions, selection.positions)] = np.logaddexp(0, odds) / math.log(2)
    sources, targets = (
        pd.Index(recording.names, name=name, tupleize_cols=False) for name in ("source", "target")
    )
    return pd.DataFrame(scores, sources, targets)
