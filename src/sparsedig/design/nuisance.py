"""Everything in a recording that costs no edge, and how it enters a design."""

import math
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from sparsedig.design.design import Design
from sparsedig.design.deterministic import DeterministicTerm, Timeline, Trend, backfit
from sparsedig.design.factors import Factors, Prediction, predict_factors
from sparsedig.design.interventions import Intervention, with_interventions
from sparsedig.design.local_variance import LocalVariance
from sparsedig.design.rows import has_missing
from sparsedig.design.spacing import gains_and_weights, step_lengths
from sparsedig.execution import Runner
from sparsedig.recording import Recording

MAX_STRATA = 24


class Span(NamedTuple):
    """Rows from `start` up to `stop`, of one node or, with `None`, of all."""

    start: int
    stop: int
    node: int | None = None


class Sampling(NamedTuple):
    """A node that is measured every so many steps, and held in between."""

    node: int
    period: int

    def fresh(self, recording: Recording) -> np.ndarray:
        """The rows of its measurements. Each change is one, and so is every `period` rows on."""
        rows, series = np.arange(len(recording.values)), recording.values[:, self.node]
        known = np.r_[True, series[1:] != series[:-1]] | (recording.ages() == 0)
        return (rows - np.maximum.accumulate(rows * known)) % self.period == 0


@dataclass(frozen=True)
class Nuisance:
    """What is allowed for in one recording. Coefficients are fitted when it is applied.

    Attributes:
        logged: The nodes that are taken on a log scale.
        held: The nodes whose repeats of a value are no measurements.
        masked: Values that are taken to be missing: outages, glitches and shared events.
        weights: From which row on each weight holds.
        terms: Trends, breaks, seasons and trial effects,
        exempt: and the nodes whose own dynamics explain them better than those terms do.
        constant: The trials throughout which a node stands still.
        memories: On an uneven clock, the share of each node's deviation that outlasts a usual step.
        variance: How nodes are weighted by their own variance, in place of `weights`.
        inputs: Where a node was driven from outside, which says nothing of its causes.
    """

    logged: tuple[int, ...] = ()
    held: tuple[Sampling, ...] = ()
    masked: tuple[Span, ...] = ()
    weights: tuple[tuple[int, float], ...] = ()
    terms: tuple[DeterministicTerm, ...] = ()
    exempt: tuple[int, ...] = ()
    factors: Factors | None = None
    constant: tuple[Intervention, ...] = ()
    memories: tuple[float, ...] = ()
    variance: LocalVariance | None = None
    inputs: tuple[Span, ...] = ()

    def as_json(self) -> dict[str, object]:
        terms = [{"term": type(each).__name__.lower()} | vars(each) for each in self.terms]
        return asdict(self) | {"terms": terms}

    def measured(self, recording: Recording) -> np.ndarray:
        """The values on their scale, with NaN for what is no measurement."""
        if not (self.logged or self.held or self.masked):
            return recording.values
        values = recording.values.astype(float)
        for each in self.held:
            values[~each.fresh(recording), each.node] = np.nan
        for start, stop, which in self.masked:
            values[start:stop, slice(None) if which is None else which] = np.nan
        values[:, list(self.logged)] = np.log(values[:, list(self.logged)])
        return values

    def row_weights(self, rows: int) -> np.ndarray | None:
        if not self.weights:
            return None
        starts, weights = zip(*self.weights, strict=True)
        return np.repeat(weights, np.diff(starts, append=rows))

    def apply(self, design: Design, takes_states: bool, runner: Runner) -> Design:
        """The design with these terms. It has no lags yet."""
        design = self.without_factors(design, takes_states)
        found = self.factors and factor_prediction(design, self.factors, runner)
        return with_factors(design, found, takes_states) if found else design

    def without_factors(self, design: Design, takes_states: bool) -> Design:
        recording = design.recording
        values, weights = self.measured(recording), self.row_weights(len(recording.values))
        design = with_interventions(replace(design, adjusted=True, weights=weights), self.constant)
        for start, stop, node in self.inputs:
            rows = np.arange(len(values))
            design = design.weighted({cast(int, node): (rows < start) | (rows >= stop)})
        if self.memories and (lengths := step_lengths(recording)) is not None:
            found = {each: gains_and_weights(lengths, each) for each in set(self.memories)}
            gains, own = zip(*map(found.__getitem__, self.memories), strict=True)
            design = replace(design, gains=np.column_stack(gains)).weighted(dict(enumerate(own)))
        if self.terms:
            time = Timeline.of(recording, weights)
            fitted = backfit(values, self.terms, time)
            size = sum(term.size(time) for term in self.terms)
            if takes_states:
                design = replace(design, strata=_strata(values, fitted, size))
            else:
                fitted[:, [*recording.categories, *self.exempt]] = 0
                before, values = _spread(values), values - fitted
                # What only rounding is left of would otherwise pass for a signal.
                values[:, _spread(values) < 1e-9 * before] *= 0
                slow = sum(term.size(time) for term in self.terms if isinstance(term, Trend))
                design = replace(design, fitted_terms=size, slow_terms=slow)
        if local := self.variance:
            ages, shared = recording.ages(), 1.0 if weights is None else weights
            design = design.weighted(
                {node: local.weights(values[:, node], ages) / shared for node in local.nodes}
            )
        recording = replace(recording, values=values)
        if has_missing(values):
            from sparsedig.design.imputation import cells_to_fill, filled

            if (cells := cells_to_fill(recording)) is not None:
                states = set(range(design.nodes) if takes_states else recording.categories)
                recording = replace(recording, values=filled(recording, cells, states))
                design = replace(design, missing=cells)
        return replace(design, recording=recording)


def factor_prediction(design: Design, factors: Factors, runner: Runner) -> Prediction | None:
    values = design.recording.values
    if design.weights is not None:
        values = (values - np.nanmean(values, axis=0)) * np.sqrt(design.weights)[:, None]
    return predict_factors(values, design.history + design.reach, factors, runner)


def with_factors(design: Design, found: Prediction, takes_states: bool) -> Design:
    """Condition a design on predicted factors."""
    columns = found.columns
    if design.weights is not None:
        columns = columns / np.sqrt(design.weights)[:, None]
    if not takes_states:
        return replace(design, nuisance=columns)
    strata = _strata(design.recording.values, columns @ found.slopes, columns.shape[1], False)
    for node in strata.keys() & design.strata.keys():
        strata[node] = strata[node] + (strata[node].max() + 1) * design.strata[node]
    return replace(design, strata=design.strata | strata)


def _spread(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values).astype(float) - np.fmin.reduce(values)


def _strata(
    values: np.ndarray, fitted: np.ndarray, terms: int, with_slopes: bool = True
) -> dict[int, np.ndarray]:
    """For each series whose course matters: the course in a few levels, and its slope."""
    rows, strata = len(values), {}
    # The score that a source with the same course would reach by it alone.
    shares = fitted.var(axis=0) / np.maximum(np.nanvar(values, axis=0), 1e-300)
    scores = (shares - terms / rows) * math.sqrt(rows)
    for node in np.flatnonzero(scores > 0.5):
        course = fitted[:, node]
        labels = _levels(course, min(math.ceil(2 * math.sqrt(scores[node])), MAX_STRATA))
        slope = np.diff(course, prepend=course[0])
        if with_slopes and scores[node] * slope.var() > 2 * course.var():
            labels = 3 * labels + _levels(slope, 3)
        strata[int(node)] = labels
    return strata


def _levels(series: np.ndarray, count: int) -> np.ndarray:
    """Equal steps in value. Quantiles would put all of a brief rise in one level."""
    low, high = np.quantile(series, [0.01, 0.99])
    edges = np.linspace(low, high, count + 1)[1:-1]
    return np.searchsorted(edges + 1e-9 * np.ptp(series), series)
