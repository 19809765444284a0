"""The large network has the rates, the regimes and the dead time that it is asked for."""

import numpy as np
import pytest

import sparsedig as sd


def population(regime):
    """The rate of 100 units, and their summed count in bins of 5 ms."""
    times = sd.simulate.cortex(100, seconds=30, regime=regime, rates=(5, 5), seed=0).recording.times
    return len(times) / 3000, np.bincount((times * 200).astype(int), minlength=6000)[:6000]


def test_the_regimes_differ_in_timing_and_not_in_rate():
    rates, counts = zip(*map(population, ["asynchronous", "oscillating", "bursting"]), strict=True)
    assert rates == pytest.approx([5] * 3, rel=0.25)
    powers = [np.abs(np.fft.rfft(each)) ** 2 for each in counts]
    slow, gamma = (
        [each[30 * low : 30 * high].mean() for each in powers] for low, high in [(1, 4), (37, 43)]
    )
    assert gamma[1] > 2 * max(gamma[0], gamma[2]) and slow[2] > 2 * max(slow[:2])


def test_an_electrode_misses_close_spikes_and_a_neuron_has_one_sign():
    simulation = sd.simulate.cortex(8, seconds=60, neurons=200, dead_time=0.002, seed=0)
    times, units = simulation.recording.times, simulation.recording.units
    assert np.diff(times[units < 4]).min() >= 0.002 > np.diff(times).min()
    synapses = simulation.synapses
    assert set(zip(synapses["source"], synapses["target"], strict=True)) == set(simulation.edges)
    assert np.sign(synapses["weight"]).groupby(synapses["source"]).nunique().max() == 1


@pytest.mark.parametrize(
    "setting",
    [{"neurons": 10}, {"regime": "calm"}, {"rates": (0, 1)}, {"decay": 0}, {"seconds": 1e9}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(sd.InputError, match=next(iter(setting))):
        sd.simulate.cortex(**setting)
