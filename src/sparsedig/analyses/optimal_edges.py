"""The paper's two algorithms, on a caller's own measure."""

from collections.abc import Hashable, Iterable

import numpy as np

from sparsedig.analyses.budgets import budgets_of
from sparsedig.errors import InputError, listed
from sparsedig.estimators.oracle import Information, OracleScorer
from sparsedig.execution import Runner
from sparsedig.options import Options, PerNode, is_whole
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.search import Search
from sparsedig.structures.knowledge import apply_knowledge
from sparsedig.structures.optimum import best_graphs


def optimal_edges(
    information: Information,
    nodes: int | Iterable[Hashable],
    k: int,
    *,
    max_parents: PerNode | None = None,
    search: str = "exact",
) -> Network:
    """Run the paper's two algorithms on your own measure.

    Parameters
    ----------
    information
        Called as `information(target, parents)` with a tuple of one or more nodes,
        in the order of `nodes`. No parents are worth 0.
    nodes
        The nodes' labels, or how many there are.
    k
        The number of edges.
    max_parents, search
        As in `fit`.

    Returns
    -------
    Network

    Examples
    --------
    >>> worth = {("c", ("a", "b")): 1.0, ("b", ("a",)): 0.4}
    >>> network = optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
    >>> network.parents["c"], network.at(1).parents["b"]
    (('a', 'b'), ('a',))
    """
    names = tuple(range(nodes) if isinstance(nodes, int | np.integer) else nodes)
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError(f"nodes must be two or more distinct labels, not {listed(names)}.")
    if not is_whole(k):
        raise InputError(f"k must be a whole number from 0 up, not {k!r}.")
    options, positions = Options(k=k, max_parents=max_parents, search=search), np.arange(len(names))
    knowledge = apply_knowledge(Recording(np.empty((0, len(names))), names), positions, options)
    scorer = OracleScorer(information, names)
    with Runner(workers=1, progress=None) as runner:
        graphs = best_graphs(scorer, knowledge.choices, k, Search.for_options(runner, options))
        budgets = budgets_of(graphs, scorer, positions, lambda pick: {}, runner)
    return Network(names, budgets, {"k": int(k), "search": search} | knowledge.settings)
