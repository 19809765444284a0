"""Which nodes were set from outside in which trials, from a mapping or a file."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option
from sparsedig.readers.edge_lists import file_rows, read_nodes
from sparsedig.readers.names import SERIES, plain
from sparsedig.recording import Recording


def read_interventions(given: Any, recording: Recording) -> list[tuple[int, int]]:
    """The distinct `(trial, node)` positions.

    `given` is a mapping from trials to nodes, or such pairs and paths in any mix. Each line of a
    file has a trial and then its nodes.

    >>> import numpy as np
    >>> recording = Recording(np.empty((4, 2)), ("a", "b"), np.array([0, 2]))
    >>> read_interventions({1: ["a", "b"]}, recording)
    [(1, 0), (1, 1)]
    """
    if given is None:
        return []
    places, found = _places(recording), set()
    for label, names in _entries(given, places):
        if not (kinds := places.get(str(label))):
            hint = f" Name the column that labels them with {option('trial')}."
            raise InputError(
                f"There is no trial {label!r}. The trials are "
                f"{listed(dict.fromkeys(map(_shown, recording.labels_of_trials())))}."
                + hint
                * (not recording.trial_labels)
            )
        if len(kinds) > 1:
            raise InputError(f"{label!r} could mean different trials. Give a trial's whole label.")
        (trials,) = kinds.values()
        found |= {(trial, node) for node in read_nodes(names, recording) for trial in trials}
    return sorted(found)


def _shown(label: Hashable) -> Hashable:
    return str(label) if isinstance(label, Path) else label


def _places(recording: Recording) -> dict[str, dict[int, list[int]]]:
    """For each spelling, the trials that it names, by which part of their label it is."""
    places: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for trial, label in enumerate(recording.labels_of_trials()):
        parts: tuple[object, ...] = ()
        if isinstance(label, Path):
            parts = label.name, label.stem
        elif isinstance(label, tuple):
            parts = (*label, " ".join(map(str, label)))
        spellings = {str(part): place for place, part in enumerate((label, *parts))}
        for spelling, place in spellings.items():
            places[spelling][place].append(trial)
    return places


def _entries(given: Any, known: Iterable[str]) -> Iterator[tuple[Any, Any]]:
    if isinstance(given, str | os.PathLike):
        yield from _file_entries(Path(given).expanduser(), known)
    elif hasattr(given, "items") and not hasattr(given, "columns"):
        yield from given.items()
    else:
        for each in given if isinstance(given, list | tuple) else [given]:
            if isinstance(each, os.PathLike):
                yield from _entries(each, known)
            elif isinstance(each, tuple | list) and len(each) == 2:
                yield each[0], each[1]
            else:
                raise InputError("Give each trial with its nodes, as in {'ko': ['a']}, or a file.")


def _file_entries(path: Path, known: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    rows, start = list(file_rows(path)), 0
    # Whatever lies above a header is a title.
    for place, (_, cells) in enumerate(takewhile(lambda row: row[1][0] not in known, rows)):
        start = place + 1 if _is_header(cells) else start
    if not rows[start:]:
        raise InputError(f"{path} names no trial. Give a trial and then its nodes on each line.")
    for number, cells in rows[start:]:
        if len(cells) < 2:
            raise InputError(f"{path}, line {number}: Give a trial and then its nodes.")
        yield cells[0], [each for each in cells[1:] if each]


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(SERIES.fullmatch(plain(cells[1]).removesuffix("s")))
