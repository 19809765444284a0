"""How the object that all tasks share reaches each Dask worker, once."""

import pickle
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import cloudpickle
from distributed import WorkerPlugin, get_worker

from sparsedig.errors import InputError
from sparsedig.execution.runner import run_chunk, single_threaded_blas

# These belong to the worker's process.
_held: set["Broadcast"] = set()
_limits = ExitStack()
_opening = threading.Lock()


class Broadcast(WorkerPlugin):
    """The scheduler hands a plugin to every worker, also to one that joins or restarts later.

    Scattered data would be lost with the workers that hold it, and its copies are thinned out
    whenever they are idle.
    """

    def __init__(self, shared: object) -> None:
        try:
            self._packed: bytes | None = cloudpickle.dumps(shared)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"The estimator cannot be sent to Dask workers: {error}. "
                "Make it picklable, or leave out the client."
            ) from error
        self._shared: Any = None

    def setup(self, worker: Any) -> None:
        if not _held:
            _limits.enter_context(single_threaded_blas())
        _held.add(self)

    def teardown(self, worker: Any) -> None:
        _held.discard(self)
        if not _held:
            _limits.close()

    def open(self) -> Any:
        with _opening:
            if self._packed is not None:
                self._shared, self._packed = pickle.loads(self._packed), None
        return self._shared


def run_on_worker(work: Callable[[Any, Any], Any], broadcast: str, tasks: bytes) -> list[Any]:
    plugins: dict[str, Any] = get_worker().plugins
    return run_chunk(work, plugins[broadcast].open(), pickle.loads(tasks))
