"""What a correlogram is made of: a smooth baseline, and a coupling on either side of zero."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

# A coupling decays exponentially with one of these time constants, in steps. A gradual one first
# takes as long to rise.
SUDDEN, GRADUAL = (0.3, 1, 2, 4, 8), (0.7, 1.2, 2, 3.5)
# Others have no tail: a precise delay that the binning spreads, or a window of even effect.
PRECISE = ((1, 1), (0.35, 1, 0.35), (0.5, 1, 1, 1, 0.5), (0.5, 1, 1, 1, 1, 1, 1, 0.5))
# Baselines are Gaussian processes. For each time scale in steps, their sizes in units of the noise.
SLOW_CHANGES = {32: (0.3, 2), 16: (0.4, 2, 10), 8: (0.5, 2, 10), 4: (1, 4)}
# Shared input and sorting artefacts add a symmetric peak or trough at zero, of these half widths.
PEAKS = {0.7: (6,), 1.5: (3,), 3: (2, 10), 6: (1, 6), 12: (1, 6)}
# The step that two spikes share says nothing of direction, and the level of a baseline is free.
FREE = 1e4


class Shapes(NamedTuple):
    """The second half of `couplings` is the first half mirrored: the other direction.

    Attributes:
        couplings: `(2 × shapes, lags)`, each with a peak of 1.
        prior: How likely each shape is before any data is seen.
        precisions: `(baselines, lags, lags)`, the inverse covariance of baseline plus noise.
        contrasts: `(baselines, 2 × shapes, lags)`, each coupling times each precision.
        grams: `(baselines, 2 × shapes, 2 × shapes)`, the couplings' products under each.
        rough_contrasts: `(lags, baselines × 2 × shapes)` in single precision, which halves the
            time of the product with every correlogram.
    """

    couplings: np.ndarray
    prior: np.ndarray
    precisions: np.ndarray
    log_determinants: np.ndarray
    contrasts: np.ndarray
    grams: np.ndarray
    rough_contrasts: np.ndarray

    @property
    def forward(self) -> np.ndarray:
        """The shapes at lags from 1 up."""
        return self.couplings[: len(self.prior), self.couplings.shape[1] // 2 + 1 :]


@lru_cache(maxsize=2)
def shapes(window: int, reach: int, slow: bool) -> Shapes:
    """Couplings within `window` steps. Without `slow` changes, a baseline is flat."""
    lags = np.arange(-reach, reach + 1)
    forward, prior = _couplings(lags, window)
    couplings = np.vstack([forward, forward[:, ::-1]])
    flat = np.eye(len(lags)) + FREE * (1 + np.diag(lags == 0))
    covariances = flat + np.array(_baselines(lags) if slow else [np.zeros_like(flat)])
    precisions = np.linalg.inv(covariances)
    contrasts = couplings @ precisions
    log_determinants = np.linalg.slogdet(covariances)[1]
    grams, rough = contrasts @ couplings.T, contrasts.reshape(-1, len(lags)).astype(np.float32).T
    return Shapes(couplings, prior, precisions, log_determinants, contrasts, grams, rough)


def _couplings(lags: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    since = np.arange(1, window + 1)
    profiles = [np.exp(-since / decay) for decay in SUDDEN]
    profiles += [since * np.exp(-since / decay) for decay in GRADUAL]
    profiles += [np.r_[values, np.zeros(window)] for values in PRECISE]
    found: list[np.ndarray] = []
    prior = []
    for profile in profiles:
        # A wide shape hardly changes when it moves by a step.
        stride = 2 if profile.sum() > 4 * profile.max() else 1
        for onset in [*range(1, min(6, window + 1)), *range(6, window + 1, stride)]:
            shape = np.zeros(len(lags))
            shape[(lags >= onset) & (lags <= window)] = profile[: window - onset + 1]
            shape = np.where(shape > 0.04 * shape.max(), shape / shape.max(), 0)
            if not any(np.abs(shape - other).max() < 0.05 for other in found):
                found.append(shape)
                prior.append(1 / (onset + 2) ** 1.5)
    return np.array(found), np.array(prior) / sum(prior)


def _baselines(lags: np.ndarray) -> list[np.ndarray]:
    def squared_exponential(scale: float, size: float) -> np.ndarray:
        return size**2 * np.exp(-0.5 * ((lags[:, None] - lags) / scale) ** 2)

    def peak(width: float, size: float) -> np.ndarray:
        forms = np.array([np.exp(-0.5 * (lags / width) ** 2), np.exp(-np.abs(lags) / width)])
        return size**2 * forms.T @ forms + squared_exponential(max(2 * width, 16), size / 10)

    rough = peak(0.7, 10) + peak(2, 10) + peak(5, 10) + squared_exponential(8, 4)
    slow = [
        squared_exponential(scale, size) for scale, sizes in SLOW_CHANGES.items() for size in sizes
    ]
    peaks = [peak(width, size) for width, sizes in PEAKS.items() for size in sizes]
    return [squared_exponential(1, 0), *slow, *peaks, rough]
