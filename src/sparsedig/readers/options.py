"""What a caller can say about an input, and how messages refer to it."""

import codecs
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any

from sparsedig.errors import InputError, listed

# The options that each kind of input can honour. Any other is refused.
SELECTION = frozenset({"columns", "exclude"})
CLOCK = SELECTION | {"time", "trial", "repeats", "ignore_gaps"}
TABLE = CLOCK | {"long_names", "long_values", "day_first", "decimal", "missing", "transpose"}
SPIKES = SELECTION | {"spikes", "sample_rate", "start", "stop"}
ARRAY = SELECTION | {"transpose", "axes"}
SHEET = TABLE | {"sheet", "header", "skip_rows"}
TEXT = TABLE | {"separator", "encoding", "header", "skip_rows"}

CHOICES = {
    "decimal": (".", ","),
    "repeats": ("first", "last", "keep"),
    "transpose": (True, False),
    "header": (True, False),
    "spikes": (True, False),
    "day_first": (True, False),
}


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which documents them. None leaves the choice to the reader."""

    time: Any = None
    trial: Any = None
    columns: Any = None
    exclude: Any = None
    long_names: Hashable = None
    long_values: Hashable = None
    repeats: str | None = None
    ignore_gaps: bool | None = None
    missing: Any = None
    day_first: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    variable: str | None = None
    transpose: bool | None = None
    axes: str | Sequence[str] | None = None
    spikes: bool | None = None
    sample_rate: float | None = None
    start: float | None = None
    stop: float | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise InputError(f"{option(name)} takes one of {listed(choices)}, not {value!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise InputError(f"{option('encoding')}: {error}.") from None
        if self.skip_rows is not None and not (
            isinstance(self.skip_rows, int) and self.skip_rows >= 0
        ):
            raise InputError(f"{option('skip_rows')} takes a whole number, 0 or more.")
        after = -math.inf if self.start is None else self.start
        for name, least in {"sample_rate": 0, "start": -math.inf, "stop": after}.items():
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, Real) and least < float(value) < math.inf
            ):
                bound = f" above {least:g}" if least > -math.inf else ""
                raise InputError(f"{option(name)} takes a number{bound}, not {value!r}.")

    def allow(self, names: Iterable[str], kind: str) -> None:
        """Refuse any option but these, so that none is ignored in silence."""
        for name, value in vars(self).items():
            if value is not None and name not in names and (name, value) != ("spikes", False):
                raise InputError(f"{option(name)} does not apply to {kind}.")


def option(name: str, value: object = None) -> str:
    """Spell an option for both the command line and Python.

    >>> option("time"), option("header", False)
    ('--time (time=)', '--no-header (header=False)')
    """
    flag = name.replace("_", "-")
    if value is False:
        flag = "month-first" if name == "day_first" else f"no-{flag}"
    return f"--{flag} ({name}={'' if value is None else value})"


def either(name: str) -> str:
    """Spell both sides of a yes-or-no option."""
    return f"{option(name, True)} or {option(name, False)}"


def several(value: Any) -> list[Any]:
    """Take an option that holds nothing, one thing or many as a list."""
    if value is None or value is False:
        return []
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def find(names: Sequence[Hashable], wanted: Hashable, kind: str = "column") -> int:
    """Find a label by its value or, since the command line has only text, by its spelling."""
    if wanted in names:
        return names.index(wanted)
    spellings = [str(name) for name in names]
    if str(wanted) not in spellings:
        raise InputError(f"There is no {kind} {wanted!r}. The {kind}s are {listed(names)}.")
    return spellings.index(str(wanted))


def matching(names: Sequence[Hashable], patterns: Any) -> list[int]:
    """Find the labels that names, shell patterns or comma-separated lists of them refer to."""
    spelled = {str(name): position for position, name in enumerate(names)}
    found: list[int] = []
    for pattern in map(str, several(patterns)):
        for part in [pattern] if pattern in spelled else map(str.strip, pattern.split(",")):
            if part in spelled:
                found.append(spelled[part])
            else:
                matches = [spelled[name] for name in spelled if fnmatchcase(name, part)]
                found += matches or [find(names, part)]
    return list(dict.fromkeys(found))


def chosen(names: Sequence[Hashable], options: ReadOptions) -> list[int]:
    """Apply `columns` and `exclude` to some labels, and return the positions that remain."""
    if options.columns is None and options.exclude is None:
        return list(range(len(names)))
    kept = range(len(names)) if options.columns is None else matching(names, options.columns)
    excluded = set(matching(names, options.exclude))
    remaining = [position for position in kept if position not in excluded]
    if not remaining:
        raise InputError(f"{option('columns')} and {option('exclude')} leave no column.")
    return remaining


def check_distinct(names: Sequence[Hashable]) -> None:
    """Refuse two series of one name, whose edges nobody could tell apart."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"More than one column is named {listed(repeated)}. Rename them.")
