"""Score a set with each further source in turn, on bit planes."""

import numpy as np

from sparsedig.estimators.counting import bitwise, lanes
from sparsedig.estimators.counting.bitwise import CACHED_WORDS
from sparsedig.estimators.counting.lanes import LANES, WORD
from sparsedig.estimators.counting.packing import (
    GROUPS_IN_WORD,
    Planes,
    aligned,
    count_singles,
    locate,
    pack,
    sort_contexts,
)
from sparsedig.estimators.counting.tables import Sources, Target, cells_of, table_entropy, tally
from sparsedig.jit import kernel, subroutine

# Sorting the rows of every plane costs as much as counting this many segments through masks.
MAX_MASKS = 24


@subroutine
def _count_masked(
    planes: Planes, cells: np.ndarray, segments: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `sizes` and `singles` of `Packed`, with each segment as a mask on the unsorted rows."""
    words, sizes = -(-len(cells) // WORD), np.empty(segments, np.float32)
    masks, groups = np.zeros(segments * words, np.uint32), planes.first_groups[-1]
    for row, cell in enumerate(cells):
        masks[np.uint64(cell * words + row // WORD)] |= 1 << (row % WORD)
    for segment, size in enumerate(tally(cells, segments)):
        sizes[segment] = size
    singles = aligned(groups * segments * LANES, sizes)
    for group in range(groups):
        for word in range(0, words, CACHED_WORDS):
            first, run = (group * words + word) * LANES, min(words - word, CACHED_WORDS)
            for segment in range(segments):
                place, mask = (group * segments + segment) * LANES, segment * words + word
                count = bitwise.overlap(masks, mask, 1, planes.in_order, first, run)
                lanes.store(singles, place, count + lanes.load(singles, place) if word else count)
    return sizes, singles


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
        # Every word of planes is packed into the same place, which stays in the cache.
        for column in range(len(planes.matrix)):
            first = column * GROUPS_IN_WORD
            pack(planes.matrix[column : column + 1], packed, packed.segment_room, np.int64(0))
            count_singles(
                packed, first, min(first + GROUPS_IN_WORD, planes.first_groups[-1]), first
            )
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
