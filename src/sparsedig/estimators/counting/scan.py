"""Exhaustive search on bit planes, sixteen parent sets at a time.

A set is a stem and three more sources: `split`, `row` and one in each lane of a block. The stem
sorts the rows. Only rows where `split` lacks its most common symbol are counted, and only cells
where neither of the last two has it: every other cell follows by subtraction. A rough entropy,
with a known error, picks the few sets whose exact entropy is worth adding up.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.estimators.counting import lanes
from sparsedig.estimators.counting.lanes import LANES, LOG_ERROR
from sparsedig.estimators.counting.packing import (
    Packed,
    Planes,
    aligned,
    make_room,
    pack,
    pack_contexts,
    select_rows,
)
from sparsedig.estimators.counting.tables import (
    NO_LOSS,
    Sources,
    Target,
    advance,
    table_entropy,
    with_penalty,
)
from sparsedig.jit import kernel, step


class Search(NamedTuple):
    """What one scan keeps."""

    allowed: np.ndarray  # for each block, a bit for each lane that holds a candidate
    narrowest: np.ndarray  # the least width in each block
    cells: np.ndarray  # (row symbol, lane symbol, segment, lane)
    totals: np.ndarray  # (lane symbol, segment, lane): the counts of the block's sources alone
    limit: np.ndarray  # one number: the rough entropy up to which a set could be the best
    current: np.ndarray  # the parents being tried
    best: np.ndarray
    least: np.ndarray  # one number: the loss of `best`
    losses: np.ndarray  # (source, source): if not empty, gets the exact loss of every pair
    unit: float


@step
def _count_pairs(
    packed: Packed, segments: int, row_plane: int, group: int, cells: np.ndarray, place: int
) -> None:
    """For each segment, the rows that have one plane's bit and each lane's."""
    stride, bits = packed.word_room * LANES, packed.bits
    row, block = row_plane // LANES * stride + row_plane % LANES, group * stride
    word = 0
    for segment in range(segments):
        count, stop = lanes.zeros_like(bits), packed.starts[segment + 1] * LANES
        while word < stop:
            both = lanes.spread(bits, row + word) & lanes.load(bits, block + word)
            count = count + lanes.popcount(both)
            word += LANES
        lanes.store(cells, place + segment * LANES, lanes.to_float(count))


@step
def _fill_rest(
    cells: np.ndarray, place: int, counted: int, rest: int, whole: np.ndarray, origin: int
) -> None:
    """Append the `rest` segments of the most common split symbol: the whole less the others."""
    for segment in range(rest):
        count = lanes.load(whole, origin + segment * LANES)
        other = segment
        while other < counted:
            count = count - lanes.load(cells, place + other * LANES)
            other += rest
        lanes.store(cells, place + (counted + segment) * LANES, count)


@step
def _block_totals(
    planes: Planes, whole: Packed, part: Packed, counted: int, rest: int, block: int, out: np.ndarray
) -> None:
    """The counts of each source of a block alone, for each symbol and segment."""
    span, first = (counted + rest) * LANES, planes.first_groups[block]
    for segment in range(counted):
        lanes.store(out, segment * LANES, lanes.spread(part.sizes, segment))
    for segment in range(rest):
        size = lanes.spread(whole.sizes, segment)
        for other in range(segment, counted, rest):
            size = size - lanes.spread(part.sizes, other)
        lanes.store(out, (counted + segment) * LANES, size)
    for group in range(first, planes.first_groups[block + 1]):
        place = (group - first + 1) * span
        for segment in range(counted):
            single = lanes.load(part.singles, (group * part.segment_room + segment) * LANES)
            lanes.store(out, place + segment * LANES, single)
        _fill_rest(out, place, counted, rest, whole.singles, group * rest * LANES)
        for cell in range(0, span, LANES):
            lanes.store(out, cell, lanes.load(out, cell) - lanes.load(out, place + cell))


@step
def _complete(
    search: Search, row_totals: int, row_states: int, states: int, lane_totals: int, span: int
) -> None:
    """Fill the cells in which the row source or the lane source has its most common symbol."""
    cells, totals = search.cells, search.totals
    for symbol in range(1, row_states):
        place = symbol * states * span
        for cell in range(0, span, LANES):
            count, other = lanes.spread(totals, row_totals + symbol * span + cell), 1
            while other < states:
                count = count - lanes.load(cells, place + other * span + cell)
                other += 1
            lanes.store(cells, place + cell, count)
    for cell in range(0, states * span, LANES):
        count, symbol = lanes.load(totals, lane_totals + cell), 1
        while symbol < row_states:
            count = count - lanes.load(cells, symbol * states * span + cell)
            symbol += 1
        lanes.store(cells, cell, count)


@step
def _hopeful_lanes(cells: np.ndarray, size: int, outcomes: int, limit: np.ndarray) -> int:
    """The lanes whose rough entropy is within the limit."""
    entropy, cell = lanes.zeros_like(cells), 0
    while cell < size:
        total = lanes.load(cells, cell)
        joint, stop = total * lanes.rough_log2(total), cell + outcomes * LANES
        cell += LANES
        while cell < stop:
            count = lanes.load(cells, cell)
            total, joint = total + count, joint + count * lanes.rough_log2(count)
            cell += LANES
        entropy = entropy + (total * lanes.rough_log2(total) - joint)
    return lanes.at_most(entropy, lanes.spread(limit, 0))


@step
def _settle(
    sources: Sources, target: Target, search: Search, hopeful: int, block: int, contexts: int
) -> None:
    """Work out the exact loss of the hopeful lanes, and keep the best."""
    current, best = search.current, search.best
    for lane in range(LANES):
        if hopeful >> lane & 1:
            current[-1], width = block * LANES + lane, 0
            for parent in current:
                width += sources.widths[parent]
            entropy = table_entropy(
                search.cells, lane, np.int64(LANES), contexts, target.outcomes, target.weights
            )
            loss, place = with_penalty(entropy, target.penalties, width), 0
            if len(search.losses):
                search.losses[current[-2], current[-1]] = loss
                continue
            while place < len(best) - 1 and current[place] == best[place]:
                place += 1
            if loss < search.least[0] or (loss == search.least[0] and current[place] < best[place]):
                search.least[0] = loss
                for place in range(len(best)):
                    best[place] = current[place]


@step
def _scan_pairs(
    sources: Sources,
    planes: Planes,
    target: Target,
    search: Search,
    rows: np.ndarray,
    part: Packed,
    counted: int,
    whole: Packed,
    whole_pairs: np.ndarray,
) -> None:
    """Try each of `rows` with every later candidate.

    `part` has `counted` segments. If `whole_pairs` is not empty, they leave out the split source's
    most common symbol, whose counts follow from `whole`.
    """
    rest = whole.segment_room if len(whole_pairs) else np.int64(0)
    groups, cells, outcomes = planes.first_groups, search.cells, target.outcomes
    span, width = (counted + rest) * LANES, 0
    for parent in search.current[:-2]:
        width += sources.widths[parent]
    for block in range(rows[0] // LANES, len(groups) - 1):
        lane_totals = (groups[block] + block) * span
        _block_totals(planes, whole, part, counted, rest, block, search.totals[lane_totals:])
        states = groups[block + 1] - groups[block] + 1
        for row in rows:
            wanted = search.allowed[block] & (-1 << min(max(row + 1 - block * LANES, 0), LANES))
            if not wanted:
                break
            row_group, row_states = groups[row // LANES], sources.states[row]
            for symbol in range(1, row_states):
                plane = (row_group + symbol - 1) * LANES + row % LANES
                for group in range(groups[block], groups[block + 1]):
                    place = (symbol * states + group - groups[block] + 1) * span
                    _count_pairs(part, counted, plane, group, cells, place)
                    origin = (group * groups[-1] * LANES + plane) * rest * LANES
                    _fill_rest(cells, place, counted, rest, whole_pairs, origin)
            row_totals = (row_group + row // LANES) * span + row % LANES
            _complete(search, row_totals, row_states, states, lane_totals, span)

            size = row_states * states * span
            if search.least[0] != NO_LOSS:
                least_width = width + sources.widths[row] + search.narrowest[block]
                penalty = with_penalty(np.int64(0), target.penalties, least_width)
                # The rough logarithms, then single-precision rounding in the cells and the sum.
                error = 2 * LOG_ERROR + 2.0**-22 * (24 * (outcomes + 4) + size / LANES)
                margin = error * len(target.present)
                search.limit[0] = (search.least[0] - penalty) / search.unit + margin
                wanted &= _hopeful_lanes(cells, size, outcomes, search.limit)
            if wanted:
                search.current[-2] = row
                _settle(sources, target, search, wanted, block, size // (LANES * outcomes))


@kernel
def _all_pairs(planes: Planes, whole: Packed, first_block: int) -> np.ndarray:
    """Pair counts in all rows, as `(group, plane, segment, lane)`, for planes up to the block's."""
    groups, segments = planes.first_groups, whole.segment_room
    pairs = aligned((groups[-1] * LANES) ** 2 * segments, whole.sizes)
    for block in range(first_block, len(groups) - 1):
        for group in range(groups[block], groups[block + 1]):
            for plane in range(groups[first_block] * LANES, groups[block + 1] * LANES):
                place = (group * groups[-1] * LANES + plane) * segments * LANES
                _count_pairs(whole, segments, plane, group, pairs, place)
    return pairs


@kernel
def best_set(
    sources: Sources,
    planes: Planes,
    target: Target,
    chosen: np.ndarray,
    candidates: np.ndarray,
    slots: int,
    leading: int,
    unit: float,
    losses: np.ndarray,
) -> tuple[int, np.ndarray]:
    """The least loss in a branch of two or more slots, and the parents that have it."""
    blocks, size, most = len(planes.first_groups) - 1, len(chosen) + slots, 2
    allowed, narrowest = np.zeros(blocks, np.int64), np.full(blocks, 1 << 40)
    slimmest = 1 << 40
    for source in candidates:
        block = source // LANES
        allowed[block] |= 1 << (source % LANES)
        narrowest[block] = min(narrowest[block], sources.widths[source])
        slimmest = min(slimmest, sources.widths[source])
    for block in range(blocks):
        most = max(most, planes.first_groups[block + 1] - planes.first_groups[block] + 1)
    current, best = np.empty(size, np.int64), np.empty(size, np.int64)
    least, limit, width = np.full(1, NO_LOSS), np.empty(1, np.float32), slots * slimmest
    for place, parent in enumerate(chosen):
        current[place] = parent
        width += sources.widths[parent]
    unbeatable = with_penalty(np.int64(0), target.penalties, width)

    picks = np.arange(max(slots - 3, 0))
    while True:
        for place, pick in enumerate(picks):
            current[len(chosen) + place] = candidates[pick]
        first = picks[-1] + 1 if len(picks) else 0
        stop = min(len(candidates) - min(slots, 3) + 1, len(candidates) if len(picks) else leading)
        first_block, stem = candidates[first] // LANES, current[: len(chosen) + len(picks)]
        whole = pack_contexts(sources, planes, target, stem, first_block)
        span = whole.segment_room * LANES * (most if slots > 2 else 1)
        cells = aligned(most * most * span, limit)
        totals = aligned((planes.first_groups[-1] + blocks) * span, limit)
        search = Search(allowed, narrowest, cells, totals, limit, current, best, least, losses, unit)
        if slots == 2:
            rows, counted = candidates[:stop], whole.segment_room
            _scan_pairs(sources, planes, target, search, rows, whole, counted, whole, limit[:0])
            return least[0], best
        pairs = _all_pairs(planes, whole, first_block)
        part = make_room(planes, whole.segment_room * (most - 1))
        for place in range(first, stop):
            split, rows = candidates[place], candidates[place + 1 : -1]
            current[size - 3] = split
            counted = select_rows(planes, whole, split, sources.states[split], part)
            pack(planes, part, counted, rows[0] // LANES)
            _scan_pairs(sources, planes, target, search, rows, part, counted, whole, pairs)
            if least[0] <= unbeatable:
                return least[0], best
        if not advance(picks, len(candidates) - 3) or picks[0] >= leading:
            return least[0], best
