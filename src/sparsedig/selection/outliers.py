"""Find the stretches, rows and single values that are far noisier than the rest.

All are judged by each series' innovations: what its own last step does not predict.

- A stretch or a trial in which all series are loud gets less weight.
- An event that begins in several series at once cannot be a link's doing, and is left out.
- A spike in one series is a glitch, unless other series echo it: then it is a shock, and stays.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsedig.design.autoregression import BLOCK_CELLS, regress_each
from sparsedig.design.deterministic import Trend
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.nuisance import Nuisance, Span
from sparsedig.design.rows import ranges, runs, thinned
from sparsedig.execution import Runner
from sparsedig.recording import Recording

SAMPLE_CELLS, MIN_SAMPLE, MAX_SAMPLE = 100_000, 300, 1000
CLIP = 4.0  # standard deviations, for fitting the autoregression
EXTREME = 7.0  # standard deviations, for one value
# For a row, in distances from the median to the upper quartile: to start an event, and to go on.
FENCE, INNER_FENCE = 14.0, 3.0
FALSE_EVENTS = 0.002  # the chance of any in Gaussian series, and of a false echo
BLOCKS, MIN_BLOCK, LOUD = 50, 50, 3.0  # loud is this many times the usual variance
MIN_TRIAL = 20  # rows, for trials to be blocks of their own
ROUNDS, SWAYING = 3, 0.01  # refits, while this share of the rows is newly left out
ALIKE = 0.6  # the cosine between the series that an artefact starts in and those that it reaches
HARMFUL = 0.25  # the share that spikes must add to a series' variance
REACH, MAX_ECHOES = 10, 30  # how many steps away an echo is sought, and of how many spikes


class Innovations:
    """Squared and standardised, from a robust autoregression. They are 0 where unknown."""

    def __init__(self, recording: Recording, values: np.ndarray, usual: np.ndarray) -> None:
        """The autoregression is fitted to the rows that are marked as `usual`."""
        self.values, self._known = values, (recording.ages() > 0).astype(np.float32)
        most = np.clip(SAMPLE_CELLS / values.shape[1], MIN_SAMPLE, MAX_SAMPLE)
        rows = thinned(np.flatnonzero(self._known * usual), most)
        now, before = (values[rows - lag].T.astype(float, "C") for lag in (0, 1))
        centre, spread = _centre_and_spread(now)
        clipped = (
            each.clip((centre - CLIP * spread)[:, None], (centre + CLIP * spread)[:, None])
            for each in (now, before)
        )
        fit = regress_each(next(clipped), [next(clipped)])
        self._slopes = fit.slopes[:, 0]
        self._offsets, noise = _centre_and_spread(now - fit.slopes * before)
        # A series that mostly stands still would otherwise make every move an outlier.
        noise = np.maximum(noise, np.sqrt(fit.squares / len(rows)) / 2) * (spread > 0)
        self._scales = reciprocal(noise * (noise > 1e-9 * spread))
        self._scales[list(recording.categories)] = 0
        self.count = int(np.count_nonzero(self._scales))

    def weigh(self, weights: np.ndarray) -> None:
        self._known *= weights

    def squares(self, rows: np.ndarray | slice) -> np.ndarray:
        """For rows after the first."""
        earlier = slice(rows.start - 1, rows.stop - 1) if isinstance(rows, slice) else rows - 1
        left = self.values[earlier] * -self._slopes
        left += self.values[rows]
        left -= self._offsets
        left *= self._scales
        left *= left
        left *= self._known[rows, None]
        return np.fmax(left, 0, out=left)


class Extremes(NamedTuple):
    """For each row, of the squared innovations."""

    first: np.ndarray
    second: np.ndarray
    rest: np.ndarray  # the sum of all but the first
    clipped: np.ndarray  # the same, with none above `CLIP` squared


def find_outliers(
    recording: Recording, values: np.ndarray, nuisance: Nuisance, runner: Runner
) -> Nuisance:
    """Add the weights and the masks that `values` call for."""
    events = np.zeros(len(values), bool)
    # Events that sway the autoregression hide each other, so it is fitted again without them.
    for _ in range(ROUNDS):
        innovations = Innovations(recording, values, ~events & ~np.roll(events, 1))
        if not innovations.count:
            return nuisance
        extremes = _extremes(innovations, runner)
        nuisance = replace(nuisance, weights=_weights(extremes.rest, recording.trial_starts))
        if (weights := nuisance.row_weights(len(values))) is not None:
            innovations.weigh(weights)
            extremes = _extremes(innovations, runner)
        before, events = events, _shared_events(extremes, innovations)
        if not SWAYING * len(values) < events.sum() - before.sum() < len(values) / 2:
            break
    # A break's place is known only to a row or so.
    for term in nuisance.terms:
        for row in term.breaks if isinstance(term, Trend) else ():
            events[row - 1 : row + 1] = True
    innovations.weigh(~events & ~np.roll(events, 1))
    spans = [Span(*span) for span in np.transpose(runs(events)).tolist()]
    spans += _glitches(innovations, np.flatnonzero(extremes.first > EXTREME**2))
    return replace(nuisance, masked=(*nuisance.masked, *spans))


def _centre_and_spread(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's median, and its standard deviation as its outer quintiles imply it."""
    ordered, each = np.sort(series, axis=1), np.arange(len(series))
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    low, middle, high = (ordered[each, place] for place in (last // 5, last // 2, last - last // 5))
    return np.nan_to_num(middle), np.nan_to_num(high - low) / 1.683


def _extremes(innovations: Innovations, runner: Runner) -> Extremes:
    rows, nodes = innovations.values.shape
    ones, length = np.ones(nodes), max(BLOCK_CELLS // nodes, 16)

    def measure(start: int) -> np.ndarray:
        squares = innovations.squares(slice(start, min(start + length, rows)))
        each = np.arange(len(squares))
        largest = each, squares.argmax(axis=1)
        first, squares[largest] = squares[largest], 0
        second, rest = squares[each, squares.argmax(axis=1)], squares @ ones
        return np.array([first, second, rest, np.minimum(squares, CLIP**2, out=squares) @ ones])

    pieces = runner.each(measure, list(range(1, rows, length)), 5.0 * length * nodes)
    return Extremes(*np.hstack([np.zeros((4, 1)), *pieces]))


def _weights(sizes: np.ndarray, trial_starts: np.ndarray) -> tuple[tuple[int, float], ...]:
    """One over the variance of each loud block, in units of the usual one."""
    rows, known = len(sizes), sizes > 0
    if np.count_nonzero(known) < 2 * MIN_BLOCK:
        return ()
    if len(trial_starts) * MIN_TRIAL > rows:
        trial_starts = trial_starts[:1]
    lengths = np.diff(trial_starts, append=rows)
    pieces = np.maximum(lengths // max(rows // BLOCKS, MIN_BLOCK), 1)
    within = ranges(0 * pieces, pieces) * np.repeat(lengths, pieces) // np.repeat(pieces, pieces)
    starts = np.repeat(trial_starts, pieces) + within
    logs = np.log(sizes, out=np.zeros(rows), where=known)
    counts = np.add.reduceat(known.astype(float), starts)
    means = np.add.reduceat(logs, starts) / counts.clip(1)
    noise = np.abs(np.diff(logs[known])).mean() / np.sqrt(counts.clip(1))
    excess = (means - np.median(means[counts > 0])) * (counts > 0)
    loud = excess > np.maximum(np.log(LOUD), CLIP * noise)
    if not loud.any():
        return ()
    weights = np.exp(-excess * loud)
    changes = np.diff(weights, prepend=0) != 0
    return tuple(zip(starts[changes].tolist(), weights[changes].tolist(), strict=True))


def _shared_events(extremes: Extremes, innovations: Innovations) -> np.ndarray:
    """The rows of episodes that begin in two or more series at once, and stay in those."""
    rows, known = len(extremes.first), extremes.second > 0
    outer, inner, events = np.zeros((3, rows), bool)
    gaussian = chdtri(max(innovations.count - 1, 1), FALSE_EVENTS / rows)
    for sizes, least in ((extremes.clipped, gaussian), (extremes.second, EXTREME**2)):
        if sizes.max() > least:
            middle, upper = np.quantile(sizes[known], [0.5, 0.75])
            outer |= sizes > max(least, middle + FENCE * (upper - middle))
            inner |= sizes > middle + INNER_FENCE * (upper - middle)
    inner[1:-1] |= inner[:-2] & inner[2:]
    alone = np.where(outer, 0, extremes.first)
    for start, stop in np.transpose(runs(inner | outer)).tolist() if outer.any() else ():
        if not len(peaks := start + np.flatnonzero(outer[start:stop])):
            continue
        # A shock in one series can reach several others at once, a little later, and spread on.
        cause = alone[max(peaks[0] - REACH, 0) : peaks[0]].max(initial=0)
        sizes = np.sqrt(innovations.squares(peaks))
        onset, whole = sizes[0], sizes.max(axis=0)
        spreads = onset @ whole < ALIKE * np.linalg.norm(onset) * np.linalg.norm(whole)
        if not spreads and cause <= max(EXTREME**2, extremes.second[peaks[0]] / 4):
            flank = min((stop - start) // 4, REACH)  # which does not stand out
            events[max(start - flank, 0) : stop + flank] = True
    return events


def _glitches(innovations: Innovations, rows: np.ndarray) -> list[Span]:
    """Among some rows, the values that leap and come back, where no other series echoes them."""
    values, spans = innovations.values, []
    if not len(rows):
        return []
    squares, lags = innovations.squares(rows), np.r_[-REACH:0, 1 : REACH + 1]
    squares[squares < EXTREME**2] = 0
    sample = innovations.squares(thinned(np.arange(1, len(values)), MAX_SAMPLE))
    usual = np.maximum(np.minimum(sample, CLIP**2).mean(axis=0), 1)
    for node in np.flatnonzero(squares.sum(axis=0) > HARMFUL * len(values)).tolist():
        own = np.flatnonzero(squares[:, node])
        largest = rows[own[np.argsort(-squares[own, node])[:MAX_ECHOES]]]
        around = innovations.squares((largest[:, None] + lags).clip(1, len(values) - 1).ravel())
        echoes = (
            np.minimum(around / usual, CLIP**2).reshape(len(largest), len(lags), -1).sum(axis=0)
        )
        echoes[:, node] = 0
        if echoes.max() > chdtri(len(largest), FALSE_EVENTS / echoes.size):
            continue
        stop, series = 0, values[:, node]
        for row in rows[own].tolist():
            # A glitch is one value, or one value several times.
            later = series[row : row + REACH].astype(float)
            length = int(np.r_[later != later[0], True].argmax())
            away = np.abs(later[[0, min(length, len(later) - 1)]] - series[row - 1])
            if row > stop and (away[1] < away[0] / 2 or row + length == len(values)):
                spans.append(Span(row, stop := row + length, node))
    return spans
