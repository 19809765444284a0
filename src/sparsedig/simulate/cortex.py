"""A few units of a large recurrent network of integrate-and-fire neurons."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsedig.errors import InputError
from sparsedig.options import is_whole
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.simulate.spikes import MAX_SPIKES, Range
from sparsedig.simulate.truth import Seed, Simulation

REGIMES = ("asynchronous", "oscillating", "bursting")
MAX_NEURONS, MAX_SECONDS, MAX_RATE = 20_000, 36_000, 50
# Times are in seconds. Potentials are in units of the distance from reset to threshold.
STEP, INPUTS, INHIBITORY = 0.0005, 100, 0.2
MEMBRANE, NOISE = (0.01, 0.025), 0.25
# The median jump in potential from an exciting and an inhibiting spike, and the spread of its log.
EXCITATION, INHIBITION, SPREAD = 0.03, -0.2, (1.0, 0.5)
# Each neuron's steady input is tuned to its rate in this many rounds of this many seconds.
ROUNDS, ROUND = 40, 2.0


@dataclass(frozen=True)
class CortexSimulation(Simulation):
    """`synapses` has the `source`, `target`, `weight` and `delay` of each true edge."""

    synapses: pd.DataFrame


def cortex(
    nodes: int = 20,
    *,
    seconds: float = 600.0,
    neurons: int = 1000,
    regime: str = "asynchronous",
    rates: Range = (2.0, 10.0),
    delays: Range = (0.001, 0.004),
    decay: float = 0.002,
    frequency: float = 40.0,
    dead_time: float = 0.0,
    seed: Seed = None,
) -> CortexSimulation:
    """Observe `nodes` of a network of leaky integrate-and-fire neurons. Times are in seconds.

    A fifth of the neurons inhibit, and each has about 100 inputs with log-normal weights. So
    the observed units share hidden input, and most of their synapses are too weak to show.

    Parameters
    ----------
    neurons : int
        The size of the whole network.
    regime : {"asynchronous", "oscillating", "bursting"}
        An oscillating network is driven by a noisy rhythm. A bursting one is driven by surges,
        about one a second, and half of its excitatory neurons fire in bursts of their own.
    rates : (float, float)
        The range of the neurons' rates, in spikes a second.
    delays : (float, float)
        The range of the conduction delays.
    decay : float
        The time constant of an excitatory current. An inhibitory one takes twice as long.
    frequency : float
        Of the rhythm, in hertz.
    dead_time : float
        Every four units share an electrode, which misses a spike this soon after another.

    Examples
    --------
    >>> simulation = cortex(20, seconds=10, regime="bursting", seed=0)
    >>> list(simulation.synapses)
    ['source', 'target', 'weight', 'delay']
    """
    from sparsedig.simulate.integrate_and_fire import Neurons, Synapses, integrate

    _check(nodes, seconds, neurons, regime, rates, delays, (decay, frequency), dead_time)
    random = np.random.default_rng(seed)
    inhibits = random.random(neurons) < INHIBITORY
    outputs = random.binomial(neurons - 1, min(INPUTS / neurons, 1), neurons)
    sources = np.repeat(np.arange(neurons), outputs)
    targets = np.concatenate([random.choice(neurons - 1, size, False) for size in outputs])
    targets += targets >= sources
    kinds = inhibits[sources].astype(int)
    weights = np.take([EXCITATION, INHIBITION], kinds) * random.lognormal(0, np.take(SPREAD, kinds))
    lags = np.maximum(np.round(random.uniform(*delays, len(sources)) / STEP), 1).astype(np.int64)
    fading = np.exp(-STEP / np.array([decay, 2 * decay, 0.005]))
    leaks = STEP / random.uniform(*MEMBRANE, neurons)
    bursts = (regime == "bursting") & ~inhibits & (random.random(neurons) < 0.5)
    cells = Neurons(
        leaks=leaks,
        bias=np.full(neurons, 0.2),
        gains=random.uniform(0.5, 1.5, neurons),
        noise=NOISE * np.sqrt(2 * leaks),
        rebounds=bursts * 1.1 * (1 - fading[2]),
        fading=fading,
    )
    cells = Neurons._make(each.astype(np.float32) for each in cells)
    synapses = Synapses(
        np.r_[0, outputs.cumsum()],
        targets + neurons * kinds,
        (weights * (1 - fading[kinds])).astype(np.float32),
        lags,
    )

    def run(duration: float, observed: int) -> tuple[np.ndarray, np.ndarray]:
        drive = _shared_drive(random, regime, round(duration / STEP), frequency)
        noise = random.integers(1, 2**32, neurons, np.uint32)
        return integrate(cells, synapses, drive, noise, observed)

    wanted = ROUND * np.exp(random.uniform(np.log(rates[0]), np.log(rates[1]), neurons))
    for done in range(ROUNDS):
        fired = np.bincount(run(ROUND, neurons)[1], minlength=neurons)
        error = np.clip((wanted - fired) / (wanted + 1), -2, 1)
        cells.bias[:] += 0.15 * min(1, 2 * (1 - done / ROUNDS)) ** 2 * error
    steps, units = run(seconds, nodes)
    order = np.argsort(steps, kind="stable")
    times, units = steps[order] * STEP, units[order]
    kept = _detected(times, units // 4, dead_time) & (times <= seconds)
    recording = SpikeRecording(
        names=tuple(range(nodes)),
        times=times[kept],
        units=units[kept],
        trials=np.zeros(kept.sum(), np.int32),
        spans=np.array([[0.0, seconds]]),
    )
    table = pd.DataFrame(
        {"source": sources, "target": targets, "weight": weights, "delay": lags * STEP}
    )
    table = table[(sources < nodes) & (targets < nodes)].reset_index(drop=True)
    parents = table.groupby("target")["source"].agg(tuple)
    return CortexSimulation(
        recording, {unit: parents.get(unit, ()) for unit in range(nodes)}, table
    )


def _check(
    nodes: int,
    seconds: float,
    neurons: int,
    regime: str,
    rates: Range,
    delays: Range,
    positive: tuple[float, float],
    dead_time: float,
) -> None:
    if not (is_whole(nodes, 2) and is_whole(neurons, nodes) and neurons <= MAX_NEURONS):
        raise InputError(
            f"nodes and neurons must be whole numbers with 2 ≤ nodes ≤ neurons ≤ {MAX_NEURONS:,}, "
            f"not {nodes!r} and {neurons!r}."
        )
    if regime not in REGIMES:
        raise InputError(f"regime must be one of {', '.join(REGIMES)}, not {regime!r}.")
    for name, (low, high), most in (("rates", rates, MAX_RATE), ("delays", delays, 0.1)):
        if not 0 < low <= high <= most:
            raise InputError(f"{name} must be a range above 0 and up to {most}, not {(low, high)}.")
    if not (all(0 < each < 1 / STEP for each in positive) and dead_time >= 0):
        raise InputError("decay and frequency must be positive, and dead_time not negative.")
    if not (STEP <= seconds <= MAX_SECONDS and seconds * nodes * rates[1] < MAX_SPIKES):
        raise InputError(
            f"seconds must be positive. A simulation makes up to {MAX_SPIKES:,} spikes, in up to "
            f"{MAX_SECONDS:,} s."
        )


def _shared_drive(
    random: np.random.Generator, regime: str, steps: int, frequency: float
) -> np.ndarray:
    """The input from outside that all neurons share, for each step."""
    from scipy.signal import lfilter

    if regime == "oscillating":
        # A cycle's phase is remembered for about three more.
        pole = np.exp(STEP * frequency * (2j * np.pi - 1 / 3))
        drive = lfilter([1], np.poly([pole, pole.conjugate()]).real, random.standard_normal(steps))
        drive *= 0.06 * np.hypot(1, 2 * np.pi * frequency * np.mean(MEMBRANE)) / (drive.std() or 1)
    elif regime == "bursting":
        fading = np.exp(-STEP / 0.02)
        surges = random.random(steps) < STEP
        drive = lfilter([0.4 * np.e * (1 - fading)], np.poly([fading, fading]), surges)
    else:
        drive = np.zeros(steps)
    return drive.astype(np.float32)


def _detected(times: np.ndarray, electrodes: np.ndarray, dead_time: float) -> np.ndarray:
    order, kept = np.argsort(electrodes, kind="stable"), np.ones(len(times), bool)
    kept[order[1:]] = (np.diff(times[order]) >= dead_time) | (np.diff(electrodes[order]) > 0)
    return kept
