"""Long tables: a row for each value, with labels that say which series it belongs to."""

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.readers.clock import report_repeats, typical
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import ReadOptions, option
from sparsedig.readers.signals.arrays import check_finite, selected
from sparsedig.readers.tables.cells import Table, combined_names, series
from sparsedig.readers.tables.roles import Roles
from sparsedig.recording import Recording
from sparsedig.recording.clock import elapsed, spell


def widened(
    table: Table, roles: Roles, trials: np.ndarray, options: ReadOptions
) -> tuple[Recording, pd.Index | None, np.ndarray]:
    """Give each series a column. Also return the new rows' stamps, and an old row for each."""
    labels, stamps, column = table.frame.columns, roles.stamps, roles.long_values[0]
    nodes, names = combined_names([table.frame.iloc[:, at] for at in roles.long_names])
    if (read := series(table, column, options)) is None:
        raise InputError(f"Column {labels[column]!r} holds text, not values.")
    numbers, states = read
    check_finite(numbers[:, None], [labels[column]], table.where)
    table.notes.append(
        f"Long layout: names in {listed(labels[roles.long_names])}, values in {labels[column]!r}."
    )
    owners = trials * len(names) + nodes
    if stamps is None:
        moments = pd.Series(owners).groupby(owners).cumcount().to_numpy()
    else:
        moments, distinct = pd.factorize(stamps, sort=True)
        shared = len(pd.unique(trials * len(distinct) + moments)) < 0.75 * len(nodes)
        if (
            options.resample is None
            and len(names) > 1
            and len(distinct) > 1.5 * np.bincount(nodes).max()
        ):
            if aligned := _aligned(stamps, owners, trials):
                moments, stamps = aligned
                table.notes.append(
                    "The series have one step but different offsets, and are aligned."
                )
            elif not shared:
                warn(
                    f"The series share few time stamps. Give them one clock with {option('resample')}."
                )
    _, first, rows = np.unique(trials * (moments.max() + 1) + moments, True, True)
    check_size(len(first), len(names), 8)
    cells = pd.Series(rows * len(names) + nodes)
    dropped = cells.duplicated("first" if options.repeats == "first" else "last").to_numpy()
    if stamps is not None and dropped.any():
        if options.repeats == "keep":
            raise InputError(f"In a long table, {option('repeats')} takes first or last.")
        row, clock = int(dropped.argmax()), table.named(roles.time)
        example = f"{spell(stamps[row])} for {names[nodes[row]]!r} in {table.where(row)}"
        table.notes.append(report_repeats(dropped.sum(), len(cells), clock, example, options))
    values = np.full((len(first), len(names)), np.nan)
    values[rows[~dropped], nodes[~dropped]] = numbers[~dropped]
    categories = dict.fromkeys(range(len(names)), states) if states else {}
    recording = selected(Recording(values, tuple(names), categories=categories), options)
    return recording, None if stamps is None else stamps[first], first


def _aligned(
    stamps: pd.Index, owners: np.ndarray, trials: np.ndarray
) -> tuple[np.ndarray, pd.Index] | None:
    """Number the rounds in which series of one step take turns, and stamp each by its last turn."""
    frame = pd.DataFrame({"tick": elapsed(stamps), "owner": owners, "trial": trials})
    frame = frame.sort_values("tick", kind="stable")
    own = frame.groupby("owner")["tick"]
    moves = own.diff()
    if not (step := typical(moves[moves > 0].to_numpy())):
        return None
    begins = (own.transform("min") - frame.groupby("trial")["tick"].transform("min")) / step
    # A series that joins later, a little ahead of the others, is not a whole round ahead.
    first_round = np.floor(begins + 0.1 * (begins > 1))
    rounds = first_round + (moves / step).round().fillna(0).groupby(frame["owner"]).cumsum()
    offsets = (begins - first_round) * step
    waits = offsets.groupby(frame["trial"]).transform("max") - offsets
    ends = (frame["tick"] + waits).groupby([frame["trial"], rounds])
    if (moves / step).between(0, 0.75, "neither").any() or (
        ends.max() - ends.min()
    ).max() > step / 2:
        return None
    shifts = (ends.transform("max") - frame["tick"]).sort_index().to_numpy()
    shifts = pd.to_timedelta(shifts, "s").round("us") if stamps.dtype.kind in "Mm" else shifts
    return rounds.sort_index().to_numpy(np.int64), stamps + shifts
