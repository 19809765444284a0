"""Links are found at their own delays, and every analysis then applies them."""

import numpy as np
import pandas as pd
import pytest
from helpers import edge_set
from scipy.signal import lfilter

import sparsedig as sd
from sparsedig.selection import windows

DELAYS = {(0, 1): 30, (0, 2): 34, (3, 2): 1, (2, 4): 90}


def linked(seed, rows=2000, shape=lambda source: 0.6 * source):
    values = np.random.default_rng(seed).standard_normal((rows, 5))
    for (source, target), delay in DELAYS.items():
        values[delay:, target] += shape(values[:-delay, source])
    return values


def delays_of(network):
    edges = network.edges
    return dict(zip(zip(edges.source, edges.target, strict=True), edges.lag, strict=True))


class Correlation(sd.Estimator):
    def information(self, present, history, sources):
        def left(columns):
            return np.linalg.lstsq(np.c_[np.ones(len(present)), columns], present)[1].item()

        return np.log2(left(history) / left(np.c_[history, sources])) / 2


@pytest.mark.parametrize("estimator", ["auto", "copula", "mixed", "nonlinear", sd.Discrete(bins=3)])
def test_each_link_has_its_own_delay(estimator):
    network = sd.fit(linked(1), estimator=estimator)
    assert delays_of(network) == DELAYS  # so 1 → 2, at 4 steps, has been explained away
    assert (network.settings["lag"], network.settings["max_lag"]) == (90, 199)
    assert network.specification["lag"] == 1
    assert any("Delays up to 199 were searched" in note for note in network.notes)


@pytest.mark.parametrize("estimator", [Correlation(), "knn"])
def test_estimators_of_samples_get_the_delayed_samples(estimator):
    values = linked(2, 500)[:, :2]
    assert sd.directed_information(values, 0, 1, estimator=estimator) > 0.15
    assert sd.directed_information(values, 0, 1, estimator=estimator, max_lag=20) < 0.08


def test_a_curve_is_found_at_a_long_delay():
    values = linked(3, shape=lambda source: np.abs(source) - 0.8)
    assert delays_of(sd.fit(values, estimator="nonlinear")) == DELAYS


def test_a_gate_at_short_lags_is_found_beside_a_long_delay():
    values = np.random.default_rng(4).integers(0, 2, (3000, 5))
    values[3:, 2] = values[:-3, 0] ^ values[2:-1, 1]
    values[70:, 4] &= values[:-70, 3]
    assert delays_of(sd.fit(values)) == {(0, 2): 3, (1, 2): 1, (3, 4): 70}


def test_a_weak_link_shows_once_a_strong_one_is_allowed_for():
    values = np.random.default_rng(5).standard_normal((2000, 3))
    values[80:, 2] += 30 * values[:-80, 0] + 0.3 * values[60:-20, 1]
    assert delays_of(sd.fit(values)) == {(0, 2): 80, (1, 2): 20}


def test_a_spread_response_gets_a_window():
    values = np.random.default_rng(6).standard_normal((3000, 3))
    values[:, 1] += lfilter([0] * 40 + [0.3, 0.6, 0.3], [1], values[:, 0])
    network = sd.fit(values)
    assert delays_of(network) == {(0, 1): 41}
    assert network.specification["delays"] == [{"source": 0, "target": 1, "lags": [40, 41, 42]}]


def test_links_between_the_changes_of_walks_are_found():
    found = delays_of(sd.fit(linked(7).cumsum(axis=0)))
    assert found.keys() == DELAYS.keys()
    assert all(0 <= found[edge] - delay <= 1 for edge, delay in DELAYS.items())


def test_units_change_nothing():
    values = linked(8)
    scaled = values * [1e-6, 1, 1e6, 3, 1e3] + [0, 1e4, 0, -7, 1]
    assert sd.fit(scaled).specification["delays"] == sd.fit(values).specification["delays"] != []


def test_lag_and_max_lag_limit_the_search():
    limited, fixed = sd.fit(linked(1), max_lag=34), sd.fit(linked(1), lag=2)
    assert edge_set(limited) == DELAYS.keys() - {(2, 4)}
    assert any("larger max_lag= may find more" in note for note in limited.notes)
    assert edge_set(fixed) == {(3, 2)}
    assert "max_lag" not in fixed.settings
    values = np.random.default_rng(0).standard_normal((2000, 2))
    values[700:, 1] += values[:-700, 0]
    assert delays_of(sd.fit(values, max_lag=800)) == {(0, 1): 700}


def test_short_trials_keep_their_opening_rows():
    values = np.random.default_rng(9).standard_normal((60, 50, 4))
    values[:, 20:, 1] += values[:, :-20, 0]
    values[:, 1:6, 3] += 2 * values[:, :5, 2]
    network = sd.fit(values, adjust=False)
    assert delays_of(network) == {(0, 1): 20, (2, 3): 1}
    assert network.settings["rows"] == 60 * 49


def test_a_covariate_is_conditioned_on_at_its_own_delays():
    assert (1, 2) in edge_set(sd.fit(linked(1), forbid=[(0, 2)]))
    assert edge_set(sd.fit(linked(1), covariates=[0])) == {(3, 2), (2, 4)}


def test_every_analysis_applies_the_delays(tmp_path):
    values, path = linked(10), tmp_path / "net.json"
    network = sd.fit(values, bootstrap=4)
    assert network.edges.stability.tolist() == [1.0] * 4
    assert delays_of(sd.full_graph(values)) == DELAYS
    assert set(sd.edge_scores(values).stack().nlargest(4).index) == DELAYS.keys()
    network.save(path)
    assert sd.score_graph(values, path).information == pytest.approx(network.information)
    assert sd.score_graph(linked(11), path).information > 0.9 * network.information


def test_a_product_of_two_delayed_sources_counts_for_both():
    values = np.random.default_rng(12).standard_normal((2000, 4))
    first, second = values[:-50, 0], values[30:-20, 1]
    values[50:, 2] += 0.5 * (first + second) + first * second
    with_products, without = (
        sd.fit(values, estimator=sd.Nonlinear(products=each)) for each in (True, False)
    )
    assert delays_of(with_products) == delays_of(without) == {(0, 2): 50, (1, 2): 20}
    assert with_products.information > without.information + 0.3


@pytest.mark.filterwarnings("ignore:Missing values")
def test_categories_and_missing_values_keep_their_delays():
    frame = pd.DataFrame(linked(13))
    frame[0] = pd.cut(frame[0], [-9, -0.5, 0.5, 9], labels=["b", "a", "c"]).astype(str)
    frame.iloc[500:1800:300, 3] = np.nan
    for adjust in (True, False):
        assert delays_of(sd.fit(frame, 4, adjust=adjust)) == DELAYS


def test_a_checkpoint_tells_delays_apart(tmp_path):
    options = {"k": 2, "checkpoint": tmp_path / "work", "estimator": sd.Discrete(bins=2)}
    for max_lag in (None, 20, None):
        kept = sd.fit(linked(1), max_lag=max_lag, **options)
        fresh = sd.fit(linked(1), max_lag=max_lag, **options | {"checkpoint": None})
        assert kept.edges.equals(fresh.edges)


def test_delays_that_memory_cannot_hold_are_named(monkeypatch):
    monkeypatch.setattr(windows, "MAX_COLUMNS", 7)
    with pytest.warns(sd.DataWarning, match="Only the 2 shortest of 3 delays"):
        assert edge_set(sd.fit(linked(1))) == DELAYS.keys() - {(2, 4)}


def test_independent_series_rarely_get_a_delay():
    series = (np.random.default_rng(seed).standard_normal((1000, 6)) for seed in range(40))
    fits = [sd.fit(lfilter([1], [1, -0.8], each, axis=0)) for each in series]
    assert sum(bool(each.specification["delays"]) for each in fits) <= 2


def test_no_lag_stands_in_for_the_interaction_of_a_gates_inputs():
    random = np.random.default_rng(0)
    values = random.integers(0, 2, (20_000, 4))
    # Node 2 makes the inputs agree seven steps later, which tells of their product and no more.
    values[7:, 1] = np.where(values[:-7, 2], values[7:, 0], values[7:, 1])
    values[1:, 3] = values[:-1, 0] & values[:-1, 1] ^ (random.random(19_999) < 0.1)
    network = sd.fit(values, targets=[3])
    assert edge_set(network) == {(0, 3), (1, 3)} and not network.specification["delays"]
