"""One named hypothesis, and every pair's test."""

import numpy as np
import pandas as pd
import pytest
from helpers import numbers
from linear_models import CHAIN, PLAIN, driven
from statsmodels.api import OLS, add_constant

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")


@pytest.mark.parametrize(("sources", "given"), [([0], []), ([0, 1], [2])])
def test_with_a_given_lag_it_is_grangers_f_test(sources, given):
    data = numbers(0, 120, 4)

    def regression(nodes):
        past = np.hstack([data[1:-1, nodes], data[:-2, nodes]])
        return OLS(data[2:, 3], add_constant(past)).fit()

    expected = regression([3, *given, *sources]).compare_f_test(regression([3, *given]))[1]
    found = sd.edge_test(data, sources, 3, given, lag=2, **PLAIN)
    assert (found.p_value, found.test) == (pytest.approx(expected), "Granger's F test")
    assert found.bits == sd.directed_information(data, sources, 3, given, lag=2, **PLAIN)


def test_a_link_through_a_given_node_is_no_link():
    data = driven(CHAIN, 600, 4)
    assert sd.edge_test(data, 0, 2, workers=1).p_value < 1e-6
    assert sd.edge_test(data, 0, 2, given=1, workers=1).p_value > 0.05


def test_two_sources_that_tell_nothing_alone_are_found_together():
    data = np.random.default_rng(0).integers(0, 2, (400, 3))
    data[1:, 2] = data[:-1, 0] ^ data[:-1, 1]
    alone, both = (sd.edge_test(data, each, 2, lag=1, workers=1) for each in (0, [0, 1]))
    assert alone.p_value > 0.05 > 1e-50 > both.p_value
    assert "G-test" in both.test and "Fisher" in both.test


def test_what_cannot_be_tested_is_refused():
    data = np.c_[driven({}, 50, 2), np.ones(50)]
    with pytest.raises(sd.InputError, match="nothing to test"):
        sd.edge_test(data, 2, 0)
    with pytest.raises(sd.InputError, match="cannot also be the target"):
        sd.edge_test(data, 0, 0)


def test_all_pairs_adds_the_tests_that_failed():
    data, options = driven(CHAIN, 400, 4), {"lag": 2, "forbid": [(3, 0)], "workers": 1}
    passed, every = (sd.full_graph(data, all_pairs=each, **options).edges for each in (False, True))
    assert (len(passed), len(every)) == (3, 11)
    columns = ["source", "target", "p_value", "raw_p_value"]
    pd.testing.assert_frame_equal(
        every[every["significant"]].sort_values("source", ignore_index=True)[columns],
        passed.sort_values("source", ignore_index=True)[columns],
    )
    plain = sd.full_graph(data, all_pairs=True, lag=2, **PLAIN).adjacency("raw_p_value")
    alone = sd.edge_test(data, 3, 1, [0, 2], lag=2, **PLAIN)
    assert plain.loc[3, 1] == pytest.approx(alone.p_value, rel=1e-4)
