"""Condition a target on one column after another, and value the next block in one pass.

Columns are numbered `place * sources + source`, so that the loops run across sources.
"""

from typing import NamedTuple

import numpy as np

from sparsedig.jit import kernel, step

# A column with less than this share of its variance left is a mix of those before it, and adds 0.
REDUNDANT = 1e-10
# No target is explained to less than this share of its variance, so an exact copy stays finite.
UNEXPLAINED = 1e-11
GATHERING = 100  # what copying one cell of a matrix costs, in steps of a sweep
FEW_COLUMNS = 32  # up to which leaving out each parent in turn is quicker than halving


class System(NamedTuple):
    """A target against all columns. Going backward, `matrix` is the inverse of the covariance."""

    matrix: np.ndarray  # (columns, columns)
    cross: np.ndarray  # (responses, columns)
    variance: np.ndarray  # (responses, responses)


class State(NamedTuple):
    """What is left of a system at each level of a search."""

    factor: np.ndarray  # a row for each column swept so far
    swept: np.ndarray  # (levels,): the rows of `factor` in use
    cross: np.ndarray  # (levels, responses, columns)
    variance: np.ndarray  # (levels, responses, responses)
    blocks: np.ndarray  # (levels, width, width, sources): each source's own covariance


@kernel
def start(system: System, levels: int, most_swept: int, width: int, sources: int) -> State:
    responses, columns = system.cross.shape
    state = State(
        np.empty((most_swept + 1, columns)),
        np.zeros(levels, np.int64),
        np.empty((levels, responses, columns)),
        np.empty((levels, responses, responses)),
        np.zeros((levels, width, width, sources)),
    )
    _copy(system.cross.ravel(), state.cross[0].ravel())
    _copy(system.variance.ravel(), state.variance[0].ravel())
    for place in range(width):
        for source in range(sources):
            state.blocks[0, place, place, source] = 1.0
    return state


@step
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for place in range(len(source)):
        destination[place] = source[place]


@step
def _subtract_multiple(multiple: float, row: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(out)):
        out[place] -= multiple * row[place]


@step
def descend(state: State, level: int) -> None:
    """Start the next level as a copy of this one."""
    state.swept[level + 1] = state.swept[level]
    for first in range(state.cross.shape[1]):
        _copy(state.cross[level, first], state.cross[level + 1, first])
        _copy(state.variance[level, first], state.variance[level + 1, first])
    for first in range(state.blocks.shape[1]):
        for second in range(first + 1):
            _copy(state.blocks[level, first, second], state.blocks[level + 1, first, second])


@step
def sweep(matrix: np.ndarray, state: State, level: int, column: int, sign: float) -> None:
    """Bring a column into the regression (`sign` −1), or take it out of the full one (+1)."""
    swept, factor = state.swept[level], state.factor
    row = factor[swept]
    _copy(matrix[column], row)
    for earlier in range(swept):
        if factor[earlier, column] != 0:  # void columns have nothing in common with any other
            _subtract_multiple(factor[earlier, column], factor[earlier], row)
    if row[column] <= REDUNDANT:
        return
    scale = 1 / np.sqrt(row[column])
    for place in range(len(row)):
        row[place] *= scale
    state.swept[level] += 1
    cross, variance = state.cross[level], state.variance[level]
    for first in range(len(cross)):
        for second in range(first + 1):
            variance[first, second] += (
                sign * cross[first, column] * cross[second, column] * scale**2
            )
    for first in range(len(cross)):
        _subtract_multiple(cross[first, column] * scale, row, cross[first])
    width, sources = state.blocks.shape[2:]
    for first in range(width):
        for second in range(first + 1):
            block = state.blocks[level, first, second]
            left, right = row[first * sources :], row[second * sources :]
            for source in range(sources):
                block[source] -= left[source] * right[source]


@step
def sweep_source(matrix: np.ndarray, state: State, level: int, source: int) -> None:
    width, sources = state.blocks.shape[2:]
    for place in range(width):
        sweep(matrix, state, level, place * sources + source, -1.0)


@kernel
def conditioned(
    system: System, given: np.ndarray, chosen: np.ndarray, levels: int, width: int, sources: int
) -> State:
    """The state after the given columns and the chosen sources, with room for more levels."""
    state = start(system, levels, len(given) + width * (len(chosen) + levels), width, sources)
    for column in given:
        sweep(system.matrix, state, np.int64(0), column, -1.0)
    for source in chosen:
        sweep_source(system.matrix, state, np.int64(0), source)
    return state


@step
def eliminate(work: np.ndarray, predictors: int, determinants: np.ndarray) -> None:
    """For a stack of lower triangles `[:, :, k]`, the determinants left after the predictors."""
    count = len(determinants)
    for each in range(count):
        determinants[each] = 1.0
    for pivot in range(len(work)):
        inverse = work[pivot, pivot]
        if pivot >= predictors:
            for each in range(count):
                determinants[each] *= max(inverse[each], UNEXPLAINED)
        if pivot == len(work) - 1:
            return
        for each in range(count):
            inverse[each] = 1 / inverse[each] if inverse[each] > REDUNDANT else 0.0
        for first in range(pivot + 1, len(work)):
            for second in range(pivot + 1, first + 1):
                entry, left, right = work[first, second], work[first, pivot], work[second, pivot]
                for each in range(count):
                    entry[each] -= left[each] * right[each] * inverse[each]


@step
def determinant(variance: np.ndarray, work: np.ndarray, result: np.ndarray) -> float:
    """The determinant of a residual covariance. `work` has the shape `(*variance.shape, 1)`."""
    for first in range(len(variance)):
        for second in range(first + 1):
            work[first, second, 0] = variance[first, second]
    eliminate(work, np.int64(0), result)
    return result[0]


@step
def block_determinants(state: State, level: int, work: np.ndarray, result: np.ndarray) -> None:
    """The residual determinant that each source would leave, if it came next."""
    width, sources = state.blocks.shape[2:]
    for first in range(width):
        for second in range(first + 1):
            _copy(state.blocks[level, first, second], work[first, second])
    for first in range(state.cross.shape[1]):
        for place in range(width):
            cross = state.cross[level, first][place * sources : (place + 1) * sources]
            _copy(cross, work[width + first, place])
        for second in range(first + 1):
            entry, variance = (
                work[width + first, width + second],
                state.variance[level, first, second],
            )
            for source in range(sources):
                entry[source] = variance
    eliminate(work, width, result)


@kernel
def extension_determinants(
    system: System, given: np.ndarray, chosen: np.ndarray, width: int, sources: int
) -> np.ndarray:
    state = conditioned(system, given, chosen, np.int64(1), width, sources)
    size, result = width + len(system.cross), np.empty(sources)
    block_determinants(state, np.int64(0), np.empty((size, size, sources)), result)
    return result


def candidate_determinants(
    system: System,
    given: np.ndarray,
    chosen: np.ndarray,
    candidates: np.ndarray,
    width: int,
    sources: int,
) -> np.ndarray:
    """`extension_determinants` of some sources, from their own corner of a much larger matrix."""
    count, swept = len(chosen) + len(candidates), len(given) + width * len(chosen)
    size = width * count + len(given)
    if swept**2 * (len(system.matrix) - size) <= GATHERING * size**2:
        return extension_determinants(system, given, chosen, width, sources)[candidates]
    blocks = sources * np.arange(width)[:, None] + np.concatenate([chosen, candidates])
    kept = np.concatenate([blocks.ravel(), given])
    matrix = system.matrix.take(kept[:, None] * len(system.matrix) + kept)
    corner = System(matrix, system.cross.take(kept, axis=1), system.variance)
    places = np.arange(width * count, size), np.arange(len(chosen))
    return extension_determinants(corner, *places, width, count)[len(chosen) :]


@kernel
def _schur(
    system: System, given: np.ndarray, parents: np.ndarray, width: int, sources: int, kept: int
) -> np.ndarray:
    """The covariance of the parents' last `kept` columns and the responses, given the rest."""
    count, responses = len(given) + width * len(parents), len(system.cross)
    columns, work = np.empty(count, np.int64), np.empty((count + responses, count + responses))
    for first in range(count):
        parent, place = divmod(first - len(given), width)
        columns[first] = given[first] if parent < 0 else place * sources + parents[parent]
        for second in range(first + 1):
            work[second, first] = system.matrix[columns[first], columns[second]]
        for response in range(responses):
            work[first, count + response] = system.cross[response, columns[first]]
    for first in range(responses):
        for second in range(first + 1):
            work[count + second, count + first] = system.variance[first, second]
    for pivot in range(count - kept):
        if work[pivot, pivot] > REDUNDANT:
            for later in range(pivot + 1, len(work)):
                share = work[pivot, later] / work[pivot, pivot]
                if share != 0:  # void columns have none
                    _subtract_multiple(share, work[pivot][later:], work[later][later:])
    result = np.empty((kept + responses, kept + responses))
    for first in range(len(result)):
        for second in range(first + 1):
            entry = work[count - kept + second, count - kept + first]
            result[first, second] = result[second, first] = entry
    return result


@kernel
def set_determinant(
    system: System, given: np.ndarray, parents: np.ndarray, width: int, sources: int
) -> float:
    """The residual determinant of one set, from its own corner of the matrix."""
    variance = _schur(system, given, parents, width, sources, np.int64(0))
    return determinant(variance, np.empty((len(variance), len(variance), 1)), np.empty(1))


def partial_covariances(
    system: System, given: np.ndarray, parents: np.ndarray, width: int, sources: int
) -> np.ndarray:
    """For each parent: the covariance of its columns and the responses, given the other parents.

    Each half of the parents is conditioned on the other half once, and so on down. So all of them
    together cost a few eliminations, and not one each.
    """
    if len(parents) <= 2 or len(parents) * width <= FEW_COLUMNS:
        return _each_given_the_rest(system, given, parents, width, sources)
    half, found = len(parents) // 2, []
    for kept, others in ((parents[:half], parents[half:]), (parents[half:], parents[:half])):
        size = width * len(kept)
        left = _schur(system, given, np.concatenate([others, kept]), width, sources, size)
        by_place = np.arange(size).reshape(-1, width).T.ravel()
        columns = left.take(by_place, axis=1)
        smaller = System(columns[by_place], columns[size:], left[size:, size:].copy())
        found.append(
            partial_covariances(smaller, given[:0], np.arange(len(kept)), width, len(kept))
        )
    return np.concatenate(found)


@kernel
def _each_given_the_rest(
    system: System, given: np.ndarray, parents: np.ndarray, width: int, sources: int
) -> np.ndarray:
    size = width + len(system.cross)
    result, order = np.empty((len(parents), size, size)), np.empty_like(parents)
    for last in range(len(parents)):
        for place in range(len(parents)):
            order[place] = parents[(last + 1 + place) % len(parents)]
        _copy(_schur(system, given, order, width, sources, width).ravel(), result[last].ravel())
    return result
