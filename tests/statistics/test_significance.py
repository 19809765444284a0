"""P-values: their kernels against plain formulas, and their calibration on noise."""

import numpy as np
import pandas as pd
import pytest
from helpers import numbers, scorer_for, symbols
from scipy import stats
from statsmodels.api import OLS, add_constant

import sparsedig as sd
from sparsedig.design.least_squares import Regressors
from sparsedig.estimators import robust
from sparsedig.estimators.counting import contingency
from sparsedig.estimators.tails import chi_square_log_p, f_log_p
from sparsedig.estimators.tests import Evidence
from sparsedig.statistics.multiple_testing import Adjustment


def plain_statistics(strata, source, outcome):
    """G, its mean under permutation, its degrees of freedom, and the Mantel–Haenszel statistic."""
    g = mean = degrees = excess = variance = 0.0
    for stratum in np.unique(strata):
        table = pd.crosstab(source[strata == stratum], outcome[strata == stratum]).to_numpy()
        if min(table.shape) < 2:
            continue
        total, lefts, rights = table.sum(), table.sum(axis=1), table.sum(axis=0)
        g += stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        expected = 0.0
        for left in lefts:
            for right in rights:
                counts = np.arange(1, min(left, right) + 1)
                chances = stats.hypergeom.pmf(counts, total, left, right)
                expected += 2 * chances @ (counts * np.log(counts * total / left / right))
        residual_df = (len(lefts) - 1) * (len(rights) - 1)
        mean, degrees = mean + max(expected, residual_df), degrees + residual_df
        excess += table[0, 0] - lefts[0] * rights[0] / total
        variance += lefts.prod() * rights.prod() / total**2 / (total - 1)
    return g, mean, degrees, excess**2 / variance


@pytest.mark.parametrize(("rows", "states"), [(60, 2), (3000, 2), (400, 3)])
def test_count_statistics_equal_plain_tables(rows, states):
    history, first, second, outcome = symbols(rows, rows, [states] * 4).T.astype(np.uint32, "C")
    views = np.array([[[first, outcome]], [[second, outcome]]])
    found = contingency.parent_statistics(
        history, states, views, np.array([states] * 2), views.astype(float), np.ones(rows, np.int64)
    )[0, 0]
    g, mean, degrees, pooled = plain_statistics(history * states + second, first, outcome)
    assert found[contingency.G] == pytest.approx(g)
    assert found[contingency.MEAN] == pytest.approx(mean, rel=0.01)
    assert found[contingency.DEGREES] == degrees
    if rows == 3000:
        assert found[contingency.POOLED] == pytest.approx(pooled, rel=0.05)


def test_occupied_cells_are_the_distinct_rows():
    data = symbols(0, 300, [3, 2, 4])
    scorer = scorer_for(sd.Discrete(), [data])
    rows, sizes = contingency.occupied_cells(scorer.sources, scorer.target(0), np.array([1, 2]))
    cells = np.column_stack([data[1:, 0], data[:-1]])
    distinct, counts = np.unique(cells, axis=0, return_counts=True)
    order = np.lexsort(cells[rows].T[::-1])
    assert np.array_equal(cells[rows][order], distinct)
    assert np.array_equal(sizes[order], counts)


def test_diagnostics_equal_those_of_a_plain_autoregression():
    values = numbers(0, 500, 3)
    noise = scorer_for(sd.Gaussian(), [values]).tests.diagnostics
    for node in range(3):
        fitted = OLS(values[1:, node], add_constant(values[:-1, node])).fit()
        residual = fitted.resid / fitted.resid.std()
        assert noise.autocorrelation[node] == pytest.approx(fitted.params[1])
        assert noise.kurtosis[node] == pytest.approx(np.mean(residual**4))
        lagged = residual[1:] @ residual[:-1] / 499
        assert noise.residual_autocorrelation[node] == pytest.approx(lagged)


def test_gaussian_p_values_are_t_tests():
    values = np.random.default_rng(2).standard_normal((300, 4))
    values[1:, 0] += 0.2 * values[:-1, 1]
    fitted = OLS(values[1:, 0], add_constant(values[:-1, :3])).fit()
    evidence = scorer_for(sd.Gaussian(), [values]).tests.evidence(0, (1, 2))
    assert np.exp(evidence.log_p) == pytest.approx(fitted.pvalues[2:], rel=1e-3)
    assert evidence.columns["sign"] == np.sign(fitted.params[2:]).tolist()


NOISE = {
    "gaussian": (sd.Gaussian(), lambda random, shape: random.standard_normal(shape)),
    "heavy": (sd.Gaussian(), lambda random, shape: random.standard_cauchy(shape)),
    "walks": (sd.Gaussian(), lambda random, shape: random.standard_normal(shape).cumsum(axis=0)),
    "coins": (sd.Discrete(), lambda random, shape: random.integers(0, 2, shape)),
    "rare": (sd.Discrete(), lambda random, shape: random.random(shape) < 0.03),
    "many states": (sd.Discrete(), lambda random, shape: random.integers(0, 6, shape)),
}


@pytest.mark.parametrize("lag", [1, 2])
@pytest.mark.parametrize("kind", NOISE)
def test_single_p_values_hold_their_level(kind, lag):
    estimator, make = NOISE[kind]
    scorer = scorer_for(estimator, [make(np.random.default_rng(0), (300, 36))], lag)
    log_p = [
        value
        for target in range(36)
        for source in range(0, 36, 2)
        if target not in (source, source + 1)
        for value in scorer.tests.evidence(target, (source, source + 1)).log_p
    ]
    assert np.mean(np.exp(log_p) < 0.01) < 0.02


@pytest.mark.parametrize("kind", ["gaussian", "coins"])
def test_edges_that_only_fill_a_budget_are_marked(kind):
    estimator, make = NOISE[kind]
    alarms = 0
    for seed in range(30):
        values = make(np.random.default_rng(seed), (300, 8))
        values[1:, 7] = np.where(np.arange(299) % 2, values[:-1, 0], values[1:, 7])
        edges = sd.fit(values, 10, estimator=estimator, lag=1, adjust=False).edges
        true = (edges.source == 0) & (edges.target == 7)
        assert edges.significant[true].tolist() == [True]
        alarms += edges.significant[~true].any()
    assert alarms <= 4


def test_adjustment_is_benjamini_and_hochbergs_for_credible_edges_and_else_bonferronis():
    log_p = [-500.0] * 5 + np.log(np.linspace(1e-4, 4e-3, 15)).tolist()
    expected = stats.false_discovery_control(np.r_[np.exp(log_p), np.ones(980)])[:20]
    for absent in (1000, 600):
        adjustment = Adjustment(1000, log_p, 0.05, absent)
        sure, unsure = (adjustment.columns(Evidence(log_p, {}), [each] * 20) for each in (30, -30))
        assert sure["p_value"] == pytest.approx(expected * absent / 1000, abs=1e-12)
        assert unsure["p_value"] == pytest.approx(np.minimum(1000 / 0.75 * np.exp(log_p), 0.25))
        assert sure["significant"] == [each <= 0.05 for each in sure["p_value"]]


def test_tails_keep_falling_past_the_smallest_float():
    statistics = np.geomspace(1, 1e5, 60)
    for tail in (lambda value: chi_square_log_p(value, 3), lambda value: f_log_p(value, 3, 5000)):
        assert (np.diff([tail(value) for value in statistics]) < 0).all()
    assert chi_square_log_p(20, 3) == pytest.approx(stats.chi2.logsf(20, 3))


@pytest.mark.parametrize("width", [1, 2])
def test_robust_scores_equal_those_of_one_regression_for_each_block(width):
    random = np.random.default_rng(width)
    data = numbers(width, 400, 8) * np.abs(random.standard_t(3, (400, 1)))
    present, columns = np.hsplit(data - data.mean(axis=0), [1])
    model, blocks = Regressors(columns.T), np.arange(3 * width).reshape(3, width)
    found = robust.directions(model, present.T, blocks, np.tile(np.eye(width), (3, 1, 1)))
    usual, shocks = robust.robust_scores(model, found, blocks, np.full(3, width))[1]

    def less(values, others):
        return values - others @ np.linalg.lstsq(others, values)[0]

    def clipped(values):
        low, high = np.sort(values)[[10, -11]]
        return values.clip(low, high) - values.clip(low, high).mean()

    for place, block in enumerate(blocks):
        others = np.delete(columns, block, axis=1)
        left = less(present[:, 0], others)
        fitted = left - less(left, less(columns[:, block], others))
        hidden = (np.linalg.qr(columns)[0] ** 2).sum(axis=1) - fitted**2 / (fitted @ fitted)
        scores = less(clipped(fitted), others) * less(clipped(left), others)
        restored = scores**2 / np.maximum(1 - hidden, robust.MIN_LEFT)
        assert usual[place] == pytest.approx(max(scores.sum(), 0) ** 2 / restored.sum(), rel=1e-6)
        t = OLS(left, fitted).fit(cov_type="HC3").tvalues[0]
        degrees = (fitted @ fitted) ** 2 / (fitted**4).sum() - 1
        assert stats.chi2.sf(shocks[place], 1) == pytest.approx(
            2 * stats.t.sf(t, degrees), rel=1e-5
        )
