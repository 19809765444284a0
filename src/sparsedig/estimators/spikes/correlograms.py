"""Coincidences of every two units, and what is left of them given each unit's own past."""

from typing import NamedTuple, Self

import numpy as np
from scipy.fft import next_fast_len
from scipy.linalg import solve_toeplitz

from sparsedig.estimators.spikes.events import Events
from sparsedig.execution import Mapper
from sparsedig.jit import kernel

# Fewer spikes than this shrink a unit's own filter, which they cannot pin down.
FILTER_PRIOR_SPIKES = 20
# A train like a metronome has innovations only at its ends, which are not noise to test against.
MIN_NOISE = 0.05


class Correlograms(NamedTuple):
    """Lags run from `-reach` to `reach`. At a positive one the second unit fires later.

    Attributes:
        counts: `(first, second, lag from 0)`, the pairs of spikes.
        excess: `(first, second, lag)`, the coincidences beyond chance of the two units'
            innovations: the part of their spikes that their own past does not predict.
        energy: The sum of squares of each unit's innovations: about its spikes, less for a
            unit that bursts.
    """

    counts: np.ndarray
    excess: np.ndarray
    spikes: np.ndarray
    energy: np.ndarray

    @property
    def reach(self) -> int:
        return self.excess.shape[2] // 2


class Pairs(NamedTuple):
    """Some pairs' correlograms, a row each."""

    counts: np.ndarray
    excess: np.ndarray
    level: np.ndarray
    steady: np.ndarray  # the excess, with noise of variance 1 at every lag

    @classmethod
    def of(cls, found: Correlograms, first: np.ndarray, second: np.ndarray) -> Self:
        counts = both_sides(found.counts, first, second, found.reach).astype(np.float32)
        excess = _centred(found.excess[first, second])
        level = np.maximum(counts.mean(axis=1, keepdims=True), 1 / counts.shape[1])
        noise = np.maximum(found.energy / np.maximum(found.spikes, 1), MIN_NOISE)
        dispersion = (noise[first] * noise[second])[:, None]
        # Anscombe's transform. Its offset would hide the evidence in the lowest counts.
        offset = 3 / 8 * level / (level + 1)
        steady = 2 * np.sqrt((np.maximum(level + excess, 0) + offset) / dispersion)
        return cls(counts, excess, level, _centred(steady).astype(np.float32))


def correlograms(events: Events, reach: int, history: int, mapper: Mapper) -> Correlograms:
    nodes, far = events.nodes, reach + history
    spikes = np.bincount(events.units, minlength=nodes)
    places = events.places()
    counts = np.zeros((nodes, nodes, far + 1), np.int32)
    each = len(events.steps) / nodes * (50 + 2 * far * len(events.steps) / events.rows)

    def count(unit: int) -> None:
        count_followers(events.steps, events.units, places[unit], counts[unit])

    list(mapper(count, list(range(nodes)), each))
    exposure, rates = events.exposure(far), spikes / events.rows
    expected = (spikes * rates)[:, None] * exposure
    own = [
        _own_filter(counts[unit, unit, : history + 1] - expected[unit, : history + 1], spikes[unit])
        for unit in range(nodes)
    ]
    size = next_fast_len(2 * far + 1, real=True)
    spectra = np.fft.rfft([taps for taps, _ in own], size)
    excess = np.empty((nodes, nodes, 2 * reach + 1), np.float32)

    def whiten(unit: int) -> None:
        sides = both_sides(counts, unit, slice(unit, None), far) / np.r_[exposure[:0:-1], exposure]
        spectrum = np.fft.rfft(sides - spikes[unit] * rates[unit:, None], size)
        spectrum *= spectra[unit].conj() * spectra[unit:]
        excess[unit, unit:] = np.fft.irfft(spectrum, size)[:, history : far + reach + 1]
        excess[unit + 1 :, unit] = excess[unit, unit + 1 :, ::-1]

    list(mapper(whiten, list(range(nodes)), 10.0 * size * nodes))
    return Correlograms(counts, excess, spikes, np.array([energy for _, energy in own]))


def both_sides(
    counts: np.ndarray, first: int | np.ndarray, second: slice | np.ndarray, reach: int
) -> np.ndarray:
    """The counts of some pairs, at lags from `-reach` to `reach`."""
    return np.hstack([counts[second, first, reach:0:-1], counts[first, second, : reach + 1]])


@kernel
def count_followers(
    steps: np.ndarray, units: np.ndarray, places: np.ndarray, counts: np.ndarray
) -> None:
    """Add to `counts[unit, lag]` the spikes at or after each of those at `places`."""
    for place in places:
        step, other = steps[place], place
        while other > 0 and steps[other - 1] == step:
            other -= 1
        while other < len(steps) and steps[other] - step < counts.shape[1]:
            counts[units[other], steps[other] - step] += 1
            other += 1


def _own_filter(covariance: np.ndarray, spikes: int) -> tuple[np.ndarray, float]:
    """The taps that subtract a unit's best linear prediction of itself, and the energy left."""
    if len(covariance) == 1:
        return np.ones(1), max(covariance[0], 1e-9)
    padded = np.r_[covariance[0] + FILTER_PRIOR_SPIKES + 1e-3 * spikes, covariance[1:-1]]
    taps = np.r_[1.0, -solve_toeplitz(padded, covariance[1:])]
    energy = np.correlate(taps, taps, "full") @ np.r_[covariance[:0:-1], covariance]
    return taps, max(float(energy), 1e-9)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=1, keepdims=True)
