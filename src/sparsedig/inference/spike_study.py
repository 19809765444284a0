"""Make the automatic choices for spike trains."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sparsedig.errors import InputError, listed, warn
from sparsedig.estimators.scorer import Scorer
from sparsedig.estimators.spikes import Spikes
from sparsedig.estimators.spikes.events import Events, starts
from sparsedig.execution import Runner
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.structures.knowledge import apply_knowledge

if TYPE_CHECKING:
    from sparsedig.estimators.spikes.engine import Design, SpikeScorer

STEP = 0.001
# Bins that hold unequal numbers of ticks make all units seem to share a rhythm. With a clock that
# is finer than this share of a step, the effect is too small to see.
FINE_CLOCK = 0.03
SLOWEST = 20  # seconds between spikes. Milliseconds that are read as seconds look slower still.
WINDOW, HISTORY = 30, 40
MAX_WINDOW, MAX_HISTORY = 100, 500
MAX_CELLS = 500_000_000  # of the correlograms, at 4 bytes each


def wants_spikes(recording: Recording, options: Options) -> bool:
    """Whether the data or the options call for the spike estimator."""
    named = isinstance(options.estimator, Spikes) or options.estimator == Spikes.name
    return named or isinstance(recording, SpikeRecording)


def prepare_spikes(recording: Recording, options: Options, runner: Runner) -> Study:
    from sparsedig.estimators.spikes.engine import SpikeScorer

    recording, estimator = _checked(recording, options)
    usable = _firing_units(recording)
    knowledge = apply_knowledge(recording, usable, options)
    step, slack = _step(recording, estimator.step)
    live = recording.select(usable)
    lengths = live.bin_counts(step, slack)
    design, notes = _design(step, int(lengths.max()), len(usable), options)
    design = replace(design, covariates=knowledge.covariates)
    events = _events(live, live.bins(step, slack), lengths, design.reach + design.history + 1)
    runner.progress.stage("Fitting correlograms", None)
    scorer = SpikeScorer(events, design, runner.each)
    if scorer.copies:
        twins = sorted({*scorer.copies, *scorer.copies.values()})
        warn(
            "These units have the same spikes as each other, so only the first of each kind can "
            f"be a source: {listed(live.names[unit] for unit in twins)}."
        )
    settings: dict[str, object] = {
        "estimator": estimator.name,
        "step_seconds": step,
        "lag": design.window,
        "target_lag": design.history,
        "correction": design.correction,
        "adjust": design.slow,
        "rows": events.rows,
    }
    notes = (*recording.notes, *notes, *_window_note(scorer))
    resample = partial(_resampled, events, design)
    return Study(usable, scorer, knowledge.choices, resample, settings | knowledge.settings, notes)


def _checked(recording: Recording, options: Options) -> tuple[SpikeRecording, Spikes]:
    if not isinstance(recording, SpikeRecording):
        raise InputError(
            "The spikes estimator needs event times, and this data is a table of samples. Read "
            "(unit, time) rows with --spikes (spikes=True) or use sparsedig.from_spikes, with no "
            "bin width. For counts, use the discrete estimator."
        )
    estimator = Spikes() if options.estimator in ("auto", Spikes.name) else options.estimator
    if not isinstance(estimator, Spikes):
        raise InputError(
            f"The data is spike times, which estimator {getattr(estimator, 'name', estimator)!r} "
            "cannot take. Leave the estimator out, or count the spikes in bins of some seconds "
            "with --bin-width (bin_width= of read or from_spikes)."
        )
    if options.device != "cpu":
        raise InputError(f"The spikes estimator does not run on device {options.device!r}.")
    return recording, estimator


def _firing_units(recording: SpikeRecording) -> np.ndarray:
    counts = np.bincount(recording.units, minlength=len(recording.names))
    if silent := [recording.names[unit] for unit in np.flatnonzero(counts == 0)]:
        warn(f"Silent, so left without edges: {listed(silent)}.")
    if not counts.any():
        raise InputError("None of these units has a spike.")
    if counts.max() * SLOWEST < recording.seconds:
        warn(
            f"No unit fires once in {SLOWEST} s. If the times are not in seconds, give their "
            "--sample-rate (sample_rate=). Slow events need a longer step: Spikes(step=...)."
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


def _design(
    step: float, longest: int, nodes: int, options: Options
) -> tuple["Design", tuple[str, ...]]:
    from sparsedig.estimators.spikes.engine import Design

    window = WINDOW if options.lag == "auto" else int(options.lag)
    own_is_free = options.target_lag in (None, "auto")
    history = HISTORY if own_is_free else int(options.target_lag or 0)
    if window > MAX_WINDOW or history > MAX_HISTORY:
        raise InputError(
            f"For spikes, lag goes up to {MAX_WINDOW} steps and target_lag to {MAX_HISTORY}. To "
            "reach further, lengthen the step, as in estimator=sparsedig.Spikes(step=0.01)."
        )
    slow = options.correction if options.adjust is None else options.adjust
    design = Design(step, window, history, slow, options.correction)
    notes = [f"A step is {1000 * step:.6g} ms."]
    if design.reach + design.history >= longest:
        design = replace(
            design,
            window=min(window, max(longest // 8, 1)) if options.lag == "auto" else window,
            history=min(history, longest // 8) if own_is_free else history,
        )
        notes.append(f"Short trials limit the lag to {design.window} steps.")
    if (far := design.reach + design.history) >= longest:
        raise InputError(
            f"Too short: these lags need a trial of over {far} steps of {1000 * step:.6g} ms, and "
            f"the longest has {longest}. Check that the times are in seconds, or use shorter lags."
        )
    if nodes**2 * (far + 2 * design.reach) > MAX_CELLS:
        most = int((MAX_CELLS / (far + 2 * design.reach)) ** 0.5)
        raise InputError(
            f"At these lags the limit is {most:,} units, and there are {nodes:,}. Choose some "
            "with --columns (columns=), or use shorter lags."
        )
    return design, tuple(notes)


def _events(recording: SpikeRecording, bins: np.ndarray, lengths: np.ndarray, gap: int) -> Events:
    kept = bins >= 0
    steps = (bins + starts(lengths, gap)[recording.trials])[kept]
    return Events(steps, recording.units[kept], lengths, gap, len(recording.names))


def _window_note(scorer: "SpikeScorer") -> tuple[str, ...]:
    design, delays = scorer.design, scorer.delays[scorer.clear]
    note = f"Couplings were sought within {1000 * design.step * design.window:.6g} ms."
    if len(delays):
        early, late = 1000 * design.step * np.quantile(delays, [0.1, 0.9])
        note += f" Most clear ones have a delay of {early:.3g} to {late:.3g} ms."
    return (note,)


def _resampled(
    events: Events, design: "Design", random: np.random.Generator, runner: Runner
) -> Scorer:
    from sparsedig.estimators.spikes.engine import SpikeScorer

    return SpikeScorer(events.resampled(random), design, runner.each)
