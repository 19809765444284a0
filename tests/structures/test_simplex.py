"""The dual simplex method and the cluster cuts, against a general solver and enumeration."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from sparsedig.structures.cluster_cuts import grown_cuts, peeled
from sparsedig.structures.simplex import Basis, dual_simplex


@pytest.mark.parametrize("seed", range(10))
def test_warm_solves_equal_a_general_solver(seed):
    random, groups = np.random.default_rng(seed), 4
    one_each = np.arange(40) % groups == np.arange(groups)[:, None]
    matrix = np.vstack([one_each, random.integers(0, 3, (9, 40))], dtype=np.int16)
    matrix[groups:, :groups] = 0  # keeps every program feasible
    limits = np.append(np.ones(groups), random.integers(1, 4, 9))
    worths, allowed = random.exponential(size=40) * (np.arange(40) >= groups), np.ones(40, bool)
    basis = Basis(np.arange(groups), (one_each * worths).argmax(axis=1), np.eye(groups))
    for rows in np.arange(groups, len(matrix)).reshape(3, 3):
        basis = basis.with_rows(matrix, rows)
        values, duals, _ = dual_simplex(matrix, limits, groups, worths, allowed, *basis, 1000)
        others, used = basis.rows[groups:], basis.columns >= 0
        bounds = np.column_stack([np.zeros(40), allowed * 9])
        best = -linprog(-worths, matrix[others], limits[others], one_each, [1] * 4, bounds).fun
        assert worths[basis.columns[used]] @ values[used] == pytest.approx(best)
        assert duals @ limits[basis.rows] == pytest.approx(best)
        basis = basis.tight()
        allowed[max(basis.columns.max(), groups)] = False


@pytest.mark.parametrize("seed", range(10))
def test_cuts_are_broken_by_the_mix_and_by_no_order(seed):
    random, nodes = np.random.default_rng(seed), 5
    targets, shares = np.repeat(np.arange(nodes), 2), np.full(2 * nodes, 0.5)
    presents = (random.random((2 * nodes, nodes)) < 0.6) & (targets[:, None] != np.arange(nodes))
    cuts = [*grown_cuts(presents, targets, shares), peeled(presents, targets, shares)[1]]
    assert np.any(cuts)
    for cut in filter(np.any, cuts):
        members, level = np.sign(cut), cut.max()
        assert (shares * members[targets]) @ (presents @ members >= level) > members.sum() - level
        for order in map(list, itertools.permutations(range(nodes))):
            earlier = members[order].cumsum() - 1
            assert members[order] @ (earlier >= level) <= members.sum() - level
