"""Background knowledge: the forms it takes, its errors, and the optimum under it."""

import itertools
import json
import math

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import PAPER, edge_set, series

import sparsedig as sd
from sparsedig.options import Options
from sparsedig.structures.knowledge import apply_knowledge

ENGINES = ["discrete", "gaussian"]


def table(estimator="gaussian", seed=0, names="abcde"):
    return pd.DataFrame(series(estimator, seed, 300, len(names)), columns=list(names))


@pytest.mark.parametrize("estimator", ENGINES)
@pytest.mark.parametrize("seed", range(12))
def test_every_budget_is_the_best_graph_that_meets_the_knowledge(estimator, seed):
    random, data = np.random.default_rng(seed), series(estimator, seed, 200, 5)
    covariates = [int(random.integers(5))] * (seed % 2)
    nodes = [node for node in range(5) if node not in covariates]
    targets = random.choice(nodes, 3, replace=False).tolist()
    pairs = [(source, target) for target in targets for source in nodes if source != target]
    picked = [pairs[place] for place in random.permutation(len(pairs))]
    require, forbid = picked[: seed % 3], picked[3:5]
    limits = [
        max(int(random.integers(4)), sum(edge[1] == node for edge in require)) for node in range(5)
    ]
    value = naive.information(estimator, [data], covariates=covariates)
    allowed = [
        [
            parents
            for parents in naive.parent_sets(5, target, limits[target])
            if all((source, target) in pairs for source in parents)
            and all((source, target) not in forbid for source in parents)
            and all(source in parents for source, child in require if child == target)
        ]
        for target in range(5)
    ]
    best = {}
    for graph in itertools.product(*allowed):
        k, total = sum(map(len, graph)), sum(map(value, range(5), graph))
        best[k] = max(best.get(k, -math.inf), total)

    knowledge = {"require": require, "forbid": forbid, "covariates": covariates}
    options = {"estimator": estimator, "targets": targets, "max_parents": limits, **knowledge}
    network = sd.fit(data, max(best), **options, **PAPER)
    assert dict(network.curve.to_numpy()) == pytest.approx(best)
    for k in best:
        graph = network.at(k)
        assert graph.certificate.optimal
        assert all(parents in allowed[target] for target, parents in graph.parents.items())
        assert sum(itertools.starmap(value, graph.parents.items())) == pytest.approx(best[k])


def test_a_covariate_explains_a_shared_cause_away():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.standard_normal((2000, 3)), columns=["cause", "copy", "effect"])
    data["copy"] = data["cause"] + 0.3 * data["copy"]
    data["effect"] += data["cause"].shift(1).fillna(0)
    edge = {"k": 1, "require": [("copy", "effect")], **PAPER}
    assert sd.fit(data, **edge).information > 0.3
    given = sd.fit(data, covariates="cause", **edge)
    assert given.information < 0.005
    assert given.nodes == ("cause", "copy", "effect")


def test_limits_may_be_a_sequence_a_mapping_or_a_series():
    def degrees(in_degree):
        return [
            len(each) for each in sd.fit(table(), in_degree=in_degree, **PAPER).parents.values()
        ]

    assert degrees([2, 0, 1, 0, 0]) == degrees(np.array([2, 0, 1, 0, 0])) == [2, 0, 1, 0, 0]
    assert degrees({"c": 1, "a": 2}) == degrees(pd.Series({"c": 1, "a": 2})) == [2, 0, 1, 0, 0]
    assert degrees({"*": 1, "b": 3}) == [1, 3, 1, 1, 1]
    assert sd.fit(table(), 17, max_parents={"a": 1}, **PAPER).k == 17


def test_a_bare_name_is_one_node():
    network = sd.fit(table(names=["ab", "a", "b"]), 2, targets="ab", **PAPER)
    assert network.parents == {"ab": ("a", "b"), "a": (), "b": ()}


def test_settings_are_json_and_give_the_same_graph_again():
    data = table().rename(columns={"a": 7, "b": ("x", 1)})
    knowledge = {
        "targets": [7, "c"],
        "require": [(("x", 1), 7)],
        "forbid": [("d", "c")],
        "covariates": "e",
        "max_parents": {7: np.int64(2)},
    }
    network = sd.fit(data, 3, **knowledge, **PAPER)
    stored = json.loads(json.dumps({name: network.settings[name] for name in knowledge}))
    assert sd.fit(data, 3, **stored, **PAPER).parents == network.parents


@pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
def test_a_constant_column_changes_nothing_for_the_rest():
    data = table()
    padded = pd.concat([pd.Series(1.0, data.index, name="flat"), data], axis=1)
    options = {"in_degree": 2, "connected": True, "require": [("c", "b")], **PAPER}
    plain = sd.fit(data, forbid=[("a", "d")], covariates="e", **options)
    same = sd.fit(padded, forbid=[("a", "d"), ("flat", "a")], covariates=["e", "flat"], **options)
    assert same.parents == {"flat": ()} | plain.parents
    assert any("not conditioned on: 'flat'" in warning for warning in same.warnings)
    assert edge_set(sd.fit(padded, 4, targets=["flat", "a"], **PAPER)) == {(s, "a") for s in "bcde"}
    with pytest.raises(sd.InputError, match=r"constant.*\('flat', 'a'\)"):
        sd.fit(padded, 2, require=[("flat", "a")], **PAPER)


TREE = {"in_degree": 1, "connected": True}
HALVES = [pair for ends in itertools.product("ab", "cde") for pair in (ends, ends[::-1])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ["a", "z"]}, "targets: There is no node 'z'"),
        ({"targets": []}, "targets is empty"),
        ({"covariates": "z"}, "covariates: There is no node 'z'"),
        ({"covariates": list("abcde")}, "Every node is a covariate"),
        ({"require": [("a", "z")]}, "require: There is no node 'z'"),
        ({"forbid": ["ab"]}, r"forbid: 'ab' is not a \(source, target\) pair"),
        ({"max_parents": {"z": 1}}, "max_parents: There is no node 'z'"),
        ({"max_parents": [1, 2]}, "2 numbers for 5 nodes"),
        ({"max_parents": -1}, "max_parents: .* not -1"),
        ({"in_degree": {"a": 1.5}}, "in_degree: .* not 1.5"),
        ({"in_degree": True}, "in_degree: .* not True"),
        ({"require": [("a", "a")]}, r"loops.*\('a', 'a'\)"),
        ({"require": [("a", "b")], "forbid": [("a", "b")]}, r"forbidden too: \('a', 'b'\)"),
        ({"require": [("a", "b")], "targets": "c"}, r"not among the targets: \('a', 'b'\)"),
        ({"require": [("a", "b")], "covariates": "a"}, r"covariate.*\('a', 'b'\)"),
        ({"require": [("a", "b")], "max_parents": 0}, "max_parents allows: 'b'"),
        ({"require": [("a", "b"), ("c", "b")], "in_degree": 1}, "than in_degree: 'b'"),
        ({"targets": "a", "covariates": "a"}, "target too: 'a'"),
        ({"in_degree": 2, "max_parents": {"c": 1}}, "above max_parents for these nodes: 'c'"),
        ({"in_degree": {"a": 1}, "targets": "b"}, "not among the targets: 'a'"),
        ({"in_degree": 4, "forbid": [("a", "b")]}, "'b'. The first needs 4, and has 3"),
        ({"targets": list("abc"), **TREE}, "no allowed edge enters 'e'.* leads to 'd'"),
        ({"forbid": HALVES, **TREE}, "enters 'c', 'd', 'e'.* leads to 'a', 'b'"),
        ({"require": [("a", "b"), ("b", "a")], **TREE}, "required edge into it: 'a', 'b'"),
    ],
)
def test_contradictions_and_unknown_names_are_named(options, message):
    with pytest.raises(sd.InputError, match=message):
        sd.fit(table(), **options, **PAPER)


def test_thousands_of_nodes_take_thousands_of_constraints():
    names = tuple(f"n{node}" for node in range(2000))
    chain = list(itertools.pairwise(names))
    options = Options(in_degree=2, connected=True, require=chain, forbid=[e[::-1] for e in chain])
    recording = sd.Recording(np.empty((0, 2000)), names)
    choices = apply_knowledge(recording, np.arange(2000), options).choices[1000]
    assert (choices.required, choices.most) == ((999,), 1)
    assert set(range(2000)) - set(choices.candidates) == {999, 1000, 1001}
