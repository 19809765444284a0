"""Every target's model as a regression whose sums of products add up over stretches of time.

Subjects, conditions, windows and segments are all such stretches, or parts, of one design.
"""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sparsedig.design.design import Design, Parents, Term
from sparsedig.design.least_squares import reciprocal
from sparsedig.recording import Recording

Span = tuple[int, int]  # from a row of the recording up to another
VOID, CONSTANT = 0, 1  # the first two columns. Lists of columns are padded with the void one.
PIECE_CELLS = 1 << 20


class Sums:
    """The columns of the regressions of some targets on some `sources` each.

    Attributes:
        given: `(targets, columns)`, what each target is always conditioned on.
        responses: `(targets, responses)`, the columns of its present.
        sources: `(targets, slots)`, padded with −1.
        blocks: `(targets, slots, width)`, the columns of each source.
        lags: Of each column.
        is_straight: For each column, whether its slope is a rise or a fall.
        powers: A slope is made free of units by these powers of the source's and target's noise.
        has_gains: Whether a series' noise has a size of its own, unlike that of events.
    """

    design: Design
    given: np.ndarray
    responses: np.ndarray
    sources: np.ndarray
    blocks: np.ndarray
    lags: np.ndarray
    is_straight: np.ndarray
    powers = (1, -1)
    has_gains = True

    def gram(self, span: Span) -> np.ndarray:
        """The products of all columns, summed over a part."""
        raise NotImplementedError

    def rows(self, span: Span) -> int:
        """How many of a part's rows are used."""
        return span[1] - span[0]

    def observed(self, span: Span) -> np.ndarray:
        """The share of a part's rows in which each node was measured, and not filled in."""
        return np.ones(len(self.sources))

    def cut(self, span: Span, count: int) -> list[Span]:
        """Cut a part into pieces that use equally many rows."""
        return list(pairwise(np.linspace(*span, count + 1).astype(np.int64).tolist()))

    def part(self, span: Span) -> Design:
        """The design of a part alone."""
        raise NotImplementedError

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The target and the slot of each source."""
        targets, slots = np.nonzero(self.sources >= 0)
        return targets, slots

    def grams(self, spans: Sequence[Span]) -> np.ndarray:
        """The sums of several parts. One that overlaps the last is had by an update of its sums."""
        grams, (start, stop) = np.empty((len(spans), *[len(self.lags)] * 2)), (-1, -1)
        for at, span in enumerate(spans):
            if 0 <= span[0] - start < (stop - start) // 2 and span[1] >= stop:
                change = self.gram((stop, span[1])) - self.gram((start, span[0]))
                np.add(grams[at - 1], change, out=grams[at])
            else:
                grams[at] = self.gram(span)
            start, stop = span
        return grams

    def work(self, span: Span) -> float:
        """Of a part's sums and regressions, in rough nanoseconds."""
        columns = len(self.lags)
        return self.rows(span) * columns * (5 + 0.05 * columns) + 200.0 * self.blocks.size


class SeriesSums(Sums):
    """`features` are `(rows, features, nodes)`, and the first `responses` stand for a present."""

    def __init__(
        self, design: Design, features: np.ndarray, responses: int, sources: Sequence[Parents]
    ) -> None:
        self.design, nodes = design, range(design.nodes)
        centred = features - np.nanmean(features, axis=0, dtype=np.float64)
        spread = np.sqrt(np.nanmean(centred**2, axis=0))
        self._features = np.nan_to_num(centred * reciprocal(spread), copy=False)
        self._fixed, courses = _fixed_columns(design, self._features[:, 0])
        places: dict[tuple[int, int, int], int] = {}

        def columns(terms: list[Term], count: int = features.shape[1]) -> list[int]:
            keys = ((lag, each, node) for node, lag in terms for each in range(count))
            first = self._fixed.shape[1]
            return [places.setdefault(key, first + len(places)) for key in keys if spread[key[1:]]]

        self.responses = padded(columns([(node, 0)], responses) for node in nodes)
        shared = range(CONSTANT, self._fixed.shape[1] - len(courses))
        given = [
            [*shared, courses.get(node, CONSTANT), *columns(design.given_terms(node))]
            for node in nodes
        ]
        self.sources = padded(sources, -1)
        numbers = np.take_along_axis(design.source_numbers, self.sources, axis=1)
        used, numbers = np.unique(np.where(self.sources < 0, -1, numbers), return_inverse=True)
        table = padded(columns(design.source_terms(each)) if each >= 0 else [] for each in used)
        self.blocks = table[numbers.reshape(self.sources.shape)]
        self._terms = np.array(list(places), np.int64).reshape(-1, 3).T
        self._factors = np.zeros((0, 1), np.int64)
        lags, kinds, of = (np.r_[np.zeros(self._fixed.shape[1], int), each] for each in self._terms)
        self.lags, self.nodes, self.is_factor = lags, of, (kinds < responses) & (lags > 0)
        self.is_straight = (kinds == 0) & (lags > 0) & ~np.isin(of, [*design.recording.categories])
        self.given = np.zeros((design.nodes, len(lags)), bool)
        np.put_along_axis(self.given, padded(given, CONSTANT), True, axis=1)

    def add_products(self, products: Sequence[Sequence[tuple[int, ...]]]) -> None:
        """Add each target's products of columns to the block of every source that is in them."""
        distinct = list(dict.fromkeys(each for own in products for each in own))
        first, blocks = len(self.lags), []
        for own, sources in zip(products, self.blocks.tolist(), strict=True):
            for block in sources:
                more = [first + distinct.index(each) for each in own if set(each) & set(block)]
                blocks.append([column for column in block if column != VOID] + more)
        self.blocks = padded(blocks).reshape(*self.sources.shape, -1)
        self._factors = padded(distinct, CONSTANT)
        self.lags = np.r_[self.lags, self.lags[self._factors].max(axis=1)]
        self.is_straight = np.pad(self.is_straight, (0, len(distinct)))
        self.given = np.pad(self.given, ((0, 0), (0, len(distinct))))

    def used(self, span: Span) -> np.ndarray:
        return self.design.rows[slice(*self.design.rows.searchsorted(span))]

    def rows(self, span: Span) -> int:
        return len(self.used(span))

    def observed(self, span: Span) -> np.ndarray:
        if self.design.missing is None or not len(rows := self.used(span)):
            return super().observed(span)
        return 1 - self.design.missing[rows].mean(axis=0)

    def cut(self, span: Span, count: int) -> list[Span]:
        rows = self.used(span)
        return list(pairwise([span[0], *rows[np.arange(1, count) * len(rows) // count], span[1]]))

    def values(self, rows: np.ndarray) -> np.ndarray:
        """The columns at some rows, with no weights."""
        lags, kinds, nodes = self._terms
        terms = self._features[self.design.earlier(rows[:, None], lags), kinds, nodes]
        if self.design.gains is not None:
            present = self.design.present(self._features, rows, slice(None))
            terms[:, lags == 0] = present[:, kinds[lags == 0], nodes[lags == 0]]
        values = np.hstack([self._fixed[rows], terms])
        if len(self._factors):
            return np.hstack([values, values[:, self._factors].prod(axis=2)])
        return values

    def gram(self, span: Span) -> np.ndarray:
        rows, weights, width = self.used(span), self.design.weights, len(self.lags)
        gram, length = np.zeros((width, width)), max(PIECE_CELLS // width, width)
        for start in range(0, len(rows), length):
            values = self.values(some := rows[start : start + length])
            if weights is not None:
                values *= np.sqrt(weights[some, None])
            gram += values.T @ values
        return gram

    def part(self, span: Span) -> Design:
        """The part comes with the rows that its first windows reach back to."""
        design, rows, whole = self.design, self.used(span), self.design.recording
        first = max(rows[0] - max(design.depth, design.delays.longest) - design.reach, 0)
        kept, size = slice(first, rows[-1] + 1), len(whole.values)

        def within(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: within(each) for key, each in value.items()}
            return value[kept] if isinstance(value, np.ndarray) else value

        def seams(starts: np.ndarray) -> np.ndarray:
            return starts[(starts > first) & (starts < kept.stop)] - first

        recording = Recording(
            whole.values[kept],
            whole.names,
            np.r_[0, seams(whole.trial_starts)],
            seams(whole.gaps),
            whole.categories,
        )
        by_row = {each.name: within(getattr(design, each.name)) for each in fields(design)}
        own = {
            "recording": recording,
            "rows": rows - first,
            "own_lags": design.own_lags,
            "fitted_terms": design.fitted_terms * len(rows) // size,
            "slow_terms": design.slow_terms * len(rows) // size,
        }
        return replace(design, **by_row | own)


def _fixed_columns(design: Design, series: np.ndarray) -> tuple[np.ndarray, dict[int, int]]:
    """The columns that are no terms, and which of them holds each target's mean by stratum."""
    rows, nuisance = len(series), design.nuisance_at(np.arange(len(series)))
    nuisance = nuisance * reciprocal(nuisance[design.rows].std(axis=0))
    columns, courses = [np.zeros(rows), np.ones(rows), *nuisance.T], {}
    for node, labels in design.strata.items():
        courses[node] = len(columns)
        columns.append((np.bincount(labels, series[:, node]) / np.bincount(labels).clip(1))[labels])
    return np.column_stack(columns), courses


def padded(lists: Iterable[Sequence[int]], fill: int = VOID) -> np.ndarray:
    """Lists as the rows of a matrix with at least one column.

    >>> padded([[5], [], [6, 7]]).tolist()
    [[5, 0], [0, 0], [6, 7]]
    """
    rows = list(lists)
    matrix = np.full((len(rows), max([1, *map(len, rows)])), fill, np.int64)
    for row, values in zip(matrix, rows, strict=True):
        row[: len(values)] = values
    return matrix
