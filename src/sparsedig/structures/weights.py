"""The weight of each edge: the value of the best parent set that holds it."""

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import TIE
from sparsedig.structures.graph import Pick


class Weights:
    """Bounds on every weight, as `[target, source]`. Both are −∞ for an edge that is not allowed.

    Attributes:
        lower: The value of the best set known so far.
        unseen: A bound on the sets that were not offered.
    """

    def __init__(self, nodes: int) -> None:
        self.lower = np.full((nodes, nodes), -np.inf)
        self.unseen = np.full((nodes, nodes), -np.inf)
        # A known set is its source with one of these, which a whole pass of sources shares.
        self._stems: list[Parents] = []
        self._stem_of = np.zeros((nodes, nodes), np.int32)

    @property
    def upper(self) -> np.ndarray:
        return np.maximum(self.lower, self.unseen)

    @property
    def open(self) -> np.ndarray:
        """Where a better set may be hiding."""
        return self.unseen > self.lower + TIE

    def offer(self, pick: Pick) -> None:
        """Keep a set for each of its parents whose weight it raises."""
        for source in pick.parents:
            if pick.value > self.lower.item(pick.target, source):
                self.lower[pick.target, source] = pick.value
                self._stem_of[pick.target, source] = len(self._stems)
        self._stems.append(pick.parents)

    def offer_each(
        self, target: int, stem: Parents, sources: np.ndarray, values: np.ndarray
    ) -> int:
        """Offer `stem` with each of `sources` in turn, and return the best of those."""
        better = values > self.lower[target][sources]
        self.lower[target][sources[better]] = values[better]
        self._stem_of[target][sources[better]] = len(self._stems)
        self._stems.append(stem)
        place = int(values.argmax())
        self.offer(Pick(target, (*stem, sources.item(place)), values.item(place)))
        return sources.item(place)

    def narrow(self, target: int, sources: int | np.ndarray, bound: float) -> None:
        """Record that no set with one of these sources beats both `bound` and the known ones."""
        self.unseen[target, sources] = np.minimum(self.unseen[target, sources], bound)

    def pick(self, target: int, source: int) -> Pick:
        """The best known set that holds an edge."""
        stem = self._stems[self._stem_of.item(target, source)]
        return Pick(target, tuple(sorted({*stem, source})), self.lower.item(target, source))
