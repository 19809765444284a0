"""A simulation with its true graph, and what the generators share in making one."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsedig.errors import InputError
from sparsedig.options import is_whole
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording

Seed = int | np.random.Generator | None

BURN_IN = 200
MAX_CELLS = 10**9


@dataclass(frozen=True)
class Simulation:
    """A recording, and each node's true parents."""

    recording: Recording
    parents: dict[Hashable, tuple[Hashable, ...]]

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """The true `(source, target)` pairs."""
        return [(source, target) for target, sources in self.parents.items() for source in sources]

    def table(self) -> pd.DataFrame:
        """The recording as a table that `fit` reads back, from memory or as CSV.

        It has `time`, a column for each node and, with several trials, `trial`. Spikes have a row
        each, with `unit` and `time`.
        """
        recording = self.recording
        if isinstance(recording, SpikeRecording):
            units = np.array(recording.names)[recording.units]
            return pd.DataFrame({"unit": units, "time": recording.times})
        columns = {"trial": recording.trial_of_rows()} if len(recording.trial_starts) > 1 else {}
        columns["time"] = recording.ages()
        for node, values in enumerate(recording.values.T):
            labels = recording.categories.get(node)
            columns[str(recording.names[node])] = (
                values if labels is None else np.array(labels)[values.astype(np.intp)]
            )
        return pd.DataFrame(columns)


def draw_parents(
    random: np.random.Generator, nodes: int, fewest: int, most: int
) -> list[np.ndarray]:
    sizes = np.minimum(random.integers(fewest, most + 1, nodes), nodes - 1)
    others = [np.sort(random.choice(nodes - 1, size, replace=False)) for size in sizes]
    return [sources + (sources >= target) for target, sources in enumerate(others)]


def simulation_of(
    values: np.ndarray, parents: list[np.ndarray], starts: np.ndarray | None = None
) -> Simulation:
    names = tuple(f"x{node}" for node in range(len(parents)))
    truth: dict[Hashable, tuple[Hashable, ...]] = {
        name: tuple(names[source] for source in sources)
        for name, sources in zip(names, parents, strict=True)
    }
    return Simulation(
        Recording(values, names, np.zeros(1, np.int64) if starts is None else starts), truth
    )


def check_sizes(nodes: int, rows: int, **counts: int) -> None:
    for name, count in {"nodes": nodes, **counts, "rows": rows}.items():
        if not is_whole(count, least := 2 if name in ("nodes", "rows") else 1):
            raise InputError(f"{name} must be a whole number from {least} up, not {count!r}.")
    if nodes * rows > MAX_CELLS:
        raise InputError(
            f"{nodes:,} nodes × {rows:,} rows is past the limit of {MAX_CELLS:,} values."
        )
