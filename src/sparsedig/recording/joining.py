"""Several recordings as one: end to end as trials, or side by side on their clocks."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.recording.clock import Clock
from sparsedig.recording.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.recording.transforms import ClockedRecording, skipped_steps


def join(parts: Sequence[Recording], paths: Sequence[object] = ()) -> Recording:
    """Lay recordings end to end, with nodes matched by name. Messages name any `paths`."""
    sources = [str(path or f"item {at}") for at, path in zip_longest(range(len(parts)), paths)]
    if len(parts) == 1:
        return parts[0]
    if any(isinstance(part, SpikeRecording) for part in parts):
        return _join_spikes(parts, sources)
    names = parts[0].names
    blocks = []
    for part, source in zip(parts, sources, strict=True):
        if unshared := set(part.names) ^ set(names):
            raise InputError(
                f"{sources[0]} and {source} are trials of one recording, but only one of them has "
                f"{listed(sorted(unshared, key=str))}. Keep shared columns with "
                f"{option('columns')}. If they share none, put them side by side with "
                f"{option('resample')}."
            )
        same_order = part.names == names
        blocks.append(part.values if same_order else part.values[:, _positions(part, names)])
    offsets = np.cumsum([0] + [len(block) for block in blocks])
    values = np.concatenate(blocks)
    categories = {}
    for name in {part.names[node] for part in parts for node in part.categories}:
        node = names.index(name)
        categories[node] = _merge_labels(parts, name, np.split(values[:, node], offsets[1:-1]))
    shifted = list(zip(parts, offsets, strict=False))
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return ClockedRecording(
        values,
        names,
        np.concatenate([part.trial_starts + offset for part, offset in shifted]),
        np.concatenate([part.gaps + offset for part, offset in shifted]),
        categories,
        (f"Trials: {len(parts):,} inputs, matched by column name.", *list(notes)[:12]),
        np.concatenate([skipped_steps(part) for part in parts]),
        clock=_joined_clock(parts),
        trial_labels=_joined_labels(parts, paths),
    )


def _joined_labels(parts: Sequence[Recording], paths: Sequence[object]) -> tuple[Hashable, ...]:
    """Each trial's file or, where the inputs label their trials, those labels."""
    numbered = (part.labels_of_trials() == tuple(range(len(part.trial_starts))) for part in parts)
    if not any(numbered) and all(len(part.trial_labels) > 1 for part in parts):
        return tuple(label for part in parts for label in part.labels_of_trials())
    if paths and all(paths):
        files = (Path(str(path)) for path in paths)
        return tuple(
            file for file, part in zip(files, parts, strict=True) for _ in part.trial_starts
        )
    return ()


def side_by_side(parts: Sequence[Recording]) -> Recording:
    """Put different series on the union of their stamps. A series is missing where it has none."""
    stamps = _all_stamps(parts)
    if stamps is None or len({len(part.trial_starts) for part in parts}) > 1:
        raise InputError("To be put side by side, inputs need the same kind of clock and trials.")
    trials = np.concatenate([part.trial_of_rows() for part in parts])
    moments = pd.factorize(stamps, sort=True)[0]
    _, firsts, rows = np.unique(trials * len(moments) + moments, True, True)
    values = np.full((len(firsts), sum(len(part.names) for part in parts)), np.nan, order="F")
    categories: dict[int, tuple[Hashable, ...]] = {}
    row = node = 0
    for part in parts:
        height, width = part.values.shape
        values[rows[row : row + height], node : node + width] = part.values
        categories |= {node + at: labels for at, labels in part.categories.items()}
        row, node = row + height, node + width
    return Recording(
        values,
        tuple(name for part in parts for name in part.names),
        np.flatnonzero(np.diff(trials[firsts], prepend=-1)),
        categories=categories,
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        clock=Clock(stamps[firsts], None, ""),
    )


def _all_stamps(parts: Sequence[Recording]) -> pd.Index | None:
    """The stamps end to end. None unless every part has them, and of one kind."""
    stamps = [part.clock.stamps for part in parts if part.clock]
    if len(stamps) < len(parts):
        return None
    if all(zones := [getattr(some, "tz", None) for some in stamps]):
        stamps = [some.tz_convert(zones[0]) for some in stamps]
    whole = stamps[0].append(stamps[1:])
    return None if whole.dtype == object else whole


def _joined_clock(parts: Sequence[Recording]) -> Clock | None:
    if (stamps := _all_stamps(parts)) is None:
        return None
    clocks = [part.clock for part in parts if part.clock]
    longest = max(clocks, key=lambda clock: len(clock.stamps))
    return replace(longest, stamps=stamps, is_uneven=any(clock.is_uneven for clock in clocks))


def check_steps(parts: Sequence[Recording]) -> None:
    """Point out trials with different steps, in which one lag would be different delays."""
    clocks = [part.clock for part in parts if part.clock and part.clock.step]
    for clock in clocks:
        first = clocks[0]
        if type(clock.step) is type(first.step) and not 0.8 < clock.step / first.step < 1.25:
            warn(
                f"The trials have different steps ({first.step_name} and {clock.step_name}), so a "
                f"lag is not the same delay in each. Give them one with {option('resample')}."
            )
            return


def _positions(part: Recording, names: Sequence[Hashable]) -> list[int]:
    position = {name: node for node, name in enumerate(part.names)}
    return [position[name] for name in names]


def _merge_labels(
    parts: Sequence[Recording], name: Hashable, columns: list[np.ndarray]
) -> tuple[Hashable, ...]:
    """Recode a node in place, so that a label has one code in every part."""
    own = [part.categories.get(part.names.index(name), ()) for part in parts]
    labels = sorted({label for some in own for label in some}, key=str)
    for column, some in zip(columns, own, strict=True):
        known = ~np.isnan(column)
        if known.any() and not some:
            raise InputError(f"Column {name!r} holds text in one trial and numbers in another.")
        column[known] = np.array([labels.index(label) for label in some])[column[known].astype(int)]
    return tuple(labels)


def _join_spikes(parts: Sequence[Recording], sources: Sequence[str]) -> SpikeRecording:
    """Recordings as trials. A unit that one of them lacks was silent there."""
    trains = [part for part in parts if isinstance(part, SpikeRecording)]
    if len(trains) < len(parts):
        tables = [name for name, part in zip(sources, parts, strict=True) if part not in trains]
        raise InputError(f"Some trials are spike times, but not {listed(tables)}.")
    names = list(dict.fromkeys(name for part in trains for name in part.names))
    if partial := [name for name in names if any(name not in part.names for part in trains)]:
        warn(f"Absent from some trials, and taken to be silent there: {listed(partial)}.")
    firsts = np.cumsum([0, *(len(part.spans) for part in trains)], dtype=np.int32)
    places = [np.array([names.index(name) for name in part.names], np.int32) for part in trains]
    return SpikeRecording(
        names=tuple(names),
        times=np.concatenate([part.times for part in trains]),
        units=np.concatenate([at[part.units] for at, part in zip(places, trains, strict=True)]),
        trials=np.concatenate([part.trials + at for at, part in zip(firsts, trains, strict=False)]),
        spans=np.concatenate([part.spans for part in trains]),
        open_ended=any(part.open_ended for part in trains),
        notes=(f"Trials: {len(parts):,} inputs, matched by unit.", *trains[0].notes[1:]),
    )
