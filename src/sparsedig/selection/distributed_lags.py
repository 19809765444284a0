"""One target's distributed-lag regression, on the samples of a few proposed terms."""

import math
from collections.abc import Collection, Sequence
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from sparsedig.design.delays import window_cost
from sparsedig.design.design import Design, Term
from sparsedig.design.least_squares import NEGLIGIBLE, RIDGE, reciprocal
from sparsedig.estimators.tails import chi_square_log_p, f_log_p

# A source that has earned its place gets a further lag at this level, beside what that lag costs.
FURTHER_LAG = 0.02
# An inverse is downdated from this many columns, unless their variance inflation would spoil it.
MIN_DOWNDATED, MAX_INFLATION = 24, 1e4


class Rule(NamedTuple):
    """What a window must meet: the error rate of a pair, out of `reach` lags, and a width."""

    level: float
    reach: int
    widest: int


class DistributedLags:
    """Weighted least squares given the nuisance terms, on the rows that have every term.

    Args:
        series: The features as `(features, nodes, time)`.
        responses: The target's present is its first this many features.
        cells: Labels of the recording's rows, each of which gets its own mean. They replace strata.
    """

    def __init__(
        self,
        design: Design,
        series: np.ndarray,
        responses: int,
        target: int,
        terms: list[Term],
        cells: np.ndarray | None = None,
    ) -> None:
        self.target, self._time, self._each = target, series.shape[2], len(series)
        usable = design.history >= max([1, *(lag for _, lag in terms)])
        own = design.own_weights.get(target, 1.0)
        if (kept := usable & (own > 0)).any():
            usable = kept
        if design.missing is not None:
            usable &= ~design.missing[:, target]
        start, stop = int(usable.argmax()), len(usable) - int(usable[::-1].argmax())
        self._span, self.rows = slice(start, stop), int(np.count_nonzero(usable))
        self._terms = {term: place for place, term in enumerate(terms)}
        blocks = [series[:, node, start - lag : stop - lag] for node, lag in terms]
        if design.nuisance is not None:
            blocks.append(np.nan_to_num(design.nuisance[self._span].T))
        blocks.append(design.present(series[:responses, target].T, self._span, target).T)
        self._columns = columns = np.concatenate(blocks)
        weights = (usable * own * (1.0 if design.weights is None else design.weights))[self._span]
        if (cells := design.strata.get(target) if cells is None else cells) is not None:
            labels = cells[self._span]
            shares = reciprocal(np.bincount(labels, weights))
            for column in columns:
                column -= (np.bincount(labels, column * weights) * shares)[labels]
        else:
            columns -= (columns @ weights)[:, None] * reciprocal(weights.sum())
        if (weights != 1).any():
            columns *= np.sqrt(weights)
        gram = columns @ columns.T
        self._scale = np.sqrt(reciprocal(gram.diagonal() * (gram.diagonal() > NEGLIGIBLE)))
        self._gram = gram * self._scale * self._scale[:, None] + RIDGE * np.eye(len(gram))
        self._nuisance = list(range(len(terms) * self._each, len(gram) - responses))
        self._present = slice(len(gram) - responses, None)
        self._responses = int(np.count_nonzero(self._scale[self._present]))
        self._inverted: tuple[list[int], np.ndarray] = ([], np.empty((0, 0)))

    def _places(self, terms: Sequence[Term]) -> list[int]:
        each = self._each
        places = list(map(self._terms.__getitem__, terms))
        if each > 1:
            places = [place * each + feature for place in places for feature in range(each)]
        return places + self._nuisance

    def _precision(self, places: list[int]) -> np.ndarray:
        """Elimination asks for the last columns again or for fewer, which takes no new inverse."""
        before, precision = self._inverted
        if places == before:
            return precision
        wanted = set(places)
        stays = np.array([each in wanted for each in before], bool)
        if (
            len(places) >= MIN_DOWNDATED
            and list(compress(before, stays)) == places
            and precision.diagonal()[self._scale[before] > 0].max(initial=0) < MAX_INFLATION
        ):
            gone = precision[~stays]
            side = gone[:, stays]
            precision = precision[stays][:, stays] - side.T @ np.linalg.solve(gone[:, ~stays], side)
        else:
            precision = np.linalg.inv(self._gram[places][:, places])
        self._inverted = places, precision
        return precision

    def _fit(self, places: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The precision of some columns, their slopes, and the residuals' covariance."""
        precision, cross = self._precision(places), self._gram[places, self._present]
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

    def log_p(self, terms: Sequence[Term], groups: np.ndarray) -> list[float]:
        """The F test of each row of `groups`, which are places among `terms`, given the rest."""
        walds, degrees, residual_df = self._walds(terms, groups)
        tests = zip(walds.tolist(), degrees.tolist(), strict=True)
        return [f_log_p(wald, each, residual_df) for wald, each in tests]

    def _weakest(self, terms: Sequence[Term], places: list[int]) -> tuple[float, int]:
        """The largest `log_p` of some single places, and the last place that has it."""
        at = np.array(places)
        walds, degrees, residual_df = self._walds(terms, at[:, None])
        # Among tests with the same degrees, only the least statistics can have it.
        rivals = np.zeros(len(at), bool)
        for each in set(degrees.tolist()):
            alike = degrees == each
            rivals |= alike & ~(walds > max(walds[alike].min(), 0) * 1.001 + 1e-6)
        tests = zip(*(each[rivals].tolist() for each in (walds, degrees, at)), strict=True)
        return max((f_log_p(wald, each, residual_df), place) for wald, each, place in tests)

    def _walds(
        self, terms: Sequence[Term], groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """The statistics of `log_p`, their degrees of freedom, and the residuals'."""
        places = self._places(terms)
        precision, slopes, left = self._fit(places)
        live = self._scale[places] > 0
        residual_df = max(self.rows - 1 - int(live.sum()), 0)
        at = (groups[:, :, None] * self._each + np.arange(self._each)).reshape(len(groups), -1)
        explained = np.linalg.solve(precision[at[:, :, None], at[:, None]], slopes[at])
        weighted = slopes @ np.linalg.inv(left + NEGLIGIBLE * np.eye(len(left)))
        walds = residual_df * (explained * weighted[at]).sum(axis=(1, 2))
        return walds, live[at].sum(axis=1) * self._responses, residual_df * self._responses

    def supported(
        self, given: list[Term], terms: list[Term], protected: Collection[Term], rule: Rule
    ) -> list[Term]:
        """Backward elimination: of the lags that do not pay their cost, and then of the sources."""
        terms = sorted(terms)
        while free := [place for place, term in enumerate(terms) if term not in protected]:
            # Taking a lag out of the middle of a run makes a window dearer, not cheaper.
            held = set(terms)
            if ends := [place for place in free if not _is_inside(terms[place], held)]:
                value, place = self._weakest(terms + given, ends)
                if value > math.log(FURTHER_LAG):  # it fails whatever it costs
                    del terms[place]
                    continue
            log_p = dict(zip(free, self.log_p(terms + given, np.array(free)[:, None]), strict=True))
            if not (failing := self._failing(given, terms, log_p, rule)):
                break
            terms = [term for place, term in enumerate(terms) if place not in failing]
        return terms

    def _failing(
        self, given: list[Term], terms: list[Term], log_p: dict[int, float], rule: Rule
    ) -> list[int]:
        """The place of the worst lag, or else the places of the worst source, if that fails.

        Lags that lie far from a source's others have to earn their place as a source would.
        """

        def cost(places: list[int]) -> float:
            return window_cost([terms[each][1] for each in places], rule.reach) if places else 0.0

        lags, crowded, parts = [], [], []
        for _, group in groupby(range(len(terms)), lambda place: terms[place][0]):
            window = list(group)
            for place in filter(log_p.__contains__, window):
                rest = [each for each in window if each != place]
                lags.append((log_p[place] + cost(window) - cost(rest), [place]))
                crowded += lags[-1:] * (len(window) > rule.widest)
            breaks = np.flatnonzero(np.diff([terms[place][1] for place in window]) > rule.widest)
            for part in (each.tolist() for each in np.split(np.array(window), breaks + 1)):
                if all(place in log_p for place in part):
                    (whole,) = (
                        self.log_p(terms + given, np.array([part]))
                        if part[1:]
                        else [log_p[part[0]]]
                    )
                    parts.append((whole + cost(part), part))
        for tests, level in ((lags, FURTHER_LAG), (crowded, 0.0), (parts, rule.level)):
            if tests and math.exp(min(max(tests)[0], 0)) >= level:
                return max(tests)[1]
        return []

    def own_order(self, terms: list[Term], longest: int, log_level: float) -> int:
        """How many of the target's first `longest` lags are worth having beside `terms`."""
        own = [(self.target, lag) for lag in range(1, longest + 1)]
        sets = [self._places(terms + own[:length]) for length in range(1, longest + 1)]
        left = np.array([np.linalg.slogdet(self._fit(places)[2])[1] for places in sets])
        counts = np.array([np.count_nonzero(self._scale[places]) for places in sets])
        statistics = (self.rows - counts) * (left[0] - left)
        return 1 + akaike_order(statistics, (counts - counts[0]) * self._responses, log_level)


def _is_inside(term: Term, held: set[Term]) -> bool:
    node, lag = term
    return (node, lag - 1) in held and (node, lag + 1) in held


def akaike_order(statistics: np.ndarray, degrees: np.ndarray, log_level: float) -> int:
    """Which of some nested models to take, from their likelihood ratios against the first.

    If any is significant, Akaike's criterion says which. It errs on the long side, which is the
    safe one.
    """
    if min(map(chi_square_log_p, statistics, degrees)) > log_level:
        return 0
    return int(np.argmax(statistics - 2 * degrees))
