"""What Dask and checkpoints cost, against two threads.

Name the parts to run: `threads`, `checkpoint`, `dask` and `scheduler`. A number sets the series in
the job, which is every set of three among binary series of 10,000 rows.
"""

import sys
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from distributed import Client
from timing import best_time, row

import sparsedig as sd
from sparsedig.design.design import Design
from sparsedig.estimators.scorer import Outcome
from sparsedig.execution.checkpoint import Checkpoint
from sparsedig.execution.cluster import ClusterRunner
from sparsedig.execution.fingerprint import digest
from sparsedig.search import Choices, ParentTable, enumeration
from sparsedig.search.cache import TableCache

OPTIONS = {"lag": 1, "correction": False, "max_parents": 3, "search": "exact", "progress": False}


def noise(nodes):
    return np.random.default_rng(0).integers(0, 2, (10_000, nodes), dtype=np.uint8)


def fit(nodes, **options):
    return sd.fit(noise(nodes), 3 * nodes, **OPTIONS, **options)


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


def no_scoring(scorer, task):
    return Outcome()


def scheduler(_, nodes=3000, workers=2):
    """The chunks per second that client and scheduler manage, cut as for 1,000 threads.

    The chunks are those of a real search, but the workers answer at once.
    """
    recording = sd.read(noise(nodes), transpose=False)
    design = Design(recording, np.arange(1, len(recording.values)), 1, np.ones(nodes, int))
    choices = [Choices(node, (), np.delete(np.arange(nodes), node), 3) for node in range(nodes)]
    with (
        local_cluster(workers) as client,
        patch.object(enumeration, "solve_branch", no_scoring),
        patch.object(ClusterRunner, "threads", return_value=1000),
        ClusterRunner(client) as runner,
    ):
        scorer = sd.estimators.Discrete().scorer(design, False, runner)
        cache = TableCache(runner, ParentTable(scorer, choices, 3), None)
        total = sum(scorer.cost(each.branch(3)) for each in choices)
        rows, counter = list(range(nodes)), patch("sparsedig.execution.cluster.uuid", wraps=uuid)
        enumeration.enumerate_cells(cache, 3, rows[:workers], total)
        with counter as keys:
            elapsed, _ = best_time(lambda: enumeration.enumerate_cells(cache, 3, rows, total), 1)
        chunks = keys.uuid4.call_count
    row(f"{chunks:,} chunks", f"{elapsed:.1f} s")
    whole = choices[0].branch(3)
    sample = replace(whole, leading=20)
    work = nodes * whole.sets / sample.sets * best_time(lambda: scorer.best(sample), 2)[0]
    row("scoring one chunk", f"{work / chunks:.1f} s")
    row("threads kept busy", f"{work / elapsed:.0f}")


if __name__ == "__main__":
    size = next((int(word) for word in sys.argv[1:] if word.isdigit()), 425)
    for part in (threads, checkpoint, dask, scheduler):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(size)
