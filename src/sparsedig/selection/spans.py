"""Responses that are spread over many steps, as a smooth source's change over a span of lags.

Neighbouring lags of a smooth series are near copies, so no one of them pays for a window. Its
changes at several time scales do.
"""

import math
from itertools import groupby

import numpy as np

from sparsedig.design.delays import spans_within, window_cost
from sparsedig.design.design import Design, Term
from sparsedig.design.least_squares import NEGLIGIBLE, reciprocal, whitened
from sparsedig.design.rows import thinned
from sparsedig.estimators.tails import chi_square_log_p

SHORT, LONG, SAMPLE = 4, 16, 500  # steps, and the rows on which changes over those are compared
MIN_ROWS, MAX_ROWS, MAX_WORK = 500, 5000, 1e9
MIN_RATIO, MAX_SOURCES = 1.3, 8
ROUNDING = 1e-4  # of a span's variance, in single precision


def smooth_nodes(design: Design) -> np.ndarray:
    """The series whose changes persist more than a random walk's, by the variance ratio."""
    rows = np.flatnonzero(design.history >= LONG)
    if len(rows) < MIN_ROWS:
        return np.empty(0, np.int64)
    rows, values = thinned(rows, SAMPLE), design.recording.values
    short, long = (
        np.subtract(values[rows], values[rows - steps], dtype=float).var(axis=0) / steps
        for steps in (SHORT, LONG)
    )
    return np.setdiff1d(np.flatnonzero(long > MIN_RATIO * short), [*design.recording.categories])


class SpanSearch:
    """Forward selection, in which each smooth source offers its spans and any lags that it has.

    Args:
        series: As `(nodes, time)`, with nothing missing.
        level: The error rate of one pair.
    """

    def __init__(
        self, design: Design, series: np.ndarray, smooth: np.ndarray, reach: int, level: float
    ) -> None:
        self._design, self._series, self._smooth = design, series, smooth
        self._reach, self._level = reach, math.log(level)
        self._spans = spans_within(reach)
        self._costs = np.array([window_cost(span, reach) for span in self._spans])
        whole = design.rows[design.history[design.rows] >= max(last for _, last in self._spans)]
        affordable = MAX_WORK / (len(smooth) ** 2 * len(self._spans))
        self._rows = rows = thinned(whole, np.clip(affordable, 1, MAX_ROWS))
        own = series[smooth]
        changes = [own[:, rows - first] - own[:, rows - last] for first, last in self._spans]
        self._changes = np.stack(changes, axis=1, dtype=np.float32).reshape(-1, len(rows))
        self._squares = np.square(self._changes)

    def refined(
        self, target: int, given: list[Term], terms: list[Term], allowed: np.ndarray
    ) -> list[Term]:
        """The terms of a target's sources, with spans where those tell more for their cost."""
        design, rows = self._design, self._rows
        weights = np.ones(len(design.history)) if design.weights is None else design.weights
        weights = weights * design.own_weights.get(target, 1.0)
        roots = np.sqrt(weights[rows])
        if design.missing is not None:
            roots *= ~design.missing[rows, target]
        if (count := np.count_nonzero(roots)) < MIN_ROWS:
            return terms

        def samples(terms: list[Term]) -> np.ndarray:
            nodes, lags = np.array(terms, np.int64).reshape(-1, 2).T
            earlier = rows[:, None] - np.minimum(lags, design.history[rows, None])
            return self._series[nodes, earlier] * roots[:, None]

        free = allowed[self._smooth].copy()
        rivals = {node: list(own) for node, own in groupby(sorted(terms), lambda term: term[0])}
        kept = [
            term for node in rivals.keys() - set(self._smooth[free]) for term in rivals.pop(node)
        ]
        fixed = np.column_stack([np.ones(len(rows)), design.nuisance_at(rows)]) * roots[:, None]
        basis, block = np.empty((len(rows), 0)), np.hstack([fixed, samples(given + kept)])
        left, whole = (
            samples([(target, 0)])[:, 0],
            self._squares @ np.square(roots, dtype=np.float32),
        )
        sizes, has_span = whole.copy(), False

        def beside(block: np.ndarray) -> np.ndarray:
            return whitened(block - basis @ (basis.T @ block))

        def log_p(share: float, degrees: int) -> float:
            return chi_square_log_p(-count * math.log(max(1 - share, NEGLIGIBLE)), degrees)

        for _ in range(MAX_SOURCES):
            basis = np.hstack([basis, new := beside(block)])
            left = left - new @ (new.T @ left)
            unit = left * reciprocal(np.linalg.norm(left))
            products = (np.vstack([unit, new.T]) * roots).astype(np.float32) @ self._changes.T
            sizes -= np.square(products[1:]).sum(axis=0)
            shares = products[0] ** 2 * reciprocal(sizes * (sizes > ROUNDING * whole))
            shares = shares.reshape(len(free), -1) * free[:, None]
            place, span = divmod(int((count * shares / 2 - self._costs).argmax()), shares.shape[1])
            window = [(self._smooth.item(place), lag) for lag in self._spans[span]]
            offers = [(log_p(shares.item(place, span), 1) + self._costs.item(span), window)]
            for own in rivals.values():
                share = float(np.square(unit @ beside(samples(own))).sum())
                cost = window_cost([lag for _, lag in own], self._reach)
                offers.append((log_p(share, len(own)) + cost, own))
            value, best = min(offers)
            if value > self._level:
                break
            rival = rivals.pop(best[0][0], None)
            has_span, block, kept = has_span or best != rival, samples(best), kept + best
            free[self._smooth == best[0][0]] = False
        return sorted(kept) if has_span else terms
