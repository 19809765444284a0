"""Bit planes: one bit for each row, source and symbol but the most common.

Sources come in blocks of `LANES`, a lane each. A *group* is one block's planes for one symbol. Rows
are sorted into *segments* of equal context and outcome, each padded to whole words, and packed as
`(group, word, lane)`. A count is then a sum of popcounts over a segment's words.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.estimators.counting import bitwise, lanes
from sparsedig.estimators.counting.lanes import LANES, MAX_LANES, PLANES, WORD
from sparsedig.estimators.counting.tables import Sources, Target, cells_of, tally
from sparsedig.jit import kernel, step, subroutine

GROUPS_IN_WORD = PLANES // LANES
ALL_ROWS = np.full(1, 2**WORD - 1, np.uint32)  # a word of the plane that has every row


class Planes(NamedTuple):
    """All planes."""

    matrix: np.ndarray  # (words of 64 planes, rows + 1); the last row is empty, for padding
    in_order: np.ndarray  # the same bits as (group, word, lane), with the rows unsorted
    first_groups: np.ndarray  # for each block, and one past the last
    shift: int  # empty lanes before the first source: a scan visits the last block the most


class Packed(NamedTuple):
    """Some rows, in segments."""

    rows: np.ndarray
    starts: np.ndarray  # the first word of each segment, and one past the last
    sizes: np.ndarray  # the rows in each segment
    bits: np.ndarray  # (group, word, lane)
    singles: np.ndarray  # (group, segment, lane): the rows that have each plane's bit
    word_room: int
    segment_room: int


def first_groups_of(states: np.ndarray, block: int = LANES) -> np.ndarray:
    widest = np.maximum.reduceat(
        states, np.arange(len(states) - block, -block, -block)[::-1].clip(0)
    )
    return np.concatenate([[0], np.cumsum(np.maximum(widest - 1, 1))])


def build_planes(sources: Sources) -> Planes:
    first_groups = first_groups_of(sources.states)
    words = -(-first_groups[-1] // GROUPS_IN_WORD)
    matrix = np.zeros((words, sources.symbols.shape[1] + 1), np.uint64)
    in_order = aligned(
        words * PLANES * -(-sources.symbols.shape[1] // WORD), np.empty(0, np.uint32)
    )
    planes = Planes(matrix, in_order, first_groups, -len(sources.states) % LANES)
    _set_bits(sources, planes)
    return planes


@step
def locate(planes: Planes, source: int) -> tuple[int, int]:
    """A source's first group, and its lane."""
    block, lane = divmod(source + planes.shift, LANES)
    return planes.first_groups[block], lane


@kernel
def _set_bits(sources: Sources, planes: Planes) -> None:
    for source, symbols in enumerate(sources.symbols):
        group, lane = locate(planes, source)
        for symbol in range(1, sources.states[source]):
            plane = (group + symbol - 1) * LANES + lane
            words, shift = planes.matrix[plane // PLANES], np.uint64(plane % 8 * 8 + plane // 8 % 8)
            for row in range(len(symbols)):
                words[row] |= np.uint64(symbols[row] == symbol) << shift
    rows, stride = np.empty(WORD, np.uint32), len(planes.in_order) // len(planes.matrix)
    for column, words in enumerate(planes.matrix):
        for word in range(stride // PLANES):
            for place in range(WORD):
                rows[place] = min(word * WORD + place, len(words) - 1)
            place = column * stride + word * LANES
            bitwise.transpose(words, rows, 0, planes.in_order, place, stride // GROUPS_IN_WORD)


@kernel
def aligned(size: int, like: np.ndarray) -> np.ndarray:
    """An empty array of 32-bit numbers whose lanes never straddle a cache line."""
    room = np.empty(size + MAX_LANES, like.dtype)
    skip = (-np.int64(room.ctypes.data) % 64) // 4
    return room[skip : skip + size]


@subroutine
def make_room(planes: Planes, segments: int) -> Packed:
    groups, words = len(planes.matrix) * GROUPS_IN_WORD, planes.matrix.shape[1] // WORD + segments
    words = max(words, 2) | 1  # an odd stride spreads the groups over the cache's sets
    rows, sizes = np.empty((words + 1) * WORD, np.uint32), np.empty(segments, np.float32)
    bits, singles = aligned(groups * words * LANES, rows), aligned(groups * segments * LANES, sizes)
    return Packed(rows, np.zeros(segments + 1, np.int64), sizes, bits, singles, words, segments)


@step
def _close_segment(packed: Packed, segment: int, size: int, empty_row: int) -> None:
    start = packed.starts[segment]
    stop = start + (size + WORD - 1) // WORD
    packed.sizes[segment], packed.starts[segment + 1] = size, stop
    padding = packed.rows[start * WORD + size : stop * WORD]
    for place in range(len(padding)):
        padding[place] = empty_row


@step
def pack(matrix: np.ndarray, packed: Packed, segments: int, first_group: int) -> None:
    """Fill in the bits of the groups from `first_group` on."""
    stride = packed.word_room * LANES
    for column in range(first_group // GROUPS_IN_WORD, len(matrix)):
        words = matrix[column]
        for word in range(packed.starts[segments]):
            place = column * GROUPS_IN_WORD * stride + word * LANES
            bitwise.transpose(words, packed.rows, word * WORD, packed.bits, place, stride)


@step
def count_singles(packed: Packed, first_group: int, groups: int, skipped: int) -> None:
    """Fill in the single counts of some groups, whose bits lie `skipped` groups early."""
    for group in range(first_group, groups):
        for segment in range(packed.segment_room):
            start, stop = packed.starts[segment], packed.starts[segment + 1]
            first = ((group - skipped) * packed.word_room + start) * LANES
            count = bitwise.overlap(ALL_ROWS, 0, 0, packed.bits, first, stop - start)
            lanes.store(packed.singles, (group * packed.segment_room + segment) * LANES, count)


@subroutine
def sort_contexts(sources: Sources, planes: Planes, target: Target, parents: np.ndarray) -> Packed:
    """Sort all rows, with a segment for each outcome of each context that occurs."""
    cells, contexts = cells_of(sources, target, parents)
    counts = tally(cells, contexts * target.outcomes)
    occurring, segments = np.zeros(contexts, np.int64), np.int64(0)
    for cell, count in enumerate(counts):
        if count and not occurring[cell // target.outcomes]:
            occurring[cell // target.outcomes] = 1
            segments += target.outcomes
    packed, segment = make_room(planes, segments), np.int64(0)
    for cell in range(len(counts)):
        if occurring[cell // target.outcomes]:
            _close_segment(packed, segment, np.int64(counts[cell]), len(cells))
            counts[cell] = packed.starts[segment] * WORD
            segment += 1
    for row, cell in enumerate(cells):
        packed.rows[counts[cell]] = row
        counts[cell] += 1
    return packed


@subroutine
def sorted_matrix(matrix: np.ndarray, whole: Packed, first_group: int) -> np.ndarray:
    """The matrix with its rows in the order of `whole`, and an empty one after them."""
    rows = whole.starts[whole.segment_room] * WORD
    result = np.empty((len(matrix), rows + 1), np.uint64)
    for column in range(first_group // GROUPS_IN_WORD, len(matrix)):
        words, ordered = matrix[column], result[column]
        for place in range(rows):
            ordered[place] = words[whole.rows[place]]
        ordered[rows] = 0
    return result


@step
def select_rows(whole: Packed, first_group: int, lane: int, symbols: int, part: Packed) -> None:
    """Make segments of the rows in which a source has each of its `symbols` after the first.

    The rows are numbered as in `sorted_matrix`.
    """
    segment, empty_row = np.int64(0), whole.starts[whole.segment_room] * WORD
    for group in range(first_group, first_group + symbols):
        bits = whole.bits[group * whole.word_room * LANES + lane :]
        for outer in range(whole.segment_room):
            first = place = part.starts[segment] * WORD
            for word in range(whole.starts[outer], whole.starts[outer + 1]):
                wanted = bits[np.uint64(word * LANES)]
                place = bitwise.store_places(part.rows, place, word * WORD, wanted)
            _close_segment(part, segment, place - first, empty_row)
            segment += 1


@step
def mask_rows(whole: Packed, group: int, lane: int, first: int, stop: int, part: Packed) -> None:
    """Keep one plane's rows where they are, and clear the others, in groups `first` to `stop`."""
    segments = whole.segment_room
    for segment in range(segments):
        part.starts[segment + 1] = whole.starts[segment + 1]
        part.sizes[segment] = whole.singles[(group * segments + segment) * LANES + lane]
    for each in range(first, stop):
        for word in range(whole.starts[segments]):
            mask = lanes.spread(whole.bits, (group * whole.word_room + word) * LANES + lane)
            bits = lanes.load(whole.bits, (each * whole.word_room + word) * LANES)
            lanes.store(part.bits, (each * part.word_room + word) * LANES, bits & mask)
