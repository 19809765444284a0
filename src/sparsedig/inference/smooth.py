"""Find trends and seasons in one stretch of a clock. What any series shows, all are freed of."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import fft
from scipy.special import fdtrc

DEGREES = (1, 3, 7, 15)
NEIGHBOURS = 32  # the next polynomials show how much slow variation the series has anyway
ROWS_PER_TERM = 12
MOST_PAIRS = 40_000
MOST_LINES, MOST_WATCHED, LONGEST_WHOLE_PERIOD = 16, 16, 64
BLOCK_CELLS = 1 << 22


class Smooth(NamedTuple):
    basis: np.ndarray  # (rows, terms), orthonormal, with the constant
    degree: int
    periods: list[float]


def find_smooth(values: np.ndarray, steps: np.ndarray, alpha: float) -> Smooth | None:
    """`values` has nothing missing, and `steps` gives each row's place on the clock."""
    time = 2 * steps / steps[-1] - 1
    degree = _trend_degree(values, time, alpha)
    basis, watched = np.linalg.qr(legvander(time, degree))[0], np.arange(values.shape[1])
    periods: list[float] = []
    while len(periods) < MOST_LINES and steps[-1] < 4 * len(steps):
        watched, frequency = _strongest_line(values, watched, steps, basis, alpha)
        if not len(watched):
            break
        terms = _season_terms(frequency, steps, time)
        if basis.shape[1] + terms.shape[1] > len(steps) // 3:
            break
        vectors, sizes, _ = np.linalg.svd(terms - basis @ (basis.T @ terms), full_matrices=False)
        basis = np.hstack([basis, vectors[:, sizes > 1e-6]])
        periods.append(1 / frequency)
    return Smooth(basis, degree, periods) if degree or periods else None


def _trend_degree(values: np.ndarray, time: np.ndarray, alpha: float) -> int:
    """The degree of the last group of polynomials that helps some series beyond its own last step."""
    rows = np.arange(1, len(values), -(-len(values) // MOST_PAIRS))
    top = min(DEGREES[-1] + NEIGHBOURS, len(rows) // 4, int(3 * math.sqrt(len(rows))))
    polynomials = legvander(time[rows], top)
    gram = polynomials.T @ polynomials
    whiten = np.linalg.inv(np.linalg.cholesky(gram + 1e-9 * np.eye(top + 1)))
    left = np.empty((top + 1, values.shape[1]))
    for nodes in _blocks(np.arange(values.shape[1]), len(rows)):
        now, past = (
            np.subtract(values[:, nodes][rows - lag], values[0, nodes], dtype=float)
            for lag in (0, 1)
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
        left[:, nodes] = np.maximum(rest, 1e-11 * total + 1e-300)
    chosen = 0
    for lower, degree in zip((0, *DEGREES), DEGREES, strict=False):
        further = min(degree + NEIGHBOURS, top)
        if degree * ROWS_PER_TERM > len(rows) or further - degree < 4:
            break
        usual = np.maximum(
            (left[degree] - left[further]) / (further - degree), left[further] / len(rows)
        )
        ratio = ((left[lower] - left[degree]) / (degree - lower) / usual).max()
        if fdtrc(degree - lower, further - degree, ratio) * values.shape[1] < alpha:
            chosen = degree
    return chosen


def _strongest_line(
    values: np.ndarray, nodes: np.ndarray, steps: np.ndarray, basis: np.ndarray, alpha: float
) -> tuple[np.ndarray, float]:
    """The series whose spectrum has a line, and the frequency of the clearest one."""
    length = fft.next_fast_len(int(steps[-1]) + 1, real=True)
    bins = length // 2
    groups = max(bins // 96, 1)
    # The median of a group of bins is about as good as the mean of half as many.
    worth = 0.48 * (bins // groups)
    needed = worth * ((bins * values.shape[1] / alpha) ** (1 / worth) - 1)
    heights, places = [], []
    for block in _blocks(nodes, length):
        power = np.abs(fft.rfft(_innovations(values[:, block], steps, basis), length))[:, 1:] ** 2
        whole = power[:, : bins // groups * groups].reshape(len(power), groups, -1)
        middle = np.partition(whole, whole.shape[2] // 2)[:, :, whole.shape[2] // 2] / math.log(2)
        power /= middle[:, np.minimum(np.arange(bins) // whole.shape[2], groups - 1)] + 1e-20
        power[:, :3] = 0  # so slow a cycle is a trend
        heights += power.max(axis=1).tolist()
        places += (power.argmax(axis=1) + 1).tolist()
    order = [each for each in np.argsort(heights)[::-1][:MOST_WATCHED] if heights[each] > needed]
    if not order:
        return nodes[:0], 0.0
    series = _innovations(values[:, nodes[order[:1]]], steps, basis)[0]
    frequency, clock = places[order[0]] / length, np.arange(len(series))
    for width in (0.4, 0.13, 0.04, 0.013):
        tried = frequency + np.array([-width, 0, width]) / length
        frequency = tried[np.abs(np.exp(2j * np.pi * np.outer(tried, clock)) @ series).argmax()]
    return nodes[order], min(float(frequency), 0.5)


def _innovations(values: np.ndarray, steps: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each series, as a row on the whole clock, freed of the basis and of its own last step."""
    series = values.T.astype(float)
    scale = np.maximum(np.sqrt(np.vecdot(series, series)), 1e-300)[:, None]
    series = (series - series @ basis @ basis.T) / scale
    memory = np.vecdot(series[:, 1:], series[:, :-1]) / np.maximum(
        np.vecdot(series, series), 1e-300
    )
    result = np.zeros((len(series), steps[-1] + 1), np.float32)
    result[:, steps[1:]] = series[:, 1:] - np.maximum(memory, 0)[:, None] * series[:, :-1]
    return result


def _season_terms(frequency: float, steps: np.ndarray, time: np.ndarray) -> np.ndarray:
    period = round(1 / frequency)
    if (
        period <= min(LONGEST_WHOLE_PERIOD, len(steps) // 6)
        and abs(frequency - 1 / period) * steps[-1] < 0.15
    ):
        return np.eye(period)[steps % period]  # a season of any shape
    waves = np.column_stack([each(2 * np.pi * frequency * steps) for each in (np.cos, np.sin)])
    # The second pair makes up for a small error in the frequency.
    return np.hstack([waves, waves * time[:, None]])


def _blocks(nodes: np.ndarray, rows: int) -> list[np.ndarray]:
    return np.array_split(nodes, min(-(-len(nodes) * rows // BLOCK_CELLS), len(nodes)))
