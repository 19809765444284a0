"""Every entry point, budget and resample answers from the same model."""

from itertools import combinations

import numpy as np
import pytest
from helpers import edge_set, numbers
from scipy.signal import lfilter

import sparsedig as sd
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.selection import select, selection

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

TRUE = {(0, 1), (2, 3), (4, 5), (6, 7)}
ENTRY_POINTS = {
    "fit": lambda data, **options: sd.fit(data, bootstrap=2, **options),
    "edge_scores": lambda data, **options: sd.edge_scores(data, **options).to_dict(),
    "full_graph": sd.full_graph,
    "score_graph": lambda data, **options: sd.score_graph(data, [(0, 1)], [(1, 0)], **options),
    "directed_information": lambda data, **options: sd.directed_information(data, 0, 1, **options),
}


def with_factor(seed, autocorrelation=0.9, rows=2000, nodes=20):
    random = np.random.default_rng(seed)
    factor = lfilter([1], [1, -autocorrelation], random.standard_normal(rows))
    data = random.standard_normal((rows, nodes)) + np.outer(factor, random.uniform(0.5, 1, nodes))
    for source, target in TRUE:
        data[1:, target] += 0.4 * data[:-1, source]
    return data


def untidy():
    """A hidden factor, a trend, a season, a glitch and missing values."""
    data, steps = with_factor(0, 0.7, 900, 10), np.arange(900)[:, None]
    data += steps / 100 + 3 * np.sin(steps * np.pi / 6 + np.arange(10))
    data[400] += 60
    data[np.random.default_rng(1).random(data.shape) < 0.03] = np.nan
    return data


def significant(network):
    edges = network.edges[network.edges["significant"]]
    return set(zip(edges["source"], edges["target"], strict=True))


@pytest.mark.parametrize(("seed", "autocorrelation"), [(0, 0.9), (1, 0.7), (2, 0.98)])
def test_a_hidden_factor_is_allowed_for_however_the_graph_is_asked_for(seed, autocorrelation):
    class Subclass(sd.Gaussian):
        pass

    data = with_factor(seed, autocorrelation)
    given = sd.fit(data, 10)
    assert significant(given) == TRUE
    assert "move together within one step" in " ".join(given.warnings)
    for k in (10, "auto"):
        assert sd.fit(data, k, bootstrap=5, search="greedy").edges["stability"][:4].sum() == 4
    assert significant(sd.fit(data, in_degree=1)) == TRUE
    assert edge_set(sd.fit(data, estimator=Subclass())) == edge_set(sd.full_graph(data)) == TRUE


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_selection_runs_once(name, monkeypatch):
    calls, plain = [], selection.candidates_for
    monkeypatch.setattr(selection, "candidates_for", lambda *a: calls.append(a) or plain(*a))
    searches, find = [], selection.find_nuisance
    monkeypatch.setattr(selection, "find_nuisance", lambda *a: searches.append(a) or find(*a))
    ENTRY_POINTS[name](untidy())
    assert len(calls) == len(searches) == 1


@pytest.mark.parametrize("estimator", ["auto", "copula", sd.Discrete(bins=2)])
def test_the_specification_reproduces_the_selected_design(estimator):
    recording = sd.read(np.column_stack([np.ones(900), untidy()]))
    with Runner(1) as runner:
        chosen = select(recording, Options(estimator=estimator, covariates=[10], lag=2), runner)
        design = chosen.specification.design(recording, runner)
    assert chosen.specification.nuisance.terms and design.missing.any()
    assert design.strata if chosen.specification.estimator.takes_states else design.nuisance.any()
    expected = vars(chosen.design)
    for name in design.__dataclass_fields__.keys() - {"recording"}:
        np.testing.assert_equal(getattr(design, name), expected[name], name)
    np.testing.assert_equal(design.recording.values, chosen.design.recording.values)


def with_floods(seed):
    """Four links, and a few pairs whose only tie is one large event. Those have the most bits."""
    random = np.random.default_rng(seed)
    data = random.standard_normal((1500, 12))
    for (source, target), slope in zip(sorted(TRUE), (0.5, 0.4, 0.3, 0.25), strict=True):
        data[1:, target] += slope * data[:-1, source]
    data[1:, 1] += 0.3 * data[:-1, 2]
    for row, node in ((300, 8), (900, 10)):
        data[row, node] = data[row + 1, node + 1] = 60
    return data


@pytest.mark.parametrize("seed", range(2))
def test_smaller_budgets_are_the_best_of_the_supported_edges(seed, tmp_path):
    data, options = with_floods(seed), {"estimator": "gaussian", "lag": 1, "adjust": False}
    network = sd.fit(data, alpha=0.01, **options)
    supported = edge_set(network)
    assert supported == TRUE | {(2, 1)}
    assert not edge_set(sd.fit(data, network.k - 1, **options)) <= supported
    assert network.curve["information"].is_monotonic_increasing
    network.save(tmp_path / "net.json")
    for k in range(1, network.k + 1):
        graph = sd.load(tmp_path / "net.json").at(k)
        scores = (sd.score_graph(data, each, **options) for each in combinations(supported, k))
        assert edge_set(graph) <= supported
        assert graph.information == pytest.approx(max(each.information for each in scores))
        assert graph.certificate.best_of_supported and not graph.certificate.optimal
        assert graph.certificate.upper_bound >= sd.fit(data, k, **options).information - 1e-9
        assert f"best {k} of the edges that passed the test" in repr(graph)


@pytest.mark.parametrize("search", ["auto", "greedy"])
def test_every_budget_has_a_graph_where_one_target_has_many_parents(search):
    data = np.random.default_rng(0).standard_normal((3000, 16))
    data[1:, 0] += 0.4 * data[:-1, 1:15].sum(axis=1)
    network = sd.fit(data, lag=1, targets=[0], search=search)
    assert [len(edge_set(network.at(k))) for k in range(15)] == list(range(15))
    assert (np.diff(network.curve["information"]) > 0).all()


def test_p_values_are_adjusted_for_all_pairs_in_both_kinds_of_graph():
    data = np.random.default_rng(0).standard_normal((2000, 10))
    data[1:, 1] += 0.12 * data[:-1, 0]
    fitted, full = (each(data, lag=1, adjust=False).edges for each in (sd.fit, sd.full_graph))
    assert len(fitted) == len(full) == 1
    assert full["p_value"][0] == pytest.approx(90 * full["raw_p_value"][0])
    assert 0.2 < fitted["p_value"][0] / full["p_value"][0] < 5


def test_an_empty_full_or_resampled_graph_has_all_columns():
    noise = np.random.default_rng(0).standard_normal((500, 5))
    for name in ("fit", "full_graph"):
        empty, full = (ENTRY_POINTS[name](data).edges for data in (noise, numbers(0, 500, 5)))
        assert empty.empty and not full.empty and empty.dtypes.equals(full.dtypes)


@pytest.mark.parametrize("name", ["fit", "edge_scores", "full_graph"])
def test_an_iterator_means_what_its_list_does(name):
    data, call = numbers(0, 300, 5), ENTRY_POINTS[name]
    options = {"forbid": [(3, 4), (1, 0)], "covariates": [3], "targets": [0, 1]}
    for option, items in (
        options | ({} if name == "edge_scores" else {"require": [(4, 2)]})
    ).items():
        assert call(data, **{option: iter(items)}) == call(data, **{option: items}) != call(data)


def test_graphs_and_nodes_may_be_iterators():
    data, pairs = numbers(0, 300, 5), ([3, 1], [4, 0])

    def results(kind):
        graph, truth = kind(zip(*pairs, strict=True)), kind(zip(*pairs[::-1], strict=True))
        return (
            sd.score_graph(data, graph, truth, covariates=kind([2])),
            sd.directed_information(data, kind([1, 2]), 0, kind([3])),
            sd.fit(data, in_degree=kind([1, 0, 0, 2, 1])),
        )

    assert results(iter) == results(list)


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_no_rising_transform_changes_the_copula(name):
    data = untidy()[:500] / 10
    call = ENTRY_POINTS[name]
    assert call(np.exp(data), estimator="copula") == call(data, estimator="copula")
