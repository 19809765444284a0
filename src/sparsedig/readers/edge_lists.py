"""Edges, from pairs, tables, fitted networks and files, as positions in a recording."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.readers.limits import parsing
from sparsedig.readers.names import plain
from sparsedig.readers.tables.lines import TextFile, guess_separator, split
from sparsedig.readers.tables.workbooks import SUFFIXES, load_sheets
from sparsedig.recording import Recording

Pairs = list[tuple[int, int]]
Rows = list[tuple[int, list[str]]]

SOURCE = re.compile("(source|src|from|cause|parent|pre|regulator|driver)(node|id|name)?")
TARGET = re.compile("(target|dst|to|effect|child|post|destination)(node|id|name)?")
WEIGHT = re.compile("weight|edge|value|strength|present|exists|label|link")
ARROW = re.compile(r"\s*(?:-+>|→)\s*")
_ABSENT = re.compile(r"[+-]?0+([.,]0*)?(e[+-]?\d+)?|false|no", re.IGNORECASE)
_HEADER_ROWS = 20


def read_edges(edges: Any, recording: Recording) -> np.ndarray:
    """The distinct `(source, target)` positions, as `(edges, 2)`.

    `edges` is pairs or paths in any mix, a mapping from targets to parents, a table with `source`
    and `target` columns, a matrix whose rows are sources, or anything that has `edges`.

    >>> read_edges({"c": ["b", "a"]}, Recording(np.empty((0, 3)), ("a", "b", "c"))).tolist()
    [[0, 2], [1, 2]]
    """
    nodes = len(recording.names)
    pairs = np.array(_pairs(edges, recording), np.int64).reshape(-1, 2)
    return np.column_stack(np.divmod(np.unique(pairs @ [nodes, 1]), nodes))


def read_nodes(names: Any, recording: Recording) -> list[int]:
    """The distinct positions of one node, or of several."""
    return sorted({*map(recording.position, [] if names is None else _several(names, recording))})


def read_node_list(names: Any, recording: Recording) -> list[int]:
    """As `read_nodes`, but a path stands for the names in a file's first column.

    A published list of regulators has many that were not measured, so a file may name others.
    """
    found, spellings = [], set(map(str, recording.names))
    for each in _several(names, recording):
        is_path = isinstance(each, os.PathLike) or (each is names and Path(str(each)).suffix)
        if not is_path or str(each) in spellings:
            found.append(each)
            continue
        cells = [cells[0] for _, cells in file_rows(Path(each).expanduser())]
        if not spellings.intersection(cells):
            raise InputError(f"{each} names no node. The nodes are {listed(recording.names)}.")
        if others := [name for name in cells[cells[0] not in spellings :] if name not in spellings]:
            warn(f"{each} lists names that are no nodes, and are passed over: {listed(others)}.")
        found += spellings.intersection(cells)
    return read_nodes(found, recording)


def _several(names: Any, recording: Recording) -> list[Any]:
    one = isinstance(names, str) or not isinstance(names, Iterable)
    labels = (each for each in recording.names if isinstance(each, tuple))
    return [names] if one or (isinstance(names, tuple) and names in labels) else list(names)


def _pairs(edges: Any, recording: Recording) -> Pairs:
    if edges is None:
        return []
    if isinstance(edges, str | os.PathLike):
        return _from_file(Path(edges).expanduser(), recording)
    if isinstance(edges, pd.DataFrame):
        return _from_frame(edges, recording)
    if hasattr(edges, "edges"):
        return _pairs(edges.edges, recording)
    if isinstance(edges, dict):
        return [
            (recording.position(source), recording.position(target))
            for target, sources in edges.items()
            for source in _several(sources, recording)
        ]
    if isinstance(edges, np.ndarray):
        square = edges.shape == (len(recording.names),) * 2
        if square and (len(edges) != 2 or edges.dtype == bool):
            return [(row, column) for row, column in np.argwhere(np.nan_to_num(edges)).tolist()]
        edges = edges.tolist()
    pairs = []
    for edge in edges if isinstance(edges, Iterable) else [edges]:
        if isinstance(edge, os.PathLike):
            pairs += _pairs(edge, recording)
        elif isinstance(edge, tuple | list | np.ndarray) and len(edge) == 2:
            pairs.append((recording.position(edge[0]), recording.position(edge[1])))
        else:
            raise InputError(
                f"{edge!r} is not a (source, target) pair. Give a list of pairs, as in "
                "[('a', 'b')], a table with source and target columns, or the path of one."
            )
    return pairs


def _from_frame(frame: pd.DataFrame, recording: Recording) -> Pairs:
    if frame.empty:
        return []
    roles, labels = _roles(list(frame.columns)), set(frame.columns)
    could_be_pairs = frame.shape == (2, 2) and (roles or labels == {0, 1})
    if set(frame.index) == labels and not could_be_pairs:
        return _from_matrix(frame, recording)
    if roles is None and frame.shape[1] != 2:
        raise InputError(f"Edges need source and target columns, not {listed(frame.columns)}.")
    source, target, weight = roles or (0, 1, None)
    if weight is not None:
        frame = frame[frame.iloc[:, weight] != 0]
    ends = (map(recording.position, frame.iloc[:, column].tolist()) for column in (source, target))
    return list(zip(*ends, strict=True))


def _from_matrix(matrix: pd.DataFrame, recording: Recording) -> Pairs:
    sources, targets = ([*map(recording.position, labels)] for labels in matrix.axes)
    cells = np.argwhere(matrix.fillna(0).to_numpy() != 0).tolist()
    return [(sources[row], targets[column]) for row, column in cells]


def _roles(header: list[Any]) -> tuple[int, int, int | None] | None:
    """The columns of the source, the target and any weight, if this is a header."""
    names = [plain(name) for name in header]
    source, target, weight = (
        next((place for place, name in enumerate(names) if role.fullmatch(name)), None)
        for role in (SOURCE, TARGET, WEIGHT)
    )
    return None if source is None or target is None else (source, target, weight)


def _from_file(path: Path, recording: Recording) -> Pairs:
    if not path.exists():
        raise InputError(f"Cannot read the edges in {path}: there is no such file.")
    try:
        if path.suffix.lower() == ".json":
            with parsing():
                document = json.loads(path.read_bytes())
            return _from_document(document, recording)
        if not (pairs := _from_rows(file_rows(path), recording)):
            warn(f"{path} lists no edges.")
        return pairs
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_document(document: Any, recording: Recording) -> Pairs:
    edges = document.get("edges") if isinstance(document, Mapping) else None
    if not isinstance(edges, list) or not all(isinstance(edge, Mapping) for edge in edges):
        raise InputError("This is not the .json file that a fit wrote.")
    # JSON has turned the tuples among the labels into lists.
    frame = pd.DataFrame(edges, columns=["source", "target"], dtype=object)
    return _from_frame(frame.map(lambda end: tuple(end) if type(end) is list else end), recording)


def file_rows(path: Path) -> Rows:
    """The number and the cells of each line that has any, of a text file or a workbook."""
    if not path.is_file() and not path.is_fifo():
        raise InputError(f"There is no file {path}.")
    rows = _sheet_rows(path) if path.suffix.lower() in SUFFIXES else _text_rows(path)
    return [row for row in rows if any(row[1])]


def _sheet_rows(path: Path) -> Rows:
    (grid,) = load_sheets(path, 0, []).values()
    return list(enumerate(grid.map(lambda cell: str(cell).strip()).to_numpy().tolist(), 1))


def _text_rows(path: Path) -> Rows:
    lines = list(TextFile(path).lines())
    separator = guess_separator(sample := [line for _, line in lines[:100]])
    if separator == " " and any(map(ARROW.search, sample)):
        return [(number, ARROW.split(line.strip())) for number, line in lines]
    return [(number, split(line, separator)) for number, line in lines]


def _from_rows(rows: Rows, recording: Recording) -> Pairs:
    if not rows:
        return []
    grid = [cells for _, cells in rows]
    if len(grid) > 2 and grid[0][1:] == [cells[0] for cells in grid[1:]]:
        if uneven := [number for number, cells in rows if len(cells) != len(grid)]:
            raise InputError(f"line {uneven[0]}: A row of this matrix needs {len(grid)} cells.")
        marks = [[not _ABSENT.fullmatch(cell or "0") for cell in cells[1:]] for cells in grid[1:]]
        return _from_matrix(pd.DataFrame(marks, grid[0][1:], grid[0][1:]), recording)
    spellings = set(map(str, recording.names))
    start, (source, target, weight) = _header(rows, spellings)
    pairs = []
    for number, cells in rows[start:]:
        try:
            if len(cells) <= max(source, target) or not (cells[source] and cells[target]):
                raise InputError(f"An edge needs a source and a target, not {listed(cells)}.")
            ends = (_unescaped(cells[column], spellings) for column in (source, target))
            pair = recording.position(next(ends)), recording.position(next(ends))
        except InputError as error:
            hint = " A header must name the columns source and target." * (number == rows[0][0])
            raise InputError(f"line {number}: {error}{hint}") from None
        if weight is None or weight >= len(cells) or not _ABSENT.fullmatch(cells[weight]):
            pairs.append(pair)
    return pairs


def _header(rows: Rows, spellings: set[str]) -> tuple[int, tuple[int, int, int | None]]:
    """Where the edges start, and their columns. Whatever precedes a header is a title."""
    for place, (number, cells) in enumerate(rows[:_HEADER_ROWS]):
        roles, is_edge = _roles(cells), len(cells) > 1 and spellings.issuperset(cells[:2])
        if roles and is_edge and not any(map(str.isalpha, cells[2:])):
            raise InputError(
                f"line {number} could be a header or an edge, as {listed(cells[:2])} are nodes. "
                "Start the file with a header such as source_node,target_node."
            )
        if roles:
            return place + 1, roles
        if is_edge:
            break
    if len(spellings) > 3 and {len(cells) for _, cells in rows} == {len(rows)} == {len(spellings)}:
        raise InputError(
            "This looks like a matrix without names. Name its rows (the sources) and its "
            "columns, or list the edges under the header source,target."
        )
    return 0, (0, 1, 2)


def _unescaped(cell: str, spellings: set[str]) -> str:
    """Take off the apostrophe with which a CSV export keeps a name from being a formula."""
    return cell if cell in spellings or cell[1:] not in spellings else cell.removeprefix("'")
