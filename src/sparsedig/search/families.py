"""Lists of parent sets for graphs that may have same-step edges."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparsedig.design.structural import BOTH, PAST, PRESENT, StructuralDesign
from sparsedig.execution import Deadline
from sparsedig.search.partial_fits import forward_path, single_gains
from sparsedig.search.table import Choices
from sparsedig.search.undominated import undominated_sets

# How many sources are tried together: fewer, where the first number is too much work.
SHORTLISTS, SHORTLIST_WORK = (12, 8, 5), 3e7
MAX_LIKELY = 1000  # sets of one target
# Past this variance inflation, rounding could spoil a bound.
MAX_INFLATION = 1e7
MAX_COLUMNS = 400  # past which a fit to all sources is too much work for an automatic search


class Families(NamedTuple):
    """Parent sets: each one's target, how each node enters it, and its gain in nats."""

    targets: np.ndarray
    modes: np.ndarray
    gains: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Families"]) -> "Families":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, places: np.ndarray) -> "Families":
        return Families(self.targets[places], self.modes[places], self.gains[places])

    @property
    def sizes(self) -> np.ndarray:
        return np.count_nonzero(self.modes, axis=1)

    @property
    def graph(self) -> np.ndarray:
        """With one set for each target: the modes as `[source, target]`."""
        return self.modes[np.argsort(self.targets)].T

    def follows(self, ranks: np.ndarray) -> np.ndarray:
        """Which sets have only same-step parents that come before their target."""
        return ((self.modes >= PRESENT) & (ranks > ranks[self.targets, None])).sum(axis=1) == 0

    def worths(self, costs: np.ndarray) -> np.ndarray:
        """Each gain less the costs, given as `[source, target, mode]`, of its parents."""
        places, sources = np.nonzero(self.modes)
        each = costs[sources, self.targets[places], self.modes[places, sources]]
        return self.gains - np.bincount(places, each, len(self.gains))


class Floor(NamedTuple):
    """What a set must be worth, after the toll of each cluster cut that holds it.

    Each parent also pays the `surcharge`. A set must then be within `margin` of the best, too.
    """

    cuts: np.ndarray
    tolls: np.ndarray
    worth: float
    margin: float
    surcharge: float

    def raised(self, found: Families, costs: np.ndarray) -> "Floor":
        """The floor above which nothing is missing from what was found."""
        levels = self.cuts[:, found.targets]
        inside = (self.cuts > 0).astype(np.float32) @ (found.modes >= PRESENT).T
        worths = found.worths(costs + self.surcharge) - self.tolls @ (
            (inside >= levels) & (levels > 0)
        )
        return self._replace(worth=float((worths - self.margin).max(initial=self.worth)))


class FamilySearch:
    """Finds one target's parent sets. All `costs` are `[source, target, mode]`, in nats."""

    def __init__(self, design: StructuralDesign, choices: Choices) -> None:
        self.design, self.target, self.fewest = design, choices.target, len(choices.required)
        free = choices.candidates if choices.most else choices.candidates[:0]
        self.sources = np.concatenate([np.array(choices.required, np.int64), free])
        self.most = self.fewest + max(
            min(choices.most, design.capacity(self.target) - self.fewest), 0
        )

    def path(self, costs: np.ndarray, most: float = math.inf, floor: float = -math.inf) -> Families:
        """Forward selection, from the required parents on."""
        sources, system = self.sources, self.design.system(self.target, self.sources)
        return self._families(
            sources, *self._path(system, costs[sources, self.target], most, floor)
        )

    def likely(self, costs: np.ndarray, deadline: Deadline) -> Families:
        """The undominated sets of the sources that show alone, in turn or given all others."""
        design, own = self.design, costs[self.sources, self.target]
        system, lagged = design.system(self.target, self.sources), own.copy()
        lagged[:, PRESENT:] = np.inf
        paths = [self._path(system, each, math.inf, 0.0) for each in (own, lagged)]
        # A child can mask a parent that it shares with the target, until its present is barred.
        masked = own.copy()
        masked[paths[0][0][-1] >= PRESENT, PRESENT:] = np.inf
        paths.append(self._path(system, masked, math.inf, 0.0))
        alone = (single_gains(system, design.block, design.rows) - own)[:, PAST:].max(axis=1)
        # The earlier a source is selected, the more of a path's sets hold it.
        steps = np.max([(modes > 0).mean(axis=0) for modes, _ in paths], axis=0)
        has_present = np.any([modes[-1] >= PRESENT for modes, _ in paths], axis=0)
        if len(system) < min(MAX_COLUMNS, design.rows / 2):
            # Parents that cancel each other show only given all the rest.
            is_missed = -single_gains(_swept(system), design.block, design.rows) > own
            steps, has_present = (
                steps + is_missed[:, PAST:].any(axis=1),
                has_present | is_missed[:, PRESENT],
            )
        ranked = np.lexsort((-alone, -steps))[: np.count_nonzero((steps > 0) | (alone > 0))]
        # A same-step parent shows whatever else is given, and other presents only cost work.
        costs = costs.copy()
        costs[self.sources[~has_present], self.target, PRESENT:] = np.inf
        parts = [self._families(self.sources, *each) for each in paths]
        for count in () if deadline.passed else SHORTLISTS:
            sources = self.sources[np.union1d(ranked[:count], np.arange(self.fewest))]
            found, _ = self.undominated(costs, SHORTLIST_WORK, sources)
            if 0 < len(found.gains) <= MAX_LIKELY:
                return Families.joined([found, *parts])
        return Families.joined(parts)

    def undominated(
        self,
        costs: np.ndarray,
        allowance: float,
        sources: np.ndarray | None = None,
        most: float = math.inf,
        floor: Floor | None = None,
    ) -> tuple[Families, float]:
        """All undominated sets and the work, which is infinite if some may be missing.

        `sources` begin with the required ones.
        """
        sources = self.sources if sources is None else sources
        system = self.design.system(self.target, sources)
        # Columns that cannot enter would only loosen the bounds.
        barred = np.isinf(costs[sources, self.target])
        unused = np.repeat(barred[:, [PRESENT, PAST]], [1, self.design.block - 1], axis=1)
        unused = 1 + np.flatnonzero(unused & barred[:, BOTH:])
        system[unused], system[:, unused], system[unused, unused] = 0, 0, 1
        swept = _swept(system)
        none = Floor(np.empty((0, self.design.nodes)), np.empty(0), -np.inf, np.inf, 0.0)
        cuts, tolls, *limits = floor or none
        own = (cuts[:, self.target] > 0) & (tolls > 0)
        inflation = max(-swept.diagonal().min(), system[0, 0] / max(swept[0, 0], 1e-300))
        is_precise = inflation < MAX_INFLATION
        modes, gains, work = undominated_sets(
            system,
            swept,
            costs[sources, self.target],
            self.fewest,
            int(min(most, self.most, len(sources))),
            self.design.rows,
            float(allowance),
            np.ascontiguousarray(cuts[own][:, sources] > 0),
            cuts[own, self.target].astype(np.int64),
            tolls[own],
            *map(float, limits),
        )
        work += len(system) ** 3 / 4  # the sweep
        return self._families(sources, modes, gains), work if is_precise else math.inf

    def single(self, modes: np.ndarray) -> Families:
        """One given set."""
        gain = self.design.gain(self.target, modes)
        return Families(np.array([self.target]), modes[None], np.array([gain]))

    def among(self, sources: np.ndarray) -> np.ndarray:
        """The possible parents for which `sources` is true, and the required ones."""
        return self.sources[sources[self.sources] | (np.arange(len(self.sources)) < self.fewest)]

    def ceiling(self) -> float:
        """The gain of all sources together."""
        modes = np.zeros(self.design.nodes, np.int8)
        modes[self.sources] = BOTH
        return self.design.gain(self.target, modes)

    def _path(
        self, system: np.ndarray, costs: np.ndarray, most: float, floor: float
    ) -> tuple[np.ndarray, np.ndarray]:
        most = int(max(min(most, self.most), self.fewest))
        return forward_path(system, costs, self.fewest, most, self.design.rows, floor)

    def _families(self, sources: np.ndarray, modes: np.ndarray, gains: np.ndarray) -> Families:
        by_node = np.zeros((len(gains), self.design.nodes), np.int8)
        by_node[:, sources] = modes
        return Families(np.full(len(gains), self.target), by_node, gains)


def _swept(system: np.ndarray) -> np.ndarray:
    """The sweep operator, applied to every column but the first."""
    swept = np.empty_like(system)
    swept[1:, 1:] = -np.linalg.inv(system[1:, 1:])
    swept[0, 1:] = swept[1:, 0] = -swept[1:, 1:] @ system[1:, 0]
    swept[0, 0] = system[0, 0] - system[0, 1:] @ swept[1:, 0]
    return swept
