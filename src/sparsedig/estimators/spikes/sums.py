"""Spike trains as a regression, whose sums of products come from correlograms."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.design.sums import CONSTANT, Span, Sums, padded
from sparsedig.estimators.spikes.design import SpikeDesign
from sparsedig.estimators.spikes.events import Events


class SpikeSums(Sums):
    """A row is a step. A source enters with its spikes at lags 1–2, 3–4, 5–8 and so on.

    Each of those counts is taken less its share of the count at the lags beyond, so that a slow
    change of both units' rates has no slope. A strength is then a relative change of rate.
    """

    powers, has_gains = (0, -2), False

    def __init__(self, design: Design, sources: Sequence[Parents]) -> None:
        assert isinstance(design, SpikeDesign)
        self.design, self._events, nodes, reach = design, design.events, design.nodes, design.span
        ends = np.unique(np.minimum([0, *2 ** np.arange(1, 8)], design.lag))
        lags = np.arange(reach + 1)
        beyond = (lags > design.lag) / (reach - design.lag)
        boxes = [(low < lags) & (lags <= high) for low, high in pairwise(ends)]
        self._taps = np.array([lags == 0, beyond, *(each - each.sum() * beyond for each in boxes)])
        self._overlaps = np.array(
            [[np.correlate(one, other, "full") for other in self._taps] for one in self._taps]
        )
        columns = 2 + np.arange(nodes * len(self._taps)).reshape(nodes, -1)
        self.responses, self.sources = columns[:, :1], padded(sources, -1)
        self.blocks = columns[self.sources, 2:] * (self.sources >= 0)[..., None]
        self.lags = np.r_[0, 0, np.tile(np.r_[0, 0, (ends[:-1] + ends[1:] + 1) // 2], nodes)]
        self.is_straight = self.lags > 0
        self.given = np.zeros((nodes, len(self.lags)), bool)
        np.put_along_axis(self.given, columns[:, 1:], True, axis=1)
        self.given[:, [CONSTANT, *columns[list(design.covariates), 1:].flat]] = True

    def _within(self, span: Span) -> Events:
        events = self._events
        ends = events.lengths.cumsum()
        lengths = np.diff(ends.clip(*span), prepend=span[0])
        trial, last = np.searchsorted(ends, [span[0], span[1] - 1], "right")
        low, high = span[0] + trial * events.gap, span[1] + last * events.gap
        some = slice(*np.searchsorted(events.steps, [low, high]))
        return events._replace(
            steps=events.steps[some] - low,
            units=events.units[some],
            lengths=lengths[trial : last + 1],
        )

    def part(self, span: Span) -> Design:
        return replace(self.design, drawn=self._within(span))  # type: ignore[call-arg]

    def grams(self, spans: Sequence[Span]) -> np.ndarray:
        """An update would lose the pairs of spikes that lie across its ends."""
        return np.array([self.gram(span) for span in spans])

    def gram(self, span: Span) -> np.ndarray:
        from sparsedig.estimators.spikes.correlograms import count_followers

        events, reach = self._within(span), self._taps.shape[1] - 1
        spikes = np.bincount(events.units, minlength=events.nodes)
        counts = np.zeros((events.nodes, events.nodes, reach + 1), np.int32)
        places = np.split(np.argsort(events.units, kind="stable"), spikes.cumsum()[:-1])
        for own, followers in zip(places, counts, strict=True):
            count_followers(events.steps, events.units, own, followers)
        sides = np.dstack([counts.transpose(1, 0, 2)[:, :, :0:-1], counts])
        products = np.tensordot(sides, self._overlaps, (2, 2)).transpose(0, 2, 1, 3)
        gram = np.zeros((len(self.lags),) * 2)
        gram[2:, 2:] = products.reshape(len(gram) - 2, -1)
        totals = np.outer(spikes, self._taps.sum(axis=1)).ravel()
        gram[CONSTANT] = gram[:, CONSTANT] = np.r_[0, self.rows(span), totals]
        return gram

    def work(self, span: Span) -> float:
        share = self.rows(span) / self._events.rows
        return 200 * share * len(self._events.steps) + 100.0 * len(self.lags) ** 2
