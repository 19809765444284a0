"""What series share within one step, beyond chance."""

import math

import numpy as np
from scipy.special import ndtri

from sparsedig.design.least_squares import Regressors, centred, reciprocal

FALSE_ALARMS = 0.01
OPPOSED = 0.05  # the chance that some effect seems to oppose its correlation
TRACY_WIDOM = 2.0  # the quantile of its law that goes with that chance
# A pervasive factor has this many times a usual eigenvalue, and this many series in effect.
DOMINANT, MIN_REACH = 3.0, 4


def chance_eigenvalue(nodes: int, rows: int) -> float:
    """What the largest eigenvalue of independent series' correlations stays under (Johnstone)."""
    root = math.sqrt(rows) + math.sqrt(nodes)
    spread = root * (1 / math.sqrt(rows) + 1 / math.sqrt(nodes)) ** (1 / 3)
    return (root**2 + TRACY_WIDOM * spread) / rows


def chance_correlation(nodes: int, rows: int) -> float:
    """What the largest correlation of two independent series stays under."""
    return -float(ndtri(FALSE_ALARMS / nodes**2)) / math.sqrt(rows)


def shared_directions(covariance: np.ndarray, expected: np.ndarray, rows: int) -> np.ndarray:
    """Weights `(series, directions)` along which series vary together more than is expected.

    A factor of many series shows as an eigenvalue, and one of two or three as a correlation.
    """
    nodes = len(covariance)
    # Where the past predicts a series all but exactly, rounding can leave its variance below 0.
    values, vectors = np.linalg.eigh(expected)
    whiten = vectors * np.sqrt(reciprocal(values)) @ vectors.T
    excess = whiten @ covariance @ whiten.T
    scale = np.sqrt(reciprocal(excess.diagonal()))
    excess *= scale * scale[:, None]
    values, vectors = np.linalg.eigh(excess)
    found = vectors[:, values > chance_eigenvalue(nodes, rows)][:, ::-1]
    if not found.shape[1]:
        notable = np.abs(excess - np.diag(excess.diagonal())) > chance_correlation(nodes, rows)
        members = notable.any(axis=0)
        values, vectors = np.linalg.eigh(excess * notable * np.outer(members, members))
        found = vectors[:, values > max(values[-1] / 2, 1e-9)][:, ::-1]
    return whiten.T @ (found * scale[:, None])


def opposes_lagged_effects(now: np.ndarray, before: np.ndarray) -> bool:
    """Whether, in a VAR of `(rows, series)`, a clear effect goes against a same-step correlation.

    Coupling that is faster than the sampling carries on into the next step with the same sign.
    Sensors that mix their sources give effects of either sign.
    """
    model, (rows, nodes) = Regressors.of_blocks(len(now), [before]), now.shape
    left = model.residuals(now)
    scale = reciprocal(np.linalg.norm(left, axis=0))
    correlations = (left * scale).T @ (left * scale) - np.eye(nodes)
    effects = model.precision @ (model.columns @ centred(now)) * scale
    effects *= reciprocal(np.sqrt(model.precision.diagonal()))[:, None]
    clear = np.abs(correlations) > chance_correlation(nodes, rows)
    if not clear.any() or model.residual_df < rows / 2:
        return False
    against = -(effects * np.sign(correlations))[clear] * math.sqrt(model.residual_df)
    return bool(against.max() > -ndtri(OPPOSED / clear.sum()))


def reach(loadings: np.ndarray) -> np.ndarray:
    """How many series each column moves, in effect (its participation ratio)."""
    return (loadings**2).sum(axis=0) ** 2 * reciprocal((loadings**4).sum(axis=0))


def pervasive_directions(covariance: np.ndarray, rows: int) -> np.ndarray:
    """The principal axes of the factors that dominate many series, as `(series, directions)`."""
    nodes, variances = len(covariance), covariance.diagonal()
    # A first guess at each series' own noise is what all the others leave of it.
    scale = np.sqrt(np.abs(np.linalg.inv(covariance + np.diag(0.01 * variances)).diagonal()))
    values, vectors = np.linalg.eigh(covariance * scale * scale[:, None])
    sizes, reaches = values / max(chance_eigenvalue(nodes, rows), np.median(values)), reach(vectors)
    dominant = (sizes > DOMINANT) & (reaches >= MIN_REACH)
    # Where there is one, links faster than the sampling are the less likely cause of the next.
    dominant |= dominant.any() & (sizes > DOMINANT / 2) & (reaches >= max(MIN_REACH, nodes / 3))
    return (vectors * scale[:, None])[:, dominant][:, ::-1]
