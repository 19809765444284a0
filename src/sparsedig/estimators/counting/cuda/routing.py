"""Give a branch to the GPU where that pays. Importing this needs no CUDA."""

import threading
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from sparsedig.errors import InputError, import_extra, warn
from sparsedig.estimators.counting.cuda import layout
from sparsedig.estimators.counting.engine import CountingScorer
from sparsedig.estimators.delayed import DelayScorer
from sparsedig.estimators.scorer import Branch, Outcome, Scorer

BRANCH_WORK = 4e9  # on a CPU core, for the largest branch that the GPU takes at once
LAUNCH_WORK = 2e6
SCRATCH_BYTES = 1 << 31
MAX_CELLS = 1024  # in the table that each thread holds

_scanners: WeakKeyDictionary[Scorer, Any] = WeakKeyDictionary()
_uploading = threading.Lock()


def _engine(scorer: Scorer, target: int = 0) -> Scorer:
    scorer = scorer.of_target(target)
    return scorer.inner if isinstance(scorer, DelayScorer) else scorer


def check_scorer(scorer: Scorer) -> None:
    """Refuse a scorer whose values the kernels do not compute."""
    if type(_engine(scorer)).best is not CountingScorer.best:
        raise InputError(
            'device="cuda" runs only estimators that count states, such as "discrete". '
            'Choose one of those, or use device="cpu".'
        )


def check_device() -> None:
    """Refuse a machine on which the kernels cannot run."""
    import_extra("numba_cuda", "cuda")
    from numba import cuda

    if not cuda.is_available():
        raise InputError(
            'device="cuda" needs an NVIDIA GPU and its driver, and none was found. '
            'Check with nvidia-smi, or use device="cpu".'
        )


def branch_work(scorer: Any, cell: Branch) -> float:
    """The size of the branches to cut a cell into, or 0 if it is one for the CPU."""
    if pays(_engine(scorer, cell.target), cell):
        return BRANCH_WORK
    if cell.slots > 1 and scorer.cost(cell) > BRANCH_WORK:
        warn("Some parent sets have too many states for the GPU, so the CPU scores those.")
    return 0.0


def pays(scorer: Any, branch: Branch) -> bool:
    """Whether the branch's tables fit the GPU, and it would be quicker there than on a core."""
    if branch.slots < 2:
        return False
    states, outcomes = scorer.sources.states, scorer.alphabets.item(branch.target)
    most, stem = max(int(states.max()), 2), min(max(branch.slots - 3, 0), 64)
    given = scorer.target(branch.target).histories
    for parent in branch.chosen:
        given *= states.item(parent)
    segments = min(given, scorer.rows) * outcomes * most**stem
    planes = 2 + int((states[branch.candidates[0] :] - 1).sum())
    held = most * layout.job_bytes(layout.stride_for(planes), segments, scorer.rows, 4)
    if segments > layout.MAX_SEGMENTS or most**2 * outcomes > MAX_CELLS:
        return False
    if held > 4 * SCRATCH_BYTES:
        return False
    words = scorer.rows / layout.WORD / most + 2 * segments
    each_job = 0.05 * scorer.rows + (planes + 64) ** 2 * words * 5e-5
    each_set = most ** min(branch.slots, 3) * segments * 1e-3
    work = LAUNCH_WORK + branch.prefixes(2) * (most - 1) * each_job + branch.sets * each_set
    return work < scorer.cost(branch)


def best(scorer: Any, branch: Branch) -> Outcome:
    """What `scorer.best` gives, to the last bit."""
    if isinstance(scorer := scorer.of_target(branch.target), DelayScorer):
        return scorer.best_by(partial(best, scorer.inner), branch)
    if not pays(scorer, branch):
        return scorer.best(branch)
    with _uploading:
        if scorer not in _scanners:
            check_device()
            from sparsedig.estimators.counting.cuda.scan import Scanner

            _scanners[scorer] = Scanner(scorer, SCRATCH_BYTES)
    return _scanners[scorer].best(scorer, branch)
