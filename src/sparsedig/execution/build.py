"""A name for this very code. Two clones can differ and still have the same version number."""

import hashlib
from pathlib import Path

from sparsedig import __version__


def _digest(package: Path) -> str:
    # Hidden files are an editor's or a file system's. Text has the same line ends everywhere.
    sources = sorted(
        (path.relative_to(package).as_posix(), path.read_text("utf-8"))
        for path in package.rglob("[!.]*.py")
        if path.parent.joinpath("__init__.py").exists()
    )
    return hashlib.sha256(ascii(sources).encode()).hexdigest()[:12]


# Fixed on import, since a running process keeps its code when the files are upgraded.
BUILD = f"{__version__} (build {_digest(Path(__file__).parents[1])})"
