"""Spike trains as a design: events on one line of whole steps."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sparsedig.design.delays import Delays
from sparsedig.design.design import Design
from sparsedig.estimators.spikes.events import Events, starts
from sparsedig.recording.spikes import SpikeRecording

BASELINE_STEPS = 25


@dataclass(frozen=True, eq=False, kw_only=True)
class SpikeDesign(Design):
    """`lag` is the longest coupling, and every unit has the same own lag. There are no `rows`.

    If `adjusted`, a correlogram's baseline may follow shared changes of rate.

    Attributes:
        step: In seconds.
        slack: How far before a step's edge a rounded time may lie, in seconds.
        drawn: The events of a resample.
    """

    recording: SpikeRecording = field(kw_only=False)
    step: float
    slack: float
    drawn: Events | None = None

    @property
    def own_lag(self) -> int:
        return self.own_lags.item(0)

    @property
    def span(self) -> int:
        """How far from zero a correlogram goes, so that its baseline shows."""
        return self.lag + BASELINE_STEPS

    @property
    def lengths(self) -> np.ndarray:
        """The steps in each trial."""
        return self.recording.bin_counts(self.step, self.slack)

    @cached_property
    def events(self) -> Events:
        if self.drawn is not None:
            return self.drawn
        recording, gap = self.recording, self.span + self.own_lag + 1
        bins = recording.bins(self.step, self.slack)
        steps = (bins + starts(self.lengths, gap)[recording.trials])[bins >= 0]
        return Events(steps, recording.units[bins >= 0], self.lengths, gap, self.nodes)

    def with_lags(self, lag: int, own_lags: np.ndarray, delays: Delays | None = None) -> Self:
        return replace(self, lag=lag, own_lags=own_lags)

    def settings(self) -> dict[str, object]:
        return {"step_seconds": self.step, "rows": self.events.rows}

    def summary(self) -> str:
        return f"{len(self.recording.times):,} spikes. A step is {1000 * self.step:.6g} ms"

    def resampled(self, random: np.random.Generator) -> Self:
        return replace(self, drawn=self.events.resampled(random))
