"""The best known parent set of each size for each target, with a bound on any better one."""

from typing import NamedTuple, Protocol

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.scorer import TIE, Branch, Outcome, Scorer


class Choices(NamedTuple):
    """A target's parents: all of `required`, and up to `most` of the ascending `candidates`."""

    target: int
    required: Parents
    candidates: np.ndarray
    most: int

    @property
    def sources(self) -> Parents:
        """Every node that may be a parent."""
        return tuple(sorted((*self.required, *self.candidates.tolist())))

    def without(self, *sources: int) -> "Choices":
        return self._replace(candidates=self.beside(sources))

    def beside(self, parents: Parents) -> np.ndarray:
        """The candidates that are not among `parents`."""
        free = np.ones(len(self.candidates), bool)
        for parent in parents:
            free &= self.candidates != parent
        return self.candidates[free]

    def branch(self, size: int, floor: float = -np.inf) -> Branch:
        return Branch(
            self.target, self.required, self.candidates, size, len(self.candidates), floor
        )


def possible_edges(choices: list[Choices]) -> np.ndarray:
    """Whether each `[source, target]` may be an edge, given a choice for every node."""
    possible = np.zeros((len(choices),) * 2, bool)
    for each in choices:
        possible[each.candidates, each.target] = each.most > 0
        possible[list(each.required), each.target] = True
    return possible


class ParentTable:
    """The paper's table C, filled lazily.

    Row `i` is for `choices[i]`, and column `size` counts parents beyond the required ones. The
    best value lies between `lower`, which `sets` attains, and `upper`. Both are −∞ for a size
    that the row cannot have.
    """

    def __init__(self, scorer: Scorer, choices: list[Choices], most: int) -> None:
        self.scorer, self.choices = scorer, choices
        self.most = np.array([min(each.most, most) for each in choices], np.int64)
        self.upper = np.where(np.arange(self.most.max() + 1) <= self.most[:, None], np.inf, -np.inf)
        self.lower = np.full_like(self.upper, -np.inf)
        self.lower[:, 0] = [scorer.information(each.target, each.required) for each in choices]
        self.upper[:, 0] = self.lower[:, 0]
        self.sets: list[dict[int, Parents]] = [{0: each.required} for each in choices]
        self.widest = max(len(each.required) + each.most for each in choices)
        self.bounded = False
        # The rows and sets whose best further parent has been offered.
        self.extended: set[tuple[int, Parents]] = set()

    def offer(self, row: int, outcome: Outcome) -> bool:
        """Keep a set if it beats the best of its size, and say whether its value did."""
        size = len(outcome.parents) - len(self.choices[row].required)
        gain = outcome.value - self.lower.item(row, size) if outcome.parents else -np.inf
        if gain > TIE or (gain >= -TIE and outcome.parents < self.sets[row][size]):
            self.lower[row, size], self.sets[row][size] = outcome.value, outcome.parents
        return gain > TIE

    def close(self, row: int, size: int, floor: float) -> None:
        """Record that no set of this size is above both the floor and the best known."""
        self.upper[row, size] = min(
            self.upper.item(row, size), max(self.lower.item(row, size), floor)
        )

    def open_cells(self, floors: np.ndarray) -> np.ndarray:
        """Where a set that matters may still be hiding."""
        return self.upper > floors + TIE

    def exact_parents(self, open_cells: np.ndarray) -> int:
        """The in-degree up to which no cell is open."""
        required = np.array([len(each.required) for each in self.choices])
        unfinished = open_cells.any(axis=1)
        if unfinished.any():
            return int((open_cells.argmax(axis=1) + required)[unfinished].min()) - 1
        return self.widest


class Goal(Protocol):
    """What a structure wants from the table."""

    def floors(self, table: ParentTable) -> np.ndarray:
        """For each cell, a value at least its `lower` that a set must beat to change the answer."""

    def depths(self, table: ParentTable) -> np.ndarray:
        """For each row, the size up to which it should have some good set."""

    def has_answer(self, table: ParentTable) -> bool:
        """Whether the known sets make up a valid answer, however poor."""
