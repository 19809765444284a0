"""The spike estimator: accuracy, false alarms, speed and memory."""

from pathlib import Path

import numpy as np
from timing import best_time, header, peak_megabytes, row

import sparsedig as sd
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
    accuracies()
    false_alarms()
    speed()
