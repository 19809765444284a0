"""Digests that tell whether stored work is about the same data and settings."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from sparsedig.options import Options
from sparsedig.recording import Recording

# The options that change what a parent set is worth. The others only change which are wanted.
VALUED = ("lag", "target_lag", "correction", "adjust")
# The attributes of a recording that change a value. Stored checkpoints depend on this list.
DATA = (
    *("values", "trial_starts", "gaps", "skipped"),
    *("times", "units", "trials", "spans", "open_ended"),
)
BLOCK_BYTES = 1 << 24
MAX_DEPTH = 8


def fit_fingerprint(recording: Recording, options: Options) -> dict[str, str]:
    """What a checkpoint must agree on, under the names that a refusal gives."""
    data = {name: getattr(recording, name) for name in DATA if hasattr(recording, name)}
    estimator = options.estimator
    if not isinstance(estimator, str) and hasattr(estimator, "settings"):
        # Other attributes of a caller's own estimator may change as it runs.
        stated = estimator if is_dataclass(estimator) else type(estimator)
        estimator = stated, estimator.settings()
    return {
        "data": digest(data),
        "estimator": digest(estimator),
        "covariates": digest(options.covariates),
    } | {name: str(getattr(options, name)) for name in VALUED}


def digest(*values: object) -> str:
    """A short name for some values, the same in every process.

    >>> digest([1, 2]) == digest((1, np.int64(2))) != digest([2, 1])
    True
    """
    state = hashlib.sha256()
    for piece in _pieces(values, MAX_DEPTH):
        state.update(piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece)
    return state.hexdigest()[:24]


def _pieces(value: Any, depth: int) -> Iterator[str | bytes]:
    if isinstance(value, Integral):
        yield f"{int(value)},"
    elif isinstance(value, Real):
        yield f"{float(value)!r},"
    elif value is None or isinstance(value, str | bytes | os.PathLike):
        yield f"{str(value)!r},"
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype.str}{value.shape}"
        rows = np.atleast_1d(value)
        step = max(BLOCK_BYTES * len(rows) // max(rows.nbytes, 1), 1)
        yield from (rows[start : start + step].tobytes() for start in range(0, len(rows), step))
    elif depth:
        yield "("
        for part in _parts(value):
            yield from _pieces(part, depth - 1)
        yield ")"


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, Set):
        return sorted(value, key=str)
    if isinstance(value, list | tuple | range | np.ndarray):
        return list(value)
    # Anything else goes by its name and public state: its `repr` may hold an address.
    if hasattr(value, "__qualname__"):
        return [value.__qualname__]
    return [type(value).__qualname__, _state(value)]


def _state(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value) if each.repr}
    state = getattr(value, "__dict__", {})
    return {name: each for name, each in state.items() if not name.startswith("_")}
