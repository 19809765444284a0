"""Any two options, on any data, work together unless they are listed here as refused."""

import itertools
import math
import re

import numpy as np
import pytest
from helpers import edge_set, numbers, symbols
from numba import cuda

import sparsedig as sd
from sparsedig.estimators import BY_NAME

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sparsedig.errors.DataWarning"
)

NUMBERS, SYMBOLS = numbers(3, 80, 4), symbols(1, 120, [2] * 4)
LEADER = np.sort(np.random.default_rng(0).uniform(0, 5, (4, 100)))
SPIKES = sd.from_spikes({0: LEADER[0], 1: LEADER[0, ::2] + 0.003, 2: LEADER[2], 3: LEADER[3]})
DATA = {"discrete": SYMBOLS, "additive": SYMBOLS, "spikes": SPIKES}
FOR_SERIES = ["auto", *(name for name in BY_NAME if name != "spikes")]

ESTIMATING = [
    *(("estimator", name) for name in BY_NAME),
    ("lag", 2),
    ("target_lag", 0),
    ("target_lag", "auto"),
    ("correction", False),
    ("adjust", True),
    ("adjust", False),
    ("workers", 2),
    ("progress", True),
]
KNOWN = [("targets", [1, 2]), ("forbid", [(0, 1)]), ("covariates", [3])]
SAME_STEP = [("same_step", True)]
TESTING = [("alpha", 0.3), ("require", [(0, 2)])]
SEARCHING = [
    ("k", 0),
    ("k", 3),
    ("k", "likely"),
    ("in_degree", 2),
    ("in_degree", {1: 2, 2: 1}),
    ("connected", True),
    ("max_parents", 1),
    ("max_parents", {1: 0}),
    ("search", "exact"),
    ("search", "greedy"),
    ("bootstrap", 2),
    ("seed", 5),
    ("time_limit", 0),
    ("device", "cuda"),
    ("checkpoint", ...),
]
CLIENT = [("client", ...)]
CONTRADICTIONS = [
    ({"k": 0, "require": [(0, 2)]}, "k=0 is out of range"),
    ({"connected": True, "targets": [1, 2]}, "connected cannot hold"),
    ({"connected": True, "in_degree": {1: 2, 2: 1}}, "connected cannot hold"),
    ({"connected": True, "max_parents": {1: 0}}, "in_degree is above max_parents"),
]


def information(data, **options):
    return sd.directed_information(data, 0, 1, **options)


def score(data, **options):
    return sd.score_graph(data, [(0, 1)], [(0, 1), (1, 0)], **options)


CHOICES = {
    sd.fit: ESTIMATING + KNOWN + TESTING + SEARCHING + CLIENT + SAME_STEP,
    sd.edge_scores: ESTIMATING + KNOWN + CLIENT + SAME_STEP,
    sd.full_graph: ESTIMATING + KNOWN + TESTING,
    information: ESTIMATING,
    score: ESTIMATING + KNOWN[2:],
}


def read_only(data):
    data = data.copy()
    data.flags.writeable = False
    return data


COINS = np.vstack([np.eye(3, dtype=int), symbols(2, 17, [2] * 3)])  # all vary within three rows
SMALL = {
    "one node": NUMBERS[:, :1],
    "two nodes": NUMBERS[:, :2],
    "half precision": NUMBERS.astype(np.float16),
    "constant": np.ones((20, 3)),
    "one that varies": NUMBERS * [1, 0, 0, 0],
    "copies": NUMBERS[:, [0, 0, 0]],
    **{f"{rows} rows": NUMBERS[:rows, :2] for rows in (3, 4, 5, 7, 20)},
    **{f"{rows} rows of states": COINS[:rows] for rows in (4, 6, 20)},
}
SMALL_CALLS = {function.__name__: (function, {}) for function in CHOICES} | {
    "k": (sd.fit, {"k": 1, "bootstrap": 2, "target_lag": 0}),
    "tree": (sd.fit, {"in_degree": 1, "connected": True, "lag": 2}),
}
# The fewest rows that a call takes, among the sizes above.
MIN_ROWS = {
    "linear": {"full_graph": 20, "information": 5, "score": 5, "k": 4, "tree": 20},
    "nonlinear": {"full_graph": 20, "information": 7, "score": 7, "k": 5, "tree": 20},
    "discrete": {"full_graph": math.inf},
    "auto of states": {"full_graph": 20},
    "additive": {"full_graph": 20, "tree": 5},
    "knn": dict.fromkeys(SMALL_CALLS, 20),
}
EQUIVALENT = {
    "huge": lambda data: data * 1e200,
    "tiny": lambda data: data * 1e-200,
    "mixed scales": lambda data: data * [1e200, 1e-200, 1, 1],
    "float32": lambda data: data.astype(np.float32),
    "huge float32": lambda data: data.astype(np.float32) * 1e30,
    "tiny float32": lambda data: data.astype(np.float32) * 1e-30,
    "extended precision": lambda data: data.astype(np.longdouble),
    "read-only": read_only,
    "Fortran order": np.asfortranarray,
}


def refusal_of_pair(function, first, second):
    options = dict([first, second])
    if "same_step" in options:
        if options.get("estimator") == "spikes":
            return "Spike times have no steps"
        if options.get("estimator", "auto") not in ("auto", "gaussian", "copula"):
            return "does not work with estimator"
        if options.keys() & {"in_degree", "connected", "checkpoint", "device"}:
            return "same_step=True does not work with"
    if "device" in options:
        if options.get("estimator") == "spikes":
            return "does not run on device"
        if options.get("estimator") != "discrete":
            return "runs only estimators that count states"
        return None if cuda.is_available() else "needs an NVIDIA GPU"
    if "k" in options and options.keys() & {"in_degree", "connected"}:
        return "Give k or in_degree, not both"
    if options.keys() == {"in_degree", "max_parents"}:
        return "in_degree is above max_parents"
    if function is sd.full_graph and options == {"estimator": "discrete", "lag": 2}:
        return "cannot support conditioning on every other node"
    return next((reason for pair, reason in CONTRADICTIONS if pair == options), None)


def refusal_of_small(name, estimator, call):
    if name == "constant":
        return None if call == "information" else "No column varies"
    if name == "one node" and call in ("information", "score"):
        return "There is no node 1"
    if estimator in ("discrete", "additive") and "states" not in name:
        return "holds fractions|Too few rows" if name == "3 rows" else "holds fractions"
    if name in ("one node", "one that varies") and call == "k":
        return "k=1 is out of range"
    if rows := re.match(r"(\d+) rows", name):
        kind = "auto of states" if estimator == "auto" and "states" in name else estimator
        if int(rows[1]) < MIN_ROWS.get(kind, MIN_ROWS["linear"]).get(call, 0):
            return "Too few rows|The rows cannot support"
    return None


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with distributed.Client(n_workers=1, threads_per_worker=1, **loopback) as client:
        yield client


def check_network(network, options, folder):
    edges, parents = edge_set(network), network.parents
    assert math.isfinite(network.information)
    assert len(edges) == network.k and options.get("k", network.k) in (network.k, "likely")
    assert set(options.get("require", ())) <= edges
    assert not set(options.get("forbid", ())) & edges
    assert {target for _, target in edges} <= set(options.get("targets", network.nodes))
    assert not set(options.get("covariates", ())) & {node for edge in edges for node in edge}
    for limit in (options.get("max_parents", {}), options.get("in_degree", {})):
        limits = limit if isinstance(limit, dict) else dict.fromkeys(parents, limit)
        assert all(len(parents[node]) <= most for node, most in limits.items())
    if edges:
        assert "significant" in network.edges, "Without this column, alpha would do nothing."
        assert ("stability" in network.edges) == ("bootstrap" in options)
    for name in {"estimator", "lag", "correction", "adjust", "alpha", "search", "seed"}:
        assert options.get(name, "auto") in ("auto", network.settings.get(name))
    network.save(folder / "result.json")
    assert sd.load(folder / "result.json") == network


def check_call(function, data, options, folder, refusal):
    if refusal:
        with pytest.raises(sd.InputError, match=refusal) as caught:
            function(data, **options)
        assert str(caught.value).endswith("."), "A refusal gives its reason in sentences."
        return
    result = function(data, **options)
    if isinstance(result, sd.Network):
        check_network(result, options, folder)
    elif function is sd.edge_scores:
        scores = result.to_numpy()
        assert np.isfinite(scores).all()
        assert not any(scores[edge] for edge in options.get("forbid", ()))
        assert not np.delete(scores, options.get("targets", range(len(scores))), axis=1).any()
    else:
        assert math.isfinite(getattr(result, "information", result))


@pytest.mark.parametrize(
    ("function", "first", "second"),
    [
        pytest.param(function, first, second, id=f"{function.__name__}-{first}-{second}")
        for function, choices in CHOICES.items()
        for first, second in itertools.combinations(choices, 2)
        if first[0] != second[0]
    ],
)
def test_two_options_work_or_are_refused(function, first, second, tmp_path, request):
    options = dict([first, second])
    if "checkpoint" in options:
        options["checkpoint"] = tmp_path / "checkpoint"
    if "client" in options:
        options["client"] = request.getfixturevalue("client")
    if "connected" in options:
        options.setdefault("in_degree", 1)
    data = DATA.get(options.get("estimator"), NUMBERS)
    check_call(function, data, options, tmp_path, refusal_of_pair(function, first, second))


@pytest.mark.parametrize("function", CHOICES)
def test_each_option_works_alone_or_is_refused_by_name(function):
    for name, value in ESTIMATING + KNOWN + TESTING + SEARCHING + SAME_STEP:
        data = DATA.get(value, NUMBERS) if name == "estimator" else NUMBERS
        if (name, value) not in CHOICES[function]:
            with pytest.raises(sd.InputError, match=f"takes no '{name}'"):
                function(data, **{name: value})
        elif name not in ("connected", "device", "checkpoint"):
            assert function(data, **{name: value}) is not None


def test_the_seed_changes_the_resamples_and_nothing_else():
    first, second = (sd.fit(NUMBERS, 10, bootstrap=5, seed=seed).edges for seed in (1, 2))
    assert not first.pop("stability").equals(second.pop("stability"))
    assert first.equals(second)


@pytest.mark.parametrize("estimator", FOR_SERIES)
@pytest.mark.parametrize("name", SMALL)
def test_barely_any_data_works_or_is_refused(name, estimator, tmp_path):
    for call, (function, options) in SMALL_CALLS.items():
        refusal = refusal_of_small(name, estimator, call)
        check_call(function, SMALL[name], {"estimator": estimator} | options, tmp_path, refusal)


@pytest.mark.parametrize("estimator", FOR_SERIES)
@pytest.mark.parametrize("name", EQUIVALENT)
def test_scale_and_storage_change_nothing(name, estimator):
    data, estimator = NUMBERS, BY_NAME[estimator](bins=2) if estimator in DATA else estimator
    plain, changed = (
        sd.fit(each, 2, estimator=estimator) for each in (data, EQUIVALENT[name](data))
    )
    assert changed.parents == plain.parents
    assert changed.information == pytest.approx(plain.information, rel=1e-3)
    assert np.isfinite(sd.edge_scores(EQUIVALENT[name](data), estimator=estimator)).all(axis=None)
