"""Whether trials differ through outside effects on all series, or through the links themselves.

In an experiment, an input such as a drug reaches a few series for part of each trial, and the links
carry it to the others. Judged series by series, that looks like trial levels or a shared response,
and removing those would remove the evidence. So two sparse autoregressions of order one compete by
their penalised likelihood: one with those terms, and one with an input wherever it pays for itself.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from sparsedig.design.deterministic import Response, Timeline, Trend, backfit
from sparsedig.design.least_squares import centred, reciprocal
from sparsedig.design.nuisance import Nuisance, Span
from sparsedig.design.sparse_regression import Covariances, SparseFit, sparse_regressions
from sparsedig.recording import Recording

MIN_TRIALS, FALSE_INPUTS = 2, 0.001  # the chance of looking into inputs where there are none
MAX_WORK, MAX_BOUNDS, MOVES, LEAD = 2e9, 40, 16, 2
OCCAM = 3.0  # what a column costs beyond twice the log of the number that it was picked from


def effects_or_inputs(recording: Recording, nuisance: Nuisance, takes_states: bool) -> Nuisance:
    """The nuisance as it is, or with `inputs` in place of its trial effects."""
    trials, nodes = len(recording.trial_starts), len(recording.names)
    of_trials = [isinstance(each, Response) or each == Trend() for each in nuisance.terms]
    if trials < MIN_TRIALS or not all(of_trials) or (takes_states and not of_trials):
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
        covariances = Covariances(*moments, present.var(axis=0), len(rows))
        found = sparse_regressions(covariances, penalties < 0, penalties, moves)
        # A shared cause lets series predict each other both ways, so the links earn only what they
        # gain beyond a multiple of what their mirror images do.
        unlinked, mirrored = found.support.copy(), found.support.copy()
        unlinked[:, :nodes], mirrored[:, :nodes] = False, found.support[:, :nodes].T
        before, after = (
            sparse_regressions(covariances, each, penalties, 0).criterion
            for each in (unlinked, mirrored)
        )
        return found._replace(criterion=found.criterion + LEAD * max(before - after, 0))

    none, steps = np.empty((len(rows), 0)), time.trial_steps()
    plain, with_effects = fit(values, none), math.inf
    if nuisance.terms:
        left, size = (
            values - backfit(values, nuisance.terms, time),
            sum(term.size(time) for term in nuisance.terms),
        )
        gains = len(rows) * np.log(fit(values, none, 0).variances / fit(left, none, 0).variances)
        # The terms pay what a g-prior asks, with each series' best g. With none, they gain nothing.
        charges = np.where(gains > size, size * (1 + np.log(np.maximum(gains / size, 1))), gains)
        with_effects = fit(left, none).criterion + charges.sum()

    errors = centred(values[rows] * scale) - centred(values[rows - 1] * scale) @ plain.slopes.T
    periods, largest = _periods(errors / np.sqrt(plain.variances), time.trials[rows], steps[rows])
    count, best, inputs = math.comb(min(steps.max(), MAX_BOUNDS) + 1, 2), plain.criterion, []
    # A state that holds for a while is no sign of an input.
    is_notable = nuisance.terms or largest > chdtri(1, FALSE_INPUTS / (count * trials * nodes))
    for start, stop in periods if is_notable and not takes_states else ():
        during = ((start <= steps) & (steps < stop))[:, None] & (
            time.trials[:, None] == np.arange(trials)
        )
        driven = fit(values, during[rows] * 1.0)
        if (criterion := driven.criterion + 2 * math.log(count)) < best:
            cells = np.argwhere(driven.support[:, nodes:]).tolist()
            best, inputs = criterion, [_span(during[:, trial], node) for node, trial in cells]
    if with_effects <= best or not (nuisance.terms or inputs):
        return nuisance
    return replace(nuisance, terms=(), exempt=(), inputs=tuple(inputs))


def _span(during: np.ndarray, node: int) -> Span:
    rows = np.flatnonzero(during)
    return Span(rows.item(0), rows.item(-1) + 1, node)


def _periods(
    errors: np.ndarray, trials: np.ndarray, steps: np.ndarray
) -> tuple[list[list[int]], float]:
    """For lengths that double: the steps over which some errors stay furthest to one side.

    The second result is the largest chi-square of one series over any steps of one trial.
    """
    bounds = np.unique(np.linspace(1, steps.max() + 1, MAX_BOUNDS + 1).astype(int))
    sums = np.zeros((len(bounds), trials.max() + 1, errors.shape[1] + 1))
    np.add.at(
        sums, (bounds.searchsorted(steps, "right"), trials), np.c_[errors, np.ones(len(steps))]
    )
    sums, largest = sums.cumsum(axis=0), 0.0
    best: dict[int, tuple[float, list[int]]] = {}
    for length in range(1, len(bounds)):
        within = sums[length:] - sums[:-length]
        squares = within[..., :-1] ** 2 * reciprocal(within[..., -1:])
        scores, largest = (
            np.maximum(squares - OCCAM, 0).sum(axis=(1, 2)),
            max(largest, squares.max()),
        )
        found = scores.max(), bounds[scores.argmax() + np.array([0, length])].tolist()
        best[length.bit_length()] = max(best.get(length.bit_length(), found), found)
    return [period for _, period in best.values()], largest
