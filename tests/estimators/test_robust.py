"""The robust tests against one regression for each block, and against leaving clusters out."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from sparsedig.design.least_squares import Regressors, centred
from sparsedig.estimators import robust

ROWS, BLOCKS = 400, np.array([[0, 1], [2, 3]])


def problem(seed, slopes=(0.3, 0.1, 0.15, 0, 0.5)):
    random = np.random.default_rng(seed)
    columns = centred(random.standard_t(4, (ROWS, 5)) + random.normal(size=(ROWS, 1)))
    return columns, centred((columns @ slopes + random.standard_t(3, ROWS))[:, None])


def beside(values, others):
    return values - others @ np.linalg.lstsq(others, values)[0]


def plain_directions(columns, present, block, view):
    others = np.delete(columns, block, axis=1)
    seen, left = beside(columns[:, block] @ view.T, others), beside(present[:, 0], others)
    return left - beside(left, seen), left, others


def winsorised(values):
    clipped = stats.mstats.winsorize(values, (robust.CLIPPED_SHARE,) * 2).data
    return clipped - clipped.mean()


@pytest.mark.parametrize("view", [np.eye(2), np.array([[0.6, -0.8], [0, 0]])], ids=["all", "one"])
def test_directions_are_those_of_partialled_regressions(view):
    columns, present = problem(0)
    found = robust.directions(Regressors(columns.T), present.T, BLOCKS, np.array([view] * 2))
    scores = robust.plain_scores(found, np.full(2, 2))
    for place, block in enumerate(BLOCKS):
        fitted, left, _ = plain_directions(columns, present, block, view)
        assert found.fitted[place, 0] == pytest.approx(fitted, abs=1e-8)
        assert found.residuals[place, 0] == pytest.approx(left, abs=1e-8)
        assert scores.products[place] == pytest.approx(fitted * left, abs=1e-7)
        assert scores.information[place] == pytest.approx(fitted**2, abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_clipped_score_test_equals_its_formula(seed):
    columns, present = problem(seed)
    model, degrees = Regressors(columns.T), np.full(2, 2)
    found = robust.directions(model, present.T, BLOCKS, np.array([np.eye(2)] * 2))
    scores, statistics = robust.robust_scores(model, found, BLOCKS, degrees)
    leverages = (columns @ np.linalg.pinv(columns)).diagonal()
    for place, block in enumerate(BLOCKS):
        fitted, left, others = plain_directions(columns, present, block, np.eye(2))
        products = beside(winsorised(fitted), others) * beside(winsorised(left), others)
        kept = 1 - leverages + fitted**2 / (fitted @ fitted)
        assert scores.products[place] == pytest.approx(products, abs=1e-7)
        assert statistics[0, place] == pytest.approx(
            products.sum() ** 2 / (products**2 / kept).sum()
        )
    shares = np.array([[1 - robust.SHARE_OF_SHOCKS], [robust.SHARE_OF_SHOCKS]])
    expected = (stats.chi2.sf(statistics, 2) / shares).min(axis=0)
    assert np.exp(scores.log_p) == pytest.approx(np.minimum(expected, 1), rel=1e-6, abs=0)


@pytest.mark.parametrize("clusters", [5, 40])
def test_the_jackknife_equals_leaving_each_cluster_out(clusters):
    random = np.random.default_rng(clusters)
    x = random.standard_t(3, (clusters, 10))
    y = 0.5 * x + random.normal(size=x.shape)

    def slope(kept):
        return (x[kept] * y[kept]).sum() / (x[kept] ** 2).sum()

    whole, sizes = slope(slice(None)), (x**2).sum(axis=1)
    changes = [slope(np.arange(clusters) != out) - whole for out in range(clusters)]
    p_value = stats.t.sf(whole / np.linalg.norm(changes), sizes.sum() ** 2 / (sizes @ sizes) - 1)
    found = robust.jackknife_statistics((x * y).sum(axis=1)[None], sizes[None])
    assert found == pytest.approx([stats.norm.isf(p_value) ** 2])


@pytest.mark.parametrize(("own", "left"), [(0.0, 0.8), (0.7, 0.6), (0.7, -0.6)])
def test_serial_inflation_is_bartletts_factor(own, left):
    random = np.random.default_rng(0)
    pair = [
        sm.tsa.arma_generate_sample([1, -each], [1], 50_000, distrvs=random.standard_normal)
        for each in (own, left)
    ]
    found = robust.serial_inflation(robust.Directions(*(x[None, None] for x in pair), None))
    assert found == pytest.approx([max((1 + own * left) / (1 - own * left), 1)], rel=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_what_a_block_adds_is_never_surer_than_the_f_test(seed):
    columns, present = problem(seed)
    full, rest = (sm.OLS(present, sm.add_constant(x)).fit() for x in (columns, columns[:, 2:]))
    gain = robust.added(Regressors(columns[:, 3:].T), present, columns[:, :2], columns[:, 2:3])
    assert gain.bits == pytest.approx(np.log2(rest.ssr / full.ssr) / 2)
    assert np.log(full.compare_f_test(rest)[1]) - 1e-6 <= gain.log_p < np.log(1e-3)


def test_one_shared_outlier_fools_only_the_f_test():
    columns, present = problem(0, (0, 0, 0, 0, 0))
    columns[7, 0], present[7] = 100, 100
    assert sm.OLS(present, sm.add_constant(columns)).fit().pvalues[1] < 1e-50
    model = Regressors.of_blocks(ROWS, [columns[:, 1:]])
    assert robust.added(model, present, columns[:, :1]).log_p > np.log(1e-3)
