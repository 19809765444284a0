"""Find the trials throughout which a series stands still, though it moves in the others."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import ndtri

from sparsedig.design.autoregression import by_series
from sparsedig.design.interventions import Intervention
from sparsedig.design.nuisance import Span
from sparsedig.design.rows import runs
from sparsedig.recording import Recording

FALSE_ALARMS = 0.01  # the chance of any, in a Markov chain


def find_constant_trials(recording: Recording) -> tuple[Intervention, ...]:
    """Such a series was clamped, knocked out or unplugged, and shows nothing of its causes there.

    A stay counts if it is too long for how often the series leaves that value in other trials.
    """
    values, starts = recording.values, recording.trial_starts
    if len(starts) < 2:
        return ()
    lengths = np.diff(starts, append=len(values))
    still = (values[starts] == values[starts + lengths - 1]) & (lengths > 2)[:, None]
    found, trials, follows = [], recording.trial_of_rows(), np.flatnonzero(recording.ages())
    for node in np.flatnonzero(still.any(axis=0)).tolist():
        series = np.ascontiguousarray(values[:, node])
        constant = np.fmax.reduceat(series, starts) == np.fmin.reduceat(series, starts)
        if not (constant & still[:, node]).any() or constant.all():
            continue
        rows = follows[~constant[trials[follows]]]
        before, stays = series[rows - 1], series[rows] == series[rows - 1]
        usual = (stays.sum() + 1) / (len(stays) + 2)
        for value in np.unique(series[starts[constant & still[:, node]]]):
            goes_on = (stays[before == value].sum() + usual) / ((before == value).sum() + 1)
            is_long = (lengths - 1) * math.log(goes_on) < math.log(FALSE_ALARMS / still.size)
            some = np.flatnonzero(constant & is_long & (series[starts] == value))
            found += [Intervention(trial, node) for trial in some.tolist()]
    return tuple(sorted(found))


def echoed(recording: Recording, constant: Sequence[Intervention]) -> list[Intervention]:
    """Those in whose trial some other series takes an unusual level.

    A value that was set moves the node's children. That of an unplugged sensor moves nothing.
    """
    values, trials = by_series(recording.values), recording.trial_of_rows()
    for trial, node in constant:
        values[node, trials == trial] = np.nan
    known, starts = ~np.isnan(values), recording.trial_starts
    counts = np.add.reduceat(known, starts, axis=1, dtype=float)
    means = np.add.reduceat(np.nan_to_num(values), starts, axis=1) / np.where(
        counts, counts, np.nan
    )
    away = np.abs(means - np.nanmedian(means, axis=1, keepdims=True))
    limits = -ndtri(FALSE_ALARMS / len(values)) * np.nanmedian(away, axis=1) / ndtri(0.75)
    unusual = (away > limits[:, None]).any(axis=0)
    return [each for each in constant if unusual[each.trial]]


def beside(spans: Iterable[Span], kept: Iterable[Intervention], trials: np.ndarray) -> list[Span]:
    """What is left of some spans outside the trials in which their node was set."""
    of_node: dict[int | None, list[int]] = defaultdict(list)
    found = []
    for trial, node in kept:
        of_node[node].append(trial)
    for start, stop, which in spans:
        rest = runs(~np.isin(trials[start:stop], of_node[which]))
        found += [Span(low, high, which) for low, high in (start + np.transpose(rest)).tolist()]
    return found
