"""Find the products of terms that a target's model needs in some part, as for AND and XOR."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from sparsedig.design.least_squares import reciprocal, whitened
from sparsedig.design.rows import thinned
from sparsedig.design.sums import CONSTANT, VOID, SeriesSums, Span, padded

MAX_ROWS, MAX_TRIED, MAX_ORDER, MAX_PRODUCTS = 8000, 500, 4, 16
LEVEL = 0.01  # the chance that a target gets a product that it does not need
NEGLIGIBLE = 1e-8


def needed_products(sums: SeriesSums, spans: Sequence[Span]) -> list[list[tuple[int, ...]]]:
    """For each target, by forward selection with score tests that are summed over the parts."""
    parts = [sums.values(thinned(sums.used(span), MAX_ROWS / len(spans))) for span in spans]
    parts = [each for each in parts if len(each)]
    return [_for_target(sums, target, parts) for target in range(len(sums.sources))]


def _for_target(sums: SeriesSums, target: int, parts: list[np.ndarray]) -> list[tuple[int, ...]]:
    columns = np.setdiff1d(sums.blocks[target], VOID)
    if not len(columns) or not (tried := _candidates(sums, target, columns)):
        return []
    factors, fitted = padded(tried, CONSTANT).T, np.r_[np.flatnonzero(sums.given[target]), columns]
    left = []  # for each part, the products and then the target, less what the model has of them
    for values in parts:
        products = math.prod(values[:, each] for each in factors)
        both, basis = (
            np.c_[products, values[:, sums.responses[target]]],
            whitened(values[:, fitted]),
        )
        left.append(both - basis @ (basis.T @ both))
    count = len(tried)
    found: list[tuple[int, ...]] = []
    threshold = chdtri(len(parts) * np.count_nonzero(sums.responses[target]), LEVEL / count)
    while len(found) < MAX_PRODUCTS:
        statistics = np.zeros(count)
        for each in left:
            products, present = each[:, :count], each[:, count:]
            spread = (products**2).T @ present**2
            spread *= spread > NEGLIGIBLE
            statistics += ((products.T @ present) ** 2 * reciprocal(spread)).sum(axis=1)
        if statistics[best := int(statistics.argmax())] <= threshold:
            break
        found.append(tried[best])
        for each in left:
            if (size := each[:, best] @ each[:, best]) > NEGLIGIBLE:
                each -= np.outer(each[:, best], each[:, best] @ each / size)
    return found


def _candidates(sums: SeriesSums, target: int, columns: np.ndarray) -> list[tuple[int, ...]]:
    """Products of distinct terms of the sources and the target's last step, lowest order first."""
    own = np.flatnonzero(sums.given[target] & (sums.nodes == target) & (sums.lags == 1))
    factors = [int(each) for each in (*columns, *own) if sums.is_factor[each]]
    tried: list[tuple[int, ...]] = []
    for order in range(2, MAX_ORDER + 1):
        if len(tried) + math.comb(len(factors), order) > MAX_TRIED * (10 if order == 2 else 1):
            break
        tried += [
            each
            for each in combinations(factors, order)
            if len({(sums.nodes[column], sums.lags[column]) for column in each}) == order
        ]
    return tried
