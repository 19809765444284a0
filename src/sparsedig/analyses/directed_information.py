"""One directed information, outside any search."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sparsedig.analyses.edge_columns import added_bits
from sparsedig.design.screening import usable_nodes
from sparsedig.errors import InputError
from sparsedig.estimators import Discrete
from sparsedig.execution import Runner
from sparsedig.inference.diagnosis import warn_of_thin_tables
from sparsedig.inference.preparing import prepare
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording


def measure(
    recording: Recording,
    options: Options,
    runner: Runner,
    sources: Any,
    target: Hashable,
    given: Any,
) -> float:
    """Only the named nodes take part, so the others cost no rows and change no choice."""
    child = recording.position(target)
    causes, others = _positions(recording, sources), _positions(recording, given)
    if child in causes or causes & others:
        raise InputError("A source cannot also be the target, or be among the given nodes.")
    involved = np.array(sorted({child} | causes | others))
    part = recording.select(involved)
    if not isinstance(part, SpikeRecording) and len(usable_nodes(part)) < 2:
        return 0.0
    study = prepare(part, options, runner)
    nodes = involved[study.usable].tolist()
    if child not in nodes or causes.isdisjoint(nodes):
        return 0.0
    parents = tuple(place for place, node in enumerate(nodes) if node != child)
    rest = tuple(place for place in parents if nodes[place] in others)
    study.check_capacity(len(parents))
    if study.design is not None and isinstance(study.estimator, Discrete):
        families = [parents if node == child else () for node in nodes]
        warn_of_thin_tables(study.scorer, study.design, families)
    return added_bits(study.scorer, nodes.index(child), parents, rest)


def _positions(recording: Recording, nodes: Any) -> set[int]:
    is_label = isinstance(nodes, tuple) and nodes in set(recording.names)
    if is_label or isinstance(nodes, str) or not isinstance(nodes, Iterable):
        nodes = [nodes]
    return {recording.position(node) for node in nodes}
