"""Run the chunks of `map` on a Dask cluster."""

import math
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from typing import Any, Self

import cloudpickle
from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError

from sparsedig.errors import InputError
from sparsedig.execution.broadcast import broadcast, build_check, worker_call
from sparsedig.execution.runner import CHUNK_WORK, Result, Runner, Shared, Task, chunked

# A chunk's work, in rough nanoseconds. The scheduler spends a millisecond or two on each, so
# chunks grow with the cluster, which keeps their number per second level.
USUAL_CHUNK, CHUNK_PER_THREAD = 5e8, 5e6
CHUNKS_PER_THREAD = 16  # short stages are cut at least this finely, so that all finish together
AHEAD = 4  # chunks under way for each thread
KEPT_BROADCASTS = 4
RECOUNT_SECONDS = 2.0
BROADCAST_PREFIX = "sparsedig "


def connect(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _heed_refusals(answers: Iterable[object]) -> None:
    """A worker with another build of sparsedig answers with a message."""
    for answer in answers:
        if isinstance(answer, str):
            raise InputError(answer)


class ClusterRunner(Runner):
    """A runner whose `map` uses the caller's client, and leaves nothing behind on its cluster."""

    def __init__(self, client: Client, *settings: Any) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise InputError(
                f"client must be a blocking dask.distributed.Client, not {client!r}. "
                "For an address or a cluster, pass Client(...) of it."
            )
        if client.status != "running":
            raise InputError(f"The Dask client is {client.status}. Pass one that is connected.")
        super().__init__(*settings)
        self._client = client
        self._broadcasts: dict[str, object] = {}
        self._threads, self._counted = 0, -math.inf

    def __enter__(self) -> Self:
        with self._explained():
            self._remove_orphans()
            # A worker that does not answer may have left. If not, its first chunk checks it.
            answers = self._client.run(build_check(), on_error="ignore")
            _heed_refusals(answers.values())
            if not answers:
                self.progress.say("Waiting for the Dask cluster's first worker.")
        self._exits.callback(self._keep_broadcasts, 0)
        return super().__enter__()

    def threads(self) -> int:
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            with self._explained():
                self._threads = sum(self._client.nthreads().values())
            self._counted = time.monotonic()
        return max(self._threads, 1)

    def chunk_work(self, total: float) -> float:
        largest = max(USUAL_CHUNK, CHUNK_PER_THREAD * self.threads())
        return min(max(total / (CHUNKS_PER_THREAD * self.threads()), 5 * CHUNK_WORK), largest)

    def map(
        self,
        work: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Iterable[tuple[Task, float]],
        optional: bool = False,
        total: float | None = None,
    ) -> Iterator[tuple[Task, Result]]:
        if total is None:
            total = sum(cost for _, cost in tasks) if isinstance(tasks, list) else 0.0
        chunks = chunked(tasks, self.chunk_work(total))
        pending: deque[tuple[list[Task], float, Future]] = deque()
        try:
            while True:
                self._check(optional)
                with self._explained():
                    fresh = list(islice(chunks, max(AHEAD * self.threads() - len(pending), 0)))
                    pending.extend(self._submit(work, shared, fresh))
                    if not pending:
                        return
                    finished = self._leading_results([future for *_, future in pending])
                for results in finished:
                    chunk, cost, _ = pending.popleft()
                    self.progress.advance(cost)
                    yield from zip(chunk, results, strict=True)
        finally:
            for *_, future in pending:
                future.release()

    def _submit(
        self,
        work: Callable[[Shared, Task], Result],
        shared: Shared,
        chunks: list[tuple[list[Task], float]],
    ) -> list[tuple[list[Task], float, Future]]:
        if not chunks:
            return []
        # Packed as bytes, so that Dask neither searches the tasks for keys nor rebuilds them.
        call = worker_call(work, self._broadcast(shared))
        packed = [cloudpickle.dumps(chunk) for chunk, _ in chunks]
        keys = [f"sparsedig-{uuid.uuid4().hex}" for _ in chunks]
        futures = self._client.map(call, packed, key=keys)
        return [(*chunk, future) for chunk, future in zip(chunks, futures, strict=True)]

    def _leading_results(self, futures: list[Future]) -> list[Any]:
        """The results up to the first that is not ready, in one round trip."""
        if not futures[0].done():
            with suppress(TimeoutError):
                futures[0].exception(timeout=0.1)  # waits, and fetches no result
        done = list(takewhile(Future.done, futures))
        results = self._client.gather(done) if done else []
        _heed_refusals(results)
        return results

    def _broadcast(self, shared: object) -> str:
        """The name under which every worker holds `shared`."""
        for name, held in self._broadcasts.items():
            if held is shared:
                self._broadcasts[name] = self._broadcasts.pop(name)
                return name
        self._keep_broadcasts(KEPT_BROADCASTS - 1)
        name, plugin = f"{BROADCAST_PREFIX}{self._client.id} {uuid.uuid4().hex}", broadcast(shared)
        self._broadcasts[name] = shared
        self._client.register_plugin(plugin, name=name)
        return name

    def _keep_broadcasts(self, newest: int) -> None:
        while len(self._broadcasts) > newest:
            name = next(iter(self._broadcasts))
            del self._broadcasts[name]
            self._remove(name)

    def _remove(self, name: str) -> None:
        # A cluster that has gone, or a worker that never got the broadcast, has nothing to free.
        with suppress(Exception):
            self._client.unregister_worker_plugin(name)

    def _remove_orphans(self) -> None:
        """Free the broadcasts of runs that were killed."""
        names, clients = self._client.run_on_scheduler(
            lambda dask_scheduler: ([*dask_scheduler.worker_plugins], [*dask_scheduler.clients])
        )
        for name in names:
            owner = name.removeprefix(BROADCAST_PREFIX).rpartition(" ")[0]
            if name.startswith(BROADCAST_PREFIX) and owner not in clients:
                self._remove(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Say what a failure of the cluster means."""
        try:
            yield
        except KilledWorker as error:
            raise InputError(
                "Several Dask workers died on the same chunk of work, most likely for lack of "
                "memory. Give each worker more."
            ) from error
        except ModuleNotFoundError as error:
            raise InputError(
                f"The Dask cluster cannot import {error.name or error}. Install the same packages "
                "on every worker as here, then restart the workers."
            ) from error
        except Exception as error:
            lost = isinstance(error, CancelledError | CommClosedError)
            if not lost and self._client.status == "running":
                raise
            raise InputError(
                "The connection to the Dask cluster was lost. With a checkpoint, a rerun resumes."
            ) from error
