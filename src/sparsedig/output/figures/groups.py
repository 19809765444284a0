"""Colour nodes by the groups that the user puts them in."""

from collections.abc import Hashable, Mapping
from typing import Any

from matplotlib.colors import is_color_like, to_hex, to_rgb

from sparsedig.errors import InputError, listed
from sparsedig.output.figures import style
from sparsedig.output.figures.legend import Key
from sparsedig.results import Network
from sparsedig.results.names import visible

# Pale, so that names stay legible and the edges keep the strong colours.
_FILLS = ("#bbccee", "#eeeebb", "#ccddaa", "#ffcccc", "#cceeff", "#d9c2e9", "#f8d3a0", "#cccccc")


def group_keys(graph: Network, groups: Any, colours: Any) -> dict[Hashable, Key]:
    """For each node that is in a group: the group's name and fill."""
    groups, colours = _mapping(groups, "groups", "nodes"), _mapping(colours, "colours", "groups")
    known = set(graph.nodes)
    if strangers := [node for node in groups if node not in known]:
        raise InputError(
            f"groups names {listed(strangers)}, but the nodes are {listed(graph.nodes)}."
        )
    try:
        names = dict.fromkeys(groups.values())
    except TypeError as error:
        raise InputError("groups must map each node to the name of one group.") from error
    if strangers := [name for name in colours if name not in names]:
        raise InputError(f"colours names {listed(strangers)}, but groups puts no node there.")
    if wrong := [each for each in colours.values() if not is_color_like(each)]:
        raise InputError(f"Matplotlib knows no colour {listed(wrong)}.")
    plain = [name for name in names if name not in colours]
    if len(plain) > len(_FILLS):
        raise InputError(
            f"Only {len(_FILLS)} groups get a colour of their own, and there are {len(plain)}. "
            "Merge some, or in Python give the others theirs with colours=."
        )
    fills = dict(zip(plain, _FILLS, strict=False)) | colours
    return {
        node: Key(visible(name), style.NODE_BORDER, 0.8, fill=to_hex(fills[name]))
        for node, name in groups.items()
    }


def is_dark(fill: str) -> bool:
    red, green, blue = to_rgb(fill)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.5


def _mapping(given: Any, name: str, keys: str) -> dict[Hashable, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) and not hasattr(given, "to_dict"):
        raise InputError(f"{name} must be a mapping from {keys} to their {name}.")
    return dict(given)
