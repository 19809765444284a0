"""Whether trials differ through outside effects on all series, or through the links themselves.

In an experiment, an input such as a drug reaches a few series for part of each trial, and the links
carry it to the others. Judged series by series, that looks like trial levels or a shared response,
and removing those would remove the evidence. So two sparse autoregressions of order one compete by
their penalised likelihood: one with those terms, and one with an input wherever it pays for itself.
"""

import math
from dataclasses import replace

import numpy as np

from sparsedig.design.deterministic import Response, Timeline, Trend, backfit
from sparsedig.design.least_squares import centred, reciprocal
from sparsedig.design.nuisance import Nuisance, Span
from sparsedig.design.sparse_regression import Covariances, SparseFit, sparse_regressions
from sparsedig.recording import Recording

MAX_WORK, MAX_BOUNDS, MOVES = 2e9, 40, 16
OCCAM = 3.0  # what a column costs beyond twice the log of the number that it was picked from


def effects_or_inputs(recording: Recording, nuisance: Nuisance, takes_states: bool) -> Nuisance:
    """The nuisance as it is, or with `inputs` in place of its trial effects."""
    trials, nodes = len(recording.trial_starts), len(recording.names)
    of_trials = [isinstance(each, Response) or each == Trend() for each in nuisance.terms]
    if not (of_trials and all(of_trials)):
        return nuisance
    if len(recording.values) * (nodes + trials) ** 2 > MAX_WORK:
        return nuisance
    values, time = nuisance.measured(recording).astype(float), Timeline.of(recording)
    known, rows = ~np.isnan(values).any(axis=1), np.flatnonzero(recording.ages())
    if len(rows := rows[known[rows] & known[rows - 1]]) < 4 * trials:
        return nuisance
    scale = reciprocal(values[rows].std(axis=0))

    def fit(series: np.ndarray, inputs: np.ndarray, moves: int = MOVES) -> SparseFit:
        present, past = (centred(series[rows - lag] * scale) for lag in (0, 1))
        columns = np.hstack([past, centred(inputs) * reciprocal(inputs.std(axis=0))])
        prices = 2 * np.log(np.repeat([nodes, trials], [nodes, inputs.shape[1]])) + OCCAM
        penalties = prices * (1 - np.eye(nodes, len(prices)))
        moments = columns.T @ columns / len(rows), present.T @ columns / len(rows)
        return sparse_regressions(
            Covariances(*moments, present.var(axis=0), len(rows)), penalties < 0, penalties, moves
        )

    none, left = np.empty((len(rows), 0)), values - backfit(values, nuisance.terms, time)
    gains = len(rows) * np.log(fit(values, none, 0).variances / fit(left, none, 0).variances)
    size = sum(term.size(time) for term in nuisance.terms)
    # The terms pay what a g-prior asks, with each series' best g. With none, they gain nothing.
    charges = np.where(gains > size, size * (1 + np.log(np.maximum(gains / size, 1))), gains)
    with_effects, plain = fit(left, none).criterion + charges.sum(), fit(values, none)

    errors = centred(values[rows] * scale) - centred(values[rows - 1] * scale) @ plain.slopes.T
    steps = time.trial_steps()
    periods = _periods(errors / np.sqrt(plain.variances), time.trials[rows], steps[rows])
    in_trial = time.trials[rows, None] == np.arange(trials)
    masks = ((start <= steps) & (steps < stop) for start, stop in periods)
    fits = ((fit(values, each[rows, None] * in_trial * 1.0), each) for each in masks)
    driven, during = min(fits, key=lambda each: each[0].criterion)
    search = 2 * math.log(math.comb(min(steps.max(), MAX_BOUNDS) + 1, 2))
    # A state that holds for a while is no sign of an input.
    with_inputs = math.inf if takes_states else driven.criterion + search
    if with_effects <= min(plain.criterion, with_inputs):
        return nuisance
    inputs = []
    for node, trial in np.argwhere(driven.support[:, nodes:]).tolist():
        if with_inputs < plain.criterion:
            at = np.flatnonzero(during & (time.trials == trial))
            inputs.append(Span(at.item(0), at.item(-1) + 1, node))
    return replace(nuisance, terms=(), exempt=(), inputs=tuple(inputs))


def _periods(errors: np.ndarray, trials: np.ndarray, steps: np.ndarray) -> list[list[int]]:
    """For lengths that double: the steps over which some errors stay furthest to one side."""
    bounds = np.unique(np.linspace(1, steps.max() + 1, MAX_BOUNDS + 1).astype(int))
    sums = np.zeros((len(bounds), trials.max() + 1, errors.shape[1] + 1))
    np.add.at(
        sums, (bounds.searchsorted(steps, "right"), trials), np.c_[errors, np.ones(len(steps))]
    )
    sums, best = sums.cumsum(axis=0), {}
    for length in range(1, len(bounds)):
        within = sums[length:] - sums[:-length]
        squares = within[..., :-1] ** 2 * reciprocal(within[..., -1:])
        scores = np.maximum(squares - OCCAM, 0).sum(axis=(1, 2))
        found = scores.max(), bounds[scores.argmax() + np.array([0, length])].tolist()
        best[length.bit_length()] = max(best.get(length.bit_length(), found), found)
    return [period for _, period in best.values()]
