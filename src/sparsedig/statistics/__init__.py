"""How sure each edge is: multiple testing, stepwise selection, edge odds and resamples."""
