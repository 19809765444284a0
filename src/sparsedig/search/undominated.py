"""A target's undominated parent sets, where sources enter with their past, present or both.

A set is dominated if another is worth as much, has no more parents, and needs the present of no
further source. No acyclic optimum needs it (de Campos and Ji, 2011). The search is Furnival and
Wilson's leaps and bounds: one fit is to the chosen sources, and another to those and all that are
still open, which no set below can beat.

`costs[source, mode]` and gains are in nats. A set's worth is its gain less its costs.
"""

import numpy as np

from sparsedig.design.structural import BOTH, PAST, PRESENT, RIDGE
from sparsedig.jit import kernel, step
from sparsedig.search.partial_fits import eliminate, fill_band, span, variance_left

MAX_SETS = 20_000
AHEAD, BEHIND = 0, 1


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
    margin: float,
    surcharge: float,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each set's modes and gain, and the work. If the allowance runs out: no sets, and ∞.

    `swept` is the system swept on all sources. Every set has the first `required` sources, and at
    most `most` in all. A set pays the toll of each of the `groups` from which it takes `levels`
    presents or more, and a `surcharge` for each parent. It is left out if it is then under
    `least_worth`, or `margin` under another set.
    """
    sources, size = len(costs), len(system)
    block, order, cheapest = (size - 1) // max(sources, 1), np.arange(sources), np.inf
    for source in range(required, sources):
        for mode in range(PAST, BOTH + 1):
            cheapest = min(cheapest, costs[source, mode])
    modes, gains = np.empty((MAX_SETS, sources), np.int8), np.empty(MAX_SETS)
    presents = np.empty((MAX_SETS, sources // 63 + 1), np.int64)
    sizes, worths = np.empty(MAX_SETS, np.int64), np.empty(MAX_SETS)
    modes[0], presents[0], gains[0], sizes[0], worths[0] = 0, 0, 0.0, 0, 0.0
    small = np.empty((block, block + 1))
    # Each depth settles one more source of `order`. It has the two fits, the columns that each has
    # lost, the mode last tried, the parents and their costs and tolls, and the worth to beat.
    bands, factors = np.empty((sources + 1, 2, block + 1, size)), np.empty((2, size, size + 1))
    lost, tried = np.zeros((sources + 1, 2), np.int64), np.zeros(sources + 1, np.int64)
    parents, lacking = (
        np.zeros(sources + 1, np.int64),
        np.zeros((sources + 1, len(tolls)), np.int64),
    )
    spent, paid, floors = np.zeros(sources + 1), np.zeros(sources + 1), np.zeros(sources + 1)
    fill_band(system, bands[0, AHEAD])
    fill_band(swept, bands[0, BEHIND])
    for group in range(len(tolls)):
        lacking[0, group] = levels[group]
    floors[0] = -np.inf if required else 0.0
    found, depth, work, whole = int(required == 0), 0, 0.0, max(system[0, 0], RIDGE)

    while depth >= 0:
        if work > allowance or found == MAX_SETS:
            return modes[:0].copy(), gains[:0].copy(), np.inf
        ahead, behind, floor = bands[depth, AHEAD], bands[depth, BEHIND], floors[depth]
        if tried[depth] > BOTH - (depth < required) or depth == sources or parents[depth] == most:
            depth -= 1
            continue
        if tried[depth] == 0 and depth >= required:
            # Branch on the source that matters most to both fits, so that they close in fastest.
            pick, worst = depth, -np.inf
            for place in range(depth, sources):
                start, stop = span(order[place], BOTH, block)
                loss = variance_left(behind, start, stop, small) - variance_left(
                    ahead, start, stop, small
                )
                if loss > worst:
                    pick, worst = place, loss
            order[depth], order[pick] = order[pick], order[depth]
            work += (sources - depth) * 8 * block**2
        tried[depth] += 1
        mode, source, below = BOTH + 1 - tried[depth], order[depth], depth + 1
        if mode and costs[source, mode] == np.inf:
            continue
        start, stop = span(source, mode, block)
        first, after = span(source, BOTH - mode, block)
        spent[below] = spent[depth] + (costs[source, mode] if mode else 0.0)
        parents[below], paid[below] = (
            parents[depth] + (mode > 0),
            paid[depth] + surcharge * (mode > 0),
        )
        for group in range(len(tolls)):
            enters = mode >= PRESENT and groups[group, source]
            lacking[below, group] = lacking[depth, group] - enters
            paid[below] += tolls[group] * (enters and lacking[below, group] == 0)
        if below >= required:
            gain = rows / 2 * np.log(whole / variance_left(ahead, start, stop, small))
            full = rows / 2 * np.log(whole / variance_left(behind, first, after, small))
            slots, worth = min(sources - below, most - parents[below]), gain - spent[below]
            # The most that a larger set can be worth, if that is enough after its tolls.
            ceiling, lowest = full - spent[below], least_worth + paid[below]
            dearer = cheapest + surcharge
            if slots and ceiling - min(dearer, dearer * slots) > lowest:
                ceiling -= min(cheapest, cheapest * slots)
            else:
                ceiling = -np.inf
            work += 100
            if mode and max(worth if worth > lowest else -np.inf, ceiling) > floor:
                modes[found], presents[found], sizes[found] = 0, 0, parents[below]
                for level in range(below):
                    parent, how = order[level], BOTH + 1 - tried[level]
                    modes[found, parent] = how
                    presents[found, parent // 63] |= (how // PRESENT) << (parent % 63)
                floor = max(floor, _best_rival(presents, sizes, worths, found, found))
                work += found + sources
                if worth > max(floor, lowest):
                    floor, gains[found], worths[found] = worth, gain, worth
                    found, least_worth = found + 1, max(least_worth, worth - paid[below] - margin)
            if ceiling <= floor:
                continue
        for side in range(2):
            for row in range(block + 1):
                old, new = bands[depth, side, row], bands[below, side, row]
                for column in range(size):
                    new[column] = old[column]
        lost[below, AHEAD] = eliminate(
            system, factors[AHEAD], lost[depth, AHEAD], start, stop, bands[below, AHEAD]
        )
        lost[below, BEHIND] = eliminate(
            swept, factors[BEHIND], lost[depth, BEHIND], first, after, bands[below, BEHIND]
        )
        work += size * (block * (block + 3) + (after - first) * lost[depth, BEHIND]) / 4
        depth, tried[below], floors[below] = below, 0, floor

    kept = 0
    for at in range(found):
        if worths[at] >= _best_rival(presents, sizes, worths, found, at):
            gains[kept] = gains[at]
            for source in range(sources):
                modes[kept, source] = modes[at, source]
            kept += 1
    return modes[:kept].copy(), gains[:kept].copy(), work
