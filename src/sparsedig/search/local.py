"""Good sets without proof: forward, backward and swap moves."""

from collections.abc import Iterator

from sparsedig.estimators.scorer import Outcome, Parents, Scorer, without
from sparsedig.search.table import Choices


def _add_one(scorer: Scorer, choices: Choices, parents: Parents) -> Outcome:
    return scorer.best_extension(choices.target, parents, choices.beside(parents))


def _one_fewer(choices: Choices, parents: Parents) -> Iterator[Parents]:
    return (without(parents, parent) for parent in parents if parent not in choices.required)


def forward(scorer: Scorer, task: tuple[int, Choices, Parents, int]) -> list[Outcome]:
    """Add the best single parent, some number of times."""
    _, choices, parents, steps = task
    found = []
    for _ in range(steps):
        found.append(_add_one(scorer, choices, parents))
        parents = found[-1].parents
    return found


def neighbours(scorer: Scorer, task: tuple[int, Choices, Parents, bool]) -> list[Outcome]:
    """The sets one move away that could be best: a parent dropped, swapped or, if asked, added."""
    _, choices, parents, add = task
    found = [_add_one(scorer, choices, parents)] if add else []
    for fewer in _one_fewer(choices, parents):
        found.append(Outcome(scorer.information(choices.target, fewer), fewer))
        found.append(_add_one(scorer, choices, fewer))
    return found
