"""Kernels that fit one target's regression for many parent sets, by Newton's method.

State k of the target has the log odds `a[k] + statistics[k] · B x`. With its number as the only
statistic, that is the adjacent-category logit, of which binary logistic regression is a case. With
indicators it is the multinomial logit. Rows that agree in every term are fitted as one cell.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import kernel, step

RIDGE = 1e-4  # keeps the estimates finite where the terms separate the states
TOLERANCE, MAX_STEPS = 1e-10, 100


class Problem(NamedTuple):
    """One target on its own rows. Columns are standardised.

    Attributes:
        places: The target's rows among those of `columns` and `symbols`.
        present: At each of those, the state, or the count of a Poisson target.
        statistics: `(states, responses)`. A Poisson target has one state, and one intercept.
        given: `(columns, places)`, what every set is conditioned on.
        cells: Labels that differ where `present` or `given` do.
        columns: `(sources, widest, rows)`, of which each source uses its first `widths`.
        symbols: `(sources, rows)`, labels below `states` that differ where the columns do.
        start: The estimates without parents: the intercepts, and then B column by column.
    """

    places: np.ndarray
    present: np.ndarray
    statistics: np.ndarray
    given: np.ndarray
    cells: np.ndarray
    columns: np.ndarray
    widths: np.ndarray
    symbols: np.ndarray
    states: np.ndarray
    start: np.ndarray


@kernel
def fit_sets(problem: Problem, sets: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """The penalised log-likelihood of each row of `sets`, in nats and up to a constant.

    Each set's estimates go to its row of `estimates`, which may have no rows.
    """
    (count, size), rows, given = sets.shape, len(problem.places), len(problem.given)
    responses, most = problem.statistics.shape[1], size * problem.columns.shape[1]
    labels, cells = np.empty((size + 1, rows), np.int64), np.empty(size + 1, np.int64)
    table, sizes, found = np.empty(8 * rows, np.int64), np.empty(rows), np.empty(count)
    inputs, present = np.empty((rows, given + most)), np.empty(rows, np.int64)
    widest = len(problem.start) + most * responses
    work, hessian = np.empty((4, widest)), np.empty((widest, widest))
    small = np.empty((3, max(len(problem.statistics), responses)))
    cells[0] = 0
    for row in range(rows):
        labels[0, row] = problem.cells[row]
        cells[0] = max(cells[0], problem.cells[row] + 1)
    for index in range(count):
        is_new = index == 0
        for level in range(size):
            is_new = is_new or sets[index, level] != sets[index - 1, level]
            if is_new:
                cells[level + 1] = _split(problem, sets[index, level], labels, level, cells, table)
        width = _gather(problem, sets[index], labels[size], cells[size], inputs, present, sizes)
        unknowns = len(problem.start) + (width - given) * responses
        for place in range(unknowns):
            work[0, place] = problem.start[place] if place < len(problem.start) else 0.0
        data = inputs, present, sizes, cells[size], width, problem.statistics
        found[index] = _maximise(data, unknowns, work, hessian, small)
        for place in range(unknowns if len(estimates) else 0):
            estimates[index, place] = work[0, place]
    return found


@step
def _split(
    problem: Problem,
    source: int,
    labels: np.ndarray,
    level: int,
    cells: np.ndarray,
    table: np.ndarray,
) -> int:
    """Divide the cells of one level by a source's symbols, and count those of the next."""
    states, rows, count = problem.states[source], labels.shape[1], 0
    if cells[level] * states > len(table):  # then few rows would share a cell
        for row in range(rows):
            labels[level + 1, row] = row
        return rows
    for key in range(cells[level] * states):
        table[key] = -1
    for row in range(rows):
        key = labels[level, row] * states + problem.symbols[source, problem.places[row]]
        if table[key] < 0:
            table[key] = count
            count += 1
        labels[level + 1, row] = table[key]
    return count


@step
def _gather(
    problem: Problem,
    parents: np.ndarray,
    labels: np.ndarray,
    cells: int,
    inputs: np.ndarray,
    present: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Fill in each cell's columns, outcome and size, and return the number of columns."""
    width = 0
    for cell in range(cells):
        sizes[cell] = 0.0
    for row in range(len(labels)):
        cell = labels[row]
        sizes[cell] += 1.0
        if sizes[cell] == 1.0:
            present[cell], width = problem.present[row], len(problem.given)
            for column in range(width):
                inputs[cell, column] = problem.given[column, row]
            for source in parents:
                for column in range(problem.widths[source]):
                    inputs[cell, width] = problem.columns[source, column, problem.places[row]]
                    width += 1
    return width


@step
def _maximise(
    data: tuple, unknowns: int, work: np.ndarray, hessian: np.ndarray, small: np.ndarray
) -> float:
    """Newton's method with step halving, from and into `work[0]`."""
    estimates, gradient, move, best = work[0], work[1], work[2], -np.inf
    for _ in range(MAX_STEPS):
        value = _expand(data, unknowns, work, hessian, small)
        if not value >= best - TOLERANCE:
            for place in range(unknowns):
                move[place] /= 2
                estimates[place] -= move[place]
            continue
        gain = _solve(hessian, gradient, move, unknowns) / 2
        best = value
        # What is left after such a step is of the order of its square.
        if gain < TOLERANCE**0.75:
            return best + gain
        for place in range(unknowns):
            estimates[place] += move[place]
    return best


@step
def _expand(
    data: tuple, unknowns: int, work: np.ndarray, hessian: np.ndarray, small: np.ndarray
) -> float:
    """The value at `work[0]`, with the gradient in `work[1]` and half of the negative Hessian."""
    inputs, present, sizes, cells, width, statistics = data
    estimates, gradient, deviation = work[0], work[1], work[3]
    (states, responses), value = statistics.shape, 0.0
    first, chances, linear, means = max(states - 1, 1), small[0], small[1], small[2]
    for place in range(unknowns):
        value -= RIDGE * estimates[place] ** 2 / 2
        gradient[place] = -RIDGE * estimates[place]
        for other in range(place + 1):
            hessian[place, other] = RIDGE * (other == place)
    for cell in range(cells):
        size, seen = sizes[cell], present[cell]
        for response in range(responses):
            total = 0.0
            for column in range(width):
                total += estimates[first + column * responses + response] * inputs[cell, column]
            linear[response] = total
        if states <= 2:  # one intercept and one statistic, so the variance has a closed form
            eta = estimates[0] + linear[0]
            if states == 1:
                mean = variance = cumulant = np.exp(eta)
            else:
                lesser = np.exp(-abs(eta))
                mean, variance = (
                    (1.0 if eta > 0 else lesser) / (1 + lesser),
                    lesser / (1 + lesser) ** 2,
                )
                cumulant = max(eta, 0.0) + np.log(1 + lesser)
            value += size * (seen * eta - cumulant)
            deviation[0] = 1.0
            for column in range(width):
                deviation[1 + column] = inputs[cell, column]
            _add(deviation, size * (seen - mean), size * variance, gradient, hessian, unknowns)
            continue
        top, total = -np.inf, 0.0
        for state in range(states):
            chances[state] = estimates[state - 1] if state else 0.0
            for response in range(responses):
                chances[state] += statistics[state, response] * linear[response]
            top = max(top, chances[state])
        value += size * (chances[seen] - top)
        for state in range(states):
            chances[state] = np.exp(chances[state] - top)
            total += chances[state]
        value -= size * np.log(total)
        for response in range(responses):
            means[response] = 0.0
            for state in range(states):
                means[response] += chances[state] / total * statistics[state, response]
        for state in range(states):
            for other in range(1, states):
                deviation[other - 1] = (other == state) - chances[other] / total
            for response in range(responses):
                offset = statistics[state, response] - means[response]
                for column in range(width):
                    deviation[first + column * responses + response] = offset * inputs[cell, column]
            weight = size * chances[state] / total
            _add(deviation, size * (state == seen), weight, gradient, hessian, unknowns)
    return value


@step
def _add(
    row: np.ndarray,
    slope: float,
    weight: float,
    gradient: np.ndarray,
    hessian: np.ndarray,
    unknowns: int,
) -> None:
    for place in range(unknowns):
        gradient[place] += slope * row[place]
        scaled = weight * row[place]
        for other in range(place + 1):
            hessian[place, other] += scaled * row[other]


@step
def _solve(matrix: np.ndarray, right: np.ndarray, out: np.ndarray, size: int) -> float:
    """Solve by Cholesky's method, which overwrites the matrix. Returns `right · out`."""
    product = 0.0
    for row in range(size):
        for column in range(row + 1):
            total = matrix[row, column]
            for inner in range(column):
                total -= matrix[row, inner] * matrix[column, inner]
            is_pivot = column == row
            matrix[row, column] = (
                np.sqrt(max(total, RIDGE / 2)) if is_pivot else total / matrix[column, column]
            )
        total = right[row]
        for inner in range(row):
            total -= matrix[row, inner] * out[inner]
        out[row] = total / matrix[row, row]
        product += out[row] ** 2
    for row in range(size - 1, -1, -1):
        for inner in range(row + 1, size):
            out[row] -= matrix[inner, row] * out[inner]
        out[row] /= matrix[row, row]
    return product
