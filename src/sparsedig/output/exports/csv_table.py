"""Tables as CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

from sparsedig.results import Network
from sparsedig.results.names import visible
from sparsedig.results.tables import edge_table

_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(graph: Network) -> str:
    """The edge list. Nodes without edges have no row."""
    return csv_text(edge_table(graph))


def csv_text(table: pd.DataFrame) -> str:
    """Any table as CSV in which text stays text."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "boolean"]):
        table[name] = table[name].map(_spreadsheet_text, na_action="ignore")
    return table.rename(columns=_spreadsheet_text).to_csv(index=False, lineterminator="\n")


def _spreadsheet_text(value: object) -> str:
    """Keep a spreadsheet from running a cell as a formula.

    >>> [_spreadsheet_text(cell) for cell in ("=1+1", "-1.5", "-A1")]
    ["'=1+1", '-1.5', "'-A1"]
    """
    text = visible(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
