"""The sums of parts, and what is computed from them, against plain least squares."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import stats

import sparsedig as sd
from sparsedig.design.delays import Delays
from sparsedig.design.sums import CONSTANT, SeriesSums
from sparsedig.estimators.spikes.sums import SpikeSums
from sparsedig.execution import Runner
from sparsedig.statistics.differences import combined, jackknifed, mean_of
from sparsedig.statistics.multiple_testing import false_discovery_rates
from sparsedig.statistics.strengths import directions, measure, own_p_values, strengths
from sparsedig.structures.segmentation import BlockSums, best_cuts, segment_values

VALUES = np.random.default_rng(0).standard_normal((400, 4)) * [1, 10, 0.1, 3] + 50
SOURCES = [(1, 2), (), (0, 1, 3), (2,)]


def sums_of(lag=1, delays=None):
    design = sd.Gaussian().design(sd.read(VALUES))
    design = design.with_lags(lag, np.array([1, 2, 1, 3]), delays)
    return SeriesSums(design, *sd.Gaussian().features(design), SOURCES)


def least_squares(design, rows, target, parents):
    terms = design.given_terms(target) + design.edge_terms(target, parents)
    columns = np.column_stack([np.ones(len(rows)), *(VALUES[rows - lag, at] for at, lag in terms)])
    slopes, [squares], *_ = np.linalg.lstsq(columns, VALUES[rows, target])
    return slopes, squares, len(rows) - len(slopes)


def test_updated_sums_equal_fresh_ones():
    sums, spans = sums_of(2), [(start, start + 100) for start in (0, 7, 14, 60, 290, 300)]
    np.testing.assert_allclose(sums.grams(spans), [*map(sums.gram, spans)], atol=1e-9)


@pytest.mark.parametrize("model", [(1, None), (2, Delays({(3, 2): (4, 5, 6)}, 9))])
def test_each_source_has_the_f_test_of_least_squares(model):
    sums, spans = sums_of(*model), [(0, 150), (100, 400)]
    edges = list(zip(sums.sources[sums.edges].tolist(), sums.edges[0].tolist(), strict=True))
    chosen = np.random.default_rng(1).random((2, len(edges))) < 0.5
    found = measure(sums, spans, Runner(1), chosen)
    for part, span in enumerate(spans):
        for at, (source, target) in enumerate(edges):
            kept = {s for (s, t), on in zip(edges, chosen[part], strict=True) if on and t == target}
            (_, small, more), (_, large, df) = (
                least_squares(sums.design, sums.used(span), target, tuple(each))
                for each in (kept - {source}, kept | {source})
            )
            assert found.wald[part, at] == pytest.approx(small / large - 1, rel=1e-4, abs=1e-9)
            tail = stats.f.sf((small / large - 1) * df / (more - df), more - df, df)
            if tail < 0.05 and chosen[part, at]:
                assert own_p_values(sums, found)[part, at] == pytest.approx(tail, rel=1e-3)


def test_a_strength_is_a_slope_in_units_of_noise_and_the_jackknife_refits():
    sums, whole = sums_of(), (0, 400)

    def naive(rows):
        (slopes, own, df), (_, other, others_df) = (
            least_squares(sums.design, rows, target, SOURCES[target]) for target in (3, 2)
        )
        return slopes[-1] * np.sqrt(other / others_df / (own / df))

    found = measure(sums, [whole], Runner(1))
    rows = sums.used(whole)
    assert strengths(sums, found, directions(sums, found)).strength[0, -1] == pytest.approx(
        naive(rows)
    )
    rest = [naive(np.setdiff1d(rows, sums.used(block))) for block in sums.cut(whole, 50)]
    [estimate] = jackknifed(sums, [whole], np.ones((1, 6)), Runner(1))
    assert estimate.variance[0, -1] == pytest.approx(49 * np.var(rest), rel=1e-4)


def test_the_sums_of_spikes_are_those_of_their_filtered_counts():
    recording = sd.simulate.spikes(3, seconds=4, rates=(20, 40), seed=0).recording
    design = sd.Spikes().design(recording)
    sums, span = SpikeSums(design, [(1,), (0, 2), ()]), (500, 3000)
    counts = np.zeros((design.events.rows, 3))
    np.add.at(counts, (design.events.steps, design.events.units), 1)
    columns = np.array(
        [np.convolve(each, taps) for each in counts[slice(*span)].T for taps in sums._taps]
    )
    np.testing.assert_allclose(sums.gram(span)[2:, 2:], columns @ columns.T, atol=1e-9)
    np.testing.assert_allclose(sums.gram(span)[CONSTANT, 2:], columns.sum(axis=1), atol=1e-9)


def test_the_t_tests_and_rates_are_scipys():
    a, b = np.random.default_rng(2).standard_normal((2, 9, 5)) * [[[1]], [[3]]]
    a[0, 0] = np.nan
    one = stats.ttest_1samp(a, 0, nan_policy="omit").pvalue
    np.testing.assert_allclose(mean_of(a).p_values(), one)
    welch = stats.ttest_ind(a, b[:6], equal_var=False, nan_policy="omit").pvalue
    np.testing.assert_allclose(combined([mean_of(a), mean_of(b[:6])], [-1, 1]).p_values(), welch)
    rates = stats.false_discovery_control([*one / 20, 1, 1, 1])[:5]
    np.testing.assert_allclose(false_discovery_rates(one / 20, 8), rates)


@pytest.mark.parametrize("seed", range(4))
def test_the_partition_is_the_best_of_all_cuts_and_parent_sets(seed):
    random = np.random.default_rng(seed)
    rows = random.standard_normal((7, 6, 5))
    rows[..., -1] += np.vecdot(rows[..., :-1], random.normal(size=(7, 1, 4)))

    def value(start, stop):
        some = rows[start:stop].reshape(-1, 5)
        sets = [(0, *more) for size in range(4) for more in combinations((1, 2, 3), size)]
        fits = (some[:, each] @ np.linalg.lstsq(some[:, each], some[:, -1])[0] for each in sets)
        return max(fit @ fit - 3 * len(each) for fit, each in zip(fits, sets, strict=True))

    allowed = [
        cuts
        for size in range(3)
        for cuts in combinations(range(1, 7), size)
        if np.diff([0, *cuts, 7]).min() >= 2
    ]
    best = max(allowed, key=lambda cuts: sum(value(*each) - 4 for each in pairwise([0, *cuts, 7])))
    values = segment_values(BlockSums(rows.mT @ rows, 1, 3), 3)
    assert values[2, 6] == pytest.approx(value(2, 6))
    assert best_cuts(values, 4, 2) == list(best)
