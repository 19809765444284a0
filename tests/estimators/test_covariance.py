"""The covariance engine against least squares."""

from dataclasses import replace
from itertools import combinations

import naive
import numpy as np
import pytest
from helpers import numbers, scorer_for

import sparsedig as sd
from sparsedig.design.delays import Delays
from sparsedig.estimators.covariance import sweeps
from sparsedig.estimators.scorer import Branch, Scorer
from sparsedig.execution import Runner
from sparsedig.selection.lags import longest_lag


class WithSquares(sd.Gaussian):
    def features(self, design):
        values = design.recording.values
        return np.stack([values, values**2], axis=1), 2


def awkward(kind, seed):
    data = numbers(seed, 14 if kind == "few rows" else 300, 16 if kind == "few rows" else 10)
    if kind == "copy":
        data[:, 7] = data[:, 2]
    elif kind == "mix":
        data[:, 7] = data[:, 2] - 2 * data[:, 4] + data[:, 9]
    elif kind == "near mix":
        data[:, 7] = data[:, 2] + 1e-4 * data[:, 7]
    elif kind == "average reference":
        data -= data.mean(axis=1, keepdims=True)
    elif kind == "noise":
        data = np.random.default_rng(seed).standard_normal(data.shape)
    return data


def to_the_end(scorer, branch):
    """The best value of a branch, following whatever it hands back."""
    best, pending, resumed = -np.inf, [branch], 0
    while pending:
        outcome = scorer.best(replace(pending.pop(), allowance=branch.allowance))
        best, resumed = max(best, outcome.value), resumed + len(outcome.unexplored)
        pending += outcome.unexplored
    return best, resumed


@pytest.mark.parametrize(("lag", "target_lag"), [(1, 1), (3, 1), (1, 3), (2, 0)])
def test_one_set_equals_least_squares(lag, target_lag):
    data = numbers(1, 400, 5) * [1e-6, 1, 1e6, 3, 1] + [0, 1e5, 0, 0, 0]
    data[[50, 300], [1, 3]] = np.nan
    trials = np.split(data, [90, 92, 250])
    scorer = scorer_for(sd.Gaussian(), trials, lag, target_lag)
    scaled = [(trial - np.nanmean(data, 0)) / np.nanstd(data, 0) for trial in trials]
    plain = naive.information("gaussian", scaled, lag, target_lag)
    for target in (0, 3):
        for parents in naive.parent_sets(5, target):
            assert scorer.information(target, parents) == pytest.approx(
                plain(target, parents), abs=1e-9
            )


def test_partial_covariances_are_schur_complements():
    random, width, sources = np.random.default_rng(0), 2, 5
    whole = np.corrcoef(random.normal(size=(12, 40)) + random.normal(size=40))
    parts = whole[:10, :10], whole[10:, :10], whole[10:, 10:]
    system, given, parents = sweeps.System(*map(np.copy, parts)), [0, 5], [1, 3, 4]
    found = sweeps.partial_covariances(system, np.array(given), np.array(parents), width, sources)
    for parent, partial in zip(parents, found, strict=True):
        kept = [parent, parent + sources, 10, 11]
        rest = given + [each + lag for each in parents if each != parent for lag in (0, sources)]
        precision = np.linalg.inv(whole[np.ix_(kept + rest, kept + rest)])
        assert partial == pytest.approx(np.linalg.inv(precision[:4, :4]))


@pytest.mark.parametrize("count", [3, 7, 12])
def test_halving_equals_leaving_out_each_parent(monkeypatch, count):
    random, width, sources = np.random.default_rng(count), 3, 14
    samples = random.normal(size=(width * sources + 2, 200)) + random.normal(size=200)
    samples[5] = samples[2] - samples[3]
    whole = np.corrcoef(samples)
    system = sweeps.System(*map(np.copy, (whole[:-2, :-2], whole[-2:, :-2], whole[-2:, -2:])))
    family = np.array([0, sources]), random.permutation(count) + 1, width, sources
    monkeypatch.setattr(sweeps, "FEW_COLUMNS", 1000)
    expected = sweeps.partial_covariances(system, *family)
    monkeypatch.setattr(sweeps, "FEW_COLUMNS", 0)
    assert sweeps.partial_covariances(system, *family) == pytest.approx(expected, abs=1e-9)


def with_own_windows():
    delays = Delays({(1, 0): (2, 3, 7), (4, 0): (5,), (6, 0): (1, 2)}, 10)
    design = sd.Gaussian().design(sd.read(numbers(0, 300, 9)))
    with Runner(1) as runner:
        return sd.Gaussian().scorer(design.with_lags(1, design.own_lags, delays), True, runner)


def test_extensions_are_the_same_from_a_corner_of_the_matrix(monkeypatch):
    scorer, family = with_own_windows(), (0, (1, 2, 4), np.array([3, 6, 8]))
    monkeypatch.setattr(sweeps, "GATHERING", 0)
    assert scorer.extensions(*family) == pytest.approx(
        Scorer.extensions(scorer, *family), abs=1e-12
    )


def test_removals_equal_the_values_of_the_smaller_sets():
    scorer, family = with_own_windows(), (0, (1, 2, 4, 5, 6, 8), (1, 4, 5, 6, 8))
    assert scorer.removals(*family) == pytest.approx(Scorer.removals(scorer, *family), abs=1e-12)


def test_compact_samples_lack_only_void_rows():
    scorer = with_own_windows()
    columns, parents = scorer.inner.columns, scorer.design.sources_of(0, (1, 2, 4, 6))
    whole, (samples, blocks) = (
        columns.family_samples(0, parents),
        columns.compact_samples(0, parents),
    )
    assert len(samples) < len(whole)
    assert np.vstack([samples[blocks.ravel()], samples[-1:]]) == pytest.approx(whole)


@pytest.mark.parametrize(
    ("nodes", "options", "lags"), [(16_001, {}, "1 lag "), (6000, {"lag": 3}, "3")]
)
def test_too_many_columns_are_refused_before_any_pair_is_listed(monkeypatch, nodes, options, lags):
    monkeypatch.delattr("sparsedig.selection.selection.apply_knowledge")
    with pytest.raises(sd.InputError, match=f"{nodes} nodes at {lags}.*limit is 16,000"):
        values = np.random.default_rng(0).normal(size=(40, nodes))
        sd.fit(sd.read(values, transpose=False), **options)


def test_an_automatic_lag_stays_within_the_limit_of_columns():
    assert [longest_lag(np.arange(500), each, False) for each in (8000, 8001)] == [2, 1]


def test_several_responses_equal_least_squares():
    data = numbers(2, 300, 4)
    scorer, cut = scorer_for(WithSquares(), [data], 2), naive.windows([data], 2, 2)
    for parents in naive.parent_sets(4, 0)[1:]:
        parts = [np.hstack([part, part**2]) for part in naive.columns(cut, 0, parents, 2, 2)]
        assert scorer.information(0, parents) == pytest.approx(naive.gaussian(*parts))


@pytest.mark.parametrize("estimator", [sd.Gaussian(), WithSquares()], ids=["linear", "squares"])
def test_separate_lags_add_up_to_the_whole_source(estimator):
    data = numbers(3, 300, 4)
    joint = scorer_for(estimator, [data], 2, 3)
    separate = scorer_for(estimator, [data], 2, 3, separate_lags=True)
    assert separate.information(0, (1, 3, 5, 7)) == pytest.approx(joint.information(0, (1, 3)))


@pytest.mark.parametrize("correction", [False, True])
@pytest.mark.parametrize(
    ("estimator", "lag", "target_lag"),
    [(sd.Gaussian(), 1, 1), (sd.Gaussian(), 2, 1), (sd.Gaussian(), 1, 2), (WithSquares(), 1, 1)],
)
@pytest.mark.parametrize(
    "kind", ["plain", "noise", "copy", "mix", "near mix", "average reference", "few rows"]
)
@pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
def test_branch_and_bound_equals_enumeration(kind, estimator, lag, target_lag, correction):
    for seed in range(2):
        data = awkward(kind, seed)
        scorer = scorer_for(estimator, [data], lag, target_lag, correction)
        chosen, candidates = (1,) * seed, np.arange(1 + seed, data.shape[1] - seed)
        bounds = scorer.upper_bounds(0, chosen, candidates, 4)
        each = Scorer.extensions(scorer, 0, chosen, candidates)
        assert scorer.extensions(0, chosen, candidates) == pytest.approx(each, abs=1e-6)
        for slots in (2, 3, 4):
            sets = combinations(candidates.tolist(), slots)
            best = max(scorer.information(0, (*chosen, *picks)) for picks in sets)
            branch = Branch(0, chosen, candidates, slots, len(candidates))
            assert scorer.best(branch).value == pytest.approx(best, rel=1e-4, abs=1e-6)
            assert scorer.best(replace(branch, floor=best - 1e-3)).value > best - 1e-3
            assert not scorer.best(replace(branch, floor=best + 1e-3)).parents
            assert bounds[slots - 1] >= best - 1e-9


def test_a_search_resumes_where_its_allowance_ran_out():
    scorer = scorer_for(sd.Gaussian(), [numbers(5, 60, 24)])
    branch = Branch(0, (), np.arange(1, 24), 5, 23)
    best, resumed = to_the_end(scorer, replace(branch, allowance=2000))
    assert resumed > 10
    assert best == pytest.approx(scorer.best(branch).value, abs=1e-12)


def test_corrected_noise_averages_zero():
    data = np.random.default_rng(0).standard_normal((40, 400))
    scorer = scorer_for(sd.Gaussian(), [data], correction=True)
    values = [
        scorer.information(target, tuple(range(target + 1, target + 9))) for target in range(390)
    ]
    assert abs(np.mean(values)) < 3 * np.std(values) / np.sqrt(390)
