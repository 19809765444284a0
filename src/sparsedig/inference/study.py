"""Data, estimator and knowledge, bound into something that a search can run on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError
from sparsedig.estimators import Estimator
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.search import Choices


@dataclass(frozen=True, eq=False)
class Study:
    """A recording with every automatic choice made.

    Attributes:
        usable: The recording's position of each node that the scorer and the choices number.
        resample: Makes the scorer of one bootstrap resample. It can be pickled.
    """

    usable: np.ndarray
    scorer: Scorer
    choices: list[Choices]
    resample: Callable[[np.random.Generator, Runner], Scorer]
    settings: dict[str, object]
    notes: tuple[str, ...]
    design: Design | None = None
    estimator: Estimator | None = None

    def check_capacity(self, parents: int) -> None:
        """Refuse a request that gives some node more parents than the rows can carry."""
        if parents > self.scorer.capacity:
            raise InputError(
                f"Too few rows: this needs a node with {parents} parents, and {self.scorer.rows} "
                f"rows carry at most {self.scorer.capacity} at this lag. Ask for fewer edges or a "
                "shorter lag."
            )
