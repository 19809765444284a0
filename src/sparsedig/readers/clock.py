"""The one clock: what time stamps say about the order of rows, about trials and about gaps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, counted, warn
from sparsedig.keywords import option
from sparsedig.readers.names import PSEUDOTIME
from sparsedig.readers.options import ReadOptions
from sparsedig.recording import Clock, Recording
from sparsedig.recording.clock import elapsed, known, spell, typical
from sparsedig.recording.transforms import ClockedRecording

DAY = 86_400.0
UNITS = {"year": 365.25 * DAY, "month": 30.44 * DAY, "day": DAY, "hour": 3600.0, "minute": 60.0}
# Half a step of slack covers jitter, months of unequal length and daylight saving.
GAP_STEPS = 1.5001
UNEVEN_SHARE, UNEVEN_GAP_STEPS = 0.15, 10
MAX_HOLIDAY = 2
MAX_REPEATS = 0.1


def on_clock(
    series: Recording,
    stamps: pd.Index | None,
    groups: np.ndarray | None,
    label: str,
    options: ReadOptions,
    where: Callable[[int], str] = "row {}".format,
) -> Recording:
    """Put rows oldest first, start a trial where the clock restarts, and find the gaps.

    `groups` numbers the trials in order of appearance, as `series.trial_labels` has them. `label`
    names the clock, and `where` a row.
    """
    notes: list[str] = []
    gaps = skipped = np.zeros(0, np.int64)
    groups = np.zeros(len(series.values), np.int8) if groups is None else groups
    if stamps is not None and not (placed := known(stamps)).all():
        # Only pseudotime gets here with a stamp missing: that of a cell off the trajectory.
        note = f"Rows left out, as they have no time in {label}: {np.count_nonzero(~placed):,}."
        series = replace(series, values=series.values[placed]).noted(note)
        stamps, groups = stamps[placed], groups[placed]
    if stamps is None:
        options.refuse({"repeats", "ignore_gaps"}, "data with no time column")
        notes, clock = ["Time: no time column, so each row is one step."], None
        # A label that comes back after other blocks is another trial, unless the rows take turns.
        take_turns = np.count_nonzero(np.diff(groups)) >= max(groups.max() + 1, len(groups) / 2)
        rows = np.argsort(groups, kind="stable") if take_turns else slice(None)
        inside = np.diff(groups[rows]) == 0
    else:
        # Pseudotime only orders the rows. Resampling will make up for any steps and repeats.
        lenient = bool(PSEUDOTIME.search(label)) or options.resample is not None
        ticks, dated = elapsed(stamps), stamps.dtype.kind in "Mm"
        rows = _ordered(ticks, groups, label, options, notes)
        steps, inside = _steps(ticks, groups, rows)
        if restarts := int(np.count_nonzero(inside & (steps < 0))):
            notes.append(f"The clock restarts {_times(restarts)}, and each restart begins a trial.")
        repeated = np.flatnonzero(inside & (steps == 0))
        if len(repeated) and (options.repeats or not lenient):
            rows = np.arange(len(ticks))[rows]
            first = f"{spell(stamps[rows[repeated[0]]])} in {where(rows[repeated[0] + 1])}"
            notes.append(report_repeats(len(repeated), len(rows), label, first, options))
            if options.repeats != "keep":
                rows = np.delete(rows, repeated + (options.repeats == "first"))
                steps, inside = _steps(ticks, groups, rows)
        inside &= steps >= 0
        steps[~inside] = 0
        step = typical(steps[steps > 0])
        lengths, name, is_uneven = _in_steps(ticks[rows], steps, step, dated)
        usual = _timedelta(step) if dated and step else step or None
        clock = Clock(stamps[rows], usual, name, is_uneven and not lenient)
        if options.resample is None:
            kind = "uneven steps of" if is_uneven else "step"
            notes.insert(0, f"Time: {label}{f', {kind} {name}' * bool(step)}.")
        if not lenient and len(found := np.flatnonzero(lengths > GAP_STEPS)):
            outcome = "ignored as asked" if options.ignore_gaps else "no history spans a gap"
            after = spell(clock.stamps[found[0]])
            notes.append(f"Gaps in the clock: {len(found):,}, the first after {after}; {outcome}.")
            if not options.ignore_gaps:
                gaps, skipped = (
                    found + 1,
                    np.rint(lengths[found].clip(0, 1e15)).astype(np.int64) - 1,
                )
    starts, notes = np.flatnonzero(np.append(True, ~inside)), [*notes, *series.notes]
    values, names, states = series.values[rows], series.names, series.categories
    labels = series.trial_labels and tuple(series.trial_labels[at] for at in groups[rows][starts])
    return ClockedRecording(
        values, names, starts, gaps, states, tuple(notes), skipped, clock=clock, trial_labels=labels
    )


def report_repeats(count: int, rows: int, label: str, first: str, options: ReadOptions) -> str:
    """Describe repeated stamps. Many of them mean a misread layout, and are refused."""
    found = f"The time stamp in {label} is repeated {_times(count)}, first at {first}"
    if options.repeats is None and count > max(1, MAX_REPEATS * rows):
        raise InputError(
            f"{found}. If a column tells these rows apart, name it with {option('trial')}, or "
            f"with {option('long_names')} if it names the series. Otherwise choose which rows to "
            f"use with {option('repeats')}."
        )
    kept = "every row" if options.repeats == "keep" else f"the {options.repeats or 'last'} row"
    note = f"{found}; {kept} of each stamp is kept."
    if options.repeats is None:
        warn(f"{note} Choose otherwise with {option('repeats')}.")
    return note


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _timedelta(seconds: float) -> pd.Timedelta:
    """Nanoseconds cannot count a step of centuries."""
    is_short = seconds < 1e9
    return pd.Timedelta(round(seconds * 1e9) if is_short else np.timedelta64(round(seconds), "s"))


def _steps(
    ticks: np.ndarray, groups: np.ndarray, rows: np.ndarray | slice
) -> tuple[np.ndarray, np.ndarray]:
    """The moves from each of some rows to the next, and whether they stay in one trial."""
    return np.diff(ticks[rows]), np.diff(groups[rows]) == 0


def _ordered(
    ticks: np.ndarray, groups: np.ndarray, label: str, options: ReadOptions, notes: list[str]
) -> np.ndarray | slice:
    """Order the rows by trial and time, leaving a clock that restarts as it is."""
    rows = np.argsort(groups, kind="stable") if (np.diff(groups) < 0).any() else slice(None)
    steps, inside = _steps(ticks, groups, rows)
    forward, backward = (np.count_nonzero(inside & moves) for moves in (steps > 0, steps < 0))
    if not backward:
        return rows
    rows, newest_first = np.arange(len(ticks))[rows], backward > forward
    if newest_first:
        rows = rows[::-1][np.argsort(groups[rows[::-1]], kind="stable")]
        steps, inside = _steps(ticks, groups, rows)
        forward, backward = backward, forward
    if backward:
        by_time = np.lexsort((ticks, groups))
        sorted_steps, sorted_inside = _steps(ticks, groups, by_time)
        sorted_steps = sorted_steps[sorted_inside]
        restarts = ticks[rows[1:][inside & (steps < 0)]]
        erratic = backward > forward / 2 and np.ptp(restarts) > 0
        # Trials that overlap in time interleave when sorted, which shortens the steps.
        usual = typical(sorted_steps if erratic else steps[inside & (steps > 0)])
        # A clock that the caller has named is no series, however uneven its steps are.
        crowded = np.count_nonzero(sorted_steps <= (0 if erratic and options.time else usual / 2))
        asked = PSEUDOTIME.search(label) or (erratic and (options.repeats or options.resample))
        if asked or crowded <= erratic * MAX_REPEATS * len(ticks):
            notes.append("The rows were out of order, and are sorted by time.")
            return by_time
        if erratic:
            has_ties = np.count_nonzero(sorted_steps == 0) > MAX_REPEATS * len(ticks)
            raise InputError(
                f"The time in {label} goes back and forth. Name the column of trials with "
                f"{option('trial')}, or sort by it with {option('repeats' if has_ties else 'time')}"
                f", or read the rows in their order with {option('time', False)}."
            )
    if newest_first:
        notes.append("The rows were newest first, and are reversed.")
    return rows


def _in_steps(
    ticks: np.ndarray, steps: np.ndarray, step: float, dated: bool
) -> tuple[np.ndarray, str, bool]:
    """Each move from row to row in steps of the clock, that step's name, and if they are uneven."""
    if dated and abs(step / DAY - 1) < 0.05:
        days = np.rint(ticks / DAY).astype(np.int64)
        counts = np.bincount(days % 7, minlength=7)
        is_open = counts > 0.05 * counts.max()
        # A weekend shows only in a record that runs across more than one.
        if is_open.sum() in (5, 6) and days.max() >= 14:
            open_days = days // 7 * is_open.sum() + np.cumsum(is_open)[days % 7]
            lengths = np.where(steps > 0, np.diff(open_days), 0)
            return np.where(lengths > 1 + MAX_HOLIDAY, lengths, 1), "1 trading day", False
    lengths, name = steps / (step or 1), _duration(step) if dated else f"{step:.6g}"
    odd = lengths[(lengths > 1.34) | ((lengths < 0.66) & (lengths > 0))]
    uneven = np.count_nonzero(np.abs(odd - np.maximum(np.rint(odd), 1)) > 0.34)
    least = UNEVEN_SHARE * np.count_nonzero(steps)
    if uneven <= least and not (len(odd) > least and _is_schedule(ticks, steps, step)):
        return lengths, name, False
    return np.where(lengths > UNEVEN_GAP_STEPS, lengths, 1), f"about {name}", True


def _is_schedule(ticks: np.ndarray, steps: np.ndarray, step: float) -> bool:
    """Whether the long steps were planned, as in 0, 1, 2, 4, 8, and are no lost rows.

    Then the steps only ever grow, or the trials all take them, and often.
    """
    starts = np.flatnonzero(np.r_[True, steps == 0])
    since = ticks - np.repeat(ticks[starts], np.diff(starts, append=len(ticks)))
    moves = np.diff(np.unique((since / step).round(2)))
    odd = int(np.count_nonzero(np.abs(moves - 1) > 0.34))
    grows = odd > 1 and bool((moves[1:] > 0.9 * moves[:-1]).all())
    return grows or (odd > len(moves) / 3 and len(ticks) > 1.5 * (len(moves) + 1))


def _duration(seconds: float) -> str:
    for unit, length in UNITS.items():
        count = round(seconds / length)
        if count and abs(seconds / length - count) < (0.05 if length > DAY else 1e-6):
            return counted(count, unit)
    return f"{seconds:.6g} s"
