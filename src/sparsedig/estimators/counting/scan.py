"""Exhaustive search on bit planes, a block of parent sets at a time.

A set is a stem and three more sources: one that splits the rows, a `row` source, and one in each
lane of a block. The stem sorts the rows, and only those where the splitting source lacks its most
common symbol are packed. A rough entropy, with a known error, picks the few sets whose exact
entropy is worth adding up.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.estimators.counting import lanes, tiles
from sparsedig.estimators.counting.lanes import LANES, LOG_SCALE
from sparsedig.estimators.counting.packing import (
    Packed,
    Planes,
    aligned,
    count_singles,
    locate,
    make_room,
    mask_rows,
    pack,
    select_rows,
    sort_contexts,
    sorted_matrix,
)
from sparsedig.estimators.counting.tables import (
    NO_LOSS,
    Sources,
    Target,
    advance,
    table_entropy,
    with_penalty,
)
from sparsedig.estimators.counting.tiles import Fixed, Scratch, Tables, Tile
from sparsedig.jit import kernel, step

# Packing a row takes as long as counting it for this many tiles. For few tiles, a mask is cheaper.
PACKING_TILES = 4 * LANES


class Search(NamedTuple):
    """What one scan keeps."""

    allowed: np.ndarray  # for each block, a bit for each lane that holds a candidate
    narrowest: np.ndarray  # the least width in each block
    most_states: int
    limit: np.ndarray  # one number: the rough entropy up to which a set could be the best
    current: np.ndarray  # the parents being tried
    best: np.ndarray
    least: np.ndarray  # one number: the loss of `best`
    losses: np.ndarray  # (source, source): if not empty, gets the exact loss of every pair
    unit: float


@step
def _settle(
    sources: Sources, target: Target, search: Search, cells: np.ndarray, hopeful: int, first: int
) -> None:
    """Work out the exact loss of the hopeful lanes, and keep the best."""
    current, best = search.current, search.best
    contexts = len(cells) // (LANES * target.outcomes)
    for lane in range(LANES):
        if hopeful >> lane & 1:
            current[-1], width = first + lane, 0
            for parent in current:
                width += sources.widths[parent]
            entropy = table_entropy(
                cells, lane, np.int64(LANES), contexts, target.outcomes, target.weights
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
    tables: Tables,
    whole: Packed,
    scratch: Scratch,
    fixed: Fixed,
) -> None:
    """Try each of `rows` with every later candidate."""
    groups, span, width = planes.first_groups, tiles.parts_of(tables) * tables.segments * LANES, 0
    for parent in search.current[:-2]:
        width += sources.widths[parent]
    margin = tiles.rough_margin(len(target.present), tables, search.most_states)
    for block in range((rows[0] + planes.shift) // LANES, len(groups) - 1):
        lane_totals, columns = (groups[block] + block) * span, groups[block + 1] - groups[block]
        tiles.fill_totals(tables, whole, groups[block], columns + 1, lane_totals)
        first, counted_block = block * LANES - planes.shift, -1
        for row in rows:
            wanted = search.allowed[block] & (-1 << min(max(row + 1 - first, 0), LANES))
            if not wanted:
                break
            row_block, lane = divmod(row + planes.shift, LANES)
            row_plane, others = groups[row_block] * LANES + lane, sources.states[row] - 1
            row_totals = (groups[row_block] + row_block) * span + lane
            tile = Tile(others, row_plane, row_totals, columns, groups[block], lane_totals)
            if len(scratch.ahead) and row_block != counted_block:
                tiles.count_ahead(tables, tile, groups[row_block + 1] - groups[row_block], scratch)
                counted_block = row_block
            least_width = width + sources.widths[row] + search.narrowest[block]
            penalty = with_penalty(np.int64(0), target.penalties, least_width)
            search.limit[0] = LOG_SCALE * ((search.least[0] - penalty) / search.unit + margin)
            limit = lanes.spread(search.limit, 0)
            if others == columns == len(fixed) and search.least[0] != NO_LOSS:
                wanted &= lanes.at_most(tiles.tabulate(tables, tile, fixed, scratch), limit)
            if wanted:
                wanted &= lanes.at_most(tiles.tabulate(tables, tile, (), scratch), limit)
            if wanted:
                search.current[-2], size = row, (others + 1) * (columns + 1) * span
                _settle(sources, target, search, scratch.cells[:size], wanted, first)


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
    fixed: Fixed,
) -> tuple[int, np.ndarray]:
    """The least loss in a branch of two or more slots, and the parents that have it."""
    blocks, size = len(planes.first_groups) - 1, len(chosen) + slots
    allowed, narrowest = np.zeros(blocks, np.int64), np.full(blocks, 1 << 40)
    slimmest, most = 1 << 40, planes.first_groups[1] + 1
    for source in candidates:
        block, lane = divmod(source + planes.shift, LANES)
        allowed[block] |= 1 << lane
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
    search = Search(allowed, narrowest, most, limit, current, best, least, losses, unit)
    groups, outcomes = planes.first_groups[-1], target.outcomes

    picks = np.arange(max(slots - 3, 0))
    while True:
        for place, pick in enumerate(picks):
            current[len(chosen) + place] = candidates[pick]
        first = picks[-1] + 1 if len(picks) else 0
        stop = min(len(candidates) - min(slots, 3) + 1, len(candidates) if len(picks) else leading)
        first_block = (candidates[first] + planes.shift) // LANES
        stem = current[: len(chosen) + len(picks)]
        whole = sort_contexts(sources, planes, target, stem)
        pack(planes.matrix, whole, whole.segment_room, planes.first_groups[first_block])
        count_singles(whole, planes.first_groups[first_block], groups, np.int64(0))
        segments, parts = whole.segment_room, most if slots > 2 else 1
        scratch = tiles.make_scratch(whole, parts, most)
        totals = aligned((groups + blocks) * parts * segments * LANES, limit)
        if slots == 2:
            tables = Tables(whole, parts, segments, outcomes, limit[:0], groups, totals)
            _scan_pairs(
                sources, planes, target, search, candidates[:stop], tables, whole, scratch, fixed
            )
            return least[0], best
        pairs = tiles.all_pairs(planes, whole, first_block)
        packed = make_room(planes, segments * (most - 1))
        matrix = planes.matrix[:0]
        for place in range(first, stop):
            split, rows = candidates[place], candidates[place + 1 : -1]
            current[size - 3], counted = split, sources.states[split] - 1
            group, lane = locate(planes, split)
            later = locate(planes, rows[0])[0]
            kept, tile_count = 0.0, len(rows) * (groups - later + 1) / 2
            for segment in range(segments):
                kept += whole.singles[(group * segments + segment) * LANES + lane]
            if counted == 1 and (len(target.present) - kept) * tile_count < kept * PACKING_TILES:
                mask_rows(whole, group, lane, later, groups, packed)
            else:
                if not len(matrix):
                    matrix = sorted_matrix(planes.matrix, whole, later)
                select_rows(whole, group, lane, counted, packed)
                pack(matrix, packed, counted * segments, later)
            tables = Tables(packed, counted, segments, outcomes, pairs, groups, totals)
            tiles.copy_singles(tables, group * LANES + lane, later)
            _scan_pairs(sources, planes, target, search, rows, tables, whole, scratch, fixed)
            if least[0] <= unbeatable:
                return least[0], best
        if not advance(picks, len(candidates) - 3) or picks[0] >= leading:
            return least[0], best
