"""Weights from a target's own variance, and responses that are spread over many steps."""

import numpy as np
import pytest
from helpers import edge_set
from scipy.signal import lfilter

import sparsedig as sd
from sparsedig.design.local_variance import moving_mean

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sparsedig.errors.DataWarning"
)


@pytest.mark.parametrize("hole", [None, 2])
def test_the_moving_mean_equals_a_loop(hole):
    random = np.random.default_rng(0)
    squares = np.where(random.random(60) < 0.2, np.nan, random.random(60))
    away = np.abs(np.arange(60) - np.arange(60)[:, None])
    expected = [np.nanmean(squares[(row <= 7) & (row > (hole or -1))]) for row in away]
    assert moving_mean(squares, 7, hole) == pytest.approx(expected)


def test_a_link_that_shows_only_in_quiet_times_is_found():
    random = np.random.default_rng(0)
    scales = np.exp(2 * np.sin(np.arange(1500)[:, None] / 60 + [0, 3, 1.5]))
    values = scales * random.standard_normal((1500, 3))
    values[1:, 1] += 0.02 * values[:-1, 0]
    values[700:720, 1] = np.nan
    net = sd.fit(values)
    assert "changing variance" in net.settings["adjusted_for"]
    assert edge_set(net) == edge_set(sd.fit(values * [1e3, 1e-2, 7] + 5)) == {(0, 1)}
    assert not edge_set(sd.fit(values, adjust=False))


@pytest.mark.parametrize("degrees", [1.5, 3, 100])
def test_heavy_tails_alone_are_no_change_of_variance(degrees):
    values = np.random.default_rng(1).standard_t(degrees, (2000, 5))
    assert sd.fit(values, lag=1).specification["nuisance"]["variance"] is None


def test_a_spread_response_is_reported_at_its_middle():
    random = np.random.default_rng(0)
    flows = lfilter([0.1], np.poly([0.98, 0.9]), random.standard_normal((3, 3000)))
    response = np.exp(-(((np.arange(80) - 40) / 15) ** 2))
    flows[1] = 0.3 * flows[1] + lfilter(response / response.sum(), [1], flows[0])
    edges = sd.fit(flows.T + 0.1 * random.standard_normal((3000, 3))).edges
    assert list(zip(edges.source, edges.target, strict=True)) == [(0, 1)]
    assert 30 <= edges.lag[0] <= 50
