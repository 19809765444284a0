"""Give each link its own delays: screen the residuals, refit, and repeat until nothing shows."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from sparsedig.design.autoregression import by_series
from sparsedig.design.design import Design, Term
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.rows import thinned
from sparsedig.estimators import Estimator
from sparsedig.execution import Runner
from sparsedig.search import Choices, possible_edges
from sparsedig.selection.delay_screen import DelayScreen
from sparsedig.selection.distributed_lags import DistributedLags, Rule
from sparsedig.selection.spans import smooth_nodes, with_span

# Over all pairs, before each window's cost. It is about what the tests of edges will ask.
WINDOW_ALPHA = 0.05
OWN_ALPHA = 0.05  # the chance of a needless own lag, over all targets
OWN_TRIES = 3  # what the lengths of a history count as, since their tests overlap
ROUNDS = 6
MAX_WINDOW, MAX_WINDOW_FOR_STATES, WINDOW_COLUMNS = 10, 3, 1000
ROWS_PER_CELL = 20
BLOCK_CELLS = 1 << 20  # of residuals or correlations, at a time


class Model(NamedTuple):
    """One target's own history, and its sources' terms."""

    own_lag: int
    terms: list[Term]


class DelaySearch:
    """Forward selection by cross-correlation, and backward elimination by least squares.

    Args:
        near: How far the pilot looked.
        longest_own: How far own histories may be chosen, or 0 if they are given.
    """

    def __init__(
        self,
        design: Design,
        estimator: Estimator,
        choices: list[Choices],
        near: int,
        reach: int,
        longest_own: int,
        runner: Runner,
    ) -> None:
        self._design, self._runner, self._near = design, runner, near
        self._is_linear, self._longest_own = estimator.is_linear, longest_own
        self._takes_states = estimator.takes_states
        self._cells: dict[int, np.ndarray | None] = {}
        self._allowed = possible_edges(choices)
        self._allowed[list(design.covariates)] = self._allowed.any(axis=0)
        level = WINDOW_ALPHA / max(self._allowed.sum(), 1)
        self._own_level = math.log(OWN_ALPHA / OWN_TRIES / design.nodes)
        widest = MAX_WINDOW_FOR_STATES if estimator.takes_states else MAX_WINDOW
        self._rule = Rule(level, reach, min(widest, max(WINDOW_COLUMNS // design.nodes, 2)))
        features, self._responses = estimator.screened_features(design)
        self._series = _standardised(features, design.rows)
        self._screen = DelayScreen(
            design, self._series, reach, level, OWN_ALPHA / design.nodes, runner.each
        )

    def refined(self, pilot: list[Model]) -> list[Model]:
        """Each target's model, starting from one that has only short lags."""
        time, nodes = self._series.shape[2], self._design.nodes
        cells = self._responses * max(self._screen.products.size * nodes * len(self._series), time)
        size = max(BLOCK_CELLS // cells, 16)
        blocks = [list(range(start, min(start + size, nodes))) for start in range(0, nodes, size)]

        def refine(targets: list[int]) -> list[Model]:
            self._cells.update({target: self._table(target, pilot[target]) for target in targets})
            models = self._refined_block({target: pilot[target] for target in targets})
            self._cells.update(dict.fromkeys(targets))
            return models

        found = self._runner.each(refine, blocks, 20.0 * size * cells)
        models = [model for block in found for model in block]
        smooth = smooth_nodes(self._design) if self._is_linear else set()

        def spread(target: int) -> Model:
            return self._with_spans(target, models[target], smooth)

        return list(self._runner.each(spread, list(range(nodes)), 1e6)) if smooth else models

    def _table(self, target: int, pilot: Model) -> np.ndarray | None:
        """Label the rows by the states of a gate's inputs, where the rows can fill that table.

        A line leaves their interactions unexplained, and other lags would then stand in for those.
        """
        if not self._takes_states or self._is_linear or len(pilot.terms) < 2:
            return None
        cells = self._design.strata.get(target, np.zeros(self._series.shape[2], np.int64))
        for node, lag in self._all_terms(target, pilot):
            states, seen = pd.factorize(np.roll(self._series[0, node], lag))
            cells = pd.factorize(cells * len(seen) + states)[0]
        return cells if cells.max() * ROWS_PER_CELL < len(self._design.rows) else None

    def _with_spans(self, target: int, model: Model, smooth: set[int]) -> Model:
        own_lag, terms = model
        given = self._all_terms(target, Model(own_lag, []))

        def regression(terms: list[Term]) -> DistributedLags:
            return self._regression(target, Model(own_lag, terms))

        sources = smooth.intersection(node for node, _ in terms).difference(self._design.covariates)
        for source in sorted(sources):
            if target in smooth and not self._runner.deadline.passed:
                terms = with_span(regression, given, terms, source, self._rule.reach)
        return Model(own_lag, terms)

    def _refined_block(self, pilot: dict[int, Model]) -> list[Model]:
        models, tried = dict(pilot), {target: set(each.terms) for target, each in pilot.items()}
        if self._runner.deadline.passed:
            return list(models.values())
        residuals = {
            target: self._regression(target, model).residuals(self._all_terms(target, model))
            for target, model in pilot.items()
        }
        for _ in range(ROUNDS):
            if not residuals or self._runner.deadline.passed:
                break
            targets = list(residuals)
            longest = self._longest_own * self._is_linear
            own = [range(models[target].own_lag + 1, longest + 1) for target in targets]
            proposals = self._screen.proposals(targets, [*residuals.values()], self._allowed, own)
            residuals = {}
            for target, (terms, is_serial) in zip(targets, proposals, strict=True):
                model = models[target]
                # A nonlinear pilot has judged the short lags better, unless a long one hid them.
                lags = [lag for _, lag in (*model.terms, *terms)]
                if not self._is_linear and max(lags, default=0) <= self._near:
                    continue
                terms += self._echoes(model)
                # Sources that were missing may have made a history seem longer than it is.
                is_serial |= longest > 1 and model.own_lag > 1 and not tried[target] >= set(terms)
                if is_serial or not tried[target].issuperset(terms):
                    tried[target].update(terms)
                    models[target], left = self._step(
                        target, model, pilot[target], terms, is_serial
                    )
                    residuals |= {target: left} if models[target] != model else {}
        return list(models.values())

    def _echoes(self, model: Model) -> list[Term]:
        """The lags after each source's first, as many as the target's own history has.

        An own history that whitens the target's noise filters its sources as well.
        """
        firsts = dict(sorted(model.terms, reverse=True)) if self._is_linear else {}
        return [
            (node, lag)
            for node, first in firsts.items()
            for lag in range(first + 1, min(first + model.own_lag, self._rule.reach + 1))
        ]

    def _step(
        self, target: int, model: Model, pilot: Model, proposed: list[Term], is_serial: bool
    ) -> tuple[Model, np.ndarray]:
        """The model with the proposed terms that hold up, and its residuals."""
        own_lag = self._longest_own if is_serial else model.own_lag
        given = self._all_terms(target, Model(own_lag, []))
        pool = sorted({*model.terms, *proposed}.difference(given))
        fit = self._regression(target, Model(own_lag, pool))
        # What a line could not see in the first place, such as a gate's inputs, it cannot drop.
        before = [term for term in pilot.terms if term in pool]
        unseen = set() if self._is_linear else set(before)
        unseen.difference_update(fit.supported(given, before, (), self._rule) if unseen else ())
        terms, covariates = fit.supported(given, pool, unseen, self._rule), given[own_lag:]
        if self._longest_own and own_lag > 1:
            seen = self._is_linear or (
                fit.own_order(covariates + before, own_lag, self._own_level) == own_lag
            )
            own_lag = (
                fit.own_order(covariates + terms, own_lag, self._own_level) if seen else own_lag
            )
        model = Model(own_lag, terms)
        return model, fit.residuals(self._all_terms(target, model))

    def _all_terms(self, target: int, model: Model) -> list[Term]:
        own = [(target, lag) for lag in range(1, model.own_lag + 1)]
        return own + [(node, 1) for node in self._design.covariates if node != target] + model.terms

    def _regression(self, target: int, model: Model) -> DistributedLags:
        terms = self._all_terms(target, model)
        return DistributedLags(
            self._design, self._series, self._responses, target, terms, self._cells.get(target)
        )


def _standardised(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As `(features, nodes, time)`, near a mean of 0 and a range of 1. What is missing is 0."""
    series = by_series(features.reshape(len(features), -1))
    series -= np.median(series[:, thinned(rows, 15)], axis=1, keepdims=True)
    sizes = np.maximum(series.max(axis=1), -series.min(axis=1))
    if np.isnan(sizes).any():
        sizes = np.abs(np.nan_to_num(series, copy=False)).max(axis=1)
    series *= reciprocal(sizes)[:, None]
    return series.reshape(*features.shape[1:], -1)
