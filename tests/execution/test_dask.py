import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import numbers, symbols
from searches import EXACT, Squares, assert_same, counted, own, pruned

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.execution import Deadline, Stopped

distributed = pytest.importorskip("distributed")
from sparsedig.execution.broadcast import broadcast  # noqa: E402
from sparsedig.execution.cluster import ClusterRunner  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
HEAVY = 1e9


@pytest.fixture(scope="module")
def client():
    with distributed.Client(n_workers=2, threads_per_worker=1, **LOOPBACK) as client:
        yield client


def broadcasts(client):
    held = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in held.values() for name in names if name.startswith("sparsedig")]


@pytest.mark.parametrize("search", [counted, pruned])
def test_a_cluster_gives_the_graph_of_one_thread(search, client):
    assert_same(search(client=client), search(workers=1))
    assert not broadcasts(client)


def test_lags_tests_and_resamples_come_out_the_same(client):
    data = numbers(2, 400, 6)
    assert_same(sd.fit(data, bootstrap=6, client=client), sd.fit(data, bootstrap=6))


def test_a_cluster_resumes_from_a_checkpoint(client, tmp_path):
    counted(max_parents=2, checkpoint=tmp_path / "kept")
    assert_same(counted(client=client, checkpoint=tmp_path / "kept"), counted())


class Arrival:
    """Gets a new stamp each time that it is unpickled."""

    def __reduce__(self):
        return os.urandom, (8,)


def stamp(shared, task):
    return os.getpid(), shared


def test_shared_data_reaches_each_worker_once(client):
    shared, tasks = Arrival(), [(task, HEAVY) for task in range(20)]
    with ClusterRunner(client) as runner:
        seen = {each for _ in range(3) for _, each in runner.map(stamp, shared, tasks)}
    assert len(seen) == len(dict(seen)) == 2
    assert os.getpid() not in dict(seen)


def test_a_time_limit_holds_on_a_cluster(client):
    with ClusterRunner(client, 1, False, Deadline(0)) as runner, pytest.raises(Stopped):
        list(runner.map(stamp, None, [(0, HEAVY)], optional=True))


def test_the_data_of_a_killed_run_is_freed(client):
    client.register_plugin(broadcast([1]), name="sparsedig Client-gone 0")
    assert broadcasts(client)
    with ClusterRunner(client):
        assert not broadcasts(client)


def test_an_estimator_that_cannot_travel_is_refused(client):
    with pytest.raises(sd.InputError, match="cannot be sent"):
        sd.fit(numbers(0, 99, 3), 2, estimator=Squares(threading.Lock()), client=client, **EXACT)


def test_an_address_is_not_a_client(client):
    with pytest.raises(sd.InputError, match="client must be"):
        counted(client=client.scheduler.address)


@pytest.fixture
def command(tmp_path):
    np.save(tmp_path / "data.npy", symbols(0, 300, [2] * 5))
    return ["fit", str(tmp_path / "data.npy"), "-k", "4", "--lag", "1", "--format", "json"]


def test_the_command_line_takes_a_scheduler(client, command):
    alone = CliRunner().invoke(main, command)
    with distributed.get_task_stream(client) as tasks:
        spread = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
    assert tasks.data
    assert json.loads(spread.stdout)["edges"] == json.loads(alone.stdout)["edges"]


def test_an_absent_scheduler_is_one_message(command):
    import dask

    with socket.socket() as held, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        result = CliRunner().invoke(main, [*command, "--scheduler", address])
    assert result.exit_code == 2
    assert "Cannot reach a Dask scheduler" in result.stderr


def test_a_closed_client_is_refused(client):
    with distributed.Client(client.scheduler.address, set_as_default=False) as other:
        pass
    with pytest.raises(sd.InputError, match="closed"):
        counted(client=other)


@contextmanager
def worker_with(package, client):
    """A worker process that imports its sparsedig from the folder `package`."""
    words = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
    worker = subprocess.Popen(
        [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address, *words],
        cwd=package.parent,
        stderr=subprocess.DEVNULL,
    )
    try:
        client.wait_for_workers(1, timeout=120)
        yield
    finally:
        worker.kill()
        worker.wait()


@pytest.fixture
def empty_cluster():
    settings = LOOPBACK | {"dashboard_address": "127.0.0.1:0"}  # the usual port is taken
    with distributed.Client(n_workers=0, processes=True, **settings) as client:
        yield client


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with other line ends."""
    source = Path(sd.__file__).parent
    shutil.copytree(source, tmp_path / "sparsedig", ignore=shutil.ignore_patterns("__pycache__"))
    path = tmp_path / "sparsedig" / "errors.py"
    path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    return tmp_path / "sparsedig"


def test_the_same_code_in_another_folder_is_accepted(package, empty_cluster):
    with worker_with(package, empty_cluster), ClusterRunner(empty_cluster) as runner:
        (found,) = empty_cluster.run(lambda: __import__("sparsedig").__file__).values()
        assert Path(found).parent.samefile(package)
        assert list(runner.map(pow, 2, [(3, HEAVY)])) == [(3, 8)]


@pytest.mark.parametrize("change", ["one line", "another layout"])
def test_a_worker_with_other_code_is_refused_whenever_it_joins(change, package, empty_cluster):
    if change == "one line":
        with (package / "jit.py").open("a") as file:
            file.write("CHANGED = True\n")
    else:
        shutil.rmtree(package / "execution")
    message = r"worker at tcp://127.*same clone or wheel"
    with ClusterRunner(empty_cluster) as runner:
        runner._broadcast(shared := 2)  # so that the worker gets it as it joins
        with worker_with(package, empty_cluster):
            with pytest.raises(sd.InputError, match=message):
                list(runner.map(pow, shared, [(3, HEAVY)]))
            with pytest.raises(sd.InputError, match=message), ClusterRunner(empty_cluster):
                pass


def test_a_worker_killed_mid_search_changes_nothing(client, tmp_path):
    (fuse := tmp_path / "fuse").touch()
    before = set(client.run(os.getpid).values())
    assert_same(own(fuse, client=client), own())
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_losing_the_cluster_is_one_message(client):
    """This closes the shared cluster, and so comes last."""

    def tasks():
        yield from ((task, HEAVY) for task in range(20))
        client.cluster.close()
        yield from ((task, HEAVY) for task in range(20))

    with ClusterRunner(client) as runner, pytest.raises(sd.InputError, match="was lost"):
        list(runner.map(stamp, None, tasks()))
