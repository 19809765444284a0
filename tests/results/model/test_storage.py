"""A model is saved and pickled without its recording, and costs a plain fit nothing."""

import copy
import gc
import json
import pickle
import re
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from linear_models import CHAIN, PLAIN, driven

import sparsedig as sd
from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.results.document import to_json
from sparsedig.results.model import regression, storage

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
DATA = driven(CHAIN, 300, 4) + 4 * (np.arange(300)[:, None] % 6 > 3)
FITS = {
    "seasonal": lambda: sd.fit(DATA, 4, estimator="gaussian", lag=2, workers=1),
    "bins": lambda: sd.fit(DATA, 3, estimator=sd.Discrete(bins=2), lag=1, adjust=False, workers=1),
    "curves": lambda: sd.fit(DATA, 3, estimator="nonlinear", lag=1, adjust=False, workers=1),
}


def answers(net):
    model, found = net.model, []
    calls = (
        lambda: model.surprise(DATA),
        lambda: model.diagnostics,
        lambda: model.forecast(2, DATA),
        lambda: model.effect(*net.edges.iloc[0, :2].astype(int)),
        lambda: model.coefficients,
        lambda: model.impulse_response(1, sources=0),
        lambda: model.connectedness(2).table,
    )
    for call in calls[: None if net.k else 3]:
        with suppress(sd.InputError):
            found.append(call())
    return found


def reloaded(net, folder):
    net.save(folder / "net.json")
    return sd.load(folder / "net.json")


@pytest.mark.parametrize("name", FITS)
def test_every_budget_comes_back_with_its_model(name, tmp_path):
    net = FITS[name]()
    back = reloaded(net, tmp_path)
    assert to_json(back) == to_json(net)
    for k, other in (
        (0, back),
        (2, reloaded(back.at(2), tmp_path)),
        (3, pickle.loads(pickle.dumps(net))),
    ):
        expected = answers(net.at(k))
        assert len(expected) >= 3
        for one, two in zip(expected, answers(other.at(k)), strict=True):
            pd.testing.assert_frame_equal(one, two, rtol=1e-9)


@pytest.mark.parametrize("name", FITS)
def test_a_file_holds_no_value_of_the_recording(name):
    text = to_json(FITS[name]())
    assert json.loads(text)["format_version"] == 1
    numbers = np.array(re.findall(r"-?\d+\.\d{6,}", text), float)
    assert len(numbers) > 50
    assert np.abs(numbers[:, None] - DATA.ravel()).min() > 1e-11


def test_only_a_pickle_can_forecast_without_data(tmp_path):
    net = FITS["seasonal"]()
    with pytest.raises(sd.InputError, match=r"forecast\(steps, data\)"):
        reloaded(net, tmp_path).model.forecast(3)
    pd.testing.assert_frame_equal(copy.deepcopy(net).model.forecast(3), net.model.forecast(3))
    assert DATA[100].tobytes() not in pickle.dumps(net)


def test_results_without_a_recording_have_no_model():
    assert sd.load(Path(__file__).parents[2] / "data" / "network_version_1.json").model is None
    assert sd.optimal_edges(lambda *_: 1.0, "ab", 1).model is None


def test_a_large_result_drops_correlations_and_says_so():
    net = sd.fit(DATA, 4, lag=1, **PLAIN)

    def cut(limit):
        source = storage.stored(net.model_source, net.budgets, limit)
        return sd.Network(net.nodes, net.budgets, net.settings, model_source=source)

    pd.testing.assert_frame_equal(
        cut(30).model.connectedness().table, net.model.connectedness().table
    )
    for small in (cut(30).at(3), cut(5)):
        assert small.model.coefficients.equals(net.at(small.k).model.coefficients)
        with pytest.raises(sd.InputError, match="too large to be saved"):
            small.model.connectedness()


def test_a_fit_estimates_nothing_and_keeps_no_scorer(monkeypatch):
    scorers, build = [], CovarianceScorer.__init__

    def watched(self, *arguments):
        build(self, *arguments)
        scorers.append(weakref.ref(self))

    monkeypatch.setattr(CovarianceScorer, "__init__", watched)
    monkeypatch.setattr(regression, "fitted", lambda *_: pytest.fail("an equation was fitted"))
    net = FITS["seasonal"]()
    repr(net), net.at(1).edges
    gc.collect()
    assert scorers and not any(each() for each in scorers)


def test_data_that_changed_after_the_fit_is_not_modelled(tmp_path):
    data = DATA.copy()
    net = sd.fit(data, 2, lag=1, **PLAIN)
    data[150, 1] += 1
    with pytest.raises(sd.InputError, match="changed in place"):
        _ = net.model
    with pytest.warns(sd.DataWarning, match="without its model"):
        assert reloaded(net, tmp_path).model is None


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            yield from places(value[key], (*path, key))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["seasonal", "bins"])
def test_a_damaged_model_is_refused_or_still_works(name, tmp_path):
    text, file, refused = to_json(FITS[name]()), tmp_path / "net.json", 0
    paths = [
        each
        for each in places(json.loads(text))
        if each[:1] in [("model",), ("equations",), ("shocks",)]
    ]
    for turn, (*stem, last) in enumerate(paths):
        document = parent = json.loads(text)
        for key in stem:
            parent = parent[key]
        parent[last] = [None, "x", -1, [], 10**7, {}][turn % 6]
        file.write_text(json.dumps(document))
        try:
            net = sd.load(file)
        except sd.InputError:
            refused += 1
        else:
            answers(net)
    assert refused > len(paths) / 2
