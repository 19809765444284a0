"""What real recordings contain besides links makes no edge, hides none, and is named."""

import numpy as np
import pandas as pd
import pytest
from helpers import edge_set, outside
from scipy.signal import butter, filtfilt, lfilter

import sparsedig as sd
from sparsedig.design.deterministic import Response, Season, Timeline, Trend, backfit

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

ROWS, NODES = 1200, 6
LINKS = {(0, 1), (2, 3), (3, 5)}
STEPS = np.arange(ROWS)[:, None]
SIZES = np.array([1.0, 0.7, 1.3, 0.9, 1.2, 0.8])


def series(seed, linked, trials=None, rows=ROWS):
    random = np.random.default_rng(seed)
    values = random.standard_normal((trials or 1, rows, NODES))
    weights = np.diag(random.uniform(0.2, 0.7, NODES))
    for link in LINKS if linked else ():
        weights[link] = 0.4
    for row in range(1, rows):
        values[:, row] += values[:, row - 1] @ weights
    return random, values if trials else values[0]


def slow(random, decay, columns=1):
    noise = random.standard_normal((ROWS, columns))
    return lfilter([(1 - decay**2) ** 0.5], [1, -decay], noise, axis=0)


def overwritten(values, rows, new, nodes=slice(None)):
    values[rows, nodes] = new
    return values


def evoked(random, x):
    peaks = 40 + 2 * np.arange(NODES) + random.normal(0, 3, (len(x), 1, 1))
    return x + 4 * random.normal(1, 0.3, (len(x), 1, 1)) * np.exp(
        -(((STEPS[:80] - peaks) / 7) ** 2)
    )


# How each spoils a recording, what the result then says, and how many trials of 80 rows it needs.
KINDS = {
    "outage": (lambda r, x: overwritten(x + 9, slice(300, 330), 0), "shared events"),
    "filled forward": (lambda r, x: overwritten(x, slice(300, 400), x[300]), "shared events"),
    "interpolated": (
        lambda r, x: overwritten(x, slice(300, 450), np.linspace(x[300], x[450], 150)),
        "shared events",
    ),
    "sentinel rows": (lambda r, x: overwritten(x, [200, 700], -999), "shared events"),
    "sentinel cells": (lambda r, x: np.where(r.random(x.shape) < 0.01, 9999, x), "glitches"),
    "artefacts": (
        lambda r, x: x + 12 * SIZES * np.exp(-((STEPS + 150) % 300) / 4),
        "shared events",
    ),
    "level shift": (lambda r, x: x + 3 * SIZES * (STEPS > 500), "level shift"),
    "close shifts": (
        lambda r, x: (
            x + sum(3 * r.normal(size=NODES) * (at < STEPS) for at in (300, 330, 700, 712))
        ),
        "level shifts",
    ),
    "growing season": (
        lambda r, x: x + (1 + STEPS / 200) * np.sin(np.pi * STEPS / 10 + np.arange(NODES)),
        "a cycle of 20 steps",
    ),
    "slow factor": (lambda r, x: x + slow(r, 0.97) * SIZES, "1 hidden factor"),
    "factor on three": (lambda r, x: x + slow(r, 0.95) * [1.5, 0, 1.5, 0, 1.5, 0], "hidden factor"),
    "common walk": (lambda r, x: x + 0.3 * r.normal(size=(ROWS, 1)).cumsum(0) * SIZES, "factor"),
    "exponential": (lambda r, x: np.exp(x), "a log scale"),
    "missing": (lambda r, x: np.where(r.random(x.shape) < 0.15, np.nan, x), ""),
    "drift by trial": (lambda r, x: x + r.normal(size=(25, 1, 1)) * STEPS[:80] / 20, "trial", 25),
    "varying response": (evoked, "a response", 25),
    "loud trial": (lambda r, x: x * np.r_[30, [1] * 24][:, None, None], "noisy stretches", 25),
}


def spoiled(kind, seed, linked):
    spoil, _, *trials = KINDS[kind]
    return spoil(*(series(seed, linked, trials[0], 80) if trials else series(seed, linked)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_nuisance_makes_no_edge_and_is_named(kind):
    networks = [sd.fit(spoiled(kind, seed, linked=False)) for seed in range(5)]
    assert sum(each.k for each in networks) <= 1
    assert sum(KINDS[kind][1] in " ".join(each.settings["adjusted_for"]) for each in networks) >= 4


@pytest.mark.parametrize("kind", KINDS)
def test_links_are_found_beside_it_with_any_k(kind):
    values = spoiled(kind, 7, linked=True)
    assert edge_set(sd.fit(values)) == LINKS
    edges = sd.fit(values, 5).edges
    assert set(edges[edges.significant].set_index(["source", "target"]).index) == LINKS


@pytest.mark.parametrize("kind", ["level shift", "slow factor", "varying response"])
def test_without_adjusting_it_makes_false_edges(kind):
    assert sd.fit(spoiled(kind, 0, linked=False), adjust=False).k >= 3


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda x: overwritten(x, slice(300, 450), 0, slice(3)), "glitches and outages"),
        (lambda x: overwritten(x, slice(None), x[STEPS[:, 0] // 3 * 3, :2], slice(2)), "sensors"),
    ],
    ids=["outage of half", "held"],
)
def test_states_that_stand_still_make_no_edge(spoil, named):
    networks = [sd.fit(spoil(series(seed, False)[1] > 0)) for seed in range(5)]
    assert sum(each.k for each in networks) <= 1
    assert all(named in " ".join(each.settings["adjusted_for"]) for each in networks)


def test_a_slow_sensor_keeps_its_links():
    values = series(0, linked=True, rows=4000)[1]
    values[:, [0, 5]] = values[np.arange(4000) // 4 * 4][:, [0, 5]]
    network = sd.fit(values)
    # A child also tells of its slow parent's unmeasured values, so it may point back at it.
    assert LINKS <= edge_set(network) <= LINKS | {(1, 0)}
    assert any("measured every 4 rows" in note for note in network.notes)


def test_the_notes_name_dates_and_series():
    values = overwritten(series(0, linked=True)[1], slice(100, 120), -999)
    values[500:540, 4] = values[500, 4]
    frame = pd.DataFrame(values, pd.date_range("2020-01-01", periods=ROWS), list("abcdef"))
    notes = " ".join(sd.fit(frame).notes)
    assert "2020-04-10 to 2020-04-29" in notes
    assert "'e' at 2021-05-15 to 2021-06-23" in notes


def test_an_edge_cannot_rest_on_one_trial():
    values = series(0, linked=False, trials=20, rows=150)[1]
    values[0, 1:, 1] = 0.98 * values[0, :-1, 0] + 0.2 * values[0, 1:, 1]
    values[0, :, :2] *= 2.5
    assert (0, 1) in edge_set(sd.fit(values, adjust=False))
    assert not sd.fit(values).k


def test_mixed_sensors_make_no_edge_and_a_warning():
    mixing = 0.5 ** np.abs(np.arange(NODES)[:, None] - np.arange(NODES))
    for seed in range(3):
        values = series(seed, linked=False, rows=3000)[1] @ mixing
        network = sd.fit(values)
        assert sd.fit(values, adjust=False).k > network.k == 0
        assert "pick up each other's signal" in " ".join(network.warnings)


def test_a_filter_brings_a_warning():
    values = filtfilt(*butter(4, 0.3), series(0, linked=True)[1], axis=0)
    assert "filtered" in " ".join(sd.fit(values).warnings)


def driven(seed, own, coupling, noise=None):
    random = np.random.default_rng(seed)
    values = random.standard_normal((2000, NODES)) + (noise(random) if noise else 0)
    for row in range(1, len(values)):
        values[row] += own * values[row - 1] + coupling(values[row - 1])
    return values


HUB = np.r_[0, [0.25] * (NODES - 1)]
FOLLOWS = np.arange(NODES) % 2


@pytest.mark.parametrize(
    ("own", "coupling", "noise", "expected"),
    [
        (np.r_[0.99, [0.3] * 5], lambda x: HUB * x[0], None, {(0, each) for each in range(1, 6)}),
        (1.0, lambda x: 0.2 * FOLLOWS * (np.roll(x, 1) - x), None, {(0, 1), (2, 3), (4, 5)}),
        (
            0.3,
            lambda x: HUB * x[0],
            lambda r: (r.random((2000, NODES)) < 0.005) * r.normal(0, 20, (2000, NODES)),
            {(0, each) for each in range(1, 6)},
        ),
        (
            0.3,
            lambda x: 0.3 * FOLLOWS * np.roll(x, 1),
            lambda r: r.standard_normal((2000, 1)),
            {(0, 1), (2, 3), (4, 5)},
        ),
    ],
    ids=["slow hub", "error correction", "rare shocks", "correlated noise"],
)
def test_links_that_resemble_a_nuisance_stay(own, coupling, noise, expected):
    assert edge_set(sd.fit(driven(0, own, coupling, noise))) == expected


def test_a_short_recording_of_levels_shows_a_link_between_changes():
    changes = np.random.default_rng(0).standard_normal((200, 8))
    changes[1:, 1] += 0.6 * changes[:-1, 0]
    assert edge_set(sd.fit(changes.cumsum(axis=0))) == {(0, 1)}


def test_consumption_leads_investment_and_output():
    found = edge_set(sd.fit(outside("tables/macrodata.csv")))
    assert found >= {("realcons", "realinv"), ("realcons", "realgdp")}


def test_backfitting_equals_one_regression_on_all_terms():
    values = series(0, linked=False, trials=6, rows=96)[1].reshape(-1, NODES)
    trials, steps = np.divmod(np.arange(len(values)), 96)
    time = Timeline(trials, trials, steps, np.ones(len(values)))
    gains = np.array([1.0, -1.0] * 3)
    of_trial, of_step = np.eye(6)[trials], np.eye(96)[steps]
    angles = 2 * np.pi * steps[:, None] * [1, 2] / 12
    sinusoids = np.hstack([np.sin(angles), np.cos(angles)])
    for terms, columns in (
        ((Trend(1, (200,)),), [of_trial * steps[:, None], np.arange(len(values))[:, None] >= 200]),
        ((Trend(), Response((tuple(gains),))), [of_step, of_step * gains[trials, None]]),
        ((Trend(), Season(12, 2)), [of_trial[:, [each]] * sinusoids for each in range(6)]),
    ):
        design = np.hstack([of_trial, *columns])
        expected = design @ np.linalg.lstsq(design, values - values.mean(axis=0))[0]
        assert backfit(values, terms, time) == pytest.approx(expected, abs=1e-8)
