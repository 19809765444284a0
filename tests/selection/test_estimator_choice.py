"""The automatic choice of estimator, mixed tables, and settings."""

import numpy as np
import pandas as pd
import pytest
from helpers import PAPER, edge_set, numbers, scorer_for, symbols
from linear_series import KINDS, linear_series
from scipy.signal import lfilter

import sparsedig as sd
from sparsedig import simulate
from sparsedig.cli.flags import keywords_from
from sparsedig.estimators import Mixed
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.selection.estimator import (
    Candidates,
    estimator_from_settings,
    nonlinear_or_linear,
)


def reconsidered(data, lag=1, forbidden=()):
    design = sd.Gaussian().design(sd.read(data, transpose=False))
    covered = ~np.eye(design.nodes, dtype=bool)
    for edge in forbidden:
        covered[edge] = False
    first = Candidates(np.arange(design.nodes), sd.Gaussian(), sd.Nonlinear())
    design = design.with_lags(lag, np.full(design.nodes, lag))
    with Runner(1) as runner:
        chosen = nonlinear_or_linear(first, design, covered, Options(lag=lag), runner)
    return chosen.estimator, chosen.notes


@pytest.mark.parametrize("kind", KINDS)
def test_linear_data_keeps_the_linear_estimator(kind):
    for seed, (rows, nodes) in enumerate([(100, 5), (500, 8), (2000, 20), (300, 100)] * 2):
        data = linear_series(kind, seed, rows, nodes)
        assert reconsidered(data, 1 + seed // 4) == (sd.Gaussian(), ())


@pytest.mark.parametrize("nodes", [4, 300])
def test_one_product_is_detected_and_named_unless_it_is_forbidden(nodes):
    data = np.random.default_rng(0).standard_normal((1000, nodes))
    data[1:, 0] += data[:-1, 2] * data[:-1, 3]
    data[500, 1] = np.nan
    estimator, (note,) = reconsidered(data)
    assert estimator == sd.Nonlinear()
    assert "0 depends nonlinearly on 2 and 3" in note
    assert reconsidered(data, forbidden=[(2, 0)])[0] == sd.Gaussian()


def test_a_slight_bend_is_not_worth_the_wider_model():
    data = np.random.default_rng(0).standard_normal((100_000, 2))
    data[1:, 1] += data[:-1, 0] + 0.05 * data[:-1, 0] ** 2
    assert reconsidered(data)[0] == sd.Gaussian()


def test_defaults_recover_a_mixed_table():
    simulation = simulate.mixed(12, seed=0)
    assert edge_set(sd.fit(simulation.recording)) == set(simulation.edges)


@pytest.mark.parametrize("estimator", [Mixed(), sd.Nonlinear()], ids=repr)
@pytest.mark.parametrize(("states", "kept"), [(2, 0.2), (2, 0.8), (2, 1), (4, 0.2), (4, 1)])
def test_a_categorical_target_is_worth_about_what_counting_finds(estimator, states, kept):
    random = np.random.default_rng(0)
    codes = random.integers(0, states, (5000, 2))
    codes[1:, 1] = np.where(random.random(4999) < kept, codes[:-1, 0], codes[1:, 1])
    table = pd.DataFrame(np.array(list("abcd"))[codes]).assign(level=random.random(5000))
    counted = sd.directed_information(codes, 0, 1, **PAPER)
    assert scorer_for(estimator, table).raw(1, (0,)) == pytest.approx(counted, rel=0.15)


def test_a_copied_coin_does_not_outbid_two_continuous_bits():
    data = np.random.default_rng(0).standard_normal((2000, 4))
    data[:, 0] = data[:, 0] > 0
    data[:, 1] = np.roll(data[:, 0], 1)
    data[1:, 3] += 4 * data[:-1, 2]
    network = sd.fit(data, 2)
    assert network.certificate.optimal
    assert edge_set(network.at(1)) == {(2, 3)}
    assert network.edges["bits"].tolist() == pytest.approx([2.04, 1], abs=0.06)


def test_the_rarest_of_many_categories_are_merged_with_a_warning():
    random = np.random.default_rng(0)
    codes = random.geometric(0.15, 2000)
    table = pd.DataFrame({"word": [f"w{each}" for each in codes], "y": random.normal(size=2000)})
    table["y"] += np.roll(codes % 2, 1)
    with pytest.warns(sd.DataWarning, match="more than 16 categories.*'word'"):
        assert edge_set(sd.fit(table, estimator="gaussian")) == {("word", "y")}


@pytest.mark.parametrize(
    ("flags", "estimator"),
    [
        ({"bins": 3, "binning": "width"}, sd.Discrete(3, "width")),
        ({"ordinal": 3, "estimator": "discrete"}, sd.Discrete(ordinal=3)),
        ({"knots": 0, "products": False}, sd.Nonlinear(0, False)),
        ({"neighbours": 9, "estimator": "auto", "bins": None}, sd.Knn(9)),
    ],
)
def test_settings_come_from_flags_and_back_from_a_result(flags, estimator):
    assert keywords_from(flags) == {"estimator": estimator}
    network = sd.fit(numbers(0, 200, 3), 1, estimator=estimator, lag=1)
    assert estimator_from_settings(network.settings) == estimator


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"bins": 3, "estimator": "knn"}, "--bins is a setting of the discrete"),
        ({"bins": 3, "knots": 2}, "--knots is a setting of the nonlinear"),
        ({"bins": 3, "ordinal": 3}, "not both"),
        ({"binning": "width"}, "needs --bins"),
        ({"bins": 1}, "from 2 to 65,536"),
        ({"ordinal": 9}, "from 2 to 8"),
        ({"knots": -1}, "from 0 to 16"),
        ({"neighbours": 0}, "from 1 to 1,000"),
    ],
)
def test_bad_settings_are_refused(flags, message):
    with pytest.raises(sd.InputError, match=message):
        keywords_from(flags)


def test_an_unknown_estimator_cannot_be_rebuilt():
    with pytest.raises(sd.InputError, match="'custom' cannot be rebuilt"):
        estimator_from_settings({"estimator": "custom"})


@pytest.mark.parametrize("seed", range(3))
def test_ratings_with_faint_links_get_straight_lines(seed):
    simulation = simulate.var(12, rows=1500, lag=2, seed=seed)
    ratings = pd.DataFrame(simulation.recording.values, columns=simulation.recording.names)
    ratings = ratings.round().clip(-3, 3)
    chosen, counted = sd.fit(ratings), sd.fit(ratings, estimator="discrete")
    assert len(chosen.settings["additive"]) > 8 and not chosen.warnings
    assert edge_set(chosen) >= set(simulation.edges) > edge_set(counted)


@pytest.mark.parametrize("seed", range(3))
def test_gates_and_noise_of_several_states_keep_their_tables(seed):
    assert sd.fit(symbols(seed, 1000, [4] * 10)).settings["estimator"] == "discrete"
    noise = np.random.default_rng(seed).integers(0, 5, (1000, 10))
    assert sd.fit(noise).settings["estimator"] == "discrete"


def test_bursts_of_shared_variance_are_no_sign_of_a_product():
    for seed in range(30):
        random = np.random.default_rng(seed)
        level = lfilter([0.2], [1, -0.97], random.standard_normal(1100))[100:, None]
        data = random.standard_normal((1000, 8)) * np.exp(level)
        assert reconsidered(data, lag=10) == (sd.Gaussian(), ())
