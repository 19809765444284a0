"""Inputs that break other tools, through the public functions, as in the paper and by default."""

import math
from dataclasses import dataclass

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import PAPER, edge_set

import sparsedig as sd
from sparsedig.recording.transforms import bin_values

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

ROWS = 600
TRUE = {("a", "b"), ("c", "d")}


@dataclass
class Setting:
    """An estimator, with the paper's options or with the defaults."""

    estimator: str
    paper: bool

    @property
    def options(self):
        return {"estimator": self.estimator} | (PAPER if self.paper else {})

    def noise(self, seed, rows, nodes):
        random = np.random.default_rng(seed)
        if self.estimator == "discrete":
            return random.integers(0, 3, (rows, nodes))
        return random.standard_normal((rows, nodes))

    def table(self):
        data, other = self.noise(1, ROWS, 4), np.random.default_rng(2).random((ROWS - 1, 2))
        data[1:, [1, 3]] = np.where(other < [0.8, 0.6], data[:-1, [0, 2]], data[1:, [1, 3]])
        return pd.DataFrame(data, columns=list("abcd"))

    def fit(self, data, k=2, **options):
        return sd.fit(data, k if self.paper else "auto", **self.options | options)

    def measure(self, data, source="a", target="b", given=(), **options):
        return sd.directed_information(data, source, target, given, **self.options | options)


@pytest.fixture(params=["discrete paper", "discrete default", "gaussian paper", "gaussian default"])
def setting(request):
    estimator, style = request.param.split()
    return Setting(estimator, style == "paper")


@pytest.fixture
def table(setting):
    return setting.table()


def bits(network):
    return {(edge.source, edge.target): edge.bits for edge in network.edges.itertuples()}


def assert_alike(setting, data, expected, tolerance=1e-7):
    network = setting.fit(data)
    assert edge_set(network) == TRUE
    assert bits(network) == pytest.approx(bits(setting.fit(expected)), rel=tolerance)
    assert setting.measure(data) == pytest.approx(setting.measure(expected), rel=tolerance)
    return network


def warned(network, *words):
    return any(all(word in warning for word in words) for warning in network.warnings)


def test_a_constant_or_empty_column_stays_and_changes_nothing(setting, table):
    padded = table.assign(flat=7, void=np.nan)[["flat", "a", "b", "void", "c", "d"]]
    network = assert_alike(setting, padded, table)
    assert network.nodes == tuple(padded.columns)
    assert warned(network, "'flat'", "'void'")
    assert setting.measure(padded, "flat", "b") == setting.measure(padded, "a", "void") == 0


def test_an_identical_column_adds_nothing_and_the_first_wins(setting, table):
    table["twin"] = table["a"]
    network = setting.fit(table)
    assert edge_set(network) == TRUE
    assert warned(network, "'a'", "'twin'")
    assert setting.measure(table, "twin", "b", "a") == 0
    assert ("twin", "b") in edge_set(setting.fit(table[["twin", *"abcd"]]))


@pytest.mark.parametrize("paper", [True, False])
def test_a_linear_mix_adds_nothing_to_its_parts(paper):
    setting = Setting("gaussian", paper)
    table = setting.table().eval("mix = 2 * a - c")
    network = setting.fit(table)
    assert edge_set(network) == TRUE
    assert warned(network, "'mix'")
    assert setting.measure(table, "mix", "b", ["a", "c"]) == 0


def test_an_exact_lagged_copy_is_finite_and_distorts_nothing(setting, table):
    before = bits(setting.fit(table))
    table["b"] = np.roll(table["a"], 1)
    after = bits(setting.fit(table))
    assert after.keys() == TRUE
    assert before["a", "b"] < after["a", "b"] < math.inf
    assert after["c", "d"] == pytest.approx(before["c", "d"], rel=0.02)
    assert setting.measure(table) == pytest.approx(after["a", "b"], rel=0.02)


def test_units_and_column_order_do_not_matter(setting, table):
    scales = [1e-9, 1e9, -3, 1] if setting.estimator == "gaussian" else [10**12, -1, 2.0, 1]
    assert_alike(setting, (table * scales + [0, 0, -5, 10**6])[list("dbca")], table, 1e-6)


@pytest.mark.parametrize("labels", [(True, False), ("on", "off"), (-7, 10**15), (3.0, 1.0)])
def test_state_labels_do_not_matter(setting, table, labels):
    states = (table > table.mean()).astype(int)
    # To the Gaussian estimator, text is a category and no quantity, so it is compared with text.
    plain = states.map("xy".__getitem__) if isinstance(labels[0], str) else states
    assert edge_set(setting.fit(states)) == TRUE
    assert_alike(setting, states.map(labels.__getitem__), plain)


@pytest.mark.parametrize("paper", [True, False])
def test_fractions_are_binned_on_request_or_refused(paper):
    setting, fractions = Setting("discrete", paper), Setting("gaussian", paper).table()
    for call in (setting.fit, setting.measure):
        with pytest.raises(sd.InputError, match=r"'a' holds fractions.*bins"):
            call(fractions)
    binned = pd.DataFrame(bin_values(fractions.to_numpy(), 3, "quantile"), columns=list("abcd"))
    inside = setting.fit(fractions, estimator=sd.Discrete(bins=3))
    assert edge_set(inside) == TRUE
    assert bits(inside) == pytest.approx(bits(setting.fit(binned)))
    assert setting.measure(fractions, estimator=sd.Discrete(3)) == setting.measure(binned)


@pytest.mark.parametrize(("states", "lag", "sources"), [(250, 9, 1), (2, 70, 1), (4, 1, 40)])
def test_possible_states_beyond_64_bits_do_not_overflow(states, lag, sources):
    data = np.random.default_rng(0).integers(0, states, (300, sources + 1))
    data[150:] = data[:150]
    parents, options = list(range(1, sources + 1)), {"estimator": "discrete", "lag": lag}
    found = sd.directed_information(data, parents, 0, target_lag=1, correction=False, **options)
    assert found == pytest.approx(naive.information("discrete", [data], lag, 1)(0, parents))
    assert math.isfinite(sd.directed_information(data, parents, 0, target_lag=1, **options))


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("call", [Setting.fit, Setting.measure])
def test_states_that_outnumber_the_rows_are_warned_of(paper, call):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 200, (300, 3)), columns=list("abc"))
    with pytest.warns(sd.DataWarning, match="States outnumber"):
        call(Setting("discrete", paper), data)


def test_too_few_rows_for_an_explicit_request_give_the_numbers(setting, table):
    for call in (setting.fit, setting.measure):
        with pytest.raises(sd.InputError, match=r"Too few rows.*\d"):
            call(table[:8], lag=8)


def test_too_few_rows_for_so_many_parents_give_the_numbers():
    data = Setting("gaussian", True).noise(0, 9, 12)
    with pytest.raises(sd.InputError, match=r"11 parents, and 8 rows"):
        sd.fit(data, 132, estimator="gaussian", **PAPER)
    with pytest.raises(sd.InputError, match=r"Too few rows.*\d"):
        sd.directed_information(data, list(range(1, 12)), 0, estimator="gaussian", **PAPER)


@pytest.mark.parametrize("estimator", ["discrete", "gaussian"])
def test_automatic_settings_shrink_to_the_rows_and_say_so(estimator):
    network = sd.fit(Setting(estimator, False).table()[:10], estimator=estimator)
    assert network.settings["lag"] == 1
    assert any("too short" in note for note in network.notes)


def test_a_missing_value_costs_only_the_windows_that_touch_it(setting, table):
    holed = table.astype(float)
    holed.loc[300, "a"] = np.nan
    network = assert_alike(
        setting, holed, [table[:300], table[301:]], 1e-7 if setting.paper else 0.02
    )
    assert warned(network, "Missing values (1)")
    if setting.paper:
        assert network.settings["rows"] == ROWS - 3
    masked = np.ma.masked_array(table.to_numpy(), holed.isna())
    assert setting.fit(masked).information == pytest.approx(network.information)


def test_a_mostly_empty_column_does_not_cost_the_others_their_rows(setting, table):
    network = assert_alike(setting, table.assign(rare=table["a"][:40:2]), table)
    assert warned(network, "'rare'")


@pytest.mark.parametrize("cell", [np.inf, -np.inf, "oops"])
def test_infinity_or_stray_text_is_named(setting, table, cell):
    table = table.astype(object if isinstance(cell, str) else float)
    table.loc[17, "c"] = cell
    for call in (setting.fit, setting.measure):
        with pytest.raises(sd.InputError, match=r"(?=.*\b17\b)(?=.*'c')"):
            call(table)


def test_no_history_spans_a_gap_or_a_restart(setting, table):
    rows, trials = np.arange(ROWS), [table[:250], table[250:]]
    assert_alike(setting, table.assign(time=np.where(rows < 250, rows, rows - 250)), trials)
    gapped = table.assign(time=rows + 5 * (rows >= 250))
    network = assert_alike(setting, gapped, trials, 1e-7 if setting.paper else 0.02)
    if setting.paper:
        assert network.settings["rows"] == ROWS - 2


def test_clocks_and_row_order_do_not_matter(setting, table):
    dated = table.assign(date=pd.bdate_range("2020-01-01", periods=ROWS))
    assert assert_alike(setting, dated[::-1], table).nodes == tuple("abcd")


def test_independent_series_give_the_empty_graph(setting):
    graphs = [sd.fit(setting.noise(seed, 300, 5), **setting.options) for seed in range(20)]
    # At an error rate of 0.05, four or more alarms in twenty have a chance of 0.016.
    assert sum(graph.k > 0 for graph in graphs) <= 3


def test_ties_count_against_an_edge(setting):
    # Each series foretells itself, so every source adds exactly nothing.
    clocks = np.column_stack([np.arange(200) % 2, 1 - np.arange(200) % 2, np.arange(200) % 2 * 3])
    assert sd.fit(clocks, **setting.options).k == 0
    assert setting.measure(clocks, 0, 1) == pytest.approx(0, abs=1e-9)


def test_a_graph_without_edges_keeps_its_nodes(setting, tmp_path):
    network = setting.fit(setting.noise(0, 300, 3), 0)
    network.save(tmp_path / "empty.json")
    assert network.parents == sd.load(tmp_path / "empty.json").parents == {0: (), 1: (), 2: ()}
    assert list(network.to_networkx()) == [0, 1, 2]
    assert network.adjacency().shape == (3, 3)
