"""A table of labelled columns, wide, long or panel, as a recording."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.readers.clock import on_clock
from sparsedig.readers.limits import check_size
from sparsedig.readers.names import PSEUDOTIME
from sparsedig.readers.options import ReadOptions, check_distinct, chosen, option
from sparsedig.readers.signals.arrays import check_finite, real_numbers
from sparsedig.readers.spikes.tables import from_spike_table, holds_spikes
from sparsedig.readers.tables.cells import Table, series
from sparsedig.readers.tables.long import widened
from sparsedig.readers.tables.orientation import upright
from sparsedig.readers.tables.roles import Roles, find_roles
from sparsedig.recording import Recording


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Recording:
    """Read a pandas frame. Its index may be a clock or name trials, but is never a node."""
    if isinstance(frame.columns, pd.MultiIndex):
        joined = ["_".join(filter(None, map(str, label))) for label in frame.columns]
        frame = frame.set_axis(joined, axis=1)
    levels = {}
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
        for level, name in enumerate(frame.index.names):
            unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
            if (label := unnamed if name is None else name) not in frame.columns:
                levels[label] = frame.index.get_level_values(level)
        frame = frame.reset_index(drop=True)
        frame = pd.concat([pd.DataFrame(levels), frame], axis=1) if levels else frame
    for at, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "biuf":
            frame, column = frame.copy(deep=False), frame.iloc[:, at].array.__arrow_array__()
            frame.isetitem(at, column.to_pandas(date_as_object=False).array)
    return from_table(Table(frame, index_columns=len(levels)), options)


def from_table(table: Table, options: ReadOptions) -> Recording:
    """Decide what the columns mean, and lay the rows out oldest first."""
    if table.frame.empty:
        raise InputError("The table has no rows of data.")
    if holds_spikes(table, options):
        return from_spike_table(table, options)
    options.refuse({"sample_rate"}, "a table of series")
    table = upright(table, options)
    check_size(*table.frame.shape)
    table, roles = _with_roles(table, options)
    trials, stamps, rows = roles.trial_codes(table), roles.stamps, range(len(table.frame))
    if roles.long_names:
        recording, stamps, rows = widened(table, roles, trials, options)
        trials = trials[rows]
    else:
        recording = _wide(table, roles, options)
    for reason in sorted(set(roles.aside.values())):
        names = [table.frame.columns[at] for at in sorted(roles.aside) if roles.aside[at] == reason]
        table.notes.append(f"Set aside: {listed(names)} ({reason}).")
    recording, label = recording.noted(*table.notes), table.named(roles.time)
    return on_clock(recording, stamps, trials, label, options, lambda row: table.where(rows[row]))


def keyed(
    recording: Recording, keys: Table, options: ReadOptions, trials: np.ndarray | None = None
) -> Recording:
    """Put series on the clock that a table of their rows' labels holds."""
    options = options if trials is None else replace(options, trial=False)
    table, roles = _with_roles(keys, options, only_keys=True)
    if trials is None:
        trials = roles.trial_codes(table)
        if len(table.frame) < len(keys.frame):
            recording = replace(recording, values=recording.values[table.frame.index])
    recording, label = recording.noted(*table.notes), table.named(roles.time)
    return on_clock(recording, roles.stamps, trials, label, options, table.where)


def _with_roles(table: Table, options: ReadOptions, only_keys: bool = False) -> tuple[Table, Roles]:
    """Find the roles. An empty row is spacing in a table with a clock, and a lost step without."""
    frame, named = table.frame, table.frame.columns if options.time is None else [options.time]
    order = next((label for label in named if PSEUDOTIME.search(str(label))), None)
    if order is not None and list(frame.columns).count(order) == 1:
        # Cells off the trajectory have no pseudotime, or an infinite one.
        placed = np.isfinite(pd.to_numeric(frame[order], errors="coerce").astype(float))
        if 0 < placed.sum() < len(frame):
            table.notes.append(f"Rows left out, as they have no {order!r}: {(~placed).sum():,}.")
            table = replace(table, frame=(frame := frame[placed]))
    suspects = np.flatnonzero(frame.iloc[:, :1].isna().to_numpy()) if not only_keys else []
    empty = suspects[frame.iloc[suspects].isna().all(axis=1)] if len(suspects) else suspects
    if len(empty) in (0, len(frame)):
        return table, find_roles(table, options, only_keys)
    filled = replace(table, frame=frame.iloc[np.delete(np.arange(len(frame)), empty)])
    roles = find_roles(filled, options)
    if roles.time or roles.trial or roles.long_names:
        return filled, roles
    table.notes.append(f"Empty rows, read as missing samples: {len(empty):,}.")
    return table, roles


def _wide(table: Table, roles: Roles, options: ReadOptions) -> Recording:
    frame, taken = table.frame, roles.taken()
    labels = list(frame.columns)
    nodes = [at for at in chosen(labels, options) if at not in taken]
    keys = {labels[at] for at in taken}
    check_distinct([*keys, *(labels[at] for at in nodes)])
    categories: dict[int, tuple[Hashable, ...]] = {}
    part = frame if nodes == list(range(len(labels))) else frame.iloc[:, nodes]
    dtypes = set(part.dtypes)
    plain_numbers = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
    if nodes and plain_numbers and options.missing is None:
        values = part.to_numpy(dtype=np.result_type(*dtypes))
    else:
        read = {at: series(table, at, options) for at in nodes}
        if free_text := [at for at, column in read.items() if column is None]:
            roles.aside.update(dict.fromkeys(free_text, "text with many values"))
            warn(f"Left out, as text with many values: {listed(labels[at] for at in free_text)}.")
        columns = [column for column in read.values() if column is not None]
        nodes = [at for at in nodes if read[at] is not None]
        if not nodes:
            raise InputError(
                f"None of the columns {listed(labels)} holds a series. If they were split "
                f"wrongly, pass {option('separator')}."
            )
        values = np.array([numbers for numbers, _ in columns]).T
        categories = {node: states for node, (_, states) in enumerate(columns) if states}
        if categories:
            table.notes.append(f"Categorical: {listed(labels[nodes[at]] for at in categories)}.")
        for node, states in categories.items():
            in_blocks = 0 < np.count_nonzero(np.diff(values[:, node])) < len(states)
            if in_blocks and options.trial is None:
                warn(
                    f"Column {labels[nodes[node]]!r} has each label in one block of rows, and is "
                    f"read as a node. If it tells trials apart, name it with {option('trial')}."
                )
    names = tuple(labels[at] for at in nodes)
    check_finite(values, names, table.where)
    return Recording(real_numbers(values), names, categories=categories)
