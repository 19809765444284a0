"""Propose delays, by cross-correlating a model's residuals with each prewhitened series.

This is Box and Jenkins's way to identify a transfer function. A link on a series' changes shows
against its innovations. One on its level shows better once those are summed up again.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsedig.design.autoregression import autoregression, by_blocks
from sparsedig.design.delays import window_cost
from sparsedig.design.design import Design, Term
from sparsedig.design.lagged_products import LaggedProducts
from sparsedig.design.least_squares import NEGLIGIBLE, reciprocal
from sparsedig.execution import Mapper

LIMIT = 4.0  # standard deviations: a delay must not hang on a few rows
MIN_MEMORY, MAX_MEMORY = 0.2, 0.95  # below the first, a level is all but its innovation
# The screen understates a term that the model's other terms partly explain.
LENIENCY = 0.8
MAX_SOURCES, SHOULDER, MAX_SHOULDER = 4, 2.5, 4  # for one target; a z-score; steps from a peak
OPENING = 10
MEDIAN_SQUARE = 0.455  # of a standard normal


class Proposal(NamedTuple):
    """What may be missing from one target's model."""

    terms: list[Term]
    is_serial: bool  # whether a longer own history is worth trying


class DelayScreen:
    """The sources are transformed once, for all targets and rounds.

    Args:
        series: The screened features, centred, as `(features, nodes, time)`.
        level: The error rate of one pair,
        own_level: and that of one target's own history.
    """

    def __init__(
        self,
        design: Design,
        series: np.ndarray,
        reach: int,
        level: float,
        own_level: float,
        mapper: Mapper,
    ) -> None:
        flat, rows = series.reshape(-1, series.shape[2]), design.rows
        self._live = np.flatnonzero(flat.any(axis=1))
        self._nodes, self._own_level = self._live % design.nodes, own_level
        self._innovations = np.zeros((len(self._live), flat.shape[1]), np.float32)

        def whiten(part: slice) -> np.ndarray:
            slopes, left = autoregression(flat[self._live[part]], rows)
            if design.weights is not None:
                left *= design.root_weights
            self._innovations[part, design.rows_before(0)] = bounded(left) * len(rows) ** 0.5
            return slopes[:, 0]

        slopes = np.concatenate([[], *by_blocks(whiten, len(self._live), len(rows), mapper)])
        self._memory = (slopes.clip(0, MAX_MEMORY) * (slopes > MIN_MEMORY)).astype(np.float32)
        self.products = LaggedProducts(self._innovations, reach)
        # The squared z-score that each lag needs, as a source's only one.
        self._needed = chdtri(1, level * math.exp(-window_cost([1], reach)) / np.r_[1 : reach + 1])
        # A response that is spread over the first lags may show in none of them alone.
        self._opening = min(OPENING, reach)
        cost = window_cost(range(1, self._opening + 1), reach)
        self._needed_by_opening = chdtri(self._opening, level * math.exp(-cost))

    def proposals(
        self, targets: list[int], residuals: list[np.ndarray], allowed: np.ndarray, own: list[range]
    ) -> list[Proposal]:
        """For each target, the lags around the peaks of its few likeliest sources.

        Args:
            residuals: For each target, `(responses, time)`, with 0 where there is none.
            allowed: `[source, target]`.
            own: For each target, the own lags that it could yet take.
        """
        errors = bounded(np.concatenate(residuals))
        changes = self.products(errors)
        levels = self._levels(changes)
        views = (changes,) if levels is changes else (changes, levels)
        peaks = np.max([[each.max(axis=0), -each.min(axis=0)] for each in views], (0, 1))
        strong = peaks**2 > LENIENCY * self._needed[0]
        opening = changes[: self._opening]
        strong |= np.einsum("lts,lts->ts", opening, opening) > LENIENCY * self._needed_by_opening
        found, responses = [], len(residuals[0])
        for place, target in enumerate(targets):
            rows = slice(place * responses, (place + 1) * responses)
            windows: dict[int, tuple[float, set[int]]] = {}
            for row, column in np.argwhere(strong[rows] & allowed[self._nodes, target]).tolist():
                at, node = (slice(None), rows.start + row, column), self._nodes.item(column)
                ratio, lags = self._peak(changes[at], levels[at], errors[at[1]], column)
                if ratio > windows.get(node, (LENIENCY,))[0]:
                    windows[node] = ratio, lags
            best = sorted(windows, key=lambda node: -windows[node][0])[:MAX_SOURCES]
            terms = [(node, lag) for node in best for lag in sorted(windows[node][1])]
            further = changes[own[place].start - 1 : own[place].stop - 1, rows]
            # Clipping can hide a memory that shows only in the large swings.
            is_serial = bool(own[place]) and (
                _portmanteau(further[..., self._nodes == target], self._own_level)
                or _portmanteau(_serial(residuals[place], own[place].stop), self._own_level)
            )
            found.append(Proposal(terms, is_serial))
        return found

    def _levels(self, changes: np.ndarray) -> np.ndarray:
        """The z-scores against each source's level, as exponential sums of those of changes."""
        if not self._memory.any():
            return changes
        levels, carried = changes * np.sqrt(1 - self._memory**2), np.empty_like(changes[0])
        for earlier, later in zip(levels[-2::-1], levels[:0:-1], strict=True):
            earlier += np.multiply(later, self._memory, out=carried)
        return levels

    def _peak(
        self, changes: np.ndarray, levels: np.ndarray, errors: np.ndarray, column: int
    ) -> tuple[float, set[int]]:
        """How far a pair's best lag passes what it needs, and the lags that could explain it."""
        squares = np.array([changes, levels]) ** 2
        # Efron's empirical null: what seasons and slow factors leave shows at most lags alike.
        spread = (
            np.sort(squares)[:, len(changes) // 2] / MEDIAN_SQUARE / (1 + 5 / len(changes) ** 0.5)
        )
        ratios = squares / self._needed / np.maximum(spread, 1)[:, None]
        opening = squares[0, : self._opening].sum() / self._needed_by_opening / max(spread[0], 1)
        if max(ratios.max(), opening) < LENIENCY:
            return 0.0, set()
        first = last = int(ratios[0].argmax())
        smooth = int(ratios[1].argmax())
        lag = 1 + (first if ratios[0].max() > ratios[1].max() else smooth)
        # Where both series are noisy at the same times, a sum of products varies more.
        products = errors[lag:] * self._innovations[column, :-lag]
        ratio = float(max(ratios.max(), opening) / max(products @ products, 1))
        if opening > ratios.max():
            return ratio, set(range(1, self._opening + 1))
        wide = np.abs(changes) > max(SHOULDER, np.abs(changes[first]) / 4)
        for _ in range(MAX_SHOULDER):
            first -= first > 0 and bool(wide[first - 1])
            last += last + 1 < len(wide) and bool(wide[last + 1])
        # A change takes one more lag than a level.
        lags = {smooth + 1, *range(first + 1, min(last + 2, len(changes)) + 1)}
        return ratio, lags


def _serial(residuals: np.ndarray, stop: int) -> np.ndarray:
    """The z-scores of the autocorrelations at lags from 1 to before `stop`."""
    sums = [np.vecdot(residuals[:, lag:], residuals[:, :-lag]) for lag in range(1, stop)]
    return np.array(sums) * reciprocal(np.vecdot(residuals, residuals)) * residuals.shape[1] ** 0.5


def _portmanteau(scores: np.ndarray, level: float) -> bool:
    """Whether Box and Pierce's test rejects, for any number of the first lags of `(lags, ...)`."""
    if not scores.size:
        return False
    sums = np.square(scores).reshape(len(scores), -1).sum(axis=1).cumsum()
    return bool((sums > _limits(len(sums), scores[0].size, level)).any())


@lru_cache(64)
def _limits(lags: int, each: int, level: float) -> np.ndarray:
    return chdtri(each * np.arange(1, lags + 1), level)


def bounded(rows: np.ndarray) -> np.ndarray:
    """Centred rows, clipped and then scaled to a length of 1, in single precision."""
    sizes = np.sqrt(np.vecdot(rows, rows))[:, None]
    scaled = np.empty(rows.shape, np.float32)
    np.multiply(rows, reciprocal(sizes * (sizes > NEGLIGIBLE)), out=scaled, casting="same_kind")
    limit = LIMIT / rows.shape[1] ** 0.5
    scaled.clip(-limit, limit, out=scaled)
    scaled -= scaled.mean(axis=1, keepdims=True)
    scaled *= reciprocal(np.sqrt(np.vecdot(scaled, scaled)))[:, None].astype(np.float32)
    return scaled
