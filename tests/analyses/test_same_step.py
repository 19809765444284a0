"""Same-step edges and pairs, as a user sees them."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from naive_structural import smoothed, structural

import sparsedig as sd
from sparsedig.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")
CHAIN = {(0, 1, 0): 0.6, (1, 2, 0): 0.6, (2, 3, 0): 0.6}


def lags(net):
    return set(net.edges[["source", "target", "lag"]].itertuples(index=False, name=None))


def pairs(net):
    return list(net.same_step[["first", "second"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def unoriented():
    return sd.fit(
        structural({(0, 1, 0): 0.8, (1, 2, 1): 0.5}, 3, 1000, 0, memory=0), same_step=True
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("edges", "options"),
    [
        pytest.param(CHAIN, {"memory": 0.6}, id="own pasts"),
        pytest.param(
            {(0, 2, 0): 0.6, (1, 2, 0): 0.6, (2, 3, 0): 0.6}, {"memory": 0}, id="collider"
        ),
        pytest.param(CHAIN, {"memory": 0, "noise": "uniform"}, id="light tails"),
        pytest.param(CHAIN, {"memory": 0, "noise": "exponential"}, id="skew"),
    ],
)
def test_what_orients_an_edge(edges, options, seed):
    net = sd.fit(structural(edges, 4, 2000, seed, **options), same_step=True, alpha=0.001)
    assert lags(net) == set(edges)
    assert net.edges["oriented"].all()
    assert not net.warnings
    assert net.certificate.optimal


@pytest.mark.parametrize("seed", range(3))
def test_markov_equivalent_edges_are_not_oriented(seed):
    chain = {(node, node + 1, 0): 0.6 for node in range(7)}
    edges = sd.fit(structural(chain, 8, 1000, seed, memory=0), same_step=True, alpha=0.005).edges
    assert len(edges) == 7
    assert (abs(edges["source"] - edges["target"]) == 1).all()
    assert not edges["oriented"].any()


@pytest.mark.parametrize("seed", range(3))
def test_lagged_edges_survive_among_series_that_move_together(seed):
    edges = {(0, 1, 0): 0.6, (1, 2, 0): 0.6, (2, 0, 1): -0.3, (1, 0, 1): -0.4, (0, 2, 1): 0.3}
    assert lags(sd.fit(structural(edges, 3, 3000, seed), same_step=True)) == set(edges)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_smoothed_signals_are_oriented_by_skew_and_get_no_edge_from_sensor_noise(seed, sign):
    net = sd.fit(sign * smoothed(CHAIN, 4, 4000, seed), same_step=True, alpha=0.005)
    assert lags(net) == set(CHAIN)
    assert net.edges["oriented"].all()
    assert any("smoothed after they were coupled" in each for each in net.warnings)


@pytest.mark.parametrize("seed", range(3))
def test_smoothed_gaussian_signals_are_not_oriented_by_their_delays(seed):
    coupled = structural({(0, 1, 0): 0.8, (2, 3, 0): 0.8}, 4, 2001, seed, memory=0)
    late = np.array([0.3, 0.6, 0.6, 0.3])
    edges = sd.fit(coupled[1:] + late * coupled[:-1], same_step=True, alpha=0.005).edges
    assert (edges["lag"] == 0).sum() == 2
    assert not edges.loc[edges["lag"] == 0, "oriented"].any()


def test_resamples_keep_real_edges_and_not_the_one_beyond_them():
    net = sd.fit(structural(CHAIN, 4, 1000, 0), 4, same_step=True, bootstrap=8, workers=1)
    shares = net.edges.set_index(["source", "target", "lag"])["stability"]
    assert (shares[list(CHAIN)] == 1).all()
    assert shares.drop(list(CHAIN)).item() < 1


def test_a_hub_with_many_children_is_oriented():
    edges = {(0, child, 0): 0.5 for child in range(1, 14)}
    net = sd.fit(structural(edges, 14, 2000, 0), same_step=True, alpha=0.005, search="greedy")
    assert lags(net) == set(edges)
    assert net.edges["oriented"].all()


def test_independent_series_rarely_get_an_edge_or_a_pair():
    recordings = [structural({}, 6, 300, seed, noise="laplace") for seed in range(30)]
    assert sum(sd.fit(each, same_step=True, workers=1).k > 0 for each in recordings) <= 4
    assert sum(len(sd.fit(each, workers=1).same_step) > 0 for each in recordings) <= 4


def test_the_ranking_puts_same_step_edges_first():
    scores = sd.edge_scores(structural(CHAIN, 4, 1000, 0), same_step=True).stack()
    assert set(scores.nlargest(3).index) == {edge[:2] for edge in CHAIN}


def test_a_covariate_takes_its_present_along():
    series = structural({(0, 1, 0): 0.8, (0, 2, 0): 0.8}, 3, 1000, 0)
    assert sd.fit(series, same_step=True, covariates=[0]).k == 0


def test_categories_and_scores_of_such_a_graph_are_refused(unoriented):
    series = structural(CHAIN, 4, 200, 0)
    with pytest.raises(sd.InputError, match="values only lagged edges"):
        sd.score_graph(series, unoriented)
    table = {"a": series[:, 0], "b": np.where(series[:, 1] > 0, "up", "down")}
    with pytest.raises(sd.InputError, match="Leave out these categories: 'b'"):
        sd.fit(pd.DataFrame(table), same_step=True)


def test_pairs_are_direct_ranked_and_name_the_option():
    series = structural({(0, 1, 0): 0.4, (1, 2, 0): 0.9}, 5, 2000, 0, memory=0)
    net = sd.fit(series)
    assert pairs(net) == [(1, 2), (0, 1)]
    assert any("same_step=True" in each for each in net.warnings)
    assert pairs(sd.fit(series, 1, lag=1, correction=False)) == pairs(net)
    empty = sd.fit(series, same_step=True).same_step
    assert empty.empty
    assert empty.dtypes.equals(net.same_step.dtypes)


@pytest.mark.parametrize(("nodes", "loading"), [(8, 1.0), (20, 0.4)])
def test_pairs_are_beyond_a_common_factor(nodes, loading):
    series = structural({(2, 5, 0): 0.5}, nodes, 3000, 1, memory=0)
    series += loading * np.random.default_rng(0).standard_normal((3000, 1))
    assert pairs(sd.fit(series, alpha=0.01)) == [(2, 5)]


def test_same_step_edges_that_carry_a_factor_are_warned_of():
    series = structural({}, 6, 500, 1) + np.random.default_rng(0).standard_normal((500, 1))
    assert any("beyond a common factor" in each for each in sd.fit(series, same_step=True).warnings)


def test_pairs_are_saved_and_drawn_as_plain_lines(tmp_path):
    net, path = sd.fit(structural(CHAIN, 4, 1000, 0, memory=0)), tmp_path / "net.json"
    net.save(path)
    assert sd.load(path) == net
    shafts, heads, _ = net.plot(Figure().subplots()).collections
    assert len(shafts.get_paths()) == len(net.same_step) == 3
    assert not any(np.ptp(each.vertices, axis=0).any() for each in heads.get_paths())
    document = json.loads(path.read_text())
    document["same_step"][0]["second"] = 9
    path.write_text(json.dumps(document))
    with pytest.raises(sd.InputError, match="damaged"):
        sd.load(path)
    del document["same_step"]
    path.write_text(json.dumps(document))
    assert sd.load(path).same_step.empty


def test_an_unoriented_edge_has_no_arrow_anywhere(unoriented, tmp_path):
    net = unoriented
    assert net.edges.set_index("lag")["oriented"].to_dict() == {0: False, 1: True}
    assert "cannot tell which way 1 same-step edge runs" in repr(net)
    assert set(net.to_networkx().edges) == {(0, 1), (1, 0), (1, 2)}
    assert net.adjacency().loc[0, 1] == net.adjacency().loc[1, 0] > 0
    net.save(tmp_path / "net.dot")
    assert (tmp_path / "net.dot").read_text().count('"dir"="none"') == 1
    collections = net.plot(Figure().subplots()).collections
    (heads,) = (each.get_paths() for each in collections if isinstance(each, PolyCollection))
    assert sorted(np.ptp(each.vertices, axis=0).any() for each in heads) == [False, True]
    net.save(tmp_path / "net.json")
    assert sd.load(tmp_path / "net.json") == net


def test_the_flag(tmp_path):
    np.savetxt(path := tmp_path / "data.csv", structural(CHAIN, 4, 500, 0), delimiter=",")
    plain, found, ranked = (
        CliRunner().invoke(main, [*command, str(path)])
        for command in (["fit"], ["fit", "--same-step"], ["scores", "--same-step"])
    )
    assert "use --same-step." in plain.output
    assert "3 edges among 4 nodes" in found.output
    assert ranked.exit_code == 0
