"""Spike trains from a network of point processes."""

import math

import numpy as np

from sparsedig.errors import InputError
from sparsedig.options import is_whole
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.simulate.truth import Seed, Simulation

Range = tuple[float, float]

MAX_SPIKES = 50_000_000
# The time scales, in seconds, of shared drift and of a population burst's rise and fall.
DRIFT, SURGE = 0.25, 0.02


def spikes(
    nodes: int = 20,
    *,
    seconds: float = 600.0,
    parents: float = 1.5,
    rates: Range = (2.0, 10.0),
    delays: Range = (0.001, 0.004),
    decay: float = 0.002,
    efficacy: Range = (0.02, 0.08),
    inhibition: float = 0.2,
    refractory: float = 0.002,
    bursts: float = 0.0,
    drift: float = 0.0,
    population_bursts: float = 0.0,
    seed: Seed = None,
) -> Simulation:
    """Units that excite and inhibit each other after a delay. Times are in seconds.

    Args:
        parents: The mean number of parents of a unit. With 0, only rates can be shared.
        rates: The range of the units' own rates, in spikes a second.
        delays: The range of the connections' delays.
        decay: The time constant with which excitation fades. Inhibition takes three times as long.
        efficacy: The range of the chance that a spike excites one in a child.
        inhibition: The share of units that inhibit. Each of their spikes at first removes 70 to
            100% of a child's.
        refractory: No spike follows another of its unit sooner than this.
        bursts: The chance that a spike sets off another of its unit, some 5 ms later.
        drift: The standard deviation of the log of a slow gain that all units share.
        population_bursts: How many times a second all units surge to about 20 times their rate.
    """
    from sparsedig.simulate.spiking import run_network

    if not is_whole(nodes, 2):
        raise InputError(f"nodes must be a whole number from 2 up, not {nodes!r}.")
    for name, (low, high) in {"rates": rates, "delays": delays, "efficacy": efficacy}.items():
        if not 0 < low <= high:
            raise InputError(f"{name} must be a range of positive numbers, not {(low, high)!r}.")
    sizes = (parents, decay, inhibition, refractory, bursts, drift, population_bursts)
    if not (min(sizes) >= 0 and 0 < seconds * nodes * rates[1] < MAX_SPIKES):
        raise InputError(
            f"No setting may be negative, and a simulation makes up to {MAX_SPIKES:,} spikes."
        )
    random = np.random.default_rng(seed)
    linked = (random.random((nodes, nodes)) < parents / (nodes - 1)) & ~np.eye(nodes, dtype=bool)
    sources, targets = np.nonzero(linked)
    inhibits = (random.random(nodes) < inhibition)[sources]
    weights = np.where(
        inhibits, -random.uniform(0.7, 1, len(sources)), random.uniform(*efficacy, len(sources))
    )
    exciting = np.bincount(sources, np.maximum(weights, 0), nodes)
    if bursts + exciting.mean() >= 0.9:
        raise InputError("Activity would run away. Lower parents, efficacy or bursts.")
    own = np.exp(random.uniform(math.log(rates[0]), math.log(rates[1]), nodes))
    times, units = _drive(random, own, seconds, _gain(random, seconds, drift, population_bursts))
    links = np.searchsorted(sources, np.arange(nodes + 1))
    lags = random.uniform(*delays, len(sources))
    settings = tuple(map(float, (decay, refractory, bursts, seconds)))
    times, units = run_network(times, units, links, targets, weights, lags, settings, random)
    recording = SpikeRecording(
        names=tuple(range(nodes)),
        times=times,
        units=units,
        trials=np.zeros(len(times), np.int32),
        spans=np.array([[0.0, seconds]]),
    )
    truth = [tuple(np.flatnonzero(column).tolist()) for column in linked.T]
    return Simulation(recording, dict(enumerate(truth)))


def _gain(random: np.random.Generator, seconds: float, drift: float, surges: float) -> np.ndarray:
    """The factor on every unit's rate, for each millisecond."""
    clock = np.arange(math.ceil(seconds * 1000)) / 1000
    knots = np.arange(0, seconds + DRIFT, DRIFT)
    gain = np.exp(drift * np.interp(clock, knots, random.standard_normal(len(knots))))
    onsets = random.poisson(surges / 1000, len(clock))
    since = np.arange(8000 * SURGE) / (1000 * SURGE)
    surge = np.convolve(onsets, 20 * since * np.exp(1 - since))[: len(clock)]
    return gain / gain.mean() * (1 + surge)


def _drive(
    random: np.random.Generator, rates: np.ndarray, seconds: float, gain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The spikes that units would fire if they were not connected."""
    counts = random.poisson(gain * rates.sum() / 1000)
    times = np.sort(np.repeat(np.arange(len(gain)), counts) + random.random(counts.sum())) / 1000
    times = times[times < seconds]
    return times, random.choice(len(rates), len(times), p=rates / rates.sum())
