"""The best graph with a fixed number of parents for each node."""

import numpy as np

from sparsedig.estimators.scorer import Scorer
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.graph import Graph, Pick, proved


class InDegree:
    """The goal of giving every row of the table its most parents."""

    def floors(self, table: ParentTable) -> np.ndarray:
        sizes = np.arange(table.lower.shape[1])
        return np.where(sizes == table.most[:, None], table.lower, np.inf)

    def depths(self, table: ParentTable) -> np.ndarray:
        return table.most

    def graph(self, table: ParentTable) -> Graph:
        cells = np.arange(len(table.most)), table.most
        picks = [
            Pick(choices.target, sets[size], value)
            for choices, sets, size, value in zip(
                table.choices,
                table.sets,
                table.most.tolist(),
                table.lower[cells].tolist(),
                strict=True,
            )
            if sets[size]
        ]
        information = float(table.lower[cells].sum())
        bound = proved(information, float(np.maximum(table.upper, table.lower)[cells].sum()))
        # Smaller sets were never searched, as this structure has no use for them.
        complete = table.widest if bound == information else 0
        return Graph(sum(len(pick.parents) for pick in picks), information, bound, complete, picks)


def in_degree_graph(
    scorer: Scorer, choices: list[Choices], connected: bool, search: Search
) -> Graph:
    table = ParentTable(scorer, choices, len(scorer.widths))
    search.fill(table, InDegree())
    return InDegree().graph(table)
