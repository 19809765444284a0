"""Background knowledge, turned into each target's choice of parents."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sparsedig.errors import InputError, listed, warn
from sparsedig.options import Options, is_whole
from sparsedig.readers.edge_lists import read_edges, read_nodes
from sparsedig.recording import Recording
from sparsedig.search import Choices

EVERY_OTHER = "*"
UNSET = -1


class Knowledge(NamedTuple):
    """Nodes are positions among the usable ones.

    With `in_degree`, each target's `most` is exactly the number of parents still to choose.
    """

    choices: list[Choices]
    covariates: tuple[int, ...]
    settings: dict[str, object]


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
    if covariates.all():
        raise InputError("Every node is a covariate, so none is left to have edges.")
    if (lost := covariates & ~live).any():
        warn(f"Set aside, so not conditioned on: {_names(recording, lost)}.")
    require, forbid = (
        _read(name, read_edges, recording, options) for name in ("require", "forbid")
    )
    # As everywhere, rows are sources.
    allowed = np.outer(live & ~covariates, live & targets)
    np.fill_diagonal(allowed, False)
    allowed[*forbid.T] = False
    _check_required(recording, require, allowed, live, covariates, targets)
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
        wanted = np.maximum(degrees.values, 0) * (live & targets)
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
        "require": labels[require].tolist(),
        "forbid": labels[forbid].tolist(),
        "covariates": labels[covariates].tolist(),
    }
    settings |= {name: value for name, value in given.items() if value}
    return Knowledge(choices, tuple(places[covariates & live].tolist()), settings)


def _read(
    option: str, reader: Callable[[Any, Recording], Any], recording: Recording, options: Options
) -> Any:
    try:
        return reader(getattr(options, option), recording)
    except InputError as error:
        raise InputError(f"{option}: {error}") from error.__cause__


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
    targets: np.ndarray,
) -> None:
    reasons = {
        "are loops, and a node's own past is always given": require[:, 0] == require[:, 1],
        "touch a covariate, which has no edges": covariates[require].any(axis=1),
        "touch a column that is constant or mostly missing": ~live[require].all(axis=1),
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
