"""A target with rows and weights of its own is valued as if it were alone in having them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import sparsedig as sd
from sparsedig.design.delays import Delays
from sparsedig.estimators import BY_NAME, by_target
from sparsedig.estimators.scorer import Branch
from sparsedig.execution import Runner

NODES, ROWS = 5, 400


def design_for(name, weighted=False):
    random = np.random.default_rng(0)
    values = random.standard_normal((ROWS, NODES))
    values[1:, :2] += values[:-1, 2:4]
    values = (values > 0).astype(int) if name == "discrete" else values
    late = np.arange(ROWS) > 150
    own = {0: late, 3: late.copy(), 1: random.uniform(0.1, 3, ROWS) * ~late if weighted else ~late}
    design = replace(BY_NAME[name]().design(sd.read(values)), own_weights=own)
    return design.with_lags(2, np.ones(NODES, int), Delays({(4, 0): (7, 8), (4, 2): (5,)}, 10))


def scorer_for(name, design, correction=True):
    with Runner(workers=1) as runner:
        return BY_NAME[name]().scorer(design, correction, runner)


def test_targets_that_agree_share_an_engine():
    design = design_for("gaussian")
    assert design.groups == [(0, 3), (1,), (2, 4), (0, 3), (2, 4)]
    scorer = scorer_for("gaussian", design)
    assert scorer.of_target(0) is scorer.of_target(3) is not scorer.of_target(1)
    assert [scorer.rows_of(target) for target in range(3)] == [249, 143, 392]
    plain = replace(design, own_weights={})
    assert plain.for_target(0) is plain


@pytest.mark.parametrize("target", range(3))
def test_values_are_those_of_weighted_least_squares(target):
    design = design_for("gaussian", weighted=True)
    roots = np.sqrt(design.own_weights.get(target, np.ones(ROWS))[design.rows] * 1.0)

    def left(parents):
        terms = design.given_terms(target) + design.edge_terms(target, parents)
        columns = np.column_stack([np.ones(len(roots)), design.samples(terms)]) * roots[:, None]
        present = design.samples([(target, 0)])[:, 0] * roots
        return present - columns @ np.linalg.lstsq(columns, present)[0]

    scorer = scorer_for("gaussian", design, False)
    exact = np.log2(np.square(left(())).sum() / np.square(left((3, 4))).sum()) / 2
    assert scorer.raw(target, (3, 4)) == pytest.approx(exact, abs=1e-9)
    residuals = scorer.fits.residuals(target, (3, 4), np.arange(scorer.rows))
    assert np.array_equal(residuals == 0, roots == 0)


@pytest.mark.parametrize("name", ["gaussian", "discrete", "nonlinear"])
def test_every_engine_equals_one_on_the_target_s_rows(name, monkeypatch):
    monkeypatch.setattr(by_target, "KEPT_BYTES", 0)
    design = design_for(name)
    scorer = pickle.loads(pickle.dumps(scorer_for(name, design)))
    for target in (0, 1, 2, 0):
        kept = design.own_weights.get(target, np.ones(ROWS, bool))[design.rows]
        alone = scorer_for(name, replace(design, rows=design.rows[kept], own_weights={}))
        branch = Branch(target, (), np.delete(np.arange(NODES), target), 2, NODES - 1)
        found, expected = scorer.best(branch), alone.best(branch)
        assert (found.parents, found.value) == (expected.parents, pytest.approx(expected.value))
        log_p = (each.tests.evidence(target, found.parents).log_p for each in (scorer, alone))
        assert next(log_p) == pytest.approx(next(log_p), rel=0.05)
    assert not scorer._kept


@pytest.mark.parametrize("separate_lags", [False, True])
def test_engines_that_hold_only_the_sources_give_the_same_answers(separate_lags):
    values = np.random.default_rng(0).standard_normal((300, 80))
    values[2:, 70] += values[:-2, 3] + values[1:-1, 40]
    whole = replace(BY_NAME["gaussian"]().design(sd.read(values)), covariates=(5,))
    delays = Delays({} if separate_lags else {(50, 70): (6, 7)}, 10)
    whole = whole.with_lags(2, np.arange(80) % 2 + 1, delays)
    whole = replace(whole, separate_lags=separate_lags, own_weights={1: np.arange(300) > 50})
    sources = np.array([3, 40, 50, 83] if separate_lags else [3, 40, 50])
    plain = scorer_for("gaussian", whole)
    narrow = scorer_for("gaussian", replace(whole, parents_from=(3, 40, 50)))
    assert len(narrow.of_target(70).nodes) == 20
    for target in (1, 33, 70):
        branch = Branch(target, (), sources, 2, len(sources))
        found, expected = narrow.best(branch), plain.best(branch)
        assert (found.parents, found.value) == (expected.parents, pytest.approx(expected.value))
        first, second = (each.tests.evidence(target, found.parents) for each in (narrow, plain))
        assert (first.log_p, first.columns) == (pytest.approx(second.log_p), second.columns)
