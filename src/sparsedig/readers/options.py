"""What a caller can say about an input, and how messages refer to it."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option

# The options that each kind of input can honour. Any other is refused, but for the range
# and the step of the clock, which apply once the input is read.
SELECTION = frozenset({"columns", "exclude"})
SAMPLED = SELECTION | {"repeats", "ignore_gaps"}
CLOCK = SAMPLED | {"time", "trial"}
TABLE = CLOCK | {"long_names", "long_values", "day_first", "decimal", "missing", "transpose"}
SPIKES = SELECTION | {"spikes", "sample_rate", "repeats"}
ARRAY = SELECTION | {"transpose", "axes"}
SHEET = TABLE | {"sheet", "header", "skip_rows"}
TEXT = TABLE | {"separator", "encoding", "header", "skip_rows"}

CHOICES: dict[str, Any] = {
    "decimal": (".", ","),
    "repeats": ("first", "last", "keep"),
} | dict.fromkeys(("transpose", "header", "spikes", "day_first"), (True, False))


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which documents them. None leaves the choice to the reader."""

    time: Any = None
    trial: Any = None
    columns: Any = None
    exclude: Any = None
    long_names: Any = None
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
    start: Any = None
    stop: Any = None
    resample: Any = None
    groups: tuple[Hashable, ...] | None = None  # the columns to split a table by. See `groups.py`.

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise InputError(f"{option(name)} takes one of {listed(choices)}, not {value!r}.")
        try:
            "text".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise InputError(f"{option('encoding')}: {error}.") from None
        if not (isinstance(self.skip_rows or 0, int) and (self.skip_rows or 0) >= 0):
            raise InputError(f"{option('skip_rows')} takes a whole number, 0 or more.")
        number_above(self.sample_rate, 0, "sample_rate")

    @property
    def any_width(self) -> bool:
        """Whether an input may have more columns than the nodes that it gives."""
        return bool(self.transpose) or self.columns is not None

    def given(self) -> set[str]:
        """The options that a reader has to honour."""
        given = {name for name, value in vars(self).items() if value is not None}
        return given - {"start", "stop", "resample", "groups", "spikes" * (not self.spikes)}

    def allow(self, names: Set[str], kind: str) -> None:
        """Refuse any option but these, so that none is ignored in silence."""
        self.refuse(self.given() - names, kind)

    def refuse(self, names: Set[str], kind: str) -> None:
        """Refuse these options."""
        if given := self.given() & names:
            raise InputError(f"{option(min(given))} does not apply to {kind}.")


def number_above(value: Any, least: float, name: str) -> float | None:
    """Take an option as a finite number. The command line gives it as text."""
    with suppress(TypeError, ValueError):
        if value is None or (not isinstance(value, bool) and least < float(value) < math.inf):
            return None if value is None else float(value)
    bound = f" above {least:g}" if least > -math.inf else ""
    raise InputError(f"{option(name)} takes a number{bound}, not {value!r}.")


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
    spelled: dict[str, list[int]] = {}
    for position, name in enumerate(names if several(patterns) else ()):
        spelled.setdefault(str(name), []).append(position)
    found: list[int] = []
    for pattern in map(str, several(patterns)):
        for part in [pattern] if pattern in spelled else map(str.strip, pattern.split(",")):
            matches = [part] if part in spelled else [n for n in spelled if fnmatchcase(n, part)]
            found += [at for name in matches for at in spelled[name]] or [find(names, part)]
    return list(dict.fromkeys(found))


def chosen(names: Sequence[Hashable], options: ReadOptions) -> list[int]:
    """Apply `columns` and `exclude` to some labels, and return the positions that remain."""
    kept = range(len(names)) if options.columns is None else matching(names, options.columns)
    excluded = set(matching(names, options.exclude))
    remaining = [position for position in kept if position not in excluded]
    if names and not remaining:
        raise InputError(f"{option('columns')} and {option('exclude')} leave no column.")
    return remaining


def chosen_or_usable(
    names: Sequence[Hashable], aside: Mapping[str, Sequence[Hashable]], options: ReadOptions
) -> tuple[list[int], list[str]]:
    """Choose nodes, and note why some are set aside. `columns` can name those all the same."""
    aside = {why: some for why, some in aside.items() if len(some) and options.columns is None}
    unusable = {name for some in aside.values() for name in some}
    notes = [f"Set aside: {listed(some)} ({why})." for why, some in aside.items()]
    if not (kept := [at for at in chosen(names, options) if names[at] not in unusable]):
        raise InputError(f"{' '.join(notes)} None is left. Choose some with {option('columns')}.")
    return kept, notes


def check_distinct(names: Sequence[Hashable]) -> None:
    """Refuse two series of one name, whose edges nobody could tell apart."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(
            f"More than one column is named {listed(repeated)}. Rename them, or leave them out "
            f"with {option('exclude')}."
        )
