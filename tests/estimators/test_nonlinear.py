"""The nonlinear estimator: its values, its proofs, and what it recovers."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import naive
import numpy as np
import pytest
from helpers import edge_set, scorer_for

import sparsedig as sd
from sparsedig import simulate
from sparsedig.estimators.nonlinear import interactions
from sparsedig.estimators.scorer import Branch, Scorer
from sparsedig.simulate.nonlinear import SHAPES


def tangled(seed, rows=500, nodes=9):
    """Node 0 follows overlapping products, one with its own past, and a curve."""
    x = np.random.default_rng(seed).standard_normal((rows, nodes))
    x[:, 8] += x[:, 1]
    for row in range(2, rows):
        past, own = x[row - 1], np.tanh(x[row - 1, 0])
        x[row, 0] += past[1] * past[2] + past[2] * x[row - 2, 6] + past[3] * own + abs(past[5])
    return x


def naive_information(scorer, target, parents):
    engine, design = scorer.engine, scorer.design
    rows = design.rows

    def columns_of(sources):
        terms = design.given_terms(target)
        terms += [term for source in sources for term in design.source_terms(source)]
        columns = [scorer.features[rows - lag, :, node] for node, lag in terms]
        for (first, second), *_ in engine.products[target]:
            if first in terms and second in terms:
                factors = [engine.factors[rows - lag, node] for node, lag in (first, second)]
                columns.append(np.prod(factors, axis=0)[:, None])
        return np.hstack(columns)

    return naive.gaussian(scorer.features[rows, :1, target], columns_of(()), columns_of(parents))


def test_a_set_equals_least_squares_on_its_splines_and_interactions():
    data = tangled(0, 900)
    data[2:, 0] += np.tanh(data[1:-1, 0] * data[:-2, 0]) * 2
    data[[50, 300], [1, 3]] = np.nan
    scorer = scorer_for(sd.Nonlinear(), np.split(data, [400]), 2, covariates=(7,))
    assert {len(each.sources) for each in scorer.engine.products[0]} == {0, 1, 2}
    for size in (1, 2, 3):
        for parents in combinations((1, 2, 3, 5, 6), size):
            assert scorer.raw(0, parents) == pytest.approx(
                naive_information(scorer, 0, parents), abs=1e-7
            )


def best_value(scorer, branch):
    best, pending = -np.inf, [branch]
    while pending:
        outcome = scorer.best(replace(pending.pop(), floor=branch.floor, allowance=3e4))
        best, pending = max(best, outcome.value), [*pending, *outcome.unexplored]
    return best


@pytest.mark.parametrize("correction", [False, True])
@pytest.mark.parametrize("counts", [False, True], ids=["continuous", "few values"])
@pytest.mark.parametrize(("chosen", "leading"), [((), 8), ((), 3), ((2,), 7), ((8,), 1)])
def test_branch_and_bound_equals_enumeration(chosen, leading, counts, correction):
    data = tangled(1, 800)
    if counts:
        data[:, 0] = data[:, 0].round()
    scorer = scorer_for(sd.Nonlinear(1), [data], 2, correction=correction)
    assert scorer.raw(0, (1, 2)) > 3 * (scorer.raw(0, (1,)) + scorer.raw(0, (2,)))
    candidates = np.array([node for node in (4, 7, 1, 8, 2, 3, 5, 6) if node not in chosen])
    each = Scorer.extensions(scorer, 0, chosen, candidates)
    assert scorer.extensions(0, chosen, candidates) == pytest.approx(each, abs=1e-8)
    bounds = scorer.upper_bounds(0, chosen, candidates, 4)
    for slots in (1, 2, 3, 4):
        sets = combinations(candidates.tolist(), slots)
        led = (picks for picks in sets if picks[0] in candidates[:leading])
        best = max(scorer.information(0, (*chosen, *picks)) for picks in led)
        branch = Branch(0, chosen, candidates, slots, leading)
        assert best_value(scorer, branch) == pytest.approx(best, abs=1e-8)
        assert best_value(scorer, replace(branch, floor=best - 1e-4)) == pytest.approx(best)
        assert bounds[slots - 1] >= best - 1e-9


def test_a_product_is_found_among_more_pairs_than_are_multiplied(monkeypatch):
    monkeypatch.setattr(interactions, "SCREEN_WORK", 0)
    data = np.random.default_rng(0).standard_normal((1000, 60))
    data[1:, 0] += data[:-1, 31] * data[:-1, 57]
    assert sd.fit(data, 2, estimator="nonlinear", lag=1).parents[0] == (31, 57)
    assert sd.fit(data, 2, estimator=sd.Nonlinear(products=False), lag=1).information < 0.1


def test_the_first_of_two_copies_is_the_factor_of_a_product():
    data = np.random.default_rng(0).standard_normal((500, 4))
    data[1:, 0] += data[:-1, 1] * data[:-1, 2]
    data[:, 3] = 1 - 7 * data[:, 1]
    with pytest.warns(sd.DataWarning, match="copies"):
        assert edge_set(sd.fit(data, estimator="nonlinear", lag=1)) == {(1, 0), (2, 0)}


NETWORKS = {
    **{name: partial(simulate.nonlinear, coupling=name) for name in (*SHAPES, "product")},
    "logistic": simulate.logistic_maps,
    "lorenz96": simulate.lorenz96,
}


@pytest.mark.parametrize("name", NETWORKS)
def test_defaults_recover_a_nonlinear_network(name):
    simulation = NETWORKS[name](8, rows=1000, seed=0)
    network = sd.fit(simulation.recording)
    found, true = edge_set(network), set(simulation.edges)
    assert network.settings["estimator"] == "nonlinear"
    assert 2 * len(found & true) / (len(found) + len(true)) > 0.85


@pytest.mark.parametrize("estimator", ["nonlinear", "auto"])
def test_the_delays_of_a_curve_and_of_a_product_are_found(estimator):
    data = np.random.default_rng(0).standard_normal((1500, 5))
    data[3:, 3] += np.abs(data[:-3, 0])
    data[2:, 4] += data[1:-1, 1] * data[:-2, 2]
    edges = sd.fit(data, estimator=estimator).edges
    found = set(zip(edges["source"], edges["target"], edges["lag"], strict=True))
    assert found == {(0, 3, 3), (1, 4, 1), (2, 4, 2)}


def test_edge_scores_rank_the_factors_of_products_first():
    simulation = simulate.nonlinear(12, rows=1000, coupling="product", seed=1)
    scores = sd.edge_scores(simulation.recording).stack().nlargest(len(simulation.edges))
    assert len(set(scores.index) & set(simulation.edges)) >= len(simulation.edges) - 1


def test_a_simulation_refuses_what_it_does_not_have():
    with pytest.raises(sd.InputError, match="'product'"):
        simulate.nonlinear(coupling="cube")
    with pytest.raises(sd.InputError, match="at least 4 nodes"):
        simulate.lorenz96(3)
