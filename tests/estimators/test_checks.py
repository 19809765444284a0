"""The checks that every estimator must pass. A new one only needs a line in `CASES`."""

import math
import pickle
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from helpers import edge_set

import sparsedig as sd
from sparsedig.estimators import BY_NAME
from sparsedig.estimators.scorer import Branch
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.selection import select
from sparsedig.selection.estimator import estimator_from_settings

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sparsedig.errors.DataWarning"
)

# Node 4 has no links. Each kind of data is a list with one entry for each node.
TRUE, NODES, CLOSE = {(0, 1), (0, 3), (2, 3)}, 5, 1e-9


def numbers():
    data = np.random.default_rng(1).standard_normal((NODES, 500))
    for source, target in sorted(TRUE):
        data[target, 1:] += 1.6 * data[source, :-1]
    return list(data)


def states():
    return [(each > 0).astype(int) for each in numbers()]


def counts_and_numbers():
    return [*numbers()[:3], *states()[3:]]


def with_a_product():
    data = numbers()
    data[3][1:] += data[0][:-1] * data[2][:-1]
    return data


def trains():
    random = np.random.default_rng(0)
    times = list(random.uniform(0, 100, (NODES, 1500)))
    for source, target in sorted(TRUE):
        times[target] = np.r_[times[target], random.choice(times[source], 250, False) + 0.003]
    return times


class Residuals(sd.Estimator):
    """A caller's own estimator."""

    def information(self, present, history, sources):
        def squares(*blocks):
            design = np.column_stack([np.ones(len(present)), *blocks])
            return np.sum((present - design @ np.linalg.lstsq(design, present)[0]) ** 2)

        return np.log2(squares(history) / squares(history, sources)) / 2


CASES = {
    "discrete": (sd.Discrete(), states),
    "additive": (sd.Additive(), states),
    "counts": (sd.Additive(), lambda: [np.rint(each + 9).astype(int) for each in numbers()]),
    "tables and regressions": (sd.Discrete(additive=["1", "3"]), states),
    "bins": (sd.Discrete(bins=2), numbers),
    "gaussian": (sd.Gaussian(), numbers),
    "mixed": (sd.Mixed(), counts_and_numbers),
    "copula": (sd.Copula(), numbers),
    "nonlinear": (sd.Nonlinear(), with_a_product),
    "knn": (sd.Knn(), numbers),
    "spikes": (sd.Spikes(), trains),
    "own": (Residuals(), numbers),
}


class Case:
    def __init__(self, name):
        self.estimator, make = CASES[name]
        self.series, self.spikes = make(), self.estimator.takes_spikes
        self.options = {"estimator": self.estimator, "lag": 10 if self.spikes else 1}
        self.data = self.recording(self.series)
        with Runner(1) as runner:
            self.selection = select(self.data, Options(**self.options), runner)
        self.scorer, self.network = self.selection.scorer, self.fit()

    def recording(self, series):
        if self.spikes:
            return sd.from_spikes(dict(enumerate(series)), stop=101)
        return sd.read(np.column_stack(series))

    def fit(self, data=None, **options):
        return sd.fit(data or self.data, **self.options | options)


@pytest.fixture(params=CASES)
def case(request, make=cache(Case)):  # noqa: B008
    return make(request.param)


def test_every_built_in_estimator_is_checked():
    assert {type(estimator) for estimator, _ in CASES.values()} > set(BY_NAME.values())


def test_every_search_finds_the_links(case):
    assert edge_set(case.network) == TRUE
    assert case.network.edges["significant"].all()
    for search in ("auto", "exact", "greedy"):
        network = case.fit(k=3, search=search)
        assert edge_set(network) == TRUE
        assert network.information == pytest.approx(case.network.information)
        assert network.certificate.optimal or search == "greedy"


def test_every_entry_point_gives_the_same_values(case):
    data, options, network = case.data, case.options, case.network
    assert set(sd.edge_scores(data, **options).stack().nlargest(3).index) == TRUE
    full = sd.full_graph(data, targets=[1, 3], **options)
    assert edge_set(full) == TRUE
    for other in (full, sd.score_graph(data, TRUE, **options)):
        assert other.information == pytest.approx(network.information)
    bits = network.adjacency().loc[2, 3]
    assert sd.directed_information(data, 2, 3, 0, **options) == pytest.approx(bits, rel=0.1)


def test_structures_knowledge_and_resamples_apply(case):
    assert edge_set(case.fit(in_degree={1: 1, 3: 2})) == TRUE
    tree = case.fit(in_degree=1, connected=True)
    assert tree.k == NODES - 1 and (0, 1) in edge_set(tree)
    assert edge_set(case.fit(k=1, covariates=[0])) == {(2, 3)}
    assert edge_set(case.fit(k=3, forbid=[(0, 1)], require=[(4, 0)])) == TRUE ^ {(0, 1), (4, 0)}
    assert case.fit(k=3, bootstrap=2).edges["stability"].tolist() == [1, 1, 1]


def test_shortcuts_and_bounds_agree_with_single_sets(case):
    scorer = case.scorer
    scorer.prepare_bounds()
    for target, chosen, candidates in [(3, (), [0, 1, 2, 4]), (1, (2,), [0, 3, 4])]:

        def value(*picks, target=target, chosen=chosen):
            return scorer.information(target, tuple(sorted((*chosen, *picks))))

        free = np.array(candidates)
        assert scorer.extensions(target, chosen, free) == pytest.approx(
            list(map(value, candidates))
        )
        assert scorer.pairs(target, chosen, free)[0, 2] == pytest.approx(value(*candidates[:3:2]))
        for slots, bound in enumerate(scorer.upper_bounds(target, chosen, free, 3), 1):
            best = max(value(*picks) for picks in combinations(candidates, slots))
            pending, found = [Branch(target, chosen, free, slots, len(free))], -math.inf
            assert 0 < scorer.cost(pending[0]) < math.inf
            while pending:
                outcome = scorer.best(pending.pop())
                found, pending = max(found, outcome.value), [*pending, *outcome.unexplored]
            assert found == pytest.approx(best, abs=CLOSE)
            assert bound >= best - CLOSE
        assert scorer.information(target, ()) == 0
        assert (np.diff(scorer.penalties(target)) >= 0).all()


def test_tests_tell_links_from_noise(case):
    tests, parents = case.scorer.tests, (0, 2, 4)
    evidence = tests.evidence(3, parents)
    for first, second, noise in (evidence.log_p, tests.given_all(3, parents)):
        assert max(first, second) < math.log(1e-4) and math.log(0.01) < noise <= 0
    assert {name: len(each) for name, each in evidence.columns.items()} == dict.fromkeys(
        tests.columns, 3
    )
    if "lag" in tests.columns:
        assert evidence.columns["lag"][:2] == [3 if case.spikes else 1] * 2
    if (scores := tests.scores(3, parents)) is not None:
        assert scores.products.shape == scores.information.shape == (3, case.scorer.rows)
        assert scores.products.sum(axis=1).argmin() == 2


def test_fits_leave_less_given_the_true_parents(case):
    fits, places = case.scorer.fits, np.arange(0, case.scorer.rows, 2)
    assert fits.has_residuals != case.spikes
    if fits.has_residuals:
        alone, given = (fits.residuals(3, parents, places) for parents in ((), (0, 2)))
        assert given.shape == places.shape and given.var() < 0.8 * alone.var()


def test_threads_and_the_order_of_nodes_change_nothing(case):
    assert case.fit(workers=1) == case.fit(workers=3)
    backwards = case.fit(case.recording(case.series[::-1])).adjacency().to_numpy()[::-1, ::-1]
    assert backwards == pytest.approx(case.network.adjacency().to_numpy(), abs=1e-6)


def test_a_copy_and_a_dead_node_are_named_and_get_no_children(case):
    dead = case.series[0][:0] if case.spikes else 0 * case.series[0]
    network = case.fit(case.recording([*case.series, case.series[0], dead]))
    assert edge_set(network) == TRUE
    assert "first wins ties: 0, 5." in " ".join(network.warnings)
    assert "left without edges: 6." in " ".join(network.warnings)


def test_an_empty_table_has_the_columns_of_a_full_one(case, tmp_path):
    empty = case.fit(targets=[4])
    empty.save(tmp_path / "empty.json")
    for network in (empty, case.network.at(0), sd.load(tmp_path / "empty.json")):
        assert network.edges.empty and network.edges.dtypes.equals(case.network.edges.dtypes)


def test_the_scorer_and_the_result_can_be_sent_and_stored(case, tmp_path):
    copy = pickle.loads(pickle.dumps(case.scorer))
    assert copy.identity() == case.scorer.identity()
    assert copy.information(3, (0, 2)) == case.scorer.information(3, (0, 2))
    case.network.save(tmp_path / "result.json")
    assert sd.load(tmp_path / "result.json") == case.network
    if case.estimator.name in BY_NAME:
        rebuilt = estimator_from_settings(case.network.settings)
        assert case.fit(estimator=rebuilt).edges.equals(case.network.edges)


def test_the_specification_alone_gives_the_same_values(case):
    specification = case.selection.specification
    with Runner(1) as runner:
        design = specification.design(case.data, runner)
        scorer = specification.estimator.scorer(design, specification.correction, runner)
    assert scorer.identity() == case.scorer.identity()
    assert scorer.information(3, (0, 2)) == case.scorer.information(3, (0, 2))


def test_an_empty_subclass_changes_nothing(case):
    subclass = type("Subclass", (type(case.estimator),), {})
    assert case.fit(estimator=subclass(**vars(case.estimator))) == case.network


def test_the_data_is_left_as_it_was(case):
    name = "times" if case.spikes else "values"
    frozen = getattr(case.data, name).copy()
    frozen.flags.writeable = False
    assert case.fit(replace(case.data, **{name: frozen})) == case.network
