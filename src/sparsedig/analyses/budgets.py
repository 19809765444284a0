"""Turn the graphs of a search into the budgets of a result, with a value for every edge column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import TIE, Scorer, without
from sparsedig.execution import Runner
from sparsedig.results import Budget, Certificate, Family, Pair
from sparsedig.structures.graph import Graph, Pick

Columns = dict[str, list[Any]]


class Fitted(NamedTuple):
    """The parts of a `Network` that come from the search and the tests."""

    budgets: tuple[Budget, ...]
    columns: tuple[str, ...]
    pairs: tuple[Pair, ...]
    left_out: tuple[Family, ...] = ()


def added_bits(scorer: Scorer, target: int, parents: Parents, others: Parents) -> float:
    """What `parents` tell beyond `others`, which they include. A redundant source adds 0."""
    gain = scorer.raw(target, parents) - (scorer.raw(target, others) if others else 0.0)
    return _corrected(scorer, target, gain, parents, others)


def _corrected(
    scorer: Scorer, target: int, gain: float, parents: Parents, others: Parents
) -> float:
    if abs(gain) <= TIE:
        return 0.0
    with_all, without = scorer.penalty(
        target, np.array([scorer.width(parents), scorer.width(others)])
    )
    return gain - float(with_all - without)


def _bits(scorer: Scorer, pick: Pick) -> list[float]:
    target, parents, _ = pick
    whole, bits = scorer.raw(target, parents), []
    for parent in parents:
        others = without(parents, parent)
        gain = whole - (scorer.raw(target, others) if others else 0.0)
        bits.append(_corrected(scorer, target, gain, parents, others))
    return bits


def families_of(
    picks: list[Pick],
    scorer: Scorer,
    positions: np.ndarray,
    more_columns: Callable[[Pick], Columns],
    runner: Runner,
) -> dict[Pick, Family]:
    """`positions` gives each of the scorer's nodes its place in the result."""

    def family(pick: Pick) -> Family:
        columns = {"bits": _bits(scorer, pick)} | more_columns(pick) if pick.parents else {}
        return Family(
            positions.item(pick.target),
            tuple(positions.item(parent) for parent in pick.parents),
            pick.value,
            {name: tuple(values) for name, values in columns.items()},
        )

    runner.progress.stage("Describing edges", len(picks) * scorer.tests.work)
    return dict(zip(picks, runner.each(family, picks, scorer.tests.work), strict=True))


def budgets_of(
    graphs: list[Graph],
    scorer: Scorer,
    positions: np.ndarray,
    more_columns: Callable[[Pick], Columns],
    runner: Runner,
) -> tuple[Budget, ...]:
    picks = list(dict.fromkeys(pick for graph in graphs for pick in graph.changes))
    families = families_of(picks, scorer, positions, more_columns, runner)
    return tuple(
        Budget(
            graph.edges,
            graph.information,
            Certificate(
                graph.upper_bound <= graph.information,
                graph.upper_bound,
                graph.exact_parents,
                graph.best_of_supported,
            ),
            tuple(families[pick] for pick in graph.changes),
        )
        for graph in graphs
    )
