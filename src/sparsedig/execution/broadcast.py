"""How the object that all tasks share reaches each Dask worker, once.

A worker may have any version of sparsedig, or none, and must still be able to say so. What it
unpickles first is therefore defined inside functions here, which makes it travel as code and not
by name. That code may import from sparsedig only in its own body.
"""

import pickle
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import cloudpickle
from distributed import WorkerPlugin, get_worker

from sparsedig.errors import InputError
from sparsedig.execution.build import BUILD
from sparsedig.execution.runner import run_chunk, single_threaded_blas

# These belong to the worker's process.
_held: set["Held"] = set()
_limits = ExitStack()
_opening = threading.Lock()


class Held:
    """A shared object on a worker. BLAS keeps to one thread while any is held."""

    def __init__(self, packed: bytes) -> None:
        self._packed: bytes | None = packed
        self._shared: Any = None
        if not _held:
            _limits.enter_context(single_threaded_blas())
        _held.add(self)

    def run(self, work: bytes, tasks: bytes) -> list[Any]:
        with _opening:
            if self._packed is not None:
                self._shared, self._packed = pickle.loads(self._packed), None
        return run_chunk(pickle.loads(work), self._shared, pickle.loads(tasks))

    def release(self) -> None:
        _held.discard(self)
        if not _held:
            _limits.close()


def build_check() -> Callable[[Any], str | None]:
    """A function that says, on a worker, why that worker may not be used."""
    expected = BUILD

    def refusal(dask_worker: Any) -> str | None:
        try:
            from sparsedig.execution.build import BUILD
        except ImportError as error:
            found = f"has another version of sparsedig, or none that works ({error})"
        else:
            if expected == BUILD:
                return None
            found = f"has sparsedig {BUILD}"
        return (
            f"The Dask worker at {dask_worker.address} {found}, and this program has {expected}. "
            "Their results could differ. Install sparsedig here and on every worker from the same "
            "clone or wheel, then restart the workers."
        )

    return refusal


def broadcast(shared: object) -> WorkerPlugin:
    """A plugin, which the scheduler hands to every worker, also one that joins or restarts later.

    Scattered data would be lost with the workers that hold it, and its copies are thinned out
    whenever they are idle.
    """
    check = build_check()

    class Broadcast(WorkerPlugin):
        def __init__(self, packed: bytes) -> None:
            self.packed = packed

        def setup(self, worker: Any) -> None:
            # Raising here would only stop a worker that is joining, and tell the caller nothing.
            self.refusal = check(worker)
            if self.refusal is None:
                from sparsedig.execution.broadcast import Held

                self.held = Held(self.packed)
            del self.packed

        def teardown(self, worker: Any) -> None:
            if self.refusal is None:
                self.held.release()

    try:
        return Broadcast(cloudpickle.dumps(shared))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(
            f"The estimator cannot be sent to Dask workers: {error}. "
            "Make it picklable, or leave out the client."
        ) from error


def worker_call(work: Callable[[Any, Any], Any], name: str) -> Callable[[bytes], list[Any] | str]:
    """A function of a packed chunk. It gives the results, or the reason to refuse its worker."""
    packed_work = cloudpickle.dumps(work)

    def run(tasks: bytes) -> list[Any] | str:
        plugins: dict[str, Any] = get_worker().plugins
        return plugins[name].refusal or plugins[name].held.run(packed_work, tasks)

    return run
