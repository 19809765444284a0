import json
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import numbers, symbols
from released_searches import SEARCHES
from searches import EXACT, Squares, assert_same, counted, own, pruned

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.estimators import Discrete
from sparsedig.estimators.counting.engine import CountingScorer
from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.execution import Runner
from sparsedig.execution.checkpoint import Checkpoint
from sparsedig.search import branch_and_bound

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")
TESTS = Path(__file__).parents[1]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.checkpoint"


@pytest.fixture
def scored(monkeypatch):
    """How many branches of each size the engines have been given."""
    sizes = Counter()
    for engine in (CountingScorer, CovarianceScorer):

        def best(scorer, branch, original=engine.best):
            sizes[len(branch.chosen) + branch.slots] += 1
            return original(scorer, branch)

        monkeypatch.setattr(engine, "best", best)
    return sizes


@pytest.mark.parametrize("search", [counted, pruned])
def test_a_finished_search_is_not_repeated(search, path, scored):
    expected = search(workers=1)
    assert_same(search(workers=2, checkpoint=path), expected)
    assert scored
    scored.clear()
    assert_same(search(checkpoint=path), expected)
    assert not scored
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("search", [counted, pruned])
def test_a_larger_k_reuses_what_it_can(search, path, scored):
    expected, afresh = search(45, workers=1), scored.total()
    search(30, checkpoint=path)
    scored.clear()
    assert_same(search(45, workers=1, checkpoint=path), expected)
    assert scored.total() < afresh


@pytest.mark.parametrize("search", [counted, pruned])
def test_a_search_stopped_again_and_again_gets_there(search, path, monkeypatch):
    # Small branches put the stops in the middle of cells.
    monkeypatch.setattr(CountingScorer, "branch_work", 5e4)
    monkeypatch.setattr("sparsedig.execution.runner.CHUNK_WORK", 1)
    monkeypatch.setattr(branch_and_bound, "BATCH", 30)
    monkeypatch.setattr(branch_and_bound, "BRANCH_ALLOWANCE", 2e3)
    monkeypatch.setattr(branch_and_bound, "MIN_ALLOWANCE", 2e3)
    expected, original, left = search(), Runner.map, [0]

    def briefly(runner, work, shared, tasks, optional=False, total=None):
        for result in original(runner, work, shared, tasks, optional, total):
            yield result
            left[0] -= optional
            if left[0] < 0:
                runner.deadline.expire()

    monkeypatch.setattr(Runner, "map", briefly)
    for runs in range(1, 100):  # noqa: B007
        left[0] = 25
        if (network := search(workers=1, checkpoint=path)).certificate.optimal:
            break
    assert runs > 2
    assert_same(network, expected)


KILLED = """
import os, signal, sys
from released_searches import SEARCHES
from sparsedig.execution.checkpoint import Checkpoint
from searches import counted
from sparsedig.estimators.counting.engine import CountingScorer
from sparsedig.execution import checkpoint, runner

checkpoint.MIN_PAUSE = checkpoint.PAUSES_PER_SAVE = runner.CHUNK_WORK = 0
best = CountingScorer.best

def fatal(scorer, branch):
    if branch.slots == 3 and branch.target >= 20:
        os.kill(os.getpid(), signal.SIGKILL)
    return best(scorer, branch)

CountingScorer.best = fatal
counted(workers=1, checkpoint=sys.argv[1])
"""


def test_a_killed_run_resumes(path, scored):
    killed = subprocess.run([sys.executable, "-c", KILLED, path], cwd=TESTS, check=False)
    assert killed.returncode == -signal.SIGKILL
    expected, afresh = counted(workers=1), scored[3]
    scored.clear()
    assert_same(counted(workers=1, checkpoint=path), expected)
    assert set(scored) == {3}
    assert scored[3] < afresh


@pytest.mark.parametrize(
    "options", [{}, {"estimator": "copula"}, {"estimator": "nonlinear"}, {"in_degree": 2}]
)
def test_automatic_choices_come_out_the_same(options, path):
    data = numbers(2, 400, 6)
    expected = sd.fit(data, **options)
    for _ in range(2):
        assert_same(sd.fit(data, checkpoint=path, **options), expected)


def test_own_estimators_resume(path):
    expected = own()
    for _ in range(2):
        assert_same(own(checkpoint=path), expected)


def test_an_edited_estimator_does_not_get_the_old_answers(path, monkeypatch):
    before, information = own(checkpoint=path), Squares.information
    monkeypatch.setattr(Squares, "information", lambda *samples: information(*samples) ** 0.5)
    assert_same(own(checkpoint=path), own())
    assert own().information != before.information


def small(path, data=None, **options):
    data = np.arange(240).reshape(40, 6) ** 2 // 7 % 11 % 2 if data is None else data
    return sd.fit(data, 8, checkpoint=path, **{"estimator": "discrete"} | EXACT | options)


def test_version_1_files_stay_readable(path, monkeypatch):
    expected, stored = small(None), TESTS / "data" / "search_version_1.checkpoint"
    shutil.copy(stored, path)
    monkeypatch.setattr(CountingScorer, "best", None)
    monkeypatch.setattr(CountingScorer, "sweep", None)
    assert_same(small(path), expected)
    assert path.read_bytes() == stored.read_bytes()


def test_a_released_checkpoint_of_an_earlier_model_opens_and_its_values_are_not_used(path):
    shutil.copy(TESTS / "data" / "checkpoints" / "spikes.checkpoint", path)
    assert SEARCHES["spikes"](path).edges.equals(SEARCHES["spikes"](None).edges)


@pytest.mark.parametrize("name", [name for name in SEARCHES if name != "spikes"])
def test_a_released_checkpoint_resumes_with_all_its_work(name, path, monkeypatch):
    expected = SEARCHES[name](None)
    shutil.copy(TESTS / "data" / "checkpoints" / f"{name.replace(' ', '_')}.checkpoint", path)
    get, unread = Checkpoint.get, set(json.loads(path.read_text().splitlines()[1]))

    def watched(checkpoint, key):
        unread.discard(key)
        return get(checkpoint, key)

    monkeypatch.setattr(Checkpoint, "get", watched)
    assert unread
    network = SEARCHES[name](path)
    assert not unread
    assert network.parents == expected.parents
    assert network.information == pytest.approx(expected.information, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("data", {"data": symbols(0, 40, [2] * 6)}),
        ("lag", {"lag": 2}),
        ("correction", {"correction": True}),
        ("estimator", {"estimator": Discrete(bins=2)}),
        ("covariates", {"covariates": [0]}),
    ],
)
def test_another_runs_checkpoint_is_refused(name, options, path):
    small(path)
    before = path.read_bytes()
    with pytest.raises(sd.InputError, match=f"search.checkpoint.*differs in '{name}'"):
        small(path, **options)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: b"", "damaged"),
        (lambda text: text[:-20], "damaged"),
        (lambda text: text[:-200] + text[-200:].replace(b"1", b"2"), "damaged"),
        (lambda text: text.replace(b'"lag": "1"', b'"lag": "2"'), "damaged"),
        (lambda text: b"\x80\x04\xff\xfe", "not a checkpoint"),
        (lambda text: b"[1, 2]\n", "not a checkpoint"),
        (lambda text: b"a,b\n1,2\n", "not a checkpoint"),
        (lambda text: text.replace(b'"format_version": 1', b'"format_version": 2'), "version 2"),
    ],
)
def test_a_damaged_checkpoint_is_refused(change, reason, path):
    small(path)
    path.write_bytes(damaged := change(path.read_bytes()))
    with pytest.raises(sd.InputError, match=f"search.checkpoint.*{reason}"):
        small(path)
    assert path.read_bytes() == damaged


def full_disk(descriptor):
    raise OSError(28, "No space left on device")


@pytest.fixture
def saving_always(monkeypatch):
    monkeypatch.setattr("sparsedig.execution.checkpoint.MIN_PAUSE", 0)
    monkeypatch.setattr("sparsedig.execution.checkpoint.PAUSES_PER_SAVE", 0)


def test_a_failed_save_costs_neither_the_result_nor_the_last_file(path, saving_always, monkeypatch):
    counted(max_parents=1, checkpoint=path)
    before, expected = path.read_bytes(), counted()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.warns(sd.DataWarning, match="No space"):
        network = counted(checkpoint=path)
    assert network.budgets == expected.budgets
    assert sum("No space" in each for each in network.warnings) == 1
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_resumes_once_it_can(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    checkpoint = Checkpoint(folder / "kept", {})
    checkpoint.put("work", [1])
    folder.rmdir()
    with pytest.warns(sd.DataWarning, match="folder does not exist"):
        checkpoint.save()
    folder.mkdir()
    checkpoint.save()
    assert Checkpoint(folder / "kept", {}).get("work") == [1]


def test_the_command_line_tells_of_a_failed_save_at_once(path, saving_always, monkeypatch):
    np.save(data := path.with_name("data.npy"), symbols(0, 300, [2] * 5))
    monkeypatch.setattr("os.fsync", full_disk)
    command = ["fit", str(data), "-k", "3", "--format", "json", "--checkpoint", str(path)]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 0
    assert len(json.loads(result.stdout)["edges"]) == 3
    assert result.stderr.count("No space") == 1
    # The notes come with the result.
    assert result.stderr.index("Warning: Cannot write") < result.stderr.index("Read 5 nodes")


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(sd.InputError, match="folder does not exist"):
        small(tmp_path / "absent" / "search.checkpoint")


def test_the_command_line_keeps_one(path, tmp_path):
    np.save(tmp_path / "data.npy", symbols(0, 300, [2] * 5))
    command = ["fit", str(tmp_path / "data.npy"), "-k", "3", "--checkpoint", str(path)]
    assert CliRunner().invoke(main, command).exit_code == 0
    header, records = map(json.loads, path.read_text().splitlines())
    assert header["format_version"] == 1
    assert records
    assert CliRunner().invoke(main, [*command, "--lag", "2"]).exit_code == 2
