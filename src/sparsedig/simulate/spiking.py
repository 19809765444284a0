"""The event loop of the spiking network."""

import heapq

import numpy as np

from sparsedig.jit import kernel


@kernel
def run_network(
    drive: np.ndarray,
    driven: np.ndarray,
    links: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    delays: np.ndarray,
    settings: tuple[float, float, float, float],
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Take events in order of time. A unit's links are `links[unit]` to `links[unit + 1]`.

    An event `(time, unit, 0)` is a spike unless the unit is refractory or inhibited, and
    `(time, unit, strength)` is inhibition that arrives.
    """
    decay, refractory, bursts, seconds = settings
    fired, inhibited = np.full(len(links), -np.inf), np.zeros(len(links))
    depth = np.zeros(len(links))
    times, units = [0.0][:0], [0][:0]
    pending, place = [(seconds, 0, 0.0)], 0
    while True:
        if place < len(drive) and drive[place] < pending[0][0]:
            time, unit, strength = drive[place], driven[place], 0.0
            place += 1
        else:
            time, unit, strength = heapq.heappop(pending)
        if time >= seconds:
            return np.array(times), np.array(units).astype(np.int32)
        blocked = depth[unit] * np.exp((inhibited[unit] - time) / (3 * decay + 1e-12))
        if strength > 0:
            inhibited[unit], depth[unit] = time, 1 - (1 - blocked) * (1 - strength)
        elif time - fired[unit] >= refractory and random.random() >= blocked:
            fired[unit] = time
            times.append(time)
            units.append(unit)
            if random.random() < bursts:
                heapq.heappush(pending, (time + refractory + random.gamma(2.0, 0.0015), unit, 0.0))
            for link in range(links[unit], links[unit + 1]):
                arrival = time + delays[link]
                if weights[link] < 0:
                    heapq.heappush(pending, (arrival, targets[link], -weights[link]))
                elif random.random() < weights[link]:
                    arrival += decay * random.standard_exponential()
                    heapq.heappush(pending, (arrival, targets[link], 0.0))
