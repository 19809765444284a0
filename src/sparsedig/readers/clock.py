"""What time stamps say about the order of rows, about trials and about gaps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, counted, warn
from sparsedig.readers.options import ReadOptions, option
from sparsedig.recording import Clock

DAY = 86_400.0
UNITS = {"year": 365.25 * DAY, "month": 30.44 * DAY, "day": DAY, "hour": 3600.0, "minute": 60.0}
# Half a step of slack covers jitter, months of unequal length and daylight saving.
GAP_STEPS = 1.5001
UNEVEN_GAP_STEPS = 10
LONGEST_HOLIDAY = 2
MOST_REPEATS = 0.1


@dataclass(frozen=True)
class Timeline:
    """The rows to take (None for all, as they are), and where their trials and gaps begin."""

    rows: np.ndarray | None
    trial_starts: np.ndarray
    gaps: np.ndarray
    skipped: np.ndarray
    notes: list[str]
    clock: Clock | None = None


def by_trial(groups: np.ndarray | None) -> Timeline:
    """Arrange rows that have no clock. `groups` numbers the trials in order of appearance."""
    none = np.zeros(0, np.int64)
    if groups is None:
        return Timeline(None, np.zeros(1, np.int64), none, none, [])
    runs = np.flatnonzero(np.diff(groups, prepend=-1))
    # A label that comes back after other blocks is another trial, unless the rows take turns.
    if len(runs) <= max(groups.max() + 1, len(groups) / 2):
        return Timeline(None, runs, none, none, [])
    lengths = np.bincount(groups)
    return Timeline(np.argsort(groups, kind="stable"), np.cumsum(lengths) - lengths, none, none, [])


def by_clock(
    stamps: np.ndarray,
    groups: np.ndarray | None,
    label: str,
    options: ReadOptions,
    where: Callable[[int], str],
) -> Timeline:
    """Put rows oldest first, start a trial where the clock restarts, and find the gaps."""
    dated = stamps.dtype.kind in "Mm"
    # Subtracting first keeps nanosecond stamps exact as floats.
    elapsed = stamps - stamps.min()
    ticks = elapsed / np.timedelta64(1, "s") if dated else elapsed.astype(float)
    groups = np.zeros(len(ticks), np.int64) if groups is None else groups
    notes: list[str] = []
    rows = _ordered(ticks, groups, label, notes)
    steps, inside = _steps(ticks[rows], groups[rows])
    if restarts := int(np.count_nonzero(inside & (steps < 0))):
        notes.append(f"The clock restarts {_times(restarts)}, and each restart begins a trial.")
    repeated = np.flatnonzero(inside & (steps == 0))
    if len(repeated):
        row = int(rows[repeated[0] + 1])
        first = f"{spell(stamps[row])} in {where(row)}"
        notes.append(report_repeats(len(repeated), len(rows), label, first, options))
        if options.repeats != "keep":
            rows = np.delete(rows, repeated + (options.repeats == "first"))
            steps, inside = _steps(ticks[rows], groups[rows])
    inside &= steps >= 0
    lengths, step = _in_steps(ticks[rows], inside & (steps > 0), dated, label)
    notes.insert(0, f"Time: {label}{step}.")
    gaps = np.flatnonzero(lengths > GAP_STEPS)
    skipped = np.rint(lengths[gaps]).astype(np.int64) - 1
    if len(gaps):
        outcome = "ignored as asked" if options.ignore_gaps else "no history spans a gap"
        notes.append(
            f"Gaps in the clock: {len(gaps):,}, the first after {spell(stamps[rows[gaps[0]]])}; "
            f"{outcome}."
        )
    if options.ignore_gaps:
        gaps, skipped = gaps[:0], skipped[:0]
    unchanged = len(rows) == len(ticks) and (rows[1:] > rows[:-1]).all()
    starts = np.flatnonzero(np.append(True, ~inside))
    usual = typical(steps[inside & (steps > 0)]) if step else None
    name = step.removeprefix(", step ").removeprefix(", uneven steps of ")
    clock = Clock(
        pd.Index(stamps[rows]), pd.Timedelta(usual, "s") if usual and dated else usual, name
    )
    return Timeline(None if unchanged else rows, starts, gaps + 1, skipped, notes, clock)


def report_repeats(count: int, rows: int, label: str, first: str, options: ReadOptions) -> str:
    """Describe repeated stamps. Many of them mean a misread layout, and are refused."""
    found = f"The time stamp in {label} is repeated {_times(count)}, first at {first}"
    if options.repeats is None and count > max(1, MOST_REPEATS * rows):
        raise InputError(
            f"{found}. If a column tells these rows apart, name it with {option('trial')}, or "
            f"with {option('long_names')} if it names the series. Otherwise choose first, last "
            f"or keep with {option('repeats')}."
        )
    kept = "every row" if options.repeats == "keep" else f"the {options.repeats or 'last'} row"
    note = f"{found}; {kept} of each stamp is kept."
    if options.repeats is None:
        warn(f"{note} Choose first, last or keep with {option('repeats')}.")
    return note


def spell(stamp: np.generic) -> str:
    """Show a time stamp in a message."""
    if stamp.dtype.kind == "M":
        return str(pd.Timestamp(stamp)).removesuffix(" 00:00:00")
    if stamp.dtype.kind == "m":
        return str(pd.Timedelta(stamp)).removeprefix("0 days ")
    return f"{stamp:.15g}"


def typical(steps: np.ndarray) -> float:
    """The lower median: a step that really occurs."""
    return float(np.quantile(steps, 0.5, method="lower"))


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _steps(ticks: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.diff(ticks), groups[1:] == groups[:-1]


def _is_regular(lengths: np.ndarray) -> bool:
    """Whether steps, in units of the typical one, are mostly whole numbers."""
    return bool(np.mean(np.abs(lengths - np.maximum(np.rint(lengths), 1)) <= 0.34) >= 0.85)


def _ordered(ticks: np.ndarray, groups: np.ndarray, label: str, notes: list[str]) -> np.ndarray:
    """Order the rows by trial and time, leaving a clock that restarts as it is."""
    rows = np.argsort(groups, kind="stable")
    steps, inside = _steps(ticks[rows], groups[rows])
    forward, backward = (np.count_nonzero(inside & moves) for moves in (steps > 0, steps < 0))
    if not backward:
        return rows
    newest_first = backward > forward
    if newest_first:
        rows = rows[::-1][np.argsort(groups[rows[::-1]], kind="stable")]
        steps, inside = _steps(ticks[rows], groups[rows])
        forward, backward = backward, forward
    if backward:
        by_time = np.lexsort((ticks, groups))
        sorted_steps, sorted_inside = _steps(ticks[by_time], groups[by_time])
        sorted_steps = sorted_steps[sorted_inside]
        restarts = ticks[rows[1:][inside & (steps < 0)]]
        erratic = backward > forward / 2 and np.ptp(restarts) > 0
        # Trials that overlap in time interleave when sorted, which shortens the steps.
        usual = typical(sorted_steps if erratic else steps[inside & (steps > 0)])
        crowded = np.count_nonzero(sorted_steps <= usual / 2)
        if crowded <= (MOST_REPEATS * len(ticks) if erratic else 0):
            notes.append("The rows were out of order, and are sorted by time.")
            return by_time
        if erratic:
            raise InputError(
                f"The time in {label} goes back and forth. Name the column of trials with "
                f"{option('trial')} or the right clock with {option('time')}, or read the rows "
                f"in their order with {option('time', False)}."
            )
    if newest_first:
        notes.append("The rows were newest first, and are reversed.")
    return rows


def _in_steps(
    ticks: np.ndarray, moving: np.ndarray, dated: bool, label: str
) -> tuple[np.ndarray, str]:
    """Measure each move from row to row in steps of the clock, and describe that step."""
    steps = np.where(moving, np.diff(ticks), 0)
    if not moving.any():
        return steps, ""
    step = typical(steps[moving])
    if dated and abs(step / DAY - 1) < 0.05:
        days = np.rint(ticks / DAY).astype(np.int64)
        counts = np.bincount(days % 7, minlength=7)
        is_open = counts > 0.05 * counts.max()
        # A weekend shows only in a record that runs across more than one.
        if is_open.sum() in (5, 6) and days.max() >= 14:
            open_days = days // 7 * is_open.sum() + np.cumsum(is_open)[days % 7]
            lengths = np.where(moving, np.diff(open_days), 0)
            return np.where(lengths > 1 + LONGEST_HOLIDAY, lengths, 1), ", step 1 trading day"
    lengths = steps / step
    size = _duration(step) if dated else f"{step:.6g}"
    if _is_regular(lengths[moving]):
        return lengths, f", step {size}"
    warn(
        f"The steps in {label} are uneven (typically {size}). Each row counts as one step, and "
        f"only a pause of over {UNEVEN_GAP_STEPS} typical steps as a gap."
    )
    return np.where(lengths > UNEVEN_GAP_STEPS, lengths, 1), f", uneven steps of about {size}"


def _duration(seconds: float) -> str:
    for unit, length in UNITS.items():
        count = round(seconds / length)
        if count and abs(seconds / length - count) < (0.05 if length > DAY else 1e-6):
            return counted(count, unit)
    return f"{seconds:.6g} s"
