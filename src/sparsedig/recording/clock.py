"""When each row of a recording was taken."""

from collections.abc import Sequence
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
    """

    stamps: "pd.Index"
    step: "pd.Timedelta | float | None"
    step_name: str

    def take(self, rows: np.ndarray | slice) -> Self:
        """The clock of some rows."""
        return replace(self, stamps=self.stamps[rows])

    def label(self, row: int) -> str:
        """A row's stamp, as a message shows it."""
        return ("" if self.stamps.dtype.kind == "M" else "time ") + spell(self.stamps[row])


def joined(clocks: Sequence[Clock | None]) -> Clock | None:
    """Lay clocks end to end. None unless all are there, and of one kind."""
    known = [clock for clock in clocks if clock is not None]
    if len(known) < len(clocks):
        return None
    stamps = known[0].stamps.append([clock.stamps for clock in known[1:]])
    longest = max(known, key=lambda clock: len(clock.stamps))
    return None if stamps.dtype == object else replace(longest, stamps=stamps)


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
    return str(stamp).removesuffix(" 00:00:00").removeprefix("0 days ")
