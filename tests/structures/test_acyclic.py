"""The acyclic optimum and its bounds, against enumeration."""

import math

import numpy as np
import pytest
from naive_structural import best_by_edges, gain, is_acyclic, parent_sets, random_structural

import sparsedig as sd
from sparsedig.design.structural import PRESENT
from sparsedig.execution import Deadline
from sparsedig.search.families import Families
from sparsedig.structures import acyclic_budget
from sparsedig.structures.acyclic import AcyclicProgram

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")
PLAIN = {"same_step": True, "lag": 1, "correction": False, "workers": 1}


def enumerated(series, require=(), forbid=(), max_parents=math.inf):
    """The bits of the best graph for each number of edges."""
    nodes, worths = series.shape[1], []
    for target in range(nodes):
        ends = ([source for source, end in each if end == target] for each in (require, forbid))
        sets = parent_sets(nodes, target, *ends, max_parents)
        worths.append({modes: gain(series, target, modes) for modes in sets})
    return {k: nats / math.log(2) / (len(series) - 1) for k, nats in best_by_edges(worths).items()}


@pytest.mark.parametrize("seed", range(10))
def test_the_program_equals_enumeration_on_arbitrary_worths(seed):
    random, nodes = np.random.default_rng(seed), 5
    worths = [
        {
            modes: random.exponential() * np.count_nonzero(modes) ** 0.5
            for modes in parent_sets(nodes, target)
            if set(modes) <= {0, PRESENT} and (not any(modes) or random.random() < 0.6)
        }
        for target in range(nodes)
    ]
    sets = [(target, *item) for target, each in enumerate(worths) for item in each.items()]
    families = Families(*map(np.array, zip(*sets, strict=True)))
    most = int(random.integers(3, 11))
    program = AcyclicProgram(families, families.gains, Deadline(), math.inf)
    found = program.solve(most)
    best = max(total for edges, total in best_by_edges(worths).items() if edges <= most)
    assert found.worth == found.bound == pytest.approx(best)
    assert is_acyclic(np.argwhere(families.take(found.chosen).graph).tolist())
    # A later solve starts from the basis of the first.
    others = (families.targets > 0) | (families.modes[:, 1] == 0)
    worths[0] = {modes: worth for modes, worth in worths[0].items() if not modes[1]}
    assert program.solve(allowed=others).bound == pytest.approx(max(best_by_edges(worths).values()))
    hurried = AcyclicProgram(families, families.gains, Deadline(), 1).solve(most)
    assert hurried.worth <= best + 1e-9 <= hurried.bound + 2e-9


@pytest.mark.parametrize(
    ("seed", "knowledge"),
    [
        *((seed, {}) for seed in range(4)),
        (4, {"require": [(0, 1), (1, 0)]}),
        (5, {"forbid": [(0, 1), (2, 3)]}),
        (6, {"max_parents": 2, "require": [(3, 2)]}),
    ],
)
def test_every_budget_equals_enumeration_and_is_proved(seed, knowledge):
    series = random_structural(4, 120, seed)
    best = enumerated(series, **knowledge)
    net = sd.fit(series, max(best) - seed % 4, search="exact", **PLAIN, **knowledge)
    for budget in net.budgets:
        edges = net.at(budget.k).edges
        assert len(edges) == budget.k
        assert is_acyclic(edges.loc[edges["lag"] == 0, ["source", "target"]].to_numpy())
        assert budget.information == pytest.approx(best[budget.k], abs=1e-7)
        assert budget.certificate.optimal


@pytest.mark.parametrize("seed", range(6))
def test_pricing_proves_what_enumeration_finds(seed, monkeypatch):
    monkeypatch.setattr(acyclic_budget, "LISTING_SHARES", (1e-9, 1e-9))
    monkeypatch.setattr(acyclic_budget, "MARGIN", 0.01)
    series = random_structural(4, 200, 20 + seed)
    best, nets = enumerated(series), [sd.fit(series, k, **PLAIN) for k in range(1, 9)]
    for net in nets:
        assert net.information - 1e-7 <= best[net.k] <= net.certificate.upper_bound + 1e-7
    assert sum(net.certificate.optimal for net in nets) >= 4


@pytest.mark.parametrize("seed", range(6))
def test_a_bound_is_never_wrong(seed, monkeypatch):
    series, search = random_structural(4, 200, 10 + seed), ("auto", "greedy")[seed == 5]
    best = enumerated(series)
    if seed % 2:
        monkeypatch.setattr(acyclic_budget, "MAX_WORK", 3000 * seed)
    budgets = [
        each for k in ("auto", 7) for each in sd.fit(series, k, search=search, **PLAIN).budgets
    ]
    for budget in budgets:
        assert budget.information - 1e-7 <= best[budget.k] <= budget.certificate.upper_bound + 1e-7
        assert math.isfinite(budget.certificate.upper_bound)
    assert not (seed % 2 and budgets[-1].certificate.optimal)
