"""The kernel that turns counts of planes into losses, and keeps the least."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from sparsedig.estimators.counting import tables
from sparsedig.estimators.counting.cuda.layout import LATER, WHOLE, WIDTH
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
    def tabulate(
        counts: np.ndarray, first: int, stride: int, pair: tuple[int, ...], cells: np.ndarray
    ) -> None:
        """Fill a `(symbol, symbol, outcome)` table. Common symbols get what the others leave."""
        row_plane, row_states, column_plane, column_states = pair
        for outcome in range(outcomes):
            corner = first + outcome * stride * stride
            for row in range(states):
                for column in range(states):
                    down = row_plane + row - 1 if row else 0
                    across = column_plane + column - 1 if column else 0
                    place = corner + (down * stride + across if column else down)
                    occurs = (row == 0 or row < row_states) and (
                        column == 0 or column < column_states
                    )
                    cell = (row * states + column) * outcomes + outcome
                    cells[cell] = counts[np.uint32(place)] if occurs else 0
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
            fewest_later: How many candidates must come after a pair's earlier source.
        """
        best = cuda.shared.array(2, np.int64)
        cells, rest = cuda.local.array(size, np.uint32), cuda.local.array(size, np.uint32)
        prefix, leads = cuda.blockIdx.y, cuda.threadIdx.x == 0 and cuda.threadIdx.y == 0
        if leads:
            best[0], best[1] = NO_LOSS, -1
        cuda.syncthreads()
        job, area = prefix * parts, stride * stride
        later, whole, width = jobs[job, LATER], jobs[job, WHOLE], jobs[job, WIDTH]
        least, least_pair = NO_LOSS, -1
        row = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
        while row < later:
            column = max(row + 1, fewest_later) + cuda.threadIdx.x
            while column < later:
                one, other = np.uint32(row), np.uint32(column)
                pair = (
                    candidates[one, FIRST_PLANE],
                    candidates[one, STATES],
                    candidates[other, FIRST_PLANE],
                    candidates[other, STATES],
                )
                entropy, segment = 0, 0
                while segment < segments:
                    tabulate(counts, (whole * segments + segment) * area, stride, pair, rest)
                    for part in range(states - 1):
                        if parts:
                            first = ((job + part) * segments + segment) * area
                            tabulate(counts, first, stride, pair, cells)
                            entropy += _table_entropy(cells, 0, 1, contexts, outcomes, weights)
                            for cell in range(size):
                                rest[cell] -= cells[cell]
                    entropy += _table_entropy(rest, 0, 1, contexts, outcomes, weights)
                    segment += outcomes
                widths = width + candidates[one, OWN_WIDTH] + candidates[other, OWN_WIDTH]
                loss, places = _with_penalty(entropy, penalties, widths), column << 32 | row
                if loss < least or (loss == least and places > least_pair):
                    least, least_pair = loss, places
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
