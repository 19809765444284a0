"""Say what the graph cannot show, or where the rows are too few for it."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sparsedig.design.design import Design
from sparsedig.errors import counted, listed, warn
from sparsedig.estimators import Estimator, Gaussian, Mixed
from sparsedig.estimators.counting.bias import WIDTH_PER_BIT
from sparsedig.estimators.scorer import Parents, Scorer

MAX_ROWS = 1500
NOTABLE = 0.2
WANDERING = 0.05


def same_step_correlations(
    design: Design, parents: list[Parents], takes_states: bool
) -> np.ndarray:
    """The correlations between what each target's past and parents leave unexplained.

    Those that are weak, or within reach of chance, are 0.
    """
    stride = -(-len(design.rows) // MAX_ROWS)
    sample = replace(design, rows=design.rows[::stride])
    residuals = np.empty((design.nodes, len(sample.rows)))
    for target, sources in enumerate(parents):
        terms = [term for source in sources for term in design.source_terms(source)]
        columns = sample.samples([(target, 0), *design.given_terms(target), *terms]).astype(float)
        if takes_states:
            groups = pd.factorize(
                columns[:, 1:] @ np.sqrt(np.arange(1, columns.shape[1]) * np.pi + 1)
            )[0]
            fitted = (np.bincount(groups, columns[:, 0]) / np.bincount(groups))[groups]
        else:
            columns -= columns.mean(axis=0)
            gram = columns.T @ columns
            scale = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
            gram = gram / scale / scale[:, None] + 1e-10 * np.eye(len(gram))
            fitted = columns[:, 1:] @ (
                np.linalg.solve(gram[1:, 1:], gram[1:, 0]) * scale[0] / scale[1:]
            )
        residuals[target] = columns[:, 0] - fitted
    # Clipping keeps one shared outlier from passing for a correlation.
    limits = 3 * np.abs(residuals).mean(axis=1, keepdims=True)
    residuals = np.clip(residuals, -limits, limits)
    residuals -= residuals.mean(axis=1, keepdims=True)
    residuals /= np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-300)
    correlations = residuals @ residuals.T
    np.fill_diagonal(correlations, 0)
    chance = -1.2 * ndtri(0.01 / design.nodes**2) / math.sqrt(len(sample.rows))
    return np.where(np.abs(correlations) > max(chance, NOTABLE), correlations, 0)


def warn_of_same_step(
    design: Design, correlations: np.ndarray, parents: list[Parents], estimator: Estimator
) -> None:
    if not estimator.takes_states and type(estimator) not in (Gaussian, Mixed):
        # The residuals are those of straight lines, so the bends of a shared parent are still in.
        members = np.eye(design.nodes)
        for target, sources in enumerate(parents):
            members[target, list(sources)] = 1
        correlations = correlations * (members @ members.T == 0)
    if pairs := int(np.count_nonzero(correlations)) // 2:
        first, second = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
        names = design.recording.names
        warn(
            f"{counted(pairs, 'pair')} of series move together within one step (most of "
            f"all {names[first]!r} and {names[second]!r}, r = {correlations[first, second]:.2f}). "
            "A hidden common cause, or a link faster than the sampling, does that. The graph shows "
            "only delayed links, and those among such series may be indirect."
        )


def step_shares(design: Design) -> np.ndarray:
    """Each series' variance of steps over that of values: 2 for noise, near 0 for a walk."""
    rows = design.rows[:: len(design.rows) // 500 + 1]
    now, before = (design.recording.values[rows - lag].astype(float) for lag in (0, 1))
    return (now - before).var(axis=0) / np.maximum(now.var(axis=0), 1e-300)


def walk_notes(design: Design) -> list[str]:
    if (count := np.count_nonzero(step_shares(design) < WANDERING)) < 2:
        return []
    return [
        f"{count} series wander like random walks, so their tests are stricter. Links between "
        "their changes show better with --transform difference or log-return (transform= of read)."
    ]


def warn_of_thin_tables(scorer: Scorer, design: Design, parents: list[Parents]) -> None:
    """For counts: name the targets whose table has more states than there are rows."""
    bits = scorer.widths / WIDTH_PER_BIT
    thin = [
        design.recording.names[target]
        for target, sources in enumerate(parents)
        if bits[list(sources)].sum() + bits[target] * (design.own_lags[target] + 1) / design.lag
        > math.log2(scorer.rows)
    ]
    if thin:
        warn(
            f"States outnumber the {scorer.rows:,} rows for {listed(thin)}, so those values are "
            "unreliable. Use fewer bins, a shorter lag or fewer parents."
        )
