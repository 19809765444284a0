"""The spike estimator: accuracy, false alarms, speed and memory.

Arguments choose the sections: cortex, hidden, accuracies, false_alarms, speed.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import spike_baselines as baselines
from scipy.special import expit
from timing import best_time, header, peak_megabytes, row

import sparsedig as sd
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.selection import select
from sparsedig.simulate import cortex as simulate_cortex
from sparsedig.simulate.spikes import spikes

SYNAPSES = Path(__file__).resolve().parents[2] / "shared" / "data" / "synapses"
SEEDS = range(100, 103)
NULL_SEEDS = range(100, 140)
EVERYTHING = {"bursts": 0.4, "drift": 0.7, "population_bursts": 0.5}
NETWORKS = {
    "Defaults": {},
    "Delays of 5 to 20 ms": {"delays": (0.005, 0.02), "decay": 0.004},
    "0.2 to 1 spikes a second": {"rates": (0.2, 1), "seconds": 3600},
    "15 to 50 spikes a second": {"rates": (15, 50)},
    "Weak synapses (0.5 to 2%)": {"efficacy": (0.005, 0.02)},
    "Strong synapses (15 to 40%)": {"efficacy": (0.15, 0.4)},
    "60% inhibitory": {"inhibition": 0.6, "rates": (5, 20)},
    "8 parents a unit": {"parents": 8},
    "Bursts, drift and population bursts": EVERYTHING,
}
UNCONNECTED = {
    "Steady": {},
    "0.2 to 1 spikes a second": {"rates": (0.2, 1)},
    "Bursts": {"bursts": 0.6},
    "Shared drift": {"drift": 1.0},
    "Population bursts": {"population_bursts": 0.5},
    "Bursts, drift and population bursts": EVERYTHING,
}
SLOW, FAST, MIXED = (0.5, 2), (2, 10), (0.5, 10)
CORTICES = {
    "Asynchronous, 0.5 to 2": {"rates": SLOW},
    "Asynchronous, 2 to 10": {"rates": FAST},
    "Oscillating, 0.5 to 2": {"regime": "oscillating", "rates": SLOW},
    "Oscillating, 2 to 10": {"regime": "oscillating", "rates": FAST},
    "Bursting, 0.5 to 2": {"regime": "bursting", "rates": SLOW},
    "Bursting, 2 to 10": {"regime": "bursting", "rates": FAST},
    "Oscillating at 12 Hz, delays of 2 to 6 ms": {
        "regime": "oscillating",
        "rates": MIXED,
        "frequency": 12,
        "delays": (0.002, 0.006),
    },
    "2,000 neurons, currents of 4 ms": {"neurons": 2000, "rates": MIXED, "decay": 0.004},
    "Bursting, dead time of 1 ms": {"regime": "bursting", "rates": MIXED, "dead_time": 0.001},
}
# The first unit, the number of units and the minutes of each sample of a network.
SAMPLES = [(0, 20, 60), (20, 20, 30), (40, 50, 30), (90, 100, 10), (140, 60, 60)]
# A synapse can show if it is expected to stand this many standard errors out of Poisson noise.
SHOWS = 5
THRESHOLDS = np.arange(2, 12, 0.25)


def found_edges(network):
    return set(zip(network.edges["source"], network.edges["target"], strict=True))


def accuracy(recording, truth):
    """True, false and missed edges, Matthews correlation, and average precision over all pairs."""
    scores = sd.edge_scores(recording).stack().sort_values(ascending=False)
    pairs, found = (
        [pair for pair in scores.index if pair[0] != pair[1]],
        found_edges(sd.fit(recording)),
    )
    real, called = (np.array([pair in edges for pair in pairs]) for edges in (truth, found))
    precision = (real.cumsum() / np.arange(1, len(real) + 1))[real].mean()
    counts = len(found & truth), len(found - truth), len(truth - found)
    return (*counts, np.corrcoef(real, called)[0, 1], precision)


def report(name, results):
    results = np.array(results)
    counts, means = results[:, :3].sum(axis=0), results[:, 3:].mean(axis=0)
    row(name, *counts.astype(int), *(f"{mean:.3f}" for mean in means))


def observed(recording, first, units, minutes):
    recording = recording.select(np.arange(first, first + units))
    kept = {
        name: getattr(recording, name)[recording.times < 60 * minutes]
        for name in ("times", "units", "trials")
    }
    return replace(recording, spans=np.array([[0, 60.0 * minutes]]), **kept)


def confusion(called, linked, shows):
    """Synapses that cannot show count neither way, except in the last: all edges."""
    called, absent = (
        called & ~np.eye(len(called), dtype=bool),
        ~linked & ~np.eye(len(called), dtype=bool),
    )
    cells = called & shows, called & absent, ~called & shows, ~called & absent, called
    return np.array([cell.sum() for cell in cells], float)


def matthews(counts):
    hit, false, missed, rest, _ = np.moveaxis(counts, -1, 0)
    margins = (hit + false) * (hit + missed) * (rest + false) * (rest + missed)
    return (hit * rest - false * missed) / np.sqrt(np.maximum(margins, 1))


def cortex():
    """The other methods get the setting and threshold that turn out best for each row."""
    own, others, probabilities, truths = defaultdict(int), defaultdict(int), [], []
    for seed, (name, settings) in enumerate(CORTICES.items(), 100):
        network = simulate_cortex(200, seconds=3600, seed=seed, **settings)
        whole = baselines.correlograms(network.recording)
        expected, synapses = (
            baselines.expected_deviates(whole, network.synapses),
            np.zeros_like(whole[..., 0], bool),
        )
        synapses[network.synapses["source"], network.synapses["target"]] = True
        for first, units, minutes in SAMPLES:
            recording, part = (
                observed(network.recording, first, units, minutes),
                (slice(first, first + units),) * 2,
            )
            truth = synapses[part], expected[part] * np.sqrt(minutes / 60) >= SHOWS
            called, counts = np.zeros((units, units), bool), baselines.correlograms(recording)
            for source, target in found_edges(sd.fit(recording)):
                called[source - first, target - first] = True
            scores = [
                [baselines.jitter_corrected(counts, width) for width in (5, 10)],
                [baselines.glmcc(counts, stiffness=stiffness) for stiffness in (4000, 100)],
            ]
            rivals = [
                [confusion(score > least, *truth) for score in each for least in THRESHOLDS]
                for each in scores
            ]
            for label in (name, f"{units} units, {minutes} minutes", "All"):
                own[label] += confusion(called, *truth)
                others[label] += np.array(rivals)
            with Runner(1) as runner:
                odds = select(recording, Options(), runner).scorer.tests.log_odds()
            probabilities.append(expit(odds[np.isfinite(odds)]))
            truths.append(truth[0][np.isfinite(odds)])
    header("Recordings", "Can show", "Missed", "False, %", "MCC", "Jitter MCC", "GLMCC MCC")
    for label in sorted(own, key=lambda label: (label == "All", label not in CORTICES)):
        hit, false, missed, _, edges = own[label].astype(int)
        scores = matthews(own[label]), *matthews(others[label]).max(axis=1)
        share = f"{100 * false / edges:.1f}"
        row(label, hit + missed, missed, share, *(f"{score:.2f}" for score in scores))
    header("Probability", "Pairs", "Mean probability", "Share with a synapse")
    probabilities, truths = np.concatenate(probabilities), np.concatenate(truths)
    for low, high in pairwise([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]):
        some = (probabilities > low) & (probabilities <= high)
        means = probabilities[some].mean(), truths[some].mean()
        row(f"{low} to {high}", f"{some.sum():,}", *(f"{mean:.3f}" for mean in means))


def driven_by_one(seed, jitter):
    """Ten unconnected units, which one hidden unit reaches at delays of 1 to 6 ms."""
    random = np.random.default_rng(seed)
    unit, *trains = (random.uniform(0, 600, random.poisson(3000)) for _ in range(11))
    chance = random.uniform(0.1, 0.4)
    for at, delay in enumerate(random.uniform(1, 6, 10)):
        caused = unit[random.random(len(unit)) < chance]
        trains[at] = np.r_[trains[at], caused + (delay + jitter(random, len(caused))) / 1000]
    return sd.from_spikes(trains), set()


def part_of_strong(seed):
    simulation = spikes(40, parents=2, efficacy=(0.15, 0.4), seed=seed)
    edges = {edge for edge in simulation.edges if max(edge) < 12}
    return simulation.recording.select(np.arange(12)), edges


def hidden():
    header("Input", f"Runs with a false edge, of {len(NULL_SEEDS)}", "Synapses", "Missed")
    jitters = {
        "exponential jitter of 2 ms": lambda random, size: random.exponential(2, size),
        "normal jitter of 1 ms": lambda random, size: random.normal(0, 1, size),
        "even jitter within 1 ms": lambda random, size: random.random(size),
    }
    inputs = {
        f"One hidden unit, {name}": partial(driven_by_one, jitter=jitter)
        for name, jitter in jitters.items()
    }
    for name, make in (inputs | {"12 of 40 strongly coupled units": part_of_strong}).items():
        runs = [(found_edges(sd.fit(data)), truth) for data, truth in map(make, NULL_SEEDS)]
        counts = [(bool(found - truth), len(truth), len(truth - found)) for found, truth in runs]
        row(name, *np.sum(counts, axis=0))


def accuracies():
    header("Network", "Found", "False", "Missed", "MCC", "Average precision")
    for name, settings in NETWORKS.items():
        runs = (spikes(30, seed=seed, **settings) for seed in SEEDS)
        report(name, [accuracy(each.recording, set(each.edges)) for each in runs])
    for path in SYNAPSES.glob("*.npz"):
        marked = np.load(path)["marked_edges"]
        truth = {(int(source), int(target)) for source, target, size in marked if abs(size) > 0}
        report("Outside synapses", [accuracy(sd.read(path), truth)])


def false_alarms():
    header("Unconnected units", f"Recordings with any edge, of {len(NULL_SEEDS)}")
    for name, settings in UNCONNECTED.items():
        runs = (spikes(15, seconds=300, parents=0, seed=seed, **settings) for seed in NULL_SEEDS)
        row(name, sum(len(sd.fit(each.recording).edges) > 0 for each in runs))


def speed():
    header("Recording", "Spikes", "Seconds", "Peak MB", "Found", "False", "Missed", "Proved")
    for path in SYNAPSES.glob("*.npz"):
        seconds, network = best_time(lambda path=path: sd.fit(path))
        size = f"{len(sd.read(path).times):,}"
        row("Outside synapses", size, f"{seconds:.2f}", *[""] * 4, network.certificate.optimal)
    large = spikes(300, seconds=3600, parents=5, efficacy=(0.01, 0.05), seed=100)
    seconds, network = best_time(lambda: sd.fit(large.recording), repeats=1)
    found, truth = found_edges(network), set(large.edges)
    counts = len(found & truth), len(found - truth), len(truth - found)
    size, peak = f"{len(large.recording.times):,}", f"{peak_megabytes():.0f}"
    row("300 units, one hour", size, f"{seconds:.1f}", peak, *counts, network.certificate.optimal)


if __name__ == "__main__":
    if not SYNAPSES.exists():
        print("The outside synapses are absent, and are skipped.")
    # Speed comes first, as the peak of memory is that of the whole process.
    for section in (speed, cortex, hidden, accuracies, false_alarms):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
