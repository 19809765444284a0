"""Score a set with each further source in turn, on bit planes."""

import numpy as np

from sparsedig.estimators.counting import lanes
from sparsedig.estimators.counting.lanes import LANES, PLANES, WORD
from sparsedig.estimators.counting.packing import (
    GROUPS_IN_WORD,
    Packed,
    Planes,
    aligned,
    locate,
    sort_contexts,
)
from sparsedig.estimators.counting.tables import Sources, Target, cells_of, table_entropy, tally
from sparsedig.jit import kernel, step

# Sorting the rows of every plane costs as much as counting this many segments through masks.
MAX_MASKS = 24
MASKS_AT_ONCE = 4


@kernel
def _count_masked(
    planes: Planes, cells: np.ndarray, segments: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `sizes` and `singles` of `Packed`, with each segment as a mask on the unsorted rows."""
    words, sizes = -(-len(cells) // WORD), np.empty(segments, np.float32)
    masks, groups = np.zeros((segments + MASKS_AT_ONCE) * words, np.uint32), planes.first_groups[-1]
    for row, cell in enumerate(cells):
        masks[np.uint64(cell * words + row // WORD)] |= 1 << (row % WORD)
    for segment, size in enumerate(tally(cells, segments)):
        sizes[segment] = size
    singles, sums = aligned(groups * segments * LANES, sizes), lanes.stack_like(masks)
    for group in range(groups):
        for first in range(0, segments, MASKS_AT_ONCE):
            for place in range(MASKS_AT_ONCE):
                lanes.store(sums, place * LANES, lanes.zeros_like(masks))
            for word in range(words):
                bits = lanes.load(planes.in_order, (group * words + word) * LANES)
                for place in range(MASKS_AT_ONCE):
                    count = lanes.popcount(
                        bits & lanes.spread(masks, (first + place) * words + word)
                    )
                    lanes.store(sums, place * LANES, lanes.load(sums, place * LANES) + count)
            for place in range(MASKS_AT_ONCE):
                if first + place < segments:
                    count = lanes.load(sums, place * LANES)
                    lanes.store(
                        singles, (group * segments + first + place) * LANES, lanes.to_float(count)
                    )
    return sizes, singles


@step
def _count_sorted(planes: Planes, packed: Packed) -> None:
    """Fill in only the single counts. With no bits to keep, the work stays in the cache."""
    segments, stride = packed.segment_room, np.int64(LANES)
    fresh, sums = packed.bits[:PLANES], packed.bits[PLANES:]
    for column in range(len(planes.matrix)):
        for segment in range(segments):
            for place in range(0, PLANES, LANES):
                lanes.store(sums, place, lanes.zeros_like(sums))
            for word in range(packed.starts[segment], packed.starts[segment + 1]):
                lanes.transpose(planes.matrix[column], packed.rows, word * WORD, fresh, stride)
                for place in range(0, PLANES, LANES):
                    count = lanes.popcount(lanes.load(fresh, place))
                    lanes.store(sums, place, lanes.load(sums, place) + count)
            for group in range(GROUPS_IN_WORD):
                place = ((column * GROUPS_IN_WORD + group) * segments + segment) * LANES
                lanes.store(packed.singles, place, lanes.to_float(lanes.load(sums, group * LANES)))


@kernel
def extension_entropies(
    sources: Sources, planes: Planes, target: Target, chosen: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """The entropy of the target given `chosen` and each candidate in turn."""
    segments = target.histories * target.outcomes
    for parent in chosen:
        segments = min(segments * sources.states[parent], MAX_MASKS + 1)
    if segments <= MAX_MASKS:
        sizes, singles = _count_masked(planes, cells_of(sources, target, chosen)[0], segments)
    else:
        packed = sort_contexts(sources, planes, target, chosen)
        _count_sorted(planes, packed)
        sizes, singles = packed.sizes, packed.singles
    segments, entropies = len(sizes), np.empty(len(candidates), np.int64)
    common = np.empty(segments, np.float32)
    for place, source in enumerate(candidates):
        group, lane = locate(planes, source)
        first, others = group * segments * LANES + lane, sources.states[source] - 1
        for segment in range(segments):
            common[segment] = sizes[segment]
            for symbol in range(others):
                common[segment] -= singles[first + (symbol * segments + segment) * LANES]
        contexts, outcomes, weights = segments // target.outcomes, target.outcomes, target.weights
        entropies[place] = table_entropy(
            singles, first, np.int64(LANES), others * contexts, outcomes, weights
        ) + table_entropy(common, np.int64(0), np.int64(1), contexts, outcomes, weights)
    return entropies
