"""Tables and archives with a row for each spike: its unit and its time."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option
from sparsedig.readers.names import NEURON, ROW_INDEX, SPIKE_TIME, SPIKE_UNIT, TICKS, TRIAL, plain
from sparsedig.readers.options import SPIKES, ReadOptions, matching
from sparsedig.readers.spikes.events import Found, as_times, assemble, from_trains
from sparsedig.readers.tables.cells import (
    Table,
    check_lookalikes,
    combined,
    is_number,
    is_numeric,
    label_codes,
    series,
    spellings,
)
from sparsedig.recording import Recording

# Fewer rows cannot show by their values alone that they are spikes.
MIN_UNNAMED_ROWS = 20


def holds_spikes(table: Table, options: ReadOptions) -> bool:
    """Whether a table is of spikes, as the options say or else as its columns show."""
    if options.spikes is not None or options.transpose:
        return bool(options.spikes)
    if options.sample_rate is not None:
        return True
    if not table.labelled:
        return _runs_like_spikes(table.frame)
    names = [plain(name) for name in table.frame.columns]
    times, units = _matches(SPIKE_TIME, names), _matches(SPIKE_UNIT, names)
    if len(times) != 1 or not units:
        return False
    others = len(names) - 2 - len(_matches(ROW_INDEX, names)) - len(_matches(TRIAL, names))
    if not others or names[times[0]].startswith("spiket"):
        return True
    # Beside other columns, a time and a unit may as well be the keys of a panel.
    neurons = _matches(NEURON, names)
    return bool(neurons) and _runs_like_spikes(table.frame.iloc[:, [times[0], neurons[0]]])


def from_spike_table(table: Table, options: ReadOptions) -> Recording:
    options.refuse({"long_values", "ignore_gaps", "day_first", "transpose"}, "a table of spikes")
    labels = list(table.frame.columns)
    trial = matching(labels, options.trial)
    if options.trial is None:
        trial = _matches(TRIAL, [plain(label) for label in labels])
    time, unit = _columns(table, trial, options)
    named = table.labelled and not is_number(str(labels[time]))
    if named and labels[unit] in map(str, table.column(unit).unique()):
        raise InputError(
            f"The row of names holds unit {labels[unit]!r}, so it looks like a spike with the time "
            f"{labels[time]!r}. Correct it, or keep one row of names at the top."
        )
    filled = table.frame.iloc[:, [time, unit]].notna().any(axis=1).to_numpy()
    table = replace(table, frame=table.frame[filled])
    times, states = series(table, time, options) or (None, ())
    if times is None or states is not None or table.column(time).dtype.kind in "mM":
        raise InputError(f"Column {labels[time]!r} must hold times as numbers.")
    table.check_filled([unit, *trial])
    notes = [f"Units are in column {labels[unit]!r}, and times in {labels[time]!r}.", *table.notes]
    if aside := [label for at, label in enumerate(labels) if at not in (time, unit, *trial)]:
        notes.append(f"Set aside: {listed(aside)}.")
    found = from_columns(times, table.column(unit))
    trials = combined((label_codes(table.column(at)) for at in trial), len(times))
    rate = stated_rate(labels[time], found.times, options)
    return assemble(replace(found, rate=rate, trials=trials, notes=notes), options)


def from_columns(times: Any, units: Any) -> Found:
    """Units are in sorted order, so that the order of the spikes changes nothing."""
    times = as_times(times, "the spikes")
    column = units if isinstance(units, pd.Series) else pd.Series(np.ravel(units))
    if len(column) != len(times):
        raise InputError(f"There are {len(times):,} times but {len(column):,} units.")
    names: list[Any]
    if is_numeric(column):
        codes, distinct = pd.factorize(column)
        names = distinct.tolist()
        if any(name % 1 for name in names):
            raise InputError("Units must be whole numbers or names. Are they swapped with times?")
        names = [int(name) for name in names]
    else:
        codes, names = spellings(column)
        check_lookalikes(names, column.name)
        names = [int(name) for name in names] if all(map(str.isdecimal, names)) else names
    if (codes < 0).any():
        raise InputError(f"Spike {int(codes.argmin())} (from 0) has no unit.")
    ranks, ordered = pd.factorize(pd.Series(names, dtype=object), sort=True)
    return Found(ordered.tolist(), times, ranks[codes])


def from_archive(
    shapes: dict[str, tuple[int, ...]], load: Callable[[str], np.ndarray], options: ReadOptions
) -> Recording | None:
    """Read a vector of times and one of units or, if told to, a vector for each unit."""
    if options.spikes is False or options.variable is not None:
        return None
    vectors = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) <= 1]
    times, units = _candidates(vectors, options)
    pairs = [(vectors[time], vectors[unit]) for time in times for unit in units]
    pairs = [pair for pair in pairs if np.prod(shapes[pair[0]]) == np.prod(shapes[pair[1]])]
    if len(pairs) > 1:
        raise _unnamed(vectors)
    if not pairs and not (options.spikes and len(vectors) == len(shapes)):
        return None
    options.allow(SPIKES | ({"time", "long_names"} if pairs else set()), "an archive of spikes")
    if not pairs:
        return assemble(from_trains(vectors, [load(name) for name in vectors]), options)
    time, unit = pairs[0]
    found = from_columns(load(time), load(unit))
    notes = [f"Units are in variable {unit!r}, and times in {time!r}."]
    rate = stated_rate(time, found.times, options)
    return assemble(replace(found, rate=rate, notes=notes), options)


def _matches(pattern: re.Pattern[str], names: list[str]) -> list[int]:
    return [at for at, name in enumerate(names) if pattern.fullmatch(name)]


def _candidates(labels: Sequence[Hashable], options: ReadOptions) -> tuple[list[int], list[int]]:
    """The positions that the options or the names give for the times, and for the units."""
    names = [plain(label) for label in labels]
    times = matching(labels, options.time) or _matches(SPIKE_TIME, names)
    return times, matching(labels, options.long_names) or _matches(SPIKE_UNIT, names)


def _unnamed(labels: Sequence[Hashable]) -> InputError:
    return InputError(
        f"Of {listed(labels)}, name the times with {option('time')} and the units with "
        f"{option('long_names')}."
    )


def _columns(table: Table, trial: list[int], options: ReadOptions) -> tuple[int, int]:
    """The positions of the times and the units: as given, by name, or by their values."""
    labels = list(table.frame.columns)
    times, units = _candidates(labels, options)
    free = [at for at, label in enumerate(labels) if not ROW_INDEX.fullmatch(plain(label))]
    free = [at for at in free if at not in trial]
    if len(free) == 2 and (times or units):
        times = times or [at for at in free if at not in units]
        units = units or [at for at in free if at not in times]
    elif len(free) == 2:
        counts = table.frame.iloc[:, free].nunique().tolist()
        if max(counts) > 2 * min(counts):
            return (free[0], free[1]) if counts[0] > counts[1] else (free[1], free[0])
    if len(times) != 1 or len(units) != 1 or times == units:
        raise _unnamed(labels)
    return times[0], units[0]


def _runs_like_spikes(frame: pd.DataFrame) -> bool:
    """Whether one of two columns is uneven times, in order for each label in the other."""
    frame = frame.dropna() if frame.shape[1] == 2 else frame.iloc[:0]
    for time in (0, 1) if len(frame) >= MIN_UNNAMED_ROWS else ():
        times, units = frame.iloc[:, time], frame.iloc[:, 1 - time]
        if times.dtype.kind != "f" or (is_numeric(units) and (units % 1 != 0).any()):
            continue
        if (times % 1 == 0).all() or not 2 <= units.nunique() <= len(frame) / 4:
            continue
        gaps, spacing = times.groupby(units).diff().dropna(), np.diff(np.unique(times))
        in_order = (gaps >= 0).all() or (gaps <= 0).all()
        if in_order and len(spacing) > len(frame) / 4 and spacing.std() > spacing.mean() / 2:
            return True
    return False


def stated_rate(label: Hashable, times: np.ndarray, options: ReadOptions) -> float | None:
    """The ticks in a second, where a column's name tells."""
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(label)).lower())
    for pattern, rate in TICKS.items():
        if words and re.fullmatch(pattern, words[-1]):
            return rate
    times = times[np.isfinite(times)]
    if options.sample_rate is None and len(times) and (times == np.floor(times)).all():
        raise InputError(
            f"The times in {label!r} are whole numbers, so they may count samples. Say how many "
            f"make a second with {option('sample_rate')}: 1000 for milliseconds, 1 for seconds."
        )
    return None
