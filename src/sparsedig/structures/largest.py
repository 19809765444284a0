"""Search only the largest parent set that each choice allows."""

import numpy as np

from sparsedig.estimators.scorer import Scorer
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.graph import Graph, Pick, proved


class Largest:
    """The goal of giving every row of the table its most parents, where that beats its floor."""

    def __init__(self, floors: np.ndarray) -> None:
        self._floors = floors[:, None]

    def floors(self, table: ParentTable) -> np.ndarray:
        wanted = np.arange(table.lower.shape[1]) == table.most[:, None]
        return np.where(wanted, np.maximum(table.lower, self._floors), np.inf)

    def depths(self, table: ParentTable) -> np.ndarray:
        return table.most

    def has_answer(self, table: ParentTable) -> bool:
        return all(most in sets for most, sets in zip(table.most.tolist(), table.sets, strict=True))


def best_sets(
    scorer: Scorer, choices: list[Choices], floors: np.ndarray, search: Search
) -> list[tuple[Pick, float]]:
    """For each choice, the best set found and a bound on all. Below its floor, any set will do."""
    if not choices:
        return []
    table = ParentTable(scorer, choices, len(scorer.widths))
    search.fill(table, Largest(floors))
    upper = np.maximum(table.upper, table.lower)
    return [
        (
            Pick(each.target, table.sets[row][size], table.lower.item(row, size)),
            upper.item(row, size),
        )
        for row, (each, size) in enumerate(zip(choices, table.most.tolist(), strict=True))
    ]


def graph_of(picks: list[Pick], upper_bound: float) -> Graph:
    """The single graph of a structure that has no smaller budgets."""
    picks = [pick for pick in picks if pick.parents]
    sizes, information = [len(pick.parents) for pick in picks], sum(pick.value for pick in picks)
    bound = proved(information, upper_bound)
    # Smaller sets were never searched, as these structures have no use for them.
    complete = max(sizes, default=0) if bound == information else 0
    return Graph(sum(sizes), float(information), float(bound), complete, picks)
