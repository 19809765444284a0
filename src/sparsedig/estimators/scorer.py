"""What a search asks of an estimator, with plain answers that the engines improve on."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.tests import Tests
from sparsedig.execution.fingerprint import digest

# Values closer than this, in bits, are a tie. The set that comes first in node order wins it.
TIE = 1e-12


def without(parents: Parents, parent: int) -> Parents:
    return tuple(each for each in parents if each != parent)


@dataclass(frozen=True, eq=False)
class Branch:
    """The parent sets of `target` made of `chosen` and `slots` of the `candidates`.

    Attributes:
        leading: At least one of the first `leading` candidates is in the set.
        floor: Sets worth no more than this may be passed over.
        allowance: The work after which a scorer that prunes hands back what is left.
    """

    target: int
    chosen: Parents
    candidates: np.ndarray
    slots: int
    leading: int
    floor: float = -math.inf
    allowance: float = math.inf

    @property
    def sets(self) -> float:
        return self.prefixes(0)

    def prefixes(self, short_by: int) -> float:
        """How many distinct beginnings the sets have, without their last `short_by` parents."""
        return _count_sets(len(self.candidates) - short_by, self.slots - short_by, self.leading)


@lru_cache(4096)
def _count_sets(count: int, length: int, leading: int) -> float:
    if length <= 0:
        return 1.0
    exact = math.comb(count, length) - math.comb(max(count - leading, 0), length)
    return float(min(exact, 10**200))


@dataclass(frozen=True)
class Outcome:
    """The best set of a branch, or no parents if none was above the floor."""

    value: float = -math.inf
    parents: Parents = ()
    work: float = 0.0
    unexplored: tuple[Branch, ...] = ()


class Scorer(ABC):
    """An estimator bound to a design: it values parent sets, in bits per step.

    Its `tests` and `fits` are the estimator's two other interfaces, on the same data.

    A set's value is its raw information less a penalty for bias that grows with the sum of its
    sources' `widths`. Work and costs are in rough nanoseconds. They are worked out from sizes
    and never measured, so that a search takes the same course on every machine.
    """

    # Its name in checkpoints. Stored work is found by it, so it must never change.
    stored_as = "Scorer"
    # Whether `best` uses floors and allowances, and so usually costs far less than `cost`.
    prunes = False
    # Longer enumerations are split, which keeps progress and Ctrl-C alive.
    branch_work = 2e8
    # The most parents that the rows can carry.
    capacity = math.inf
    # How many samples the values rest on, or at most. See `rows_of`.
    rows = 0
    # Whether parents can tell something together and nothing alone, which greedy growth misses.
    hides_parents = True

    def __init__(self, widths: np.ndarray) -> None:
        self.widths = widths
        # The pilot and the search proper begin with the same steps.
        self._extended: dict[tuple[int, Parents, int], Outcome] = {}

    @property
    def tests(self) -> Tests:
        return Tests()

    @property
    def fits(self) -> Fits:
        return Fits()

    @property
    def bytes_held(self) -> float:
        """Roughly the memory that it takes, beside the recording."""
        return 8.0 * self.rows * len(self.widths)

    def of_target(self, target: int) -> "Scorer":
        """The scorer that has a target's own rows and weights."""
        return self

    def rows_of(self, target: int) -> int:
        """How many samples a target's values rest on."""
        return self.rows

    @abstractmethod
    def raw(self, target: int, parents: Parents) -> float:
        """The uncorrected information from one or more parents to the target."""

    def identity(self) -> str:
        """What tells this scorer from others on the same recording, for a checkpoint's keys."""
        return self._identity([None] * 5)

    def _identity(self, design: list[Any], inner: "Scorer | None" = None) -> str:
        return digest([self.stored_as], self.rows, self.widths, design, inner and inner.identity())

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        """Roughly the degrees of freedom that sets of these total widths add."""
        return width

    def penalties(self, target: int) -> np.ndarray:
        """The penalty for each total width, never falling. The last holds for all wider sets."""
        return np.zeros(1)

    def penalty(self, target: int, width: int | np.ndarray) -> np.ndarray:
        return self.penalties(target).take(width, mode="clip")

    def width(self, parents: Parents) -> int:
        return sum(self.widths.item(parent) for parent in parents)

    def information(self, target: int, parents: Parents) -> float:
        """The value of one set."""
        if not parents:
            return 0.0
        return self.raw(target, parents) - float(self.penalty(target, self.width(parents)))

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        """The value of `chosen` with each candidate in turn."""
        sets = (tuple(sorted((*chosen, candidate))) for candidate in candidates.tolist())
        return np.array([self.information(target, parents) for parents in sets])

    def removals(self, target: int, parents: Parents, dropped: Parents) -> np.ndarray:
        """The value of `parents` without each of `dropped` in turn."""
        return np.array([self.information(target, without(parents, each)) for each in dropped])

    def pairs(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        """The value of `chosen` with each two candidates: symmetric, −∞ on the diagonal."""
        values = np.full((len(candidates), len(candidates)), -np.inf)
        for place, first in enumerate(candidates[:-1].tolist()):
            later = candidates[place + 1 :]
            values[place, place + 1 :] = self.extensions(target, (*chosen, first), later)
        return np.maximum(values, values.T)

    def prepare_bounds(self) -> None:  # noqa: B027
        """Do the work that all targets' bounds share."""

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        """Bounds on the raw information of `chosen` with 1 to `depth` candidates."""
        return np.full(depth, np.inf)

    def upper_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        """Bounds on the value of `chosen` with 1 to `depth` candidates."""
        narrowest = self.width(chosen) + np.sort(self.widths[candidates])[:depth].cumsum()
        return self.raw_bounds(target, chosen, candidates, depth) - self.penalty(target, narrowest)

    def trusted_parents(self, target: int, best: Parents) -> float:
        """The most parents up to which rounding cannot have misled the search that found `best`."""
        return math.inf

    def cost(self, branch: Branch) -> float:
        """The work of scoring every set in a branch."""
        return branch.sets * 1e5

    def best(self, branch: Branch) -> Outcome:
        """The best set in a branch."""
        outcome = Outcome()
        for places in combinations(range(len(branch.candidates) - 1), branch.slots - 1):
            if places and places[0] >= branch.leading:
                break
            chosen = (*branch.chosen, *branch.candidates[list(places)].tolist())
            last = branch.candidates[
                slice(places[-1] + 1, None) if places else slice(branch.leading)
            ]
            found = self.best_extension(branch.target, chosen, last)
            if found.value > outcome.value + TIE:
                outcome = found
        return outcome

    def best_extension(self, target: int, chosen: Parents, candidates: np.ndarray) -> Outcome:
        """`chosen` with its best single candidate."""
        values = self.extensions(target, chosen, candidates)
        place = int(np.argmax(values >= values.max() - TIE))
        return Outcome(values.item(place), tuple(sorted((*chosen, candidates.item(place)))))

    def greedy_step(self, target: int, chosen: Parents, candidates: np.ndarray) -> Outcome:
        """`best_extension`, remembered."""
        key = target, chosen, hash(candidates.tobytes())
        if key not in self._extended:
            self._extended[key] = self.best_extension(target, chosen, candidates)
        return self._extended[key]

    def sweep_cost(self, target: int, chosen: Parents, candidates: np.ndarray) -> float:
        """The work of `sweep`, which is infinite unless it has a shortcut."""
        return math.inf

    def sweep(self, target: int, chosen: Parents, candidates: np.ndarray) -> list[Outcome]:
        """The best set of every size, from one candidate to all."""
        count = len(candidates)
        return [
            self.best(Branch(target, chosen, candidates, slots, count))
            for slots in range(1, count + 1)
        ]
