"""A unit's rate after each spike of a parent, straight from the spike times."""

import numpy as np

from sparsedig.recording.spikes import SpikeRecording
from sparsedig.results.model.equation import Counts, Equation, Key


def spike_equation(recording: SpikeRecording, key: Key, step: float, reach: int) -> Equation:
    """The intercept is the target's mean rate. Each parent's table has a row for each lag from 1:
    the target's spikes at that lag, and the parent's spikes whose trial lasts that long.
    """
    lengths = np.diff(recording.spans)[:, 0]
    # Trials are laid end to end, too far apart for any pair to span two.
    ends = np.cumsum(lengths + (reach + 1) * step)

    def train(unit: int) -> tuple[np.ndarray, np.ndarray]:
        own = recording.units == unit
        trials = recording.trials[own]
        return recording.times[own] - recording.spans[trials, 1] + ends[trials], ends[trials]

    followers, tables = train(key.target)[0], []
    for parent in key.parents:
        times, stops = train(parent)
        # Times on a clock's ticks would fall on either side of an edge by rounding alone.
        edges = (np.arange(reach + 1) + 0.5 + 1e-4) * step
        pairs = np.diff([np.searchsorted(followers, times + edge).sum() for edge in edges])
        watched = len(times) - np.searchsorted(np.sort(stops - times), edges[1:] - step / 2)
        tables.append(Counts(((parent, reach),), np.column_stack([pairs, watched])))
    rate = len(followers) / max(recording.seconds, step)
    return Equation(key, intercept=np.array([rate]), tables=tuple(tables))
