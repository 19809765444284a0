"""The base of every command. It never writes over a file that it reads, or writes one twice."""

import os
import sys
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import click

from sparsedig.errors import InputError
from sparsedig.files import identity

# Give one of these types to each parameter that names a file.
SOURCE = click.Path(path_type=Path, readable=False)
DESTINATION = click.Path(path_type=Path, readable=False)


class FileCommand(click.Command):
    """Reads FILE... and every path among its parameters, except those of type `DESTINATION`."""

    def invoke(self, context: click.Context) -> Any:
        from sparsedig.keywords import as_flags

        files, written = context.params.get("files", ()), []
        read = [*files, *(each for name in files for each in _sidecars(name))]
        for parameter in self.params:
            value = context.params.get(str(parameter.name))
            values = value if isinstance(value, tuple) else (value,)
            paths = [each for each in values if isinstance(each, Path)]
            if parameter.type is DESTINATION:
                written += [(path, parameter.opts[0]) for path in paths]
            else:
                read += paths
        check_separate(read, written)
        with as_flags():
            return super().invoke(context)


def check_separate(read: Iterable[str | Path], written: Iterable[tuple[Path, str]]) -> None:
    """Refuse a file with two uses, one of which writes. Each written one comes with its flag."""
    inputs = {each for name in read for each in _inputs(name)} - {None}
    printed = _behind(sys.stdout)
    if printed in inputs:
        raise InputError("Standard output goes to the input file. Send it to another file.")
    writers = {} if printed is None else {printed: "standard output"}
    for path, flag in written:
        if (file := identity(path)) in inputs:
            raise InputError(f"Cannot write {path}: it is the input. Choose another name.")
        if file in writers:
            raise InputError(
                f"Cannot write {path}: {writers[file]} and {flag} would both write that file. "
                "Give each its own."
            )
        if file is not None:
            writers[file] = flag


def _sidecars(name: str) -> list[Path]:
    from sparsedig.readers.sources import sidecars

    try:
        return sidecars(Path(name).expanduser())
    except (OSError, RuntimeError):  # a name that the reader will refuse, or an unknown user
        return []


def _inputs(name: str | Path) -> Iterator[Hashable]:
    if name == "-":
        yield _behind(sys.stdin)
        return
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path raises on an unknown user)
    if os.path.exists(path):  # noqa: PTH110  (Path raises on an overlong name)
        yield identity(path)


def _behind(stream: IO[Any]) -> Hashable:
    """The file that a standard stream was redirected to or from."""
    try:
        return identity(stream.fileno())
    except OSError:  # it is held in memory
        return None
