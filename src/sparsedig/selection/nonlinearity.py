"""The nonlinearity test: is there a link that a linear estimator would misread?

Only the mean counts, and only under a test that lets every row have its own variance. A few
matrix products screen all candidates, and the best few are then tested properly.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.design import Design
from sparsedig.design.least_squares import NEGLIGIBLE, Regressors, centred
from sparsedig.estimators.nonlinear.interactions import (
    factors_within,
    screen,
    screen_columns,
    spread_hints,
)
from sparsedig.estimators.nonlinear.splines import spline_basis, standard_scores
from sparsedig.estimators.robust import Gain, added

FALSE_ALARMS = 3e-4  # for all curves, and again for all products
TEST_LIMIT = 4.0  # standard deviations: a nonlinearity has to show among the ordinary rows
# A nonlinearity is worth the wider model from this many bits. In a node's own past it hides no
# link unless it is strong.
CLEAR_BITS, CLEAR_OWN_BITS = 0.01, 0.1
MIN_ROWS, ENOUGH_ROWS, MAX_CELLS, MAX_COLUMNS = 50, 2000, 400_000, 4000
MAX_GIVEN, STRONGEST_GIVEN, SCREEN_WORK, RESCORED, TRIED = 200, 30, 2e8, 12, 8
ALL = slice(None)


class Candidate(NamedTuple):
    """A column of the present, and one column of the past (a curve) or two (a product)."""

    score: float
    present: int
    past: tuple[int, ...]


def clear_nonlinearity(
    design: Design, features: np.ndarray, covered: np.ndarray
) -> tuple[int, tuple[int, ...]] | None:
    """A target and the nodes that it clearly follows in no straight line, if there is one.

    Args:
        features: Those of the linear estimator, as `(rows, features, nodes)`.
        covered: `[source, target]`: the edges that may be drawn.
    """
    if len(design.rows) < MIN_ROWS or not covered.any():
        return None
    sample = Sample(design, features, covered)

    def threshold(candidate: Candidate) -> float:
        rivals = math.comb(len(sample.past_nodes), len(candidate.past))
        return math.log(FALSE_ALARMS / (len(sample.present_nodes) * rivals))

    candidates = sorted(sample.best_transforms() + sample.best_interactions(), reverse=True)
    # Nonlinearities in a node's own past must not crowd out those between nodes.
    for own, bits in ((False, CLEAR_BITS), (True, CLEAR_OWN_BITS)):
        # A score is about twice a log p-value. With few rows it is rougher, and tests are cheap.
        share = 1 if len(sample.past) > ENOUGH_ROWS / 2 else 0.5
        likely = (each for each in candidates if each.score > -share * threshold(each))
        for candidate in [each for each in likely if sample.is_own(each) == own][:TRIED]:
            gain = sample.test(candidate, threshold(candidate))
            if gain.log_p < threshold(candidate) and gain.bits > bits:
                nodes = sample.past_nodes[list(candidate.past)].tolist()
                return sample.present_nodes.item(candidate.present), tuple(dict.fromkeys(nodes))
    return None


class Sample:
    """A bounded number of windows, with what a linear model leaves of each present."""

    def __init__(self, design: Design, features: np.ndarray, covered: np.ndarray) -> None:
        flat = features.reshape(len(features), -1)
        live = np.flatnonzero(np.r_[[True] * design.nodes, flat[:, design.nodes :].any(axis=0)])
        lags = range(1, min(design.depth, max(MAX_COLUMNS // len(live), 1)) + 1)
        most = max(MAX_CELLS // (len(live) * len(lags)), ENOUGH_ROWS)
        rows = design.rows[
            np.linspace(0, len(design.rows) - 1, min(most, len(design.rows))).astype(int)
        ]
        self.present_nodes = live % design.nodes
        self.past_nodes = np.tile(self.present_nodes, len(lags))
        self.present = design.present(features, rows, slice(None)).reshape(len(rows), -1)[:, live]
        self.kept = {node: own[rows] > 0 for node, own in design.own_weights.items()}
        self.past = np.hstack([flat[rows - lag].take(live, axis=1) for lag in lags])
        if far := design.far_terms:
            nodes = np.repeat([node for node, _ in far], features.shape[1])
            self.past_nodes = np.r_[self.past_nodes, nodes]
            self.past = np.hstack([self.past, design.term_columns(features, rows, far)])
        self._near = len(live) * len(lags)
        self.nuisance = design.nuisance_at(rows)
        self.scores = standard_scores(self.past)
        self.columns = screen_columns(self.scores)
        allowed = covered | np.diag(covered.any(axis=0))
        self.allowed = allowed[np.ix_(self.past_nodes, self.present_nodes)].T
        is_cheap = len(self.past_nodes) <= min(len(rows) // 4, MAX_GIVEN)
        self.whole_past = self._model(ALL) if is_cheap else None
        self.errors = self._errors()

    def _model(self, given: np.ndarray | slice, rows: np.ndarray | slice = ALL) -> Regressors:
        past = self.past[rows]
        return Regressors.of_blocks(len(past), [past[:, given], self.nuisance[rows]])

    def _errors(self) -> np.ndarray:
        """The residuals as rows: given all the past where that is cheap, or else a node's own."""
        present = centred(self.present)
        if self.whole_past:
            errors = self.whole_past.residuals(present).T
        else:
            errors = regress_each(
                present.T, list(self.past.T[: self._near].reshape(-1, *present.T.shape))
            ).residuals
        sizes, before = np.vecdot(errors, errors), np.einsum("rc,rc->c", present, present)
        scale = (sizes > NEGLIGIBLE * before) / np.sqrt(np.where(sizes > 0, sizes, 1))
        return (errors * scale[:, None]).astype(np.float32, order="C")

    def best_transforms(self) -> list[Candidate]:
        """For each present, the column with the best even or odd transform."""
        columns, rows = self.columns, self.columns.shape[1]
        scores = np.zeros(self.allowed.shape, np.float32)
        for shape in (np.abs(columns), np.tanh(2 * columns)):
            shape -= shape.mean(axis=1, keepdims=True)
            shape -= np.vecdot(shape, columns)[:, None] / rows * columns
            shape /= np.maximum(np.sqrt(np.vecdot(shape, shape) / rows), 1e-3)[:, None]
            spread = np.square(self.errors) @ np.square(shape).T
            scores += np.square(self.errors @ shape.T) / np.maximum(spread, 1)
        scores *= self.allowed
        own = self.past_nodes == self.present_nodes[:, None]
        return [
            Candidate(part.item(present, past), present, (past,))
            for part in (scores * own, scores * ~own)
            for present, past in enumerate(part.argmax(axis=1).tolist())
        ]

    def best_interactions(self) -> list[Candidate]:
        """For each present, the best product of two columns."""
        most, candidates = factors_within(SCREEN_WORK, *self.errors.shape[::-1]), []
        hints = spread_hints(self.errors, np.square(self.columns))
        hints[self.past_nodes == self.present_nodes[:, None]] = np.inf
        for present, errors in enumerate(self.errors):
            places = np.flatnonzero(self.allowed[present])
            if len(places) > most:
                places = places[np.argpartition(-hints[present, places], most)[:most]]
            if len(places) > 1:
                columns = self.columns if len(places) == len(self.columns) else self.columns[places]
                # Variances cost as much again as sums, so only the best few factors get theirs.
                sums = np.abs((columns * errors) @ columns.T)
                np.fill_diagonal(sums, 0)
                few = np.argsort(-sums.max(axis=1))[:RESCORED]
                scores = screen(errors, columns[few], columns[few])
                np.fill_diagonal(scores, 0)
                pair = places[few[list(divmod(int(scores.argmax()), len(few)))]]
                candidates.append(
                    Candidate(float(scores.max()), present, tuple(sorted(pair.tolist())))
                )
        return candidates

    def is_own(self, candidate: Candidate) -> bool:
        nodes = self.past_nodes[list(candidate.past)]
        return bool((nodes == self.present_nodes[candidate.present]).all())

    def test(self, candidate: Candidate, level: float) -> Gain:
        """What a candidate adds to the linear past that could explain it away."""
        nodes = [self.present_nodes[candidate.present], *self.past_nodes[list(candidate.past)]]
        given = np.isin(self.past_nodes, nodes)
        strengths = np.abs(self.columns @ self.errors[candidate.present])
        given[np.argsort(-strengths)[: min(STRONGEST_GIVEN, len(self.past) // 8)]] = True
        scores = self.scores[:, list(candidate.past)].clip(-TEST_LIMIT, TEST_LIMIT)
        block = (
            spline_basis(scores[:, 0], 2) if len(scores.T) == 1 else scores.prod(axis=1)[:, None]
        )
        present, kept = self.present[:, [candidate.present]], self.kept.get(nodes[0])
        if kept is None or kept.all():
            return added(self.whole_past or self._model(given), present, block, level=level)
        if kept.sum() < MIN_ROWS:
            return Gain(0.0, 0.0)
        linear = self._model(ALL if self.whole_past else given, kept)
        return added(linear, present[kept], block[kept], level=level)
