"""The additive regressions against statsmodels, and their choice for each target."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import edge_set
from scipy.optimize import minimize
from scipy.special import log_softmax

import sparsedig as sd

PLAIN = {"estimator": "additive", "lag": 1, "correction": False}


def driven(seed, outcome, rows=400):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"a": random.integers(0, 2, rows), "b": random.poisson(2, rows), "y": 0, "c": "u"}
    )
    data["c"] = random.choice(list("uvw"), rows)
    drive = (0.8 * data.a - 0.3 * data.b + 0.5 * (data.c == "v")).shift(fill_value=0).to_numpy()
    return data.assign(y=outcome(random, drive))


def adjacent_categories(present, columns):
    values, states = np.unique(present, return_inverse=True)

    def loss(estimates):
        levels, slopes = np.r_[0, estimates[: len(values) - 1]], estimates[len(values) - 1 :]
        logits = levels + np.outer(columns[:, 1:] @ slopes, values)
        return -log_softmax(logits, axis=1)[np.arange(len(states)), states].sum()

    return -minimize(loss, np.zeros(len(values) + columns.shape[1] - 2)).fun


def by_statsmodels(model):
    return lambda present, columns: model(present, columns).fit(disp=False).llf


FAMILIES = {
    "logistic": (lambda r, drive: 1 * (r.logistic(size=400) < drive), by_statsmodels(sm.Logit)),
    "Poisson": (lambda r, drive: r.poisson(12 * np.exp(drive)), by_statsmodels(sm.Poisson)),
    "ratings": (lambda r, drive: r.binomial(4, 1 / (1 + np.exp(-drive))), adjacent_categories),
    "categories": (
        lambda r, drive: np.array(list("pqr"))[
            np.digitize(drive + r.normal(size=400), [-0.5, 0.5])
        ],
        by_statsmodels(sm.MNLogit),
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("sources", [["a"], ["a", "b", "c"]])
def test_values_are_likelihood_ratios(family, sources):
    outcome, likelihood = FAMILIES[family]
    data = driven(len(sources), outcome)

    def fitted(names):
        past = pd.get_dummies(data[["y", *names]][:-1], drop_first=True).to_numpy(float)
        return likelihood(data.y[1:].to_numpy(), sm.add_constant(past))

    expected = (fitted(sources) - fitted([])) / 399 / math.log(2)
    assert sd.directed_information(data, sources, "y", **PLAIN) == pytest.approx(expected, rel=1e-4)


def test_a_copied_coin_is_worth_its_entropy():
    values = np.random.default_rng(0).integers(0, 2, (500, 2))
    values[1:, 1] = values[:-1, 0]
    counted = sd.directed_information(values, 0, 1, **PLAIN | {"estimator": "discrete"})
    assert sd.directed_information(values, 0, 1, **PLAIN) == pytest.approx(counted, abs=1e-3)


def test_edges_have_signs_and_lags():
    counts = np.random.default_rng(0).poisson(2, (1000, 3))
    counts[2:, 2] = np.random.default_rng(1).poisson(
        np.exp(1 + 0.2 * (counts[:-2, 0] - counts[1:-1, 1]))
    )
    edges = sd.fit(counts, estimator="additive", lag=2).edges.sort_values("source")
    assert edges[["source", "lag", "sign"]].to_numpy().tolist() == [[0, 2, 1], [1, 1, -1]]


def test_counts_that_vary_more_than_poissons_make_no_edges():
    draws = (np.random.default_rng(seed).negative_binomial(1, 0.05, (300, 5)) for seed in range(12))
    assert sum(sd.fit(each, estimator="additive", lag=1, adjust=False).k for each in draws) <= 2


def test_a_vote_gets_a_regression_and_xor_keeps_its_table():
    random = np.random.default_rng(3)
    x = random.integers(0, 2, (300, 9))
    x[1:, 7] = random.logistic(size=299) < 1.6 * (x[:-1, :6].sum(axis=1) - 3)
    x[1:, 8] = x[:-1, 0] ^ x[:-1, 6]
    network = sd.fit(x)
    assert "7" in network.settings["additive"] and "8" not in network.settings["additive"]
    assert edge_set(network) == {(source, 7) for source in range(6)} | {(0, 8), (6, 8)}


def test_fractions_and_orders_are_refused():
    with pytest.raises(sd.InputError, match="additive estimator needs states"):
        sd.fit(np.random.default_rng(0).random((50, 2)), estimator="additive")
    with pytest.raises(sd.InputError, match="only the settings"):
        sd.Additive(ordinal=3)
