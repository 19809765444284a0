"""The dual simplex method, for programs that gain a few rows or lose a few columns between solves.

A general solver takes longer to set up than such a step takes. Nothing here is trusted: a bound is
worked out afresh from the duals, and any duals give a true one.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import kernel, step

FEASIBLE, PIVOT = 1e-7, 1e-7
RAY = 1e7  # how far the duals move where nothing is feasible


class Basis(NamedTuple):
    """The `rows` in use, the column that is basic for each, and the inverse of their matrix.

    The slack of the row in place i is column −1 − i.
    """

    rows: np.ndarray
    columns: np.ndarray
    inverse: np.ndarray

    def with_rows(self, matrix: np.ndarray, rows: np.ndarray) -> "Basis":
        """A copy with more rows, whose slacks are basic."""
        old, size = len(self.rows), len(self.rows) + len(rows)
        inverse = np.eye(size)
        inverse[:old, :old] = self.inverse
        entries = matrix[rows[:, None], self.columns.clip(0)] * (self.columns >= 0)
        inverse[old:, :old] = -entries @ self.inverse
        slacks = -1 - np.arange(old, size)
        return Basis(np.append(self.rows, rows), np.append(self.columns, slacks), inverse)

    def tight(self) -> "Basis":
        """Without the rows whose slacks are basic."""
        kept, rows = self.columns >= 0, np.ones(len(self.rows), bool)
        rows[-1 - self.columns[~kept]] = False
        return Basis(self.rows[rows], self.columns[kept], self.inverse[kept][:, rows])


@kernel
def dual_simplex(
    matrix: np.ndarray,
    limits: np.ndarray,
    equalities: int,
    worths: np.ndarray,
    allowed: np.ndarray,
    rows: np.ndarray,
    basis: np.ndarray,
    inverse: np.ndarray,
    pivots: int,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Maximise `worths @ x`, where x ≥ 0 is 0 unless `allowed`, and `matrix @ x ≤ limits`.

    Only `rows` count, and the first are equalities. The basis must be dual feasible, and changes in
    place. Returns the basic columns' values, the rows' duals and the work.
    """
    size, count = len(rows), len(worths)
    values, duals, entering = np.zeros(size), np.zeros(size), np.empty(size)
    for place in range(size):
        for row in range(size):
            values[place] += inverse[place, row] * limits[rows[row]]
            duals[row] += inverse[place, row] * (worths[basis[place]] if basis[place] >= 0 else 0.0)
    # Slacks lie backwards at the end, where their negative numbers find them.
    reduced, slopes = np.empty(count + size), np.empty(count + size)
    work = _combine(matrix, rows, duals, reduced) + 2.0 * size**2
    for column in range(count):
        reduced[column] -= worths[column]

    for _ in range(pivots):
        leaving, worst = -1, 0.0
        for place in range(size):
            is_barred = basis[place] >= 0 and not allowed[basis[place]]
            if values[place] < -FEASIBLE or (is_barred and values[place] > FEASIBLE):
                length = 0.0  # the steepest edge
                for row in range(size):
                    length += inverse[place, row] ** 2
                work += size
                if values[place] ** 2 / length > worst:
                    leaving, worst = place, values[place] ** 2 / length
        if leaving < 0:
            break
        work += _combine(matrix, rows, inverse[leaving], slopes) + 3 * count
        sign, pick, move = 1.0 if values[leaving] > 0 else -1.0, count, RAY
        for slack in range(-size, -equalities):
            slope = sign * slopes[slack]
            if slope > PIVOT and reduced[slack] < move * slope:
                pick, move = slack, max(reduced[slack], 0.0) / slope
        for column in range(count):
            slope = sign * slopes[column]
            if slope > PIVOT and reduced[column] < move * slope and allowed[column]:
                pick, move = column, max(reduced[column], 0.0) / slope
        for column in range(count + size):
            reduced[column] -= move * sign * slopes[column]
        if pick == count:
            break
        for place in range(size):
            entering[place] = 0.0 if pick >= 0 else inverse[place, -1 - pick]
        for row in range(size if pick >= 0 else 0):
            entry = matrix[rows[row], pick]
            if entry:
                for place in range(size):
                    entering[place] += inverse[place, row] * entry
        basis[leaving], pivot_row = pick, inverse[leaving]
        values[leaving] /= entering[leaving]
        for row in range(size):
            pivot_row[row] /= entering[leaving]
        for place in range(size):
            factor = entering[place]
            if place != leaving and abs(factor) > 1e-13:
                values[place] -= factor * values[leaving]
                own = inverse[place]
                for row in range(size):
                    own[row] -= factor * pivot_row[row]
                work += size / 2
    for row in range(size):
        duals[row] = reduced[-1 - row]
    return values, duals, work


@step
def _combine(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> float:
    """A weighted sum of some rows, slacks included. Returns the work."""
    work, count = 0.0, matrix.shape[1]
    for column in range(count):
        out[column] = 0.0
    for row in range(len(rows)):
        out[-1 - row] = weight = weights[row]
        if abs(weight) > 1e-13:
            entries = matrix[rows[row]]
            for column in range(count):
                out[column] += weight * entries[column]
            work += count / 2
    return work
