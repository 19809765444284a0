"""Spikes that a sorter gave to two units, which would pass for a strong link between them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import warn
from sparsedig.keywords import option
from sparsedig.recording.spikes import SpikeRecording

# In seconds. No synapse is this quick.
WINDOW = 0.00045
# Chance is measured at longer delays, up to this many windows on either side.
FLANKS = 10
MIN_EXCESS, MIN_SPIKES = 3, 10


def without_double_counts(recording: SpikeRecording) -> SpikeRecording:
    """Remove the later copy of each spike that two units share, and name those units.

    A pair is affected if one unit follows the other within `WINDOW` several times as often as at
    the delays nearby. As many of those spikes stay as chance explains, since a hole in the
    correlogram would pass for inhibition.
    """
    times, units, count = recording.times, recording.units, len(recording.names)
    earlier, later = _close_pairs(times, recording.trials, units)
    codes, pairs = pd.factorize(units[earlier].astype(np.int64) * count + units[later])
    sources, targets = np.divmod(pairs, count)
    spikes = np.bincount(units, minlength=count).astype(float)
    chance = spikes[sources] * spikes[targets] * WINDOW / max(recording.seconds, WINDOW)
    close = np.bincount(codes)
    keep, found = np.ones(len(times), bool), []
    if len(candidates := np.flatnonzero(close > MIN_EXCESS * chance + MIN_SPIKES)):
        trains = _trains(recording)
    for pair in candidates:
        source, target = sources[pair], targets[pair]
        expected = _nearby_rate(trains[source], trains[target])
        if close[pair] > MIN_EXCESS * expected + MIN_SPIKES:
            copies = later[codes == pair]
            spared = np.linspace(0, len(copies) - 1, round(expected)).astype(int)
            keep[np.delete(copies, spared)] = False
            found.append(tuple(recording.names[unit] for unit in sorted((source, target))))
    if not found:
        return recording
    named = [f"{one!r} and {other!r}" for one, other in dict.fromkeys(found)]
    warn(
        f"Likely duplicates, as they often fire within {WINDOW * 1000:g} ms of each other: units "
        f"{'; '.join(named[:8])}{'; and more' * (len(named) > 8)}. Spikes removed as counted "
        f"twice: {np.count_nonzero(~keep):,}. To use them all, pass {option('repeats', 'keep')}."
    )
    return replace(recording, times=times[keep], units=units[keep], trials=recording.trials[keep])


def _close_pairs(
    times: np.ndarray, trials: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The spikes of different units that follow each other within the window, but not at once."""
    earlier = np.flatnonzero(np.diff(times) <= WINDOW)
    pairs = []
    # A copy is among the next few spikes, however dense the recording is.
    for ahead in range(1, 17):
        earlier = earlier[: np.searchsorted(earlier, len(times) - ahead)]
        delays = times[earlier + ahead] - times[earlier]
        within = (delays <= WINDOW) & (trials[earlier + ahead] == trials[earlier])
        earlier, delays = earlier[within], delays[within]
        some = earlier[(delays > 1e-9) & (units[earlier + ahead] != units[earlier])]
        pairs.append((some, some + ahead))
    earlier, later = map(np.concatenate, zip(*pairs, strict=True))
    return earlier, later


def _trains(recording: SpikeRecording) -> list[np.ndarray]:
    """Each unit's times, with the trials laid end to end."""
    lengths = np.diff(recording.spans).ravel() + 1
    times = recording.times + (np.cumsum(lengths) - recording.spans[:, 1])[recording.trials]
    ends = np.cumsum(np.bincount(recording.units, minlength=len(recording.names)))
    return np.split(times[np.argsort(recording.units, kind="stable")], ends[:-1])


def _nearby_rate(source: np.ndarray, target: np.ndarray) -> float:
    """How many pairs of spikes a window holds at the longer delays, on the quieter side."""
    edges = WINDOW * np.array([-FLANKS, -1, 1, FLANKS])
    before = [np.searchsorted(target, source + edge).sum() for edge in edges]
    return min(before[1] - before[0], before[3] - before[2]) / (FLANKS - 1)
