"""What Dask and checkpoints cost, against two threads.

Name the parts to run: `threads`, `checkpoint`, `dask` and `scheduler`. A number sets the series in
the job, which is every set of three among binary series of 10,000 rows.
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from distributed import Client
from timing import best_time, row

import sparsedig as sd
from sparsedig.execution.checkpoint import Checkpoint
from sparsedig.execution.cluster import ClusterRunner
from sparsedig.execution.fingerprint import digest
from sparsedig.search import enumeration

OPTIONS = {"lag": 1, "correction": False, "max_parents": 3, "search": "exact", "progress": False}


def fit(nodes, **options):
    data = np.random.default_rng(0).integers(0, 2, (10_000, nodes), dtype=np.uint8)
    return sd.fit(data, 3 * nodes, **OPTIONS, **options)


def timed(name, nodes, **options):
    """Time a fit after a small one has loaded the kernels. Equal digests mean equal results."""
    fit(60, client=options.get("client"))
    seconds, network = best_time(lambda: fit(nodes, workers=2, **options), 1)
    row(name, f"{seconds:.2f} s", digest(network.parents, network.curve.to_numpy()))


def local_cluster(workers):
    return Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def threads(nodes):
    timed("two threads", nodes)


def checkpoint(nodes):
    saves, save = [], Checkpoint.save
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(
            Checkpoint, "save", lambda it: saves.append(best_time(lambda: save(it), 1)[0])
        ),
    ):
        path = Path(folder, "search.checkpoint")
        timed("two threads with a checkpoint", nodes, checkpoint=path)
        row(f"{len(saves)} saves", f"{sum(saves):.3f} s", f"{path.stat().st_size:,} bytes")
        timed("rerun from the finished checkpoint", nodes, checkpoint=path)


def dask(nodes):
    with local_cluster(2) as client:
        timed("two Dask workers", nodes, client=client)


def _no_scoring(scorer, task):
    return sd.estimators.scorer.Outcome()


def scheduler(_):
    """The chunks per second that client and scheduler manage, cut as for 1,000 threads.

    The chunks are those of a real search of 2,000 series, but the workers answer at once.
    """
    chunks, submit, stage = [], ClusterRunner._submit, []

    def counted(runner, work, shared, fresh):
        if work is _no_scoring and fresh and fresh[0][0][0][1].slots == 3:
            chunks.extend((time.perf_counter(), cost, tasks[0]) for tasks, cost in fresh)
            stage[:] = [shared]
            if len(chunks) > 20_000:
                runner.stop()
        return submit(runner, work, shared, fresh)

    def only_triples(ledger, size, rows, total, enumerate_cells=enumeration.enumerate_cells):
        with (
            patch.object(enumeration, "solve_branch", _no_scoring),
            patch.object(ClusterRunner, "threads", lambda _: 1000),
        ):
            enumerate_cells(ledger, size, rows, total)

    with (
        local_cluster(12) as client,
        patch.object(ClusterRunner, "_submit", counted),
        patch("sparsedig.search.fill.enumerate_cells", only_triples),
    ):
        fit(2000, client=client)
    # The first chunks only fill the queue.
    rate = len(chunks[4000:]) / (chunks[-1][0] - chunks[3999][0])
    sample = chunks[:: len(chunks) // 4][:4]
    spent = sum(best_time(lambda at=task: stage[0].best(at[1]), 1)[0] for *_, task in sample)
    pace = spent / sum(stage[0].cost(task[1]) for *_, task in sample)
    seconds = pace * np.mean([cost for _, cost, _ in chunks])
    row(
        f"{rate:.0f} chunks/s",
        f"{seconds:.1f} s a chunk",
        f"{rate * seconds:.0f} threads kept busy",
    )


if __name__ == "__main__":
    size = next((int(word) for word in sys.argv[1:] if word.isdigit()), 540)
    for part in (threads, checkpoint, dask, scheduler):
        if part.__name__ in sys.argv[1:]:
            part(size)
