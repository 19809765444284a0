"""Spikes on one line of whole steps."""

from typing import NamedTuple

import numpy as np

from sparsedig.design.duplicates import duplicate_groups

BLOCKS = 100


class Events(NamedTuple):
    """Trials lie end to end, with `gap` empty steps after each so that no lag spans two.

    Attributes:
        steps: Each spike's step, ascending.
        lengths: The steps in each trial.
    """

    steps: np.ndarray
    units: np.ndarray
    lengths: np.ndarray
    gap: int
    nodes: int

    @property
    def rows(self) -> int:
        return int(self.lengths.sum())

    def exposure(self, reach: int) -> np.ndarray:
        """The share of steps that have another in their trial, 0 to `reach` steps later."""
        pairs = [np.maximum(self.lengths - lag, 0).sum() for lag in range(reach + 1)]
        return np.maximum(pairs, 1) / self.rows

    def places(self) -> list[np.ndarray]:
        """Where each unit's spikes are in `steps`."""
        # Narrow whole numbers get a radix sort.
        order = np.argsort(self.units.astype(np.min_scalar_type(self.nodes)), kind="stable")
        return np.split(order, np.bincount(self.units, minlength=self.nodes).cumsum()[:-1])

    def duplicates(self) -> list[list[int]]:
        """The groups of units that have the same spikes."""
        places = self.places()
        return duplicate_groups(self.nodes, lambda unit, part: self.steps[places[unit][part]])

    def resampled(self, random: np.random.Generator) -> "Events":
        """Draw half of the recording, in stretches. Short trials stay whole.

        A half varies as much as a draw with replacement, whose repeated coincidences would look
        like structure in every correlogram.
        """
        longest = max(self.rows // BLOCKS, 10 * self.gap)
        pieces = [
            np.linspace(start, start + length, max(length // longest, 1) + 1).astype(np.int64)
            for start, length in zip(starts(self.lengths, self.gap), self.lengths, strict=True)
        ]
        edges = np.concatenate([np.column_stack([each[:-1], each[1:]]) for each in pieces])
        edges = edges[random.permutation(len(edges))[: (len(edges) + 1) // 2]]
        lengths = edges[:, 1] - edges[:, 0]
        shifts = starts(lengths, self.gap) - edges[:, 0]
        parts = [slice(*ends) for ends in np.searchsorted(self.steps, edges)]
        steps = [self.steps[part] + shift for part, shift in zip(parts, shifts, strict=True)]
        units = np.concatenate([self.units[part] for part in parts])
        return self._replace(steps=np.concatenate(steps), units=units, lengths=lengths)


def starts(lengths: np.ndarray, gap: int) -> np.ndarray:
    """The first step of each trial."""
    return (lengths + gap).cumsum() - (lengths + gap)
