"""The one way that kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial function that releases the GIL, cached on disk wherever that is possible."""
    # Numba only watches a kernel's own file. Naming the cache after the whole folder keeps it
    # fresh when a callee next door changes.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(nogil=True, error_model="numpy")(function)


def step(function: Callable[..., Any], inline: bool = False) -> Any:
    """Compile part of a kernel. It may not allocate, and so pays nothing for reference counts."""
    return numba.extending.register_jitable(
        _nrt=False,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        forceinline=inline,
    )(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A step that is always merged into its caller, so that constant arguments reach its loops."""
    return step(function, inline=True)


@cache
def _fingerprint(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))
