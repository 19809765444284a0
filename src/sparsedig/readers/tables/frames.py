"""A table of labelled columns, wide, long or panel, as a recording."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.readers.clock import on_clock
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions, check_distinct, chosen
from sparsedig.readers.signals.arrays import check_finite, real_numbers
from sparsedig.readers.spikes.tables import from_spike_table, holds_spikes
from sparsedig.readers.tables.cells import Table, series
from sparsedig.readers.tables.groups import split_table
from sparsedig.readers.tables.long import from_long
from sparsedig.readers.tables.orientation import upright
from sparsedig.readers.tables.roles import Roles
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
    if options.groups:
        return split_table(table, options, from_table)
    if holds_spikes(table, options):
        return from_spike_table(table, options)
    options.refuse({"sample_rate"}, "a table of series")
    table = upright(table, options)
    check_size(len(table.frame), table.frame.shape[1], 0, options.columns is not None)
    roles = _roles(table, options)
    if roles.long_names:
        return from_long(roles.table, roles, options)
    return on_keys(_wide(roles.table, roles, options), roles)


def on_keys(recording: Recording, roles: Roles) -> Recording:
    """Put series on the clock, and in the trials, that a table gives their rows."""
    table, trials = roles.table, roles.codes(roles.trial) if roles.trial else None
    recording, label = recording.noted(*table.notes, *roles.notes()), table.named(roles.time)
    if trials is not None:
        recording = replace(recording, trial_labels=roles.trial_labels(trials))
    return on_clock(recording, roles.stamps, trials, label, roles.options, table.where)


def _roles(table: Table, options: ReadOptions) -> Roles:
    """Find the roles. An empty row is spacing in a table with a clock, and a lost step without."""
    frame = table.frame
    empty = table.column(0).isna().to_numpy(copy=True)
    if empty.any():
        empty[empty] = frame[empty].isna().all(axis=1)
    if empty.any() and not empty.all():
        roles = Roles(replace(table, frame=frame[~empty]), options)
        if roles.time or roles.trial or roles.long_names:
            return roles
        table.notes.append(f"Empty rows, read as missing samples: {empty.sum():,}.")
    return Roles(table, options)


def _wide(table: Table, roles: Roles, options: ReadOptions) -> Recording:
    frame, free, labels = table.frame, roles.free(), list(table.frame.columns)
    nodes = [at for at in chosen(labels, options) if at in free]
    check_distinct([labels[at] for at in (*roles.time[:1], *nodes)])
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
