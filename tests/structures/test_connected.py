"""Fixed in-degrees, trees and connected graphs, against enumeration and networkx."""

import itertools
import math

import naive
import networkx
import numpy as np
import pytest
from helpers import PAPER, edge_set, series

import sparsedig as sd
from sparsedig.estimators.oracle import OracleScorer
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.search import Search
from sparsedig.structures.arborescence import best_arborescence
from sparsedig.structures.degree import in_degree_graph
from sparsedig.structures.knowledge import apply_knowledge

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
ENGINES = ["discrete", "gaussian"]


def reaches_all(graph, root):
    reached = {root}
    for _ in graph:
        reached |= {node for node, parents in graph.items() if not reached.isdisjoint(parents)}
    return reached == set(graph)


def allowed_sets(nodes, degrees, require=(), forbid=()):
    return {
        target: [
            parents
            for parents in itertools.combinations(sorted({*nodes} - {target}), degrees[target])
            if all(source in parents for source, child in require if child == target)
            and not any((source, target) in forbid for source in parents)
        ]
        for target in nodes
    }


def best_connected(value, allowed, require=()):
    """By trying every root with every parent set of the others. −∞ if none is connected."""
    best = -math.inf
    for root in set(allowed) - {target for _, target in require}:
        for sets in itertools.product(*(allowed | {root: [()]}).values()):
            total = sum(map(value, allowed, sets))
            if total > best and reaches_all(dict(zip(allowed, sets, strict=True)), root):
                best = total
    return best


def best_by_all_weights(value, allowed):
    """By networkx, on the exact weight of every edge."""
    graph = networkx.DiGraph()
    for target, sets in allowed.items():
        for parents in sorted(sets, key=lambda parents: value(target, parents)):
            graph.add_weighted_edges_from(
                (each, target, value(target, parents)) for each in parents
            )
    return networkx.maximum_spanning_arborescence(graph).size("weight")


def check_connected(graph, allowed):
    (root,) = (node for node in allowed if not graph.get(node))
    assert reaches_all({node: graph.get(node, ()) for node in allowed}, root)
    assert all(graph[node] in allowed[node] for node in allowed if node != root)


def random_knowledge(random, nodes):
    pairs = list(itertools.permutations(nodes, 2))
    picked = [pairs[place] for place in random.permutation(len(pairs))]
    return picked[: random.integers(3)], picked[3 : 3 + random.integers(5)]


@pytest.mark.parametrize("seed", range(40))
def test_the_arborescence_equals_networkx(seed):
    random = np.random.default_rng(seed)
    nodes = int(random.integers(2, 16))
    # Whole numbers bring ties, and few edges bring graphs that no root can span.
    weights = random.integers(-3, 4, (nodes, nodes)) if seed % 2 else random.random((nodes, nodes))
    weights = np.where(random.random((nodes, nodes)) < random.uniform(0.15, 1), weights, -np.inf)
    may_be_root = random.random(nodes) < 0.7
    # An extra node with light edges picks among the roots that are allowed.
    graph = networkx.DiGraph()
    graph.add_nodes_from(range(-1, nodes))
    graph.add_weighted_edges_from((-1, root, 1e3) for root in np.flatnonzero(may_be_root).tolist())
    for target, source in np.argwhere(np.isfinite(weights) & ~np.eye(nodes, dtype=bool)).tolist():
        graph.add_edge(source, target, weight=1e5 + weights[target, source])
    branching = networkx.maximum_branching(graph)

    tree = best_arborescence(weights, may_be_root)
    if branching.size() < nodes or branching.out_degree(-1) > 1:
        assert tree is None
        return
    assert tree.weight == pytest.approx(branching.size("weight") - 1e3 - 1e5 * (nodes - 1))
    (root,) = np.flatnonzero(tree.parents < 0)
    assert may_be_root[root]
    assert reaches_all(dict(enumerate(tree.parents[:, None].tolist())), root)


@pytest.mark.parametrize("estimator", ENGINES)
@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("lag", [1, 2])
def test_uniform_degrees_equal_enumeration(estimator, degree, lag):
    data = series(estimator, degree, 400, 5)
    value, allowed = naive.information(estimator, [data], lag), allowed_sets(range(5), [degree] * 5)
    options = {"in_degree": degree, "estimator": estimator, "lag": lag, "correction": False}
    free, connected = sd.fit(data, **options), sd.fit(data, connected=True, **options)
    best = sum(max(value(target, parents) for parents in allowed[target]) for target in allowed)
    assert free.information == pytest.approx(best)
    assert connected.information == pytest.approx(best_connected(value, allowed))
    assert (free.k, connected.k) == (5 * degree, 4 * degree)
    assert free.certificate.optimal and connected.certificate.optimal
    check_connected(connected.parents, allowed)


@pytest.mark.parametrize("estimator", ENGINES)
@pytest.mark.parametrize("seed", range(30))
def test_knowledge_holds_exactly_or_is_refused(estimator, seed):
    random, covariates = np.random.default_rng(seed), [2] * (seed % 2)
    data = series(estimator, seed, 200, 5 + len(covariates))
    nodes = [node for node in range(data.shape[1]) if node not in covariates]
    require, forbid = random_knowledge(random, nodes)
    degrees = {node: int(random.choice(4, p=[0.1, 0.3, 0.3, 0.3])) for node in nodes}
    value = naive.information(estimator, [data], covariates=covariates)
    allowed = allowed_sets(nodes, degrees, require, forbid)
    free = [max((value(node, each) for each in allowed[node]), default=-math.inf) for node in nodes]
    options = {"require": require, "forbid": forbid, "covariates": covariates, **PAPER}
    for connected, best in ((False, sum(free)), (True, best_connected(value, allowed, require))):
        structure = {"in_degree": degrees, "connected": connected, "estimator": estimator}
        if best == -math.inf:
            with pytest.raises(sd.InputError):
                sd.fit(data, **structure, **options)
            continue
        network = sd.fit(data, **structure, **options)
        assert network.certificate.optimal
        assert network.information == pytest.approx(best)
        assert sum(itertools.starmap(value, network.parents.items())) == pytest.approx(best)
        assert set(require) <= edge_set(network)
        if connected:
            check_connected(network.parents, allowed)


@pytest.mark.parametrize("estimator", ENGINES)
@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_unrelated_systems_are_joined_at_the_least_loss(estimator, degree, seed):
    data = np.hstack([series(estimator, 3 * seed + part, 300, 4) for part in range(3)])
    options = {"in_degree": degree, "connected": True, "estimator": estimator, **PAPER}
    best = best_by_all_weights(
        naive.information(estimator, [data]), allowed_sets(range(12), [degree] * 12)
    )
    network = sd.fit(data, **options)
    assert network.information == pytest.approx(best)
    assert network.certificate.optimal
    for hurry in ({"search": "greedy"}, {"time_limit": 0}):
        hurried = sd.fit(data, **options, **hurry)
        check_connected(hurried.parents, allowed_sets(range(12), [degree] * 12))
        assert hurried.information - 1e-9 <= best <= hurried.certificate.upper_bound + 1e-9
        assert not hurried.certificate.optimal or hurried.information == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_rings_of_xor_gates_are_joined_at_the_least_loss(seed):
    """No single parent tells anything here, so greedy steps find none of the weights."""
    random, nodes = np.random.default_rng(seed), np.arange(12)
    first, second = (nodes // 4 * 4 + (nodes + step) % 4 for step in (1, 2))
    data = (random.random((400, 12)) < 0.15).astype(int)
    for row in range(1, len(data)):
        data[row] ^= data[row - 1, first] ^ data[row - 1, second]
    network = sd.fit(data, in_degree=2, connected=True, **PAPER)
    value, allowed = naive.information("discrete", [data]), allowed_sets(range(12), [2] * 12)
    assert network.information == pytest.approx(best_by_all_weights(value, allowed))
    assert network.certificate.optimal


class StoppedAfter(Runner):
    """Runs out of time at a given stage of the work."""

    def __init__(self, stages):
        super().__init__(1)
        self.stages = stages

    def map(self, *arguments, **keywords):
        self.stages -= 1
        if self.stages < 0:
            self.deadline.expire()
        return super().map(*arguments, **keywords)


@pytest.mark.parametrize("seed", range(15))
def test_no_search_claims_more_than_it_proved(seed):
    """Values with no pattern but a pull towards two cliques, which defeats every shortcut."""
    random, nodes = np.random.default_rng(seed), range(8)
    degrees = random.choice([1, 2, 2, 3, 3], 8).tolist()
    allowed = allowed_sets(nodes, degrees)
    worth = {
        (target, parents): random.random() + all(each // 4 == target // 4 for each in parents)
        for target in nodes
        for parents in allowed[target]
    }

    def value(target, parents):
        return worth.get((target, parents), 0.0)

    best, options = best_by_all_weights(value, allowed), Options(in_degree=degrees, connected=True)
    recording = sd.Recording(np.empty((0, 8)), tuple(nodes))
    choices = apply_knowledge(recording, np.arange(8), options).choices
    for mode, stages, budget in [
        ("exact", math.inf, 0),
        ("auto", math.inf, 0),
        ("auto", math.inf, 4e7),
        ("greedy", math.inf, 0),
        *(("exact", stages, 0) for stages in range(4, 20, 2)),
    ]:
        with StoppedAfter(stages) as runner:
            search = Search(runner, mode)
            search.proof_budget = budget
            graph = in_degree_graph(OracleScorer(value, nodes), choices, True, search)
        check_connected({pick.target: pick.parents for pick in graph.changes}, allowed)
        assert graph.information == pytest.approx(sum(value(*pick[:2]) for pick in graph.changes))
        assert graph.information - 1e-9 <= best <= graph.upper_bound + 1e-9
        if (mode, stages) == ("exact", math.inf):
            assert graph.upper_bound == graph.information


def test_the_one_node_that_can_have_no_parents_is_the_root():
    data, tree = series("gaussian", 0, 300, 5), {"in_degree": 1, "connected": True, **PAPER}
    for root in range(5):
        others = [node for node in range(5) if node != root]
        network = sd.fit(data, targets=others, **tree)
        assert reaches_all(network.parents, root)
        assert sd.fit(data, forbid={root: others}, **tree).parents == network.parents
