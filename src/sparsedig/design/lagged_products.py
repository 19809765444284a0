"""Cross-correlate many series with many others at every lag up to a limit, by FFT."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


class LaggedProducts:
    """Sums of `target[t] × source[t − lag]`, by the overlap-save method in single precision.

    Each segment of time is transformed once, and each pair is transformed back once. So the work
    hardly grows with `reach`.

    Args:
        sources: As `(series, time)`. They count as 0 before their start.
    """

    def __init__(self, sources: np.ndarray, reach: int) -> None:
        count, time = sources.shape
        # Longer segments overlap less, but make each pair's transform longer.
        hop = min(math.sqrt(time * reach * (2 / count + 0.05)), time)
        self.reach, self.size = reach, fft.next_fast_len(math.ceil(hop) + reach, real=True)
        self._hop = self.size - reach
        self._segments = -(-time // self._hop)
        padded = np.zeros((count, reach + self._segments * self._hop), np.float32)
        padded[:, reach : reach + time] = sources
        spectra = fft.rfft(sliding_window_view(padded, self.size, axis=1)[:, :: self._hop])
        self._spectra = np.conjugate(spectra.transpose(2, 1, 0), order="C")

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        """For `(series, time)`, the sums as `[lag − 1, target, source]`."""
        whole, rest = divmod(targets.shape[1], self._hop)
        pieces = np.zeros((len(targets), self._segments, self.size), np.float32)
        pieces[:, :whole, self.reach :] = targets[:, : whole * self._hop].reshape(
            len(targets), whole, self._hop
        )
        pieces[:, whole:, self.reach : self.reach + rest] = targets[:, None, whole * self._hop :]
        spectra = np.ascontiguousarray(fft.rfft(pieces).transpose(2, 0, 1))
        return fft.irfft(spectra @ self._spectra, self.size, axis=0)[1 : self.reach + 1]
