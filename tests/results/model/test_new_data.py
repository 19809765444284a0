"""Nuisance terms, scales and clocks carry over to rows that the fit never saw."""

import numpy as np
import pandas as pd
import pytest
from linear_models import CHAIN, EDGES, PLAIN, driven, slope, with_edges
from numpy.testing import assert_allclose

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
ADJUSTED = {"lag": 2, "adjust": True}


def error(model, data, first):
    """The root mean square of the errors of the later rows. The noise has 1."""
    return float(
        np.sqrt(np.nanmean((np.asarray(model.predict(data)) - np.asarray(data))[first:] ** 2))
    )


def dated(values, step="h", start="2024-01-01"):
    return pd.DataFrame(values, pd.date_range(start, periods=len(values), freq=step))


@pytest.mark.parametrize("period", [24, 17.3])
def test_a_trend_and_a_season_go_on(period):
    steps = np.arange(900)[:, None]
    course = 0.02 * steps + 5 * np.sin(2 * np.pi * steps / period + np.arange(4))
    data = dated(driven(CHAIN, 900, 4) + course)
    model = with_edges(data[:700], EDGES, **ADJUSTED).model
    assert slope(model, 0, 1, 1)["estimate"] == pytest.approx(0.7, abs=0.1)
    assert error(model, data[733:], 0) < 1.15
    ahead = model.forecast(60).query("target == 2")
    assert ahead["time"].tolist() == data.index[700:760].tolist()
    assert_allclose(ahead["estimate"][20:], course[720:760, 2], atol=2)


def test_rows_without_a_clock_are_placed_by_a_row_that_the_fit_had():
    data = driven(CHAIN, 800, 4) + 8 * (np.arange(800)[:, None] % 7 > 4)
    model = with_edges(data[:600], EDGES, **ADJUSTED).model
    whole = model.predict(data)[602:]
    assert error(model, data, 600) < 1.1
    assert_allclose(model.predict(data[590:])[12:], whole)
    with pytest.warns(sd.DataWarning, match="follow the fitted ones"):
        assert_allclose(model.predict(data[600:])[2:], whole)


def test_a_bending_trend_is_tracked_past_the_end():
    data = driven(CHAIN, 900, 4) + 25 * np.sin(np.arange(900) / 260)[:, None]
    net = with_edges(data[:700], EDGES, **ADJUSTED)
    assert net.specification["nuisance"]["terms"][0]["degree"] > 1
    assert error(net.model, data, 700) < 1.25
    ahead = net.model.forecast(30)
    truth = data[700:730].T.ravel()
    assert ((ahead["lower"] < truth) & (truth < ahead["upper"])).mean() > 0.8


def test_a_new_trial_has_its_own_level_and_the_shared_response():
    random = np.random.default_rng(0)
    trials = driven(CHAIN, 1440, 4).reshape(12, 120, 4) + 9 * random.standard_normal((12, 1, 4))
    trials[:, 40:50] += 6
    model = with_edges(trials[:10], EDGES, **ADJUSTED).model
    left = model.predict(trials[10:]).to_numpy() - trials[10:].reshape(-1, 4)
    assert np.isnan(left[120:122]).all()
    assert np.nanstd(left) < 1.15
    ahead = model.forecast(12, trials[11, :35]).query("target == 3")["estimate"].to_numpy()
    assert ahead[-1] - trials[11, :35, 3].mean() == pytest.approx(6, abs=1.5)


def test_a_hidden_factor_is_predicted_for_new_rows():
    random = np.random.default_rng(0)
    hidden = driven({(0, 0, 1): 0.9}, 1500, 1, seed=1)
    data = hidden + random.standard_normal((1500, 8))
    net = sd.fit(data[:1000], estimator="gaussian", lag=1, workers=1)
    assert net.specification["nuisance"]["factors"]
    # The steady Kalman filter of the true model has an error of 1.45, and an own past 1.6.
    assert error(net.model, data, 1000) < 1.52
    assert_allclose(net.model.predict(data).iloc[-1], net.model.forecast(1, data[:-1])["estimate"])
    assert set(net.model.coefficients["source"]) == set(range(8))


def test_a_log_scale_gives_slopes_and_forecasts_in_the_datas_units():
    data = np.exp(0.4 * driven(CHAIN, 800, 4)) * [10, 1000, 1, 1]
    model = with_edges(data, EDGES, **ADJUSTED).model
    centres = model.diagnostics.query("scale == 'logarithm'")["centre"]
    assert_allclose(centres[:2], [10, 1000], rtol=0.15)
    assert slope(model, 0, 1, 1)["estimate"] * centres[0] / centres[1] == pytest.approx(
        0.7, abs=0.08
    )
    ahead = model.forecast(30).query("target == 1").iloc[-1]
    assert ahead["lower"] * ahead["upper"] == pytest.approx(ahead["estimate"] ** 2)
    data[-1, 3] = 0
    with pytest.warns(sd.DataWarning, match="0 or less"):
        assert model.surprise(data).iloc[-1].idxmax() == 3


def test_missing_values_cost_only_their_own_cells():
    data = driven(CHAIN, 800, 4)
    gaps = np.random.default_rng(0).random(data.shape) < 0.1
    data[gaps] = np.nan
    model = with_edges(data, EDGES[:2], covariates=[3], **ADJUSTED).model
    assert_allclose(model.diagnostics["rows"], (~gaps[2:]).sum(axis=0), atol=3)
    assert slope(model, 3, 0, 2)["std_error"] > 0
    assert (model.surprise(data).isna().to_numpy() == gaps)[2:].all()


def test_columns_are_matched_by_name_and_a_set_aside_node_is_nan():
    data = pd.DataFrame(driven(CHAIN, 300, 4), columns=list("abcd")).assign(flat=1.0)
    model = sd.fit(data, 3, lag=2, **PLAIN).model
    found = model.surprise(data[100:][["d", "c", "b", "a"]])
    pd.testing.assert_frame_equal(found[2:], model.surprise(data)[102:])
    assert_allclose(model.surprise(data.to_numpy())[102:], found[2:])
    assert found["flat"].isna().all()
    data.loc[280:, "flat"] = 2.0
    with pytest.warns(sd.DataWarning, match="may be the cause: 'flat'"):
        model.rank_causes(data, 280)


def test_data_that_was_read_otherwise_is_noticed():
    data = dated(driven(CHAIN, 300, 4).cumsum(axis=0))
    model = with_edges(sd.read(data, transform="difference"), EDGES, lag=2).model
    with pytest.warns(sd.DataWarning, match="not read alike"):
        model.predict(data)
    with pytest.raises(sd.InputError, match="2 times that of the fit"):
        model.predict(data[::2])


@pytest.mark.parametrize("step", ["ME", "QS", "YS", "B", "W", "D", "15min"])
def test_a_forecast_keeps_to_the_calendar(step):
    data = dated(driven({}, 110, 2), step, "1901-01-01")
    found = sd.fit(data[:100], 0, lag=1, **PLAIN).model.forecast(10)
    assert found["time"][:10].tolist() == data.index[100:].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_the_cause_of_an_incident_ranks_ahead_of_victims_that_move_more(seed):
    shocks = np.random.default_rng(seed).standard_normal((640, 4))
    shocks[600:, 0] += 2
    links = {(node, node + 1, 1): 0.9 for node in range(3)} | {(n, n, 1): 0.5 for n in range(4)}
    data = dated(driven(links, 640, 4, shocks=shocks) * [1e-3, 1, 50, 1])
    assert (data[600:].mean() / data[:600].std()).idxmax() != 0
    model = sd.fit(data[:600], workers=1).model
    ranked = model.rank_causes(data, "2024-01-26", data.index[-1])
    assert ranked["node"][0] == 0
    assert ranked["bits"][0] == pytest.approx(model.surprise(data)[600:][0].mean())
    assert ranked["bits"][1] < 1.5


def test_a_trial_in_which_a_node_was_set_is_left_out_of_its_equation():
    trials = driven(CHAIN, 800, 4).reshape(4, 200, 4)
    trials[:2, :, 1] = driven({}, 400, 1, seed=1).reshape(2, 200)
    model = with_edges(trials, EDGES, lag=2, interventions={0: [1], 1: [1]}).model
    assert model.diagnostics["rows"].tolist() == [792, 396, 792, 792]
    assert slope(model, 0, 1, 1)["estimate"] == pytest.approx(0.7, abs=0.12)
