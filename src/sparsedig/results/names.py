"""Turn node labels, which may be anything, into text that is safe to show."""

import re
from collections.abc import Hashable, Iterable

import numpy as np

# What a terminal would obey, what XML or UTF-8 cannot hold, and what reorders its neighbours.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(value: object) -> str:
    r"""Write a value on one line, with its control characters spelled out.

    >>> print(visible("a\x1b[2J\n"))
    a\x1b[2J\n
    """
    if isinstance(value, tuple):
        value = tuple(each.item() if isinstance(each, np.generic) else each for each in value)
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def node_names(nodes: Iterable[Hashable]) -> tuple[str, ...]:
    """One distinct name for each node, so that no export merges two of them.

    >>> node_names([1, "1", "a"])
    ('1', '1 (2)', 'a')
    """
    names: dict[str, None] = {}
    for node in nodes:
        name = stem = visible(node)
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem} ({copy})"
        names[name] = None
    return tuple(names)


def shortened(name: str, most: int) -> str:
    """Drop the middle of a long name: its ends are usually what tells it from the others.

    >>> shortened("temperature_station_12", 13)
    'temper…ion_12'
    """
    if len(name) <= most:
        return name
    head = (most - 1) // 2
    return f"{name[:head]}…{name[head + 1 - most :]}"
