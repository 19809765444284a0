"""How an estimator tests the parents of a target."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.design import Parents


class Evidence(NamedTuple):
    """For each parent of a set, in order: what the data say of it, given the other parents.

    Attributes:
        log_p: The natural log of a p-value, as if no search had picked the parent.
        columns: The edge columns that `Tests.columns` names, such as `lag` and `sign`.
        unsearched: If `log_p` pays for the search among sets of parents, what it was before.
    """

    log_p: list[float]
    columns: Mapping[str, list[Any]]
    unsearched: list[float] | None = None

    @property
    def plain(self) -> list[float]:
        return self.unsearched or self.log_p


class Scores(NamedTuple):
    """Each parent's evidence row by row, in the direction in which it was fitted.

    Attributes:
        products: `(parents, rows)`, the score of each row. Without a link its mean is 0.
        information: `(parents, rows)`, what a link of the fitted size would make it on average.
        degrees: How many numbers were fitted to find each direction.
        log_p: A test that leaves each row its own variance, or −∞ where none is needed.
    """

    products: np.ndarray
    information: np.ndarray
    degrees: np.ndarray
    log_p: np.ndarray


class TooFewRows(Exception):
    """The rows cannot carry all of a target's sources at once. The message says why."""


class Tests:
    """With no samples to test, nothing speaks for any parent."""

    # The edge columns that `evidence` fills in.
    columns: tuple[str, ...] = ()
    # Whether an edge has to recur over time, which is judged from `scores`.
    must_recur = False
    # Whether the model has hidden factors, so that an edge also has to show on its own.
    must_show_alone = False
    # How many of the best next parents are worth testing.
    shortlist = 1
    # The work of testing one set's parents, in rough nanoseconds.
    work = 1e5

    @cached_property
    def known(self) -> dict[tuple[int, str], dict[Parents, Evidence]]:
        """The evidence so far, by target and kind of test, for callers that test a set again."""
        return {}

    def log_odds(self) -> np.ndarray | None:
        """`[source, target]`: the odds of an edge, if the estimator has its own model of them."""
        return None

    def evidence(self, target: int, parents: Parents) -> Evidence:
        """Test each of one or more parents."""
        return Evidence([0.0] * len(parents), {})

    def given_all(self, target: int, sources: Parents) -> list[float]:
        """The log p-value of each of many sources given all the rest. May raise `TooFewRows`."""
        return self.evidence(target, sources).log_p

    def search_costs(self, target: int, parents: Parents) -> np.ndarray:
        """What any further test of each parent must add to its log p-value, as these tests do."""
        return np.zeros(len(parents))

    def scores(self, target: int, parents: Parents) -> Scores | None:
        """`None` where the evidence is no sum over rows."""
        return None
