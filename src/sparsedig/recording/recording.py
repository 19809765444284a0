"""Named series over one or more trials."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.recording.clock import Clock


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Named series, with their trials laid end to end, oldest row first.

    Attributes
    ----------
    values : ndarray
        `(rows, nodes)` of any real type. NaN is a missing value. Never written to.
    names : tuple
        One distinct label for each node.
    trial_starts : ndarray
        The first row of each trial, ascending from 0.
    gaps : ndarray
        Rows inside a trial that do not directly follow the row before them.
    categories : mapping
        For each node (by position) that held text, its labels. The values index them.
    notes : tuple of str
        How the input was read, a line each: time column and step, columns set aside.
    clock : Clock or None
        The time stamp of each row and the usual step, where the input has them.
    trial_labels : tuple
        What the input calls each trial, if anything: its file, or its value in a column of trials.
    """

    values: np.ndarray
    names: tuple[Hashable, ...]
    trial_starts: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    gaps: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    categories: Mapping[int, tuple[Hashable, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    clock: Clock | None = field(default=None, kw_only=True)
    trial_labels: tuple[Hashable, ...] = field(default=(), kw_only=True)

    def __repr__(self) -> str:
        rows, nodes = self.values.shape
        return f"Recording({nodes} nodes, {rows} rows, {len(self.trial_starts)} trials)"

    def position(self, name: Hashable) -> int:
        """Find a node by its label, or by its label's spelling (the command line has only text)."""
        for key in name, str(name):
            with suppress(KeyError, TypeError):  # a list, or a tuple that holds one, has no hash
                return self._positions[key]
        raise InputError(f"There is no node {name!r}. The nodes are {listed(self.names)}.")

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        spellings: dict[Hashable, int] = {str(name): place for place, name in enumerate(self.names)}
        return spellings | {name: place for place, name in enumerate(self.names)}

    def select(self, nodes: np.ndarray) -> Self:
        """The recording of some nodes alone, in the order given."""
        if np.array_equal(nodes, np.arange(len(self.names))):
            return self
        return self._selected(nodes, tuple(self.names[node] for node in nodes))

    def _selected(self, nodes: np.ndarray, names: tuple[Hashable, ...]) -> Self:
        labels = self.categories
        categories = {place: labels[node] for place, node in enumerate(nodes) if node in labels}
        return replace(self, values=self.values[:, nodes], names=names, categories=categories)

    def noted(self, *notes: str) -> Self:
        """The same recording, with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def row_label(self, row: int) -> str:
        """Name a row for a message: by its date or time, or else by its number within its trial.

        >>> Recording(np.zeros((9, 1)), ("x",), np.array([0, 5])).row_label(7)
        'row 2 of trial 1'
        """
        trial = int(np.searchsorted(self.trial_starts, row, side="right")) - 1
        label = self.clock.label(row) if self.clock else f"row {row - self.trial_starts[trial]}"
        return label if len(self.trial_starts) == 1 else f"{label} of trial {trial}"

    def ages(self) -> np.ndarray:
        """For each row, how many rows lead up to it with no trial boundary or gap between."""
        rows = np.arange(len(self.values))
        restarts = np.zeros_like(rows)
        restarts[self.trial_starts] = self.trial_starts
        restarts[self.gaps] = self.gaps
        return rows - np.maximum.accumulate(restarts)

    def labels_of_trials(self, trials: np.ndarray | None = None) -> tuple[Hashable, ...]:
        """The labels of some trials, or of all. Trials that have none are numbered from 0."""
        count = len(self.trial_starts)
        labels = self.trial_labels if len(self.trial_labels) == count else range(count)
        return tuple(labels if trials is None else (labels[each] for each in trials.tolist()))

    def trial_of_rows(self) -> np.ndarray:
        """For each row, the number of its trial."""
        lengths = np.diff(self.trial_starts, append=len(self.values))
        return np.repeat(np.arange(len(lengths)), lengths)
