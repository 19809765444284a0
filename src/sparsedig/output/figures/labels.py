"""Fit a node's name into a box. Nodes are drawn as these boxes, so no label needs placing."""

import textwrap
import unicodedata

FONT_SIZE = 12.0
LINE_HEIGHT = 14.0
_LINE_LENGTH = 20
_PADDING = 5.0


def wrapped(name: str) -> list[str]:
    """The lines of a box, broken between words where that fits.

    >>> wrapped("left_superior_temporal_gyrus")
    ['left_superior_', 'temporal_gyrus']
    """
    if len(name) <= _LINE_LENGTH:
        return [name]
    # Names hold no tabs by now, so a tab can mark a place to break.
    marked = name.replace("_", "_\t").replace("/", "/\t")
    lines = textwrap.wrap(marked, _LINE_LENGTH, expand_tabs=False, replace_whitespace=False)
    lines = [line.replace("\t", "") for line in lines] or [""]
    # The end of a name is often all that tells it from the others.
    return lines if len(lines) <= 3 else [lines[0], f"{lines[1]}…", name[-_LINE_LENGTH:].lstrip()]


def half_size(lines: list[str]) -> tuple[float, float]:
    """Half the width and half the height of the box around these lines."""
    width = FONT_SIZE * max(sum(map(_advance, line)) for line in lines)
    height = LINE_HEIGHT * len(lines) / 2 + _PADDING - 1
    return max(width / 2 + _PADDING, height), height


def _advance(character: str) -> float:
    """A generous width in ems, after DejaVu Sans, since the reader's font is not known."""
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in "fijlrtI.,:;'|!/\\()[]- ":
        return 0.38
    return 0.76 if character.isupper() or character in "+=<>&#~^" else 0.64
