"""Linear models, against statsmodels and against closed forms."""

import numpy as np
import pandas as pd
import pytest
from helpers import numbers
from linear_models import CHAIN, EDGES, PLAIN, driven, responses, slope, with_edges
from numpy.testing import assert_allclose
from statsmodels.api import OLS, add_constant
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.stats.stattools import jarque_bera
from statsmodels.tsa.api import VAR

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")


@pytest.fixture(scope="module")
def complete():
    data = 50 + numbers(3, 400, 3) * [1, 30, 0.02]
    return data, sd.fit(data, 6, lag=2, **PLAIN).model, VAR(data).fit(2)


def test_a_complete_graph_has_the_coefficients_of_statsmodels(complete):
    _, model, theirs = complete
    table = model.coefficients.sort_values(["lag", "source", "target"])
    assert list(table) == ["source", "target", "lag", "estimate", "std_error", "lower", "upper"]
    assert "do not allow for their selection" in table.attrs["intervals"] == model.notes[0]
    assert_allclose(table["estimate"], theirs.params[1:].ravel(), rtol=1e-7)
    assert_allclose(table["std_error"], theirs.stderr[1:].ravel(), rtol=1e-7)
    assert_allclose(model.intercepts, theirs.intercept, rtol=1e-7)


def test_predictions_and_forecasts_are_those_of_statsmodels(complete):
    data, model, theirs = complete
    assert model.predict(data)[:2].isna().all(axis=None)
    assert_allclose(model.predict(data)[2:], theirs.fittedvalues, rtol=1e-9)
    for given, end in ((None, 400), (data[:100], 100)):
        found = model.forecast(6, given, level=0.8)[["estimate", "lower", "upper"]].to_numpy()
        expected = theirs.forecast_interval(data[end - 2 : end], 6, alpha=0.2)
        assert_allclose(found.reshape(3, 6, 3).T, expected, rtol=1e-8)


@pytest.mark.parametrize("orthogonal", [False, True])
def test_responses_and_their_bands_are_those_of_statsmodels(complete, orthogonal):
    _, model, theirs = complete
    found = theirs.irf(3)
    expected = found.orth_irfs if orthogonal else found.irfs
    assert_allclose(responses(model, 3, orthogonal=orthogonal), expected, rtol=1e-6)
    lower, upper = (responses(model, 3, end, orthogonal=orthogonal) for end in ("lower", "upper"))
    assert_allclose((upper - lower) / 3.92, found.stderr(orth=orthogonal), rtol=0.15, atol=1e-12)


def test_connectedness_is_the_variance_decomposition(complete):
    _, model, theirs = complete
    table = model.connectedness(5, orthogonal=True).table
    assert_allclose(table / 100, theirs.fevd(5).decomp[:, -1], rtol=1e-6)
    shares = ((theirs.ma_rep(4) @ theirs.sigma_u) ** 2).sum(axis=0) / theirs.sigma_u.diagonal()
    shares *= 100 / shares.sum(axis=1, keepdims=True)
    found, others = model.connectedness(5), shares - np.diag(shares.diagonal())
    assert_allclose(found.table, shares, rtol=1e-6)
    assert_allclose(found.indices["net"], others.sum(axis=0) - others.sum(axis=1), rtol=1e-6)
    assert found.total == pytest.approx(others.sum() / 3)


def test_diagnostics_are_the_usual_tests(complete):
    _, model, theirs = complete
    found, left = model.diagnostics.loc[1], theirs.resid[:, 1]
    assert found["noise"] == pytest.approx(theirs.sigma_u[1, 1] ** 0.5)
    assert found["ljung_box_p"] == pytest.approx(acorr_ljungbox(left, [10])["lb_pvalue"].item())
    assert found["mcleod_li_p"] == pytest.approx(acorr_ljungbox(left**2, [10])["lb_pvalue"].item())
    assert found["jarque_bera_p"] == pytest.approx(jarque_bera(left)[1])


def test_an_adjusted_fit_has_robust_errors():
    data = driven(CHAIN, 400, 4)
    model = with_edges(data, EDGES, lag=1, adjust=True).model
    theirs = OLS(data[1:, 1], add_constant(data[:-1, :2])).fit(cov_type="HC2", use_t=True)
    found = slope(model, 0, 1, 1)
    assert_allclose(found[["std_error", "lower", "upper"]], [theirs.bse[1], *theirs.conf_int()[1]])


def test_the_spectrum_of_two_series_has_its_closed_form():
    shocks = np.random.default_rng(1).standard_normal((600, 2)) @ [[1, 0.4], [0, 1]]
    data = driven(
        {(0, 0, 1): 1.0, (0, 0, 2): -0.6, (0, 1, 1): 0.3, (1, 0, 2): 0.1}, 600, 2, 0, shocks
    )
    clock = pd.to_timedelta(np.arange(600) * 4, "ms")
    found = sd.fit(pd.DataFrame(data, clock), 2, lag=2, **PLAIN).model.spectrum(edges=[(0, 1)])
    assert (found.attrs["unit"], found["frequency"].max()) == ("Hz", pytest.approx(125))
    theirs, turns = (
        VAR(data).fit(2),
        np.exp(-2j * np.pi * np.outer(found["frequency"] / 250, [1, 2])),
    )
    transfer, noise = (
        np.linalg.inv(np.eye(2) - np.tensordot(turns, theirs.coefs, 1)),
        theirs.sigma_u,
    )
    power = (transfer @ noise @ transfer.conj().mT)[:, 1, 1].real
    causal = (noise[0, 0] - noise[0, 1] ** 2 / noise[1, 1]) * np.abs(transfer[:, 1, 0]) ** 2
    assert_allclose(found["bits"], -np.log2(1 - causal / power) / 2, atol=1e-8)


def test_a_spectrum_integrates_to_the_information_given_the_other_parents():
    links = {(0, 0, 1): 0.6, (0, 1, 1): 0.5, (0, 2, 2): 0.5, (1, 2, 1): 0.4, (3, 0, 1): 0.5}
    data = driven(links, 500, 4)
    model = with_edges(data, [(0, 1), (0, 2), (1, 2), (3, 0)], lag=2).model
    found = model.spectrum({"low": (0, 0.13), "high": (0.13, 9)}, edges=[(0, 2)]).iloc[0]
    # The model's own autocovariances give the best prediction from a long past of nodes 1 and 2.
    impulse = responses(model, 200, level=None, orthogonal=True)
    lagged = [
        np.einsum("tis,tjs->ij", impulse[lag:], impulse[: 201 - lag])[1:3, 1:3] for lag in range(41)
    ]
    whole = np.block(
        [[lagged[b - a] if b >= a else lagged[a - b].T for b in range(41)] for a in range(41)]
    )
    left = whole[1, 1] - whole[1, 2:] @ np.linalg.solve(whole[2:, 2:], whole[2:, 1])
    bits = np.log2(left**0.5 / model.diagnostics["noise"][2])
    assert found["total"] == pytest.approx(bits, rel=1e-6)
    assert found["low"] + found["high"] == pytest.approx(bits, rel=1e-6)
    assert found["low"] / 0.13 > found["high"] / 0.37


def test_a_random_walk_has_no_spectrum():
    data = driven({(0, 0, 1): 1.002, (0, 1, 1): 0.5}, 3000, 2)
    with pytest.raises(sd.InputError, match="does not fade"):
        with_edges(data, [(0, 1)], lag=1).model.spectrum()


def test_a_smaller_budget_has_the_model_of_its_own_graph():
    data = driven(CHAIN, 300, 4)
    part, alone = (
        net.model
        for net in (sd.fit(data, 4, lag=2, **PLAIN).at(2), sd.fit(data, 2, lag=2, **PLAIN))
    )
    pd.testing.assert_frame_equal(part.coefficients, alone.coefficients)
    pd.testing.assert_frame_equal(part.connectedness().table, alone.connectedness().table)
    assert len(part.coefficients) == 2 * (4 + 2)


def test_a_long_delay_keeps_its_place():
    data = driven({(0, 1, 37): 0.8}, 1500, 3) * [2, 10, 1]
    model = sd.fit(data, workers=1).model
    assert slope(model, 0, 1, 37)["estimate"] == pytest.approx(4, abs=0.4)
    assert responses(model, 40, level=None)[:, 1, 0].argmax() == 37
    ahead = model.forecast(30).query("target == 1")["estimate"]
    assert np.corrcoef(ahead, data[-37:-7, 0])[0, 1] > 0.95


def test_same_step_edges_act_at_once_but_are_not_seen_ahead():
    shocks = np.random.default_rng(0).uniform(-1, 1, (1200, 3))
    data = driven({(0, 0, 1): 0.7, (0, 1, 0): 0.8, (1, 2, 1): 0.5}, 1200, 3, shocks=shocks)
    model = sd.fit(data, same_step=True, lag=1, adjust=False, workers=1).model
    assert slope(model, 0, 1, 0)["estimate"] == pytest.approx(0.8, abs=0.08)
    assert_allclose(responses(model, 1)[:, :, 0], [[1, 0.8, 0], [0.7, 0.56, 0.4]], atol=0.08)
    assert_allclose(model.predict(data).iloc[-1], model.forecast(1, data[:-1])["estimate"])
    data[-1, :2] += [5, 4]
    assert model.surprise(data).iloc[-1, 0] > 20 > 4 > model.surprise(data).iloc[-1, 1]
    with pytest.raises(sd.InputError, match="within one step"):
        model.spectrum()


@pytest.mark.parametrize("analysis", [sd.fit, sd.full_graph])
def test_extreme_units_are_given_back(analysis):
    data = driven(CHAIN, 300, 4)
    plain, scaled = (
        analysis(data * each, lag=2, **PLAIN).model for each in (1, [1e-90, 1e80, 1, 1])
    )
    assert slope(scaled, 0, 1, 1)["upper"] == pytest.approx(1e170 * slope(plain, 0, 1, 1)["upper"])
    assert_allclose(scaled.forecast(1)["lower"], plain.forecast(1)["lower"] * [1e-90, 1e80, 1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.forecast(0), "whole number from 1"),
        (lambda model: model.forecast(10**9), "at most"),
        (lambda model: model.forecast(3, level=95), "between 0 and 1"),
        (lambda model: model.forecast(3, np.ones((1, 3))), "2 successive rows"),
        (lambda model: model.impulse_response(10**7), "fewer sources"),
        (lambda model: model.impulse_response(sources="z"), "no node 'z'"),
        (lambda model: model.predict(np.ones((9, 2))), "lacks these nodes"),
        (lambda model: model.spectrum({"alpha": (8, 12)}), "sample_rate"),
        (lambda model: model.spectrum({"alpha": (2, 1)}), "lower and a higher"),
        (lambda model: model.spectrum(edges=(0, 1)), "is a pair"),
        (lambda model: model.effect(0, 0), "not an edge"),
        (lambda model: model.rank_causes(np.eye(9, 3), "2020-01-01"), "row numbers"),
        (lambda model: model.rank_causes(np.eye(9, 3), 0, 1), "earlier rows"),
    ],
)
def test_bad_requests_are_refused(complete, call, message):
    with pytest.raises(sd.InputError, match=message):
        call(complete[1])
