"""Write files so that a crash or a full disk never leaves half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sparsedig.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a destination before any work is spent on it."""
    destination = Path(path).resolve()
    if destination.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not destination.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    protected = destination.exists() and not os.access(destination, os.W_OK)
    if protected or not os.access(destination.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path with the same name, which replaces `path` once it is whole."""
    check_writable(path)
    destination = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".sparsedig-") as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            if destination.exists():
                shutil.copymode(destination, scratch)
            scratch.replace(destination)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
