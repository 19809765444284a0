"""What one edge does: its curve, its table of probabilities, or its coupling filter."""

from collections.abc import Hashable, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaincinv, ndtri, stdtrit

from sparsedig.results.model.equation import CUTS, Counts, Equation, levels_of
from sparsedig.results.model.scales import Scale

CURVE_POINTS, LINE_REACH = 41, 2.5  # standard deviations


def curve(equation: Equation, scales: Sequence[Scale], source: int, level: float) -> pd.DataFrame:
    """For each lag: how far the target lies from where it would with the source at its mean.

    The other terms are at their means, so products add nothing. Categories are set against the
    first.
    """
    scale, terms = scales[source], equation.column_terms(scales)
    low, high = scale.knots[[0, -1]] if len(scale.knots) else (-LINE_REACH, LINE_REACH)
    scores = np.linspace(low, high, CURVE_POINTS)
    values: Any = scale.to_data(scale.values(scores)) if not scale.has_states else None
    if scale.has_states:
        scores, values = np.arange(len(scale.states), dtype=float), scale.state_labels()
    basis = np.array(scale.columns(np.r_[0.0, scores], equation.curved)).reshape(
        -1, len(scores) + 1
    )
    basis, covariance = basis[:, 1:] - basis[:, :1], equation.covariance()
    size, reach = scales[equation.key.target].size, stdtrit(equation.residual_df, (1 + level) / 2)
    parts = []
    for lag in (lag for node, lag in equation.terms if node == source):
        at = [place for place, term in enumerate(terms) if term == (source, lag)]
        effect, margin = size * equation.slopes[at, 0] @ basis, np.nan
        if covariance is not None:
            variance = (covariance[np.ix_(at, at)] @ basis * basis).sum(axis=0)
            margin = size * reach * np.sqrt(variance.clip(0))
        bounds = {"lower": effect - margin, "upper": effect + margin}
        parts.append(pd.DataFrame({"lag": lag, "value": values, "effect": effect} | bounds))
    return pd.concat(parts, ignore_index=True)


def probabilities(
    table: Counts, target: Scale, scales: Sequence[Scale], names: Sequence[Hashable], level: float
) -> pd.DataFrame:
    """A row for each combination of parents' states and each state, with Wilson's intervals."""
    states = [_levels(scales[node]) for node, _ in table.terms]
    cells = list(product(*states, target.state_labels()))
    titles = [f"{names[node]} (lag {lag})" for node, lag in table.terms]
    rows = np.repeat(table.counts.sum(axis=1), table.counts.shape[1])
    hits, z = table.counts.ravel(), ndtri((1 + level) / 2)
    shares = hits / np.maximum(rows, 1)
    middle = (hits + z**2 / 2) / (rows + z**2)
    margin = z * np.sqrt(hits * (1 - shares) + z**2 / 4) / (rows + z**2)
    found = pd.DataFrame(cells, columns=[*titles, "state"]).assign(
        probability=shares,
        lower=(middle - margin).clip(0, shares),
        upper=(middle + margin).clip(shares, 1),
        rows=rows,
    )
    return found[rows > 0].reset_index(drop=True)


def _levels(scale: Scale) -> list[Any]:
    if scale.has_states:
        return scale.state_labels()
    cuts = [f"{each:.4g}" for each in scale.to_data(scale.values(CUTS))]
    found = [f"up to {cuts[0]}", *map(" to ".join, pairwise(cuts)), f"over {cuts[-1]}"]
    assert len(found) == levels_of(scale)
    return found


def coupling_filter(table: Counts, mean_rate: float, step: float, level: float) -> pd.DataFrame:
    """The target's spikes a second after a spike of the source, with exact Poisson intervals."""
    pairs, watched = table.counts.T
    seconds, lags = np.where(watched > 0, watched * step, np.nan), np.arange(1, len(pairs) + 1)
    lower = np.nan_to_num(gammaincinv(pairs, (1 - level) / 2))
    columns = {
        "lag": lags,
        "delay": lags * step,
        "rate": pairs / seconds,
        "lower": lower / seconds,
        "upper": gammaincinv(pairs + 1, (1 + level) / 2) / seconds,
        "mean_rate": mean_rate,
    }
    return pd.DataFrame(columns)
