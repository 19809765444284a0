"""t tests of edges' strengths, with subjects or blocks of time as the units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtr

from sparsedig.design.least_squares import reciprocal
from sparsedig.design.sums import Span, Sums
from sparsedig.estimators.tails import t_as_chi_square
from sparsedig.execution import Runner
from sparsedig.statistics.multiple_testing import holm
from sparsedig.statistics.strengths import Measured, directions, strengths, without_blocks

CLEAR = 2.0  # standard errors


class Estimate(NamedTuple):
    """Values, their variances, and the degrees of freedom of those variances."""

    value: np.ndarray
    variance: np.ndarray
    df: np.ndarray

    @property
    def t(self) -> np.ndarray:
        # Rounding alone parts two strengths that have no noise.
        return np.nan_to_num(self.value / np.sqrt(self.variance + 1e-18))

    def p_values(self, degrees: np.ndarray | None = None) -> np.ndarray:
        """Two-sided. A direction that was fitted to the same rows pays with its `degrees`."""
        t, df = np.abs(self.t), np.fmax(self.df, 1)
        if degrees is None:
            return 2 * stdtr(df, -t)
        return chdtrc(degrees.clip(1), t_as_chi_square(t, df))


def mean_of(units: np.ndarray) -> Estimate:
    """The mean over the first axis, without NaN. Fewer than two values leave its variance NaN."""
    count = np.count_nonzero(~np.isnan(units), axis=0)
    mean = np.nansum(units, axis=0) / np.where(count > 0, count, np.nan)
    df = np.where(count > 1, count - 1, np.nan)
    return Estimate(mean, np.nansum((units - mean) ** 2, axis=0) / (df * count), df)


def combined(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """A weighted sum of independent estimates, with Welch and Satterthwaite's degrees of freedom.

    >>> a, b = mean_of(np.array([1.0, 2.0, 6.0])), mean_of(np.array([4.0, 5.0, 9.0]))
    >>> [float(each.round(2)) for each in combined([a, b], [-1, 1])]
    [3.0, 4.67, 4.0]
    """
    values, variances, df = np.moveaxis(np.array(estimates), 0, -1)
    shares = variances * np.square(weights)
    total = shares.sum(axis=-1)
    return Estimate(values @ weights, total, total**2 * reciprocal((shares**2 / df).sum(axis=-1)))


def jackknifed(
    sums: Sums, spans: Sequence[Span], units: np.ndarray, runner: Runner
) -> list[Estimate]:
    """Each part's strengths and slopes as `(2, edges)`, with the block jackknife's variances.

    Those hold under heavy tails, changing variance and serial correlation. The slopes are
    multiplied by `units`, which are `(parts, edges)`.
    """
    tasks = [(span, 2 * sums.work(span) + 50 * sums.work((0, 0))) for span in spans]
    runner.progress.stage("Measuring edges", sum(work for _, work in tasks))
    parts = [found for _, found in runner.map(without_blocks, sums, tasks)]
    wholes = Measured(
        *(np.array([each[0] for each in field]) for field in zip(*parts, strict=True))
    )
    along, estimates = directions(sums, wholes), []
    for part, unit in zip(parts, units, strict=True):
        found = strengths(sums, part, along)
        both = np.stack([found.strength, found.slope * unit], axis=1)
        rest = mean_of(both[1:])
        estimates.append(Estimate(both[0], rest.variance * rest.df**2, rest.df))
    return estimates


def steadier_scale(first: Estimate, second: Estimate) -> int:
    """0 for strengths or 1 for slopes: that on which the edges of both conditions change least.

    A change of gain moves slopes, and a change of noise moves strengths. Neither is a change of the
    network, and most edges tell which of them took place. With none to tell, it is strengths.
    """
    shared = (np.minimum(*np.abs([first.t[0], second.t[0]])) > CLEAR) & (
        first.value * second.value > 0
    ).all(axis=0)
    return int(
        np.abs(np.log(first.value[:, shared] / second.value[:, shared])).sum(axis=1).argmin()
    )


def family_wise(p_values: np.ndarray, is_pooled: np.ndarray, pairs: int) -> np.ndarray:
    """Adjust the p-values of some edges' differences for all `pairs`, by Holm's procedure.

    The edges of the pooled graph have half of the error rate, and all other pairs the other half.
    Pooling says nothing of a difference, so that choice is free.
    """
    adjusted, others = np.empty_like(p_values), p_values[~is_pooled]
    adjusted[is_pooled] = holm(p_values[is_pooled])
    adjusted[~is_pooled] = others * (pairs - is_pooled.sum())
    return np.minimum(adjusted * (2 if 0 < is_pooled.sum() < pairs else 1), 1.0)
