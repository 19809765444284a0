"""Launch the kernels over one branch."""

import threading
import warnings
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from sparsedig.estimators.counting.cuda import counts, layout
from sparsedig.estimators.counting.cuda.layout import BAND, BRAID, WORD, Batch
from sparsedig.estimators.counting.cuda.losses import loss_kernel
from sparsedig.estimators.counting.engine import CountingScorer, by_frequency
from sparsedig.estimators.counting.tables import contexts_of
from sparsedig.estimators.scorer import Branch, Outcome

SORTING_THREADS = 256
PACKING_WORDS = 32  # in a block
LOSS_BLOCK = (32, 4)
LOSS_BLOCKS = 8192  # enough to keep a large card busy to the end of a launch

# Small branches cannot fill the card, and there is nothing for a user to do about it.
warnings.filterwarnings("ignore", message=".*Grid size .* will likely result in GPU under-util")

_launching = threading.Lock()


class Shape(NamedTuple):
    """The sizes that all jobs of a branch share."""

    parts: int  # jobs for each prefix
    outcomes: int
    base: int  # segments before the prefix splits them
    segments: int


class Scanner:
    """One scorer's symbols on the device, with scratch memory of up to `room` bytes."""

    def __init__(self, scorer: CountingScorer, room: int) -> None:
        sources, self.rows, self.room = scorer.sources, scorer.rows, room
        self.states = max(int(sources.states.max()), 2)
        self.first_planes = layout.first_planes(sources.states)
        self.count_type = np.dtype(np.uint16 if self.rows < 1 << 16 else np.uint32)
        self.symbols = cuda.to_device(sources.symbols)
        self.matrix = cuda.to_device(layout.plane_matrix(sources))
        self.weights = cuda.to_device(scorer.weights)
        self._scratch: dict[str, Any] = {}

    def best(self, scorer: CountingScorer, branch: Branch) -> Outcome:
        """The same set and value as `scorer.best`, for two or more slots."""
        target, candidates = scorer.target(branch.target), branch.candidates
        labels = contexts_of(scorer.sources, target, np.array(branch.chosen, np.int64))
        contexts, occurring = by_frequency(*labels)
        cells = contexts.astype(np.uint32) * np.uint32(target.outcomes) + target.present
        base = occurring * target.outcomes
        segments = base * self.states ** max(branch.slots - 3, 0)
        shape = Shape(self.states - 1 if branch.slots > 2 else 0, target.outcomes, base, segments)

        def room(stride: int) -> int:
            each = layout.job_bytes(stride, segments, self.rows, self.count_type.itemsize)
            return max(self.room // each, shape.parts + 1)

        prefixes = self._prefixes(scorer, branch)
        batches = list(layout.batches(prefixes, shape.parts, room))
        columns = (self.first_planes, scorer.sources.states, scorer.widths)
        described = np.column_stack([each[candidates[::-1]] for each in columns]).astype(np.int32)
        fewest_later = len(candidates) - branch.leading if branch.slots == 2 else 0
        losses, pairs, owners = self._run(
            batches, shape, cells, described, target.penalties, fewest_later
        )
        least = losses == losses.min()
        prefix = owners[least][0]
        places = divmod(int(pairs[least & (owners == prefix)].max()), 1 << 32)
        parents = np.r_[
            branch.chosen, prefixes[prefix, layout.PREFIX :], candidates[::-1][[*places]]
        ]
        return scorer.outcome(branch.target, int(losses.min()), parents.astype(np.int64))

    def _prefixes(self, scorer: CountingScorer, branch: Branch) -> np.ndarray:
        """Each prefix of a branch, as a job of all rows."""
        candidates = branch.candidates
        places = layout.prefix_places(len(candidates), branch.slots, branch.leading)
        following = places[:, -1] + 1 if branch.slots > 2 else np.zeros(1, np.int64)
        sources, nearest = candidates[places], candidates[following]
        jobs = np.zeros((len(places), layout.PREFIX + places.shape[1]), np.int32)
        jobs[:, layout.EXTENT] = self.first_planes[nearest] + scorer.sources.states[nearest] - 1
        jobs[:, layout.LATER] = len(candidates) - following
        jobs[:, layout.WIDTH] = scorer.width(branch.chosen) + scorer.widths[sources].sum(axis=1)
        jobs[:, layout.PREFIX :] = sources
        return jobs

    def _run(
        self,
        batches: list[Batch],
        shape: Shape,
        cells: np.ndarray,
        candidates: np.ndarray,
        penalties: np.ndarray,
        fewest_later: int,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every block of the loss kernel: its least loss, its pair and its prefix."""
        # A copy waits for the kernels before it, so all are made before the first launch.
        most_strips = -(-len(candidates) // LOSS_BLOCK[1])
        strips = [min(-(-LOSS_BLOCKS // each.prefixes), most_strips) for each in batches]
        blocks = np.repeat(strips, [each.prefixes for each in batches])
        results = cuda.device_array(2 * int(blocks.sum()), np.int64)
        all_jobs = cuda.to_device(np.concatenate([each.jobs for each in batches]))
        cells, candidates, penalties = map(cuda.to_device, (cells, candidates, penalties))
        # Launches run in the order they were made, so threads can share the scratch memory.
        with _launching:
            kernel, job, result = loss_kernel(self.states, shape.outcomes), 0, 0
            for batch, count in zip(batches, strips, strict=True):
                jobs = all_jobs[job : job + len(batch.jobs)]
                counted = self._count(jobs, batch.stride, shape, cells)
                kernel[(count, batch.prefixes), LOSS_BLOCK](
                    jobs,
                    candidates,
                    shape.parts,
                    fewest_later,
                    shape.segments,
                    batch.stride,
                    counted,
                    self.weights,
                    penalties,
                    results[result:],
                )
                job, result = job + len(batch.jobs), result + 2 * count * batch.prefixes
        losses, pairs = results.copy_to_host().reshape(-1, 2).T
        return losses, pairs, np.repeat(np.arange(len(blocks)), blocks)

    def _count(self, jobs: Any, stride: int, shape: Shape, cells: Any) -> Any:
        count, segments = len(jobs), shape.segments
        words, tiles = layout.word_room(segments, self.rows), stride // counts.TILE
        starts = self._array("starts", count * (segments + 1), np.int32)
        order = self._array("order", count * words * WORD, np.uint32)
        bits = self._array("bits", count * words * stride, np.uint64)
        size = count * segments * stride**2
        counted = self._array("counts", size, self.count_type)
        counts.sort_rows[count, SORTING_THREADS](
            jobs, self.symbols, cells, self.states, shape.base, segments, words, starts, order
        )
        grid = (-(-words // PACKING_WORDS), stride // BAND, count)
        counts.pack_planes[grid, (BRAID, PACKING_WORDS)](
            jobs, self.matrix, segments, words, stride, starts, order, bits
        )
        counts.count_pairs[(tiles, tiles, count), (counts.SIDE, counts.SIDE)](
            jobs, segments, words, stride, starts, bits, counted
        )
        return counted[:size].reshape(count * segments, stride**2)

    def _array(self, name: str, size: int, dtype: Any) -> Any:
        """Scratch memory, which is kept because allocating is slow."""
        if name not in self._scratch or self._scratch[name].size < size:
            self._scratch[name] = cuda.device_array(size + size // 8, dtype)
        return self._scratch[name]
