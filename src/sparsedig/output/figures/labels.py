"""Fit a node's name into a box. Nodes are drawn as these boxes, so no label needs placing."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

FONT_SIZE = 12.0
LINE_HEIGHT = 14.0
DELAY_SCALE = 0.8  # of the font's size, for the label of an edge
_LINE_LENGTH = 20
_PADDING = 5.0
MAX_LENGTH = 56


def abridged(names: Sequence[str], most: int = MAX_LENGTH) -> list[str]:
    """Cut long names down to their ends and the places where they part from the others.

    >>> abridged(["a_long_name_of_1_north_station", "a_long_name_of_2_north_station"], 18)
    ['a_lo…_of_1_no…tion', 'a_lo…_of_2_no…tion']
    """
    trie: dict[str, Any] = {}
    for name in names:
        branch = trie
        for character in name if len(name) > most else ():
            branch = branch.setdefault(character, {})
    labels = [_around_forks(name, trie, most) if len(name) > most else name for name in names]
    counts = Counter(labels)
    return [each if counts[each] == 1 else name for each, name in zip(labels, names, strict=True)]


def _around_forks(name: str, branch: dict[str, Any], most: int) -> str:
    anchors = [0]
    for place, character in enumerate(name):
        anchors += [place] * (len(branch) > 1)
        branch = branch[character]
    anchors.append(len(name))
    for reach in range(most // 2, 0, -1):
        label, done = "", 0
        for anchor in anchors:
            start, stop = anchor - reach, anchor + reach
            label += f"…{name[start:stop]}" if start > done + 1 else name[done:stop]
            done = stop
        if len(label) <= most:
            break
    return label


def wrapped(name: str) -> list[str]:
    """The lines of a box, broken between words where that fits.

    >>> wrapped("left_superior_temporal_gyrus")
    ['left_superior_', 'temporal_gyrus']
    """
    if len(name) <= _LINE_LENGTH:
        return [name]
    # Names hold no tabs by now, so a tab can mark a place to break.
    marked = re.sub(r"[_/…]|\.(?!\d)", "\\g<0>\t", name)
    lines = textwrap.wrap(marked, _LINE_LENGTH, expand_tabs=False, replace_whitespace=False)
    return [line.replace("\t", "") for line in lines] or [""]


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
