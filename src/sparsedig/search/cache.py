"""A table's finished work, as it is kept in a checkpoint."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sparsedig.estimators.scorer import Outcome, Scorer
from sparsedig.execution import Runner
from sparsedig.execution.checkpoint import Checkpoint
from sparsedig.execution.fingerprint import digest
from sparsedig.search.table import ParentTable


class TableCache:
    """Reads and writes the records of one table. With no checkpoint, it remembers nothing.

    A record's key says what was asked, not when or for which `k`. A rerun takes the same course
    as a fresh one, and finds the answers that are there.
    """

    def __init__(self, runner: Runner, table: ParentTable, checkpoint: Checkpoint | None) -> None:
        self.runner, self.table, self._checkpoint = runner, table, checkpoint
        self.remembers = checkpoint is not None
        self._row_names: dict[int, str] = {}
        self._cell_keys: dict[tuple[int, int], str] = {}
        self._scorer_name = table.scorer.identity() if checkpoint else ""

    def map(
        self,
        kind: str,
        work: Callable[[Scorer, Any], list[Outcome]],
        tasks: list[tuple[Any, float]],
        optional: bool = False,
    ) -> Iterator[tuple[Any, list[Outcome]]]:
        """`Runner.map`, for tasks that begin with a row and its choices.

        `kind` names the work in checkpoints, and so must never change.
        """
        scorer, checkpoint = self.table.scorer, self._checkpoint
        if checkpoint is None:
            yield from self.runner.map(work, scorer, tasks, optional)
            return
        keys = [digest(self._row_name(task[0]), kind, *task[2:]) for task, _ in tasks]
        records = [checkpoint.get(key) for key in keys]
        missing = [each for each, record in zip(tasks, records, strict=True) if record is None]
        results = self.runner.map(work, scorer, missing, optional)
        for (task, cost), key, record in zip(tasks, keys, records, strict=True):
            if record is None:
                record = [(each.value, each.parents) for each in next(results)[1]]
                checkpoint.put(key, record)
            else:
                self.runner.progress.advance(cost)
            yield task, [Outcome(value, tuple(parents)) for value, parents in record]

    def restore(self, row: int, size: int) -> Any:
        """Offer the table a cell's stored set, and return how far its search had come."""
        if not self._checkpoint or not (record := self._checkpoint.get(self._cell(row, size))):
            return None
        value, parents, progress = record
        if parents:
            self.table.offer(row, Outcome(value, tuple(parents)))
        return progress

    def store(self, row: int, size: int, progress: Any) -> None:
        """Keep a cell's best set, with how far its search has come."""
        if self._checkpoint:
            parents = self.table.sets[row].get(size, ())
            best = self.table.lower.item(row, size) if parents else None, parents
            self._checkpoint.put(self._cell(row, size), [*best, progress])

    def _cell(self, row: int, size: int) -> str:
        if (row, size) not in self._cell_keys:
            sample = self._sample(row, self.table.choices[row].candidates[:size])
            self._cell_keys[row, size] = digest(self._row_name(row), "cell", size, sample)
        return self._cell_keys[row, size]

    def _row_name(self, row: int) -> str:
        if row not in self._row_names:
            target, required, candidates, _ = self.table.choices[row]
            values = (
                self._sample(row, candidates[-1:]),
                _rounded(self.table.scorer.penalties(target)),
            )
            self._row_names[row] = digest(self._scorer_name, target, required, candidates, values)
        return self._row_names[row]

    def _sample(self, row: int, sources: np.ndarray) -> np.ndarray:
        """One set's value. It tells apart scorers that look alike, such as an edited estimator."""
        target, required, *_ = self.table.choices[row]
        parents = tuple(sorted((*required, *sources.tolist())))
        return _rounded(self.table.scorer.information(target, parents))


def _rounded(bits: float | np.ndarray) -> np.ndarray:
    """Without the last digits, which depend on the processor, or the sign of zero."""
    return np.atleast_1d(np.round(bits, 8) + 0.0)
