"""Write files so that a crash or a full disk never leaves half of one."""

import os
import shutil
import stat
import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sparsedig.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a destination before any work is spent on it."""
    destination = _resolved(path)
    try:
        mode = destination.stat().st_mode
    except FileNotFoundError:
        mode = None
    except OSError as error:
        raise _refusal(path, error.strerror) from error
    if mode is not None and not stat.S_ISREG(mode):
        raise _refusal(path, "it is a folder" if stat.S_ISDIR(mode) else "it is not a plain file")
    if not destination.parent.is_dir():
        raise _refusal(path, "its folder does not exist")
    protected = mode is not None and not os.access(destination, os.W_OK)
    if protected or not os.access(destination.parent, os.W_OK):
        raise _refusal(path, "permission denied")


def identity(file: str | os.PathLike[str] | int) -> Hashable:
    """What all the names, links and descriptors of one file have in common, even a future one.

    It is None for a terminal, a pipe or a folder, which hold nothing that could be overwritten.
    """
    try:
        status = os.stat(file)  # noqa: PTH116  (Path takes no descriptor)
    except OSError:
        return None if isinstance(file, int) else os.path.normcase(_resolved(file))
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path with the same name, which replaces `path` once it is whole."""
    check_writable(path)
    destination = _resolved(path)
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".sparsedig-") as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            if destination.exists():
                shutil.copymode(destination, scratch)
            scratch.replace(destination)
    except OSError as error:
        raise _refusal(path, error.strerror or error) from error


def _resolved(path: str | os.PathLike[str]) -> Path:
    # Unlike `Path.resolve`, this does not raise on a loop of links.
    return Path(os.path.realpath(path))


def _refusal(path: str | os.PathLike[str], reason: object) -> InputError:
    return InputError(f"Cannot write {path}: {reason}.")
