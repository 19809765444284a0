"""The generators follow their stated laws, and the paper's experiment gives the paper's figures."""

import naive
import numpy as np
import pytest
from helpers import PAPER, edge_set

import sparsedig as sd
from sparsedig.simulate.experiment import game_ratios, paper_experiment

SMALL = {
    "consensus": {"rounds": 50},
    "spikes": {"seconds": 20},
    "cortex": {"seconds": 5, "neurons": 120},
    **{
        name: {"rows": 200}
        for name in ("boolean", "var", "nonlinear", "logistic_maps", "lorenz96", "mixed")
    },
}


def trials_of(recording):
    return np.split(recording.values, recording.trial_starts[1:])


def test_every_generator_is_exported():
    assert set(sd.simulate.__all__) == {*SMALL, "Simulation"}


@pytest.mark.parametrize("name", SMALL)
def test_a_seed_fixes_the_data_and_the_truth(name):
    first, again, other = (
        getattr(sd.simulate, name)(6, seed=seed, **SMALL[name]) for seed in (1, 1, 2)
    )
    assert first.table().equals(again.table())
    assert not first.table().equals(other.table())
    assert first.parents == again.parents
    assert tuple(first.parents) == first.recording.names
    assert len(set(first.edges)) == sum(map(len, first.parents.values())) > 0
    assert all(source != target and source in first.parents for source, target in first.edges)


def test_a_round_ends_at_consensus_or_after_its_steps():
    game = sd.simulate.consensus(rounds=300, steps=6, seed=0)
    rounds = trials_of(game.recording)
    assert len(rounds) == 300
    assert all(2 <= len(parents) <= 6 for parents in game.parents.values())
    for states in rounds:
        agreed = np.ptp(states, axis=1) == 0
        assert not agreed[:-1].any()
        assert len(states) == 7 or (len(states) < 7 and agreed[-1])


def test_a_player_weighs_the_ones_it_sees_by_one_bias():
    game = sd.simulate.consensus(rounds=20_000, seed=3)
    recording = game.recording
    rows = np.flatnonzero(recording.ages())
    for target, parents in enumerate(game.parents.values()):
        seen = [target, *map(recording.position, parents)]
        ones, picks = (
            recording.values[rows - 1][:, seen].sum(axis=1),
            recording.values[rows, target],
        )
        counts = np.arange(len(seen) + 1)
        visits = np.bincount(ones.astype(int))
        chances = np.bincount(ones.astype(int), picks) / visits
        assert (chances[0], chances[-1]) == (0, 1)
        biases = np.linspace(0.001, 0.999, 999)[:, None]
        laws = biases * counts / (biases * counts + (1 - biases) * counts[::-1])
        assert (np.abs(laws - chances) * np.sqrt(visits)).max(axis=1).min() < 2


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_gate_is_a_function_of_its_parents_but_for_the_noise(noise):
    network = sd.simulate.boolean(8, rows=5000, noise=noise, seed=0)
    table = network.table()
    for target, parents in network.parents.items():
        if parents:
            groups = table[target].groupby([table[each].shift() for each in parents])
            flips = np.minimum(groups.sum(), groups.size() - groups.sum()).sum() / len(table)
            assert flips == pytest.approx(noise, abs=0.02)
        else:
            assert table[target].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("lag", [1, 3])
def test_a_var_is_stable_and_has_the_stated_links(lag):
    simulation = sd.simulate.var(10, rows=5000, lag=lag, seed=lag)
    assert simulation.recording.values.std(axis=0).max() < 5
    network = sd.fit(simulation.recording, len(simulation.edges), lag=lag, estimator="gaussian")
    assert edge_set(network) == set(simulation.edges)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("var", {"nodes": 1}, "nodes"),
        ("var", {"lag": 0}, "lag"),
        ("var", {"rows": 10**10}, "limit"),
        ("boolean", {"noise": 0.7}, "noise"),
        ("boolean", {"rows": 2.5}, "rows"),
        ("consensus", {"rounds": 0}, "rounds"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(sd.InputError, match=message):
        getattr(sd.simulate, name)(**settings)


@pytest.mark.parametrize("seed", range(3))
def test_the_ratios_of_a_game_are_those_of_separate_fits(seed):
    game = sd.simulate.consensus(seed=seed)
    value, position = (
        naive.information("discrete", trials_of(game.recording)),
        game.recording.position,
    )
    truth = sum(value(position(node), map(position, each)) for node, each in game.parents.items())
    options = {"estimator": "discrete", **PAPER}
    expected = sd.fit(game.recording, 90, **options).curve["information"].tolist()
    expected += [sd.fit(game.recording, in_degree=each, **options).information for each in (1, 2)]
    assert game_ratios(game) == pytest.approx(np.array(expected) / truth)


def test_the_experiment_gives_the_figures_of_the_paper():
    means = paper_experiment().set_index(["approximation", "k"])["mean"]
    published = {
        ("k-sparse", 10): 50,
        ("k-sparse", 20): 80,
        ("in-degree 1", 10): 38,
        ("in-degree 2", 20): 70,
    }
    # The paper's figures are round ones. An independent NumPy version gave the closer ones.
    assert {key: means[key] for key in published} == pytest.approx(published, abs=5)
    assert [means[key] for key in published] == pytest.approx([53, 78, 39, 71], abs=2)
    assert means["k-sparse"].index.tolist() == list(range(91))
    assert means["k-sparse"].is_monotonic_increasing
