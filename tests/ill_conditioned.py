"""Series on which a Gram matrix loses most of its digits."""

import numpy as np
from helpers import numbers
from scipy import signal


def band_passed(seed, rows, nodes, order=4, band=(0.05, 0.15)):
    bandpass = signal.butter(order, band, "bandpass", output="sos")
    return signal.sosfiltfilt(bandpass, numbers(seed, rows, nodes), axis=0)


def near_copy(seed, rows, nodes, gap):
    """Node 1 is node 0 but for a faint signal, which drives the last node."""
    data = numbers(seed, rows, nodes)
    faint = np.random.default_rng(seed + 1).standard_normal(rows)
    data[:, 1] = data[:, 0] + gap * faint
    data[1:, -1] += 3 * faint[:-1]
    return data


def near_sum(seed, rows, nodes, gap):
    data = near_copy(seed, rows, nodes, gap)
    data[:, 1] += data[:, 2]
    return data


def near_delayed_copy(seed, rows, nodes, gap):
    data = near_copy(seed, rows, nodes, gap)
    data[:, 1] = np.roll(data[:, 1], 1)
    return data


def shared_giant(seed, rows, nodes, gap):
    """Every series is one loud signal and a faint one of its own."""
    giant = np.random.default_rng(seed + 1).standard_normal((rows, 1))
    return giant + gap * numbers(seed, rows, nodes)


def integrated(seed, rows, nodes, times):
    data = numbers(seed, rows, nodes)
    for _ in range(times):
        data = data.cumsum(axis=0)
    return data
