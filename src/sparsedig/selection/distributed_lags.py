"""One target's distributed-lag regression, on the samples of a few proposed terms."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from sparsedig.design.delays import window_cost
from sparsedig.design.design import Design, Term
from sparsedig.design.least_squares import NEGLIGIBLE, RIDGE, reciprocal
from sparsedig.estimators.tails import chi_square_log_p, f_log_p

# A source that has earned its place gets a further lag at this level, beside what that lag costs.
FURTHER_LAG = 0.02


class DistributedLags:
    """Weighted least squares given the nuisance terms, on the rows that have every term.

    Args:
        series: The features as `(features, nodes, time)`.
        responses: The target's present is its first this many features.
    """

    def __init__(
        self, design: Design, series: np.ndarray, responses: int, target: int, terms: list[Term]
    ) -> None:
        self.target, self._time, self._each = target, series.shape[2], len(series)
        usable = design.history >= max([1, *(lag for _, lag in terms)])
        if design.missing is not None:
            usable &= ~design.missing[:, target]
        start, stop = int(usable.argmax()), len(usable) - int(usable[::-1].argmax())
        self._span, self.rows = slice(start, stop), int(np.count_nonzero(usable))
        self._terms = {term: place for place, term in enumerate(terms)}
        blocks = [series[:, node, start - lag : stop - lag] for node, lag in terms]
        if design.nuisance is not None:
            blocks.append(np.nan_to_num(design.nuisance[self._span].T))
        self._columns = columns = np.concatenate([*blocks, series[:responses, target, self._span]])
        weights = usable[self._span] * (
            1.0 if design.weights is None else design.weights[self._span]
        )
        if target in design.strata:
            labels = design.strata[target][self._span]
            shares = reciprocal(np.bincount(labels, weights))
            for column in columns:
                column -= (np.bincount(labels, column * weights) * shares)[labels]
        else:
            columns -= (columns @ weights)[:, None] * reciprocal(weights.sum())
        if design.weights is not None or self.rows < stop - start:
            columns *= np.sqrt(weights)
        gram = columns @ columns.T
        self._scale = np.sqrt(reciprocal(gram.diagonal() * (gram.diagonal() > NEGLIGIBLE)))
        self._gram = gram * self._scale * self._scale[:, None] + RIDGE * np.eye(len(gram))
        self._nuisance = list(range(len(terms) * self._each, len(gram) - responses))
        self._present = slice(len(gram) - responses, None)
        self._responses = np.count_nonzero(self._scale[self._present])

    def _places(self, terms: Sequence[Term]) -> list[int]:
        each = self._each
        places = [self._terms[term] * each + feature for term in terms for feature in range(each)]
        return places + self._nuisance

    def _fit(self, places: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The precision of some columns, their slopes, and the residuals' covariance."""
        rows = self._gram[places]
        precision, cross = np.linalg.inv(rows[:, places]), rows[:, self._present]
        slopes = precision @ cross
        return precision, slopes, self._gram[self._present, self._present] - cross.T @ slopes

    def residuals(self, terms: Sequence[Term]) -> np.ndarray:
        """As `(responses, time)`, with 0 in the rows that are left out."""
        places, present = self._places(terms), self._present
        mix = np.zeros((len(self._gram[present]), len(self._gram)))
        mix[:, places], mix[:, present] = -self._fit(places)[1].T, np.eye(len(mix))
        left = np.zeros((len(mix), self._time))
        np.matmul(mix * self._scale, self._columns, out=left[:, self._span])
        return left

    def log_p(self, terms: Sequence[Term], groups: Sequence[Sequence[Term]]) -> list[float]:
        """The F test of each group of terms, given the rest of `terms`."""
        places, order = self._places(terms), {term: at for at, term in enumerate(terms)}
        precision, slopes, left = self._fit(places)
        live = (self._scale[places] > 0).tolist()
        residual_df = max(self.rows - 1 - sum(live), 0)
        weighted, log_p = slopes @ np.linalg.pinv(left, hermitian=True) * residual_df, []
        for group in groups:
            at = [order[term] * self._each + each for term in group for each in range(self._each)]
            at = [each for each in at if live[each]]
            wald = np.vdot(np.linalg.solve(precision[at][:, at], slopes[at]), weighted[at])
            degrees = len(at) * self._responses, residual_df * self._responses
            log_p.append(f_log_p(float(wald), *degrees))
        return log_p

    def supported(
        self,
        given: list[Term],
        terms: list[Term],
        protected: Collection[Term],
        level: float,
        reach: int,
        widest: int,
    ) -> list[Term]:
        """Backward elimination, in which each window pays `window_cost` and has `widest` lags."""
        terms = sorted(terms)
        while free := [term for term in terms if term not in protected]:
            windows = {node: [term for term in terms if term[0] == node] for node, _ in free}
            groups = [[term] for term in free] + list(windows.values())
            log_p = self.log_p(given + terms, groups)
            # How far each term, and then each whole window, falls short.
            short = [
                (
                    value + _cost(windows[term[0]], reach) - _cost(windows[term[0]], reach, term),
                    term,
                )
                for value, term in zip(log_p, free, strict=False)
            ]
            crowded = [each for each in short if len(windows[each[1][0]]) > widest]
            if max(short)[0] > math.log(FURTHER_LAG):
                terms.remove(max(short)[1])
                continue
            if crowded:
                terms.remove(max(crowded)[1])
                continue
            whole = [
                (value + _cost(window, reach), node)
                for value, (node, window) in zip(log_p[len(free) :], windows.items(), strict=True)
                if not any(term in protected for term in window)
            ]
            if not whole or max(whole)[0] <= math.log(level):
                break
            terms = [term for term in terms if term[0] != max(whole)[1]]
        return terms

    def own_order(self, terms: list[Term], longest: int, log_level: float) -> int:
        """How many of the target's first `longest` lags are worth having beside `terms`."""
        own = [(self.target, lag) for lag in range(1, longest + 1)]
        sets = [self._places(terms + own[:length]) for length in range(1, longest + 1)]
        left = np.array([np.linalg.slogdet(self._fit(places)[2])[1] for places in sets])
        counts = np.array([np.count_nonzero(self._scale[places]) for places in sets])
        statistics = (self.rows - counts) * (left[0] - left)
        return 1 + akaike_order(statistics, (counts - counts[0]) * self._responses, log_level)


def _cost(window: list[Term], reach: int, without: Term | None = None) -> float:
    lags = [lag for node, lag in window if (node, lag) != without]
    return window_cost(lags, reach) if lags else 0.0


def akaike_order(statistics: np.ndarray, degrees: np.ndarray, log_level: float) -> int:
    """Which of some nested models to take, from their likelihood ratios against the first.

    If any is significant, Akaike's criterion says which. It errs on the long side, which is the
    safe one.
    """
    if min(map(chi_square_log_p, statistics, degrees)) > log_level:
        return 0
    return int(np.argmax(statistics - 2 * degrees))
