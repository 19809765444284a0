"""Curves, tables of probabilities and coupling filters."""

import numpy as np
import pandas as pd
import pytest
from linear_models import CHAIN, EDGES, driven, slope, with_edges
from numpy.testing import assert_allclose

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")


def test_a_curve_and_a_product_are_recovered():
    data = driven({}, 2000, 4)
    data[1:, 2] += np.tanh(data[:-1, 0]) * 2
    data[1:, 3] += data[:-1, 0] * data[:-1, 1]
    data *= [10, 1, 3, 1]
    model = sd.fit(data[:1500], estimator="nonlinear", lag=1, adjust=False, workers=1).model
    curve = model.effect(0, 2)
    truth = 6 * np.tanh(curve["value"] / 10)
    assert_allclose(curve["effect"], truth, atol=0.9)
    assert ((curve["lower"] <= truth) & (truth <= curve["upper"])).mean() > 0.7
    assert_allclose((model.predict(data) - data)[1500:].std(), [10, 1, 3, 1], rtol=0.12)
    ahead = model.forecast(1, data[:-1])
    assert_allclose(ahead["estimate"][2:], model.predict(data).iloc[-1, 2:], atol=0.4)
    assert_allclose(ahead["upper"] - ahead["lower"], 3.92 * np.array([10, 1, 3, 1]), rtol=0.15)
    for call in (lambda: model.coefficients, model.spectrum, model.connectedness):
        with pytest.raises(sd.InputError, match="nonlinear estimator's model has no"):
            call()


def test_a_table_shows_an_xor_and_predicts_it():
    random = np.random.default_rng(0)
    data = random.integers(0, 2, (1200, 3))
    data[1:, 2] = data[:-1, 0] ^ data[:-1, 1] ^ (random.random(1199) < 0.1)
    model = sd.fit(data[:1000], 2, estimator="discrete", lag=1, correction=False).model
    table = model.effect(0, 2).query("state == 1")
    expected = pd.Series(data[1:1000, 2]).groupby([data[:999, 0], data[:999, 1]])
    assert_allclose(table[["probability", "rows"]], expected.agg(["mean", "size"]))
    assert (
        model.predict(data)[2][1:] - 0.1 - 0.8 * (data[:-1, 0] ^ data[:-1, 1])
    ).abs().mean() < 0.05
    chance = model.predict(data).iloc[-1, 2]
    assert model.forecast(1, data[:-1])["estimate"][2] == pytest.approx(chance, abs=0.04)
    data[1100:, 2] ^= 1
    assert model.rank_causes(data, 1100)["node"][0] == 2
    data[-1, 0] = 7
    assert model.surprise(data).iloc[-1, 0] > 8


def test_categories_keep_their_names():
    random = np.random.default_rng(0)
    sky = random.choice(["rain", "snow", "sun"], 900)
    crowd = 5 * np.roll(sky == "sun", 1) + random.standard_normal(900)
    queue = np.where(np.roll(crowd, 1) > 2.5, "long", "short")
    data = pd.DataFrame({"sky": sky, "crowd": crowd, "queue": queue})
    model = with_edges(data, [("sky", "crowd"), ("crowd", "queue")], lag=1).model
    effects = model.effect("sky", "crowd").set_index("value")["effect"]
    assert effects["sun"] - effects["rain"] == pytest.approx(5, abs=0.3)
    other = effects.index[1]
    assert slope(model, f"sky={other}", "crowd", 1)["estimate"] == pytest.approx(effects[other])
    assert model.effect("crowd", "queue").query("state == 'long'")["probability"].iloc[-1] > 0.9
    # These rows lack a category, so the reader numbers the others anew.
    later = data[sky != "rain"].reset_index(drop=True)
    assert np.corrcoef(model.predict(later)["crowd"][1:], later["sky"][:-1] == "sun")[0, 1] > 0.95
    assert (model.predict(data)["queue"] == queue).mean() > 0.95
    assert set(model.forecast(2)["target"]) == {"crowd"}
    with pytest.raises(sd.InputError, match="of categories has no impulse"):
        model.impulse_response()


@pytest.mark.parametrize("estimator", [sd.Copula(), sd.Discrete(bins=3), sd.Discrete(ordinal=2)])
def test_new_rows_are_encoded_as_the_fitted_ones_were(estimator):
    data = np.exp(driven(CHAIN, 600, 4))
    model = with_edges(data, EDGES, estimator=estimator, lag=2).model
    whole = model.surprise(data)
    assert_allclose(model.surprise(data[200:260])[3:], whole[203:260])
    assert whole[3].mean() < 0.8
    data[500:, 3] = data[:100, 3]
    assert model.rank_causes(data, 500)["node"][0] == 3


def test_a_coupling_filter_counts_every_pair_of_spikes():
    random = np.random.default_rng(0)
    first = np.sort(random.uniform(0, 100, 1500))
    second = np.sort(np.r_[random.uniform(0, 100, 1000), first[:600:2] + 0.0052])
    model = sd.fit(sd.from_spikes({"a": first, "b": second}), 1, workers=1).model
    found = model.effect("a", "b")
    pairs = np.bincount(np.round((second - first[:, None]).clip(0, 0.1) * 1000).astype(int).ravel())
    assert_allclose(found["rate"], pairs[1 : len(found) + 1] / 1.5, rtol=0.01)
    peak = found.loc[found["rate"].idxmax()]
    assert peak["delay"] == pytest.approx(0.005)
    assert peak["lower"] > 10 * peak["mean_rate"]
    with pytest.raises(sd.InputError, match="coupling filter"):
        model.surprise(np.zeros((9, 2)))


def test_an_additive_fit_of_counts_predicts_their_mean():
    random = np.random.default_rng(0)
    counts = random.poisson(2.0, (1000, 2))
    counts[1:, 1] = random.poisson(means := 1 + counts[:-1, 0])
    model = with_edges(counts, [(0, 1)], estimator="additive", lag=1).model
    assert np.abs(model.predict(counts)[1][1:] - means).mean() < 0.25
    zeros = model.effect(0, 1).query("state == 0")["probability"]
    assert_allclose(zeros[:3], np.exp([-1, -2, -3]), atol=0.08)
