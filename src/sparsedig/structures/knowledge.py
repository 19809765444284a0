"""Background knowledge, turned into each target's choice of parents."""

from typing import NamedTuple

import numpy as np

from sparsedig.errors import InputError
from sparsedig.options import Options, is_whole
from sparsedig.recording import Recording
from sparsedig.search import Choices


class Knowledge(NamedTuple):
    """Nodes are positions among the usable ones.

    With `in_degree`, each target's `most` is exactly the number of parents still to choose.
    """

    choices: list[Choices]
    covariates: tuple[int, ...]
    settings: dict[str, object]


def apply_knowledge(recording: Recording, usable: np.ndarray, options: Options) -> Knowledge:
    """What the options allow of the `usable` nodes of a recording."""
    nodes, most = np.arange(len(usable)), len(usable) - 1
    for name in ("max_parents", "in_degree"):
        if (limit := getattr(options, name)) is not None:
            if not is_whole(limit):
                raise InputError(f"{name} must be a whole number from 0 up, not {limit!r}.")
            if name == "in_degree" and limit > most:
                raise InputError(f"in_degree={limit} is more than the {most} a node can have.")
            most = min(most, int(limit))
    choices = [
        Choices(
            target,
            (),
            nodes[nodes != target],
            most * (options.targets is None or target in options.targets),
        )
        for target in nodes.tolist()
    ]
    return Knowledge(
        choices, (), {"max_parents": options.max_parents, "in_degree": options.in_degree}
    )
