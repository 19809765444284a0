"""Set aside the columns that cannot take part, so that they change nothing for the others."""

from dataclasses import replace

import numpy as np

from sparsedig.design.rows import has_missing
from sparsedig.errors import listed, warn
from sparsedig.recording.recording import Recording

# Unless gaps are filled, a row needs all of its nodes. A column goes when the rest
# would have this many times more rows without it.
COSTLY = 2.0
MIN_VALUES = 30
# Up to 2 to this power, sums of fourth powers stay finite. Large whole numbers also stay whole.
MAX_EXPONENT = 60


def usable_nodes(recording: Recording, fills: bool) -> np.ndarray:
    """The positions of the nodes that vary and are present enough. Warns of the others.

    `fills` says whether gaps will be filled in, and so cost the other nodes nothing.
    """
    values = recording.values
    usable = np.ones(values.shape[1], bool)
    # Most columns show that they vary within their first rows.
    for node in np.flatnonzero(~_varies(values[:64])):
        usable[node] = _varies(values[:, node])
    _warn_of(recording, ~usable, "Constant or empty")
    if has_missing(values):
        costly = np.zeros_like(usable)
        costly[usable] = (_too_few if fills else _costly)(np.isnan(values)[:, usable])
        reason = (
            "Too few values" if fills else "Missing so often that other nodes would lose most rows"
        )
        _warn_of(recording, costly, reason)
        usable &= ~costly
    return np.flatnonzero(usable)


def within_range(recording: Recording) -> Recording:
    """Rescale columns whose squares would overflow or vanish, by powers of two, which is exact."""
    values = recording.values
    if values.dtype.kind != "f" or not values.size:
        return recording
    largest = np.fmax(np.fmax.reduce(values, axis=0), -np.fmin.reduce(values, axis=0))
    exponents = np.frexp(np.nan_to_num(largest))[1]
    widest = min(np.finfo(values.dtype).maxexp // 4, MAX_EXPONENT)
    # LAPACK and Numba take neither half nor extended precision.
    if values.dtype in (np.float32, np.float64) and np.abs(exponents).max() <= widest:
        return recording
    shifts = exponents.clip(-MAX_EXPONENT, MAX_EXPONENT) - exponents
    scaled = np.ldexp(values, shifts, dtype=np.result_type(values, np.float64))
    return replace(recording, values=scaled.astype(np.float64, copy=False))


def _varies(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


def _too_few(missing: np.ndarray) -> np.ndarray:
    present = np.count_nonzero(~missing, axis=0)
    return present < min(MIN_VALUES, present.max(initial=0) / COSTLY)


def _costly(missing: np.ndarray) -> np.ndarray:
    """The columns that would cost the fuller ones most of their windows."""
    costly = np.zeros(missing.shape[1], bool)
    broken = np.zeros(len(missing) - 1, bool)
    for position, node in enumerate(np.argsort(missing.sum(axis=0), kind="stable")):
        with_it = broken | missing[1:, node] | missing[:-1, node]
        if position >= 2 and COSTLY * (~with_it).sum() < (~broken).sum():
            costly[node] = True
        else:
            broken = with_it
    return costly


def _warn_of(recording: Recording, nodes: np.ndarray, reason: str) -> None:
    if nodes.any():
        names = [recording.names[node] for node in np.flatnonzero(nodes)]
        warn(f"{reason}, so left without edges: {listed(names)}.")
