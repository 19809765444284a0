"""How much work is left in a table, and how to say so."""

import math

import numpy as np

from sparsedig.execution import Runner
from sparsedig.search.table import ParentTable

ENDLESS = 1e24
_UNITS = {"years": 3.2e7, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def remaining_work(table: ParentTable, cells: np.ndarray, enough: float) -> float:
    """The work of closing cells without pruning, added up only until it passes `enough`."""
    total = 0.0
    for row in np.flatnonzero(cells.any(axis=1)).tolist():
        swept = table.scorer.sweep_cost(*table.choices[row][:3])
        total += min(swept, row_work(table, row, cells[row], min(swept, enough)))
        if total > enough:
            break
    return total


def row_work(table: ParentTable, row: int, cells: np.ndarray, enough: float) -> float:
    total = 0.0
    for size in np.flatnonzero(cells).tolist():
        total += table.scorer.cost(table.choices[row].branch(size))
        if total > enough:
            break
    return total


def size_notice(table: ParentTable, cells: np.ndarray, work: float, runner: Runner) -> str:
    """The number of sets in the open cells, and the time that `work` is expected to take."""
    advice = "A time limit or an in-degree limit shortens it."
    if work > ENDLESS:
        return f"A complete search may have over 1e+15 parent sets and take millennia. {advice}"
    sets = sum(table.choices[row].branch(size).sets for row, size in np.argwhere(cells).tolist())
    on_gpu = runner.device == "cuda"
    seconds = math.ceil(work / (1 if on_gpu else runner.threads()) / 1e9)
    unit = next((name for name, each in _UNITS.items() if seconds >= 2 * each), "seconds")
    place = " on one CPU core; a GPU is far quicker" if on_gpu else ""
    bound = "at most" if table.scorer.prunes else "about"
    return (
        f"A complete search has {sets:.2g} parent sets left, and takes {bound} "
        f"{seconds / _UNITS[unit]:,.0f} {unit}{place}. {advice}"
    )
