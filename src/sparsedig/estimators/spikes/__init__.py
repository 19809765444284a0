"""The spike estimator: information between point processes, from their correlograms.

Each unit is reduced to what its own past does not predict (`correlograms`). Each pair's
correlogram is a smooth baseline (`baselines`) plus features of several causes (`shapes`), under
`priors` that all pairs teach (`mixture`). Its `posterior` gives the odds and the size of a synapse
(`couplings`), and those give p-values (`empirical_null`). Couplings that others account for are
found (`overlaps`), and sets of them are valued on the covariance engine (`engine`).
"""

from sparsedig.estimators.spikes.estimator import Spikes

__all__ = ["Spikes"]
