"""The kernel that turns counts of planes into losses, and keeps the least."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from sparsedig.estimators.counting import tables
from sparsedig.estimators.counting.cuda.layout import EMPTY_PLANE, FULL_PLANE, LATER, WHOLE, WIDTH
from sparsedig.estimators.counting.tables import NO_LOSS

# The columns of a candidate.
FIRST_PLANE, STATES, OWN_WIDTH = range(3)

_table_entropy = cuda.jit(device=True)(tables.table_entropy)
_with_penalty = cuda.jit(device=True)(tables.with_penalty)


@cache
def loss_kernel(states: int, outcomes: int) -> Any:
    """Compile for one size of table. With constant loops, small tables stay in registers."""
    contexts, size = states * states, states * states * outcomes

    @cuda.jit(device=True)
    def locate(one: np.ndarray, other: np.ndarray, stride: int, places: np.ndarray) -> None:
        """Where two candidates' counts lie in a segment. Symbol 0 stands for any symbol."""
        for row in range(states):
            for column in range(states):
                down = one[FIRST_PLANE] + row - 1 if row else FULL_PLANE
                across = other[FIRST_PLANE] + column - 1 if column else FULL_PLANE
                absent = (row and row >= one[STATES]) or (column and column >= other[STATES])
                place = down * stride + across if column else down
                places[row * states + column] = EMPTY_PLANE if absent else place

    @cuda.jit(device=True)
    def tabulate(counts: np.ndarray, first: int, places: np.ndarray, cells: np.ndarray) -> None:
        """Fill a `(symbol, symbol, outcome)` table. Common symbols get what the others leave."""
        for outcome in range(outcomes):
            segment = counts[np.uint64(first + outcome)]
            for context in range(contexts):
                cells[context * outcomes + outcome] = segment[places[context]]
            for row in range(states):
                for column in range(1, states):
                    cell = row * states * outcomes + outcome
                    cells[cell] -= cells[cell + column * outcomes]
            for row in range(1, states):
                for column in range(states):
                    cell = column * outcomes + outcome
                    cells[cell] -= cells[cell + row * states * outcomes]

    @cuda.jit
    def least_losses(
        jobs: np.ndarray,
        candidates: np.ndarray,
        parts: int,
        fewest_later: int,
        segments: int,
        stride: int,
        counts: np.ndarray,
        weights: np.ndarray,
        penalties: np.ndarray,
        results: np.ndarray,
    ) -> None:
        """Give each block's least loss and its pair, for one strip of one prefix's pairs.

        Args:
            candidates: Last first, so the pair with the highest places is the first in node order.
            counts: As `(job × segment, plane × plane)`.
            fewest_later: How many candidates must come after a pair's earlier source.
        """
        best = cuda.shared.array(2, np.int64)
        cells, rest = cuda.local.array(size, np.uint32), cuda.local.array(size, np.uint32)
        places = cuda.local.array(contexts, np.uint32)
        prefix, leads = cuda.blockIdx.y, cuda.threadIdx.x == 0 and cuda.threadIdx.y == 0
        if leads:
            best[0], best[1] = NO_LOSS, -1
        cuda.syncthreads()
        job = prefix * parts
        later, whole, width = jobs[job, LATER], jobs[job, WHOLE], jobs[job, WIDTH]
        least, least_pair = NO_LOSS, -1
        row = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
        while row < later:
            column = max(row + 1, fewest_later) + cuda.threadIdx.x
            while column < later:
                one, other = candidates[np.uint32(row)], candidates[np.uint32(column)]
                locate(one, other, stride, places)
                entropy, segment = 0, 0
                while segment < segments:
                    tabulate(counts, whole * segments + segment, places, rest)
                    for part in range(states - 1):
                        if parts:
                            tabulate(counts, (job + part) * segments + segment, places, cells)
                            entropy += _table_entropy(cells, 0, 1, contexts, outcomes, weights)
                            for cell in range(size):
                                rest[cell] -= cells[cell]
                    entropy += _table_entropy(rest, 0, 1, contexts, outcomes, weights)
                    segment += outcomes
                widths = width + one[OWN_WIDTH] + other[OWN_WIDTH]
                loss, pair = _with_penalty(entropy, penalties, widths), column << 32 | row
                if loss < least or (loss == least and pair > least_pair):
                    least, least_pair = loss, pair
                column += cuda.blockDim.x
            row += cuda.gridDim.x * cuda.blockDim.y
        if least < best[0]:
            cuda.atomic.min(best, 0, least)
        cuda.syncthreads()
        if least == best[0]:
            cuda.atomic.max(best, 1, least_pair)
        cuda.syncthreads()
        if leads:
            place = 2 * (prefix * cuda.gridDim.x + cuda.blockIdx.x)
            results[place], results[place + 1] = best[0], best[1]

    return least_losses
