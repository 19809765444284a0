"""P-values for posterior odds, from the null that the recording's own pairs imply."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit


class EmpiricalNull(NamedTuple):
    """The log of the chance that a pair with no synapse reaches each of some ascending log odds.

    Each pair counts as null by its posterior probability, so the sum over the pairs above some
    odds is the null's tail there. As few pairs lie far out, the tail is raised by two standard
    errors, but never past the bound that Markov's inequality gives.
    """

    log_odds: np.ndarray
    log_tails: np.ndarray

    @classmethod
    def of(cls, log_odds: np.ndarray, log_prior: float) -> Self:
        """From every pair's log odds, and what they would be without the pair's correlogram."""
        falling = np.sort(log_odds[np.isfinite(log_odds)])[::-1]
        falling = falling if len(falling) else np.zeros(1)
        nulls = np.logaddexp.accumulate(-np.logaddexp(0, falling))
        raised = np.logaddexp(nulls, np.log(2) + nulls / 2)
        bound = np.logaddexp.accumulate(-np.logaddexp(0, -falling)) - falling
        tails = np.minimum(raised, bound) - np.log(len(falling) * expit(-log_prior))
        return cls(falling[::-1], np.minimum(tails[::-1], 0))

    def log_p(self, log_odds: np.ndarray) -> np.ndarray:
        return np.interp(log_odds, self.log_odds, self.log_tails, left=0.0)
