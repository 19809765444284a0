"""A node that was set from outside in a trial says nothing there of its own causes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Design


class Intervention(NamedTuple):
    trial: int
    node: int


def with_interventions(design: Design, interventions: Iterable[Intervention]) -> Design:
    """Leave those trials out of each node's own model. It stays a source in them."""
    trials: dict[int, list[int]] = {}
    for trial, node in interventions:
        trials.setdefault(node, []).append(trial)
    if not trials:
        return design
    of_rows = design.recording.trial_of_rows()
    return design.weighted({node: ~np.isin(of_rows, some) for node, some in trials.items()})
