"""The spike estimator: its settings, and how it reads a recording."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError, listed, warn
from sparsedig.estimators.base import Estimator, Lags
from sparsedig.estimators.scorer import Scorer
from sparsedig.estimators.spikes.design import BASELINE_STEPS, SpikeDesign
from sparsedig.execution import Runner
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording

STEP = 0.001
# Bins that hold unequal numbers of ticks make all units seem to share a rhythm. With a clock that
# is finer than this share of a step, the effect is too small to see.
FINE_CLOCK = 0.03
MAX_INTERVAL = (
    20  # seconds between spikes. Milliseconds that are read as seconds look slower still.
)
WINDOW, HISTORY = 30, 40
MAX_WINDOW, MAX_HISTORY = 100, 500
MAX_CELLS = 500_000_000  # of the correlograms, at 4 bytes each


@dataclass(frozen=True)
class Spikes(Estimator):
    """The information in brief changes of a unit's rate that follow another unit's spikes.

    Args:
        step: The seconds in one step. By default 1 ms, or the nearest multiple of the clock tick
            that the times lie on. Couplings are sought within `lag` steps, so slower ones need a
            longer step.
    """

    step: float | None = None
    name = "spikes"
    takes_spikes = True

    def __post_init__(self) -> None:
        if self.step is not None and not (isinstance(self.step, Real) and 0 < self.step < math.inf):
            raise InputError(f"step must be a positive number of seconds, not {self.step!r}.")

    def usable_nodes(self, recording: Recording, options: Options) -> np.ndarray:
        if not isinstance(recording, SpikeRecording):
            raise InputError(
                "The spikes estimator needs event times, and this data is a table of samples. Read "
                f"(unit, time) rows with {option('spikes', True)} or use "
                "sparsedig.from_spikes, with no bin width. For counts, use the discrete estimator."
            )
        if options.device != "cpu":
            raise InputError(f"The spikes estimator does not run on device {options.device!r}.")
        return _firing_units(recording)

    def design(self, recording: Recording) -> SpikeDesign:
        assert isinstance(recording, SpikeRecording)
        step, slack = _step(recording, self.step)
        own_lags = np.full(len(recording.names), HISTORY)
        return SpikeDesign(
            recording, np.empty(0, np.int64), WINDOW, own_lags, step=step, slack=slack
        )

    def lags(self, design: Design, options: Options) -> Lags:
        assert isinstance(design, SpikeDesign)
        window = WINDOW if options.lag == "auto" else int(options.lag)
        own_is_free = options.target_lag in (None, "auto")
        history = HISTORY if own_is_free else int(options.target_lag or 0)
        if window > MAX_WINDOW or history > MAX_HISTORY:
            raise InputError(
                f"For spikes, lag goes up to {MAX_WINDOW} steps and target_lag to {MAX_HISTORY}. "
                "To reach further, lengthen the step, as in estimator=sparsedig.Spikes(step=0.01)."
            )
        longest, notes = int(design.lengths.max()), []
        if window + BASELINE_STEPS + history >= longest:
            window = min(window, max(longest // 8, 1)) if options.lag == "auto" else window
            history = min(history, longest // 8) if own_is_free else history
            notes.append(f"Short trials limit the lag to {window} steps.")
        if (far := window + BASELINE_STEPS + history) >= longest:
            raise InputError(
                f"Too short: these lags need a trial of over {far} steps of "
                f"{1000 * design.step:.6g} ms, and the longest has {longest}. Check that the times "
                "are in seconds, or use shorter lags."
            )
        if design.nodes > (most := math.isqrt(MAX_CELLS // (far + 2 * (window + BASELINE_STEPS)))):
            raise InputError(
                f"At these lags the limit is {most:,} units, and there are {design.nodes:,}. "
                f"Choose some with {option('columns')}, or use shorter lags."
            )
        return Lags(window, np.full(design.nodes, history), tuple(notes))

    def duplicates(self, design: Design) -> list[list[int]]:
        assert isinstance(design, SpikeDesign)
        return design.events.duplicates()

    def engine(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        from sparsedig.estimators.spikes.engine import SpikeScorer

        assert isinstance(design, SpikeDesign)
        runner.progress.stage("Fitting correlograms", None)
        return SpikeScorer(design, correction, runner.each)


def _firing_units(recording: SpikeRecording) -> np.ndarray:
    counts = np.bincount(recording.units, minlength=len(recording.names))
    if silent := [recording.names[unit] for unit in np.flatnonzero(counts == 0)]:
        warn(f"Silent, so left without edges: {listed(silent)}.")
    if not counts.any():
        raise InputError("None of these units has a spike.")
    if counts.max() * MAX_INTERVAL < recording.seconds:
        warn(
            f"No unit fires once in {MAX_INTERVAL} s. If the times are not in seconds, give their "
            f"{option('sample_rate')}. Slow events need a longer step: Spikes(step=...)."
        )
    return np.flatnonzero(counts)


def _step(recording: SpikeRecording, asked: float | None) -> tuple[float, float]:
    """A step of whole clock ticks, and how far before an edge a rounded time may lie."""
    step, tick = asked or STEP, recording.grid()
    if tick < FINE_CLOCK * step:
        return step, 0.0
    whole = max(round(step / tick), 1) * tick
    if abs(whole / step - 1) < 1e-6:
        return step, tick / 4
    if asked:
        warn(
            f"The times lie on a clock of {tick:.6g} s, so a step is {whole:.6g} s, not {asked:g}."
        )
    return float(f"{whole:.12g}"), tick / 4
