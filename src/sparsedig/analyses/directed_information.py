"""One directed information, outside any search."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sparsedig.analyses.budgets import added_bits
from sparsedig.analyses.calls import ESTIMATING, prepared_call
from sparsedig.design.design import Parents
from sparsedig.errors import InputError
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.selection import Selection, select
from sparsedig.selection.estimator import NothingVaries


class Hypothesis(NamedTuple):
    """That the `parents` of a target tell it more than those of them that are `given`."""

    selection: Selection
    target: int
    parents: Parents
    given: Parents

    @property
    def bits(self) -> float:
        return added_bits(self.selection.scorer, self.target, self.parents, self.given)


def directed_information(
    data: Any, sources: Any, target: Hashable, given: Any = (), **options: Any
) -> float:
    """The bits per step that the past of `sources` adds to that of `target` and `given`.

    This is equation 3 of the paper. Only the nodes that are named take part.

    Parameters
    ----------
    data
        As in `fit`.
    sources, given
        Nodes, or lists of them.
    target
        One node.
    **options
        `estimator`, `lag`, `target_lag`, `correction`, `adjust`, `time` and `trial`, as in `fit`.

    Returns
    -------
    float

    Examples
    --------
    >>> x = np.random.default_rng(0).integers(0, 2, (5000, 2))
    >>> x[1:, 1] = x[:-1, 0]
    >>> round(directed_information(x, 0, 1), 2)
    1.0
    """
    with prepared_call("directed_information", data, options, ESTIMATING) as call:
        found = hypothesis_of(*call, sources, target, given)
        return found.bits if found else 0.0


def hypothesis_of(
    recording: Recording,
    options: Options,
    runner: Runner,
    sources: Any,
    target: Hashable,
    given: Any,
) -> Hypothesis | None:
    """Only the named nodes take part, so the others cost no rows and change no choice.

    `None` if the target does not vary, or no source does.
    """
    child = recording.position(target)
    causes, others = _positions(recording, sources), _positions(recording, given)
    if child in causes or causes & others:
        raise InputError("A source cannot also be the target, or be among the given nodes.")
    involved = np.array(sorted({child} | causes | others))
    try:
        selection = select(recording.select(involved), options, runner)
    except NothingVaries:
        return None
    nodes = involved[selection.positions].tolist()
    if child not in nodes or causes.isdisjoint(nodes):
        return None
    parents = tuple(place for place, node in enumerate(nodes) if node != child)
    rest = tuple(place for place in parents if nodes[place] in others)
    selection.check_capacity(len(parents))
    selection.scorer.fits.warn([parents if node == child else () for node in nodes])
    return Hypothesis(selection, nodes.index(child), parents, rest)


def _positions(recording: Recording, nodes: Any) -> set[int]:
    is_label = isinstance(nodes, tuple) and nodes in set(recording.names)
    if is_label or isinstance(nodes, str) or not isinstance(nodes, Iterable):
        nodes = [nodes]
    return {recording.position(node) for node in nodes}
