"""The degree of the polynomial trend that some series need."""

import math

import numpy as np
from numpy.polynomial.legendre import legvander

from sparsedig.design.autoregression import by_blocks
from sparsedig.execution import Mapper
from sparsedig.selection.panel import Panel

DEGREES = (1, 3, 7, 15)
NEIGHBOURS = 32  # the next polynomials show how much slow variation the series has anyway
# Ordinary autocorrelation makes slow terms a few times stronger than their neighbours. A drift of
# each trial harms sooner than one of the whole recording, since it is there many times.
MIN_TREND, MIN_DRIFT = 5.0, 2.5
ROWS_PER_TERM = 12
MIN_STRETCH = 40  # rows, to tell a course of their own from the dynamics


def trend_degree(values: np.ndarray, steps: np.ndarray, panel: Panel, mapper: Mapper) -> int:
    """The top degree of the last polynomials that help some series beyond its last step.

    All degrees come from one set of running sums, where `autoregression` would take a fit for each.
    """
    # A trend that this many rows cannot show is too faint to make a false edge in all of them.
    rows = np.arange(1, len(values), math.ceil(math.sqrt(len(values)) / 50))
    top = min(DEGREES[-1] + NEIGHBOURS, len(rows) // 4, int(3 * math.sqrt(len(rows))))
    polynomials = legvander(2 * steps[rows] / steps[-1] - 1, top)
    gram = polynomials.T @ polynomials
    whiten = np.linalg.inv(np.linalg.cholesky(gram + 1e-9 * np.eye(top + 1)))

    def squares_left(nodes: slice) -> np.ndarray:
        now, past = (
            np.subtract(values[rows - lag, nodes], values[0, nodes], dtype=float) for lag in (0, 1)
        )
        along, before = whiten @ (polynomials.T @ now), whiten @ (polynomials.T @ past)
        total = np.einsum("rn,rn->n", now, now)
        spread = np.einsum("rn,rn->n", past, past) - (before**2).cumsum(axis=0)
        shared = np.einsum("rn,rn->n", now, past) - (along * before).cumsum(axis=0)
        rest = (
            total
            - (along**2).cumsum(axis=0)
            - shared**2 / np.maximum(spread, 1e-12 * total + 1e-300)
        )
        return np.maximum(rest, 1e-11 * total + 1e-300)

    left = np.hstack(by_blocks(squares_left, values.shape[1], len(rows), mapper))
    chosen, least = 0, MIN_DRIFT if panel.trials > 1 else MIN_TREND
    for lower, degree in zip((0, *DEGREES), DEGREES, strict=False):
        further = min(degree + NEIGHBOURS, top)
        if degree * ROWS_PER_TERM > len(rows) or further - degree < 4:
            break
        usual = np.maximum(
            (left[degree] - left[further]) / (further - degree), left[further] / len(rows)
        )
        ratios = (left[lower] - left[degree]) / (degree - lower) / usual
        if panel.log_odds(ratios, degree - lower, further - degree, least) < 0:
            chosen = degree
    # What a trend leaves just below notice still adds up over many pairs, and terms are cheap.
    return 2 * chosen + 1 if 0 < chosen < len(values) / 200 else chosen
