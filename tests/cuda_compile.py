"""Compile every kernel for an H100, which needs the CUDA libraries but no GPU."""

from types import SimpleNamespace
from unittest.mock import patch

from numba import cuda
from numba.types import int32, int64, uint8, uint16, uint32, uint64, void

from sparsedig.estimators.counting.cuda import counts, losses

jobs, starts, order, bits, counted = (
    int32[:, ::1],
    int32[::1],
    uint32[::1],
    uint64[::1],
    uint16[::1],
)
longs = int64[::1]
SIGNATURES = {
    counts.sort_rows: (jobs, uint8[:, ::1], uint32[::1], *[int64] * 4, starts, order),
    counts.pack_planes: (jobs, uint32[:, ::1], *[int64] * 3, starts, order, bits),
    counts.count_pairs: (jobs, *[int64] * 3, starts, bits, counted),
    losses.loss_kernel(2, 2): (jobs, jobs, *[int64] * 4, uint16[:, ::1], longs, longs, longs),
}

if __name__ == "__main__":
    # Numba asks the card which architecture to compile device functions for.
    card = SimpleNamespace(compute_capability=(9, 0))
    with patch("numba.cuda.dispatcher.get_current_device", return_value=card):
        for kernel, arguments in SIGNATURES.items():
            print(cuda.compile_ptx(kernel.py_func, void(*arguments), cc=(9, 0))[0])
