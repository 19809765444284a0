"""Long tables: a row for each value, with labels that say which series it belongs to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.readers.clock import on_clock, report_repeats
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions
from sparsedig.readers.signals.arrays import check_finite, selected
from sparsedig.readers.tables.cells import Table, series, series_names
from sparsedig.readers.tables.roles import Roles
from sparsedig.recording import Recording
from sparsedig.recording.clock import spell
from sparsedig.recording.resampling import in_rounds


def from_long(table: Table, roles: Roles, options: ReadOptions) -> Recording:
    """Give each combination of labels a column, and each moment of each trial a row."""
    labels, stamps, column = table.frame.columns, roles.stamps, roles.long_values[0]
    nodes, trials = roles.codes(roles.long_names), roles.codes(roles.trial)
    examples = pd.Series(nodes).drop_duplicates().index
    names = series_names(table.frame.iloc[examples, roles.long_names])
    numbers, states = series(table, column, options) or (None, None)
    if numbers is None:
        raise InputError(f"Column {labels[column]!r} holds text, not values.")
    check_finite(numbers[:, None], [labels[column]], table.where)
    keys, clock = listed(labels[roles.long_names]), table.named(roles.time)
    table.notes.append(f"Long layout: names in {keys}, values in {labels[column]!r}.")
    owners = trials * len(names) + nodes
    moments = pd.Series(owners).groupby(owners).cumcount() if stamps is None else roles.moments
    staggered = moments.max() > 1.5 * np.bincount(nodes).max() and options.resample is None
    if staggered and (aligned := in_rounds(stamps, owners, trials)):
        moments, stamps = aligned
        table.notes.append("The series have one step but different offsets, and are aligned.")
    elif staggered and moments.max() > 0.9 * len(nodes):
        warn(f"The series share few time stamps. Give them one clock with {option('resample')}.")
    _, first, rows = np.unique(trials * (moments.max() + 1) + moments, True, True)
    check_size(len(first), len(names), 8, options.columns is not None)
    cells = pd.Series(rows * len(names) + nodes)
    dropped = cells.duplicated("first" if options.repeats == "first" else "last").to_numpy()
    if stamps is not None and dropped.any():
        if options.repeats == "keep":
            raise InputError(f"In a long table, {option('repeats')} takes first or last.")
        row = int(dropped.argmax())
        example = f"{spell(stamps[row])} for {names[nodes[row]]!r} in {table.where(row)}"
        table.notes.append(report_repeats(dropped.sum(), len(cells), clock, example, options))
    values = np.full((len(first), len(names)), np.nan)
    values[rows[~dropped], nodes[~dropped]] = numbers[~dropped]
    categories = dict.fromkeys(range(len(names)), states) if states else {}
    wide = selected(Recording(values, tuple(names), categories=categories), options)
    wide = replace(wide, trial_labels=roles.trial_labels(trials)).noted(
        *table.notes, *roles.notes()
    )
    stamps = None if stamps is None else stamps[first]
    return on_clock(wide, stamps, trials[first], clock, options, lambda at: table.where(first[at]))
