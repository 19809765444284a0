"""The spike estimator: information between point processes, from their correlograms.

Each unit is reduced to what its own past does not predict (`correlograms`). Each pair's
correlogram is split into a smooth baseline and a coupling in either direction (`shapes`,
`couplings`). Couplings that others account for are found (`overlaps`), and sets of them are
valued on the covariance engine (`engine`).
"""

from sparsedig.estimators.spikes.estimator import Spikes

__all__ = ["Spikes"]
