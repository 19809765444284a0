"""An edge's profile over delays: the prewhitened cross-correlation of Box and Jenkins."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sparsedig.design.autoregression import autoregression, by_blocks, by_series
from sparsedig.design.least_squares import reciprocal
from sparsedig.recording import Recording

MIN_ROWS, MAX_ROWS, MAX_CELLS = 5000, 20_000, 1_000_000  # how many of the first rows are read
ORDER = 2


def cross_correlations(recording: Recording, pairs: np.ndarray, reach: int) -> np.ndarray:
    """For `(source, target)` rows, the correlation at each lag from 1 to `reach`.

    Each series is freed of its own last steps first. No pair of rows spans a gap or two trials.
    """
    nodes, places = np.unique(pairs, return_inverse=True)
    ages = recording.ages()[: min(max(MAX_CELLS // len(nodes), MIN_ROWS, 4 * reach), MAX_ROWS)]
    order = int(min(ORDER, ages.max()))
    rows = np.flatnonzero(ages >= order)
    # Runs of rows are set `reach` apart, so that one transform serves them all.
    moments = rows + reach * (np.cumsum(ages == 0)[rows] - 1)
    length = next_fast_len(int(moments[-1]) + reach + 1, real=True)

    def spectra_of(series: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(series), length), np.float32)
        spread[:, moments] = series
        return rfft(spread)

    def whitened(some: slice) -> np.ndarray:
        series = by_series(recording.values[: len(ages), nodes[some]])
        left = autoregression(series, rows, order).residuals
        return spectra_of(left * reciprocal(np.sqrt(np.vecdot(left, left) / len(rows)))[:, None])

    spectra = np.vstack([*by_blocks(whitened, len(nodes), length), spectra_of(np.ones((1, 1)))])

    def sums(sources: np.ndarray | int, targets: np.ndarray | int) -> np.ndarray:
        return irfft(spectra[targets] * spectra[sources].conj(), length)[..., 1 : reach + 1].copy()

    found = by_blocks(lambda some: sums(*places.reshape(-1, 2)[some].T), len(pairs), length)
    return (np.vstack(found) * reciprocal(np.rint(sums(-1, -1)))).clip(-1, 1)
