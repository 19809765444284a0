"""Signals like those of fMRI: bursts, coupled far faster than the sampling, and then smoothed."""

import numpy as np
from scipy.signal import fftconvolve
from scipy.stats import gamma

TICK = 0.25  # seconds
KINDS = {
    "plain": {},
    "noisy": {"noise": 0.4},
    "fast sampling": {"interval": 1.5},
    "strong links": {"strength": 0.8},
    "saturating": {"saturation": 0.5},
    "saturating, strong links": {"saturation": 0.5, "strength": 0.8},
    "inverted": {"sign": -1},
    "links that come and go": {"strength": 0.8, "duty": 0.6},
}


def switches(random, ticks, count, on, off):
    """Telegraph signals, with these mean spells in seconds."""
    flips = random.random((ticks, count)) < TICK / on + TICK / off
    last = np.maximum.accumulate(flips * np.arange(ticks)[:, None])
    return np.take_along_axis(random.random((ticks, count)) < on / (on + off), last, axis=0)


def smoothed_signals(
    nodes, subjects, seed, interval=3.0, noise=0.2, strength=0.4, duty=1.0, saturation=0.0, sign=1
):
    """`(subjects, 200, nodes)`, and the true links. Each node has its own response and delay."""
    random, truth = np.random.default_rng(seed), set()
    while len(truth) < nodes:
        truth.add(tuple(sorted(random.choice(nodes, 2, replace=False).tolist())))
    every, times, series = round(interval / TICK), np.arange(0, 30, TICK), []
    for _ in range(subjects):
        ticks = 200 * every + len(times) - 1
        activity = switches(random, ticks, nodes, 2.5, 10) + random.normal(0, 0.2, (ticks, nodes))
        for source, target in sorted(truth):
            is_on = switches(random, ticks, 1, 30, 30 / duty - 30)[:, 0] if duty < 1 else 1
            activity[:, target] += strength * random.normal(1, 0.2) * is_on * activity[:, source]
        late = times[:, None] - random.normal(0, 0.4, nodes)
        responses = gamma.pdf(late, 5) - gamma.pdf(late, 14) / 6
        seen = fftconvolve(activity, responses * TICK, "valid", axes=0)[::every]
        seen = sign * (np.log1p(4 * saturation * seen.clip(-0.2)) if saturation else seen)
        series.append(seen + noise * seen.std() * random.standard_normal(seen.shape))
    order = random.permutation(nodes)
    links = {(order.item(source), order.item(target)) for source, target in truth}
    return np.array(series)[:, :, np.argsort(order)], links
