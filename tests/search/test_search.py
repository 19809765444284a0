"""The search and the edge budget against plain enumeration, and the honesty of certificates."""

import itertools

import naive
import numpy as np
import pytest
from helpers import PAPER, edge_set, series

import sparsedig as sd
from sparsedig.search import branch_and_bound, fill, local
from sparsedig.structures.allocation import allocate, floors_from, least_gains

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

CLOSE = 1e-8
ENGINES = pytest.mark.parametrize("estimator", ["discrete", "gaussian"])


def worth(network, value):
    return sum(value(target, parents) for target, parents in network.parents.items())


def assert_best_at_every_budget(network, value, best):
    assert network.curve["k"].tolist() == list(range(len(best)))
    assert network.curve["information"].tolist() == pytest.approx(best, abs=CLOSE)
    for k, expected in enumerate(best):
        graph = network.at(k)
        assert len(edge_set(graph)) == len(graph.edges) == k
        assert all(source != target for source, target in edge_set(graph))
        assert worth(graph, value) == pytest.approx(expected, abs=CLOSE)
        assert graph.certificate.optimal


def assert_honest(network, value, nodes, most=None):
    best = naive.best_by_table(value, nodes, most)
    within = {}
    for k in range(network.k + 1):
        graph = network.at(k)
        certificate = graph.certificate
        assert len(edge_set(graph)) == k
        assert graph.information == pytest.approx(worth(graph, value), abs=CLOSE)
        assert certificate.upper_bound >= best[k] - CLOSE
        assert not certificate.optimal or graph.information >= best[k] - CLOSE
        # No graph that keeps within the completed in-degree may beat the one that was returned.
        degree = min(certificate.exact_parents, most or nodes)
        if degree not in within:
            within[degree] = naive.best_by_table(value, nodes, degree)
        assert k >= len(within[degree]) or graph.information >= within[degree][k] - CLOSE


def arbitrary(seed, nodes, monotone=False):
    """Any values at all, negative ones too, or the best of those over a set's subsets."""
    random = np.random.default_rng(seed)
    values = {
        (target, parents): random.normal() if parents else 0.0
        for target in range(nodes)
        for parents in naive.parent_sets(nodes, target)
    }
    if monotone:
        for target, parents in values:
            for fewer in itertools.combinations(parents, max(len(parents) - 1, 0)):
                values[target, parents] = max(values[target, parents], values[target, fewer])
    return lambda target, parents: values[target, tuple(parents)]


def coins(rows, nodes):
    return np.random.default_rng(0).integers(0, 2, (rows, nodes))


@ENGINES
@pytest.mark.parametrize(("nodes", "most"), [(2, None), (3, None), (4, None), (4, 1), (4, 2)])
@pytest.mark.parametrize("search", ["auto", "exact"])
def test_every_k_equals_enumeration_of_all_graphs(estimator, nodes, most, search):
    data = series(estimator, nodes, 200, nodes)
    value = naive.information(estimator, [data])
    best = naive.best_by_enumeration(value, nodes, most)
    assert len(best) == nodes * (most or nodes - 1) + 1
    for k in range(len(best)):
        network = sd.fit(data, k, estimator=estimator, max_parents=most, search=search, **PAPER)
        assert_best_at_every_budget(network, value, best[: k + 1])
        assert max(map(len, network.parents.values())) <= (most or nodes)


@ENGINES
@pytest.mark.parametrize(("lag", "target_lag", "k"), [(1, 1, 42), (2, 1, 9), (1, 0, 16)])
def test_larger_graphs_equal_the_plain_algorithms(estimator, lag, target_lag, k):
    data = series(estimator, k, 250, 7)
    value = naive.information(estimator, [data], lag, target_lag)
    network = sd.fit(data, k, estimator=estimator, lag=lag, target_lag=target_lag, correction=False)
    assert_best_at_every_budget(network, value, naive.best_by_table(value, 7)[: k + 1])


@ENGINES
@pytest.mark.parametrize("degree", [1, 2, 4])
def test_in_degree_gives_each_node_its_best_set(estimator, degree):
    data = series(estimator, degree, 200, 5)
    value = naive.information(estimator, [data])
    network = sd.fit(data, in_degree=degree, estimator=estimator, **PAPER)
    assert {len(parents) for parents in network.parents.values()} == {degree}
    assert network.information == pytest.approx(naive.best_by_table(value, 5, degree)[-1])
    assert network.information == pytest.approx(worth(network, value))
    assert network.certificate.optimal


def test_bits_are_what_a_source_adds_to_the_other_parents():
    data = series("gaussian", 0, 200, 4)
    value = naive.information("gaussian", [data])
    network = sd.fit(data, 8, estimator="gaussian", **PAPER)
    assert network.edges["bits"].is_monotonic_decreasing
    for edge in network.edges.itertuples():
        parents = set(network.parents[edge.target])
        added = value(edge.target, parents) - value(edge.target, parents - {edge.source})
        assert edge.bits == pytest.approx(added)


@pytest.mark.parametrize("k", [-1, 7, 1.5, "many"])
def test_a_budget_out_of_range_is_refused(k):
    with pytest.raises(sd.InputError, match=r"^k"):
        sd.fit(coins(100, 3), k, **PAPER)


def test_at_refuses_a_budget_that_was_not_searched():
    with pytest.raises(sd.InputError, match="0 to 2 edges"):
        sd.fit(coins(100, 3), 2, **PAPER).at(3)


def xor_with_a_weak_link():
    data = coins(3000, 5)
    data[1:, 4] = data[:-1, 0] ^ data[:-1, 1]
    data[1:, 3] = data[:-1, 2] ^ (np.random.default_rng(1).random(2999) < 0.2)
    return data


def test_xor_is_found_and_the_optima_are_not_nested():
    network = sd.fit(xor_with_a_weak_link(), 3, estimator="discrete", **PAPER)
    assert edge_set(network.at(1)) == {(2, 3)}
    assert edge_set(network.at(2)) == {(0, 4), (1, 4)}
    assert edge_set(network) == {(0, 4), (1, 4), (2, 3)}
    assert network.at(2).information == pytest.approx(1, abs=0.01)


@ENGINES
def test_a_decoy_traps_greedy_search_and_no_other(estimator):
    random = np.random.default_rng(0)
    data = coins(3000, 4)
    total = data[:, 0] + data[:, 1]
    data[:, 2] = np.where(random.random(3000) < 0.9, total, random.integers(0, 3, 3000))
    data[1:, 3] = total[:-1] + (random.random(2999) < 0.02)
    exact, greedy = (
        sd.fit(data, 2, estimator=estimator, search=search, **PAPER)
        for search in ("auto", "greedy")
    )
    assert edge_set(exact.at(1)) == {(2, 3)}
    assert edge_set(exact) == {(0, 3), (1, 3)}
    assert exact.certificate.optimal
    assert 2 in greedy.parents[3]
    assert greedy.information < exact.information <= greedy.certificate.upper_bound + CLOSE
    assert not greedy.certificate.optimal


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("most", [None, 2])
@pytest.mark.parametrize("seed", range(3))
def test_optimal_edges_takes_any_function(seed, most, monotone):
    value = arbitrary(seed, 4, monotone)
    best = naive.best_by_enumeration(value, 4, most)
    for k in range(len(best)):
        network = sd.optimal_edges(value, 4, k, max_parents=most)
        assert_best_at_every_budget(network, value, best[: k + 1])


def test_optimal_edges_spends_a_budget_that_only_loses():
    network = sd.optimal_edges(lambda target, parents: -(len(parents) ** 2), "abc", 6)
    assert network.curve["information"].tolist() == [0, -1, -2, -3, -6, -9, -12]


@pytest.mark.parametrize("seed", range(20))
def test_allocation_kernels_equal_their_plain_twins(seed):
    random = np.random.default_rng(seed)
    # Whole numbers make many ties.
    values, depths = random.integers(-3, 6, (5, 5)).astype(float), random.integers(0, 5, 5)
    expected = naive.allocate([row[: depth + 1] for row, depth in zip(values, depths, strict=True)])
    best, sizes = allocate(values, depths, len(expected) + 1)
    assert best.tolist() == [*expected, -np.inf, -np.inf]
    for budget, total in enumerate(expected):
        assert sizes[:, budget].sum() == budget
        assert (sizes[:, budget] <= depths).all()
        assert values[range(5), sizes[:, budget]].sum() == total

    curve = random.normal(size=9)
    gains = least_gains(curve, 4)
    assert gains.tolist() == [0, *((curve[extra:] - curve[:-extra]).min() for extra in range(1, 5))]
    floors = floors_from(values, depths, gains)
    for row, size in np.ndindex(values.shape):
        known = range(min(size, depths[row]) + 1)
        traded = [values[row, fewer] + gains[size - fewer] for fewer in known]
        assert floors[row, size] == max(values[row, size], *traded)


def test_ties_go_to_the_first_target_and_the_first_source():
    network = sd.optimal_edges(lambda target, parents: len(parents), "abcd", 4)
    assert network.parents == {"a": ("b", "c", "d"), "b": ("a",), "c": (), "d": ()}


@ENGINES
@pytest.mark.parametrize("search", ["auto", "exact", "greedy"])
def test_ties_break_alike_for_any_number_of_workers(estimator, search):
    # Every column has two copies, so every choice is a tie, and there is work for many chunks.
    data = np.tile(series(estimator, 0, 4000, 10), 3)
    one, two = (
        sd.fit(data, 40, estimator=estimator, max_parents=3, search=search, workers=count, **PAPER)
        for count in (1, 2)
    )
    assert one.curve.equals(two.curve)
    assert all(one.at(k).parents == two.at(k).parents for k in range(41))
    assert one.certificate == two.certificate


def test_a_default_fit_finds_gates_and_leaves_a_long_proof_to_those_who_ask():
    data = sd.simulate.boolean(16, rows=2000, seed=0).recording.values.copy()
    data[1:, 0] = data[:-1, 3] ^ data[:-1, 8] ^ data[:-1, 14]
    default = sd.fit(data, lag=1, workers=1)
    assert default.parents[0] == (3, 8, 14)
    assert not default.certificate.optimal and 3 <= default.certificate.exact_parents < 8
    assert sd.fit(data, len(default.edges), lag=1, workers=1).certificate.optimal


def starve(monkeypatch, work):
    """Make a small problem run out of work, as a large one would."""
    for name in ("FULL_PROOF", "LIMITED_PROOF", "MIN_BUDGET", "MAX_BUDGET"):
        monkeypatch.setattr(fill, name, work)
    for name in ("BRANCH_ALLOWANCE", "MIN_ALLOWANCE"):
        monkeypatch.setattr(branch_and_bound, name, max(work / 100, 1))


@ENGINES
@pytest.mark.parametrize("seed", range(8))
def test_certificates_are_true_under_every_search(estimator, seed, monkeypatch):
    random = np.random.default_rng(seed)
    nodes, most = int(random.integers(5, 8)), [None, 3][seed % 2]
    data = series(estimator, seed, int(random.integers(40, 200)), nodes)
    k = int(random.integers(1, nodes * (most or nodes - 1)))
    value = naive.information(estimator, [data])

    def check(**options):
        network = sd.fit(data, k, estimator=estimator, max_parents=most, **PAPER, **options)
        assert_honest(network, value, nodes, most)
        return network

    assert check(search="exact").certificate.optimal
    for search in ("auto", "exact", "greedy"):
        check(search=search, time_limit=0)
    check(search="greedy")
    for work in (0, 1e3, 1e4, 1e5, 1e6):
        starve(monkeypatch, work)
        check(search="auto")
    assert check(search="exact").certificate.optimal


@pytest.mark.parametrize("seed", range(8))
def test_certificates_are_true_for_any_function(seed, monkeypatch):
    value, k = arbitrary(seed, 6, monotone=seed % 2), 3 + 3 * seed
    assert_honest(sd.optimal_edges(value, 6, k, search="greedy"), value, 6)
    for work in (0, 1e5, 1e6, 1e7, 1e8):
        starve(monkeypatch, work)
        assert_honest(sd.optimal_edges(value, 6, k, search="auto"), value, 6)


@ENGINES
@pytest.mark.parametrize("seed", range(4))
def test_corrected_certificates_are_true(estimator, seed, monkeypatch):
    # Corrected values fall as well as rise with more parents, which bounds must allow for.
    data, options = series(estimator, seed, 80, 5), {"estimator": estimator, "lag": 1}
    options["adjust"] = False
    values = {
        (target, parents): sd.directed_information(data, list(parents), target, **options)
        for target in range(5)
        for parents in naive.parent_sets(5, target)[1:]
    }

    def value(*family):
        return values.get(family, 0.0)

    k = 5 * (seed + 1)
    best = naive.best_by_table(value, 5)[: k + 1]
    assert_best_at_every_budget(sd.fit(data, k, **options), value, best)
    assert_honest(sd.fit(data, k, search="greedy", **options), value, 5)
    starve(monkeypatch, 1e4)
    assert_honest(sd.fit(data, k, **options), value, 5)


def test_a_search_that_runs_out_says_so(monkeypatch):
    data = xor_with_a_weak_link()
    with pytest.warns(sd.DataWarning, match="stopped early"):
        stopped = sd.fit(data, 2, estimator="discrete", time_limit=0, **PAPER)
    starve(monkeypatch, 0)
    for network in (stopped, sd.fit(data, 2, estimator="discrete", **PAPER)):
        assert not network.certificate.optimal
        assert network.certificate.exact_parents < 2
        assert network.certificate.upper_bound >= 0.99


@pytest.mark.parametrize("estimator", ["discrete", "gaussian"])
def test_a_greedy_start_has_searched_all_single_parents(estimator):
    data = series(estimator, 1, 300, 12)
    greedy = sd.fit(data, 15, estimator=estimator, search="greedy", **PAPER)
    assert greedy.certificate.exact_parents >= 1
    assert greedy.at(1).parents == sd.fit(data, 1, estimator=estimator, **PAPER).parents


def test_local_moves_escape_a_decoy_and_extend_no_set_twice(monkeypatch):
    data = np.random.default_rng(0).standard_normal((2000, 30))
    data[:, 3] = data[:, 1] + data[:, 2] + 0.5 * data[:, 3]
    data[1:, 0] = data[:-1, 1] + data[:-1, 2] + 0.1 * data[1:, 0]
    stems, add_one = [], local._add_one

    def noting(scorer, choices, parents):
        stems.append((choices.target, parents))
        return add_one(scorer, choices, parents)

    monkeypatch.setattr(local, "_add_one", noting)
    monkeypatch.setattr(fill.Search, "_prove", lambda *_, **__: None)
    assert sd.fit(data, 2, estimator="gaussian", **PAPER).parents[0] == (1, 2)
    assert (0, (3,)) in stems
    assert len(set(stems)) == len(stems)


def test_resamples_share_the_time_limit():
    data = series("discrete", 0, 300, 60)
    with pytest.warns(sd.DataWarning) as caught:
        network = sd.fit(data, 30, search="exact", time_limit=0, bootstrap=3, **PAPER)
    assert any("stability rests on 1 of 3 resamples" in str(each.message) for each in caught)
    assert network.edges["stability"].max() == 1
