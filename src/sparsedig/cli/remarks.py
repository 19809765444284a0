"""Notes and warnings, each printed once on standard error."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from sparsedig.errors import DataWarning, UrgentWarning


@contextmanager
def held_warnings() -> Iterator[None]:
    """Leave sparsedig's warnings to `print_remarks`, except those that cannot wait."""
    context, show_other = click.get_current_context(), warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, UrgentWarning):
            _print_warning(str(message), context)
        else:
            show_other(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("always", UrgentWarning)
        warnings.showwarning = show
        yield


def print_remarks(notes: Iterable[str], cautions: Iterable[str]) -> None:
    """Print the notes and warnings that go with a result."""
    from sparsedig.output.terminal import print_line

    for note in notes:
        print_line(note, stderr=True)
    for caution in cautions:
        _print_warning(caution, click.get_current_context())


def _print_warning(message: str, context: click.Context) -> None:
    from sparsedig.output.terminal import print_line

    printed = context.meta.setdefault(__name__, set())
    if message not in printed:
        printed.add(message)
        print_line(f"Warning: {message}", stderr=True)
