"""What follows the number in a cell: a unit, or a statistician's flag."""

import re
from collections import Counter

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.keywords import option

_SUFFIXED = re.compile(
    r"([-+−\d.,]*\d(?:[eE][-+]?\d+)?+|:)( ?(?:(?:[kKMGT] )?[^\d\s.,()-]\S{0,7}|\([a-z]+\)))"
)
# How statistical offices mark a value, as with "p" for provisional. "bn" is part of a number.
_FLAG = re.compile(r" (?!bn)[bcdefinprsuz]{1,3}| [EFPR]| ?([(\[][a-z]{1,3}[)\]]|[*†‡]+)")
_SECONDS = {"ns": 1e-9, "[uμ]s": 1e-6, "ms": 1e-3, "s|secs?": 1, "mins?": 60, "h|hrs?|hours?": 3600}
_SECONDS |= {"d|days?": 86_400, "weeks?": 604_800}
_PREFIXES = {"n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "": 1, "k": 1e3}
for _power, _prefix in enumerate("KMGT", 1):
    _PREFIXES |= {_prefix: 1000**_power, f"{_prefix}i": 1024**_power}


def without_suffixes(
    texts: list[str], column: object, notes: list[str]
) -> tuple[list[str], np.ndarray | float]:
    """Strip a column's distinct texts, and give the factors that put them in one unit."""
    matches = [_SUFFIXED.fullmatch(text) for text in texts]
    suffixes = Counter(match[2] for match in matches if match)
    bare = [match[1] if match else text for match, text in zip(matches, texts, strict=True)]
    units = Counter(match[2].replace(" ", "") for match in matches if match)
    # A few other cells among many with units are slips, which the caller will point out.
    if units and units.total() >= 0.9 * len(texts):
        if sizes := _sizes(list(units)):
            usual = units.most_common(1)[0][0]
            notes += [f"Column {column!r} is converted to {usual}."] * (len(units) > 1)
            own = (match[2].replace(" ", "") if match else usual for match in matches)
            return bare, np.array([sizes[unit] / sizes[usual] for unit in own])
        if len(units) < len(texts) / 8 and not all(map(_FLAG.fullmatch, suffixes)):
            raise InputError(
                f"Column {column!r} mixes the units {listed(units)}. Give it one unit, or leave it "
                f"out with {option('exclude')}."
            )
    if not suffixes or not all(map(_FLAG.fullmatch, suffixes)):
        return texts, 1.0
    notes += {"Flags after numbers, such as the p in '1.5 p', are passed over."} - set(notes)
    return bare, 1.0


def _sizes(units: list[str]) -> dict[str, float] | None:
    """The size of each unit, if all are times or differ only in a metric or binary prefix."""
    if len(units) == 1:
        return {units[0]: 1}
    times = {unit: _SECONDS[key] for unit in units for key in _SECONDS if re.fullmatch(key, unit)}
    ends = (units[0][at:] for at in range(len(units[0]) + 1))
    base = next(end for end in ends if all(unit.endswith(end) for unit in units)).removeprefix("i")
    sizes = {prefix + base: size for prefix, size in _PREFIXES.items() if base[-1:].isalpha()}
    return next((each for each in (times, sizes) if set(units) <= set(each)), None)
