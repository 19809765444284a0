"""How a message names an option: by its keyword in Python, and by its flag on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_as_flags = ContextVar("options are named as flags", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    """Name options by their flags, for the length of a command."""
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)


def option(name: str, value: bool | str | None = None) -> str:
    """Spell an option, with any value, as the user would type it.

    >>> option("skip_rows"), option("header", False), option("repeats", "keep")
    ('skip_rows=', 'header=False', "repeats='keep'")
    >>> with as_flags():
    ...     option("skip_rows"), option("header", False), option("repeats", "keep")
    ('--skip-rows', '--no-header', '--repeats keep')
    """
    if not _as_flags.get():
        return f"{name}={'' if value is None else repr(value)}"
    if len(name) == 1:
        return f"-{name}"
    flag = name.replace("_", "-")
    if value is False:
        return "--month-first" if name == "day_first" else f"--no-{flag}"
    return f"--{flag} {value}" if isinstance(value, str) else f"--{flag}"


def either(name: str) -> str:
    """Spell both sides of a yes-or-no option."""
    return f"{option(name, True)} or {option(name, False)}"
