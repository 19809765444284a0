"""Which suffix gives which file."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from sparsedig.errors import InputError, import_extra
from sparsedig.files import atomic_path, check_writable
from sparsedig.output.exports.csv_table import to_csv
from sparsedig.output.exports.dot import to_dot
from sparsedig.output.exports.graphml import to_graphml
from sparsedig.results import Network
from sparsedig.results.document import to_json


def _to_html(graph: Network) -> str:
    # The layout needs SciPy, which the other formats should not wait for.
    from sparsedig.output.report.page import to_html

    return to_html(graph)


TEXT_FORMATS: dict[str, Callable[[Network], str]] = {
    "json": to_json,
    "csv": to_csv,
    "graphml": to_graphml,
    "dot": to_dot,
    "html": _to_html,
}
FIGURE_FORMATS = ("png", "svg", "pdf")


def check_destination(
    path: str | os.PathLike[str], known: Sequence[str] = (*TEXT_FORMATS, *FIGURE_FORMATS)
) -> None:
    """Refuse a file that could not be written in a `known` format, before any work is spent."""
    kind = kind_of(path)
    if kind not in known:
        raise InputError(
            f"Cannot write {path}: the suffix picks the format, and must be one of "
            f"{', '.join(f'.{each}' for each in known)}."
        )
    check_writable(path)
    if kind == "graphml":
        import_extra("networkx", "networkx")


def save(graph: Network, path: str | os.PathLike[str]) -> None:
    check_destination(path)
    kind = kind_of(path)
    with atomic_path(path) as scratch:
        if kind in TEXT_FORMATS:
            scratch.write_bytes(TEXT_FORMATS[kind](graph).encode())
        else:
            from sparsedig.output.figures.canvas import save_figure
            from sparsedig.output.figures.network import network_figure

            save_figure(network_figure(graph), scratch, kind)


def kind_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower().removeprefix(".")
