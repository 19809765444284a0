"""Every stage ends soon after a time limit or Ctrl-C. Time is counted in calls, never measured."""

import json
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import edge_set, numbers
from searches import Squares

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.estimators.nonlinear.interactions import InteractionScreen
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Deadline, Grace, Runner, deadline
from sparsedig.search import Search
from sparsedig.simulate.spikes import spikes
from sparsedig.statistics.family_tests import FamilyTests

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

# The calls that a fit spends its time in. Each takes one second on the clock of these tests.
STEPS = [(Scorer, "greedy_step"), (FamilyTests, "single"), (InteractionScreen, "_of_target")]
NODES = 10
DENSE = numbers(0, 400, NODES)
DENSE[1:, 1] += DENSE[:-1, 2] * DENSE[:-1, 3] / 5


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def steps(clock, monkeypatch):
    """Makes the clock count steps, each in a chunk of its own as in a large fit."""
    monkeypatch.setattr("sparsedig.execution.runner.chunked", one_by_one)
    for owner, name in STEPS:

        def ticking(*arguments, plain=getattr(owner, name)):  # noqa: B008
            clock.now += 1
            return plain(*arguments)

        monkeypatch.setattr(owner, name, ticking)
    return clock


def one_by_one(tasks, _):
    return (([task], 0.0) for task, _ in tasks)


def timed(clock, data, **options):
    clock.now = 0
    return sd.fit(data, workers=1, **options), clock.now


def test_a_grace_starts_at_the_deadline_and_forgives_one_long_wait(clock):
    grace, looks = Grace(Deadline(10), 1), []
    for clock.now in (5, 9, 100, 130, 130.5, 131):
        looks.append(grace.is_over())
    assert looks == [False] * 5 + [True]


@pytest.mark.parametrize(
    "estimator",
    ["auto", "copula", "nonlinear", sd.Discrete(bins=2), Squares(), sd.Knn(), "spikes"],
    ids=lambda each: getattr(each, "name", each),
)
def test_a_limit_at_any_moment_leaves_a_few_steps(estimator, steps):
    data, options = DENSE, {"estimator": estimator}
    if estimator == "spikes":
        data = spikes(NODES, seconds=60, rates=(15, 25), efficacy=(0.1, 0.2), seed=0).recording
    elif isinstance(estimator, sd.Knn | Squares | sd.Discrete):
        data, options["lag"] = DENSE[:150, :8], 1
    whole, total = timed(steps, data, **options)
    assert whole.k and not any("stopped early" in each for each in whole.warnings)
    for limit in np.linspace(0, total - 10, 5).tolist():
        network, taken = timed(steps, data, time_limit=limit, **options)
        # The lag pilot confirms each node's delays, and the supported edges are put in order.
        assert taken <= limit + 3 * NODES + network.k, (limit, taken, total)
        assert any("stopped early" in each for each in network.warnings)
        assert network.edges["significant"].all()
        assert np.isfinite(network.curve["information"]).all()


def test_a_given_k_is_filled_and_untested_edges_say_so(steps, tmp_path):
    options = {"k": 40, "lag": 1, "estimator": "gaussian", "search": "greedy", "adjust": False}
    whole, total = timed(steps, DENSE, **options)
    network, taken = timed(steps, DENSE, time_limit=0, **options)
    assert len(edge_set(network)) == 40 and taken < total / 2
    assert network.edges.columns.equals(whole.edges.columns)
    assert network.edges[["p_value", "significant"]].isna().any().all()
    assert network.edges["bits"].notna().all()
    assert "some edges of this graph have no p-value" in " ".join(network.warnings)
    assert "beat noise" not in repr(network.at(1)) and "nan" not in repr(network)
    for suffix in ("json", "csv", "html", "dot", "graphml", "svg"):
        network.save(tmp_path / f"net.{suffix}")
    assert sd.load(tmp_path / "net.json").edges.equals(network.edges)


def test_the_last_graph_is_tested_before_the_smaller_ones(steps, monkeypatch):
    options = {"k": 9, "targets": [0], "lag": 1, "estimator": "gaussian", "adjust": False}
    data = np.random.default_rng(0).standard_normal((2000, NODES))
    data[1:, 0] += data[:-1, 1:].sum(axis=1)
    monkeypatch.setattr(deadline, "GRACE_SECONDS", 3)
    network, _ = timed(steps, data, time_limit=0, **options)
    assert network.edges["significant"].tolist() == [True] * 9
    assert network.at(8).edges["p_value"].isna().all()
    assert "some edges of smaller graphs have no p-value" in " ".join(network.warnings)


@pytest.fixture
def interrupt(monkeypatch):
    """Press Ctrl-C at the given use of the runner, and count the uses."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    state, check = SimpleNamespace(at=None, uses=0), Runner._check

    def pressing(runner, optional):
        state.uses += 1
        if state.uses == state.at:
            signal.raise_signal(signal.SIGINT)
        check(runner, optional)

    monkeypatch.setattr(Runner, "_check", pressing)
    yield state
    assert signal.signal(signal.SIGINT, inherited) is signal.default_int_handler


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("flags", ["", "--bins 2 --lag 1 -k 12 --search exact"])
def test_ctrl_c_at_any_moment_gives_a_graph(flags, workers, interrupt, tmp_path):
    np.save(path := tmp_path / "data.npy", DENSE)
    words = ["fit", str(path), "--format", "json", "--workers", str(workers), *flags.split()]
    CliRunner().invoke(main, words, catch_exceptions=False)
    stopped = 0
    for moment in np.linspace(1, interrupt.uses, 4).astype(int).tolist():
        interrupt.at, interrupt.uses = moment, 0
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        document = json.loads(result.stdout)
        assert len(document["edges"]) == (12 if flags else document["k"])
        stopped += "stopped early" in result.stderr
    assert stopped >= 2


def test_ctrl_c_inside_a_kernel_wrapper_raises_nothing_there(interrupt, monkeypatch):
    # Numba calls back into Python as it unboxes, and turns an error there into a SystemError.
    raised, fill = [], Search.fill

    def pressing(*arguments):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raised.append(error)
        fill(*arguments)

    monkeypatch.setattr(Search, "fill", pressing)
    with pytest.raises(KeyboardInterrupt):
        sd.fit(DENSE, 5, lag=1, estimator=sd.Discrete(bins=2), workers=1)
    assert not raised


def test_a_second_ctrl_c_aborts(interrupt):
    with pytest.raises(KeyboardInterrupt), Runner(1, interruptible=True) as runner:
        signal.raise_signal(signal.SIGINT)
        assert runner.deadline.passed
        signal.raise_signal(signal.SIGINT)
