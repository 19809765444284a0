"""Edge probabilities, likely edges and candidates."""

import math
from itertools import combinations

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import edge_set
from scipy import stats
from scipy.special import expit, logsumexp

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.estimators.tails import with_one_degree
from sparsedig.execution import Deadline, Grace, Runner
from sparsedig.options import Options
from sparsedig.selection import select
from sparsedig.statistics import model_averaging
from sparsedig.statistics.two_groups import fitted_prior, posterior

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")


@pytest.fixture(scope="module")
def short():
    return sd.simulate.var(10, rows=70, seed=3).recording


def test_visiting_some_sets_is_nearly_averaging_over_all():
    values = np.random.default_rng(0).standard_normal((80, 7))
    values[:, 1] = 0.8 * values[:, 0] + 0.6 * values[:, 1]
    values[1:, 6] += 0.45 * values[:-1, 0] + 0.3 * values[:-1, 2]
    with Runner(1) as runner:
        found = select(sd.read(values), Options(lag=1, estimator="gaussian", adjust=False), runner)
    scorer, prior = found.scorer, -1.0
    sets = model_averaging.likely_sets(scorer, (found.choices[6], (), 40, 7, Grace(Deadline())))
    averaged = sets.averaged(np.full(7, prior), 1.0)[0][:6]
    price, slope = prior - model_averaging.OCCAM_FACTOR, model_averaging.SHRINKAGE / 2
    weights = {
        each: slope * (2 * math.log(2) * 79 * scorer.information(6, each) + size) + price * size
        for size in range(7)
        for each in combinations(range(6), size)
    }
    expected = [
        logsumexp([value for each, value in weights.items() if node in each])
        - logsumexp([value for each, value in weights.items() if node not in each])
        for node in range(6)
    ]
    assert expit(price + slope * averaged) == pytest.approx(expit(expected), abs=0.06)


def test_chi_squares_keep_their_p_values():
    degrees, p_values = np.meshgrid([2.0, 5.0, 64.0], [0.3, 1e-2, 1e-8])
    found = with_one_degree(stats.chi2.isf(p_values, degrees), degrees)
    assert found == pytest.approx(stats.chi2.isf(p_values, 1), rel=0.07, abs=0.1)


def scored(random, linked, sizes, positive=0.5):
    effects = linked * sizes * np.where(random.random(linked.shape) < positive, 1, -1)
    scores = effects + random.standard_normal(linked.shape)
    return scores**2, np.sign(scores).astype(np.int8)


@pytest.mark.parametrize(("share", "positive"), [(0.05, 0.5), (0.3, 0.9)])
def test_the_prior_is_learnt_and_the_odds_are_calibrated(share, positive):
    random = np.random.default_rng(0)
    linked = random.random((150, 150)) < share
    squares, signs = scored(random, linked, random.uniform(2, 4, linked.shape), positive)
    prior = fitted_prior(squares, signs, may_inflate=True)
    assert prior.inflation == 1 and prior.share == pytest.approx(share, rel=0.25)
    assert prior.positive == pytest.approx(positive, abs=0.05)
    chances = expit(posterior(squares, signs, prior).odds)
    for low in np.arange(5) / 5:
        within = (low <= chances) & (chances <= low + 0.2)
        assert linked[within].mean() == pytest.approx(chances[within].mean(), abs=0.1)


def test_scores_that_are_all_too_wide_are_no_edges():
    random = np.random.default_rng(0)
    squares, signs = scored(random, np.zeros((60, 60)), 0)
    assert fitted_prior(3 * squares, signs, may_inflate=True).inflation in (2.5, 3)


def test_the_same_evidence_counts_for_more_from_a_hub():
    random, linked = np.random.default_rng(0), np.zeros((40, 40), bool)
    linked[:2, :25] = True
    squares, signs = scored(random, linked, 4)
    squares[[0, 9], 30], signs[[0, 9], 30] = 7, 1
    found = posterior(squares, signs, fitted_prior(squares, signs, may_inflate=False))
    assert found.odds[0, 30] > 0 > found.odds[9, 30]
    assert found.weight(0, 30) > 0 > found.weight(9, 30)


@pytest.mark.parametrize("options", [{}, {"same_step": True}], ids=["lagged", "same step"])
def test_likely_edges_and_candidates_split_at_one_half(short, options):
    network = sd.fit(short, "likely", **options)
    edges, candidates = network.edges, network.candidates
    assert network.settings["k"] == "likely" and network.k >= sd.fit(short, **options).k
    assert edges.probability.min() > 0.5 > candidates.probability.max()
    assert list(candidates.columns) == list(edges.columns) and len(candidates) >= 5
    assert candidates.probability.is_monotonic_decreasing and candidates.notna().all(axis=None)


def test_scores_are_the_odds_of_the_fit(short):
    network, scores = sd.fit(short), sd.edge_scores(short)
    for table in (network.edges, network.candidates):
        own = np.array([scores.loc[pair] for pair in zip(table.source, table.target, strict=True)])
        assert 1 - 2**-own == pytest.approx(table.probability.to_numpy())
    fixed = sd.fit(short, 3).edges.merge(network.edges, on=["source", "target"])
    assert fixed.probability_x.to_numpy() == pytest.approx(fixed.probability_y, abs=0.05)


def test_a_smaller_graph_leaves_its_other_edges_as_candidates(short, tmp_path):
    network = sd.fit(short)
    smaller = network.at(2)
    listed = set(zip(smaller.candidates.source, smaller.candidates.target, strict=True))
    assert listed >= edge_set(network) - edge_set(smaller) and not listed & edge_set(smaller)
    smaller.save(tmp_path / "net.json")
    assert sd.load(tmp_path / "net.json").candidates.equals(smaller.candidates)


def test_knowledge_holds_for_likely_edges_and_candidates(short):
    first = sd.fit(short, "likely")
    banned = [tuple(each.iloc[0, :2]) for each in (first.edges, first.candidates)]
    network = sd.fit(short, "likely", forbid=banned, require=[("x0", "x1")], max_parents=1)
    shown = {
        *edge_set(network),
        *zip(network.candidates.source, network.candidates.target, strict=True),
    }
    assert not shown & set(banned) and max(map(len, network.parents.values())) == 1
    assert network.edges.query("source == 'x0' and target == 'x1'").probability.item() == 1


def test_each_input_of_an_xor_gate_is_certain():
    values = np.random.default_rng(0).integers(0, 2, (100, 8))
    values[1:, 7] = np.bitwise_xor.reduce(values[:-1, :3], axis=1)
    edges = sd.fit(values, "likely").edges.query("target == 7 and probability > 0.99")
    assert sorted(edges.source) == [0, 1, 2]


def test_a_coincidence_of_two_outliers_is_not_likely():
    values = np.random.default_rng(0).standard_normal((200, 6))
    values[100, 0] = values[101, 1] = 30
    assert sd.edge_scores(values, adjust=False, lag=1).loc[0, 1] < 1


def test_the_command_names_candidates_where_nothing_passes(tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(1).standard_normal((200, 5)))
    result = CliRunner().invoke(main, ["fit", str(tmp_path / "noise.npy"), "-k", "likely"])
    assert result.exit_code == 0 and "The likeliest links that were left out" in result.stdout
