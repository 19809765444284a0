"""A range of a recording's clock, and its series brought onto one even clock."""

import re
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.recording.clock import elapsed, spell, typical
from sparsedig.recording.recording import Recording
from sparsedig.recording.transforms import keep_rows

METHODS = ("mean", "last", "sum")
PERIODS = {
    "D": "[Dd]|days?",
    "W": "[Ww]|weeks?",
    "M": "M[ES]?|months?",
    "Q": "Q[ES]?|quarters?",
    "Y": "Y[ES]?|years?",
}
# A value is held for as long as this share of its series' intervals last. Longer is an outage.
HOLD_QUANTILE = 0.95
MAX_HELD_SHARE = 0.25
_NO_CLOCK = "does not apply to data with no time column."
_NUMBER = re.compile(r"[-+\d.e]+")

SizeCheck = Callable[[int, int, int], None]
Labeller = Callable[[np.ndarray], pd.Index]


def between(recording: Recording, start: Any, stop: Any) -> Recording:
    """Keep the rows from `start` to `stop`, both included, in each trial."""
    if recording.clock is None:
        raise InputError(f"{option('start' if stop is None else 'stop')} {_NO_CLOCK}")
    stamps = recording.clock.stamps
    keep = np.ones(len(stamps), bool)
    if start is not None:
        keep &= stamps >= _moment(start, stamps, "start")
    if stop is not None:
        keep &= stamps <= _moment(stop, stamps, "stop")
    if not keep.any():
        raise InputError(
            "No row lies between the start and the stop. The clock runs from "
            f"{spell(stamps.min())} to {spell(stamps.max())}."
        )
    note = (
        f"Range: {keep.sum():,} of {len(keep):,} rows, from {spell(stamps[keep].min())} to "
        f"{spell(stamps[keep].max())}."
    )
    return keep_rows(recording.noted(note), keep)


def _moment(given: Any, stamps: pd.Index, side: str) -> Any:
    """Read a bound in the clock's terms. A date such as 2020-03 stands for its whole period."""
    text = str(given).strip()
    try:
        if stamps.dtype.kind == "m":
            return _duration(given)
        if stamps.dtype.kind != "M":  # against a duration, a clock of numbers counts seconds
            is_plain = _NUMBER.fullmatch(text) or "inf" in text
            return pd.to_numeric(text) if is_plain else _duration(given) / pd.Timedelta(1, "s")
        if unix := re.fullmatch(r"\d{9,10}(\d{3})?(\.\d*)?", text):
            moment = pd.Timestamp(float(text), unit="ms" if unix[1] else "s", tz="UTC")
        elif not re.match(r"\d{4}", text):  # 01/02/2020 could be either of two days
            raise ValueError(text)
        elif ":" in text:
            moment = pd.Timestamp(text)
        else:
            moment = pd.Period(text).start_time if side == "start" else pd.Period(text).end_time
        return moment.tz_convert(stamps.tz) if moment.tz else _in_zone(moment, stamps.tz)
    except ValueError:
        raise InputError(
            f"The {side} {text!r} is not a time on this clock. Write it like {spell(stamps[0])}."
        ) from None


def _duration(given: Any) -> pd.Timedelta:
    """Read a duration. A bare number counts seconds."""
    if isinstance(given, str):
        given = f"1{given}" if given.isalpha() else given  # as "hour" is
        given = pd.to_numeric(given) if _NUMBER.fullmatch(given) else given
        given = f"{given}:00" if re.fullmatch(r"\d+:\d\d", str(given)) else given
    is_number = isinstance(given, Real) and not isinstance(given, np.timedelta64)
    return pd.Timedelta(given, "s") if is_number else pd.Timedelta(given)


def _in_zone(local: Any, zone: Any) -> Any:
    return local.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")


def resampled(
    recording: Recording, rule: Any, counters: Collection[int], check: SizeCheck
) -> tuple[Recording, pd.Index]:
    """Give each step of an even clock one row, made only of values stamped up to that row.

    Parameters
    ----------
    recording : Recording
        With a clock, oldest row first in each trial.
    rule : str, number or duration
        The step, and after a colon any method but the mean, as in "5min:last".
    counters : collection of int
        Nodes that take their last value whatever the method, as categorical ones do.
    check : callable
        Is told the rows, the nodes and the bytes of a cell before they are made, and may refuse.

    Returns
    -------
    recording : Recording
        Without the steps in which nothing is known.
    stamps : pandas.Index
        The ends of its steps, in which its gaps are yet to be found.
    """
    if recording.clock is None:
        raise InputError(f"{option('resample')} {_NO_CLOCK}")
    step, method = rule, "mean"
    if isinstance(rule, str) and rule.rpartition(":")[2] in METHODS:
        step, _, method = rule.rpartition(":")
    bins, labeller = _grid(recording.clock.stamps, step)
    trials = recording.trial_of_rows()
    begins = np.append(True, (np.diff(bins) != 0) | (np.diff(trials) != 0))
    grouped = pd.DataFrame(recording.values, dtype=float).groupby(np.cumsum(begins))
    pooled = grouped.sum(min_count=1) if method == "sum" else grouped.agg(method)
    if lasts := sorted({*counters, *recording.categories}):
        pooled[lasts] = grouped[lasts].last()
    values, bins, trials = pooled.to_numpy(), bins[begins], trials[begins]
    notes = [f"Resampled: each row is the {method} of what was stamped in its step ({step})."]
    if method != "sum":
        known = np.count_nonzero(~np.isnan(values), axis=0)
        values, bins, trials = _held(values, bins, trials, check)
        held = known < (1 - MAX_HELD_SHARE) * np.count_nonzero(~np.isnan(values), axis=0)
        if held.any():
            warn(
                f"Slower than a step of {step}, so each value is held until the next: "
                f"{listed(recording.names[node] for node in np.flatnonzero(held))}. Edges into "
                "these can be an effect of that. A longer step avoids it."
            )
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    if len(rows) < 2:
        raise InputError(f"A step of {step} leaves fewer than two rows. Use a shorter one.")
    even = Recording(
        values[rows],
        recording.names,
        np.flatnonzero(np.diff(trials[rows], prepend=-1)),
        categories=recording.categories,
        notes=(*notes, *recording.notes),
        trial_labels=recording.labels_of_trials(np.unique(trials[rows])),
    )
    return even, labeller(bins[rows])


def in_rounds(
    stamps: pd.Index, owners: np.ndarray, trials: np.ndarray
) -> tuple[np.ndarray, pd.Index] | None:
    """Align series that have one step but take turns, as the targets of a poller do.

    `owners` numbers each sample's series within its trial. Returns each sample's round, counted
    from its trial's first sample, and the time of that round's last turn. None if they do not fit.
    """
    frame = pd.DataFrame({"tick": elapsed(stamps), "owner": owners, "trial": trials})
    frame = frame.sort_values("tick", kind="stable")
    ticks, owner, trial = frame["tick"], frame["owner"], frame["trial"]
    moves = ticks.groupby(owner).diff()
    step = typical(moves[moves > 0].to_numpy())
    turns = ticks.groupby(trial).diff()
    take_turns = turns[turns > 0].quantile(0.25) < 0.75 * step
    if not take_turns or moves.between(0, 0.75 * step, "neither").any():
        return None
    step = moves[moves.between(0.75 * step, 1.25 * step)].mean()
    begins = (ticks.groupby(owner).transform("min") - ticks.groupby(trial).transform("min")) / step
    # A series that joins later, a little ahead of the others, is not a whole round ahead.
    first_round = np.floor(begins + 0.1 * (begins > 1))
    rounds = first_round + (moves / step).round().fillna(0).groupby(owner).cumsum()
    offsets = (begins - first_round) * step
    ends = (ticks + offsets.groupby(trial).transform("max") - offsets).groupby([trial, rounds])
    if (ends.max() - ends.min()).max() > step / 2 or rounds.max() > 1e9:
        return None
    waits = (ends.transform("max") - ticks).sort_index().to_numpy()
    waits = pd.to_timedelta(waits, "s").round("us") if stamps.dtype.kind in "Mm" else waits
    return rounds.sort_index().to_numpy(np.int64), stamps + waits


def _grid(stamps: pd.Index, step: Any) -> tuple[np.ndarray, Labeller]:
    """Number the step that each stamp falls in, and say how to stamp a step by its end."""
    for period, spellings in PERIODS.items():
        named = re.fullmatch(rf"([1-9]\d{{0,3}})? ?(?:{spellings})", str(step))
        if named and stamps.dtype.kind == "M":
            return _calendar_grid(stamps, period, int(named[1] or 1))
    try:
        is_plain = stamps.dtype.kind not in "Mm" and _NUMBER.fullmatch(str(step))
        seconds = float(step) if is_plain else _duration(step) / pd.Timedelta(1, "s")
    except (ValueError, TypeError, OverflowError):
        seconds = 0
    if isinstance(step, bool) or not elapsed(stamps).max() / 1e18 < seconds < np.inf:
        raise InputError(
            f"Cannot resample to a step of {step!r}. Give a positive number, a duration such as "
            "5min or, for dates, a period such as 1D, week, month, quarter or year. Add :last or "
            ":sum to take that in place of the mean."
        )
    if stamps.dtype.kind not in "Mm":
        # Rounding first keeps 0.1 + 0.2 in the step that ends at 0.3.
        bins = np.ceil(np.round(stamps.to_numpy() / seconds, 6)).astype(np.int64)
        return bins, lambda some: pd.Index(some * seconds)
    length = _duration(step).value
    unit = "ns" if stamps.unit == "ns" or length % 1000 else "us"
    stamps, length = stamps.as_unit(unit), length // (1 if unit == "ns" else 1000)

    def labeller(some: np.ndarray) -> pd.Index:
        ends = pd.Index((some * length).astype(f"{stamps.dtype.kind}8[{unit}]"))
        zone = getattr(stamps, "tz", None)
        return ends if zone is None else ends.tz_localize("UTC").tz_convert(zone)

    return -(-stamps.asi8 // length), labeller


def _calendar_grid(stamps: pd.Index, period: str, count: int) -> tuple[np.ndarray, Labeller]:
    """A period is stamped by its last day or, if there are times of day, by its end."""
    local = stamps.tz_localize(None)
    back = pd.Timedelta(days=int(local.is_normalized))

    def labeller(bins: np.ndarray) -> pd.Index:
        following = pd.PeriodIndex.from_ordinals((bins + 1) * count, freq=period)
        return _in_zone(following.start_time - back, stamps.tz)

    return local.to_period(period).asi8 // count, labeller


def _held(
    values: np.ndarray, bins: np.ndarray, trials: np.ndarray, check: SizeCheck
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Carry each value forward through the steps that its series usually leaves empty."""
    reaches = np.ones(values.shape[1], np.int64)
    for node, known in enumerate(~np.isnan(values.T)):
        if len(intervals := np.diff(bins[known])[np.diff(trials[known]) == 0]):
            reaches[node] = np.quantile(intervals, HOLD_QUANTILE, method="lower")
    if reaches.max() == 1:
        return values, bins, trials
    lengths = np.append(np.where(np.diff(trials), 1, np.diff(bins)), 1).clip(1, reaches.max())
    check(int(lengths.sum(dtype=float)), values.shape[1], 16)
    firsts, rows = np.cumsum(lengths) - lengths, np.arange(lengths.sum())
    bins, trials = np.repeat(bins - firsts, lengths) + rows, np.repeat(trials, lengths)
    spread = np.full((len(rows), values.shape[1]), np.nan, order="F")
    spread[firsts] = values
    for column, reach in zip(spread.T, reaches, strict=True):
        latest = np.maximum.accumulate(np.where(np.isnan(column), 0, rows))
        current = (trials[latest] == trials) & (bins - bins[latest] < reach)
        column[current] = column[latest[current]]
    return spread, bins, trials
