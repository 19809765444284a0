"""Good sets without proof: forward, backward and swap moves."""

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import TIE, Outcome, Scorer, without
from sparsedig.search.table import Choices, ParentTable

# A row, its choices, and a set to add the best parent to.
Stem = tuple[int, Choices, Parents]


def _add_one(scorer: Scorer, choices: Choices, parents: Parents) -> Outcome:
    return scorer.greedy_step(choices.target, parents, choices.beside(parents))


def forward(scorer: Scorer, task: tuple[int, Choices, Parents, int]) -> list[Outcome]:
    """Add the best single parent, some number of times."""
    _, choices, parents, steps = task
    found = []
    for _ in range(steps):
        found.append(_add_one(scorer, choices, parents))
        parents = found[-1].parents
    return found


def extend(scorer: Scorer, task: Stem) -> list[Outcome]:
    """A set, and that set with its best further parent."""
    _, choices, parents = task
    value = scorer.information(choices.target, parents)
    return [Outcome(value, parents), _add_one(scorer, choices, parents)]


def untried_stems(table: ParentTable, floors: np.ndarray) -> list[tuple[Stem, float]]:
    """The stems of moves towards the open cells, with their costs.

    Extending a known set adds a parent. Extending it without one of its own drops or swaps that
    one. Moves from the sets that the goal uses come first, and of those the cheapest.
    """
    ranks: dict[tuple[int, Parents], tuple[bool, float]] = {}
    cells = table.open_cells(floors)
    for row in np.flatnonzero(cells.any(axis=1)).tolist():
        choices, first_open = table.choices[row], int(cells[row].argmax())
        for size, parents in table.sets[row].items():
            if size < first_open - 1:
                continue
            is_spare = table.lower.item(row, size) < floors.item(row, size) - TIE
            stems = [without(parents, each) for each in parents if each not in choices.required]
            for stem in stems + [parents] * (size + 1 in table.sets[row]):
                if (row, stem) not in table.extended:
                    rank = is_spare, table.scorer.cost(choices._replace(required=stem).branch(1))
                    ranks[row, stem] = min(rank, ranks.get((row, stem), rank))
    ordered = sorted(ranks.items(), key=lambda item: item[1])
    return [((row, table.choices[row], stem), cost) for (row, stem), (_, cost) in ordered]
