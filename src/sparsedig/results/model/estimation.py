"""Fit a network's equations to its recording, once they are asked for."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.design import Design
from sparsedig.design.deterministic import Timeline, Trend
from sparsedig.design.nuisance import Nuisance
from sparsedig.design.screening import within_range
from sparsedig.errors import DataWarning, InputError, collected_warnings
from sparsedig.estimators.fits import Products
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.results.budget import Budget
from sparsedig.results.model import regression
from sparsedig.results.model.course import pieces_of, trial_terms
from sparsedig.results.model.equation import Equation, Key, Reader, Term
from sparsedig.results.model.node_scales import scales_of
from sparsedig.results.model.preprocessing import Origin, Preprocessing, mark_of, readings
from sparsedig.results.model.scales import Scale
from sparsedig.results.model.spike_filters import spike_equation
from sparsedig.results.model.storage import MAX_PICKLED, Source, Stored, stored
from sparsedig.selection.specification import Specification

MAX_PERSISTENCE = 0.999  # of the filter that predicts factors


class _Sample(NamedTuple):
    """The rows of one target's equation."""

    design: Design
    target: int
    rows: np.ndarray
    weights: np.ndarray

    def reader(self, scores: np.ndarray) -> Reader:
        def read(node: int, lag: int) -> np.ndarray:
            if (node, lag) == (self.target, 0):
                return self.design.present(scores[:, node], self.rows, node)
            return scores[self.design.earlier(self.rows, lag), node]

        return read


class Estimation(Source):
    """Until it is used, this holds the caller's recording and a few numbers for each row.

    It holds no copy of the values and no Gram matrix. It pickles as the fitted equations.
    """

    def __init__(
        self,
        recording: Recording,
        specification: Specification,
        design: Design,
        products: Products,
        budgets: Sequence[Budget],
        settings: Mapping[str, Any],
    ) -> None:
        self._recording, self._specification, self._products = recording, specification, products
        self._budgets, self._settings = budgets, settings
        self._checksum, self._equations = _checksum(recording), dict[Key, Equation]()
        is_spikes = specification.estimator.takes_spikes
        self._layout = None if is_spikes else replace(design, recording=recording)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        found = stored(self, self._budgets, MAX_PICKLED)
        if found is None:
            return type(None), ()
        is_current = self._layout and _checksum(self._recording) == self._checksum
        origin = self.origin if is_current else None
        return Stored, (found.preprocessing, found.equations, found.shocks, origin)

    def within(self, rows: np.ndarray, budgets: Sequence[Budget]) -> "Estimation":
        """For another graph on some of the rows. It shares the preprocessing of the whole."""
        _ = self._prepared
        assert self._layout is not None
        part = object.__new__(Estimation)
        vars(part).update(vars(self), _budgets=budgets, _equations={})
        part._layout = replace(self._layout, rows=rows)
        return part

    def check(self) -> None:
        if _checksum(self._recording) != self._checksum:
            raise InputError(
                "The data was changed in place after the fit, so its model cannot be estimated. "
                "Fit a copy of the data, or use the model before changing it."
            )

    @property
    def preprocessing(self) -> Preprocessing:
        return self._prepared[0]

    @cached_property
    def origin(self) -> Origin:
        shared, layout = self.preprocessing, self._layout
        assert layout is not None
        self.check()
        given = self._recording.select(np.array(shared.nodes))
        origin = shared.origin(shared.prepare(given), max(layout.depth, layout.delays.longest))
        masked = (self._specification.nuisance or Nuisance()).masked
        first = len(given.values) - len(origin.scores)
        return origin._replace(has_outliers=any(each.stop > first for each in masked))

    def equation(self, key: Key) -> Equation:
        if key not in self._equations:
            self._equations[key] = self._fit(key) if self._layout else self._fit_spikes(key)
        return self._equations[key]

    def residuals(self, key: Key) -> np.ndarray:
        """Weighted and of length 1, at every row of the recording."""
        scores, sample = self._prepared[1], self._sample(key.target)
        present, mean = self._fitted_values(self.equation(key), sample, scores)
        left = np.zeros(len(scores))
        left[sample.rows] = (present - mean) * np.sqrt(sample.weights)
        return left / (np.linalg.norm(left) or 1.0)

    def shock_correlation(self, k: int, keys: Sequence[Key]) -> np.ndarray:
        left = np.array([self.residuals(key) for key in keys])
        matrix = left @ left.T
        np.fill_diagonal(matrix, 1.0)
        return matrix

    def _sample(self, target: int) -> _Sample:
        assert self._layout is not None
        design = self._layout.for_target(target)
        rows = design.rows
        if design.missing is not None and not design.missing[rows, target].all():
            rows = rows[~design.missing[rows, target]]
        weights = np.ones(len(rows)) if design.weights is None else design.weights[rows]
        return _Sample(design, target, rows, weights)

    def _fit(self, key: Key) -> Equation:
        shared, scores = self._prepared
        sample, scales = self._sample(key.target), shared.scales
        design, read = sample.design, sample.reader(scores)
        terms = design.given_terms(key.target) + design.edge_terms(key.target, key.parents)
        present = [parent for parent, lag in zip(key.parents, key.lags, strict=True) if lag == 0]
        if self._settings.get("same_step") and key.target not in design.covariates:
            present += design.covariates
        terms += [(node, 0) for node in (*present, *range(design.nodes, len(scales)))]
        held = set(terms)
        products = [pair for pair in self._products.get(key.target, ()) if held.issuperset(pair)]
        blank = Equation(key, tuple(sorted(held)), shared.form == "curve", tuple(products))
        equation = regression.fitted(
            blank, scales, read, sample.weights, design.fitted_terms, shared.is_robust
        )
        if has_states := scales[key.target].has_states:
            shown = [self._shown_term(key, place, design) for place in range(len(key.parents))]
            tables = regression.tables_of(equation, shown, scales, read)
            equation = replace(regression.with_contexts(equation, scales, read), tables=tables)
        elif shared.bends:
            errors = np.subtract(*self._fitted_values(equation, sample, self._unbent))
            equation = regression.with_gain(equation, errors, sample.weights)
        now, mean = self._fitted_values(equation, sample, scores)
        roots = np.sqrt(sample.weights)
        checks = regression.checks_of(
            (now - np.average(now, weights=sample.weights)) * roots,
            (now - mean) * roots,
            sample.rows,
            not has_states,
        )
        return replace(equation, checks=checks)

    @staticmethod
    def _shown_term(key: Key, place: int, design: Design) -> Term:
        """An edge at its own lag, or at the first of its window if it was not tested."""
        parent, lag = key.parents[place], key.lags[place]
        return (parent, lag) if lag > 0 else design.edge_terms(key.target, (parent,))[0]

    def _fitted_values(
        self, equation: Equation, sample: _Sample, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A target's present and its mean. Unordered states are judged by the commonest."""
        scales, target = self.preprocessing.scales, equation.key.target
        found = equation.predict(scales, sample.reader(scores), len(sample.rows))
        scale, present = scales[target], sample.reader(scores)(target, 0)
        if not scale.has_states:
            return present, found[:, 0]
        if scale.is_ordered:
            return scale.values(present), found @ scale.states
        commonest = found.mean(axis=0).argmax()
        return 1.0 * (present == commonest), found[:, commonest]

    def _fit_spikes(self, key: Key) -> Equation:
        recording = self._recording.select(np.array(self.preprocessing.nodes))
        assert isinstance(recording, SpikeRecording)
        reach = max(self._specification.lag, 2 * max(key.lags, default=0))
        return spike_equation(recording, key, self._settings["step_seconds"], reach)

    @cached_property
    def _unbent(self) -> np.ndarray:
        """The scores as they would be if the trend were taken to be straight."""
        shared, scores = self._prepared
        bend = shared.pieces[0].bend(Timeline.of(self._recording).steps)
        unbent = scores.copy()
        unbent[:, : bend.shape[1]] += bend / [
            each.spread for each in shared.scales[: bend.shape[1]]
        ]
        return unbent

    @cached_property
    def _prepared(self) -> tuple[Preprocessing, np.ndarray]:
        """The preprocessing, and the scores of the recording."""
        self.check()
        if self._layout is None:
            return Preprocessing(self._specification.nodes, "spikes"), np.zeros((0, 0))
        # The fit has already said what there is to say of the data.
        with collected_warnings(), warnings.catch_warnings(action="ignore", category=DataWarning):
            return self._prepare(self._layout)

    def _prepare(self, layout: Design) -> tuple[Preprocessing, np.ndarray]:
        specification, estimator = self._specification, self._specification.estimator
        nuisance, nodes = specification.nuisance or Nuisance(), np.array(specification.nodes)
        # The factors' columns were kept, since they take long to find.
        quick = specification.nuisance and replace(nuisance, factors=None)
        with Runner(1) as runner:
            design = replace(specification, nuisance=quick).design(
                within_range(self._recording), runner
            )
        given = self._recording.select(nodes)
        self._layout = layout = replace(layout, recording=design.recording)
        form = "table" if estimator.takes_states else "line" if estimator.is_linear else "curve"
        scaled = within_range(self._recording).select(nodes)
        encoded, factors = (
            estimator.encoded(scaled),
            layout.nuisance_at(np.arange(len(given.values))),
        )
        scales = scales_of(given, scaled, encoded, layout, nuisance.logged, form)
        scales += tuple(Scale(each.mean(), each.std() or 1.0) for each in factors[layout.rows].T)

        terms = () if estimator.takes_states else nuisance.terms
        terms = tuple(sorted(terms, key=lambda each: not isinstance(each, Trend)))
        time, levels = Timeline.of(given, layout.weights), nuisance.measured(encoded)
        moved = np.ones(len(nodes))
        moved[[*given.categories, *nuisance.exempt]] = 0
        is_whole = not time.stretches[-1]
        ends = readings(given.clock.take(np.array([0, -1]))) if given.clock else np.zeros(0)
        shared = Preprocessing(
            specification.nodes,
            form,
            scales,
            ordinal=layout.reach + 1 if layout.reach else 0,
            held=tuple((int(node), int(period)) for node, period in nuisance.held),
            moved=moved,
            pieces=pieces_of(levels, terms, time, moved),
            trial_terms=() if is_whole else trial_terms(terms),
            bends=is_whole and any(isinstance(each, Trend) and each.degree > 1 for each in terms),
            last_step=int(time.steps[-1]),
            ends=ends if terms and len(ends) and ends[1] > ends[0] else np.zeros(0),
            marks=tuple(map(mark_of, given.values[[0, -1]])) if terms else (),
            is_robust=layout.adjusted,
        )
        scores = shared.scores(design.recording.values, given.ages())
        for place, column in enumerate(factors.T, len(nodes)):
            scores[:, place] = scales[place].scores(column)
        if nuisance.factors and factors.size:
            filters = _factor_equations(layout, scales, scores, nuisance.factors.depth + 1)
            shared = replace(shared, factors=filters)
        return shared, scores


def _factor_equations(
    design: Design, scales: Sequence[Scale], scores: np.ndarray, depth: int
) -> tuple[Equation, ...]:
    """Each factor's prediction is a linear function of the last one and of the series' past."""
    factors, ages = range(design.nodes, len(scales)), design.recording.ages()
    depth = min(depth, max(len(design.rows) // (2 * design.nodes), 1))
    terms = [(node, 1) for node in factors]
    terms += [(node, lag) for node in range(design.nodes) for lag in range(1, depth + 1)]

    def read(node: int, lag: int) -> np.ndarray:
        return np.nan_to_num(scores[design.rows - np.minimum(lag, ages[design.rows]), node])

    fit = partial(regression.fitted, scales=scales, read=read, spent=0, is_robust=False)
    weights = design.root_weights**2
    found = [fit(Equation(Key(each), tuple(terms)), weights=weights) for each in factors]
    carried = np.hstack([each.slopes[: len(factors)] for each in found])
    excess = max(np.abs(np.linalg.eigvals(carried)).max() / MAX_PERSISTENCE, 1)
    for each in found:
        each.slopes[: len(factors)] /= excess
    return tuple(
        Equation(each.key, each.terms, intercept=each.intercept, slopes=each.slopes, noise=0.0)
        for each in found
    )


def _checksum(recording: Recording) -> int:
    """The recording may be the caller's own array. This takes one pass over it, and no copy."""
    values = recording.values
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        return 0
    return int(values.view(f"u{values.itemsize}").sum(dtype=np.uint64))
