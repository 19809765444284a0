"""The pairs whose source enters at delays of its own, and what a test pays for their choice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise

Window = tuple[int, ...]  # ascending lags
# Beside the error rate of a pair's shared window, all its other windows get this much.
SHARE_OF_DELAYS = 0.25
# A span is two lags, between which a smooth source's change is summed. All spans get this much.
SHARE_OF_SPANS, SPAN_WIDTHS, SPAN_STARTS = 1 / 12, (4, 8, 16, 32, 64), 5
ZETA_3 = 1.2021  # the sum of 1 / n³


@dataclass(frozen=True)
class Delays:
    """Every pair that is not listed here enters with the shared window, lags 1 to `lag`.

    Attributes:
        windows: The lags of some `(source, target)` pairs.
        max_lag: The furthest delay that was searched, or 0 if none was.
    """

    windows: Mapping[tuple[int, int], Window] = field(default_factory=dict)
    max_lag: int = 0

    @cached_property
    def sources(self) -> dict[tuple[int, Window], int]:
        """Number the distinct `(node, window)`. Targets that have the same one share it."""
        distinct = sorted({(source, lags) for (source, _), lags in self.windows.items()})
        return {each: place for place, each in enumerate(distinct)}

    @cached_property
    def longest(self) -> int:
        return max((lags[-1] for lags in self.windows.values()), default=0)

    @cached_property
    def widest(self) -> int:
        return max(map(len, self.windows.values()), default=0)

    def search_cost(self, source: int, target: int) -> float:
        """What to add to the log p-value of a pair, for having chosen its window."""
        lags = self.windows.get((source, target))
        return window_cost(lags, self.max_lag) if lags else 0.0

    def as_json(self) -> list[dict[str, object]]:
        return [
            {"source": source, "target": target, "lags": list(lags)}
            for (source, target), lags in sorted(self.windows.items())
        ]


def window_cost(lags: Sequence[int], max_lag: int) -> float:
    """Minus the log of a window's weight in a weighted Bonferroni correction.

    A window is made of runs of neighbouring lags. A run's weight is a half, times a share in
    proportion to 1 / (the gap before it), times a share in proportion to 1 / length³. So all
    windows together have at most `SHARE_OF_DELAYS`. The few spans share `SHARE_OF_SPANS` equally.

    >>> [round(math.exp(window_cost(lags, 300))) for lags in ([1], [30], [30, 31])]
    [60, 1813, 14501]
    """
    if tuple(lags) in (spans := spans_within(max_lag)):
        return math.log(len(spans) / SHARE_OF_SPANS)
    cost, each_run = -math.log(SHARE_OF_DELAYS), math.log(2 * _harmonic(max_lag) * ZETA_3)
    length = 0
    for earlier, later in pairwise((0, *lags)):
        if length and later == earlier + 1:
            cost, length = cost + 3 * math.log1p(1 / length), length + 1
        else:
            cost, length = cost + each_run + math.log(later - earlier), 1
    return cost


@cache
def spans_within(max_lag: int) -> tuple[Window, ...]:
    """Pairs of lags at several distances. Those of one distance overlap by half.

    >>> spans_within(10)
    ((1, 5), (3, 7), (5, 9), (1, 9))
    """
    starts = ((1 + at * width // 2, width) for width in SPAN_WIDTHS for at in range(SPAN_STARTS))
    return tuple((start, start + width) for start, width in starts if start + width <= max_lag)


@cache
def _harmonic(count: int) -> float:
    return sum(1 / each for each in range(1, count + 1))
