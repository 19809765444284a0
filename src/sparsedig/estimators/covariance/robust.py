"""Score tests on the samples, which heavy tails, changing variance and memory do not fool."""

import numpy as np

from sparsedig.design.least_squares import noise_scales
from sparsedig.estimators.covariance.diagnostics import Noise
from sparsedig.estimators.covariance.inverse import pseudo_inverse
from sparsedig.estimators.covariance.sweeps import REDUNDANT
from sparsedig.estimators.scorer import Parents

CLIP = 4.0  # times the mean absolute value
SERIAL_LAGS = 30


def score_tests(noise: Noise, target: int, parents: Parents) -> tuple[np.ndarray, np.ndarray]:
    """For each parent: its statistics, and how far serial correlation inflates them.

    The statistics are those of the whole parent and then, if it has several, of each lag. They
    stay 0 where the noise is Gaussian.
    """
    design, lags = noise.design, len(noise.design.source_terms(0))
    terms = [term for parent in parents for term in design.source_terms(parent)]
    terms += [*design.given_terms(target), (target, 0)]
    samples, each = noise.samples(terms), noise.features.shape[1]
    count, width = len(samples) - each, lags * each
    samples = samples[: count + noise.responses]
    columns, gram = samples[:count], samples @ samples[:count].T
    blocks = np.arange(len(parents) * width).reshape(-1, width)
    whole = np.linalg.inv(gram[:count] + REDUNDANT * np.eye(count))
    own = whole[blocks[:, :, None], blocks[:, None]]
    inverses = _inverses_without_each(whole, blocks, own)

    # A few large products give every parent's columns and the present, less the other columns.
    picks = np.hstack([blocks, np.tile(np.arange(count, len(samples)), (len(parents), 1))])
    weights = np.eye(len(samples))[picks]
    weights[:, :, :count] -= gram[picks] @ inverses
    left = weights.reshape(-1, len(samples)) @ samples
    statistics = np.zeros((len(parents), 1 + lags * (lags > 1)))
    by_parent = left.reshape(*picks.shape, -1)
    if not noise.gaussian[target]:
        leverages = np.einsum("cr,cr->r", whole @ columns, columns) - [
            np.einsum("cr,cr->r", precision @ rows[:width], rows[:width])
            for precision, rows in zip(own, by_parent, strict=True)
        ]
        for row in left:
            limit = CLIP * np.abs(row).mean()
            row -= row.clip(-limit, limit, out=row).mean()
        shared = (left @ columns.T).reshape(*picks.shape, count)
        left -= (shared @ inverses).reshape(-1, count) @ columns
        statistics = _statistics(by_parent, noise_scales(leverages), width, lags)
    return statistics, np.array([_serial_inflation(one[:width], one[width]) for one in by_parent])


def _inverses_without_each(whole: np.ndarray, blocks: np.ndarray, own: np.ndarray) -> np.ndarray:
    """For each of the leading blocks, the inverse of the rest, with zeros in the block's place."""
    rows = whole[blocks]
    inverses = whole - rows.mT @ np.linalg.solve(own, rows)
    others = np.arange(len(whole)) // blocks.shape[1] != np.arange(len(blocks))[:, None]
    return inverses * others[:, None] * others[:, :, None]


def _statistics(by_parent: np.ndarray, scales: np.ndarray, width: int, lags: int) -> np.ndarray:
    """Self-normalised sums of the products of each parent's columns and the responses."""
    totals, spreads = [], []
    for rows, by_row in zip(by_parent, scales, strict=True):
        scores = (rows[:width, None] * rows[width:]).reshape(-1, rows.shape[1])
        totals.append(scores.sum(axis=1))
        scores *= by_row
        spreads.append(scores @ scores.T)
    scale = 1 / np.sqrt(np.maximum(np.einsum("pcc->pc", spreads), 1e-300))
    total, spread = totals * scale, spreads * scale[:, None] * scale[:, :, None]
    columns, views = np.arange(total.shape[1]), []
    for parts in (1, lags)[: 1 + (lags > 1)]:
        part = columns.reshape(parts, -1)
        inverse = pseudo_inverse(spread[:, part[:, :, None], part[:, None]])[0]
        views.append(np.einsum("pva,pvab,pvb->pv", total[:, part], inverse, total[:, part]))
    return np.hstack(views)


def _serial_inflation(source: np.ndarray, residual: np.ndarray) -> float:
    """Bartlett's factor for the variance of a correlation between two autocorrelated series."""
    sizes = np.maximum(np.vecdot(source, source), 1e-300)
    strongest = ((source @ residual) ** 2 / sizes).argmax()
    series, size, factor = source[strongest], max(residual @ residual, 1e-300), 1.0
    for lag in range(1, min(SERIAL_LAGS, len(residual) // 10) + 1):
        memory = series[lag:] @ series[:-lag] / sizes[strongest]
        factor += 2 * memory * (residual[lag:] @ residual[:-lag]) / size
        if abs(memory) < 0.1:
            break
    return max(float(factor), 1.0)
