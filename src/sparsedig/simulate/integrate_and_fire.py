"""The clock-driven loop of a network of leaky integrate-and-fire neurons."""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import kernel, step

REFRACTORY = 4  # steps


class Neurons(NamedTuple):
    """A value for each neuron, whose potential is reset to 0 when it reaches 1.

    Attributes:
        leaks: The share of the way to its input that the potential goes in a step.
        gains: How much of the shared drive is in that input.
        noise: The standard deviation of a step's own noise.
        rebounds: The current that a neuron's own spike sets off, which makes it burst.
        fading: What a step leaves of the exciting, the inhibiting and the rebound current.
    """

    leaks: np.ndarray
    bias: np.ndarray
    gains: np.ndarray
    noise: np.ndarray
    rebounds: np.ndarray
    fading: np.ndarray


class Synapses(NamedTuple):
    """A neuron's synapses are `starts[neuron]` to `starts[neuron + 1]`.

    Attributes:
        currents: The target, plus the number of neurons if the synapse inhibits.
        delays: In steps.
    """

    starts: np.ndarray
    currents: np.ndarray
    weights: np.ndarray
    delays: np.ndarray


@step
def _fade(currents: np.ndarray, arriving: np.ndarray, fading: float) -> None:
    for at in range(len(currents)):
        # The constant keeps an idle current from becoming denormal, which is slow.
        currents[at] = currents[at] * fading + arriving[at] + np.float32(1e-20)
        arriving[at] = 0


@step
def _draw(states: np.ndarray, draws: np.ndarray) -> None:
    """Uniform noise of variance 1, from a xorshift generator for each neuron, on vectors."""
    for at in range(len(states)):
        state = states[at]
        state = np.uint32(state ^ np.uint32(state << np.uint32(13)))
        state = np.uint32(state ^ np.uint32(state >> np.uint32(17)))
        state = np.uint32(state ^ np.uint32(state << np.uint32(5)))
        states[at], draws[at] = state, np.float32(np.int32(state)) * np.float32(3**0.5 / 2**31)


@kernel
def integrate(
    cells: Neurons, synapses: Synapses, drive: np.ndarray, states: np.ndarray, observed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The spikes of the first `observed` neurons: when, in steps, and whose."""
    leaks, bias, gains, noise, rebounds, fading = cells
    starts, inputs, weights, delays = synapses
    count, slots = len(leaks), 1
    while slots <= delays.max():
        slots *= 2
    arriving, own = np.zeros((slots, 2 * count), np.float32), np.zeros(count, np.float32)
    excited, inhibited, rebound, draws = own.copy(), own.copy(), own.copy(), own.copy()
    potentials, rises, resting = own.copy(), own.copy(), own.copy()
    fired = np.zeros(count // 8 * 8 + 8, np.uint8)
    words, times, units = fired.view(np.uint64), [0.0][:0], [0][:0]
    for now in range(len(drive)):
        slot, shared = now & (slots - 1), drive[now]
        _fade(excited, arriving[slot, :count], fading[0])
        _fade(inhibited, arriving[slot, count:], fading[1])
        _fade(rebound, own, fading[2])
        _draw(states, draws)
        for at in range(count):
            rises[at] = leaks[at] * (bias[at] + gains[at] * shared - potentials[at])
        for at in range(count):
            rises[at] += excited[at] + inhibited[at] + rebound[at] + noise[at] * draws[at]
        for at in range(count):
            potentials[at] += rises[at] * np.float32(resting[at] <= 0)
            resting[at] -= np.float32(1)
        for at in range(count):
            fired[at] = potentials[at] >= 1
        for word in range(len(words)):
            for at in range(8 * word, 8 * word + 8 * (words[word] > 0)):
                if not fired[at]:
                    continue
                if at < observed:
                    times.append(now + 1.0 - (potentials[at] - 1) / rises[at])
                    units.append(at)
                potentials[at], resting[at] = 0, REFRACTORY
                rebound[at] = rebounds[at]
                for link in range(starts[at], starts[at + 1]):
                    arriving[(now + delays[link]) & (slots - 1), inputs[link]] += weights[link]
    return np.array(times), np.array(units).astype(np.int32)
