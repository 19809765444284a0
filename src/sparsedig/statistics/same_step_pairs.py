"""The pairs that move together within a step, beyond common factors and beyond any third series."""

import numpy as np
from scipy.special import ndtr

from sparsedig.design.same_step import chance_eigenvalue, pervasive_directions
from sparsedig.statistics.multiple_testing import false_discovery_rates
from sparsedig.statistics.residual_correlation import ResidualCorrelations

MAX_FACTORS, FACTOR_ROUNDS = 10, 30
SETTLED = 0.05  # the change of a round, in standard errors, at which the factors are taken as found
MIN_UNIQUENESS, MAX_CELLS = 0.005, 2_000_000

Pair = tuple[int, int, float, float]  # two nodes, their correlation and its adjusted p-value


def has_pairs(found: ResidualCorrelations, alpha: float) -> bool:
    """A quick look, which is false only if `same_step_pairs` has nothing to list."""
    return bool(len(_significant(found.matrix, found.effective_rows, alpha)[0]))


def same_step_pairs(found: ResidualCorrelations, alpha: float) -> list[Pair]:
    """Strongest first, at a false discovery rate of `alpha`.

    A factor is taken out if it dominates many series, or if it explains more pairs than it has
    series in them. Three series that move together are thus three pairs, and four are a factor.
    """
    matrix, rows = found.matrix.astype(float), found.effective_rows
    if not has_pairs(found, alpha):
        return []
    whole, nodes = matrix + np.eye(len(matrix)), len(matrix)
    pairs = _direct_pairs(matrix, rows, alpha)
    values = np.linalg.eigvalsh(whole)
    most = min(int((values > chance_eigenvalue(nodes, found.rows)).sum()), MAX_FACTORS)
    pervasive = pervasive_directions(whole, found.rows).shape[1] if len(pairs) >= nodes else 0
    for factors in range(1, min(most, nodes // 3) + 1):
        fewer = _direct_pairs(_beyond_factors(matrix, factors, rows), rows, alpha)
        gone = {each[:2] for each in pairs} - {each[:2] for each in fewer}
        if factors <= pervasive or len(pairs) - len(fewer) > len({*sum(gone, ())}):
            pairs = fewer
    return sorted(pairs, key=lambda each: -abs(each[2]))


def _p_values(correlations: np.ndarray, rows: float) -> np.ndarray:
    """By Fisher's z."""
    sizes = np.minimum(np.abs(correlations, dtype=float), 1 - 1e-12)
    return 2 * ndtr(-np.arctanh(sizes) * np.sqrt(max(rows - 4, 0)))


def _significant(matrix: np.ndarray, rows: float, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    # Nothing below one standard error can pass, and most pairs are spared their tails.
    first, second = np.nonzero(np.abs(matrix) * max(rows, 1) ** 0.5 > 1)
    first, second = first[first < second], second[first < second]
    tests = len(matrix) * (len(matrix) - 1) // 2
    kept = false_discovery_rates(_p_values(matrix[first, second], rows), tests) <= alpha
    return first[kept], second[kept]


def _direct_pairs(matrix: np.ndarray, rows: float, alpha: float) -> list[Pair]:
    """The pairs that stay correlated given any one other series, as in the PC algorithm."""
    first, second = _significant(matrix, rows, alpha)
    correlations = matrix[first, second]
    weakest, scale = np.abs(correlations), 1 / np.sqrt(np.maximum(1 - matrix**2, 1e-12))
    for start in range(0, len(first), step := max(MAX_CELLS // len(matrix), 1)):
        part = slice(start, start + step)
        one, other, whole = matrix[first[part]], matrix[second[part]], correlations[part, None]
        partial = (whole - one * other) * scale[first[part]] * scale[second[part]] * np.sign(whole)
        # Only a series that is closer to both than they are to each other can lie between them.
        between = np.minimum(np.abs(one), np.abs(other)) > np.abs(whole)
        weakest[part] = np.where(between, partial.clip(0), weakest[part, None]).min(axis=1)
    adjusted = false_discovery_rates(_p_values(weakest, rows), len(matrix) * (len(matrix) - 1) // 2)
    columns = (each[adjusted <= alpha].tolist() for each in (first, second, correlations, adjusted))
    return list(zip(*columns, strict=True))


def _beyond_factors(matrix: np.ndarray, factors: int, rows: float) -> np.ndarray:
    """The correlations of what some factors leave, by principal axis factoring.

    Entries that stand out are clipped, as in Huber's method, so that pairs do not bend the factors.
    """
    common = np.diag(np.abs(matrix).max(axis=1))
    shared, above = matrix + common, np.triu_indices(len(matrix), 1)
    basis = np.linalg.eigh(shared)[1][:, -factors:]
    for _ in range(FACTOR_ROUNDS):
        basis = np.linalg.qr(shared @ basis)[0]
        common = basis @ (basis.T @ shared @ basis) @ basis.T
        left = matrix - common
        np.fill_diagonal(left, 0)
        sizes = np.abs(left[above])
        limit = max(2 * np.partition(sizes, len(sizes) // 2).item(len(sizes) // 2), rows**-0.5 / 4)
        before, shared = shared, common + left.clip(-limit, limit)
        if np.abs(shared - before).max() < SETTLED / rows**0.5:
            break
    scale = 1 / np.sqrt(np.maximum(1 - common.diagonal(), MIN_UNIQUENESS))
    return (left * scale * scale[:, None]).clip(-1, 1)
