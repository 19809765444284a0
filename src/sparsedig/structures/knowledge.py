"""Background knowledge, turned into each target's choice of parents."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.interventions import Intervention
from sparsedig.design.rows import MIN_ROWS
from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.options import Options, is_whole
from sparsedig.readers.edge_lists import read_edges, read_node_list, read_nodes
from sparsedig.readers.interventions import read_interventions
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.search import Choices

EVERY_OTHER = "*"
UNSET = -1
# From so many nodes, in all and for each source, engines that hold only the sources save work.
MANY_NODES, FEW_SOURCES = 200, 4


class Knowledge(NamedTuple):
    """Nodes are positions among the usable ones.

    With `in_degree`, each target's `most` is exactly the number of parents still to choose.
    """

    choices: list[Choices]
    covariates: tuple[int, ...]
    settings: dict[str, object]
    interventions: tuple[Intervention, ...] = ()
    few_sources: tuple[int, ...] = ()  # the list of sources, if it leaves out most of many nodes


class _Limits(NamedTuple):
    """A number of parents for each node, or `UNSET`, and whether it was given for that node."""

    values: np.ndarray
    named: np.ndarray
    setting: object


def apply_knowledge(recording: Recording, usable: np.ndarray, options: Options) -> Knowledge:
    """What the options allow of the `usable` nodes of a recording."""
    nodes = len(recording.names)
    live = _marked(usable, nodes)
    covariates = _marked(_read("covariates", read_nodes, recording, options), nodes)
    targets = ~covariates
    if options.targets is not None:
        targets = _marked(_read("targets", read_nodes, recording, options), nodes)
        if not targets.any():
            raise InputError("targets is empty. Leave it out to give every node parents.")
        _refuse(recording, targets & covariates, "A covariate cannot be a target too")
    sources = ~covariates
    if options.sources is not None:
        sources = _marked(_read("sources", read_node_list, recording, options), nodes)
        if not sources.any():
            raise InputError("sources is empty. Leave it out to let every node be a parent.")
        _refuse(recording, sources & covariates, "A covariate cannot be a source too")
    if covariates.all():
        raise InputError("Every node is a covariate, so none is left to have edges.")
    if (lost := covariates & ~live).any():
        warn(f"Set aside, so not conditioned on: {_names(recording, lost)}.")
    require, forbid = (
        _read(name, read_edges, recording, options) for name in ("require", "forbid")
    )
    interventions = _read("interventions", read_interventions, recording, options)
    always_set = _always_set(recording, interventions)
    _refuse(
        recording,
        always_set & _marked(require[:, 1], nodes),
        "require gives parents to nodes that were set from outside in every trial",
    )
    # As everywhere, rows are sources.
    allowed = np.outer(live & sources, live & targets & ~always_set)
    np.fill_diagonal(allowed, False)
    allowed[*forbid.T] = False
    _check_required(recording, require, allowed, live, covariates, sources, targets)
    allowed[*require.T] = False

    fewest = np.bincount(require[:, 1], minlength=nodes)
    most = fewest + np.count_nonzero(allowed, axis=0)
    limits, degrees = (
        _read(name, _limits, recording, options) for name in ("max_parents", "in_degree")
    )
    limited = limits.values != UNSET
    over = limited & (fewest > limits.values)
    _refuse(recording, over, "require gives these nodes more parents than max_parents allows")
    if options.in_degree is None:
        most = np.where(limited, np.minimum(most, limits.values), most)
    else:
        _refuse(
            recording,
            degrees.named & (degrees.values > 0) & ~targets,
            "in_degree gives parents to nodes that are covariates or not among the targets",
        )
        wanted = np.maximum(degrees.values, 0) * (live & targets & ~always_set)
        over = limited & (wanted > limits.values)
        _refuse(recording, over, "in_degree is above max_parents for these nodes")
        most = _degrees(recording, wanted, fewest, most, options.connected)
    if options.connected:
        allowed &= most > fewest
        _check_reach(recording, allowed, require, live & ~covariates)

    places = np.cumsum(live) - 1
    required: list[list[int]] = [[] for _ in usable]
    for source, target in places[require].tolist():
        required[target].append(source)
    by_target = allowed.T[usable][:, usable] if len(usable) < nodes else allowed.T.copy()
    choices = [
        Choices(target, tuple(required[target]), np.flatnonzero(by_target[target]), free)
        for target, free in enumerate((most - fewest)[usable].tolist())
    ]
    labels = np.array([_label(name) for name in recording.names], object)
    settings: dict[str, object] = {"max_parents": limits.setting, "in_degree": degrees.setting}
    given = {
        "connected": options.connected,
        "targets": options.targets is not None and labels[targets].tolist(),
        "sources": options.sources is not None and labels[sources].tolist(),
        "interventions": _by_trial(recording, interventions, labels),
        "require": labels[require].tolist(),
        "forbid": labels[forbid].tolist(),
        "covariates": labels[covariates].tolist(),
    }
    settings |= {name: value for name, value in given.items() if value}
    used = (Intervention(trial, places.item(node)) for trial, node in interventions if live[node])
    few = places[sources & live].tolist()
    few = few if len(usable) >= max(FEW_SOURCES * len(few), MANY_NODES) else []
    return Knowledge(
        choices, tuple(places[covariates & live].tolist()), settings, tuple(used), tuple(few)
    )


def _always_set(recording: Recording, interventions: list[tuple[int, int]]) -> np.ndarray:
    """The nodes that are left with no trial in which their causes could show."""
    if interventions and isinstance(recording, SpikeRecording):
        raise InputError(
            f"{option('interventions')} needs series. Bin the spikes with {option('bin_width')}."
        )
    if not interventions:
        return np.zeros(len(recording.names), bool)
    trials, nodes = np.transpose(interventions)
    steps = np.diff(recording.trial_starts, append=len(recording.values)) - 1
    return np.bincount(nodes, steps[trials], len(recording.names)) > steps.sum() - MIN_ROWS


def _by_trial(
    recording: Recording, interventions: list[tuple[int, int]], labels: np.ndarray
) -> dict[str, list[object]]:
    trials = recording.labels_of_trials() if interventions else ()
    found: dict[str, dict[object, None]] = defaultdict(dict)
    for trial, node in interventions:
        found[str(trials[trial])][labels[node]] = None
    return {trial: list(nodes) for trial, nodes in found.items()}


def _read(
    name: str, reader: Callable[[Any, Recording], Any], recording: Recording, options: Options
) -> Any:
    try:
        return reader(getattr(options, name), recording)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__


def _limits(given: Any, recording: Recording) -> _Limits:
    """One number, one for each node in order, or some by name with `"*"` for all the others."""
    nodes = len(recording.names)
    values, named = np.full(nodes, UNSET), np.zeros(nodes, bool)
    if given is None:
        return _Limits(values, named, None)
    if isinstance(given, str) or not isinstance(given, Iterable):
        return _Limits(np.full(nodes, _count(given)), named, int(given))
    if hasattr(given, "items"):
        by_name = dict(given.items())
        if EVERY_OTHER in by_name and EVERY_OTHER not in recording.names:
            values[:] = _count(by_name.pop(EVERY_OTHER))
        for name, count in by_name.items():
            node = recording.position(name)
            values[node], named[node] = _count(count), True
    elif len(counts := list(given)) == nodes:
        values[:], named[:] = [_count(count) for count in counts], True
    else:
        raise InputError(f"There are {len(counts)} numbers for {nodes} nodes. Give one for each.")
    pairs = zip(recording.names, values.tolist(), strict=True)
    return _Limits(values, named, {str(name): count for name, count in pairs if count != UNSET})


def _count(value: Any) -> int:
    if not is_whole(value):
        raise InputError(f"A number of parents must be a whole number from 0 up, not {value!r}.")
    return min(int(value), np.iinfo(np.int32).max)


def _check_required(
    recording: Recording,
    require: np.ndarray,
    allowed: np.ndarray,
    live: np.ndarray,
    covariates: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
) -> None:
    reasons = {
        "are loops, and a node's own past is always given": require[:, 0] == require[:, 1],
        "touch a covariate, which has no edges": covariates[require].any(axis=1),
        "touch a column that is constant or mostly missing": ~live[require].all(axis=1),
        "start at a node that is not among the sources": ~sources[require[:, 0]],
        "end at a node that is not among the targets": ~targets[require[:, 1]],
        "are forbidden too": ~allowed[*require.T],
    }
    for reason, wrong in reasons.items():
        if wrong.any():
            names = recording.names
            edges = listed((names[source], names[target]) for source, target in require[wrong])
            raise InputError(f"These required edges {reason}: {edges}.")


def _degrees(
    recording: Recording, wanted: np.ndarray, fewest: np.ndarray, most: np.ndarray, connected: bool
) -> np.ndarray:
    _refuse(recording, fewest > wanted, "require gives these nodes more parents than in_degree")
    short = wanted > most
    # A node that cannot have its parents can still be the root.
    if connected and short.sum() == 1 and not fewest[short].any():
        return wanted * ~short
    if short.any():
        node = int(short.argmax())
        raise InputError(
            f"in_degree is more than these nodes can have: {_names(recording, short)}. The first "
            f"needs {wanted[node]}, and has {most[node]} possible parents."
        )
    return wanted


def _check_reach(
    recording: Recording, allowed: np.ndarray, require: np.ndarray, members: np.ndarray
) -> None:
    """Refuse knowledge under which no root reaches every member."""
    links = allowed.copy()
    links[*require.T] = True
    # Whichever node starts the last search is in a group that no edge enters.
    seen, last = ~members, None
    for node in np.flatnonzero(members).tolist():
        if not seen[node]:
            seen, last = _reached(links, node, seen), node
    if last is None:
        return
    nobody = np.zeros_like(members)
    roots = _reached(links.T, last, nobody)
    if (missed := members & ~_reached(links, last, nobody)).any():
        raise InputError(
            f"connected cannot hold: no allowed edge enters {_names(recording, roots)} from other "
            f"nodes, so the root must be there, and from there no allowed path leads to "
            f"{_names(recording, missed)}. Only the root may be left without parents."
        )
    if _marked(require[:, 1], len(members))[roots].all():
        raise InputError(
            "connected cannot hold: the root has no parents, but every node that could be the "
            f"root has a required edge into it: {_names(recording, roots)}."
        )


def _reached(links: np.ndarray, start: int, seen: np.ndarray) -> np.ndarray:
    """`seen`, and the nodes that a path from `start` reaches without passing through it."""
    seen, frontier = seen.copy(), np.array([start])
    while len(frontier):
        seen[frontier] = True
        frontier = np.flatnonzero(links[frontier].any(axis=0) & ~seen)
    return seen


def _marked(positions: Any, nodes: int) -> np.ndarray:
    return np.isin(np.arange(nodes), positions)


def _names(recording: Recording, nodes: np.ndarray) -> str:
    return listed(recording.names[node] for node in np.flatnonzero(nodes))


def _refuse(recording: Recording, nodes: np.ndarray, reason: str) -> None:
    if nodes.any():
        raise InputError(f"{reason}: {_names(recording, nodes)}.")


def _label(name: object) -> str | int:
    """A name in JSON's types, by which `Recording.position` still finds the node."""
    return name if type(name) is int else str(name)
