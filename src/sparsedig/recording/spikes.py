"""Event times, and the equal bins that they fall in."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sparsedig.errors import warn
from sparsedig.recording.clock import Clock
from sparsedig.recording.recording import Recording

MIN_GRID_GAPS = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SpikeRecording(Recording):
    """One entry for each spike, in order of trial and then time. `values` has no rows.

    Attributes
    ----------
    times : ndarray
        In seconds.
    units : ndarray
        Positions in `names`.
    trials : ndarray
        Positions in `spans`.
    spans : ndarray
        `(trials, 2)`, when each trial starts and stops.
    open_ended : bool
        No stop was stated, so each trial ends with the bin of its last spike.
    """

    times: np.ndarray
    units: np.ndarray
    trials: np.ndarray
    spans: np.ndarray
    open_ended: bool = False
    values: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.zeros((0, len(self.names))))

    def __repr__(self) -> str:
        return (
            f"SpikeRecording({len(self.names)} units, {len(self.times)} spikes, "
            f"{self.seconds:g} s, {len(self.spans)} trials)"
        )

    @property
    def seconds(self) -> float:
        return float(np.diff(self.spans).sum())

    def train(self, name: object) -> np.ndarray:
        """The times of one unit's spikes."""
        return self.times[self.units == self.position(name)]

    def _selected(self, nodes: np.ndarray, names: tuple[Hashable, ...]) -> Self:
        places = np.full(len(self.names), -1, np.int32)
        places[nodes] = np.arange(len(nodes))
        units = places[self.units]
        kept = units >= 0
        return replace(
            self, names=names, times=self.times[kept], units=units[kept], trials=self.trials[kept]
        )

    def bin_counts(self, width: float, slack: float = 0.0) -> np.ndarray:
        """How many whole bins each trial has."""
        return self._bins(self.spans[:, 1] - self.spans[:, 0], width, slack) + self.open_ended

    def bins(self, width: float, slack: float = 0.0) -> np.ndarray:
        """Each spike's bin within its trial, or −1 where it is in a partial last bin.

        A bin holds its start but not its end, except that the last holds a spike exactly at the
        trial's stop. Spikes up to `slack` seconds before an edge count as on it.
        """
        elapsed = self.times - self.spans[self.trials, 0]
        bins, counts = self._bins(elapsed, width, slack), self.bin_counts(width, slack)
        late = np.flatnonzero(bins >= counts[self.trials])
        ends = counts[self.trials[late]]
        bins[late] = np.where(elapsed[late] <= ends * width + self._rounding(), ends - 1, -1)
        if lost := np.count_nonzero(bins[late] < 0):
            warn(f"Spikes left out, as they are in a last bin shorter than {width:g} s: {lost:,}.")
        return bins

    def binned(self, width: float) -> Recording:
        """Counts in bins of `width` seconds, as series for the other estimators."""
        import pandas as pd

        counts, bins = self.bin_counts(width), self.bins(width)
        starts, kept = counts.cumsum() - counts, bins >= 0
        cells = (bins + starts[self.trials])[kept] * len(self.names) + self.units[kept]
        cells, spikes = np.unique(cells, return_counts=True)
        values = np.zeros(
            (counts.sum(), len(self.names)), np.min_scalar_type(spikes.max(initial=0))
        )
        values.flat[cells] = spikes
        notes = (*self.notes, f"Time: spike counts in bins of {width:g} s.")
        edges = np.arange(len(values)) * width + np.repeat(
            self.spans[:, 0] - starts * width, counts
        )
        clock = Clock(pd.Index(edges), float(width), f"{width:g} s")
        return Recording(values, self.names, starts[counts > 0], notes=notes, clock=clock)

    def grid(self) -> float:
        """The seconds between the clock ticks that the times lie on, or 0 if none shows."""
        gaps = np.diff(self.times)[np.diff(self.trials) == 0]
        gaps = gaps[gaps > max(self._rounding(), 1e-9)]
        if not len(gaps):
            return 0.0
        # Printed times are rounded, so the tick is refined on ever longer gaps.
        tick = gaps[gaps < 1.5 * gaps.min()].mean()
        for reach in (20, 400, np.inf):
            near = gaps[gaps < reach * tick]
            ticks = np.round(near / tick)
            if len(near) < MIN_GRID_GAPS or np.abs(near / tick - ticks).mean() > 0.08:
                return 0.0
            tick = near.sum() / ticks.sum()
        return float(tick)

    def _rounding(self) -> float:
        """How far floating point may have moved a time off its bin's edge."""
        return 8 * float(np.spacing(np.abs(self.spans).max()))

    def _bins(self, elapsed: np.ndarray, width: float, slack: float) -> np.ndarray:
        return np.floor((elapsed + (slack + self._rounding())) / width).astype(np.int64)
