"""The nearest-neighbour estimator against a plain count and published values."""

import math

import numpy as np
import pytest
from helpers import numbers, outside, scorer_for
from scipy.special import digamma

import sparsedig as sd
from sparsedig.estimators.neighbours.ksg import ksg


def naive_ksg(present, history, sources, neighbours):
    def distances(*blocks):
        points = np.hstack(blocks)
        return np.abs(points[:, None] - points).max(axis=2, initial=0)

    radius = np.sort(distances(present, history, sources), axis=1)[:, [neighbours]]

    spaces = (present, history, sources), (history,), (present, history), (history, sources)
    on_boundary = np.array([(distances(*each) == radius).sum(axis=1) for each in spaces])
    tied = (on_boundary[0] > 1) | (on_boundary > 2).any(axis=0)

    def term(*blocks):
        apart = distances(*blocks)
        inside, touching = (apart < radius).sum(axis=1), (apart <= radius).sum(axis=1)
        return digamma(np.where(tied & (touching > inside), touching - 1, inside))

    nats = term(present, history, sources) - term(present, history)
    return (nats - term(history, sources) + term(history)).mean() / math.log(2)


@pytest.mark.parametrize("grid", [None, 1, 4], ids=["continuous", "coarse", "fine"])
@pytest.mark.parametrize(
    ("rows", "history", "sources", "neighbours"),
    [(10, 1, 1, 4), (300, 0, 1, 1), (400, 1, 1, 4), (333, 3, 2, 70)],
)
@pytest.mark.parametrize("as_if_long", [False, True])
def test_equals_a_plain_count(rows, history, sources, neighbours, grid, as_if_long, monkeypatch):
    if as_if_long:
        monkeypatch.setattr("sparsedig.estimators.neighbours.ksg.MIN_SLAB", 7)
        monkeypatch.setattr("sparsedig.estimators.neighbours.ksg.TWO_PASSES_FROM", 0)
    data = numbers(rows, rows, 1 + history + sources)
    blocks = np.split(data if grid is None else np.round(data * grid), [1, 1 + history], axis=1)
    expected = naive_ksg(*blocks, neighbours)
    assert ksg(*blocks, neighbours=neighbours) == pytest.approx(expected, abs=1e-12)
    # In these units, equal steps of a grid differ by rounding.
    scaled = (0.1 * each + 0.7 for each in blocks)
    assert ksg(*scaled, neighbours=neighbours) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("source", "nats"), [(0, 0.3058006), (1, -0.0029744)])
def test_matches_the_published_values(source, nats):
    data = np.loadtxt(outside("known_values", "2coupledRandomCols-1.txt"))
    bits = sd.directed_information(data, source, 1 - source, estimator="knn", lag=1, adjust=False)
    assert bits * math.log(2) == pytest.approx(nats, abs=1e-7)


def test_is_close_to_the_value_of_a_gaussian_link_and_of_a_copied_state():
    random = np.random.default_rng(0)
    source, noise = random.standard_normal((2, 4000, 1))
    assert sd.Knn().information((source + noise)[:, 0], noise[::-1], source) == pytest.approx(
        0.5, abs=0.04
    )
    states = random.integers(0, 4, (2000, 2))
    states[1:, 1] = states[:-1, 0]
    assert scorer_for(sd.Knn(), [states]).raw(1, (0,)) == pytest.approx(2, abs=0.02)


def test_the_repeats_of_a_resample_are_not_information():
    blocks = np.split(numbers(1, 400, 3), 20)
    once = scorer_for(sd.Knn(), blocks).raw(0, (1,))
    assert scorer_for(sd.Knn(), blocks * 3).raw(0, (1,)) == pytest.approx(once)


def test_sees_a_source_that_only_moves_the_spread():
    data = np.random.default_rng(0).standard_normal((600, 3))
    data[1:, 2] *= np.exp(data[:-1, 0])
    data[:, 2] = np.arcsinh(data[:, 2])
    assert sd.fit(data, estimator="knn", lag=1).parents == {0: (), 1: (), 2: (0,)}


def test_refuses_what_it_cannot_finish_or_fill():
    with pytest.raises(sd.InputError, match="100 nodes of 499 rows are too much"):
        scorer_for(sd.Knn(), [numbers(0, 500, 100)])
    with pytest.raises(sd.InputError, match="more than 40 windows, and there are 29"):
        scorer_for(sd.Knn(20), [numbers(0, 30, 3)])
