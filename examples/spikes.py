"""Which neurons drive which, from spike times.

Run: python examples/spikes.py [spikes.csv | session.nwb | a Phy folder]
"""

import sys

import sparsedig as sd

if len(sys.argv) > 1:
    recording, truth = sd.read(sys.argv[1]), None
else:
    simulation = sd.simulate.spikes(nodes=8, seconds=600, seed=0)
    # Spike times of your own go in the same way: a dict from each unit to its seconds.
    trains = {unit: simulation.recording.train(unit) for unit in simulation.parents}
    recording, truth = sd.from_spikes(trains), set(simulation.edges)

network = sd.fit(recording)
print(*network.notes, network, sep="\n")

if truth is not None:
    found = set(zip(network.edges["source"], network.edges["target"], strict=True))
    print(f"Found {len(found & truth)} of {len(truth)} synapses, and {len(found - truth)} others.")

network.save("spikes.html")
print("Open spikes.html. Orange edges excite, and blue ones inhibit.")
