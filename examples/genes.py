"""Which genes regulate which, from a few short time courses.

Run: python examples/genes.py [expression.tsv]
The file has a column for each gene, and a time column that restarts with each experiment.
"""

import sys

import numpy as np
import pandas as pd

import sparsedig as sd

if len(sys.argv) > 1:
    data = sd.read(sys.argv[1])
else:
    levels = sd.simulate.var(nodes=10, rows=210, max_parents=2, seed=0).recording.values
    data = pd.DataFrame(levels, columns=[f"G{gene}" for gene in range(1, 11)])
    data["Time"] = np.tile(np.arange(0, 1001, 50), 10)

# With so few rows, resampling shows which of the best edges would come up again.
network = sd.fit(data, k=12, bootstrap=20)
print(network)

edges = network.edges
print("\nWorth an experiment:")
print(edges[edges["stability"] >= 0.8][["source", "target"]].to_string(index=False))

network.save("genes.html")
print("\nOpen genes.html, and move the slider to see the best graph of each size.")
