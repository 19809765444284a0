from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from changing_series import ONE_BREAK
from click.testing import CliRunner
from matplotlib.image import imread
from output_browser import CHROMIUM, NO_CHROMIUM, headless_browser
from output_networks import AWKWARD_NAMES, random_network, single_graph

import sparsedig as sd
from sparsedig.cli.show import show
from sparsedig.output.report.page import to_html
from sparsedig.output.wording import method_line
from sparsedig.results import Family, Pair
from sparsedig.results.names import visible

NETWORK = random_network(12, 28)
DRAWN_EDGES = """() => [...document.querySelectorAll("#drawing .edge")]
  .map(({dataset}) => [Number(dataset.source), Number(dataset.target)])"""
NODE_BOXES = """() => [...document.querySelectorAll("#drawing .node")].map((node) => {
  const {left, top, right, bottom} = node.getBoundingClientRect();
  return [left, top, right, bottom];
})"""


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip(NO_CHROMIUM)
    with headless_browser() as browser:
        yield browser


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a network's report. The test fails on any console message or outside request."""
    problems, requests = [], []
    context = browser.new_context(offline=True, has_touch=True)
    context.set_default_timeout(10_000)
    path = tmp_path / "report.html"

    def opened(network, width=1300):
        network.save(path)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert problems == []
    assert {url for url in requests if not url.startswith(("blob:", "data:"))} == {path.as_uri()}


def pairs(network):
    return sorted([parent, each.target] for each in network.families for parent in each.parents)


def column(page, number):
    return page.locator(f"#edges td:nth-child({number})").all_text_contents()


def test_the_slider_shows_each_budget_and_the_nodes_stay_put(open_report):
    page = open_report(NETWORK)
    boxes = page.evaluate(NODE_BOXES)
    assert not set(map(tuple, pairs(NETWORK.at(3)))) <= set(map(tuple, pairs(NETWORK.at(4))))
    for k in [*range(28, -1, -1), 17, 4, 28]:
        page.locator("#slider").fill(str(k))
        assert sorted(page.evaluate(DRAWN_EDGES)) == pairs(NETWORK.at(k))
        assert page.text_content("#certificate") == method_line(NETWORK, NETWORK.budgets[k])
        weak = sum(~NETWORK.at(k).edges["significant"])
        assert page.text_content("#noise").split(" of ")[0] == (str(weak) if weak else "")
    assert page.locator("tr.noise").count() == sum(~NETWORK.edges["significant"][:25])
    page.locator("#slider").fill("5")
    assert column(page, 1) == NETWORK.at(5).edges["source"].tolist()
    assert page.evaluate(NODE_BOXES) == boxes


def test_budgets_may_start_above_zero(open_report):
    first = replace(NETWORK.budgets[6], changes=NETWORK.at(6).families)
    page = open_report(replace(NETWORK, budgets=(first, *NETWORK.budgets[7:])))
    page.fill("#exact", "2")
    page.press("#exact", "Enter")
    assert page.input_value("#slider") == "6"
    assert sorted(page.evaluate(DRAWN_EDGES)) == pairs(NETWORK.at(6))


def test_the_table_sorts_and_turns_pages(open_report):
    page = open_report(NETWORK)
    page.click("th >> text=p_value")
    values = column(page, 4)
    page.click("#next")
    values = [float(value) for value in values + column(page, 4)]
    assert values == pytest.approx(sorted(NETWORK.edges["p_value"]), rel=0.05, abs=0)
    page.click("th >> text=source")
    numbers = [int(name[1:]) for name in column(page, 1)]
    assert numbers == sorted(numbers)


def test_a_click_lists_parents_and_children_and_a_drag_pans(open_report):
    page = open_report(NETWORK)
    page.click('#drawing [data-node="2"]')
    children = [node for node, parents in NETWORK.parents.items() if "G3" in parents]
    assert set(page.locator("#parents button").all_text_contents()) == set(NETWORK.parents["G3"])
    assert set(page.locator("#children button").all_text_contents()) == set(children)
    left, top, *_ = page.evaluate(NODE_BOXES)[0]
    page.mouse.move(left + 5, top + 5)
    page.mouse.down()
    page.mouse.move(left + 45, top + 5)
    page.mouse.up()
    assert page.evaluate(NODE_BOXES)[0][0] == pytest.approx(left + 40, abs=1)
    assert page.text_content("#selection h2") == "G3"


def test_the_keyboard_is_enough(open_report):
    page = open_report(NETWORK)
    for key in ("Tab", "ArrowLeft", "Tab", "Tab", "g", "1", "Enter"):
        page.keyboard.press(key)
    assert sorted(page.evaluate(DRAWN_EDGES)) == pairs(NETWORK.at(27))
    assert page.locator("#matches button").all_text_contents() == ["G1", "G10", "G11", "G12"]
    assert page.text_content("#selection h2") == "G1"
    page.press("#matches button >> nth=1", "Enter")
    assert page.text_content("#selection h2") == "G10"
    page.keyboard.press("Escape")
    assert page.locator(".selected").count() == 0
    left, _, right, _ = page.evaluate(NODE_BOXES)[0]
    page.press("#drawing", "+")
    new_left, _, new_right, _ = page.evaluate(NODE_BOXES)[0]
    assert new_right - new_left > 1.3 * (right - left)


def test_names_stay_text_on_the_page_and_in_downloads(open_report):
    network = replace(random_network(AWKWARD_NAMES, 14), settings={"<b>": "</script><i>"})
    page = open_report(network)
    names = [visible(name) for name in AWKWARD_NAMES]
    assert page.locator("#drawing .node title").all_text_contents() == names
    assert column(page, 1) == [visible(name) for name in network.edges["source"]]
    assert page.text_content("#warnings li") == "</script> drifts."
    assert page.text_content("#method dd") == "</script><i>"
    assert page.locator("img, b").count() == 0

    page.locator("#slider").fill("9")
    with page.expect_download() as download:
        page.click("#save-svg")
    image = ElementTree.parse(download.value.path())
    assert len(image.findall(".//*[@class='edge']")) == 9
    assert "does not beat noise" in image.find(".//*[@id='legend']").itertext()
    assert [title.text for title in image.findall(".//*[@class='node']/{*}title")] == names
    with page.expect_download() as download:
        page.click("#save-png")
    assert download.value.suggested_filename == "network-k9.png"
    with download.value.path().open("rb") as file:
        assert 0.001 < (imread(file, format="png")[..., :3].min(axis=-1) < 0.5).mean() < 0.2


@pytest.mark.parametrize(
    "network",
    [
        random_network(tuple(f"left_superior_temporal_gyrus_{'W' * n}" for n in range(30)), 35),
        random_network(5, 0),
        single_graph("ab", [Family(0, (1,), -1, {"bits": (float("nan"),)})], float("nan")),
    ],
    ids=["long names", "empty", "one budget with gaps"],
)
def test_a_narrow_window_shows_every_node_and_does_not_scroll_sideways(network, open_report):
    page = open_report(network, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.is_visible("#slider") == (len(network.budgets) > 1)
    boxes = page.evaluate(NODE_BOXES)
    assert len(boxes) == len(network.nodes)
    for number, (left, top, right, bottom) in enumerate(boxes):
        assert 0 < left < right < 360
        for other in boxes[:number]:
            assert right < other[0] or left > other[2] or bottom < other[1] or top > other[3]


def test_an_empty_graph_leads_with_candidates_and_advice(open_report):
    noise = sd.fit(np.random.default_rng(0).standard_normal((300, 4)), workers=1)
    page = open_report(noise)
    assert page.inner_text("header").split() == [
        "No",
        "link",
        "passed",
        "the",
        "test",
        "at",
        "a",
        "5%",
        "error",
        "rate.",
    ]
    sources = page.locator("#network #candidates td:first-child").all_text_contents()
    assert sources == list(map(str, noise.candidates["source"]))
    assert "same_step=True" in page.text_content("#network #advice")
    assert page.text_content("#paragraph p") == noise.methods().splitlines()[0]
    page.press("#candidates a >> nth=0", "Enter")
    assert "left out of the graph" in page.text_content("#selection")


def test_a_click_on_an_edge_shows_its_evidence(open_report):
    values = np.random.default_rng(0).standard_normal((500, 3))
    values[2:, 1] -= 3 * values[:-2, 0]
    table = pd.DataFrame(values, columns=["Zürich", "Bern", "rain"])
    network = sd.fit(table, covariates=["rain"], forbid=[("Bern", "Zürich")], workers=1)
    page = open_report(network)
    box = page.locator("#drawing .edge").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 4)
    assert page.text_content("#selection h2") == "Zürich → Bern"
    slope = network.model.coefficients.set_index(["source", "target", "lag"]).loc[
        "Zürich", "Bern", 2
    ]
    said = f"{slope.estimate:+.3g} (95% interval {slope.lower:.3g} to {slope.upper:.3g}) at lag 2"
    assert said in page.text_content("#effect")
    assert "probability1.00" in page.text_content("#values")
    points = page.get_attribute("#profile polyline", "points").split()
    assert len(points) == len(network.delay_profiles)
    assert points[1].split(",")[0] == page.get_attribute("#profile circle", "cx")
    assert "the past of rain" in page.text_content("#allowed p")
    assert "Bern → Zürich" in page.locator("#method dd").all_text_contents()
    page.fill("#search", "zurich")
    assert page.locator("#matches button").all_text_contents() == ["Zürich"]
    page.check("#delays")
    page.uncheck("#isolated")
    assert page.text_content("#delay-labels") == "2"
    assert page.locator("#drawing .node:visible").count() == 2


def test_spikes_show_their_delay_and_kind_on_a_laptop(open_report):
    columns = {
        "bits": (5.3e-5, 4e-5),
        "probability": (1.0, 0.2),
        "p_value": (3.4e-16, 1.0),
        "significant": (True, False),
        "lag": (2, 3),
        "sign": (1, -1),
        "bits_per_second": (0.053, 0.04),
        "delay_ms": (2.854, 3.854),
    }
    network = single_graph(("unit_101", "unit_102", "unit_103"), [Family(2, (0, 1), 1.0, columns)])
    page = open_report(replace(network, settings={"step_seconds": 0.001}), width=1366)
    for text in ("3.85", "excitatory", "inhibitory"):
        box = page.locator(f"#edges td >> text='{text}'").bounding_box()
        assert box["x"] + box["width"] < 1366 - 15
    page.click('#drawing [data-node="2"]')
    assert page.text_content("#parents h3") == "Parents: 2, of which 1 may be noise"
    assert "inhibitory, p = 1, probability 0.20" in page.text_content("#parents .noise")


def test_a_found_node_and_its_neighbours_stay_in_view(open_report):
    network = random_network(100, 60)
    page = open_report(network)
    frame, boxes = page.locator("#drawing").bounding_box(), page.evaluate(NODE_BOXES)
    node = min((source for source, _ in pairs(network)), key=lambda each: boxes[each][0])
    page.fill("#search", network.nodes[node])
    page.press("#search", "Enter")
    for near in ({n for pair in pairs(network) if node in pair for n in pair}, *[{node}] * 4):
        page.click("#zoom-in")
        for left, top, right, bottom in np.array(page.evaluate(NODE_BOXES))[list(near)]:
            assert frame["x"] < left < right < frame["x"] + frame["width"]
            assert frame["y"] < top < bottom < frame["y"] + frame["height"]


def test_a_finger_pans_pinches_and_brings_details_into_view(open_report):
    page = open_report(NETWORK, width=360)
    page.set_viewport_size({"width": 360, "height": 640})
    # The tap comes first, since a browser may spend one on stopping a swipe.
    page.tap('#drawing [data-node="2"]')
    page.wait_for_selector("#parents")
    box = page.locator("#selection").bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 641
    page.evaluate("scrollTo(0, 0)")
    session, frame = page.context.new_cdp_session(page), page.locator("#drawing").bounding_box()

    def gesture(*steps):
        for at, fingers in enumerate([*steps, []]):
            points = [{"x": x, "y": frame["y"] + y, "id": n} for n, (x, y) in enumerate(fingers)]
            kind = "touchEnd" if not fingers else "touchMove" if at else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        return np.array(page.evaluate(NODE_BOXES))

    before = np.array(page.evaluate(NODE_BOXES))
    moved = gesture(*([(100, y)] for y in (120, 100, 80)))
    assert page.evaluate("scrollY") == 0
    np.testing.assert_allclose(moved[:, 1], before[:, 1] - 40, atol=1)
    spread = gesture(*([(100, 100), (x, 100)] for x in (160, 190, 220)))
    assert np.ptp(spread[:, 0]) == pytest.approx(2 * np.ptp(before[:, 0]), rel=0.02)


def test_a_reload_keeps_k_and_a_print_has_every_row_on_white(open_report):
    page = open_report(NETWORK)
    page.locator("#slider").fill("27")
    page.reload()
    assert sorted(page.evaluate(DRAWN_EDGES)) == pairs(NETWORK.at(27))
    ink = "getComputedStyle(document.querySelector('#drawing .node text')).fill"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(ink) == "rgb(230, 237, 243)"
    page.emulate_media(media="print")
    page.wait_for_selector("#edges tbody tr:nth-child(27)")
    assert page.evaluate(ink) == "rgb(31, 35, 40)"


def test_a_command_names_its_data_without_the_folder(tmp_path):
    NETWORK.save(tmp_path / "a&b.json")
    CliRunner().invoke(show, [str(tmp_path / "a&b.json"), "-o", str(tmp_path / "out.html")])
    report = (tmp_path / "out.html").read_text("utf-8")
    assert "<title>a&amp;b.json · 28 edges" in report
    assert str(tmp_path) not in report


def test_the_same_result_gives_the_same_file():
    assert to_html(NETWORK) == to_html(random_network(12, 28))


def test_pairs_and_unoriented_edges_have_no_arrow(open_report):
    family = Family(1, (0, 2), 1.0, {"bits": (0.5, 0.4), "oriented": (False, True)})
    page = open_report(replace(single_graph("abcd", [family]), pairs=(Pair(2, 3, 0.4, 0.001),)))
    titles = page.locator("#drawing :is(.pair, .edge) title").all_text_contents()
    assert titles == ["c and d move together: r = 0.40", "a — b: 0.5000 bits", "c → b: 0.4000 bits"]
    heads = page.locator("#drawing .edge path:last-child")
    assert heads.evaluate_all("(all) => all.map((each) => each.getBBox().width > 0)") == [
        False,
        True,
    ]
    assert page.locator("#pairs tbody td").all_text_contents() == ["c", "d", "0.40", "0.001"]
    page.click('#drawing .node[data-node="1"]')
    assert page.locator("#parents button").all_text_contents() == ["c"]
    assert page.locator("#unoriented button").all_text_contents() == ["a"]


def test_the_time_slider_shows_each_window(open_report):
    found = sd.rolling(ONE_BREAK, 400, 400)
    page = open_report(found)
    for at in (2, 0, 1):
        page.locator("#slider").fill(str(at))
        assert sorted(page.evaluate(DRAWN_EDGES)) == pairs(found.networks[at])
        assert page.text_content("#certificate").startswith(f"{400 * at} to {400 * at + 400}: ")
    assert page.locator("#traces span").first.text_content() == "2 → 3"
    page.locator("#drawing .node").first.click()
    assert page.locator("#traces span").all_text_contents() == ["0 → 1"]


def test_the_switch_shows_each_condition_and_their_difference(open_report):
    labels = ["</title><script>alert(1)</script>", "task"]
    page = open_report(sd.compare([ONE_BREAK[:500], ONE_BREAK[500:]], by=labels))
    assert page.locator("#switch button").all_text_contents() == [*labels, "Difference"]
    assert labels[0] in page.title()
    assert column(page, 7) == ["appears", ""]
    for at, edges in enumerate([[[0, 1]], [[0, 1], [2, 3]]]):
        page.locator("#switch button").nth(at).click()
        assert sorted(page.evaluate(DRAWN_EDGES)) == edges
