"""A table of labelled columns, wide, long or panel, as a recording."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.readers.arrays import check_finite, real_numbers, selected
from sparsedig.readers.cells import Table, check_lookalikes, is_numeric, series, spellings
from sparsedig.readers.clock import Timeline, by_clock, by_trial, report_repeats, spell
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import SELECTION, SPIKES, ReadOptions, check_distinct, chosen, option
from sparsedig.readers.orientation import upright
from sparsedig.readers.roles import Roles, find_roles, group_codes
from sparsedig.readers.spike_tables import from_spike_table, holds_spikes
from sparsedig.recording import Recording
from sparsedig.recording.transforms import ClockedRecording


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Recording:
    """Read a pandas frame. Its index may be a clock or name trials, but is never a node."""
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis(["_".join(map(str, label)) for label in frame.columns], axis=1)
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return from_table(Table(frame), options)
    levels = {}
    for level, name in enumerate(frame.index.names):
        unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
        if (label := unnamed if name is None else name) not in frame.columns:
            levels[label] = frame.index.get_level_values(level)
    frame = frame.reset_index(drop=True)
    if levels:
        frame = pd.concat([pd.DataFrame(levels), frame], axis=1)
    return from_table(Table(frame, index_columns=len(levels)), options)


def from_table(table: Table, options: ReadOptions) -> Recording:
    """Decide what the columns mean, and lay the rows out oldest first."""
    if table.frame.empty:
        raise InputError("The table has no rows of data.")
    if holds_spikes(table, options):
        return from_spike_table(table, options)
    options.allow(set(vars(options)) - (SPIKES - SELECTION), "a table of series")
    table = upright(table, options)
    check_size(*table.frame.shape)
    check_distinct(list(table.frame.columns))
    table, roles = _with_roles(table, options)
    labels = table.frame.columns
    groups = _trials(table, roles, options)
    if roles.long_names is None:
        recording = _wide(table, roles, options)
        stamps, where = roles.stamps, table.where
    else:
        recording, rows = _long(table, roles, groups, options)
        stamps = None if roles.stamps is None else roles.stamps[rows]
        groups = None if groups is None else groups[rows]

        def where(row: int) -> str:
            return table.where(rows[row])

    if stamps is None:
        options.allow(set(vars(options)) - {"repeats", "ignore_gaps"}, "data with no time column")
        timeline = by_trial(groups)
        timeline.notes.append("Time: no time column, so each row is one step.")
    else:
        timeline = by_clock(stamps, groups, _named(labels[roles.time]), options, where)
    if roles.trial:
        table.notes.append(f"Trials: {_named(labels[roles.trial])}.")
    for reason in sorted(set(roles.aside.values())):
        names = [labels[at] for at in sorted(roles.aside) if roles.aside[at] == reason]
        table.notes.append(f"Set aside: {listed(names)} ({reason}).")
    return arranged(replace(recording, notes=tuple(table.notes)), timeline)


def arranged(recording: Recording, timeline: Timeline) -> Recording:
    """Put a recording's rows on a timeline."""
    return ClockedRecording(
        recording.values if timeline.rows is None else recording.values[timeline.rows],
        recording.names,
        timeline.trial_starts,
        timeline.gaps,
        recording.categories,
        (*timeline.notes, *recording.notes),
        timeline.skipped,
        clock=timeline.clock,
    )


def _named(labels: pd.Index) -> str:
    return f"column{'s' * (len(labels) > 1)} {listed(labels)}"


def _with_roles(table: Table, options: ReadOptions) -> tuple[Table, Roles]:
    """Find the roles. An empty row is spacing in a table with a clock, and a lost step without."""
    frame = table.frame
    suspects = np.flatnonzero(frame.iloc[:, 0].isna().to_numpy())
    empty = suspects[frame.iloc[suspects].isna().all(axis=1)] if len(suspects) else suspects
    if len(empty) in (0, len(frame)):
        return table, find_roles(table, options)
    filled = replace(table, frame=frame.iloc[np.delete(np.arange(len(frame)), empty)])
    roles = find_roles(filled, options)
    if roles.time or roles.trial or roles.long_names is not None:
        return filled, roles
    table.notes.append(f"Empty rows, read as missing samples: {len(empty):,}.")
    return table, roles


def _trials(table: Table, roles: Roles, options: ReadOptions) -> np.ndarray | None:
    for at in roles.trial:
        _check_filled(table, at, table.frame.iloc[:, at].isna().to_numpy())
    return group_codes(table, roles.trial, options) if roles.trial else None


def _check_filled(table: Table, at: int, is_empty: np.ndarray) -> None:
    if is_empty.any():
        raise InputError(
            f"Column {table.frame.columns[at]!r} says what each row belongs to, but is empty in "
            f"{table.where(int(is_empty.argmax()))}. Fill it in on every row."
        )


def _wide(table: Table, roles: Roles, options: ReadOptions) -> Recording:
    frame, taken = table.frame, roles.taken()
    labels = list(frame.columns)
    nodes = [at for at in chosen(labels, options) if at not in taken]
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


def _long(
    table: Table, roles: Roles, groups: np.ndarray | None, options: ReadOptions
) -> tuple[Recording, np.ndarray]:
    """Give each name a column. Also return, for each new row, a row of the table that fed it."""
    assert roles.long_names is not None and roles.long_values is not None
    labels, key = table.frame.columns, table.frame.iloc[:, roles.long_names]
    nodes, names = pd.factorize(key) if is_numeric(key) else spellings(key, options)
    _check_filled(table, roles.long_names, nodes < 0)
    check_lookalikes([str(name) for name in names], key.name)
    read = series(table, roles.long_values, options)
    if read is None:
        raise InputError(f"Column {labels[roles.long_values]!r} holds text, not values.")
    numbers, states = read
    check_finite(numbers[:, None], [labels[roles.long_values]], table.where)
    trials = np.zeros(len(nodes), np.int64) if groups is None else groups
    stamps = roles.stamps
    if stamps is None:
        stamps = key.groupby([trials, nodes]).cumcount().to_numpy()
    moments = pd.factorize(stamps, sort=True)[0]
    _, first, rows = np.unique(
        trials * len(nodes) + moments, return_index=True, return_inverse=True
    )
    check_size(len(first), len(names), 8)
    cells = pd.Series(rows * len(names) + nodes)
    dropped = cells.duplicated("first" if options.repeats == "first" else "last").to_numpy()
    if dropped.any():
        if options.repeats == "keep":
            raise InputError(f"In a long table, {option('repeats')} takes first or last.")
        row = int(dropped.argmax())
        example = f"{spell(stamps[row])} for {names[nodes[row]]!r} in {table.where(row)}"
        clock = _named(labels[roles.time])
        table.notes.append(report_repeats(dropped.sum(), len(cells), clock, example, options))
    values = np.full((len(first), len(names)), np.nan)
    values[rows[~dropped], nodes[~dropped]] = numbers[~dropped]
    table.notes.append(
        f"Long layout: names in {key.name!r}, values in {labels[roles.long_values]!r}."
    )
    categories = dict.fromkeys(range(len(names)), states) if states else {}
    return selected(Recording(values, tuple(names), categories=categories), options), first
