"""The best graph with a fixed number of parents for each node."""

import numpy as np

from sparsedig.estimators.scorer import Scorer
from sparsedig.search import Choices, Search
from sparsedig.search.enumeration import check_device
from sparsedig.structures.connected import connected_graph
from sparsedig.structures.graph import Graph
from sparsedig.structures.largest import best_sets, graph_of


def in_degree_graph(
    scorer: Scorer, choices: list[Choices], connected: bool, search: Search
) -> Graph:
    """Give each target its most parents. If `connected`, one root has none and reaches all."""
    if connected:
        check_device(search.runner, scorer)  # a tree may be found with no search to check it
        return connected_graph(scorer, choices, search)
    found = best_sets(scorer, choices, np.full(len(choices), -np.inf), search)
    return graph_of([pick for pick, _ in found], sum(bound for _, bound in found))
