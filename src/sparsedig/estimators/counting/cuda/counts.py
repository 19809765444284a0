"""Kernels that count the rows shared by every two planes, in each segment of each job.

Indices are cast to unsigned, which spares each access Numba's test for a negative one.
"""

import numpy as np
from numba import cuda

from sparsedig.estimators.counting.cuda.layout import (
    ALL_ROWS,
    BAND,
    BRAID,
    EXTENT,
    GROUP,
    MAX_SEGMENTS,
    PREFIX,
    SYMBOL,
    WORD,
)

# numba-cuda 0.30 looks this name up before it compiles anything, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

SIDE = 8  # a counting block is this many threads square,
EACH = 4  # and each thread counts this many planes against as many
TILE = SIDE * EACH


@cuda.jit(device=True)
def _segment(
    job: np.ndarray, symbols: np.ndarray, cells: np.ndarray, states: int, row: int, base: int
) -> int | np.int64:
    """The segment of a row, or −1 if the job leaves it out."""
    if job[SYMBOL] != ALL_ROWS and symbols[job[len(job) - 1], row] != job[SYMBOL]:
        return -1
    stem = np.int64(0)
    for place in range(PREFIX, len(job) - 1):
        stem = stem * states + np.int64(symbols[job[place], row])
    return stem * base + np.int64(cells[row])


@cuda.jit
def sort_rows(
    jobs: np.ndarray,
    symbols: np.ndarray,
    cells: np.ndarray,
    states: int,
    base: int,
    segments: int,
    words: int,
    starts: np.ndarray,
    order: np.ndarray,
) -> None:
    """List each job's rows by segment, padded to whole words. One block takes one job.

    Args:
        cells: Each row's context and outcome before the prefix splits it, below `base`.
        starts: Gets the first word of each segment, and one past the last.
    """
    places = cuda.shared.array(MAX_SEGMENTS, np.int32)
    job, thread, threads = cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x
    rows, first_start, first_row = len(cells), job * (segments + 1), job * words * WORD
    for segment in range(thread, segments, threads):
        places[segment] = 0
    cuda.syncthreads()
    for row in range(thread, rows, threads):
        segment = _segment(jobs[job], symbols, cells, states, row, base)
        if segment >= 0:
            cuda.atomic.add(places, segment, 1)
    cuda.syncthreads()
    if thread == 0:
        word = 0
        for segment in range(segments):
            size = places[segment]
            starts[first_start + segment], places[segment] = word, word * WORD
            word += (size + WORD - 1) // WORD
        starts[first_start + segments] = word
    cuda.syncthreads()
    for row in range(thread, rows, threads):
        segment = _segment(jobs[job], symbols, cells, states, row, base)
        if segment >= 0:
            order[first_row + cuda.atomic.add(places, segment, 1)] = row
    cuda.syncthreads()
    for segment in range(thread, segments, threads):
        for place in range(places[segment], starts[first_start + segment + 1] * WORD):
            order[first_row + place] = rows


@cuda.jit(device=True)
def _swap_corners(square: np.ndarray, size: int, mask: int) -> None:
    """One of the five steps that transpose two 32 × 32 squares of bits, side by side."""
    for pair in range(GROUP // 2):
        low = pair + (pair & -size)
        moved = ((square[low] >> np.uint64(size)) ^ square[low + size]) & np.uint64(mask)
        square[low] ^= moved << np.uint64(size)
        square[low + size] ^= moved


@cuda.jit
def pack_planes(
    jobs: np.ndarray,
    matrix: np.ndarray,
    segments: int,
    words: int,
    stride: int,
    starts: np.ndarray,
    order: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Fill `bits`, as `(job, word, plane)`. A thread packs one word of one group of planes."""
    strand, band, job = cuda.threadIdx.x, cuda.blockIdx.y, cuda.blockIdx.z
    word = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    if band * BAND >= jobs[job, EXTENT] or word >= starts[job * (segments + 1) + segments]:
        return
    square = cuda.local.array(GROUP, np.uint64)
    word, group = job * words + word, np.uint32(band * BRAID + strand)
    for place in range(GROUP):
        low = matrix[order[np.uint64(word * WORD + place)], group]
        high = matrix[order[np.uint64(word * WORD + place + GROUP)], group]
        square[place] = np.uint64(low) | np.uint64(high) << np.uint64(GROUP)
    _swap_corners(square, 16, 0x0000FFFF0000FFFF)
    _swap_corners(square, 8, 0x00FF00FF00FF00FF)
    _swap_corners(square, 4, 0x0F0F0F0F0F0F0F0F)
    _swap_corners(square, 2, 0x3333333333333333)
    _swap_corners(square, 1, 0x5555555555555555)
    for place in range(GROUP):
        bits[np.uint64(word * stride + band * BAND + strand + place * BRAID)] = square[place]


@cuda.jit(device=True)
def _full_adder(ones: np.uint32, word: np.uint64) -> tuple[np.uint32, np.uint32]:
    """The sums and carries of `ones` and the two halves of a word, bit by bit."""
    low, high = np.uint32(word & np.uint64(0xFFFFFFFF)), np.uint32(word >> np.uint64(32))
    # In this form the compiler needs three instructions, with the AND that made the word. The
    # textbook majority takes six.
    between = np.uint32(ones ^ low)
    sums = np.uint32(between ^ high)
    return sums, np.uint32(((~sums ^ ones) & between) ^ ones)


@cuda.jit
def count_pairs(
    jobs: np.ndarray,
    segments: int,
    words: int,
    stride: int,
    starts: np.ndarray,
    bits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill the upper triangles of `counts`, as `(job, segment, plane, plane)`."""
    job = cuda.blockIdx.z
    if cuda.blockIdx.y > cuda.blockIdx.x or cuda.blockIdx.x * TILE >= jobs[job, EXTENT]:
        return
    top, left = cuda.blockIdx.y * TILE + cuda.threadIdx.y, cuda.blockIdx.x * TILE + cuda.threadIdx.x
    ones = cuda.local.array((EACH, EACH), np.uint32)
    twos = cuda.local.array((EACH, EACH), np.uint32)
    for segment in range(segments):
        for down in range(EACH):
            for across in range(EACH):
                ones[down, across] = twos[down, across] = 0
        start = job * (segments + 1) + segment
        first = (job * words + starts[start]) * stride
        stop = (job * words + starts[start + 1]) * stride
        while first < stop:
            for down in range(EACH):
                row_bits = bits[np.uint64(first + top + down * SIDE)]
                for across in range(EACH):
                    both = row_bits & bits[np.uint64(first + left + across * SIDE)]
                    # Popcount is the scarce instruction. A full adder lets one serve both halves.
                    ones[down, across], carries = _full_adder(ones[down, across], both)
                    twos[down, across] += cuda.popc(carries)
            first += stride
        corner = ((job * segments + segment) * stride + top) * stride + left
        for down in range(EACH):
            for across in range(EACH):
                count = 2 * twos[down, across] + cuda.popc(ones[down, across])
                counts[np.uint64(corner + (down * stride + across) * SIDE)] = count
