"""Which suffix gives which file, for a result that holds several networks."""

import os
from collections.abc import Callable

from sparsedig.files import atomic_path
from sparsedig.output.changes_wording import named_edges
from sparsedig.output.exports.csv_table import csv_text
from sparsedig.output.formats import FIGURE_FORMATS, check_destination, kind_of
from sparsedig.results.changes import Changes
from sparsedig.results.changes_document import to_json


def _to_html(result: Changes) -> str:
    from sparsedig.output.report.page import page_of
    from sparsedig.output.report.views import views_data

    return page_of(views_data(result))


TEXT_FORMATS: dict[str, Callable[[Changes], str]] = {
    "json": to_json,
    "csv": lambda result: csv_text(named_edges(result)),
    "html": _to_html,
}
FORMATS = (*TEXT_FORMATS, *FIGURE_FORMATS)


def save(result: Changes, path: str | os.PathLike[str]) -> None:
    check_destination(path, FORMATS)
    kind = kind_of(path)
    with atomic_path(path) as scratch:
        if kind in TEXT_FORMATS:
            scratch.write_bytes(TEXT_FORMATS[kind](result).encode())
        else:
            from sparsedig.output.figures.canvas import save_figure
            from sparsedig.output.figures.changes import changes_figure

            save_figure(changes_figure(result), scratch, kind)
