"""The Kalman filter and smoother, for a few states behind many series.

The series enter only through `H' R⁻¹ y`, which has a number for each state (Jungbacker and
Koopman's collapsed form). So the work for each row does not grow with the series.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import kernel

MAX_SETTLING, SETTLED = 40, 1e-3  # rows, and the change below which the gain counts as steady


class StateSpace(NamedTuple):
    """`y = H s + e`, and `s` moves on as `T s + u`. A run of rows starts from a state around 0."""

    precision: np.ndarray  # H' R⁻¹ H, where R is the covariance of e
    transition: np.ndarray
    shocks: np.ndarray  # the covariance of u
    start: np.ndarray  # the covariance of the first state


class States(NamedTuple):
    """The state at each row, given the rows before it and given all rows, with steady variances."""

    predicted: np.ndarray
    smoothed: np.ndarray
    predicted_variance: np.ndarray
    smoothed_variance: np.ndarray


def estimate_states(model: StateSpace, collapsed: np.ndarray, ages: np.ndarray) -> States:
    """Durbin and Koopman's recursions. `ages` counts the rows since each run began."""
    precision, transition, identity = model.precision, model.transition, np.eye(len(model.start))
    variances, gains = [model.start], []
    while True:
        gains.append(np.linalg.inv(identity + precision @ variances[-1]))
        following = transition @ variances[-1] @ gains[-1] @ transition.T + model.shocks
        change = np.abs(following - variances[-1]).max()
        if len(gains) >= MAX_SETTLING or change < SETTLED * np.abs(following).max():
            break
        variances.append((following + following.T) / 2)
    variance, gain = np.array(variances), np.array(gains)
    kinds = np.minimum(ages, len(gain) - 1)
    early = [np.flatnonzero(kinds == age) for age in range(len(gain) - 1)]

    def each_row(matrices: np.ndarray, rows: np.ndarray) -> np.ndarray:
        result = rows @ matrices[-1].T
        for matrix, at in zip(matrices, early, strict=False):
            result[at] = rows[at] @ matrix.T
        return result

    update = transition @ variance @ gain
    steps = transition - update @ precision
    continues = np.r_[ages[1:] > 0, False]
    following = recur(steps, kinds, ages > 0, each_row(update, collapsed))
    predicted = np.roll(following, 1, axis=0) * (ages > 0)[:, None]
    surprises = each_row(gain, collapsed - predicted @ precision)
    later = recur(steps.mT, *(each[::-1].copy() for each in (kinds, continues, surprises)))
    spread, step = gain[-1] @ precision, steps[-1]
    for _ in range(10):  # sums 1,024 terms of a geometric series
        spread, step = spread + step.T @ spread @ step, step @ step
    steady = variance[-1]
    smoothed = predicted + each_row(variance, later[::-1])
    return States(predicted, smoothed, steady, steady - steady @ spread @ steady)


def recur(
    matrices: np.ndarray, kinds: np.ndarray, carries: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """Each input, plus the row's kind of matrix times the result before it where that `carries`."""
    return _recur(np.ascontiguousarray(matrices.mT), kinds, carries, inputs)


@kernel
def _recur(
    turned: np.ndarray, kinds: np.ndarray, carries: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    result = inputs.copy()
    for row in range(1, len(result)):
        if carries[row]:
            kind = kinds[row]
            for second in range(result.shape[1]):
                before = result[row - 1, second]
                for first in range(result.shape[1]):
                    result[row, first] += turned[kind, second, first] * before
    return result
