"""Find values that repeat too exactly to be measurements.

Those are outages that were filled with a constant or a straight line, codes such as −999, and
sensors that are held between updates.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from sparsedig.design.autoregression import autoregression, by_blocks, by_series
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.nuisance import Sampling, Span
from sparsedig.design.rows import ranges, runs, thinned
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.recording import Recording

FALSE_OUTAGES = 1e-4  # the chance of any in a series
COMMON = 0.1  # where this share of a series' values repeat, long runs of them are its nature
MIN_UPDATES, MIN_RUN, MAX_ROWS = 20, 16, 1000
ROUNDING = 1e-4  # the share by which the steps of a straight line may differ
STRIDE = 4  # rows, between those that are looked at first
FAR, MAX_SAMPLE = 2.0, 200  # a code lies this many ranges of the other values away from them

Runs = list[tuple[int, int]]
LOOKED_LAGS, MAX_CELLS = 3, 1_000_000
FADES = 2.0  # standard errors


def find_repeats(
    recording: Recording, takes_states: bool
) -> tuple[tuple[Sampling, ...], tuple[Span, ...]]:
    """The series that are sampled more slowly than the rows, and what is no measurement."""
    values, ages = recording.values, recording.ages()
    same = values[1:] == values[:-1]
    same[ages[1:] == 0] = False
    repeating = np.flatnonzero(same.any(axis=0)) if same.any() else np.empty(0, np.int64)
    outages = _long_runs(same.all(axis=1)) if len(repeating) == values.shape[1] else []
    own: dict[int, Runs] = defaultdict(list)
    if not takes_states:
        for node, spans in (*_codes(values).items(), *_straight_lines(values, ages).items()):
            own[node] += spans * (node not in recording.categories)
    if not len(repeating):
        return (), _merged(outages, own, values.shape)
    held = list(_slow_sensors(recording, same, ages))
    states = range(values.shape[1]) if takes_states else nodes_with_states(recording)
    others = np.setdiff1d(repeating, [each.node for each in held])
    for node in np.setdiff1d(others, states).tolist():
        own[node] += _long_runs(same[:, node])
    for node, spans in _runs_together(same, others[np.isin(others, states)]).items():
        own[node] += spans
    return tuple(held), _merged(outages, own, values.shape)


def _slow_sensors(recording: Recording, same: np.ndarray, ages: np.ndarray) -> Iterator[Sampling]:
    """The series that change only at every so many rows."""
    changes = ~same[:MAX_ROWS] & (ages[1 : MAX_ROWS + 1, None] > 0)
    for node in np.flatnonzero(~(changes[1:] & changes[:-1]).any(axis=0)).tolist():
        updates = np.flatnonzero(~same[:, node]) + 1
        spacing = np.diff(updates)[ages[updates[1:]] > np.diff(updates)]
        period = int(np.gcd.reduce(spacing)) if len(spacing) >= MIN_UPDATES else 1
        sampling = Sampling(node, period)
        if period > 1 and _acts_when_fresh(recording, node, sampling.fresh(recording)):
            yield sampling


def _runs_together(same: np.ndarray, nodes: np.ndarray) -> dict[int, Runs]:
    """States stand still by nature, so a long run counts only where another series has one too."""
    whole = same[: len(same) // MIN_RUN * MIN_RUN].reshape(-1, MIN_RUN, same.shape[1])
    whole = whole.min(axis=1)[:, nodes]
    stuck = nodes[whole[whole.sum(axis=1) > 1].any(axis=0)].tolist()
    found = {node: _long_runs(same[:, node]) for node in stuck}
    counts = _coverage(found, len(same) + 1)
    return {
        node: [span for span in spans if np.median(counts[slice(*span)]) > 1]
        for node, spans in found.items()
    }


def _coverage(found: dict[int, Runs], rows: int) -> np.ndarray:
    """How many series have a run at each row."""
    counts = np.zeros(rows, np.int64)
    for spans in filter(None, found.values()):
        starts, stops = np.transpose(spans)
        counts[ranges(starts, stops - starts)] += 1
    return counts


def _merged(shared: Runs, own: dict[int, Runs], shape: tuple[int, ...]) -> tuple[Span, ...]:
    """The spans of all series, with those that every series has of its own, and then the rest."""
    if not shared and not any(own.values()):
        return ()
    counts = _coverage(own, shape[0])
    for start, stop in shared:
        counts[start:stop] = shape[1]
    in_all = counts >= shape[1]
    return (
        *(Span(*span) for span in np.transpose(runs(in_all)).tolist()),
        *(
            Span(start, stop, node)
            for node, spans in sorted(own.items())
            for start, stop in spans
            if not in_all[start:stop].all()
        ),
    )


def _straight_lines(values: np.ndarray, ages: np.ndarray) -> dict[int, Runs]:
    """The rows that were filled in by linear interpolation."""

    def straight(values: np.ndarray) -> np.ndarray:
        steps = np.diff(values, axis=0)
        return np.abs(np.diff(steps, axis=0)) < ROUNDING * np.abs(steps[1:])

    if values.dtype.kind != "f":
        return {}

    def seems_straight(nodes: slice) -> np.ndarray:
        coarse = straight(values[::STRIDE, nodes])
        return (coarse[1:] & coarse[:-1]).any(axis=0)

    suspects = np.concatenate(by_blocks(seems_straight, values.shape[1], len(values) // STRIDE + 1))
    return {
        node: [
            (start + 1, stop)
            for start, stop in _long_runs(straight(values[:, node]) & (ages[2:] > 1))
        ]
        for node in np.flatnonzero(suspects).tolist()
    }


def _codes(values: np.ndarray) -> dict[int, Runs]:
    """The rows with a series' highest or lowest value, where that recurs and lies far off."""
    extremes = np.array([np.fmax.reduce(values), np.fmin.reduce(values)], float)

    def are_far(values: np.ndarray, extremes: np.ndarray) -> np.ndarray:
        others = np.where((values == extremes[0]) | (values == extremes[1]), np.nan, values)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        return (np.array([extremes[0] - high, low - extremes[1]]) > FAR * (high - low)) & (
            high > low
        )

    found: dict[int, Runs] = {}
    sample = values[thinned(np.arange(len(values)), MAX_SAMPLE)]
    for node in np.flatnonzero(are_far(sample, extremes).any(axis=0)).tolist():
        for code in extremes[are_far(values[:, node], extremes[:, node]), node]:
            marked = values[:, node] == code
            recurs = marked.sum() + np.count_nonzero(extremes == code) > 2
            if recurs and marked.mean() < 0.5:
                found.setdefault(node, []).extend(map(tuple, np.transpose(runs(marked)).tolist()))
    return found


def _long_runs(repeats: np.ndarray) -> Runs:
    """The rows of the runs that a geometric law of run lengths makes all but impossible."""
    starts, stops = runs(repeats)
    if not len(starts):
        return []
    distinct, lengths = len(repeats) + 1 - np.count_nonzero(repeats), stops - starts
    goes_on = (len(starts) + 1) / (distinct + 2)
    if goes_on > COMMON:
        goes_on = max(goes_on, 0.1 ** (1 / np.quantile(lengths, 0.9)))
    long = lengths > math.log(FALSE_OUTAGES / distinct) / math.log(goes_on)
    return list(zip(starts[long].tolist(), (stops[long] + 1).tolist(), strict=True))


def _acts_when_fresh(recording: Recording, node: int, fresh: np.ndarray) -> bool:
    """Whether a held series is a slow sensor of something that moves on, and not a setting.

    A setting acts on others for as long as it is held, while a sensor's last value fades.
    """
    values = recording.values
    rows = np.flatnonzero(recording.ages() >= LOOKED_LAGS)
    if len(rows := thinned(rows, max(MAX_CELLS / values.shape[1], 5000))) < MIN_UPDATES:
        return True
    left = autoregression(by_series(np.delete(values, node, axis=1)), rows).residuals
    left *= reciprocal(np.linalg.norm(left, axis=1, keepdims=True))
    series = np.nan_to_num(values[:, node] - np.nanmean(values[:, node]))

    # For each other series and lag, its slope on the fresh values and on the held ones.
    parts = np.array(
        [
            [(series * kept)[rows - lag] for lag in range(1, LOOKED_LAGS + 1)]
            for kept in (fresh, ~fresh)
        ]
    )
    sums, sizes = left @ parts.mT, np.vecdot(parts, parts)[:, None] + 1e-300
    effects = len(rows) * sums.sum(axis=0) ** 2 / sizes.sum(axis=0)
    if effects.max(initial=0) < 4 * math.log(len(rows)):
        return True
    fading = (
        np.sign(sums[0]) * np.subtract(*sums / sizes) * np.sqrt(len(rows) / (1 / sizes).sum(axis=0))
    )
    return bool(fading.flat[effects.argmax()] > FADES)
