"""Full graphs and the scores of given graphs, in Python and on the command line."""

import itertools
import json
import math

import naive
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from helpers import PAPER, edge_set, numbers, series
from statsmodels.stats.multitest import multipletests

import sparsedig as sd
from sparsedig.cli import main

ENGINES = ["discrete", "gaussian"]


def f_tests(data, lag):
    """statsmodels' p-value of each edge, given all the other nodes."""
    cut, nodes, p_values = naive.windows([data], lag, lag), data.shape[1], {}
    design = sm.add_constant(cut[:, 1:].reshape(len(cut), -1), prepend=False)
    for source, target in itertools.permutations(range(nodes), 2):
        restrictions = np.eye(design.shape[1])[source:-1:nodes]
        test = sm.OLS(cut[:, 0, target], design).fit().f_test(restrictions)
        p_values[source, target] = float(test.pvalue)
    return p_values


@pytest.mark.parametrize("lag", [1, 3])
def test_the_gaussian_full_graph_equals_statsmodels(lag):
    data = sd.simulate.var(6, rows=400, lag=lag, seed=lag).recording.values
    expected, options = f_tests(data, lag), {"lag": lag, "correction": False, "alpha": 0.1}
    rejected, adjusted, *_ = multipletests(list(expected.values()), 0.1, "holm")
    network = sd.full_graph(data, **options)
    assert edge_set(network) == set(itertools.compress(expected, rejected)) != set()

    every = sd.full_graph(data, require=list(expected), **options).edges
    every = every.set_index(["source", "target"]).loc[list(expected)]
    np.testing.assert_allclose(every.raw_p_value, list(expected.values()), rtol=1e-4)
    np.testing.assert_allclose(every.p_value, adjusted, rtol=1e-4)
    np.testing.assert_allclose(every.holm_p_value, adjusted, rtol=1e-4)
    assert every.significant.tolist() == rejected.tolist()


@pytest.mark.parametrize("estimator", ENGINES)
def test_the_full_graph_is_the_true_one_and_claims_no_optimum(estimator, tmp_path):
    generate = sd.simulate.boolean if estimator == "discrete" else sd.simulate.var
    simulation = generate(6, rows=5000, seed=1)
    network = sd.full_graph(simulation.recording, **PAPER)
    assert network.parents == simulation.parents
    value = naive.information(estimator, [simulation.recording.values])
    assert network.information == pytest.approx(
        sum(value(family.target, family.parents) for family in network.families)
    )
    assert not network.certificate.optimal and network.certificate.upper_bound == math.inf
    network.save(tmp_path / "full.json")
    network.save(tmp_path / "full.html")
    pd.testing.assert_frame_equal(sd.load(tmp_path / "full.json").edges, network.edges)


@pytest.mark.parametrize("estimator", ENGINES)
def test_noise_seldom_gives_any_edge(estimator):
    noise = np.random.default_rng(0).standard_normal((100, 200, 5))
    runs = (noise > 0).astype(int) if estimator == "discrete" else noise
    assert sum(sd.full_graph(run, lag=1).k > 0 for run in runs) <= 10


def test_knowledge_narrows_the_full_graph():
    simulation = sd.simulate.var(6, rows=5000, seed=1)
    data, (source, target) = simulation.recording, simulation.edges[0]
    into = {edge for edge in simulation.edges if edge[1] == target}
    assert edge_set(sd.full_graph(data, targets=target, **PAPER)) == into
    given = sd.full_graph(data, targets=target, covariates=source, **PAPER)
    assert edge_set(given) == into - {(source, target)}
    assert (source, target) not in edge_set(sd.full_graph(data, forbid=[(source, target)], **PAPER))


@pytest.mark.parametrize(("estimator", "rows"), [("discrete", 2000), ("gaussian", 24)])
def test_too_few_rows_name_the_alternative(estimator, rows):
    with pytest.raises(sd.InputError, match=rf"cannot support.*{rows - 1:,} rows.*Use fit"):
        sd.full_graph(series(estimator, 0, rows, 20), estimator=estimator)


def test_an_automatic_lag_shrinks_to_what_the_rows_support():
    data = np.random.default_rng(0).integers(0, 2, (3000, 6))
    data[3:, 0], data[1:, 2] = data[:-3, 1], data[:-1, 3]
    data[3:, 4] = data[:-3, 5]
    network = sd.full_graph(data)
    assert edge_set(network) == {(3, 2), (1, 0), (5, 4)}  # those at lag 3 keep their own delays
    assert network.specification["lag"] == 1
    assert any("lag was cut to 1" in note for note in network.notes)
    with pytest.raises(sd.InputError, match="cannot support"):
        sd.full_graph(data, lag=3, estimator="discrete")


def test_options_that_cannot_apply_are_refused():
    with pytest.raises(sd.InputError, match="full_graph takes no 'max_parents'"):
        sd.full_graph(numbers(0, 100, 3), max_parents=1)
    with pytest.raises(sd.InputError, match="score_graph takes no 'forbid'"):
        sd.score_graph(numbers(0, 100, 3), [], forbid=[(0, 1)])


@pytest.mark.parametrize("estimator", ENGINES)
def test_a_score_is_the_sum_of_plain_informations(estimator):
    data = series(estimator, 0, 300, 4)
    value = naive.information(estimator, [data])
    graph, truth = {1: [0, 2], 3: [2]}, [(0, 1), (2, 3), (1, 3), (3, 0), (2, 2)]
    result = sd.score_graph(data, graph, truth, **PAPER)
    whole = value(1, [0]) + value(3, [1, 2]) + value(0, [3])
    assert result.by_target == pytest.approx({0: 0, 1: value(1, [0, 2]), 2: 0, 3: value(3, [2])})
    assert result.ratio == pytest.approx((value(1, [0, 2]) + value(3, [2])) / whole)
    assert (result.k, result.precision, result.recall, result.f1) == (3, 2 / 3, 2 / 4, 4 / 7)
    assert sd.score_graph(data, graph, **PAPER).ratio is None


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"estimator": sd.Discrete(bins=3), "lag": 1, "covariates": [4]},
        {"estimator": "copula", "lag": 2, "target_lag": 3, "correction": False},
    ],
)
def test_a_network_is_scored_with_its_own_settings(options, tmp_path):
    data = sd.simulate.var(5, rows=1000, lag=3, seed=0).recording.values
    network = sd.fit(data, 4, **options)
    network.save(tmp_path / "net.json")
    for graph in (network, tmp_path / "net.json"):
        assert sd.score_graph(data, graph).information == pytest.approx(network.information)
    plain = {"estimator": "gaussian", "covariates": (), "adjust": False, **PAPER}
    given = sd.score_graph(data, network, **plain)
    assert given.information == sd.score_graph(data, network.edges, **plain).information


def test_own_histories_of_several_lengths_are_reused():
    data = np.random.default_rng(0).standard_normal((2000, 3))
    for row in range(4, len(data)):
        data[row, 0] += 0.6 * data[row - 4, 0]
        data[row, 1] += 0.6 * data[row - 1, 0]
    network = sd.fit(data)
    result = sd.score_graph(data, network)
    assert result.settings["target_lag"] == network.settings["target_lag"] == [4, 1, 1]
    assert result.information == pytest.approx(network.information, rel=1e-9)


def test_held_out_data_keeps_real_edges_and_loses_fitted_noise():
    real = sd.simulate.var(10, rows=4000, seed=0).recording.values
    noise = np.random.default_rng(0).standard_normal((400, 30))
    for data, low, high in ((real, 0.85, 1.15), (noise, -0.2, 0.2)):
        first, second = np.split(data, 2)
        network = sd.fit(first, 10, lag=1)
        assert low < sd.score_graph(second, network).information / network.information < high


def test_empty_graphs_and_constant_nodes_are_worth_nothing():
    data = np.column_stack([numbers(0, 200, 2), np.ones(200)])
    with pytest.warns(sd.DataWarning) as warned:
        result = sd.score_graph(data, [(2, 0)], truth=[], **PAPER)
    assert (result.k, result.information, result.precision, result.f1) == (1, 0, 0, 0)
    assert math.isnan(result.ratio) and math.isnan(result.recall)
    assert "ratio is undefined" in str(warned[-1].message)


@pytest.fixture
def simulation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulation = sd.simulate.var(6, rows=3000, seed=1)
    recording = simulation.recording
    pd.DataFrame(recording.values, columns=recording.names).to_csv("data.csv", index=False)
    pd.DataFrame(simulation.edges, columns=["source", "target"]).to_csv("true.csv", index=False)
    return simulation


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--in-degree 1 --connected", {"in_degree": 1, "connected": True}),
        ("--in-degree 1,x2=3,x0=0", {"in_degree": [0, 1, 3, 1, 1, 1]}),
        ("-k 3 --max-parents 0,0,0,1,1,1", {"k": 3, "max_parents": [0, 0, 0, 1, 1, 1]}),
        (
            "-k 5 --targets x0,x1 --targets x2 --covariates x5 --require x3,x0 --require x4->x0",
            {
                "k": 5,
                "targets": ["x0", "x1", "x2"],
                "covariates": "x5",
                "require": {"x0": ["x3", "x4"]},
            },
        ),
        ("-k 5 --forbid true.csv", {"k": 5, "forbid": "true.csv"}),
    ],
)
def test_flags_mean_what_the_options_mean(simulation, flags, options):
    assert run(f"fit data.csv --lag 1 -o net.json {flags}").exit_code == 0
    assert sd.load("net.json").parents == sd.fit("data.csv", lag=1, **options).parents


def test_the_full_and_score_commands(simulation):
    assert run("full data.csv --lag 1 --alpha 0.01 -o full.json").exit_code == 0
    network, command = sd.load("full.json"), "score data.csv --graph full.json --truth true.csv"
    assert network.parents == simulation.parents and network.settings["alpha"] == 0.01
    result = json.loads(run(f"{command} --format json").stdout)
    assert result["information"] == pytest.approx(network.information)
    assert result["ratio"] == result["precision"] == result["recall"] == 1
    assert "Recall: 1\n" in run(command).stdout
    assert run(f"{command} --format csv").stdout.startswith("k,information,true_information,")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit data.csv --require absent.csv", "neither SOURCE,TARGET nor a file"),
        ("fit data.csv --max-parents x1=two", "'two' is not a valid integer"),
        ("fit data.csv --in-degree x1=1,x1=2", "gives some node two numbers"),
        ("fit data.csv --forbid x1,y", "There is no node 'y'"),
        ("full data.csv --forbid true.csv -o true.csv", "it is the input"),
        ("score data.csv --graph absent.csv", "graph: Cannot read the edges in absent.csv"),
    ],
)
def test_bad_flags_exit_with_one_message(simulation, command, message):
    result = run(command)
    assert result.exit_code == 2 and message in result.stderr
