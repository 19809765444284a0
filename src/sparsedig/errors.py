"""How sparsedig refuses an input, or says that one needs care."""

import importlib
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

_collected: ContextVar[list[str]] = ContextVar("collected warnings")


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the way out.

    Examples
    --------
    >>> import sparsedig as sd
    >>> try:
    ...     sd.load("absent.json")
    ... except sd.InputError as error:
    ...     print(error)
    Cannot read absent.json: No such file or directory.
    """


class DataWarning(UserWarning):
    """The result stands, but something should be known when reading it.

    A `Network` also keeps these messages in its `warnings`, even where they are filtered out.
    """


class UrgentWarning(DataWarning):
    """Something to act on while a long run is still going, so it is shown at once."""


def warn(message: str, category: type[DataWarning] = DataWarning) -> None:
    """Issue a `DataWarning`, and keep it for the result that is being built."""
    kept = _collected.get([])
    if message not in kept:
        kept.append(message)
        warnings.warn(message, category, stacklevel=2)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather the messages that `warn` issues in this thread. Nested uses share one list."""
    messages = _collected.get([])
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, without flooding it.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "edge"), counted(2000, "edge")
    ('1 edge', '2,000 edges')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which is not installed. It belongs to sparsedig's [{extra}] "
            f"extra. {_install_advice(extra)}"
        ) from error


def _install_advice(extra: str) -> str:
    """Name the extra's own libraries: a package called sparsedig on an index is not this one."""
    from importlib.metadata import distributions

    # A source folder that was never installed has no metadata.
    declared = next((each.requires for each in distributions(name="sparsedig")), None) or []
    marker = re.compile(rf"""extra == ['"]{re.escape(extra)}['"]""")
    libraries = [f'"{line.partition(";")[0].strip()}"' for line in declared if marker.search(line)]
    if not libraries:
        return f'In your clone of sparsedig, run: pip install ".[{extra}]"'
    return f"Run: pip install {' '.join(libraries)}"
