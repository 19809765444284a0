"""The methods paragraph says what was done, and has words for all that can be."""

import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from linear_models import CHAIN, PLAIN, driven

import sparsedig as sd
from sparsedig.design import deterministic
from sparsedig.design.factors import Factors
from sparsedig.design.nuisance import Nuisance, Sampling, Span
from sparsedig.estimators import BY_NAME
from sparsedig.output import model_sentences as words
from sparsedig.output.references import REFERENCES
from sparsedig.results.document import json_value
from sparsedig.selection.specification import Specification
from sparsedig.statistics.names import TESTS

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
DATA = pd.DataFrame(
    driven(CHAIN, 300, 4), pd.date_range("2020-01-01", periods=300), ["a", "b", "c", "d\x1b"]
)


@pytest.fixture(scope="module")
def net():
    return sd.fit(DATA, workers=1)


def test_nothing_that_a_specification_can_hold_lacks_a_sentence(net):
    assert {each.name for each in fields(Specification)} <= words.SPECIFICATION.keys()
    assert net.specification.keys() == words.SPECIFICATION.keys()
    assert {each.name for each in fields(Nuisance)} <= words.NUISANCE.keys()
    terms = {
        name.lower()
        for name, each in vars(deterministic).items()
        if hasattr(each, "fitted") and each is not deterministic.DeterministicTerm
    }
    assert terms == words.TERMS.keys()
    assert BY_NAME.keys() <= words.ESTIMATORS.keys() & TESTS.keys()


def test_every_nuisance_is_named(net):
    terms = deterministic.Trend(2, (9,)), deterministic.Season(7, 3), deterministic.Response()
    masked = Span(0, 5), Span(3, 6), Span(9, 11, 2)
    nuisance = Nuisance((3,), (Sampling(1, 4),), masked, ((0, 0.5),), terms, (2,), Factors(3, 1, 2))
    nuisance = replace(nuisance, constant=((0, 0),), memories=(0.5,), inputs=(Span(0, 4, 1),))
    specification = {**net.specification, "nuisance": json_value(nuisance.as_json()), "new": 1}
    specification["interventions"] = [[0, 2], [1, 2]]
    text = replace(net, specification=specification).methods()
    for said in (
        r"logarithm of d\x1b",
        "Of b, held",
        "6 rows in which",
        "2 values in glitches",
        "inverse variance",
        "degree 2 with 1 level shift, a cycle of 7 steps (3 harmonics) and the mean response",
        "not applied to c",
        "2 hidden factors",
        "which a stood still",
        "seemed to drive b",
        "clock was uneven",
        "which c had been set",
        "also had new",
    ):
        assert said in text


def test_the_error_control_follows_the_settings(net):
    text = net.methods()
    assert "4 series at a step of 1 day" in text and "sparsedig chose the estimator" in text
    assert "had to pass a threshold that controls the false discovery rate" in text
    assert "empirical-Bayes" not in text or "probability" in net.edge_columns
    likely = replace(
        net, settings={**net.settings, "k": "likely"}, edge_columns=("p_value", "probability")
    )
    assert "more likely than not" in likely.methods() and "empirical-Bayes" in likely.methods()
    full = sd.full_graph(DATA, lag=1, alpha=0.01, **PLAIN).methods()
    assert "held at 1% (Holm, 1979)" in full and "Benjamini" not in full
    plain = sd.fit(DATA, 2, lag=2, forbid=[("a", "c")], bootstrap=2, **PLAIN).methods()
    for said in ("not corrected", "No allowance", "lags 1 to 2", "a → c", "the 2 edges", "Künsch"):
        assert said in plain
    assert "chose" not in plain and "Haufe" not in plain


def test_what_is_cited_is_listed(net, tmp_path):
    paragraph, works = net.methods().split("\n\n")
    cited = re.findall(r"\(([^()]+(?:, \d{4}|et al\.))\)", paragraph)
    assert sorted(REFERENCES[each] for each in set(cited)) == works.splitlines()
    net.save(tmp_path / "net.json")
    assert sd.load(tmp_path / "net.json").methods() == net.methods()


def test_results_without_a_specification_say_what_they_know():
    old = sd.load(Path(__file__).parents[1] / "data" / "network_version_1.json")
    assert "was not proved optimal" in old.methods()
    assert "tested" not in sd.optimal_edges(lambda *_: np.float64(1), "ab", 1).methods()
