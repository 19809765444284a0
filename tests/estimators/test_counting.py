"""Each counting kernel against plain counting."""

from itertools import combinations

import naive
import numpy as np
import pytest
from helpers import scorer_for, symbols

import sparsedig as sd
from sparsedig.estimators.counting import bitwise, lanes
from sparsedig.estimators.counting.tables import count_weights
from sparsedig.estimators.scorer import Branch, Scorer
from sparsedig.jit import kernel
from sparsedig.search.branches import split

ALPHABETS = {
    "binary": [2] * 19,
    "ternary": [3] * 8,
    "four": [4] * 8,
    "six": [6] * 8,
    "mixed": [2, 5, 3, 2, 4, 2, 2, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3],
}


def use_kernel(scorer, name):
    loser = "_refinement_cost" if name == "planes" else "_plane_cost"
    setattr(scorer, loser, lambda branch: np.inf)


def first_best(scorer, branch):
    sets = [
        tuple(sorted((*branch.chosen, *picks)))
        for picks in combinations(branch.candidates.tolist(), branch.slots)
        if picks[0] <= branch.candidates[branch.leading - 1]
    ]
    assert len(sets) == branch.sets
    return max(sets, key=lambda parents: round(scorer.information(branch.target, parents), 13))


@pytest.mark.parametrize(("lag", "target_lag"), [(1, 1), (2, 1), (1, 3), (1, 0), (9, 9)])
@pytest.mark.parametrize("states", [[2] * 5, [3, 2, 7, 4, 300]])
def test_one_set_equals_plain_counting(states, lag, target_lag):
    trials = np.split(symbols(1, 700, states), [90, 92, 400])
    scorer = scorer_for(sd.Discrete(), trials, lag, target_lag)
    plain = naive.information("discrete", trials, lag, target_lag)
    for target in (0, 4):
        for parents in naive.parent_sets(5, target):
            assert scorer.information(target, parents) == pytest.approx(
                plain(target, parents), abs=1e-10
            )


@pytest.mark.parametrize("correction", [False, True])
@pytest.mark.parametrize("name", ["planes", "refinement"])
@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("rows", [40, 900, 24_000])
def test_search_kernels_find_the_first_best_set(rows, alphabet, name, correction):
    states = ALPHABETS[alphabet]
    scorer = scorer_for(sd.Discrete(), [symbols(rows, rows, states)], correction=correction)
    use_kernel(scorer, name)
    random = np.random.default_rng(rows)
    for slots in (1, 2, 3, 4, 2, 3):
        target, *others = random.permutation(len(states)).tolist()
        chosen = tuple(others[: random.integers(2)])
        candidates = np.sort(others[random.integers(1, 3) :])
        leading = int(random.choice([1, 3, len(candidates)]))
        branch = Branch(target, chosen, candidates, slots, leading)
        found = scorer.best(branch)
        assert found.parents == first_best(scorer, branch)
        assert found.value == pytest.approx(scorer.information(target, found.parents), abs=1e-13)
        each = Scorer.extensions(scorer, target, chosen, candidates)
        assert scorer.extensions(target, chosen, candidates) == pytest.approx(each, abs=1e-13)


@pytest.mark.parametrize("rows", [33, 65, 1000])
@pytest.mark.parametrize("outcomes", [2, 3])
def test_masked_and_sorted_planes_extend_a_set_alike(rows, outcomes):
    scorer = scorer_for(sd.Discrete(), [symbols(rows, rows, [outcomes, *[2] * 66, 5, 3])])
    use_kernel(scorer, "planes")
    for size in range(5):  # from 4 segments, which take masks, to 144, which are sorted
        chosen, candidates = tuple(range(1, size + 1)), np.arange(size + 1, 69)
        each = Scorer.extensions(scorer, 0, chosen, candidates)
        assert scorer.extensions(0, chosen, candidates) == pytest.approx(each, abs=1e-13)


def test_planes_span_many_words_of_sources():
    data = symbols(3, 3000, [2] * 70)
    data[1:, 5] = data[:-1, 2] ^ data[:-1, 40] ^ data[:-1, 69]
    scorer = scorer_for(sd.Discrete(), [data])
    branch = Branch(5, (), np.delete(np.arange(70), 5), 3, 69)
    assert scorer.best(branch).parents == (2, 40, 69)
    other = Branch(9, (), np.delete(np.arange(70), 9), 3, 69)
    on_planes = scorer.best(other)
    use_kernel(scorer, "refinement")
    assert scorer.best(other) == on_planes


@pytest.mark.parametrize("correction", [False, True])
@pytest.mark.parametrize("states", [[2] * 8, [3, 2, 4, 2, 3, 2]])
def test_lattice_finds_the_first_best_set_of_every_size(states, correction):
    scorer = scorer_for(sd.Discrete(), [symbols(2, 60, states)], correction=correction)
    for chosen, candidates in [((), np.arange(1, len(states))), ((2,), np.array([1, 3, 4, 5]))]:
        for slots, found in enumerate(scorer.sweep(0, chosen, candidates), 1):
            branch = Branch(0, chosen, candidates, slots, len(candidates))
            assert found.parents == first_best(scorer, branch)
            assert found.value == pytest.approx(scorer.information(0, found.parents), abs=1e-13)


def test_split_branches_hold_every_set_once():
    scorer = scorer_for(sd.Discrete(), [symbols(4, 500, [2] * 14)])
    scorer.branch_work = 6e4
    parts = [part for part, _ in split(scorer, Branch(0, (), np.arange(1, 14), 5, 13))]
    sets = [
        (*part.chosen, *picks)
        for part in parts
        for picks in combinations(part.candidates.tolist(), part.slots)
        if picks[0] in part.candidates[: part.leading]
    ]
    assert len(parts) > 10
    assert sets == list(combinations(range(1, 14), 5))


def test_equal_entropies_are_equal_to_the_last_bit():
    weights = count_weights(1000, 2.0**40)
    assert weights[1:] / 2**40 == pytest.approx(np.arange(1, 1001) * np.log2(np.arange(1, 1001)))
    whole = weights[90] - weights[30] - weights[60]
    assert whole == (weights[21] - weights[7] - weights[14]) + (
        weights[69] - weights[23] - weights[46]
    )


def test_bitwise_overlap_counts_runs_of_every_length():
    @kernel
    def overlaps(masks, bits, found):
        for words in range(len(found)):
            lanes.store(found, words * lanes.LANES, bitwise.overlap(masks, 1, 2, bits, 0, words))

    random, found = np.random.default_rng(0), np.empty((50, lanes.LANES), np.float32)
    masks = random.integers(2**32, size=100, dtype=np.uint32)
    bits = random.integers(2**32, size=found.shape, dtype=np.uint32)
    masks[:60] = bits[:, 0] = 2**32 - 1  # the most that a byte's count can be
    overlaps(masks, bits, found)
    each = np.unpackbits((bits & masks[1::2, None])[..., None].view(np.uint8), axis=2).sum(axis=2)
    assert np.array_equal(found, each.cumsum(axis=0) - each)


def test_bitwise_transposition_packs_the_rows_that_a_mask_selects():
    @kernel
    def packed(masks, words, rows, bits):
        stop = 0
        for word, mask in enumerate(masks):
            stop = bitwise.store_places(rows, stop, word * lanes.WORD, mask)
        bitwise.transpose(words, rows, 3, bits, 0, lanes.LANES)
        return stop

    random = np.random.default_rng(1)
    wanted, planes = random.random(160) < np.repeat([0.5, 0, 1, 0.1, 0.9], 32), np.arange(64)
    values = random.random((160, 64)) < 0.5
    words = np.packbits(values[:, planes % 8 * 8 + planes // 8], bitorder="little").view(np.uint64)
    rows, bits = np.zeros(168, np.uint32), np.zeros(64, np.uint32)
    stop = packed(np.packbits(wanted, bitorder="little").view(np.uint32), words, rows, bits)
    assert np.array_equal(rows[:stop], np.flatnonzero(wanted))
    assert np.array_equal(bits, np.packbits(values[rows[3:35]].T, bitorder="little").view("u4"))


def test_the_rough_logarithm_keeps_its_stated_error():
    @kernel
    def logarithms(values):
        for place in range(0, len(values), lanes.LANES):
            lanes.store(values, place, lanes.rough_log2(lanes.load(values, place)))

    counts = np.arange(1, 2**24 + 1)
    rough = counts.astype(np.float32)
    logarithms(rough)
    assert (
        np.abs(rough / lanes.LOG_SCALE - lanes.LOG_OFFSET - np.log2(counts)).max() < lanes.LOG_ERROR
    )


@pytest.mark.parametrize(("rows", "states"), [(5000, 2), (2000, 4), (300, 6), (100, 30)])
def test_corrected_noise_averages_about_zero(rows, states):
    data = np.random.default_rng(0).integers(0, states, (rows, 24))
    raw, corrected = (scorer_for(sd.Discrete(), [data], correction=on) for on in (False, True))
    sets = [(target, (target + 1, target + 2)) for target in range(22)]
    bias = np.mean([raw.information(*each) for each in sets])
    assert abs(np.mean([corrected.information(*each) for each in sets])) < 0.2 * bias


@pytest.mark.parametrize("states", [[2] * 4, [3, 2, 5, 4]])
def test_row_scores_are_ratios_of_plain_frequencies(states):
    data, parents = symbols(5, 300, states), (1, 2, 3)
    present, past = data[1:, 0], data[:-1]
    scores = scorer_for(sd.Discrete(), [data]).tests.scores(0, parents)

    def frequencies(nodes):
        """As `(rows, outcomes)`, in each row's context."""
        alike = (past[:, None, nodes] == past[None, :, nodes]).all(axis=2).astype(float)
        return alike @ np.eye(states[0])[present] / alike.sum(axis=1, keepdims=True)

    def free(nodes):
        cells = np.column_stack([present, past[:, nodes]])
        return len(np.unique(cells, axis=0)) - len(np.unique(cells[:, 1:], axis=0))

    full = frequencies([0, *parents])
    for place in range(3):
        others = [0, *np.delete(parents, place)]
        null = frequencies(others)
        ratios = np.divide(full, null, out=np.ones_like(full), where=null > 0) - 1
        assert scores.products[place] == pytest.approx(ratios[np.arange(299), present])
        assert scores.information[place] == pytest.approx((full * ratios).sum(axis=1))
        assert scores.degrees[place] == max(free([0, *parents]) - free(others), 1)
        pearson = ((full - null) * ratios).sum()
        assert scores.products[place].sum() == pytest.approx(pearson)
