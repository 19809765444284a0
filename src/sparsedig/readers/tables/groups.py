"""Split a table by the labels in some columns, and read each group's rows on their own."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from sparsedig.errors import InputError
from sparsedig.readers.options import ReadOptions, find, matching
from sparsedig.readers.tables.cells import Table, combined, label_codes
from sparsedig.recording import Recording

MIN_ROWS = 3  # of a group, on average. With fewer, the column holds measurements.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Grouped(Recording):
    """No series of its own, only a recording for each combination of labels."""

    parts: dict[tuple[Hashable, ...], Recording]


def split_table(
    table: Table, options: ReadOptions, read: Callable[[Table, ReadOptions], Recording]
) -> Grouped:
    frame = table.frame
    columns = [find(list(frame.columns), each) for each in options.groups or ()]
    table.check_filled(columns)
    codes = combined((label_codes(table.column(at)) for at in columns), len(frame))
    if MIN_ROWS * (codes.max() + 1) > len(frame):
        raise InputError(
            f"The labels in {table.named(columns)} hardly repeat, so they make no groups of rows."
        )
    others = [at for at in range(frame.shape[1]) if at not in columns]
    rest = replace(table, index_columns=sum(at < table.index_columns for at in others))
    in_runs = MIN_ROWS * np.count_nonzero(np.diff(codes)) < len(frame)
    within = replace(options, groups=None)
    if trials := matching(list(frame.columns), options.trial):
        # Groups are apart already, so their columns add nothing to the trials.
        within = replace(
            within, trial=[frame.columns[at] for at in trials if at in others] or False
        )
    parts = {}
    for rows in np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1]):
        own = replace(rest, frame=frame.iloc[rows, others], notes=list(table.notes))
        part = read(own, within)
        # With no clock to show it, history would run on over another group's rows.
        if in_runs and part.clock is None and len(part.values) == len(rows):
            resumed = np.flatnonzero(np.diff(rows) > 1) + 1
            part = replace(part, trial_starts=np.union1d(part.trial_starts, resumed))
        key = tuple(table.column(at).iloc[rows[:1]].tolist()[0] for at in columns)
        parts[key] = part
    return Grouped(np.zeros((0, 0)), (), parts=parts)
