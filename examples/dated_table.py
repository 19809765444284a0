"""Which series lead which, in a table of levels with a date column.

Run: python examples/dated_table.py [prices.csv]
"""

import sys

import pandas as pd

import sparsedig as sd

if len(sys.argv) > 1:
    table = sys.argv[1]
else:
    moves = sd.simulate.var(nodes=6, rows=750, seed=0).recording.values
    names = ["oil", "gas", "coal", "steel", "freight", "wheat"]
    table = pd.DataFrame(200 + moves.cumsum(axis=0), columns=names)
    table["date"] = pd.bdate_range("2021-01-04", periods=len(table))
    table.loc[100, "gas"] = None
    table = table[::-1]  # newest first, as many downloads are

# Levels wander, so the links are looked for between their changes.
recording = sd.read(table, transform="difference")
network = sd.fit(recording)
print(*network.notes, network, sep="\n")

network.save("dated_table_edges.csv")
print("Wrote dated_table_edges.csv")
