"""Find trends and seasons in one stretch of a clock. What any series shows, all are freed of."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from sparsedig.execution import Mapper
from sparsedig.selection.panel import Panel

DEGREES = (1, 3, 7, 15)
NEIGHBOURS = 32  # the next polynomials show how much slow variation the series has anyway
MIN_TREND = 5.0  # ordinary memory makes slow terms a few times stronger than their neighbours
ROWS_PER_TERM = 12
MAX_LINES, MAX_WATCHED, MAX_WHOLE_PERIOD = 16, 16, 64
SLOWEST = 2  # fewer cycles than this, beyond the first, are a trend
BLOCK_CELLS = 1 << 20


class Smooth(NamedTuple):
    basis: np.ndarray  # (rows, terms), orthonormal, with the constant
    degree: int
    periods: list[float]


def find_smooth(
    values: np.ndarray, steps: np.ndarray, panel: Panel, mapper: Mapper
) -> Smooth | None:
    """`values` has nothing missing, and `steps` gives each row's place on the clock."""
    time = 2 * steps / steps[-1] - 1
    degree = _trend_degree(values, time, panel, mapper)
    # Even an unproved drift goes out with a season, whose fit it would otherwise bend.
    basis, watched = np.linalg.qr(legvander(time, max(degree, 1)))[0], np.arange(values.shape[1])
    periods: list[float] = []
    while len(periods) < MAX_LINES and steps[-1] < 4 * len(steps):
        watched, frequency = _strongest_line(values, watched, steps, basis, panel, mapper)
        if not len(watched):
            break
        terms = _season_terms(frequency, steps, time)
        if basis.shape[1] + terms.shape[1] > len(steps) // 3:
            break
        vectors, sizes, _ = np.linalg.svd(terms - basis @ (basis.T @ terms), full_matrices=False)
        basis = np.hstack([basis, vectors[:, sizes > 1e-6]])
        periods.append(1 / frequency)
    return Smooth(basis, degree, periods) if degree or periods else None


def _trend_degree(values: np.ndarray, time: np.ndarray, panel: Panel, mapper: Mapper) -> int:
    """The top degree of the last polynomials that help some series beyond its last step."""
    # A trend that this many rows cannot show is too faint to make a false edge in all of them.
    rows = np.arange(1, len(values), math.ceil(math.sqrt(len(values)) / 50))
    top = min(DEGREES[-1] + NEIGHBOURS, len(rows) // 4, int(3 * math.sqrt(len(rows))))
    polynomials = legvander(time[rows], top)
    gram = polynomials.T @ polynomials
    whiten = np.linalg.inv(np.linalg.cholesky(gram + 1e-9 * np.eye(top + 1)))

    def squares_left(nodes: slice) -> np.ndarray:
        now, past = (
            np.subtract(values[rows - lag, nodes], values[0, nodes], dtype=float) for lag in (0, 1)
        )
        along, before = whiten @ (polynomials.T @ now), whiten @ (polynomials.T @ past)
        total = np.einsum("rn,rn->n", now, now)
        spread = np.einsum("rn,rn->n", past, past) - (before**2).cumsum(axis=0)
        shared = np.einsum("rn,rn->n", now, past) - (along * before).cumsum(axis=0)
        rest = (
            total
            - (along**2).cumsum(axis=0)
            - shared**2 / np.maximum(spread, 1e-12 * total + 1e-300)
        )
        return np.maximum(rest, 1e-11 * total + 1e-300)

    left = np.hstack(_by_blocks(squares_left, values.shape[1], len(rows), mapper))
    chosen = 0
    for lower, degree in zip((0, *DEGREES), DEGREES, strict=False):
        further = min(degree + NEIGHBOURS, top)
        if degree * ROWS_PER_TERM > len(rows) or further - degree < 4:
            break
        usual = np.maximum(
            (left[degree] - left[further]) / (further - degree), left[further] / len(rows)
        )
        ratios = (left[lower] - left[degree]) / (degree - lower) / usual
        if panel.log_odds(ratios, degree - lower, further - degree, MIN_TREND) < 0:
            chosen = degree
    # What a trend leaves just below notice still adds up over many pairs, and terms are cheap.
    return 2 * chosen + 1 if 0 < chosen < len(values) / 200 else chosen


def _strongest_line(
    values: np.ndarray,
    nodes: np.ndarray,
    steps: np.ndarray,
    basis: np.ndarray,
    panel: Panel,
    mapper: Mapper,
) -> tuple[np.ndarray, float]:
    """The series with the highest spectral lines, if any is real, and the clearest frequency."""
    length = _fast_length(int(steps[-1]) + 1)
    bins = length // 2
    groups, ratios = max(bins // 96, 1), np.empty((len(nodes), bins), np.float32)
    size = bins // groups

    def fill_ratios(block: slice) -> None:
        spectrum = np.fft.rfft(_innovations(values, nodes[block], steps, basis), length)[:, 1:]
        power = np.add(spectrum.real**2, spectrum.imag**2, out=ratios[block])
        whole = power[:, : size * groups].reshape(len(power), groups, size)
        usual = np.partition(whole, size // 2)[:, :, size // 2, None] / math.log(2) + 1e-20
        whole /= usual
        power[:, size * groups :] /= usual[:, -1]

    _by_blocks(fill_ratios, len(nodes), length, mapper)
    watched = Panel(panel.series, min(panel.independent, len(nodes)))
    peak = _real_peak(ratios, watched, size)
    if peak is None:
        return nodes[:0], 0.0
    clearest = np.argsort(-ratios[:, peak])[:MAX_WATCHED]
    clearest = clearest[ratios[clearest, peak] > ratios[clearest[0], peak] / 4]
    series = _innovations(values, nodes[clearest], steps, basis)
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
            sides = ratios[:, max(peak - 9, 0) : peak - 1], ratios[:, peak + 2 : peak + 10]
            nearby = np.max([np.median(side, axis=1) for side in sides if side.size], axis=0)
            if panel.log_odds(ratios[:, peak] * math.log(2) / (nearby + 1e-20), 2, 12, 3) < 0:
                found.append((float(odds), peak))
    return min(found)[1] if found else None


def _innovations(
    values: np.ndarray, nodes: np.ndarray, steps: np.ndarray, basis: np.ndarray
) -> np.ndarray:
    """Some series, as rows on the whole clock, freed of the basis and of their own last step."""
    series = np.array(values[:, nodes].T, float, order="C")
    result = np.zeros((len(series), steps[-1] + 1), np.float32)
    places = slice(1, None) if steps[-1] < len(steps) else steps[1:]
    scale = 1 / np.maximum(np.sqrt(np.vecdot(series, series)), 1e-300)[:, None]
    series -= series @ basis @ basis.T
    now, past = series[:, 1:], series[:, :-1]
    memory = np.vecdot(now, past) / np.maximum(np.vecdot(series, series), 1e-300)
    now -= np.maximum(memory, 0)[:, None] * past
    now *= scale
    result[:, places] = now
    return result


def _season_terms(frequency: float, steps: np.ndarray, time: np.ndarray) -> np.ndarray:
    period = round(1 / frequency)
    if (
        period <= min(MAX_WHOLE_PERIOD, len(steps) // 6)
        and abs(frequency - 1 / period) * steps[-1] < 0.15
    ):
        return np.eye(period)[steps % period]  # a season of any shape
    # A season that is no pure wave has overtones, and the first may be too faint to find by itself.
    angles = 2 * np.pi * frequency * np.outer(steps, [1, 2] if frequency < 0.25 else [1])
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    # These make up for a small error in the frequency.
    return np.hstack([waves, waves[:, :: angles.shape[1]] * time[:, None]])


def _fast_length(least: int) -> int:
    """The next product of twos, threes and fives. SciPy's own would slow every start.

    >>> _fast_length(1000), _fast_length(1001)
    (1000, 1024)
    """
    odd = (3**threes * 5**fives for threes in range(18) for fives in range(13))
    return min(each << ((least - 1) // each).bit_length() for each in odd)


def _by_blocks(work: Callable[[slice], Any], count: int, rows: int, mapper: Mapper) -> list[Any]:
    """Apply `work` to a few series at a time."""
    width = max(BLOCK_CELLS // rows, 1)
    blocks = [slice(start, start + width) for start in range(0, count, width)]
    return list(mapper(work, blocks, 10.0 * min(width, count) * rows))
