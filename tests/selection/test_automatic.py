"""What `fit` chooses with no settings."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import edge_set
from scipy.signal import lfilter

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")


def autoregressive(random, shape, autocorrelation=0.5):
    return lfilter([1], [1, -autocorrelation], random.standard_normal(shape), axis=-2)


def with_factor(seed, autocorrelation, rows=3000, nodes=12):
    """Series that share a hidden factor, and the links 0 → 1 and 2 → 3."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((rows, nodes))
    values += autoregressive(random, (rows, 1), autocorrelation) * random.uniform(1, 2, nodes)
    values[1:, [1, 3]] += 0.4 * values[:-1, [0, 2]]
    return values


STEPS = np.arange(800)[:, None]
NUISANCES = {
    "none": (lambda random: autoregressive(random, (800, 6)), None),
    "walks": (lambda random: random.standard_normal((800, 6)).cumsum(axis=0), None),
    "heavy tails": (lambda random: random.standard_t(1.5, (800, 6)), None),
    "changing variance": (
        lambda random: random.standard_normal((800, 6)) * np.exp(np.sin(STEPS / 30)),
        None,
    ),
    "trend": (lambda random: autoregressive(random, (800, 6)) + (STEPS / 400) ** 2, "a trend"),
    "season": (
        lambda random: autoregressive(random, (800, 6)) + 2 * ((STEPS + np.arange(6)) % 12 < 3),
        "a cycle",
    ),
    "levels": (
        lambda random: autoregressive(random, (8, 100, 6)) + 2 * random.standard_normal((8, 1, 1)),
        "trial levels",
    ),
    "stimulus": (
        lambda random: autoregressive(random, (20, 40, 6)) + 3 * (abs(STEPS[:40] - 20) < 4),
        "trials share",
    ),
}


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("kind", NUISANCES)
def test_independent_series_seldom_get_an_edge(kind, binary):
    make, named = NUISANCES[kind]
    networks = []
    for seed in range(12):
        values = make(np.random.default_rng(seed))
        medians = np.median(values.reshape(-1, 6), axis=0)
        networks.append(sd.fit(values > medians if binary else values))
    assert sum(network.k > 0 for network in networks) <= 2
    if named:
        assert all(named in " ".join(each.settings["adjusted_for"]) for each in networks)


def test_without_adjusting_a_season_makes_false_edges():
    values = NUISANCES["season"][0](np.random.default_rng(0))
    assert sd.fit(values, adjust=False).k > 3


@pytest.mark.parametrize("kind", ["walks", "heavy tails", "trend", "season", "levels", "stimulus"])
def test_a_link_is_still_found_beside_each_nuisance(kind):
    values = NUISANCES[kind][0](np.random.default_rng(1))
    values[..., 1:, 4] += 0.6 * values[..., :-1, 2]
    assert edge_set(sd.fit(values)) == {(2, 4)}


@pytest.mark.parametrize(
    "simulation",
    [
        lambda: sd.simulate.var(12, rows=2000, seed=3),
        lambda: sd.simulate.var(12, rows=2000, lag=4, seed=3),
        lambda: sd.simulate.boolean(12, rows=3000, seed=3),
        lambda: sd.simulate.consensus(rounds=3000, seed=3),
    ],
    ids=["var", "delayed var", "boolean", "consensus"],
)
def test_planted_networks_are_recovered(simulation):
    planted = simulation()
    network = sd.fit(planted.recording)
    assert edge_set(network) == set(planted.edges)
    assert network.edges.significant.all()
    assert (network.edges.p_value <= 0.05).all()


@pytest.mark.parametrize("binary", [False, True])
def test_delay_and_sign_are_reported(binary):
    values = np.random.default_rng(3).standard_normal((4000, 5))
    values[3:, 1] -= values[:-3, 0]
    values[1:, 3] += values[:-1, 2]
    network = sd.fit(values > 0 if binary else values)
    edges = network.edges.sort_values("source")[["source", "target", "lag", "sign"]]
    assert edges.to_numpy().tolist() == [[0, 1, 3, -1], [2, 3, 1, 1]]
    assert network.settings["lag"] == 3


def test_a_gate_has_no_sign():
    values = np.random.default_rng(0).integers(0, 2, (2000, 4))
    values[2:, 3] = values[:-2, 0] ^ values[1:-1, 1]
    edges = sd.fit(values).edges.sort_values("source")
    assert edges[["source", "lag", "sign"]].to_numpy().tolist() == [[0, 2, 0], [1, 1, 0]]


def test_a_long_own_history_is_settled_before_the_sources():
    random = np.random.default_rng(4)
    values = random.standard_normal((3000, 3))
    values[:, 0] = lfilter([1], [1, 0, 0, -0.7], values[:, 0])
    values[2:, 1] += values[:-2, 0]
    # The child holds the parent's lag 3, and so passes for its parent if that lag is left out.
    assert (1, 0) in edge_set(sd.fit(values, lag=2))
    network = sd.fit(values)
    assert edge_set(network) == {(0, 1)}
    assert network.settings["target_lag"][0] >= 3


@pytest.mark.parametrize("autocorrelation", [0.0, 0.8])
def test_hidden_factors_bring_a_warning_and_no_proxies(autocorrelation):
    network = sd.fit(with_factor(0, autocorrelation))
    assert edge_set(network) == {(0, 1), (2, 3)}
    assert "within one step" in " ".join(network.warnings)
    assert ("hidden factor" in " ".join(network.notes)) == (autocorrelation > 0)


def test_a_graph_that_is_not_the_best_of_its_size_says_so():
    values = with_factor(0, 0.8)
    network = sd.fit(values, lag=1)
    best = sd.fit(values, network.k, lag=1)
    assert network.certificate.upper_bound >= best.information - 1e-9
    assert network.certificate.optimal == (network.information > best.information - 1e-9)
    assert network.at(1).parents == best.at(1).parents


def test_alpha_sets_how_much_evidence_an_edge_needs():
    recording = sd.simulate.var(12, rows=80, seed=5).recording
    counts = [sd.fit(recording, alpha=alpha).k for alpha in (1e-6, 0.05, 0.5)]
    assert counts[0] < counts[1] < counts[2]


@pytest.mark.parametrize("trials", [1, 20])
def test_stability_separates_links_from_filling(trials):
    values = np.random.default_rng(6).standard_normal((trials, 1000 // trials, 8))
    values[:, 1:, 1] += 0.5 * values[:, :-1, 0]
    edges = sd.fit(values, 6, lag=1, bootstrap=30).edges
    assert edges.stability[0] == 1
    assert edges.stability[1:].mean() < 0.7
    assert edges.equals(sd.fit(values, 6, lag=1, bootstrap=30, workers=1).edges)
    assert not edges.equals(sd.fit(values, 6, lag=1, bootstrap=30, seed=1).edges)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sd.simulate.var(12, rows=1500, seed=7),
        lambda: sd.simulate.boolean(12, rows=2000, seed=3),
    ],
    ids=["var", "boolean"],
)
def test_edge_scores_rank_true_edges_first(make):
    simulation = make()
    scores = sd.edge_scores(simulation.recording)
    assert not np.diag(scores).any()
    assert set(scores.stack().nlargest(len(simulation.edges)).index) == set(simulation.edges)


def test_edge_scores_rank_links_above_proxies():
    scores = sd.edge_scores(with_factor(1, 0.8))
    assert set(scores.stack().nlargest(2).index) == {(0, 1), (2, 3)}


def test_children_of_a_curved_link_are_not_taken_for_a_hidden_factor():
    simulation = sd.simulate.nonlinear(nodes=20, rows=2000, coupling="square", seed=1)
    assert edge_set(sd.fit(simulation.recording)) == set(simulation.edges)


def test_a_target_may_have_more_parents_than_the_table_proposes():
    data = np.random.default_rng(0).standard_normal((3000, 16))
    data[1:, 0] += 0.4 * data[:-1, 1:13].sum(axis=1)
    assert sd.fit(data, lag=1).parents[0] == tuple(range(1, 13))


def test_a_long_own_history_does_not_let_proxies_through():
    simulation, random = sd.simulate.var(100, rows=1000, seed=0), np.random.default_rng(0)
    factor = np.convolve(random.standard_normal(1019), 0.6 ** np.arange(20), "valid")
    data = simulation.recording.values + np.outer(factor, random.uniform(0.5, 1.5, 100))
    with pytest.warns(sd.DataWarning, match="move together"):
        network = sd.fit(replace(simulation.recording, values=data), lag=1, target_lag=8)
    found, truth = edge_set(network), set(simulation.edges)
    assert len(found - truth) <= 0.1 * len(truth) and len(found & truth) >= 0.8 * len(truth)
