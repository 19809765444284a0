"""The lists of parent sets with same-step sources, against plain regressions."""

import math

import numpy as np
import pytest
from naive_structural import gain, parent_sets, random_structural

import sparsedig as sd
from sparsedig.design.structural import PRESENT, StructuralDesign
from sparsedig.search import Choices
from sparsedig.search.families import FamilySearch, Floor

NODES = 5


def searched(series, lag, required=(), most=NODES - 1):
    design = sd.Gaussian().design(sd.read(series)).with_lags(lag, np.full(NODES, lag))
    others = [tuple(sorted({*range(NODES)} - {target})) for target in range(NODES)]
    candidates = np.setdiff1d(others[0], required)
    choices = Choices(0, required, candidates, most - len(required))
    return FamilySearch(StructuralDesign(design, others), choices)


def dominates(first, second):
    fewer = np.count_nonzero(first) <= np.count_nonzero(second)
    return fewer and all(b & PRESENT for a, b in zip(first, second, strict=True) if a & PRESENT)


@pytest.mark.parametrize("seed", range(8))
def test_the_undominated_sets_are_those_of_enumeration(seed):
    random, lag = np.random.default_rng(seed), 1 + seed % 2
    series, required, most = (
        random_structural(NODES, 150, seed),
        (2,) * (seed % 3 == 2),
        4 - seed // 6,
    )
    costs = random.uniform(0, 1, (NODES, NODES, 4)) + random.choice([-2, 0, 4])
    gains = {each: gain(series, 0, each, lag) for each in parent_sets(NODES, 0, required, (), most)}
    worths = {
        modes: value - sum(costs[node, 0, mode] for node, mode in enumerate(modes) if mode)
        for modes, value in gains.items()
    }
    expected = {
        modes
        for modes, worth in worths.items()
        if not any(more > worth and dominates(other, modes) for other, more in worths.items())
    }
    found, work = searched(series, lag, required, most).undominated(costs, math.inf)
    listed = list(map(tuple, found.modes.tolist()))
    assert work < math.inf
    assert sorted(listed) == sorted(expected)
    assert found.gains == pytest.approx([gains[each] for each in listed], abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_a_floor_leaves_out_nothing_above_itself(seed):
    random, costs = np.random.default_rng(seed), np.full((NODES, NODES, 4), seed % 3 - 0.5)
    search = searched(random_structural(NODES, 150, seed), 1)
    cuts = np.array([[1, 1, 0, 0, 0], [2, 2, 2, 2, 0], [1, 0, 1, 0, 1], [0, 1, 1, 0, 0]])
    floor = Floor(cuts, random.uniform(0, 8, len(cuts)), -2.0, 6.0, seed % 2 * 3.0)
    found, _ = search.undominated(costs, math.inf, floor=floor)
    every, _ = search.undominated(costs, math.inf)
    holds = ((every.modes >= PRESENT) @ np.sign(cuts).T >= cuts[:, 0]) & (cuts[:, 0] > 0)
    worths = every.worths(costs + floor.surcharge) - holds @ floor.tolls
    least = floor.raised(found, costs).worth
    assert least == pytest.approx(max(worths.max() - floor.margin, floor.worth))
    assert {*map(bytes, every.modes[worths > least])} <= {*map(bytes, found.modes)}
    assert len(found.gains) < len(every.gains)


@pytest.mark.parametrize("seed", range(3))
def test_forward_selection_takes_the_best_step_each_time(seed):
    series = random_structural(NODES, 150, seed)
    path = searched(series, 1).path(np.zeros((NODES, NODES, 4)))
    assert path.sizes.tolist() == list(range(NODES))
    for before, after in zip(path.modes, path.gains[1:], strict=False):
        steps = [
            before + 3 * np.eye(NODES, dtype=int)[node]
            for node in range(1, NODES)
            if not before[node]
        ]
        assert after == pytest.approx(max(gain(series, 0, each) for each in steps), abs=1e-5)


def test_a_list_is_not_called_whole_without_the_work_or_the_precision():
    series, costs = random_structural(NODES, 150, 0), np.zeros((NODES, NODES, 4))
    assert searched(series, 1).undominated(costs, 500)[1] == math.inf
    series[:, 4] = series[:, 3]
    assert searched(series, 1).undominated(costs, math.inf)[1] == math.inf
