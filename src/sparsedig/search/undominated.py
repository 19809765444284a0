"""A target's undominated parent sets, where sources enter with their past, present or both.

A set is dominated if another is worth as much, has no more parents, and needs the present of no
further source. No acyclic optimum needs it (de Campos and Ji, 2011). The search is Furnival and
Wilson's leaps and bounds: one matrix holds the fit to the chosen sources, and another the fit to
those and all that are still open, which no set below can beat.

A `system` is the covariance of the target and then of each source's block, whose first column is
its present. `costs[source, mode]` and gains are in nats. A set's worth is its gain less its costs.
"""

import numpy as np

from sparsedig.design.structural import BOTH, PAST, PRESENT, RIDGE
from sparsedig.jit import kernel, step

MAX_SETS = 20_000


@step
def _span(source: int, mode: int, block: int) -> tuple[int, int]:
    """Where the columns start and stop that a source enters with."""
    first = 1 + source * block
    return first + (mode == PAST), first + (block if mode & PAST else mode // PRESENT)


@step
def _eliminate(matrix: np.ndarray, start: int, stop: int, size: int) -> None:
    """Schur complements on some columns, in the first `size` rows and columns."""
    for pivot in range(stop - 1, start - 1, -1):
        other = matrix[pivot]
        scale = 1 / other[pivot] if abs(other[pivot]) > RIDGE / 2 else 0.0
        for row in range(size):
            if row != pivot:
                own, factor = matrix[row], matrix[row, pivot] * scale
                for column in range(size):
                    own[column] -= factor * other[column]


@step
def _left(matrix: np.ndarray, start: int, stop: int, small: np.ndarray) -> float:
    """The target's variance after `_eliminate`, which is not carried out."""
    size = 1 + stop - start
    for row in range(size):
        for column in range(row + 1):
            small[row, column] = matrix[
                (start + row - 1) * (row > 0), (start + column - 1) * (column > 0)
            ]
    for pivot in range(size - 1, 0, -1):
        scale = 1 / small[pivot, pivot] if abs(small[pivot, pivot]) > RIDGE / 2 else 0.0
        for row in range(pivot):
            for column in range(row + 1):
                small[row, column] -= small[pivot, row] * small[pivot, column] * scale
    return max(small[0, 0], RIDGE)


@step
def _swap(matrix: np.ndarray, first: int, second: int, block: int, size: int) -> None:
    for offset in range(1, block + 1):
        a, b = first * block + offset, second * block + offset
        for at in range(size):
            matrix[a, at], matrix[b, at] = matrix[b, at], matrix[a, at]
        for at in range(size):
            matrix[at, a], matrix[at, b] = matrix[at, b], matrix[at, a]


@step
def _copy(matrices: np.ndarray, depth: int, size: int) -> None:
    for row in range(size):
        source, copy = matrices[depth, row], matrices[depth + 1, row]
        for column in range(size):
            copy[column] = source[column]


@step
def _best_rival(
    presents: np.ndarray, sizes: np.ndarray, worths: np.ndarray, count: int, at: int
) -> float:
    """The best worth among those of the first `count` sets that could dominate `at`."""
    best = -np.inf
    for other in range(count):
        if worths[other] > best and sizes[other] <= sizes[at] and other != at:
            extra = 0
            for word in range(presents.shape[1]):
                extra |= presents[other, word] & ~presents[at, word]
            best = best if extra else worths[other]
    return best


@kernel
def undominated_sets(
    system: np.ndarray,
    swept: np.ndarray,
    costs: np.ndarray,
    required: int,
    most: int,
    rows: int,
    allowance: float,
    groups: np.ndarray,
    levels: np.ndarray,
    tolls: np.ndarray,
    least_worth: float,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each set's modes and gain, and the work. If the allowance runs out: no sets, and ∞.

    `swept` is the system swept on all sources. Every set has the first `required` sources, and at
    most `most` in all. A set pays the toll of each of the `groups` from which it takes a present,
    and is left out if that leaves it under `least_worth`.
    """
    sources, size = len(costs), len(system)
    block = (size - 1) // max(sources, 1)
    forward, backward = np.empty((most + 1, size, size)), np.empty((most + 1, size, size))
    order = np.empty((most + 1, sources), np.int64)
    for row in range(size):
        for column in range(size):
            forward[0, row, column], backward[0, row, column] = (
                system[row, column],
                swept[row, column],
            )
    cheapest = np.inf
    for source in range(sources):
        order[0, source] = source
        for mode in range(PAST, BOTH + 1):
            cheapest = min(cheapest, costs[source, mode] if source >= required else np.inf)
    modes, gains = np.empty((MAX_SETS, sources), np.int8), np.empty(MAX_SETS)
    presents = np.empty((MAX_SETS, sources // 63 + 1), np.int64)
    sizes, worths = np.empty(MAX_SETS, np.int64), np.empty(MAX_SETS)
    # For each depth: the open sources, the last one's mode, the costs so far, the worth to beat.
    counts, tried = np.empty(most + 1, np.int64), np.empty(most + 1, np.int64)
    spent, floors, small = np.empty(most + 1), np.empty(most + 1), np.empty((block + 1, block + 1))
    counts[0], tried[0], spent[0], floors[0] = sources, 0, 0.0, -np.inf if required else 0.0
    floors[0] = max(floors[0], least_worth)
    modes[0], presents[0], gains[0], sizes[0], worths[0] = 0, 0, 0.0, 0, 0.0
    paid, reached = np.zeros(most + 1), np.zeros((most + 1, len(tolls)), np.int64)
    found, depth, work, whole = int(required == 0), 0, 0.0, max(system[0, 0], RIDGE)

    while depth >= 0:
        if work > allowance or found == MAX_SETS:
            return modes[:0].copy(), gains[:0].copy(), np.inf
        last, ahead, behind = counts[depth] - 1, forward[depth], backward[depth]
        size = 1 + counts[depth] * block
        if tried[depth] == 0:
            ceiling = rows / 2 * np.log(whole / max(behind[0, 0], RIDGE)) - spent[depth]
            ceiling -= min(cheapest, cheapest * min(last + 1, most - depth))
            if last < 0 or depth == most or (depth >= required and ceiling <= floors[depth]):
                depth -= 1
                continue
            # Branch on the source that is missed most, so that the bound falls fastest without it.
            pick, worst = 0, -np.inf
            for place in range(last + 1):
                start, stop = _span(place, BOTH, block)
                loss = (
                    np.inf if order[depth, place] < required else _left(behind, start, stop, small)
                )
                if loss > worst:
                    pick, worst = place, loss
            _swap(ahead, pick, last, block, size)
            _swap(behind, pick, last, block, size)
            order[depth, pick], order[depth, last] = order[depth, last], order[depth, pick]
            work += size * (block**2 + 16)
        tried[depth] += 1
        mode, source = tried[depth], order[depth, last]
        if mode > BOTH:  # go on without this source
            if depth < required:
                depth -= 1
                continue
            _eliminate(behind, size - block, size, size)
            counts[depth], tried[depth] = last, 0
            work += block * size**2 / 4
            continue
        if costs[source, mode] == np.inf:
            continue
        start, stop = _span(last, mode, block)
        first, after = _span(last, BOTH - mode, block)
        cost, floor = spent[depth] + costs[source, mode], floors[depth]
        paid[depth + 1] = paid[depth]
        for group in range(len(tolls)):
            enters = mode >= PRESENT and groups[group, source]
            reached[depth + 1, group] = reached[depth, group] + enters
            paid[depth + 1] += tolls[group] * (
                enters and reached[depth + 1, group] == levels[group]
            )
        if depth + 1 >= required:
            floor = max(floor, least_worth + paid[depth + 1])
            gain = rows / 2 * np.log(whole / _left(ahead, start, stop, small))
            ceiling = rows / 2 * np.log(whole / _left(behind, first, after, small)) - cost
            slots = min(last, most - depth - 1)
            ceiling = ceiling - min(cheapest, cheapest * slots) if slots else -np.inf
            work += 100
            if max(gain - cost, ceiling) <= floor:
                continue
            modes[found], presents[found], sizes[found] = 0, 0, depth + 1
            for level in range(depth + 1):
                parent = order[level, counts[level] - 1]
                modes[found, parent] = tried[level]
                presents[found, parent // 63] |= (tried[level] // PRESENT) << (parent % 63)
            floor = max(floor, _best_rival(presents, sizes, worths, found, found))
            work += found
            if gain - cost > floor:
                floor, gains[found], worths[found] = gain - cost, gain, gain - cost
                found += 1
            if ceiling <= floor:
                continue
        _copy(forward, depth, size)
        _copy(backward, depth, size)
        _eliminate(forward[depth + 1], start, stop, size)
        _eliminate(backward[depth + 1], first, after, size)
        for place in range(last):
            order[depth + 1, place] = order[depth, place]
        depth += 1
        counts[depth], tried[depth], spent[depth], floors[depth] = last, 0, cost, floor
        work += (block + 2) * size**2 / 4

    kept = 0
    for at in range(found):
        if worths[at] >= _best_rival(presents, sizes, worths, found, at):
            gains[kept] = gains[at]
            for source in range(sources):
                modes[kept, source] = modes[at, source]
            kept += 1
    return modes[:kept].copy(), gains[:kept].copy(), work


@kernel
def single_gains(system: np.ndarray, block: int, rows: int) -> np.ndarray:
    """What each `[source, mode]` adds alone."""
    gains, small = (
        np.zeros(((len(system) - 1) // block, BOTH + 1)),
        np.empty((block + 1, block + 1)),
    )
    for source in range(len(gains)):
        for mode in range(PAST, BOTH + 1):
            start, stop = _span(source, mode, block)
            left = _left(system, start, stop, small)
            gains[source, mode] = rows / 2 * np.log(max(system[0, 0], RIDGE) / left)
    return gains


@kernel
def forward_path(
    system: np.ndarray, costs: np.ndarray, required: int, most: int, rows: int, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The modes and gains of forward selection, for as long as a step is worth over `floor`."""
    system, block = system.copy(), (len(system) - 1) // max(len(costs), 1)
    modes, gains = np.zeros((most + 1, len(costs)), np.int8), np.zeros(most + 1)
    size = 0
    while size < most:
        added, best, pick, how = single_gains(system, block, rows), -np.inf, 0, 0
        for source in range(required if size < required else len(costs)):
            for mode in range(PAST, BOTH + 1):
                if not modes[size, source] and added[source, mode] - costs[source, mode] > best:
                    best, pick, how = added[source, mode] - costs[source, mode], source, mode
        if size >= required and best <= floor:
            break
        size += 1
        for later in range(size, most + 1):
            modes[later, pick] = how
        gains[size] = gains[size - 1] + added[pick, how]
        start, stop = _span(pick, how, block)
        _eliminate(system, start, stop, len(system))
    return modes[required : size + 1], gains[required : size + 1]
