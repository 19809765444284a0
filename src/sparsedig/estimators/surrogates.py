"""P-values from shifted copies of a source, where no formula is calibrated."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import stdtr

from sparsedig.design.design import Design
from sparsedig.estimators.tails import TINY

SURROGATES = 40


def shifts(design: Design, count: int = SURROGATES) -> np.ndarray:
    """Amounts by which to rotate a source's windows, which keeps its own dynamics whole.

    Many equal trials are rotated by whole trials, so that each row keeps its place in a trial.
    """
    rows = len(design.rows)
    lengths = np.diff(np.searchsorted(design.rows, design.recording.trial_starts), append=rows)
    if len(lengths) > count and np.ptp(lengths) == 0:
        return np.linspace(1, len(lengths) - 1, count).astype(np.int64) * lengths[0]
    # Steps of the golden ratio cannot fall in with a season.
    spread = np.arange(1, count + 1) * (5**0.5 - 1) / 2 % 1
    return (rows * (0.1 + 0.8 * spread)).astype(np.int64)


def surrogate_log_p(observed: float, shifted: Callable[[int], float], amounts: np.ndarray) -> float:
    """The log chance of a value this large among `shifted(amount)`.

    Paying for a search needs p-values far below one in the number of surrogates, so the tail comes
    from a fit: the cube root of an information is close to normal, and Student's t allows for
    having estimated its mean and spread.
    """
    values = np.array([observed, *(shifted(amount) for amount in amounts.tolist())])
    if (lowest := values[1:].min()) < 0:
        values += 2 * values[1:].std() - lowest
    observed, *roots = np.cbrt(values)
    if observed <= np.mean(roots) + 1e-9:
        return 0.0
    spread = max(float(np.std(roots, ddof=1)) * (1 + 1 / len(roots)) ** 0.5, 1e-9)
    return float(np.log(max(stdtr(len(roots) - 1, (np.mean(roots) - observed) / spread), TINY)))


def shifted_log_p(statistic: Callable[[int], float], amounts: np.ndarray, mean: float) -> float:
    """A slow source can line up with slow changes in the target by chance. Shifts show how often.

    Gives −∞ where shifted copies do no better than the `mean` of the statistic's chi-square, so
    that its formula holds.
    """
    known = {shift: statistic(shift) for shift in (0, *amounts.tolist())}
    typical = np.mean([known[shift] for shift in amounts.tolist()])
    if typical <= mean + math.sqrt(2 * mean / len(amounts)):
        return -math.inf
    return surrogate_log_p(known[0], known.__getitem__, amounts)
