"""Experiments, in which the links carry an input or a trial's start from series to series."""

import numpy as np
import pytest
from helpers import edge_set
from scipy.signal import lfilter

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

LINKS = {(0, 1), (1, 2), (3, 4), (3, 5)}


def experiment(dose, spread):
    """Trial t gives node t a dose at steps 3 to 10, and starts some way from rest."""
    random, weights = np.random.default_rng(0), 0.5 * np.eye(8)
    weights[*zip(*LINKS, strict=True)] = 0.4
    values = 0.2 * random.standard_normal((8, 20, 8))
    values[:, 0] += spread * (1 + random.standard_normal((8, 8)))
    values[np.arange(8), 3:11, np.arange(8)] += dose
    for step in range(1, 20):
        values[:, step] += values[:, step - 1] @ weights
    return values + 0.1 * random.standard_normal(values.shape)


def test_a_dose_is_left_out_of_its_own_series_and_shows_the_links():
    network = sd.fit(experiment(dose=1.5, spread=0))
    assert edge_set(network) == LINKS and network.settings["adjusted_for"] == ["outside inputs"]
    expected = [[20 * node + 3, 20 * node + 11, node] for node in range(8)]
    assert network.specification["nuisance"]["inputs"] == expected


def test_trials_that_relax_keep_their_opening_rows():
    network = sd.fit(experiment(dose=0, spread=3))
    assert edge_set(network) == LINKS and network.settings["target_lag"] == 1


def test_a_hidden_factor_that_passes_for_inputs_makes_no_edge():
    random = np.random.default_rng(1)
    factor = lfilter([0.19**0.5], [1, -0.9], random.standard_normal((10, 100, 1)), axis=1)[:, 60:]
    values = lfilter([1], [1, -0.4], random.standard_normal((10, 40, 8)), axis=1)
    network = sd.fit(values + factor * random.uniform(0.5, 1.5, 8))
    assert network.settings["adjusted_for"] == ["outside inputs", "1 hidden factor"]
    assert not network.k
