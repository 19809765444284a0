"""Diebold and Yilmaz's table of who accounts for whose forecast errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Connectedness:
    """The forecast-error variance decomposition, and its sums. All are in percent.

    Attributes
    ----------
    table : pandas.DataFrame
        The share of each target (a row) that shocks to each source (a column) account for. Rows
        add up to 100. This is the field's layout, and the transpose of `Network.adjacency`'s.
    horizon : int
        The steps that the forecast looks ahead.

    Examples
    --------
    >>> found = Connectedness(pd.DataFrame([[100.0, 0.0], [40.0, 60.0]]), 10)
    >>> found.total, found.indices["net"].tolist()
    (20.0, [40.0, -40.0])
    """

    table: pd.DataFrame
    horizon: int

    @property
    def indices(self) -> pd.DataFrame:
        """For each node: what it gives `to` the others, takes `from` them, and the `net`."""
        shares = self.table.to_numpy()
        given, taken = (shares.sum(axis=axis) - shares.diagonal() for axis in (0, 1))
        columns = {"to": given, "from": taken, "net": given - taken}
        return pd.DataFrame(columns, self.table.index.rename("node"))

    @property
    def total(self) -> float:
        """The mean share that comes from other nodes."""
        return float(np.mean(self.indices["from"]))

    def __repr__(self) -> str:
        return f"Total connectedness {self.total:.1f}% at horizon {self.horizon}\n{self.indices}"
