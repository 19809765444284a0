import itertools
import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from output_networks import AWKWARD_NAMES, random_network, single_graph

from sparsedig.errors import InputError
from sparsedig.output.figures import style
from sparsedig.output.figures.labels import abridged
from sparsedig.output.figures.routes import label_places, points_along
from sparsedig.output.figures.scene import build_scene
from sparsedig.results import Certificate, Family
from sparsedig.results.names import visible

LONG_NAMES = (*(f"left_superior_temporal_gyrus_contact_{each}" for each in range(12)), "W" * 200)
NETWORKS = {
    "5 nodes": random_network(5, 7),
    "40 nodes": random_network(40, 55),
    "300 nodes": random_network(300, 330),
    "long names": random_network(LONG_NAMES, 18),
    "empty": random_network(12, 0),
    "complete": random_network(7, 30),
    "star": single_graph(range(60), [Family(n, (0,), 1, {"bits": (1.0,)}) for n in range(1, 60)]),
    "chain": single_graph(
        range(60), [Family(n, (n - 1,), 1, {"bits": (1.0,)}) for n in range(1, 60)]
    ),
}


def axes(size=(6, 5)):
    return Figure(figsize=size, dpi=200, layout="constrained").add_subplot()


def overlapping(texts):
    boxes = [text.get_window_extent() for text in texts]
    return any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("name", NETWORKS)
def test_boxes_are_apart_and_edges_join_their_borders(name):
    scene = build_scene(NETWORKS[name])
    centres, sizes = scene.centres, scene.half_sizes
    gaps = (np.abs(centres[:, None] - centres) - sizes[:, None] - sizes).max(axis=-1)
    np.fill_diagonal(gaps, np.inf)
    assert gaps.min() > 10
    assert len(scene.routes) == NETWORKS[name].k
    for (source, target), (start, _, end) in scene.routes.items():
        assert 0 < (np.abs(start - centres[source]) - sizes[source]).max() < 2
        assert 0 < (np.abs(end - centres[target]) - sizes[target]).max() < 2
        if (target, source) in scene.routes:
            curves = np.array([scene.routes[source, target], scene.routes[target, source]])
            assert math.dist(*points_along(curves, 3)[:, 1]) > 2 * style.THICKEST


@pytest.mark.parametrize("name", ["40 nodes", "long names"])
def test_drawn_labels_do_not_collide_at_any_size(name):
    ax = NETWORKS[name].plot(axes())
    assert len(ax.texts) == len(NETWORKS[name].nodes)
    for size in [(3.5, 3), (12, 9)]:
        ax.figure.set_size_inches(size)
        ax.figure.draw_without_rendering()
        assert not overlapping(ax.texts)


def test_a_component_too_large_for_stress_is_still_spread_out(monkeypatch):
    monkeypatch.setattr("sparsedig.output.figures.layout._MAX_FOR_STRESS", 10)
    test_boxes_are_apart_and_edges_join_their_borders("300 nodes")


def test_an_edge_goes_around_a_node_in_its_way():
    network = single_graph("abc", [Family(2, (0,), 1, {"bits": (1.0,)})])
    scene = build_scene(network, {"a": (0, 0), "b": (1, 0), "c": (2, 0)})
    offsets = np.abs(points_along(scene.routes[0, 2], 50) - scene.centres[1])
    assert (offsets > scene.half_sizes[1]).any(axis=1).all()


def test_the_labels_of_crossing_edges_keep_apart():
    curves = np.array([[(-60, 0), (0, 0), (60, 0)], [(0, -60), (0, 0), (0, 60)]], float)
    (x, y), (other_x, other_y) = label_places(curves)
    assert y == other_x == 0 and min(abs(x), abs(other_y)) > 15


def test_width_is_bits_colour_is_sign_and_dashes_are_noise():
    columns = {"bits": (0.1, 0.4), "sign": (-1, 1), "significant": (False, True)}
    ax = single_graph("abc", [Family(2, (0, 1), 0.5, columns)]).plot(axes())
    ax.figure.draw_without_rendering()
    shafts, heads, _ = ax.collections
    assert list(map(to_hex, shafts.get_edgecolor())) == [style.NEGATIVE, style.POSITIVE]
    assert shafts.get_linewidth()[1] > 2 * shafts.get_linewidth()[0]
    assert [dashes is not None for _, dashes in shafts.get_linestyle()] == [True, False]
    for head in heads.get_paths():
        distances = [math.dist(head.vertices[0], text.get_position()) for text in ax.texts]
        assert np.argmin(distances) == 2


def test_positions_are_data_coordinates():
    network = NETWORKS["5 nodes"]
    positions = {node: (0.01 * n, 0.002 * n**2) for n, node in enumerate(network.nodes)}
    ax = network.plot(axes(), positions=positions)
    np.testing.assert_allclose([text.get_position() for text in ax.texts], [*positions.values()])
    ax.figure.draw_without_rendering()
    assert not overlapping(ax.texts)


def test_a_smaller_budget_can_keep_the_places():
    network = NETWORKS["40 nodes"]
    whole, part = network.plot(axes()), network.at(9).plot(axes(), positions=network.positions())
    for first, second in zip(whole.texts, part.texts, strict=True):
        assert first.get_position() == pytest.approx(second.get_position())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("last", [(0, 0), (1, 1)])
def test_nodes_may_share_a_position(last):
    network = NETWORKS["5 nodes"]
    ax = network.plot(axes(), positions=dict.fromkeys(network.nodes, (0, 0)) | {"G4": last})
    assert all(np.isfinite(path.vertices).all() for path in ax.collections[0].get_paths())


@pytest.mark.parametrize(
    "positions",
    [{"a": (0, 0)}, {"a": (0, 0), "b": (1,)}, {"a": (0, 0), "b": (1, math.nan)}, [(0, 0), (1, 1)]],
)
def test_bad_positions_are_refused(positions):
    with pytest.raises(InputError, match="positions must map every node"):
        single_graph("ab", []).plot(positions=positions)


def test_names_stay_text_in_figures(tmp_path):
    network = random_network(AWKWARD_NAMES, 6)
    network.save(tmp_path / "net.svg")
    drawn = " ".join(" ".join(ElementTree.parse(tmp_path / "net.svg").getroot().itertext()).split())
    assert all(visible(name) in drawn for name in AWKWARD_NAMES)
    ax = network.plot_matrix(axes())
    ax.figure.draw_without_rendering()
    assert "$x_$" in [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("seed", range(5))
def test_long_names_are_cut_but_keep_what_differs(seed):
    random = np.random.default_rng(seed)
    stem, places = random.choice(list("abcdefgh_"), 80), random.choice(80, 3, replace=False)
    marks, names = list(itertools.product("XY", "PQ", "12")), []
    for each in marks:
        stem[places] = each
        names.append("".join(stem))
    for label, own in zip(abridged(names, 28), marks, strict=True):
        assert len(label) <= 28 and set(own) <= set(label)
    assert len({"".join(each) for each in build_scene(single_graph(names, [])).labels}) == 8


def test_a_figure_for_a_paper():
    columns = {"bits": (0.1, 0.4), "lag": (1, 3), "delay": (900.0, 2700.0)}
    network = replace(
        single_graph("azbcw", [Family(3, (0, 2), 0.5, columns)]),
        settings={"clock_step": 900, "clock_unit": "duration", "covariates": ["w"]},
    )
    groups = {"a": "_$left$", "c": "right", "z": "unseen"}
    ax = network.plot(axes(), delays=True, groups=groups, colours={"right": "navy"}, isolated=False)
    assert [each.get_text() for each in ax.texts] == ["a", "b", "c", "15", "45"]
    assert to_hex(ax.collections[2].get_facecolor()[2]) == "#000080"
    assert to_hex(ax.texts[2].get_color()) == "#ffffff"
    keys = [each.get_text() for each in ax.get_legend().get_texts()]
    assert keys[1:] == ["numbers: delay (min)", "_$left$", "right"]
    whole = network.plot(axes())
    dashed = [dashes is not None for _, dashes in whole.collections[2].get_linestyle()]
    assert dashed == [False] * 4 + [True]
    assert whole.get_legend().get_texts()[-1].get_text() == "covariate"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"nobody": 1}}, "groups names 'nobody'"),
        ({"groups": ["a"]}, "must be a mapping"),
        ({"groups": {"a": [1]}}, "one group"),
        ({"groups": {"a": 1}, "colours": {2: "red"}}, "no node there"),
        ({"groups": {"a": 1}, "colours": {1: "blurple"}}, "no colour"),
        ({"groups": {each: each for each in "abcdefghi"}}, "Only 8 groups"),
        ({"delays": True}, "no delays"),
    ],
)
def test_bad_drawing_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        single_graph("abcdefghi", [Family(1, (0,), 1, {"bits": (1.0,)})]).plot(**options)


def test_a_distant_bound_does_not_flatten_the_curve():
    network = NETWORKS["40 nodes"]
    loose = replace(network.budgets[-1], certificate=Certificate(False, 1e6, 1))
    ax = replace(network, budgets=(*network.budgets[:-1], loose)).plot_curve(axes())
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), network.curve)
    assert network.information < ax.get_ylim()[1] < 2 * network.information
    assert "upper bound (leaves the chart)" in ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize("name", ["40 nodes", "300 nodes"])
def test_the_matrix_has_sources_as_rows_and_legible_ticks(name):
    ax = NETWORKS[name].plot_matrix(axes())
    np.testing.assert_array_equal(ax.images[0].get_array().filled(0), NETWORKS[name].adjacency())
    ax.figure.draw_without_rendering()
    assert not overlapping(ax.get_yticklabels())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["plot", "plot_curve", "plot_matrix"])
def test_without_axes_a_figure_is_made(method):
    pyplot.switch_backend("agg")
    ax = getattr(NETWORKS["empty"], method)()
    ax.figure.draw_without_rendering()
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)
