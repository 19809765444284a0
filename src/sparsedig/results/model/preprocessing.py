"""What all of a model's equations share: how a recording becomes the scores that they read."""

import re
import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sparsedig.design.deterministic import DeterministicTerm, Response, Timeline, Trend, backfit
from sparsedig.design.rows import has_missing
from sparsedig.errors import InputError, warn
from sparsedig.recording import Recording
from sparsedig.recording.clock import Clock
from sparsedig.recording.transforms import clock_positions
from sparsedig.results.model.course import Piece, course_at, pieces_of
from sparsedig.results.model.equation import Equation, Reader
from sparsedig.results.model.scales import Scale, no_numbers

RECENT_STAMPS = 10


class Origin(NamedTuple):
    """Where a forecast starts: the latest scores, and the course from their `step` and `place`."""

    scores: np.ndarray
    pieces: tuple[Piece, ...]
    step: int
    place: int
    clock: Clock | None
    has_outliers: bool = False  # values that the fit set aside


class Prepared(NamedTuple):
    """New data as `(rows, nodes and factors)` scores, in which gaps are filled."""

    recording: Recording
    scores: np.ndarray
    missing: np.ndarray
    course: np.ndarray
    steps: np.ndarray
    levels: np.ndarray

    def reader(self) -> Reader:
        """A lag that reaches past the start of a trial, or a gap, reads NaN."""
        ages = self.recording.ages()
        return lambda node, lag: np.where(ages >= lag, np.roll(self.scores[:, node], lag), np.nan)


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Nodes are numbered as in the specification.

    Attributes:
        nodes: Each one's position in the network.
        form: `"line"`, `"curve"`, `"table"` or `"spikes"`.
        scales: For the nodes, and then for the hidden factors.
        ordinal: The length of the ordinal patterns that stand for values, or 0.
        held: The nodes whose values are measured only every so many steps, with that number.
        moved: 1 for the nodes that have a course, which is `pieces` and any `trial_terms`.
        bends: Whether the first piece is a trend that cannot be continued.
        last_step: Of the recording's clock, counted from 0.
        ends: The clock's first and last reading, and `marks` a checksum of those two rows.
        factors: An equation for each, which stands for the Kalman filter in its steady state.
        is_robust: Whether standard errors allow for a changing variance.
    """

    nodes: tuple[int, ...]
    form: str
    scales: tuple[Scale, ...] = ()
    ordinal: int = 0
    held: tuple[tuple[int, int], ...] = ()
    moved: np.ndarray = field(default_factory=no_numbers)
    pieces: tuple[Piece, ...] = ()
    trial_terms: tuple[DeterministicTerm, ...] = ()
    bends: bool = False
    last_step: int = 0
    ends: np.ndarray = field(default_factory=no_numbers)
    marks: tuple[int, ...] = ()
    factors: tuple[Equation, ...] = ()
    is_robust: bool = False

    def scores(self, values: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """From values without their course. Any factors are left at 0."""
        scores = np.zeros((len(values), len(self.scales)), order="F")
        for node, scale in enumerate(self.scales[: values.shape[1]]):
            column = values[:, node].astype(float)
            if not scale.labels:
                column = patterns(column, self.ordinal, ages)
            scores[:, node] = scale.scores(column)
        return scores

    def prepare(self, recording: Recording) -> Prepared:
        """`recording` has the model's nodes, with categories numbered as in the fit."""
        from sparsedig.design.nuisance import Sampling

        scales, ages = self.scales[: len(self.nodes)], recording.ages()
        levels = np.column_stack(
            [
                scale.from_data(column.astype(float), name)
                for scale, column, name in zip(
                    scales, recording.values.T, recording.names, strict=True
                )
            ]
        )
        for node, period in self.held:
            levels[~Sampling(node, period).fresh(recording), node] = np.nan
        time = Timeline.of(recording)
        steps = self._steps(recording)
        course = np.zeros_like(levels) + course_at(self.pieces, steps, Response.places(time))
        if self.trial_terms:
            own = _filled_with_centres(levels - course, scales)
            course += (backfit(own, self.trial_terms, time) + self._offset(own)) * self.moved
        values, missing = levels - course, np.isnan(levels)
        if has_missing(values):
            from sparsedig.design.imputation import filled

            states = {node for node, scale in enumerate(scales) if scale.has_states}
            cells = missing & ~missing.all(axis=1, keepdims=True)
            values = _filled_with_centres(values, scales)
            values = filled(
                replace(recording, values=values), cells, set() if self.ordinal else states
            )
        scores = self.scores(values, ages)
        if self.factors:
            self._filter(scores, ages)
        return Prepared(recording, scores, missing, course, steps, levels)

    def origin(self, data: Prepared, depth: int) -> Origin:
        """The end of some data, for equations that read `depth` rows."""
        recording, scores, levels, step = data.recording, data.scores, data.levels, data.steps[-1]
        depth = max(depth, 1, *(each.depth for each in self.factors))
        rows = np.arange(len(scores) - 1 - recording.ages()[-1], len(scores))
        place, pieces = len(scores) - 1 - int(recording.trial_starts[-1]), self.pieces
        if self.trial_terms:
            steps = np.arange(len(rows))
            own = levels[rows] - course_at(pieces, steps, place - steps[::-1])
            own = _filled_with_centres(own, self.scales)
            time = Timeline(0 * steps, 0 * steps, steps, np.ones(len(rows)))
            level = Piece(np.zeros(1), (self._offset(own) * self.moved)[None], 0 * self.moved)
            pieces += (level, *pieces_of(own, self.trial_terms, time, self.moved))
            step = len(rows) - 1
        clock = recording.clock and recording.clock.take(rows[-RECENT_STAMPS:])
        latest = pd.DataFrame(scores[rows]).ffill().fillna(0).to_numpy()[-depth:].copy()
        return Origin(latest, pieces, int(step), place, clock)

    def _offset(self, values: np.ndarray) -> np.ndarray | float:
        """How far new trials lie from the fitted ones, where each has its own level."""
        if not any(isinstance(each, Trend) for each in self.trial_terms):
            return 0.0
        return np.nanmean(values, axis=0) - [each.centre for each in self.scales[: len(self.nodes)]]

    def _steps(self, recording: Recording) -> np.ndarray:
        """Place new rows on the clock of the fit: by their stamps, or by a row that both have."""
        stretches, steps = clock_positions(recording)
        if all(each.follows_trials for each in self.pieces):
            return steps
        if len(self.ends) and recording.clock:
            starts = readings(recording.clock.take(np.flatnonzero(steps == 0)))
            starts = (starts - self.ends[0]) * self.last_step / np.ptp(self.ends)
            return steps + np.round(starts).astype(np.int64)[stretches]
        marks = list(map(mark_of, recording.values))
        if marks[0] == self.marks[0]:
            return steps
        if self.marks[1] in marks:
            return steps + self.last_step - steps[marks.index(self.marks[1])]
        warn(
            "The model has a trend or a season, and no clock says where these rows belong. They "
            "are taken to follow the fitted ones directly."
        )
        return steps + self.last_step + 1

    def _filter(self, scores: np.ndarray, ages: np.ndarray) -> None:
        """Predict the factors from earlier rows, in place. They start each trial at their mean."""
        rows, count = np.arange(len(scores)), len(self.factors)

        def read(node: int, lag: int) -> np.ndarray:
            return np.nan_to_num(scores[rows - np.minimum(lag, ages), node])

        pushes = np.hstack([each.predict(self.scales, read, len(rows)) for each in self.factors])
        carried = np.hstack([each.slopes[:count] for each in self.factors])
        pushes[ages == 0] = 0.0
        for row in np.flatnonzero(ages).tolist():
            pushes[row] += pushes[row - 1] @ carried
        scores[:, -count:] = pushes


def _filled_with_centres(values: np.ndarray, scales: Sequence[Scale]) -> np.ndarray:
    """A node with no value at all is taken to be typical."""
    empty = np.isnan(values).all(axis=0)
    return np.where(empty, [each.centre for each in scales[: len(empty)]], values)


def patterns(values: np.ndarray, length: int, ages: np.ndarray) -> np.ndarray:
    if not length:
        return values
    from sparsedig.estimators.discrete import ordinal_patterns

    return ordinal_patterns(values, length, ages)


def mark_of(row: np.ndarray) -> int:
    return zlib.crc32(np.nan_to_num(row.astype("<f8")).tobytes())


def readings(clock: Clock) -> np.ndarray:
    """Stamps as numbers that rise evenly with the steps."""
    stamps = clock.stamps
    if stamps.dtype.kind not in "Mm":
        return stamps.to_numpy(float)
    if "trading" in clock.step_name:
        return np.busday_count("1970-01-01", stamps.tz_localize(None).to_numpy("M8[D]")) * 1.0
    return stamps.asi8 / (np.timedelta64(1, "s") / np.timedelta64(1, stamps.unit))


def later_stamps(clock: Clock, steps: int) -> pd.Index:
    """The next stamps. Trading days skip weekends, and months and days keep to the calendar."""
    last, day = clock.stamps[-1], pd.Timedelta(days=1)
    if clock.stamps.dtype.kind != "M" or clock.step % day > day / 24 or clock.step < day:
        return last + pd.Index(np.arange(1, steps + 1)) * clock.step
    rule = pd.DateOffset(days=clock.step.days)
    if "trading" in clock.step_name:
        rule = pd.offsets.BusinessDay()
    elif re.search("month|quarter|year", clock.step_name):
        months = round(clock.step.days / 30.4)
        is_end = clock.stamps.is_month_end.all()
        rule = pd.offsets.MonthEnd(months) if is_end else pd.DateOffset(months=months)
    return pd.date_range(last, periods=steps + 1, freq=rule)[1:]


def aligned(recording: Recording, names: Sequence[Hashable], scales: Sequence[Scale]) -> Recording:
    """The named nodes of new data, with their categories numbered as in the fit."""
    recording = recording.select(np.array([recording.position(name) for name in names]))
    values = recording.values.astype(float)
    for node, (name, scale) in enumerate(zip(names, scales, strict=False)):
        if bool(scale.labels) != (node in recording.categories):
            held = "categories" if scale.labels else "numbers"
            raise InputError(f"{name!r} held {held} in the fit, and does not in this data.")
        if scale.labels:
            codes = {str(label): code for code, label in enumerate(scale.labels)}
            new = [codes.get(str(label), -1) for label in recording.categories[node]]
            values[:, node] = np.r_[new, np.nan][np.nan_to_num(values[:, node], nan=-1).astype(int)]
    return replace(recording, values=values)
