"""When each row of a recording was taken."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Clock:
    """The time stamp of each row, and the usual step between rows.

    Attributes
    ----------
    stamps : pandas.Index
        One for each row: dates, durations or numbers. A period is held as its first moment.
    step : pandas.Timedelta, float or None
        The usual step: a duration for dates and durations, else a number. None if no trial has
        two different stamps.
    step_name : str
        The step in words, such as "1 month", "1 trading day" or "0.004".
    is_uneven : bool
        Whether steps differ in length by nature, and not just by gaps.
    """

    stamps: "pd.Index"
    step: Any
    step_name: str
    is_uneven: bool = False

    def take(self, rows: np.ndarray | slice) -> Self:
        """The clock of some rows."""
        return replace(self, stamps=self.stamps[rows])

    def label(self, row: int) -> str:
        """A row's stamp, as a message shows it."""
        return ("" if self.stamps.dtype.kind == "M" else "time ") + spell(self.stamps[row])


def elapsed(stamps: "pd.Index") -> np.ndarray:
    """The time since the earliest stamp, as floats: in seconds for dates and durations."""
    if stamps.dtype.kind == "f":
        return stamps.to_numpy(float) - stamps.min()
    dated = stamps.dtype.kind in "Mm"
    ticks = stamps.asi8 if dated else stamps.to_numpy().astype(np.int64, copy=False)
    # Subtracting first keeps nanoseconds exact. Centuries of them fit only an unsigned number.
    ticks = (ticks - ticks.min()).view(np.uint64).astype(float)
    return ticks / (np.timedelta64(1, "s") / np.timedelta64(1, stamps.unit)) if dated else ticks


def typical(steps: np.ndarray) -> float:
    """The lower median: a step that really occurs. 0 if there is none."""
    middle = (len(steps) - 1) // 2
    return float(np.partition(steps, middle)[middle]) if len(steps) else 0.0


def known(stamps: "pd.Index") -> np.ndarray:
    """Which stamps are neither missing nor infinite."""
    return np.isfinite(stamps.to_numpy()) if stamps.dtype.kind == "f" else ~stamps.isna()


def spell(stamp: Any) -> str:
    """Show a date, a duration or a number briefly.

    >>> import pandas as pd
    >>> spell(pd.Timestamp("2020-01-31")), spell(pd.Timedelta("90s")), spell(0.1 + 0.2)
    ('2020-01-31', '00:01:30', '0.3')
    """
    if isinstance(stamp, int | np.integer):
        return str(stamp)
    if isinstance(stamp, float | np.floating):
        return f"{stamp:.15g}"
    return str(stamp).removeprefix("0 days ").removesuffix(" 00:00:00")
