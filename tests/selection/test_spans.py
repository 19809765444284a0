"""Responses that are spread over many steps."""

import numpy as np
import pytest
from scipy.signal import lfilter

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sparsedig.errors.DataWarning"
)


def test_a_spread_response_is_reported_at_its_middle():
    random = np.random.default_rng(0)
    flows = lfilter([0.1], np.poly([0.98, 0.9]), random.standard_normal((3, 3000)))
    response = np.exp(-(((np.arange(80) - 40) / 15) ** 2))
    flows[1] = 0.3 * flows[1] + lfilter(response / response.sum(), [1], flows[0])
    edges = sd.fit(flows.T + 0.1 * random.standard_normal((3000, 3))).edges
    assert list(zip(edges.source, edges.target, strict=True)) == [(0, 1)]
    assert 30 <= edges.lag[0] <= 50
