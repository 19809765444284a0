"""The one way that kernels are compiled."""

import gc
import logging
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial function that releases the GIL, cached on disk wherever that is possible."""
    # Numba only watches a kernel's own file. Naming the cache after the whole folder keeps it
    # fresh when a callee next door changes.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled.compile = _without_collection()(compiled.compile)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)  # as `cache=True` does with Numba's own class
    return compiled


@contextmanager
def _without_collection() -> Iterator[None]:
    """Compiling makes so many objects that looking for garbage takes a tenth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def subroutine(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function that only kernels call. With no entry from Python, that is quicker."""
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    return numba.extending.register_jitable(**options)(function)


def step(function: Callable[..., Any], inline: bool = False) -> Any:
    """Compile part of a kernel. It may not allocate, and so pays nothing for reference counts."""
    return subroutine(function, _nrt=False, forceinline=inline)


def inlined(function: Callable[..., Any]) -> Any:
    """A step that is always merged into its caller, so that constant arguments reach its loops."""
    return step(function, inline=True)


class _Cache(FunctionCache):
    """Numba's cache, except that its files can only save time, and never end a run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            _say_not_kept(error.strerror)


class _CheckedFiles(IndexDataCacheFile):
    """Files in which anything damaged counts as absent, and so is compiled and written again.

    A damaged pickle can raise any error. Damaged machine code would crash the process, hence the
    checksum. After a failed write the index can point at older code, hence the label.
    """

    def save(self, key: Any, data: Any) -> None:
        packed = dumps(((key, numba.__version__), data))
        super().save(key, (zlib.crc32(packed), packed))

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            checksum, packed = super().load(key)
            if zlib.crc32(packed) == checksum:
                label, data = pickle.loads(packed)
                return data if label == (key, numba.__version__) else None
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}


@cache
def _say_not_kept(reason: str) -> None:
    # Numba would turn a warning that is set to raise into an error of the calling kernel.
    logging.getLogger("sparsedig").warning(
        "The compiled code could not be saved (%s), so the next run will compile again. "
        "To keep it, set NUMBA_CACHE_DIR to a folder that can be written.",
        reason,
    )


@cache
def _fingerprint(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))
