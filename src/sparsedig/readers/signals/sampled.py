"""Channels that an instrument sampled, with their times in seconds."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option
from sparsedig.readers.clock import on_clock
from sparsedig.readers.options import ReadOptions, check_distinct
from sparsedig.recording import Recording
from sparsedig.recording.joining import side_by_side


def sampled(
    series: Recording, seconds: np.ndarray, trials: np.ndarray | None, options: ReadOptions
) -> Recording:
    """Put channels on the clock."""
    return bare(on_clock(series, pd.Index(seconds), trials, "seconds", options))


def bare(recording: Recording) -> Recording:
    """With no gap there are no skipped steps, which would be part of a checkpoint's key."""
    kept = {name: value for name, value in vars(recording).items() if name != "skipped"}
    return recording if len(recording.gaps) else Recording(**kept)


def merged(parts: Sequence[Recording], wanted: list[Hashable], options: ReadOptions) -> Recording:
    """Put the wanted channels of several signals side by side."""
    check_distinct(wanted)
    parts = [part.select(np.flatnonzero([n in wanted for n in part.names])) for part in parts]
    parts = [part for part in parts if part.names]
    whole = parts[0] if len(parts) == 1 else side_by_side(parts)
    if options.resample is None and any(len(part.values) < len(whole.values) for part in parts):
        steps = [f"{listed(part.names, 3)}: {part.clock.step_name}" for part in parts if part.clock]
        raise InputError(
            f"The channels have different clocks (steps of {'; '.join(steps[:4])}). Give them one "
            f"with {option('resample')}, or choose some that share one with {option('columns')}."
        )
    if options.resample is None:
        whole = replace(parts[0], values=whole.values, names=whole.names)
    return whole.select(np.array([whole.position(name) for name in wanted]))
