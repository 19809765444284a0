"""Every engine gives a source at its own delays the value that its samples have."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

import sparsedig as sd
from sparsedig.design.delays import Delays, window_cost
from sparsedig.estimators.scorer import Branch
from sparsedig.execution import Runner

NODES = 7


def bound(estimator, values, seed, correction=False, **fields):
    """A scorer with random windows for about half of the pairs."""
    random = np.random.default_rng(seed)
    windows = {
        (source, target): tuple(np.unique(random.integers(1, 16, random.integers(1, 4))).tolist())
        for source in range(NODES)
        for target in range(NODES)
        if source != target and random.random() < 0.5
    }
    design = replace(estimator.design(sd.read(values)), **fields)
    design = design.with_lags(1 + seed % 2, random.integers(0, 4, NODES), Delays(windows, 15))
    with Runner(workers=1) as runner:
        return estimator.scorer(design, correction, runner), design


def noise(seed):
    """One long trial, or short ones whose opening rows are kept."""
    shape = (1, 600) if seed % 3 else (15, 40)
    return np.random.default_rng(seed).standard_normal((*shape, NODES))


def variance_left(design, target, terms):
    columns = np.column_stack([np.ones(len(design.rows)), design.samples(terms)])
    columns = np.hstack([columns, design.nuisance_at(design.rows)]) * design.root_weights[:, None]
    present = design.samples([(target, 0)])[:, 0] * design.root_weights
    basis = np.linalg.qr(columns)[0]
    return np.square(present - basis @ (basis.T @ present)).sum()


def entropy(samples):
    shares = np.unique(samples, axis=0, return_counts=True)[1] / len(samples)
    return -shares @ np.log2(shares)


def entropy_left(design, target, terms):
    given = entropy(design.samples(terms)) if terms else 0.0
    return entropy(design.samples([(target, 0), *terms])) - given


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["plain", "weighted", "filtered", "states"])
def test_values_equal_those_of_the_samples(kind, seed):
    values, fields, random = noise(seed), {"covariates": (6,)}, np.random.default_rng(seed + 99)
    if kind == "weighted":
        fields |= {"weights": random.uniform(0.5, 2, 600), "nuisance": random.normal(size=(600, 2))}
    if kind == "filtered":
        values = sosfilt(butter(6, 0.01, output="sos"), values, axis=1)
    estimator = sd.Discrete() if kind == "states" else sd.Gaussian()
    scorer, design = bound(estimator, values > 0 if kind == "states" else values, seed, **fields)
    for target in range(NODES - 1):
        parents = tuple(sorted(random.permutation(np.delete(range(6), target))[:2].tolist()))
        given = design.given_terms(target)
        sets = given, given + design.edge_terms(target, parents)
        if kind == "states":
            plain = entropy_left(design, target, sets[0]) - entropy_left(design, target, sets[1])
        else:
            before, after = (variance_left(design, target, terms) for terms in sets)
            plain = np.log2(before / after) / 2
        assert scorer.information(target, parents) == pytest.approx(plain, rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("estimator", [sd.Gaussian(), sd.Discrete()], ids=lambda each: each.name)
def test_searches_and_bounds_agree_with_enumeration(estimator, seed):
    values = noise(seed) > 0 if estimator.takes_states else noise(seed)
    scorer, _ = bound(estimator, values, seed, correction=True)
    for target in range(3):
        others = np.delete(np.arange(NODES), target)
        bounds, swept = scorer.upper_bounds(target, (), others, 3), scorer.sweep(target, (), others)
        for slots, leading in ((1, 6), (2, 6), (2, 2), (3, 1), (3, 3), (3, 6)):
            sets = [
                each for each in combinations(others.tolist(), slots) if each[0] in others[:leading]
            ]
            best = max(scorer.information(target, each) for each in sets)
            found = scorer.best(Branch(target, (), others, slots, leading))
            assert found.parents in sets
            assert found.value == pytest.approx(best) == scorer.information(target, found.parents)
            assert bounds[slots - 1] >= best - 1e-12
            assert leading < 6 or swept[slots - 1].value == pytest.approx(best)
        pair = tuple(others[[1, 4]].tolist())
        assert scorer.pairs(target, (), others)[1, 4] == pytest.approx(
            scorer.information(target, pair)
        )


@pytest.mark.parametrize("estimator", [sd.Gaussian(), sd.Discrete()], ids=lambda each: each.name)
def test_a_p_value_pays_for_its_window(estimator):
    values = np.random.default_rng(0).integers(0, 2, (400, 2))
    values[30:, 1] |= values[:-30, 0]
    shifted = np.column_stack([values[:-29, 0], values[29:, 1]])
    own, windows = np.ones(2, np.int64), Delays({(0, 1): (30,)}, 100)
    with Runner(workers=1) as runner:
        far, near = (
            estimator.scorer(design, True, runner).tests.evidence(1, (0,))
            for design in (
                estimator.design(sd.read(values)).with_lags(1, own, windows),
                estimator.design(sd.read(shifted)).with_lags(1, own),
            )
        )
    assert far.columns["lag"] == [30]
    assert far.log_p[0] == pytest.approx(near.log_p[0] + window_cost([30], 100), abs=0.1)
