"""Find the seasons of some series: first as lines in their spectra, then with their overtones."""

import math

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.fft import next_fast_len, rfft

from sparsedig.design.autoregression import autoregression, by_blocks, by_series
from sparsedig.design.deterministic import Season, folded
from sparsedig.design.least_squares import reciprocal
from sparsedig.execution import Mapper
from sparsedig.selection.panel import Panel

MAX_LINES, MAX_WATCHED = 16, 16
SLOWEST = 2  # fewer cycles than this, beyond the first, are a trend
WHITENED = 40  # steps: up to this period, taking out a series' last step flattens its spectrum
TREND_DEGREE = 3  # of the polynomial that is taken out first
MAX_OVERTONE, PERIODS_AT_ONCE = 7, 7
MAX_EMPTY = 16  # harmonics in a row
DRIFT = 0.15  # cycles by which a whole period may be out at the end of the recording
SHORT = 64  # a whole period up to this is given any shape
ORDER, MAX_SAMPLE = 3, 20_000  # of the autoregression that whitens the noise
LONGER = 1.05  # times the worth of a period, for a multiple of it to be preferred
WORTH = 2.0  # times what noise gives a harmonic


def find_seasons(
    values: np.ndarray, steps: np.ndarray, panel: Panel, mapper: Mapper
) -> list[Season]:
    """`values` has nothing missing, and `steps` gives each row's place on the clock."""
    if steps[-1] >= 4 * len(steps):
        return []
    basis = np.linalg.qr(legvander(2 * steps / steps[-1] - 1, TREND_DEGREE))[0]
    seasons: list[Season] = []
    while len(seasons) < MAX_LINES:
        watched, frequency = _strongest_line(values, steps, basis, panel, mapper)
        if not len(watched):
            break
        values = values[:, watched].astype(float)
        values -= basis @ (basis.T @ values)
        season = _season(values, steps, frequency)
        if sum(2 * each.harmonics for each in (*seasons, season)) > len(steps) // 3:
            break
        seasons.append(season)
        values -= season.fitted_alike(values[None], steps)[0]
    return seasons


def _season(values: np.ndarray, steps: np.ndarray, frequency: float) -> Season:
    """The season behind a line: a wave, or any shape whose whole period has that harmonic."""
    # A season that is no pure wave has overtones, and the first may be too faint to find by itself.
    best = Season(1 / frequency, 2 if frequency < 0.25 else 1)
    left = (values - best.fitted_alike(values[None], steps)[0])[:MAX_SAMPLE]
    slopes, noise = autoregression(by_series(left), np.arange(ORDER, len(left)), ORDER)
    whitened = values.copy()
    for lag, each in enumerate(slopes.T, 1):
        whitened[lag:] -= each * values[:-lag]
    whitened[:ORDER] = 0
    whitened *= reciprocal(noise.std(axis=1))
    # The wave's own score leaves a whole period that is as good the winner.
    most = np.square(best.fitted_alike(whitened[None], steps)).sum() / len(whitened.T)
    most -= WORTH * (2 * best.harmonics + 4)

    def gains(period: int) -> np.ndarray:
        """What the first one, two and so on harmonics are worth, beyond their penalty."""
        power = np.abs(rfft(folded(whitened, steps % period, period), axis=0)[1:]) ** 2
        worth = (2 * len(steps) / period**2 * power.mean(axis=1) - 2 * WORTH).cumsum()
        # A line far beyond the others is a season of its own, whose period happens to divide this.
        spent = np.maximum.accumulate(worth) - worth > MAX_EMPTY * WORTH
        return worth[: np.r_[spent, True].argmax()]

    for overtone in range(1, MAX_OVERTONE + 1):
        shortest, longest = overtone / (frequency + np.array([DRIFT, -DRIFT]) / steps[-1])
        periods = np.arange(max(math.ceil(shortest), 2), min(int(longest), len(steps) // 2) + 1)
        while len(periods) > 1:  # from coarse to fine
            stride = math.ceil(len(periods) / PERIODS_AT_ONCE)
            tried = periods[stride // 2 :: stride].tolist()
            closest = max(tried, key=lambda period: gains(period).max())
            periods = periods[np.abs(periods - closest) < stride]
        for period in periods.tolist():
            if (worth := gains(period)).max() > most:
                # What lies just below notice still adds up over many pairs, and terms are cheap.
                is_short = period <= min(SHORT, len(steps) // 6)
                harmonics = period if is_short else 4 * (int(worth.argmax()) + 1)
                best = Season(period, min(harmonics, period // 2, len(steps) // 8))
                most = worth.max() * LONGER
    return best


def _strongest_line(
    values: np.ndarray,
    steps: np.ndarray,
    basis: np.ndarray,
    panel: Panel,
    mapper: Mapper,
) -> tuple[np.ndarray, float]:
    """The series with the highest spectral lines, if any is real, and the clearest frequency."""
    nodes = np.arange(values.shape[1])
    length = next_fast_len(int(steps[-1]) + 1, real=True)
    bins = length // 2
    groups, ratios = max(bins // 96, 1), np.empty((len(nodes), bins), np.float32)
    size = bins // groups

    def fill_ratios(block: slice) -> None:
        spectrum = rfft(_innovations(values, block, steps, basis), length)[:, 1:]
        power = np.add(spectrum.real**2, spectrum.imag**2, out=ratios[block])
        whole = power[:, : size * groups].reshape(len(power), groups, size)
        usual = np.partition(whole, size // 2)[:, :, size // 2, None] / math.log(2) + 1e-20
        whole /= usual
        power[:, size * groups :] /= usual[:, -1]

    by_blocks(fill_ratios, len(nodes), length, mapper)
    watched = panel._replace(independent=min(panel.independent, len(nodes)))
    peak = _real_peak(ratios, watched, size)
    if peak is None:
        return nodes[:0], 0.0
    clearest = np.argsort(-ratios[:, peak])[:MAX_WATCHED]
    clearest = clearest[ratios[clearest, peak] > ratios[clearest[0], peak] / 4]
    series = _innovations(values, clearest, steps, basis)
    series /= np.maximum(series.std(axis=1, keepdims=True), 1e-30)
    frequency, clock = (peak + 1) / length, np.arange(series.shape[1])
    for width in (0.4, 0.13, 0.04, 0.013):
        tried = frequency + np.array([-width, 0, width]) / length
        heights = np.abs(series @ np.exp(2j * np.pi * np.outer(clock, tried))) ** 2
        frequency = tried[heights.sum(axis=0).argmax()]
    return nodes[np.argsort(-ratios.max(axis=1))[:MAX_WATCHED]], min(float(frequency), 0.5)


def _real_peak(ratios: np.ndarray, panel: Panel, group: int) -> int | None:
    """The bin that stands out of its group and its neighbours, in one series or in all."""
    fast = ratios[:, SLOWEST:]
    peaks = {int(fast.max(axis=0).argmax()) + SLOWEST, int(fast.sum(axis=0).argmax()) + SLOWEST}
    found = []
    for peak in sorted(peaks):
        # The median of a group of bins is about as good as the mean of half as many.
        odds = panel.log_odds(ratios[:, peak], 2, 0.96 * group) + math.log(fast.shape[1])
        if odds < 0:
            below, above = np.arange(max(peak - 9, 0), peak - 1), np.arange(peak + 2, peak + 10)
            above = above[above < ratios.shape[1]]
            # Below the reach of the whitening, the noise may rise as a random walk's spectrum does.
            rise = np.minimum(np.r_[above, peak] + 1, 2 * ratios.shape[1] / WHITENED) ** 2
            sides = ratios[:, below], ratios[:, above] * (rise[:-1] / rise[-1])
            nearby = np.max([np.median(side, axis=1) for side in sides if side.size], axis=0)
            if panel.log_odds(ratios[:, peak] * math.log(2) / (nearby + 1e-20), 2, 12, 3) < 0:
                found.append((float(odds), peak))
    return min(found)[1] if found else None


def _innovations(
    values: np.ndarray, nodes: np.ndarray | slice, steps: np.ndarray, basis: np.ndarray
) -> np.ndarray:
    """Some series, as rows on the whole clock, freed of the basis and of their own last step."""
    series = by_series(values[:, nodes])
    result = np.zeros((len(series), steps[-1] + 1), np.float32)
    scale = reciprocal(np.sqrt(np.vecdot(series, series)))[:, None]
    series -= series @ basis @ basis.T
    slopes, left = autoregression(series, np.arange(1, len(steps)))
    # A fast season gives a negative slope, with which the fit would remove it.
    left[slopes[:, 0] < 0] = series[slopes[:, 0] < 0, 1:]
    result[:, slice(1, None) if steps[-1] < len(steps) else steps[1:]] = left * scale
    return result
