"""Fitting spike trains: what is found, what is not, and what is refused."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import edge_set, outside

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.simulate.spikes import spikes

SECONDS = 400


def poisson(random, rate, seconds=SECONDS):
    return np.sort(random.uniform(0, seconds, random.poisson(rate * seconds)))


def driven(random, source, chance, delay, rate=5):
    caused = source[random.random(len(source)) < chance]
    return np.r_[poisson(random, rate), caused + delay + random.uniform(0, 0.001, len(caused))]


@pytest.fixture(scope="module")
def trains():
    """a excites b after 3.5 ms, b excites c after 12.5 ms, and a silences d for 1 to 7 ms."""
    random = np.random.default_rng(0)
    a = poisson(random, 10)
    b = driven(random, a, 0.4, 0.003)
    d = poisson(random, 15)
    since = d - a[np.searchsorted(a, d) - 1]
    d = d[(since < 0.001) | (since > 0.007)]
    return {"a": a, "b": b, "c": driven(random, b, 0.3, 0.012), "d": d, "e": poisson(random, 3)}


@pytest.fixture(scope="module")
def recording(trains):
    return sd.from_spikes(trains)


TRUTH = {("a", "b"), ("b", "c"), ("a", "d")}


def test_signs_delays_and_no_edge_along_a_chain(recording):
    network = sd.fit(recording)
    edges = network.edges.set_index("target")
    assert edge_set(network) == TRUTH and network.certificate.optimal
    assert edges["sign"].to_dict() == {"b": 1, "c": 1, "d": -1}
    assert edges.loc[["b", "c"], "delay_ms"].tolist() == pytest.approx([3.5, 12.5], abs=0.6)
    assert edges.loc["c", "lag"] in (12, 13)
    assert edges["bits_per_second"].tolist() == pytest.approx((1000 * edges["bits"]).tolist())


def test_information_is_the_poisson_value():
    random = np.random.default_rng(1)
    source = (np.floor(poisson(random, 5) * 1000) + 0.5) / 1000
    target = np.r_[poisson(random, 10), source[random.random(len(source)) < 0.1] + 0.004]
    low, high, share = 0.01, 0.11, 0.005  # spikes a step, and the share of steps at the high rate
    mean = low + share * (high - low)
    exact = share * high * math.log2(high / mean) + (1 - share) * low * math.log2(low / mean)
    assert sd.directed_information(sd.from_spikes([source, target]), 0, 1) == pytest.approx(
        exact, rel=0.2
    )


def test_a_mediator_accounts_for_an_indirect_coupling(recording):
    alone = sd.directed_information(recording, "a", "c", adjust=False)
    assert sd.directed_information(recording, "a", "c", given="b", adjust=False) < alone / 20
    assert sd.fit(recording, k="likely").parents["c"] == ("b",)
    assert sd.fit(recording, forbid=[("b", "c")], adjust=False).parents["c"] == ("a",)
    assert sd.fit(recording, forbid=[("b", "c")], covariates=["b"], adjust=False).parents["c"] == ()


@pytest.mark.parametrize("search", ["auto", "exact", "greedy"])
def test_every_search_finds_the_network(recording, search):
    assert edge_set(sd.fit(recording, 3, search=search)) == TRUTH


def test_structures_scores_and_stability(recording):
    assert edge_set(sd.fit(recording, in_degree=1, connected=True)) > TRUTH
    assert sd.fit(recording, 3, bootstrap=4).edges["stability"].min() >= 0.75
    assert set(sd.edge_scores(recording).stack().nlargest(3).index) == TRUTH
    assert edge_set(sd.full_graph(recording)) == TRUTH


def test_lag_and_step_set_the_window(trains, recording):
    assert edge_set(sd.fit(recording, lag=8)) == TRUTH - {("b", "c")}
    slow = sd.from_spikes({name: 20 * times for name, times in trains.items()})
    network = sd.fit(slow, estimator=sd.Spikes(step=0.02))
    assert edge_set(network) == TRUTH
    assert network.edges["delay_ms"].max() == pytest.approx(250, abs=12)


@pytest.mark.parametrize(
    "kind",
    [
        {"delays": (0.008, 0.02), "decay": 0.003},
        {"inhibition": 0.6, "rates": (10, 25)},
        {"bursts": 0.4, "drift": 0.7, "population_bursts": 0.3},
        {"efficacy": (0.15, 0.35)},
    ],
)
def test_simulated_networks(kind):
    simulation = spikes(15, **{"rates": (5, 12), "efficacy": (0.05, 0.1), "seed": 0} | kind)
    found, truth = edge_set(sd.fit(simulation.recording)), set(simulation.edges)
    assert len(found ^ truth) <= len(truth) / 10


def test_shared_rate_changes_are_edges_only_without_adjustment():
    shared = spikes(10, seconds=300, parents=0, population_bursts=1, seed=0).recording
    assert not edge_set(sd.fit(shared))
    assert len(edge_set(sd.fit(shared, adjust=False))) > 20


@pytest.mark.parametrize("jitter", [0, 0.001, 0.003])
def test_synchrony_has_no_direction(jitter):
    random = np.random.default_rng(0)
    shared = poisson(random, 2)
    trains = [np.r_[poisson(random, 5), random.normal(shared, jitter)] for _ in range(6)]
    assert not edge_set(sd.fit(sd.from_spikes(trains)))


@pytest.mark.parametrize("seed", range(3))
def test_a_hidden_unit_with_a_delay_for_each_child_makes_no_edges(seed):
    random = np.random.default_rng(seed)
    hidden = poisson(random, 5)
    trains = [driven(random, hidden, 0.3, delay) for delay in np.linspace(0.001, 0.006, 10)]
    assert not edge_set(sd.fit(sd.from_spikes(trains)))
    assert len(edge_set(sd.fit(sd.from_spikes(trains), adjust=False))) > 20


def test_paths_through_hidden_units_are_no_edges():
    simulation = spikes(40, parents=2, efficacy=(0.15, 0.4), seed=0)
    truth = {edge for edge in simulation.edges if max(edge) < 12}
    part = simulation.recording.select(np.arange(12))
    found = edge_set(sd.fit(part))
    assert found <= truth and len(found) >= 0.7 * len(truth)
    assert len(edge_set(sd.fit(part, adjust=False)) - truth) > 3


def test_a_sample_of_an_oscillating_network_with_dead_times():
    simulation = sd.simulate.cortex(40, regime="oscillating", dead_time=0.0015, seed=0)
    edges = sd.fit(simulation.recording).edges
    edges = edges.merge(simulation.synapses, "left", ["source", "target"])
    real = edges["weight"].notna()
    assert len(edges) > 15 and real.mean() >= 0.9
    assert (edges["sign"] == np.sign(edges["weight"]))[real].all()
    assert edges["probability"].mean() == pytest.approx(real.mean(), abs=0.1)


def test_a_dead_time_is_no_inhibition_and_hides_no_synapse():
    random = np.random.default_rng(0)
    source = poisson(random, 25)
    trains = [source, driven(random, source, 0.05, 0.003, 25), poisson(random, 25)]
    times, units = np.concatenate(trains), np.repeat(range(3), list(map(len, trains)))
    order = np.argsort(times)
    order = order[np.diff(times[order], prepend=-1) > 0.002]
    assert edge_set(sd.fit(sd.from_spikes(times[order], units[order]))) == {(0, 1)}


@pytest.mark.parametrize(("tick", "step"), [(0.0008, 0.0008), (0.0004, 0.0008), (1 / 30, 1 / 30)])
def test_a_step_is_whole_ticks_of_a_coarse_clock(tick, step):
    random = np.random.default_rng(0)
    trains = [np.round(np.unique(poisson(random, 40, 100) // tick) * tick, 4) for _ in range(4)]
    network = sd.fit(sd.from_spikes(trains))
    assert network.settings["step_seconds"] in [pytest.approx(step), pytest.approx(3 * tick)]
    assert not edge_set(network)


def test_a_metronome_is_no_source():
    trains = [np.arange(0, 100, 0.01), poisson(np.random.default_rng(0), 5, 100)]
    assert not edge_set(sd.fit(sd.from_spikes([*trains, trains[0] + 0.003])))


def test_no_coupling_spans_two_trials():
    random = np.random.default_rng(0)
    trials = [
        {"a": [*poisson(random, 5, 0.5), 0.499], "b": [0.001, *poisson(random, 5, 0.5)]}
        for _ in range(300)
    ]
    assert not edge_set(sd.fit(sd.from_spikes(trials, stop=0.5)))


def test_silent_and_copied_units_change_nothing_else(trains):
    with pytest.warns(sd.DataWarning) as caught:
        network = sd.fit(sd.from_spikes({"quiet": []} | trains | {"copy": trains["a"]}))
    assert edge_set(network) == TRUTH and len(network.nodes) == 7
    assert ["'quiet'" in str(each.message) for each in caught] == [True, False]
    assert "'a', 'copy'" in str(caught[1].message)


def test_a_delayed_copy_has_a_finite_value(trains):
    network = sd.fit(sd.from_spikes(trains | {"echo": trains["e"] + 0.001}))
    assert edge_set(network) == TRUTH | {("e", "echo")}
    assert 0.01 < network.edges["bits"].max() < 0.04


def test_the_order_of_units_and_threads_change_nothing(trains, recording):
    backwards = sd.from_spikes({name: trains[name][::-1] for name in reversed(trains)})
    first, second = sd.fit(recording, workers=1).edges, sd.fit(backwards, workers=2).edges
    assert first["source"].equals(second["source"])
    assert first["bits"].tolist() == pytest.approx(second["bits"].tolist(), rel=2e-4)


def test_counts_suit_the_other_estimators(trains):
    counts = sd.from_spikes(trains, bin_width=0.004)
    assert edge_set(sd.fit(counts, 1, estimator="discrete", lag=1)) == {("a", "b")}


def test_what_cannot_apply_is_refused(recording):
    with pytest.raises(sd.InputError, match="bin_width="):
        sd.fit(recording, estimator="gaussian")
    with pytest.raises(sd.InputError, match="needs event times"):
        sd.fit(sd.read(np.eye(3).repeat(20, axis=0)), estimator="spikes")
    with pytest.raises(sd.InputError, match="from_spikes"):
        sd.fit(np.eye(3).repeat(20, axis=0), estimator="spikes")
    with pytest.raises(sd.InputError, match="lengthen the step"):
        sd.fit(recording, lag=500)
    with pytest.raises(sd.InputError, match="longest has 10"):
        sd.fit(sd.from_spikes([[0.0012, 0.0051], [0.0095]]))
    with pytest.raises(sd.InputError, match="positive number of seconds"):
        sd.Spikes(step=0)


def test_milliseconds_read_as_seconds_draw_a_warning(trains):
    with pytest.warns(sd.DataWarning, match="not in seconds"):
        sd.fit(sd.from_spikes({name: 1000 * times for name, times in trains.items()}))


def test_the_command_line(trains, tmp_path):
    rows = [f"{name},{round(time * 30_000)}" for name in trains for time in trains[name]]
    (path := tmp_path / "spikes.csv").write_text("\n".join(["unit,sample", *rows]))
    result = CliRunner().invoke(main, ["fit", str(path), "--sample-rate=30000", "--format=json"])
    assert {(e["source"], e["target"]) for e in json.loads(result.stdout)["edges"]} == TRUTH


def test_outside_synapses():
    path = next(outside("synapses").glob("*.npz"))
    truth = {(int(a), int(b)) for a, b, weight in np.load(path)["marked_edges"] if abs(weight) > 0}
    assert len(edge_set(sd.fit(path)) ^ truth) <= 2
    assert len(truth - set(sd.edge_scores(path).stack().nlargest(len(truth)).index)) <= 1
