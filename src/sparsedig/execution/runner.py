"""Run tasks in chunks on a pool of threads, and hand back the results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from itertools import chain, islice
from typing import Any, Self, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
from threadpoolctl import ThreadpoolController

from sparsedig.execution.checkpoint import Checkpoint
from sparsedig.execution.deadline import Deadline, Stopped
from sparsedig.execution.progress import Progress

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
# `Runner.each`, for code that needs no more of a runner.
Mapper = Callable[[Callable[[Any], Any], list[Any], float], Iterable[Any]]

# Tasks are gathered into chunks of about this many nanoseconds: enough to hide the hand-over.
CHUNK_WORK = 4e6


class Runner:
    """Owns the threads, the progress bar and the checkpoint for the length of one call.

    Args:
        deadline: After it, work that may be left out raises `Stopped`.
        device: Where exhaustive searches should run.
        interruptible: Ctrl-C only brings the deadline forward. Otherwise it ends the call.
    """

    def __init__(
        self,
        workers: int | None = None,
        progress: bool | None = False,
        deadline: Deadline | None = None,
        device: str = "cpu",
        checkpoint: Checkpoint | None = None,
        interruptible: bool = False,
    ) -> None:
        self.workers = workers or _processors()
        self.progress, self.device, self.checkpoint = Progress(progress), device, checkpoint
        self.deadline, self._interruptible = deadline or Deadline(), interruptible
        self._pool = ThreadPoolExecutor(self.workers)
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._exits.enter_context(self.deadline.expiring_on_interrupt())
        self._exits.enter_context(single_threaded_blas())
        self._exits.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        self._exits.callback(self.progress.close)
        if self.checkpoint:
            self._exits.callback(self.checkpoint.save)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._exits.close()
        if error is None:
            self._pass_on_interrupt()

    def _pass_on_interrupt(self) -> None:
        if self.deadline.interrupted and not self._interruptible:
            raise KeyboardInterrupt

    def threads(self) -> int:
        """How many tasks `map` runs at once."""
        return self.workers

    def chunk_work(self, total: float) -> float:
        """The work that is handed over at a time, out of this much in all."""
        return CHUNK_WORK

    def each(
        self, work: Callable[[Task], Result], tasks: list[Task], cost: float
    ) -> Iterator[Result]:
        """Apply `work` to tasks that all have the same cost, always in this process."""
        costed = ((task, cost) for task in tasks)
        return (result for _, result in Runner.map(self, lambda _, task: work(task), None, costed))

    def map(
        self,
        work: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Iterable[tuple[Task, float]],
        optional: bool = False,
        total: float | None = None,
    ) -> Iterator[tuple[Task, Result]]:
        """Yield each task with `work(shared, task)`. Tasks come with their costs, and lazily.

        Args:
            optional: Raise `Stopped` once the deadline has passed.
            total: The sum of the costs, if `tasks` is not a list. A cluster sizes chunks by it.
        """
        chunks = chunked(tasks, CHUNK_WORK)
        first = list(islice(chunks, 2))
        # A kernel cannot be interrupted, so only light work stays on the calling thread.
        light = len(first) == 1 and first[0][1] < 10 * CHUNK_WORK
        pending: deque[tuple[list[Task], float, Future[list[Result]]]] = deque()
        try:
            for chunk, cost in chain(first, chunks):
                self._check(optional)
                if light or (self.workers == 1 and cost < 10 * CHUNK_WORK and not pending):
                    yield from zip(chunk, run_chunk(work, shared, chunk), strict=True)
                    self.progress.advance(cost)
                    continue
                pending.append((chunk, cost, self._pool.submit(run_chunk, work, shared, chunk)))
                if len(pending) > 2 * self.workers:
                    yield from self._collect(*pending.popleft(), optional)
            while pending:
                yield from self._collect(*pending.popleft(), optional)
        finally:
            for *_, future in pending:
                future.cancel()

    def _collect(
        self, chunk: list[Task], cost: float, future: Future[list[Result]], optional: bool
    ) -> Iterator[tuple[Task, Result]]:
        while not wait([future], timeout=0.1).done:
            self._check(optional)
        self.progress.advance(cost)
        return zip(chunk, future.result(), strict=True)

    def _check(self, optional: bool) -> None:
        self._pass_on_interrupt()
        if optional and self.deadline.passed:
            raise Stopped
        if self.checkpoint:
            self.checkpoint.save_if_due()


def run_chunk(work: Callable[[Any, Task], Result], shared: Any, chunk: list[Task]) -> list[Result]:
    return [work(shared, task) for task in chunk]


def chunked(tasks: Iterable[tuple[Task, float]], work: float) -> Iterator[tuple[list[Task], float]]:
    chunk, total = [], 0.0
    for task, cost in tasks:
        chunk.append(task)
        total += cost
        if total >= work:
            yield chunk, total
            chunk, total = [], 0.0
    if chunk:
        yield chunk, total


def single_threaded_blas() -> AbstractContextManager[Any]:
    """BLAS sums in an order that depends on its threads. Ours split the work instead."""
    return _libraries().limit(limits=1, user_api="blas")


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
