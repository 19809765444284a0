"""The spike kernels against their twins, and the scorer against enumeration."""

import pickle
from itertools import combinations

import naive_spikes as naive
import numpy as np
import pytest
from scipy.special import expit, ndtr

import sparsedig as sd
from sparsedig.estimators.scorer import Branch
from sparsedig.estimators.spikes.baselines import shared_covariance
from sparsedig.estimators.spikes.correlograms import Pairs, correlograms
from sparsedig.estimators.spikes.empirical_null import EmpiricalNull
from sparsedig.estimators.spikes.events import Events
from sparsedig.estimators.spikes.mixture import Mixture
from sparsedig.estimators.spikes.posterior import MISFIT
from sparsedig.estimators.spikes.priors import Priors
from sparsedig.estimators.spikes.shapes import shapes
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.selection import select
from sparsedig.simulate.integrate_and_fire import Neurons, Synapses, integrate
from sparsedig.simulate.spikes import spikes
from sparsedig.simulate.spiking import run_network


def in_turn(work, tasks, cost):
    return map(work, tasks)


def events_of(recording):
    bins, lengths = recording.bins(0.001), recording.bin_counts(0.001)
    return Events(bins, recording.units, lengths, 100, len(recording.names))


@pytest.fixture(scope="module")
def tangled():
    return spikes(9, seconds=200, parents=3, efficacy=(0.1, 0.25), seed=3).recording


def selected(recording, **options):
    with Runner(1) as runner:
        return select(recording, Options(**options), runner)


def test_correlograms_are_those_of_the_dense_matrix():
    events = events_of(spikes(3, seconds=200, rates=(20, 40), bursts=0.4, seed=0).recording)
    found, matrix = correlograms(events, 12, 10, in_turn), naive.dense(events)
    assert np.array_equal(found.counts, naive.lagged_products(matrix, 22))
    whitened = np.column_stack([naive.innovations(series, 10) for series in matrix.T])
    products = naive.lagged_products(whitened, 12)
    assert found.energy == pytest.approx(products[:, :, 0].diagonal(), rel=1e-3)
    pairs = ~np.eye(3, dtype=bool)
    assert found.excess[pairs][:, 12:] == pytest.approx(products[pairs], abs=2)
    assert np.array_equal(found.excess[0, 1], found.excess[1, 0, ::-1])


def test_the_odds_of_synapses_are_those_of_least_squares():
    random, forms = np.random.default_rng(0), shapes(2, 10, True)
    mixture = Mixture(forms, Priors.assumed(forms), np.zeros((21, 21)), 1.0)
    heights = random.choice([9, -9], (4, 3, 1)) * (np.arange(4)[:, None] > range(3))[..., None]
    planted = random.integers([0, *forms.ends[1:3]], forms.ends[[1, 2, -1]], (4, 3))
    rows = (2 * heights * forms.templates[planted]).sum(axis=1)
    rows = (rows + random.normal(size=rows.shape)).astype(np.float32)
    found = mixture.posterior(Pairs(rows, rows, np.ones((4, 1), np.float32), rows))
    model = forms.templates.astype(float), np.eye(21) - 1 / 21, mixture.priors[:2], forms.ends
    expected = np.array([naive.synapse_odds(row, *model, MISFIT) for row in rows])
    assert expected.max() > 0 and (found.beside >= 0).any()
    assert np.logaddexp.reduce(found.log_odds, axis=2) == pytest.approx(expected, abs=0.05)


def test_p_values_are_no_smaller_than_the_true_tail_of_the_null():
    random = np.random.default_rng(0)
    deviates = random.normal(size=20_000) + 4 * (np.arange(20_000) < 1000)
    log_prior = np.log(1 / 19)
    null = EmpiricalNull.of(log_prior + 4 * deviates - 8, log_prior)
    probes = np.array([1.5, 2.5, 3.5, 4.5])
    ratios = np.exp(null.log_p(log_prior + 4 * probes - 8)) / ndtr(-probes)
    assert (ratios > 0.95).all() and (ratios[:2] < 1.5).all()


def test_the_baseline_learns_a_shared_rhythm_but_not_one_pairs_peak():
    random, lags = np.random.default_rng(0), np.arange(-55, 56)
    rhythm, peak = np.cos(lags / 4), np.exp(-(((lags - 30) / 3) ** 2))
    rows = random.normal(size=(50, 111)) + random.normal(size=(50, 1)) * rhythm
    rows[0] += 100 * peak
    covariance = shared_covariance(rows, np.ones(50), True)
    assert 0.25 < rhythm @ covariance @ rhythm / (rhythm @ rhythm) ** 2 < 1.5
    assert peak @ covariance @ peak / (peak @ peak) ** 2 < 1


def test_the_integrate_and_fire_network_is_its_twins():
    random = np.random.default_rng(0)
    values = np.array([0.05, 0.9, 1, 0.08, 0.05])[:, None] * random.uniform(0.8, 1.2, (5, 9))
    cells = Neurons(*values.astype(np.float32), np.array([0.7, 0.8, 0.9], np.float32))
    currents = random.integers(18, size=27)
    weights = np.where(currents < 9, 0.05, -0.1).astype(np.float32)
    synapses = Synapses(np.arange(0, 28, 3), currents, weights, random.integers(1, 9, 27))
    drive = np.sin(np.arange(500) / 20).astype(np.float32)
    states = random.integers(1, 2**32, 9, np.uint32)
    expected = naive.integrate(cells, synapses, drive, states)
    assert expected.shape[1] > 50
    found = integrate(cells, synapses, drive, states.copy(), 9)
    assert np.array(found) == pytest.approx(expected, abs=1e-2)


def test_the_simulated_network_is_its_twins():
    random = np.random.default_rng(0)
    drive = np.sort(random.uniform(0, 2, 300)), random.integers(3, size=300)
    links = np.array([0, 2, 3, 4]), np.array([1, 2, 2, 0]), np.array([0.5, 0.3, -0.9, 0.2])
    network = (*drive, *links, np.array([0.001, 0.002, 0.003, 0.004]), (0.002, 0.002, 0.3, 2.0))
    fast = run_network(*network, np.random.default_rng(1))
    assert np.array(fast) == pytest.approx(naive.run_network(*network, np.random.default_rng(1)))


@pytest.mark.parametrize("options", [{}, {"correction": False}, {"covariates": [8]}])
def test_extensions_bounds_and_branches_agree_with_single_sets(tangled, options):
    scorer = selected(tangled, **options).scorer
    assert max(len(each.leaders) for each in scorer.overlaps) > 3
    for target in range(8):
        chosen, *rest = (node for node in range(8) if node != target)
        candidates = np.array(rest)
        singles = [scorer.information(target, (chosen, each)) for each in rest]
        assert scorer.extensions(target, (chosen,), candidates) == pytest.approx(singles, abs=1e-13)
        bounds = scorer.upper_bounds(target, (chosen,), candidates, 4)
        for size in range(1, 5):
            sets = combinations(rest, size)
            best = max(scorer.information(target, (chosen, *each)) for each in sets)
            assert bounds[size - 1] >= best - 1e-13
            outcome = scorer.best(Branch(target, (chosen,), candidates, size, len(rest)))
            assert outcome.value == pytest.approx(best, abs=1e-11)


def test_the_least_eigenvalue_is_a_lower_bound(tangled):
    for each in selected(tangled).scorer.overlaps:
        assert 0 < each.least_eigenvalue() <= np.linalg.eigvalsh(each.matrix())[0]


def test_a_design_survives_pickling_and_resamples_by_its_seed(tangled):
    selection = selected(tangled)
    scorer, design = pickle.loads(pickle.dumps((selection.scorer, selection.design)))
    assert scorer.tests.evidence(0, (1, 2)) == selection.scorer.tests.evidence(0, (1, 2))
    with Runner(2) as runner:
        first, again, other = (
            sd.Spikes().scorer(design.resampled(np.random.default_rng(at)), True, runner)
            for at in (0, 0, 1)
        )
    assert np.array_equal(first.scores, again.scores)
    assert not np.array_equal(first.scores, other.scores)
    assert np.corrcoef(first.scores.ravel(), scorer.scores.ravel())[0, 1] > 0.95


@pytest.mark.parametrize(
    "kind",
    [{}, {"bursts": 0.6}, {"drift": 1.0}, {"population_bursts": 0.5}, {"rates": (0.2, 1.0)}],
)
def test_p_values_of_unconnected_units_are_not_too_small(kind):
    scorer = selected(spikes(40, seconds=200, parents=0, seed=0, **kind).recording).scorer
    others = [tuple(node for node in range(40) if node != target) for target in range(40)]
    p_values = np.exp([scorer.tests.evidence(*each).log_p for each in enumerate(others)])
    assert (p_values < 0.05).mean() <= 0.05
    assert p_values.min() > 0.05 / p_values.size


def test_learning_from_a_sample_of_pairs_hardly_changes_the_clear_couplings(monkeypatch):
    recording = spikes(40, seconds=300, seed=5).recording
    whole = selected(recording).scorer
    monkeypatch.setattr("sparsedig.estimators.spikes.mixture.MAX_SAMPLED", 100)
    sampled = selected(recording).scorer
    assert whole.clear.sum() > 20
    assert not np.array_equal(sampled.scores, whole.scores)
    probabilities = [expit(each.tests.log_odds()) for each in (whole, sampled)]
    assert probabilities[1] == pytest.approx(probabilities[0], abs=0.3)
    sure = probabilities[0].T > 0.999
    assert sampled.scores[sure] == pytest.approx(whole.scores[sure], rel=0.05)
