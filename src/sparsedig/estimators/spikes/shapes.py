"""The features that a correlogram may have, by their cause.

A synapse starts after a delay, rises quickly and decays. Two in a row give the convolution of two
such shapes, and two from one hidden unit give their correlation, which is symmetric.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

SYNAPSE, PATH, COMMON_INPUT, AT_ZERO = range(4)
# In steps: the time constants of decay, and of a quick rise.
DECAYS, RISE = 2.0 ** np.arange(-1, 5), 0.7
# Delays lie on half steps up to here, and on whole steps beyond.
FINE_DELAYS = 6
SUBSTEPS = 8
NEGLIGIBLE = 0.02  # of a feature's peak


class Shapes(NamedTuple):
    """Each template is a cause's profile at a delay.

    Attributes:
        templates: `(templates, lags)`, each with a peak of 1. The first unit's synapses come
            first, then their mirror images, which are the second unit's.
        squares: `(lags, templates)`, the share of each one's sum of squares.
        profiles: Numbered within each cause.
        delays: In half steps.
        ends: 0, then where the templates end: of each unit's synapses, and of each other cause.
    """

    templates: np.ndarray
    squares: np.ndarray
    causes: np.ndarray
    profiles: np.ndarray
    delays: np.ndarray
    ends: np.ndarray

    @property
    def forward(self) -> np.ndarray:
        """The synapses from the first unit, at lags from 0 up."""
        return self.templates[: self.ends[1], self.templates.shape[1] // 2 :]


@lru_cache(maxsize=2)
def shapes(window: int, reach: int, adjusted: bool) -> Shapes:
    """Features that start within `window` steps. Unless `adjusted`, there are only synapses."""
    times = np.arange(-2 * reach * SUBSTEPS, 2 * reach * SUBSTEPS + 1) / SUBSTEPS
    lags, delays = np.arange(-reach, reach + 1), np.arange(2 * min(2 * window, reach) + 1)
    longer = delays[(delays % 2 == 0) | (delays < 2 * FINE_DELAYS)]
    delays = longer[longer <= 2 * window]

    def fading(decay: float) -> np.ndarray:
        return np.heaviside(times, 0.5) * np.exp(-np.abs(times) / decay)

    def convolved(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.convolve(first, second, "same")

    sudden = [1.0 * (times == 0), *map(fading, DECAYS)]
    quick = [convolved(fading(decay), fading(RISE)) for decay in DECAYS[DECAYS > RISE]]
    rounded = [np.sin(np.pi * (times / width).clip(0, 1)) ** 2 for width in DECAYS[-3:]]
    gradual = [convolved(fading(decay), fading(decay)) for decay in DECAYS[:-1]]
    symmetric = [convolved(each, each[::-1]) for each in (*sudden[:-1], *gradual[:-1])]
    # A sharp peak needs a finer grid than half steps, or a synapse would fit it better by luck.
    between = [np.roll(each, SUBSTEPS // 4) for each in symmetric[:2]]
    # An electrode misses the spikes that come within its dead time.
    boxes = [1.0 * (np.abs(times) < width / 2) for width in range(1, FINE_DELAYS + 1)]
    # A synapse takes a step or more, so whatever starts sooner shows how much is common input.
    families = [
        (sudden + quick + rounded + between[:1], delays[2:]),
        (gradual, longer[2:]),
        (symmetric + between, delays),
        (symmetric + boxes, delays[:1]),
    ]
    # Putting both spikes into steps blurs their distance by a triangle.
    blur = np.bartlett(2 * SUBSTEPS + 1)
    templates, labels = [], []
    for cause, (profiles, starts) in enumerate(families if adjusted else families[:1]):
        places = SUBSTEPS * (lags + 2 * reach) - SUBSTEPS // 2 * starts[:, None]
        forms = np.vstack([convolved(each, blur)[places] for each in profiles])
        forms /= forms.max(axis=1, keepdims=True)
        label = np.array([*product([cause], range(len(profiles)), starts)])
        if cause == SYNAPSE:  # it peaks within the window
            inside = lags[forms.argmax(axis=1)] <= window
            forms, label = forms[inside], label[inside]
        forms[forms < NEGLIGIBLE] = 0
        templates += [forms, forms[:, ::-1]]
        labels += [label, label]
    stacked = np.vstack(templates).astype(np.float32)
    squares = np.ascontiguousarray(stacked.T**2 / (stacked**2).sum(axis=1))
    causes, numbers, places = np.vstack(labels).T
    ends = np.r_[0, len(templates[0]), np.bincount(causes, minlength=AT_ZERO + 1).cumsum()]
    return Shapes(stacked, squares, causes, numbers, places, ends)
