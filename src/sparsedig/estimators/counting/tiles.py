"""The tables of a block of parent sets at once: one source for all, and one in each lane.

Only cells where neither has its most common symbol are counted. The others follow by subtraction,
as do all cells of the rows that the packing left out.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.estimators.counting import bitwise, lanes
from sparsedig.estimators.counting.bitwise import CACHED_WORDS
from sparsedig.estimators.counting.lanes import LANES, LOG_ERROR
from sparsedig.estimators.counting.packing import Packed, Planes, aligned
from sparsedig.jit import inlined, step, subroutine

# A tuple's length is known when compiling. A non-empty one fixes both sides of the table at that
# many symbols besides the most common, which unrolls the small loops into registers.
Fixed = tuple[int, ...]
MAX_FIXED = 5
LONG_PLANE = 700  # words


class Tables(NamedTuple):
    """Counts for one split of the rows. A *part* is one symbol of the splitting source.

    `packed` holds the parts that are counted, each in `segments` segments. If `pairs` is not
    empty, there is one more part: what the others leave of those counts over all rows.
    """

    packed: Packed
    counted: int
    segments: int
    outcomes: int
    pairs: np.ndarray  # (group, plane, segment, lane)
    groups: int
    totals: np.ndarray  # (block and symbol, part, segment, lane): each source on its own


class Tile(NamedTuple):
    """For each of the two sides: its planes, where they start, and where its totals start."""

    rows: int
    row_plane: int
    row_totals: int
    columns: int
    group: int
    lane_totals: int


class Scratch(NamedTuple):
    numbers: np.ndarray
    margins: np.ndarray  # (part, row symbol, lane symbol, lane)
    cells: np.ndarray  # (context, part, row symbol, lane symbol, outcome, lane)
    ahead: np.ndarray  # (row symbol, lane symbol, row lane, segment, lane), or empty


@subroutine
def make_scratch(whole: Packed, parts: int, states: int) -> Scratch:
    size = states * states * LANES
    # Planes too long for the nearest caches are worth reading once for a block of row sources.
    ahead = LANES * (
        whole.word_room > LONG_PLANE and whole.word_room > 8 * parts * whole.segment_room
    )
    return Scratch(
        aligned(3 * size, whole.sizes),
        aligned(parts * size, whole.sizes),
        aligned(parts * whole.segment_room * size, whole.sizes),
        aligned(ahead * parts * whole.segment_room * size, whole.sizes),
    )


@step
def _shared(bits: np.ndarray, plane: int, first: int, words: int) -> lanes.Lanes:
    """The rows that each lane has in common with another plane of the same bits."""
    return bitwise.overlap(bits, plane, LANES, bits, first, words)


@step
def count_groups(
    packed: Packed, segments: int, row_group: int, group: int, out: np.ndarray
) -> None:
    """Pair counts of two groups, as `(row lane, segment, lane)`. Each word is fetched just once."""
    for place in range(LANES * segments):
        lanes.store(out, place * LANES, lanes.zeros_like(out))
    for segment in range(segments):
        stop = packed.starts[segment + 1]
        for word in range(packed.starts[segment], stop, CACHED_WORDS):
            planes = (row_group * packed.word_room + word) * LANES
            first, words = (group * packed.word_room + word) * LANES, min(stop - word, CACHED_WORDS)
            for row in range(LANES):
                place = (row * segments + segment) * LANES
                count = _shared(packed.bits, planes + row, first, words)
                lanes.store(out, place, lanes.load(out, place) + count)


@subroutine
def all_pairs(planes: Planes, whole: Packed, first_block: int) -> np.ndarray:
    """Pair counts in all rows, for each group and the planes up to its block's."""
    groups, segments = planes.first_groups, whole.segment_room
    pairs = aligned((groups[-1] * LANES) ** 2 * segments, whole.sizes)
    for block in range(first_block, len(groups) - 1):
        for group in range(groups[block], groups[block + 1]):
            for row_group in range(groups[first_block], groups[block + 1]):
                place = (group * groups[-1] + row_group) * segments * LANES * LANES
                count_groups(whole, segments, row_group, group, pairs[place:])
    return pairs


@step
def copy_singles(tables: Tables, plane: int, first_group: int) -> None:
    """The single counts of a split's parts are the pair counts of its planes, from `plane` on."""
    packed, segments = tables.packed, tables.segments
    for group in range(first_group, tables.groups):
        for part in range(tables.counted):
            pair = ((group * tables.groups + part) * LANES + plane) * segments
            single = group * packed.segment_room + part * segments
            for segment in range(segments):
                count = lanes.load(tables.pairs, (pair + segment) * LANES)
                lanes.store(packed.singles, (single + segment) * LANES, count)


@step
def count_ahead(tables: Tables, tile: Tile, rows: int, scratch: Scratch) -> None:
    """Count the whole block of the row source at once, which has `rows` groups."""
    segments = tables.counted * tables.segments
    for row in range(rows):
        for column in range(tile.columns):
            out = scratch.ahead[(row * tile.columns + column) * segments * LANES * LANES :]
            count_groups(
                tables.packed, segments, tile.row_plane // LANES + row, tile.group + column, out
            )


@inlined
def parts_of(tables: Tables) -> int:
    return tables.counted + (len(tables.pairs) > 0)


@step
def fill_totals(tables: Tables, whole: Packed, first_group: int, states: int, start: int) -> None:
    """Count each source of a block on its own."""
    packed, segments, totals = tables.packed, tables.segments, tables.totals
    span = parts_of(tables) * segments * LANES
    for symbol in range(states):
        group = first_group + symbol - 1
        for segment in range(segments):
            rest = lanes.spread(whole.sizes, segment)
            if symbol:
                rest = lanes.load(whole.singles, (group * segments + segment) * LANES)
            for part in range(parts_of(tables)):
                inner, count = part * segments + segment, rest
                if part < tables.counted and symbol:
                    count = lanes.load(
                        packed.singles, (group * packed.segment_room + inner) * LANES
                    )
                elif part < tables.counted:
                    count = lanes.spread(packed.sizes, inner)
                rest, common = rest - count, start + inner * LANES
                lanes.store(totals, common + symbol * span, count)
                if symbol:
                    lanes.store(totals, common, lanes.load(totals, common) - count)


@inlined
def tabulate(tables: Tables, tile: Tile, fixed: Fixed, scratch: Scratch) -> lanes.Lanes:
    """Each lane's rough entropy, times `LOG_SCALE`. Unless `fixed`, the scratch gets the cells."""
    rows, columns = len(fixed) or tile.rows, len(fixed) or tile.columns
    numbers = lanes.stack_like(scratch.numbers) if len(fixed) else lanes.pointer(scratch.numbers)
    bits, starts, stride = tables.packed.bits, tables.packed.starts, tables.packed.word_room * LANES
    row_bits = tile.row_plane // LANES * stride + tile.row_plane % LANES
    segments, outcomes, totals, parts = (
        tables.segments,
        tables.outcomes,
        tables.totals,
        parts_of(tables),
    )
    span, size, margins = parts * segments * LANES, (rows + 1) * (columns + 1), scratch.margins
    # `numbers` holds the counted cells, what is left of them for the last part, and column sums.
    rest, sums = rows * columns * LANES, 2 * rows * columns * LANES
    entropy = zero = lanes.zeros_like(totals)
    for context in range(segments // outcomes):
        for cell in range(parts * size):
            lanes.store(margins, cell * LANES, zero)
        joint = zero
        for outcome in range(outcomes):
            segment = context * outcomes + outcome
            for row in range(rows):
                for column in range(columns):
                    plane = ((tile.group + column) * tables.groups + row) * LANES + tile.row_plane
                    whole = zero
                    if len(tables.pairs):
                        whole = lanes.load(tables.pairs, (plane * segments + segment) * LANES)
                    lanes.store(numbers, rest + (row * columns + column) * LANES, whole)
            for part in range(parts):
                inner = part * segments + segment
                if part < tables.counted:
                    if len(scratch.ahead):
                        for cell in range(0, rest, LANES):
                            plane = (cell + tile.row_plane % LANES) * tables.counted * segments
                            lanes.store(
                                numbers, cell, lanes.load(scratch.ahead, (plane + inner) * LANES)
                            )
                    else:
                        start, stop = starts[np.uint64(inner)], starts[np.uint64(inner + 1)]
                        for row in range(rows):
                            plane = row_bits + row * stride + start * LANES
                            for column in range(columns):
                                first = (tile.group + column) * stride + start * LANES
                                count = _shared(bits, plane, first, stop - start)
                                lanes.store(numbers, (row * columns + column) * LANES, count)
                    for cell in range(0, rest, LANES):
                        count = lanes.load(numbers, cell)
                        lanes.store(numbers, rest + cell, lanes.load(numbers, rest + cell) - count)
                else:
                    for cell in range(0, rest, LANES):
                        lanes.store(numbers, cell, lanes.load(numbers, rest + cell))

                for column in range(columns + 1):
                    total = lanes.load(totals, tile.lane_totals + column * span + inner * LANES)
                    lanes.store(numbers, sums + column * LANES, total)
                first, local = (context * parts + part) * size * outcomes + outcome, zero
                # Downwards, so that symbol 0 gets what the others leave.
                for row in range(rows, -1, -1):
                    left = lanes.spread(totals, tile.row_totals + row * span + inner * LANES)
                    for column in range(columns, -1, -1):
                        count = below = lanes.load(numbers, sums + column * LANES)
                        if row:
                            count = left
                            if column:
                                count = lanes.load(
                                    numbers, ((row - 1) * columns + column - 1) * LANES
                                )
                            left = left - count
                            lanes.store(numbers, sums + column * LANES, below - count)
                        cell = row * (columns + 1) + column
                        margin = (part * size + cell) * LANES
                        lanes.store(margins, margin, lanes.load(margins, margin) + count)
                        local = local + count * lanes.rough_log2(count)
                        if not len(fixed):
                            lanes.store(scratch.cells, (first + cell * outcomes) * LANES, count)
                joint = joint + local
        for part in range(parts):
            local = zero
            for cell in range(size):
                count = lanes.load(margins, (part * size + cell) * LANES)
                local = local + count * lanes.rough_log2(count)
            joint = joint - local
        entropy = entropy - joint
    return entropy


@step
def rough_margin(rows: int, tables: Tables, states: int) -> float:
    """The most, in bits, by which a rough entropy can be off."""
    additions = 2 * states**2 + parts_of(tables) * (tables.outcomes + 1) + tables.segments + 16
    rounding = 2.0**-24 * additions * (np.log2(rows) + 3)
    return rows * (2 * LOG_ERROR + rounding)
